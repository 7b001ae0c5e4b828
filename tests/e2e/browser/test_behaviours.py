"""What a render does in a page, and what it finds there."""

import io
import struct
import uuid
import wave

import pytest

from heritrixpy.browser import findings
from heritrixpy.browser.messages import BrowserCookie, Reply
from heritrixpy.model import BEHAVIOUR_FAILED, TOO_MANY_LINKS, TOO_MANY_STEPS
from tests.support.rendering import ORIGIN

LINK = '<a href="/x"><text>Text</text></a>'


def test_links_and_text_of_the_live_page(render):
    page = """<title>Before</title><link rel=icon href=/icon.png><h1>Head<b>ing</b></h1>
    <p hidden>Hidden <a href=/hidden>link</a></p><p>Twice</p><p>Twice</p>
    <x-card>slotted</x-card><iframe src=https://other.test/frame></iframe>
    <a href="#/about">a</a><a href="#!old">b</a><a href="#top">c</a><a href="mailto:a@b.test">d</a>
    <a href="#/about?id=part" id=part>e</a><a href="#/list?page=2">f</a>
    <img src=/a.png srcset="/a.png 1x, /a,2.png 2x,/a3.png 3x">
    <picture><source media="(max-width: 9px)" srcset=/narrow.png><img src=/wide.png></picture>
    <style>@media (max-width: 9px) { p { background: url(/small.png) } }</style>
    <script>
    document.title = 'After';
    const root = document.querySelector('x-card').attachShadow({mode: 'closed'});
    root.innerHTML = '<p>Shadow <slot></slot></p><x-in></x-in>';
    root.lastChild.attachShadow({mode: 'open'}).innerHTML = '<a href=/deep#part>Deep</a>';
    </script>"""
    got = render({"/": page, "/frame": "<a href=/framed>Framed</a>"}, wants_screenshot=True)
    # The headless shell does not load icons, and Chromium does.
    assert got.links.pop("/icon.png", None) == "E" or "/icon.png" in got.asked
    assert got.links == {
        **dict.fromkeys(["/hidden", "/deep", "https://other.test/framed"], "L"),
        **dict.fromkeys(["/a,2.png", "/a3.png", "/narrow.png", "/small.png"], "E"),
    }
    assert got.rendering.routes == ["#/about", "#!old", "#/list?page=2"]
    assert got.rendering.title == "After"
    assert got.lines[:4] == ["Heading", "Twice", "Twice", "Shadow slotted"]
    assert "Deep" in got.lines[4]
    assert got.lines[-1] == "Framed"
    assert "Hidden" not in got.rendering.text
    assert struct.unpack(">II", got.rendering.screenshot[16:24]) == (1360, 1020)
    first = got.rendering.exchanges[0]
    assert (first.request.kind, first.status, first.mime) == ("document", 200, "text/html")


def test_page_cannot_break_collection(render):
    got = render("""<form><input name=parentNode><input name=querySelectorAll><input name=matches>
    <input name=innerText><input name=getAttribute><input name=shadowRoot><a href=/in>In</a></form>
    <img name=querySelectorAll><img name=title><p id=heritrixpy></p><script>
    document.body.append('lone \\ud800 half');
    for (const it of [Document, Element]) it.prototype.querySelectorAll = () => { throw 1 };
    JSON.stringify = Array.from = Array.prototype.map = window.URL = window.Promise = null;
    window.requestAnimationFrame = window.heritrixpy = null;
    </script>""")
    assert got.links == {"/in": "L"}
    assert "half" in got.rendering.text.encode().decode()


def test_scrolling_reaches_all_that_waits_for_it(render):
    page = f"""{"<p style='height: 900px'>Text</p>" * 15}<p class=w id=middle>Wait</p>
    {"<p style='height: 900px'>Text</p>" * 15}<img loading=lazy src=/lazy.png>
    <div style="height: 200px; overflow: auto"><p style="height: 900px"><p class=w id=pane>x</div>
    <div style="width: 200px; overflow: auto; display: flex">
    <p style="flex: 0 0 900px">x<p class=w id=row>x</div>
    <iframe src=https://other.test/frame></iframe><script src=/watch.js></script>"""
    watch = """const seen = new IntersectionObserver(all =>
      all.forEach(it => it.isIntersecting && fetch('/' + it.target.id)));
    document.querySelectorAll('.w').forEach(it => seen.observe(it))"""
    frame = "<p style='height: 900px'><p class=w id=framed>x<script src=/watch.js></script>"
    got = render({"/": page, "/watch.js": watch, "/frame": frame})
    assert {"/middle", "/lazy.png", "/pane", "/row", "https://other.test/framed"} <= {*got.asked}


ENDLESS = """<body><script>
let page = 0, isBusy;
async function more() {
  if (isBusy || page == %d) return;
  isBusy = true;
  await fetch('/items?page=' + ++page);
  document.body.insertAdjacentHTML('beforeend', `<p style="height: 1500px">Part ${page}</p>`);
  isBusy = false;
}
onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 && setTimeout(more, 300);
more();
</script>"""


def test_long_list_is_scrolled_to_its_end(render):
    assert render(ENDLESS % 8).lines == [f"Part {n}" for n in range(1, 9)]


def test_endless_list_is_cut_off(render):
    got = render(ENDLESS % -1, TOO_MANY_STEPS, settings={"max_steps": 3})
    assert got.lines == ["Part 1", "Part 2", "Part 3", "Part 4"]


def test_list_that_reuses_its_rows_is_read_whole(render):
    got = render("""<div id=pane style="height: 400px; overflow: auto; position: relative">
    <div id=rows style="height: 3000px"></div></div><script>(pane.onscroll = () => {
      const shown = [...Array(100).keys()].slice(pane.scrollTop / 30).slice(0, 15);
      rows.innerHTML = shown.map(n => `<b style="position: absolute; top: ${n * 30}px">${n}</b>`)
        .join('');
    })()</script>""")
    assert got.lines == [str(n) for n in range(100)]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"content-security-policy": "sandbox"}, LINK),
        ({"content-security-policy": "default-src 'none'"}, LINK),
        (
            {"content-type": "image/svg+xml"},
            f'<svg xmlns="http://www.w3.org/2000/svg">{LINK}</svg>',
        ),
        ({}, f"<script>setTimeout(() => document.write('{LINK}'), 9000)</script>"),
        ({}, f"<script>setTimeout(() => location = `javascript:'{LINK}'`, 9000)</script>"),
    ],
    ids=["sandbox", "policy", "svg", "written", "replaced"],
)
def test_unusual_documents_are_read(render, headers, body):
    got = render({"/": Reply(200, {"content-type": "text/html"} | headers, body.encode())})
    assert (got.links, got.lines) == ({"/x": "L"}, ["Text"])


def test_what_is_folded_is_opened(render):
    got = render("""<details name=a><summary>One</summary>First</details>
    <details name=a ontoggle="fetch('/toggled')"><summary>Two</summary>Second</details>
    <button aria-expanded=false onclick="this.outerHTML = inner">Outer</button>
    <div id=tabs></div><script>
    const inner = `<button aria-expanded=false onclick="fetch('/inner')">Inner</button>`;
    async function show(name) {
      await fetch('/tab/' + name);
      tabs.innerHTML = [...'abc'].map(it => `<b role=tab aria-selected=${it == name}
        onclick="show('${it}')">${it}</b>`).join('') + `<p>Panel ${name}</p>`;
    }
    show('a');
    </script>""")
    assert {"/toggled", "/inner", "/tab/b", "/tab/c"} <= {*got.asked}
    assert {"First", "Second", "Panel a", "Panel b", "Panel c"} <= {*got.lines}


@pytest.mark.parametrize(
    "button", ["<button id=b>Mehr laden</button>", "<a id=b href=/2>Load more</a>"]
)
def test_load_more_is_pressed_until_it_goes(render, button):
    got = render(f"""<ul id=list></ul>{button}<script>
    let page = 0;
    b.onclick = async event => {{
      event.preventDefault();
      await fetch('/more', {{method: 'POST', body: ++page}});
      list.innerHTML += `<li>Item ${{page}}`;
      b.hidden = page == 3;
    }};
    </script>""")
    assert [it.spec.body for it in got.source.requests if it.spec.body] == [b"1", b"2", b"3"]
    assert got.lines[1:] == ["Item 1", "Item 2", "Item 3"]


def test_slides_are_paged_through_by_key_and_by_button(render):
    got = render("""<img id=deck><img id=ring><button aria-label="Next slide" id=b></button><script>
    let slide = 0, photo = 0, isMoving;
    onkeydown = event => { if (event.keyCode == 39 && slide < 4) deck.src = `/s${++slide}.png` };
    b.onclick = () => {
      if (isMoving) return;
      isMoving = setTimeout(() => isMoving = false, 900);
      ring.src = `/p${++photo % 3}.png`;
    };
    </script>""")
    assert {*got.asked} == {
        "/",
        *(f"/{it}.png" for it in ("s1", "s2", "s3", "s4", "p0", "p1", "p2")),
    }


def test_media_is_started_and_its_range_is_passed_on(render):
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(80_000))
    got = render(
        {
            "/": """<audio preload=none src=/a.wav onplaying="fetch('/playing')"></audio>""",
            "/a.wav": Reply(200, {"content-type": "audio/wav"}, sound.getvalue()),
        }
    )
    assert got.asked == ["/", "/a.wav", "/playing"]
    assert (got.source.requests[1].kind, got.source.requests[1].spec.range) == ("media", (0, None))


def test_users_script_runs_last(render):
    script = """
    for (const it of document.querySelectorAll('.year')) { it.click(); await step() }
    await new Promise(resolve => setTimeout(resolve, 2000));
    addLink('/' + document.querySelector('p').textContent);
    addFile('big.tif');"""
    page = """<i class=year>1</i><i class=year>2</i><p></p><script>onclick = async ({target}) => {
      await fetch('/year/' + target.textContent);
      document.querySelector('p').append(target.textContent);
    }</script>"""
    got = render(page, behaviour=script)
    assert got.asked == ["/", "/year/1", "/year/2"]
    assert got.links == {"/12": "L", "/big.tif": "E"}


@pytest.mark.parametrize(
    ("script", "cause", "detail"),
    [
        ("await step(); nothing()", BEHAVIOUR_FAILED, "nothing is not defined"),
        ("if (", BEHAVIOUR_FAILED, "SyntaxError"),
        ("for (;;) await step()", TOO_MANY_STEPS, "2 steps"),
    ],
)
def test_faulty_script_is_a_cause(render, script, cause, detail):
    got = render("<a href=/kept>x</a>", cause, behaviour=script, settings={"max_steps": 2})
    assert detail in got.rendering.detail
    assert got.links == {"/kept": "L"}


def test_page_sees_its_login_and_nothing_of_an_earlier_render(render):
    page = """<body><script src=/shared.js></script><script>
    document.body.append([document.cookie, localStorage.token, localStorage.old,
      navigator.userAgent, navigator.onLine].join());
    document.cookie = localStorage.old = 'old=1';
    fetch('/random?' + Math.random());
    </script>"""
    pages = {"/": page, "/shared.js": Reply(200, {"cache-control": "max-age=9999"}, b"")}
    cookies = [BrowserCookie("bad;", "\n", ""), BrowserCookie("id", "7", ".site.test")]
    storage = {ORIGIN: {"token": "t"}, "https://other.test": {"old": "no"}}
    first, second = render(pages, cookies=cookies, storage=storage), render(pages)
    assert (first.lines, second.lines) == (["id=7,t,,tester/1,true"], [",,,tester/1,true"])
    assert first.asked == second.asked
    assert second.asked[1] == "/shared.js"


def test_size_of_what_is_reported_is_limited(render, monkeypatch):
    monkeypatch.setattr(findings, "MOST_LINKS", 50)
    monkeypatch.setattr(findings, "MOST_TEXT", 100)
    got = render("".join(f"<p><a href=/{n}>Link {n}</a>" for n in range(60)), TOO_MANY_LINKS)
    assert (len(got.links), len(got.rendering.text)) == (50, 100)


@pytest.mark.parametrize("has_login", [False, True])
def test_random_ids_repeat_unless_there_is_a_login(render, has_login):
    script = """fetch('/uuid/' + crypto.randomUUID()); fetch('/uuid/' + crypto.randomUUID());
    fetch('/values/' + crypto.getRandomValues(new Uint32Array(2)));"""
    pages = {
        "/": f"<script>{script} new Worker('/w.js')</script>",
        "/w.js": "fetch('/worker/' + crypto.randomUUID())",
    }
    first, second = ({*render(pages, has_login=has_login).asked} - {*pages} for _ in range(2))
    assert len(first) == 4
    assert first & second == (set() if has_login else first)
    assert {uuid.UUID(it[6:]).version for it in first if it.startswith("/uuid/")} == {4}
