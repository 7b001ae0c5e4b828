"""Which strings of a script are URLs, and what they resolve against."""

import json

import pytest

from tests.support.growth import in_linear_time
from tests.support.links import ORIGIN, found

PAGE = ORIGIN + "/shop/"


def in_file(source, mime="text/javascript", hops="E"):
    """The links of /d/p, which /shop/ loads."""
    return set(found(source, mime, hops=hops, via=PAGE).split())


def in_page(source, type=""):
    return set(found(f"<script type='{type}'>{source}</script>").split())


@pytest.mark.parametrize(
    "source, links",
    [
        ('fetch("stock/list.ndjson")', "X:/shop/stock/list.ndjson"),
        ("fetch('prices'); window.fetch(`/api/offers`)", "X:/shop/prices X:/api/offers"),
        ('fetch("stock.json?t=" + Date.now())', "X:/shop/stock.json"),
        ('r.open("GET", "feed.atom", true)', "X:/shop/feed.atom"),
        (
            '$.getJSON("a.json"); $.get("/b"); new Worker("w.js")',
            "X:/shop/a.json X:/b X:/shop/w.js",
        ),
        ('ui({url: "./spec.raml", "dataUrl": "t.parquet"})', "X:/shop/spec.raml X:/shop/t.parquet"),
        ('a = {"url": "/news/1", "type": "post"}', "X:/news/1"),
        ('s.src = "late.js"; s.setAttribute("src", "pic")', "X:/shop/late.js"),
        ('e.setAttribute("href", "/p/2"); location = "next"', "X:/p/2 X:/shop/next"),
        ('location.href = "?page=2"', "X:/shop/?page=2"),
        (
            'a = ["/f/Price list 2.xlsx", "f/a b.odt"]',
            "X:/f/Price%20list%202.xlsx X:/shop/f/a%20b.odt",
        ),
        ('i.src = "St Anne\'s (1).jpg"', "X:/shop/St%20Anne's%20(1).jpg"),
        (
            'a = ["é.pptx", "\\u00e9/\\ud83d\\ude00.png"]',
            "X:/shop/%C3%A9.pptx X:/shop/%C3%A9/%F0%9F%98%80.png",
        ),
        (
            r'a = ["\x2fa\x2epng", "\u{2f}b.png", "\/c.png?a\u0026b"]',
            "X:/a.png X:/b.png X:/c.png?a&b",
        ),
        (r'JSON.parse("{\"url\":\"\\\/deep\"}")', "X:/deep"),
        (r"JSON.parse('{\u0022src\u0022:\u0022\\\/i\\\/7\u0022}')", "X:/i/7"),
        ('a = "%2Fi%2Fa.png"', "X:/i/a.png"),
        ('i.srcset = "a.png 1x, /b.png 2x"', "X:/shop/a.png X:/b.png"),
        ('s.background = "url(i/a.png)"; t = \'url("b.gif")\'', "X:/shop/i/a.png X:/shop/b.gif"),
        ('var pics = "/i/"; a = pics + "a.png"; b = other + "b.png"', "X:/i/a.png"),
        ('s.src = location.protocol + "//c.example/a.js"', "X:http://c.example/a.js"),
        (
            'a = {url: "http://b.example/story", src: "//b.example/i/1"}',
            "L:http://b.example/story X:http://b.example/i/1",
        ),
        ('a = ["v1.2/a.png", "index.php/b.png"]', "X:/shop/v1.2/a.png X:/shop/index.php/b.png"),
        ("const u = 'd/all.ndjson', v = 'd/no.ndjson'; fetch(u)", "X:/shop/d/all.ndjson"),
        ("fetch(`a.json?v=${v}`); fetch(`/api?q=${q}`)", "X:/shop/a.json"),
        ("""a = "/i/" + "a.png"; b = '/x/'+'y/'+'z.js'""", "X:/i/a.png X:/x/y/z.js"),
        ('fetch(window.location.origin + "/a"); fetch(`${location.origin}/b`)', "X:/a X:/b"),
        (r'a = "\57i\57a.png"', "X:/i/a.png"),
        ('a = {urls: ["/a", "/b"], slots: ["/c", "/d"]}', "X:/a X:/b"),
        ('$.ajax({url: "list"}); i.src = "code"; t = {url: "string"}', "X:/shop/list X:/shop/code"),
        ('openDoc("/doc/5"); a = ["Annual report.pdf"]', "X:/doc/5 X:/shop/Annual%20report.pdf"),
        ('a = ["/db/$FILE/a.docm", "/i/a@2x.png"]', "X:/db/$FILE/a.docm X:/i/a@2x.png"),
        ('a = [{file: "5/a.png?w=9", url: "/up/5/a.png"}, "b.png"]', "X:/up/5/a.png X:/shop/b.png"),
        ('a = {"i/a.png": "Caption", "i/b.js": 1}', "X:/shop/i/a.png"),
        ('fetch("model.pb"); fetch("cgi.pl")', "X:/shop/model.pb X:/shop/cgi.pl"),
        ('location = "list.do?page=2"', "X:/shop/list.do?page=2"),
        ('a = ["r.files/1.png", "jquery.ui/a.js"]', "X:/shop/r.files/1.png X:/shop/jquery.ui/a.js"),
        ('a = ["/n/@@images/a.jpg", "/a.jpg?s=YWI="]', "X:/n/@@images/a.jpg X:/a.jpg?s=YWI="),
        ('a = "/i/lo\\\nng.png"', "X:/i/long.png"),
        ('new URL("x.png", "http://b.example/b/")', "X:http://b.example/b/x.png"),
        ('a = /["]/.test(b) ? "/a.png" : \'/b.png\'', "X:/a.png X:/b.png"),
    ],
)
def test_strings_resolve_against_the_page(source, links):
    assert in_file(source) == set(links.split())


@pytest.mark.parametrize(
    "source, links",
    [
        ('import a from"./a.js";export*from"../b.mjs";import"/c.js"', "E:/d/a.js E:/b.mjs E:/c.js"),
        ('import("./view"); import("lib"); import("lib/a.js")', "X:/d/view"),
        (
            'new URL("a.bin", import.meta.url); import.meta.resolve("./b.js")',
            "E:/d/a.bin E:/d/b.js",
        ),
        ('new URL("a.png", location.href); new URL("b.png", root)', "X:/shop/a.png"),
        ('importScripts("a.js", "c.js"); fetch("b.json")', "X:/d/a.js X:/d/c.js X:/d/b.json"),
        ('import(/* name: "a" */ "./a.js")', "E:/d/a.js"),
        ('deps = ["d/a.js", "e/b.css"]', "X:/d/a.js X:/shop/e/b.css"),
        ('load(["./a.css"], import.meta.url)', "X:/d/a.css"),
        ('n.p = "/app/"; e.exports = n.p + "media/a.png"', "X:/app/media/a.png"),
        (
            'n.u=e=>"d/"+({7:"map"}[e]||e)+"."+{7:"1a",9:"2b"}[e]+".js"',
            "X:/d/map.1a.js X:/d/9.2b.js",
        ),
        ('n.p="/s/";n.c=function(e){return"c/"+e+"-"+{3:"ff"}[e]+".css"}', "X:/s/c/3-ff.css"),
    ],
)
def test_modules_workers_and_bundles_have_bases_of_their_own(source, links):
    assert in_file(source) == set(links.split())


@pytest.mark.parametrize(
    "source",
    [
        'a = ["gtm.start", "11/10/2024", "text/html", "Vue.js", "See the file a.pdf", "/1/ad"]',
        'a = ["www.b.example/a.html", "cdn.b.org/a.js", "10.0.0.1/a.png", "b.co.uk/a.pdf"]',
        'a = {url: "b.com", link: "me@b.org", href: "www.b.example", src: "image/png"}',
        'a = ["/i/%7Bid%7D.png", "/a.php?id=", {url: "b.com.pl"}, {url: "b.de"}, "b.co.za/a.pdf"]',
        'fetch("api.b.example/v1"); location = "www.b.example/a"',
        'a = [`/i/${id}.png`, "/i/{id}.png", "/i/%s.png", "/i/__ID__.png", "/i/%name%.png"]',
        'a = ["/i/$id.png", "/i/[id].png", "/i/%02d.png", "/i/@id@.png", "a.b.technology/c.js"]',
        """a = {name: "js/a.js"}; find('a[href*="in.php?a=b"]')""",
        'a = [{url: "/item/:id"}, {url: "/item/[slug]"}, {url: "/i/%7B%7Bid%7D%7D"}]',
        'fetch("/item/" + id); a = "/a.php?id=" + id; fetch("/a/".concat(b))',
        'fetch("/save", {method: "POST"}); r.open("POST", "/save.php"); $.post("/save.php")',
        '$.ajax({type: "POST", url: "/save"}); $.ajax({url: "/drop", method: "delete"})',
        'require("./a.js"); m = {"./src/a.js": function () {}, "./b.png": 12}',
        'if (a == "x.html" || a.indexOf("y.html") || "z.html" === a) a.download = "out.csv"',
        'a = {baseUrl: "/static/", ajax_url: "/ajax", xmlns: "http://www.w3.org/2000/svg"}',
        'var location = "Leeds"; job.location = "York"; model.fetch("all")',
        """a = '<img src="/i/' + id + '.png"><a href="http://a.example/' + id + '">'""",
        r'''a = "<a href=\"/item/" + id + "\"><img src=" + b + ">"''',
        """a = '<a href="/item/'.concat(id, '">')""",
    ],
)
def test_what_is_no_url(source):
    assert in_file(source) == set()


@pytest.mark.parametrize(
    "source, links",
    [
        (r'document.write("<img src=\"/a\x2epng\"><a href=about>")', "X:/a.png X:/d/about"),
        ("document.write('<scr' + 'ipt src=m.js></scr' + 'ipt><img src=/b>x')", "X:/d/m.js X:/b"),
        ('document.write(unescape("%3Cimg%20src%3D%22/q%22%3E"))', "X:/q"),
        ("""w("<frame src='menu'><td background=bg>")""", "X:/d/menu X:/d/bg"),
        ("""w('<video poster="p/1"><form action="/find">')""", "X:/d/p/1 X:/find"),
        (r'a = "\u003cimg src=\u0022/i/1?a\u0026amp;b\u0022\u003e"', "X:/i/1?a&b"),
        (
            "e.innerHTML = `<iframe src=/frame><img src=/i/${a}.png><img src=/two>`",
            "X:/frame X:/two",
        ),
        ("""a = '<a class="' + b + '" href="http://b.example/x">'""", "L:http://b.example/x"),
    ],
)
def test_markup_in_strings(source, links):
    assert in_page(source) == set(links.split())


def test_template_gives_only_its_fixed_urls():
    markup = "{{#a}}<a href='{{url}}'><img src='/i/<%= id %>.png'><img src=/logo>{{/a}}"
    assert in_page(markup, "text/x-any") == {"X:/logo"}


def test_attributes():
    page = """<p onclick="location='/a'"><a href="javascript:open(%22b.html%22)">
        <p data-x='{"poster":"\\/c"}'><body onload="location.replace('/d')">"""
    assert set(found(page).split()) == {"X:/a", "X:/d/b.html", "X:/c", "R:/d"}


def test_import_map():
    entries = {"imports": {"a": "./a.js", "b/": "/lib/b/", "c": 1}, "scopes": {"/": {"a": "/2.js"}}}
    page = f"""<script type=importmap>{json.dumps(entries)}</script>
        <script type=module>import "a"; import "b/x.js"; import "c/y.js"</script>"""
    assert found(page) == "E:/d/a.js E:/2.js E:/lib/b/x.js"


@pytest.mark.parametrize("text", ["{", "[]", '{"imports": 1}', "[" * 100_000], ids=range(4))
def test_bad_import_map_is_ignored(text):
    assert in_page(text, "importmap") == set()


def test_json_resolves_against_the_page_only_if_a_script_asked_for_it():
    data = '{"src": "a.png", "$ref": "b.yaml#/c"}'
    assert in_file(data, "application/json", "EX") == {"X:/shop/a.png", "X:/d/b.yaml"}
    assert in_file(data, "application/manifest+json") == {"X:/d/a.png", "X:/d/b.yaml"}


def test_doubtful_guesses_come_last():
    assert found('<script>a = ["1.png"]; fetch("/2")</script>') == "X:/2 X:/d/1.png"


def test_yaml_and_markdown_are_read_only_if_a_script_asked_for_them():
    yaml = "paths:\n  /books/{id}:\n    $ref: s/book.yaml#/a\n    logo: 'i/a.png'\ntype: text/html"
    markdown = """See a.png, [b](b.md "B") and [![c](c.png)](/big) <img src="d.png">
[e]: /e

`[f](f.md)`
```
![g](g.png)
```"""
    assert in_file(yaml, "text/yaml", "EX") == {"X:/d/s/book.yaml", "X:/d/i/a.png"}
    links = "X:/d/b.md X:/d/c.png X:/big X:/d/d.png X:/e"
    assert in_file(markdown, "text/markdown", "EX") == set(links.split())
    assert in_file(yaml, "text/yaml", "L") == in_file(markdown, "text/markdown", "L") == set()


@pytest.mark.parametrize("start", ["<script nomodule>", "<template><script>", "<noscript><script>"])
def test_script_that_does_not_run_is_no_redirect(start):
    assert found(f"<p>{start}location = '/new'</script>") == "X:/new"


def test_search_for_redirects_is_linear():
    def read(count):
        return in_page("function f(){" * count + 'location="/a";' * 8 + "f()")

    in_linear_time(read, 700)


def test_redirect_that_keeps_the_path():
    assert in_page('location = "//b.example" + location.pathname') == {"R:http://b.example/d/p"}
    assert in_page('location = "/en" + location.pathname') == set()


@pytest.mark.parametrize(
    "source",
    [
        'location = "/new"',
        'location.pathname = "/n" + "ew"',
        "<!--\nwindow.top.location.href = '\\/new';\n//-->",
        'if (a) { b() } /* if */ location.assign("/new" + location.hash)',
        'var to = "/new"; document.location.replace(to)',
        'setTimeout(function () { location.replace("/new") }, 3000)',
        "setTimeout(\"location.href='/new'\", 3000)",
        'addEventListener("load", () => location.replace("/new"))',
        '(function () { location = "/new" })()',
        'function go() { location = "/new" }\nsetTimeout(go, 10)',
        'if (a) { location = "/new" } else { location = "/new" }',
        'if (a) location = "/new"; else if (b) location = "/new"\nelse location = "/new"',
        '(function () { if (a) { location = "/new"; return } location = "/new" })()',
        'function f() { return 1 } try { location.replace("/new") } catch (e) {}',
        'function go() { location = "/new" } window.onload = go',
    ],
)
def test_navigation_at_load_is_a_redirect(source):
    assert in_page(source) == {"R:/new"}


@pytest.mark.parametrize(
    "source",
    [
        'function go() { location = "/new" }',
        'b.onclick = () => location.replace("/new")',
        'b.addEventListener("click", function () { location = "/new" })',
        'menu = { go() { location = "/new" } }',
        'if (old) location = "/new"',
        'if (old) { a(); location = "/new" }',
        'switch (a) { case 1: b(); location = "/new" }',
        'if (a) { b() } else { location = "/new" }',
        'if (a) {} else location = "/new"',
        'if (a) location = "/new"; else if (b) c(); else location = "/new"',
        '(function () { if (a) return; location = "/new" })()',
        '(function () { if (a) { b(); return } location = "/new" })()',
        'mount({methods: {leave() { location = "/new" }}})',
        'function go() { location = "/new" } if (old) { a(); go() }',
        'function go() { location = "/new" } function click() { a(); go() }',
        '// location = "/new"',
        'frame.contentWindow.location.href = "/new"',
        'setTimeout(function () { location = "/new" }, 30 * 60 * 1000)',
    ],
)
def test_other_navigation_is_a_guess(source):
    assert in_page(source) == {"X:/new"}


@pytest.mark.parametrize(
    "start, unit",
    [
        *(("", unit) for unit in ('"', '"a.', "\\", "<a ", "url(", "location=", "location= ")),
        *(("", unit) for unit in ('url:"/a",', 'fetch("/a",', '"./a.css",', '=>{1:"a"}[e]+".js"')),
        *(('"/', unit) for unit in ("a.", "\\", " ", "%", "{", "_", " 1", "[", "=[")),
        *(('url:"', unit) for unit in ("a.", "a@", "1", "a-")),
        *(('"/a.png"', unit) for unit in (" ", "\\")),
        ("<a href=", "' "),
        *(('"a"+"', unit) for unit in ('a"+"', "(/*", "( ", "?a=${", 'unescape("%3C', "a")),
        *(("", unit) for unit in ("<link ", " background=", "url(a", "a)", "fetch(a,", '"/a/"+')),
        *(('urls:["/a"', unit) for unit in (',"/a"', " ")),
        ("=>", "("),
        ("location", " "),
    ],
)
def test_crafted_script(start, unit):
    def read(count):
        source = start + unit * count + '.png">]+".js"'
        return in_file(source), in_page(source)

    in_linear_time(read, 100_000 // len(unit))


@pytest.mark.parametrize("unit", ["[", "![a](", "[a]( ", "[[a](", "`", "\n```", "<a", ": a", "- "])
def test_crafted_data(unit):
    def read(count):
        return [in_file(unit * count, f"text/{name}", "EX") for name in ("yaml", "markdown")]

    in_linear_time(read, 100_000 // len(unit))
