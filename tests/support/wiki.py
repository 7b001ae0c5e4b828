"""A wiki whose views have no end."""

from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from tests.support.web import page

FENCE = '<meta name="robots" content="noindex,nofollow">'
FILTERS = {"days": (3, 7, 30), "limit": (20, 50, 500)} | {f"hide{it}": (0, 1) for it in "abcdefg"}


def word(number):
    return "".join(chr(97 + int(digit)) for digit in str(number))


def query_of(target):
    return dict(parse_qsl(urlsplit(target).query))


def wiki(target, fence=FENCE, articles=3, revisions=25):
    """Its list of changes has 20,000 views, and each page has a link to sign in and return."""
    query = query_of(target)
    title, sign_in = query.get("title", ""), "/w?title=Login&back=" + quote(target, safe="")
    if target == "/":
        return page("/w?title=Changes", *(f"/a/{word(it)}" for it in range(articles)), sign_in)
    if target.startswith("/a/"):
        return page(f"/w?title={target[3:]}&do=history", sign_in, text=f"All about {target[3:]}s")
    if title == "Login":
        return page(sign_in, text=f"{fence}<p>Sign in</p>")
    if title == "Changes":
        views = ({**query, name: it} for name, its in FILTERS.items() for it in its)
        links = ["/w?" + urlencode(view) for view in views]
        return page(*links, sign_in, text=f"{fence}<p>No changes</p>")
    first = int(title.translate(str.maketrans("abcdefghij", "0123456789"))) * 1000 + 2
    if "old" in query:  # The first ten revisions are all the same.
        text = word(query["old"]) if int(query["old"]) - first >= 10 else "blank"
        return page(sign_in, text=f"{fence}<p>It was {text}</p>")
    start = int(query.get("skip", 0))
    shown = [f"/w?title={title}&old={first + it}" for it in range(revisions)[start : start + 10]]
    more = [f"/w?title={title}&do=history&skip={start + 10}"] * (start + 10 < revisions)
    return page(*shown, *more, sign_in, text=f"{fence}<p>History</p>")
