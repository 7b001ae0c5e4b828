"""Given the same bytes, we find the URLs that Chromium does, spelled as it spells them."""

import html
import json
import re
import subprocess

import pytest

from heritrixpy.extract.document import Document
from heritrixpy.extract.links import extract
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import ExtractSettings
from tests.support.commands import program
from tests.support.web import Site, response

REFERENCES = [
    *(f"p{chr(code)}q?r{chr(code)}s" for code in range(1, 128) if chr(code) not in '"#|'),
    # Chromium escapes a | in a path, where the standard and other browsers do not.
    "?|",
    *(" \n a\tb\r\n ", "\\\\b.test\\c", "///b.test", "http:x", "https:b.test", "?", "a?", "a #f"),
    *("%2e%2E/a/%2e/b", "%zz%41%e9?%zz%41", "../../../x", ".//x", ";p", "a\0b", "\xa0x\u3000"),
    *("//B.TEST:80", "//b.test:00081/", "//faß.test", "//xn--ho-hia.test", "//a_b.test"),
    *(
        "//hg--69.test",
        "//💩.test",
        "//\uff42\u3002test",
        "//%62.test",
        "//0x7f.1",
        "//[0:0::1]:80",
    ),
    *("?a=1&amp;b=2&copy=3&copy;&notit&lt", "&#x80;&#0;&#xD800;&#1114112;&apos;&quot;&NewLine;x"),
]
WORDS = [
    *"é€ŠЖґ中文日本語表ソ鷗①¥‾한글똠กğ😀十═髙纊",
    *map(chr, [0x81, 0x2212, 0xFF5E, *range(0xA0, 0x600, 7), *range(0x2010, 0xFFF0, 211)]),
]
CHARSETS = """utf-8 latin1 us-ascii iso-8859-2 iso-8859-9 iso-8859-15 windows-1251 koi8-r koi8-u
    windows-1253 windows-1255 tis-620 macintosh shift_jis euc-jp iso-2022-jp gb2312 gb18030 big5
    euc-kr x-user-defined utf-16 nonsense""".split()  # noqa: SIM905
# After a broken 8F sequence Chromium's EUC-JP decoder misreads the next good character.
BYTES = [byte for byte in range(128, 256) if byte != 0x8F]
LATIN = b"<a href='/\xe9\x80?\xe9\x80'></a>"
UTF8 = "<a href='/é?é'></a>".encode()
PADDING = b"<!--" + b"x" * 5000 + b"-->"

PAGES = {
    "spelling": ("; charset=utf-8", "".join(f'<a href="{it}"></a>' for it in REFERENCES).encode()),
    **{
        f"query in {name}": (
            "",
            f"<meta charset={name}>".encode()
            + "".join(f"<a href='/&#{ord(it)};?&#{ord(it)};a'></a>" for it in WORDS).encode(),
        )
        for name in CHARSETS[:-1]
    },
    **{
        f"bytes in {name}": (
            f"; charset={name}",
            b"".join(b"<a href='/%c\xa1'></a><a href='/%cA'></a>" % (n, n) for n in BYTES),
        )
        for name in CHARSETS[:-2]
    },
    "header beats meta": ('; x=y; CHARSET="latin1"', b"<meta charset=utf-8>" + UTF8),
    "mark beats header": ("; charset=latin1", b"\xef\xbb\xbf" + UTF8),
    "utf-16": ("", UTF8.decode().encode("utf-16")),
    "unknown label": ("; charset=nonsense", b"<meta charset=koi8-r>" + LATIN),
    "pragma": ("", b"<meta content='text/html;charset=koi8-r' http-equiv=content-type>" + LATIN),
    "meta in a comment": ("", b"<!--<meta charset=koi8-r>--><meta charset=cp1251>" + LATIN),
    "late meta": ("", b"<head>" + PADDING + b"<meta charset=koi8-r>" + LATIN),
    "xml declaration": ("", b"<?xml version='1.0' encoding='koi8-r'?>" + LATIN),
    "second header": ("; charset=koi8-r\r\nContent-Type: text/html", LATIN),
    "base": ("", b"<base target=x><a href=a></a><base href=' ../b/c?d'><base href=/e/><a href=?f>"),
    "bad base": ("", b"<base href='data:,'><a href=a></a>"),
    "tags": (
        "",
        b"<a href=a href=b></a><a/href=c></a><a href = d/></a><a x='>' HREF=e></a><a\fhref=f></a>"
        b"<!--><a href=g></a><!-- --!><a href=h></a><?x <a href=no>><![CDATA[><a href=i></a>]]>"
        b"<textarea><a href=no></textarea><title><a href=no></title><xmp><a href=no></xmp>"
        b"<script><!--<script></script><a href=no></script><a href=j></a></html><a href=k></a>",
    ),
    "svg title": ("", b"<svg><title><a href=a></a></title><title>x</svg><a href=b></a>"),
    "svg": ("", b"<svg><style/><script/></svg><a href=b></a>"),
}
SCRIPT = """<body onload="document.body.textContent = JSON.stringify(Array.from(frames)
    .map(frame => [...frame.document.querySelectorAll('a[href]')].map(a => a.href)))">"""


@pytest.fixture(scope="module")
def browsed(tmp_path_factory):
    """The site, and the links that the browser saw in each page."""
    pages = {
        f"/d/e/{number}": response(body, mime="text/html" + parameters)
        for number, (parameters, body) in enumerate(PAGES.values())
    }
    frames = "".join(f"<iframe src={target}></iframe>" for target in pages)
    with Site(pages | {"/": response(SCRIPT + frames)}) as site:
        command = [
            *(program("chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"),
            *("--disable-background-networking", "--no-proxy-server"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(f"--user-data-dir={tmp_path_factory.mktemp('browser')}", site.url),
        ]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=200).stdout
    seen = json.loads(html.unescape(re.search(r">(\[.*\])\s*</body>", dom, re.S)[1]))
    return {name: (site.origin + at, it) for name, at, it in zip(PAGES, pages, seen, strict=True)}


@pytest.mark.parametrize("name", PAGES)
def test_same_links(browsed, name):
    (url, theirs), (parameters, body) = browsed[name], PAGES[name]
    headers = {"content-type": "text/html" + parameters.replace("\r\nContent-Type: ", "\n")}
    settings = ExtractSettings(guess=False)  # Markup within a script is no element of the page.
    document = Document(CrawlURI(url, b"", "L"), 200, headers, lambda n: body[:n], settings)
    ours = {link for link in extract(document).links if link.startswith("http")}
    theirs = {link.partition("#")[0] for link in theirs if link.startswith("http")}
    assert theirs
    assert (sorted(ours - theirs), sorted(theirs - ours)) == ([], [])
