import gzip

import pytest

from tests.support.growth import in_linear_time
from tests.support.links import ORIGIN, found
from tests.support.notes import notes

XML = "application/xml"
ATOM = '<feed xmlns="http://www.w3.org/2005/Atom"'
DIV = '<div xmlns="http://www.w3.org/1999/xhtml"'


def rss(item):
    return f"<rss><channel><item>{item}</item><item><link>/end</link></item></channel></rss>"


@pytest.mark.parametrize(
    "item, links",
    [
        (f"<guid>{ORIGIN}/g</guid>", "L:/g"),
        (f'<guid isPermalink="False">{ORIGIN}/g</guid>', ""),
        ('<guid isPermaLink="true">4c1a-77</guid><guid>urn:x:1</guid><link/>', ""),
        ("<comments>/c</comments><slash:comments>12</slash:comments>", "L:/c"),
        (f"<wfw:comment>{ORIGIN}/post</wfw:comment><wfw:commentRss>/r</wfw:commentRss>", "L:/r"),
        (f'<source url="/s">Paper</source><category domain="{ORIGIN}/no">c</category>', "L:/s"),
        ("<link>www.b.example/x</link><link>Read more</link>", "L:http://www.b.example/x"),
        ('<enclosure url="Part 1.mp3"/><prism:url>/p</prism:url>', "E:/d/Part%201.mp3 L:/p"),
        ("<image><url>/i</url><link>/l</link></image><image>/j</image>", "E:/i L:/l E:/j"),
        (
            '<media:content url="/v"><media:thumbnail url="/t"/><media:player url="/p"/>'
            "</media:content>",
            "E:/v E:/t L:/p",
        ),
        (
            '<itunes:image href="/i"/><podcast:transcript url="/t"/><podcast:funding url="/f"/>'
            '<podcast:person img="/m" href="/h"/>',
            "E:/i E:/t L:/f E:/m L:/h",
        ),
        ('<description>&lt;a href="/a?b&amp;amp;c"&gt;</description>', "L:/a?b&c"),
        ('<content:encoded><![CDATA[<img srcset="/a 1x,/b 2x">]]></content:encoded>', "E:/a E:/b"),
        ('<description><p><img src="/i"/></p></description>', "E:/i"),
        ("<title>&lt;img src=/no&gt;</title>", ""),
        ("<description>&lt;!--</description><summary>&lt;img src=/i></summary>", "E:/i"),
    ],
)
def test_rss(item, links):
    assert found(rss(item), XML) == f"{links} L:/end".strip()


@pytest.mark.parametrize(
    "item, links",
    [
        (
            "<title>a < b & c\x0b&#1; &nbsp;</title><link>/a?b&c&amp;d&copy=1</link>",
            "L:/a?b&c&d&copy=1",
        ),
        ("<link>/caf&eacute;</link><link><![CDATA[/a?b&amp;c]]></link>", "L:/caf%C3%A9 L:/a?b&c"),
        ("<description><p>a<br><img src=/i><p>b</description><link>/l</link>", "E:/i L:/l"),
        ("<description></p></div></b></i></description>", ""),
        ('<enclosure url="/e" length=1 url="/f"><link>/l</link>', "E:/e L:/l"),
        ("<a:b:c/><x xmlns:='' xmlns:y=''/><link>/a?b&amp;c</link>", "L:/a?b&c"),
        ("</item></channel></rss><?xml version='1.0'?><rss><channel><item>", ""),
    ],
)
def test_broken_feed(item, links):
    feed = f"Warning: 1 < 2<br>\n<?xml version='1.0'?>{rss(item)}<!-- cached --><p>junk"
    for mime in (XML, "text/html"):
        assert set(f"{links} L:/end".split()) <= set(found(feed, mime).split())
    assert (found(feed, XML), notes(feed, XML)) == (f"{links} L:/end".strip(), [])


@pytest.mark.parametrize(
    "entry, links",
    [
        (
            '<link rel="next" href="?page=2"/><link rel="enclosure" href="/e"/>',
            "L:/d/p?page=2 E:/e",
        ),
        ('<link rel="hub" href="/h"/><link rel="search" href="/s?q={terms}"/>', ""),
        (f'<id>{ORIGIN}/id</id><category scheme="{ORIGIN}/no"/>', ""),
        ("<author><uri>/u</uri></author><icon>/i</icon>", "L:/u E:/i"),
        ('<content src="/i" type="image/png"/><content src="/p" type="text/html"/>', "E:/i L:/p"),
        ('<summary type="text">&lt;img src="/no"></summary>', ""),
        ('<title type="html">&lt;img src="/i"></title>', "E:/i"),
        (
            f'<content type="xhtml">{DIV}>&lt;a href="/no"><a href="/a"><img src="/i"/></a></div>'
            "</content>",
            "L:/a E:/i",
        ),
        (
            '<entry xml:base="/x/"><link xml:base="y/" href="1"/><link href="2"/>'
            '<content type="html" xml:base="z/">&lt;img src="3"></content>'
            f'<content type="xhtml">{DIV} xml:base="w/"><img src="4"/></div></content>'
            '</entry><link href="5"/>',
            "L:/x/y/1 L:/x/2 E:/x/z/3 E:/x/w/4 L:/d/5",
        ),
    ],
)
def test_atom(entry, links):
    assert found(f"{ATOM}>{entry}</feed>", XML) == links
    assert found(f"{ATOM}>{entry} & </feed>", XML) == links


def test_rss_1():
    feed = f"""<!DOCTYPE rdf:RDF [<!ENTITY site "{ORIGIN}">]><rdf:RDF xmlns:rdf="{ORIGIN}/ns">
        <channel><image rdf:resource="/i"/><items><rdf:Seq><rdf:li rdf:resource="/1"/></rdf:Seq>
        </items></channel><item rdf:about="&site;/2"><enc:enclosure rdf:resource="/e"/></item>
        </rdf:RDF>"""
    assert found(feed, "application/rdf+xml") == "E:/i L:/1 L:/2 E:/e"


def test_entities_of_rss_0_91():
    feed = '<!DOCTYPE rss SYSTEM "rss-0.91.dtd">' + rss("<link>/caf&eacute;</link>")
    assert (found(feed, XML), notes(feed, XML)) == ("L:/caf%C3%A9 L:/end", [])


def test_entity_bomb_is_a_gap():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    feed = f'<!DOCTYPE rss [<!ENTITY e0 "a">{entities}]>' + rss("<title>&e10;</title>")
    assert (found(feed, XML), notes(feed, XML)) == ("L:/end", ["extract-unreadable"])


def test_style_sheets():
    assert found('<?xml-stylesheet href="s.xsl?a&amp;b"?><list/>', XML) == "E:/d/s.xsl?a&b"
    sheet = """<xsl:stylesheet xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:import href="more.xsl"/><xsl:template match="/"><html>
        <link rel="stylesheet" href="s.css"/><xsl:if test="a"><a href="{link}"/>
        <img src="/{@a}.png"/><img src="i.png"/></xsl:if></html></xsl:template></xsl:stylesheet>"""
    links = found(sheet, "text/xsl", hops="LE", via=ORIGIN + "/f/feed")
    assert sorted(links.split()) == ["E:/d/more.xsl", "E:/f/i.png", "E:/f/s.css"]


@pytest.mark.parametrize(
    "feed, links",
    [
        (rss("<description>&lt;img src=i></description><link>/1/</link>"), "E:/d/i L:/1/ X:/1/i"),
        (
            f'{ATOM}><entry><link href="http://b.example/1"/><link rel="replies" href="/end"/>'
            '<content type="html">&lt;img src="/i"></content></entry></feed>',
            "E:/i L:http://b.example/1 X:http://b.example/i",
        ),
        (
            rss('<link>/1/</link><description xml:base="/b/">&lt;img src=i></description>'),
            "L:/1/ E:/b/i",
        ),
    ],
    ids=range(3),
)
def test_html_without_a_base_may_be_relative_to_its_page(feed, links):
    assert set(found(feed, XML).split()) == {*links.split(), "L:/end"}


def test_sitemap_index_and_translations():
    assert found("<sitemapindex><sitemap><loc>/s</loc></sitemap></sitemapindex>", XML) == "I:/s"
    link = '<link xmlns="http://www.w3.org/1999/xhtml" rel="alternate" href="/de"/>'
    assert found(f"<urlset><url><loc>/en</loc>{link}</url></urlset>", XML) == "M:/en M:/de"


def test_sitemap_that_is_cut_short_is_a_gap_and_gives_no_half_url():
    cut = "<urlset><url><loc>/whole</loc></url><url><loc>/hal"
    assert (found(cut, XML), notes(cut, XML)) == ("M:/whole", ["extract-unreadable"])
    assert notes(ATOM, XML) == ["extract-unreadable"]
    assert notes(rss("<a>" * 5000), XML) == ["extract-unreadable"]


LIST = f"# Pages\r\n{ORIGIN}/1\t2020-01-01\r\n\r\n {ORIGIN}/2 \r\n"


@pytest.mark.parametrize("hops", ["", "R", "PM", "PRM", "PMR", "PMI"])
@pytest.mark.parametrize(
    "body", [LIST, LIST.encode("utf-16"), gzip.compress(LIST.encode("utf-8-sig"))], ids=range(3)
)
def test_text_sitemap(body, hops):
    assert found(body, "text/plain", hops=hops) == "M:/1 M:/2"


def test_other_text_is_no_sitemap():
    assert found(LIST, "text/plain", hops="L") == ""
    assert found(f"See this:\n{LIST}", "text/plain", hops="") == ""
    assert found(f"Our pages\n{LIST}", "text/plain", hops="PM") == "M:/1 M:/2"


@pytest.mark.parametrize(
    "unit",
    ["<", "<a ", '<a b="', "<a b='>", '<a " b="', "</a>", "<a>", "<!--", "<?", "&a", "<a a", "{"],
)
def test_hostile_feed(unit):
    in_linear_time(lambda count: found("<rss>&<link>" + unit * count + "</link>", XML), 50_000)
