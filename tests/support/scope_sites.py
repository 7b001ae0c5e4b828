"""Sites that are crawled whole only if the scope is taken as people mean it."""

from tests.support.web import page, redirect, response

A, WWW, B = "http://a.example/", "http://www.a.example/", "http://b.example/"
CLUB, TOWN, STORE = (f"http://{it}.test/" for it in ("club", "town", "store"))


def text(*lines):
    return response("\n".join(lines), mime="text/plain")


def sheet(*imports):
    return response("".join(f'@import "{it}";' for it in imports), mime="text/css")


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return response(f"<{root}>{entries}</{root}>", mime="text/xml")


def index(*urls):
    return sitemap(*urls, root="sitemapindex", entry="sitemap")


SEEDS = [A + "d/", CLUB, STORE + "maps/pages.xml"]
WANTED = {
    A + "d/": page(WWW + "d/1", WWW + "other", "closed", embeds=["/0.css"]),
    WWW + "d/1": page(),
    **{f"{A}{depth}.css": sheet(f"{min(depth + 1, 6)}.css") for depth in range(7)},
    STORE + "index": index(STORE + "part"),
    STORE + "part": sitemap(A + "d/orphan", A + "other"),
    A + "d/orphan": page(),
    CLUB: redirect(B + "choir"),
    B + "choir": page("/choir/1", "/other"),
    B + "choir/1": page("2", "/another"),
    B + "choir/2": page(),
    STORE + "maps/pages.xml": sitemap(TOWN + "listed"),
    TOWN + "listed": page("unlisted"),
}
OUTSIDE = [WWW + "other", A + "other", B + "another", B + "all.xml", TOWN + "unlisted"]
_RULES = f"User agent: *\nDisalow: /d/closed\nSitemap: {STORE}index".encode("utf-16")
PAGES = WANTED | {
    A + "robots.txt": redirect(A + "rules"),
    A + "rules": response(_RULES, mime="text/plain"),
    B + "robots.txt": text(f"Sitemap: {B}all.xml"),
}


def documents(urls):
    return sorted(it for it in urls if not it.endswith(("/robots.txt", "/rules", "/favicon.ico")))
