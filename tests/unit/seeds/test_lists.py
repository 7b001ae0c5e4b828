"""Seed lists and deny lists from spreadsheets."""

import csv
import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from heritrixpy.policy.scope.denylist import DenyList, parse_denylist
from heritrixpy.seeds.parse import parse_file, parse_near
from heritrixpy.util.errors import UsageError
from tests.support.growth import in_linear_time
from tests.support.workbooks import saved, workbook

HOME, NEWS = "http://town.test/", "http://town.test/news/"
WITH_MARKS = [
    "http://town.test/a,b",
    "http://town.test/a;b",
    "http://town.test/wiki/Paris,_Texas",
    "http://town.test/map/Paris,France",
    "http://town.test/@52.1,4.3,12z",
    "http://town.test/story/0,1518,123,00.html",
    "http://town.test/12,Title-of-it.html",
    "http://town.test/news/;jsessionid=A1",
    "http://town.test/index.jsp;jsessionid=A1?x=1",
    "http://town.test/c;=1+1;x",
    "http://town.test/?ids=1,2,3",
    "http://town.test/?a=1;b=2",
    "http://town.test/?u=http://a.test/,http://b.test/",
    "http://town.test/i/,300,600,.mp4.csmil/master.m3u8",
    "http://town.test/w_300,h_200/a.jpg",
    "http://town.test/tags/red,green/",
    "http://town.test/find?q=london,Ontario",
    "http://town.test/find?dir=/a/,b",
    "http://town.test/?ids=1,2,",
    "http://town.test/archive/2020-01-01,2020-12-31",
    "http://town.test/place/london,England",
    "http://town.test/story.html,2",
]


def read(content, name="f"):
    found = parse_file(content if isinstance(content, bytes) else content.encode(), name)
    assert found.problems == []
    return found.lines()


@pytest.mark.parametrize(
    "text, url",
    [
        ("http://town.test/,Town", HOME),
        ("http://town.test/,town,weekly", HOME),
        ("http://town.test/,2024-01-05", HOME),
        ("http://town.test/,", HOME),
        ("http://town.test/;Town, north", HOME),
        ("http://town.test/,Town; north", HOME),
        ("http://town.test/\tTown", HOME),
        ("\thttp://town.test/\t", HOME),
        (",http://town.test/", HOME),
        ("Title;http://town.test/news/;weekly", NEWS),
        ("Town, north;http://town.test/news/;a, b", NEWS),
        ('"Town, north",http://town.test/news/,"a ""b"""', NEWS),
        ('"http://town.test/news/","Site #1"', NEWS),
        ("Site #1, http://town.test/news/ , weekly", NEWS),
        ("Town.test,http://town.test/news/,report.pdf,clerk@town.test", NEWS),
        ("http://town.test/news/*,News", NEWS),
        ("http://town.test/news/ # see, also; http://b.test/", NEWS),
        ("http://town.test/about,about us", HOME + "about"),
        ("http://town.test/a.html,weekly", HOME + "a.html"),
        ("http://town.test/a,b;Town hall", HOME + "a,b"),
        ('"http://town.test/a,b",Town', HOME + "a,b"),
        ("Old;http://town.test/Old Town;weekly", HOME + "Old%20Town"),
        ("http://town.test/Old Town/,Old", HOME + "Old%20Town/"),
        ("town.test,Town", "http://town.test"),
        ("http://town.test;Town", "http://town.test"),
        ("1,town.test", "http://town.test"),
        ("http://127.0.0.1:81/,Town", "http://127.0.0.1:81/"),
        ("http://127.0.0.1:81,Town", "http://127.0.0.1:81"),
    ],
)
def test_one_row_gives_its_url(text, url):
    assert read(text) == [url]


@pytest.mark.parametrize("url", WITH_MARKS)
def test_a_url_with_commas_or_semicolons_stays_whole(url):
    assert read(url) == read(f"URL\n{url}") == read(f'"{url}"') == [url]
    assert read(f"{HOME},Town\n{NEWS}\n{url}") == [HOME, NEWS, url]


@given(
    st.lists(st.sampled_from([HOME, NEWS, HOME + "x", *WITH_MARKS]), min_size=1, unique=True),
    st.sampled_from(["Town", "Café, bar; inn", 'The "Old" Town', "two\nlines", "#1 site"]),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(range(3)),
    st.sampled_from([[], [["Our seeds, 2024", "", ""], ["", "", ""]]]),
    st.sampled_from(["URL", "Netsted"]),
)
def test_any_table_with_a_heading(urls, title, delimiter, quoting, order, above, heading):
    rows = [[heading, "Title", "How often"], *([url, title, "weekly"] for url in urls)]
    rows = above + [[row[it] for it in order] for row in rows] + [["", "", ""]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert read(text.getvalue().encode("cp1252")) == urls


@pytest.mark.parametrize(
    "text",
    [
        f"sep=;\nName;Address\nTown;{HOME}\nNews;{NEWS}",
        f"Our seeds\n\nURL\n{HOME}\n{NEWS}",
        f"#,Site,URL,Old URL\n1,Town,{HOME},http://old.test/\n2,News,{NEWS},",
        f"URL,Title\n{HOME},Town\nURL,Title\n{NEWS},News, events, more",
        f'URL,Title\n"{HOME}\n{NEWS}",Town',
    ],
)
def test_headings_and_titles_are_passed_over(text):
    assert read(text) == [HOME, NEWS]
    assert parse_near(text.encode(), "town.test").lines() == [HOME, NEWS]


def test_a_plain_list_is_not_a_table_for_one_line_that_is_split():
    urls = [HOME + "map?ll=51.5,0.1", HOME + "find?q=london,Ontario"]
    assert read("\n".join(urls), "f.txt") == urls
    assert read("\n".join([f"{HOME},Town", *urls]), "f.txt") == [HOME, *urls]
    assert read(f"{HOME},Town\n{NEWS},News\n{HOME}a,b", "f.txt") == [HOME, NEWS, HOME + "a"]


@pytest.mark.parametrize(
    "path, rest",
    [
        ("News", ",Town"),
        ("about", ",About"),
        ("about", ";weekly"),
        ("news", ",1"),
        ("news", ";12;TRUE"),
        ("?p=1", ",Town"),
    ],
)
def test_a_csv_file_is_split_where_a_text_file_is_not(path, rest):
    urls = [HOME + path, NEWS + path]
    rows = [url + rest for url in urls]
    assert read(rows[0], "f.csv") == urls[:1]
    assert read("\n".join(rows), "F.CSV") == urls
    assert read("\n".join(rows), "f.txt") == rows


def test_a_csv_file_of_one_column_keeps_its_urls_whole():
    urls = [HOME, NEWS, HOME + "find?q=london,Ontario"]
    assert read("\n".join(urls), "f.csv") == urls
    assert read(HOME + "a;jsessionid=1", "f.csv") == [HOME + "a;jsessionid=1"]


def test_a_split_with_no_heading_is_told_once():
    rows = f"{HOME},Town\n{NEWS},News"
    (notice,) = parse_file(rows.encode(), "f").notices
    assert notice.startswith("f, line 1 ")
    assert f"gave {HOME};" in notice
    for text in f"URL,Title\n{rows}", f"{HOME}a,b", f"{HOME}\tTown":
        assert parse_file(text.encode(), "f").notices == []


@pytest.mark.parametrize("heading", [[], [["Title", "URL"]]])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", None])
def test_a_title_may_start_with_a_hash(heading, delimiter):
    def content(*rows):
        rows = [*heading, *rows]
        return "\n".join(map(delimiter.join, rows)).encode() if delimiter else workbook(*rows)

    assert read(content(["#MeToo", HOME])) == [HOME]
    assert read(content(["#MeToo", HOME], ["#http://old.test/", "x"], ["B", NEWS])) == [HOME, NEWS]
    found = parse_file(content(["Town", HOME], ["# of visits", NEWS]), "f")
    assert found.lines() == [HOME]
    assert "starts with #" in found.problems[0]


def test_a_comment_in_a_plain_list_may_hold_a_url():
    assert read(f"# see also, {NEWS}\n#{NEWS},News\n{HOME}") == [HOME]


def test_a_short_row_of_a_table_is_split():
    assert read(f"URL,Title,Note\n{HOME},a,b\n{NEWS},a,b\n{HOME}x,c") == [HOME, NEWS, HOME + "x"]


@pytest.mark.parametrize(
    "remark",
    ["checked 12/03/2024", "see also /old/", "see b.test/", "see b.info", "daily/weekly/never"],
)
def test_a_remark_is_never_part_of_a_url(remark):
    found = parse_file(f"{HOME}news {remark}".encode(), "f")
    assert found.lines() == []
    assert "space" in found.problems[0]


def test_a_title_with_a_comma_makes_no_table():
    assert parse_file(f"Seeds, 2024\n{HOME}a,b".encode(), "f").lines() == [HOME + "a,b"]


@pytest.mark.timeout(20)
def test_a_line_of_many_commas_is_read_quickly():
    seeds = in_linear_time(lambda n: parse_file((HOME + "1," * n + "2").encode(), "f"), 45_000)
    assert "longer than" in seeds.problems[0]


def test_scope_lines_in_a_table():
    text = f'URL,Note\n{HOME},a\n"+http://(test,cdn,",b\n-{NEWS},c\n-http://(test,town,)/x/,d\n'
    assert read(text) == [
        HOME,
        "+http://(test,cdn,",
        "-http://(test,town,)/news/",
        "-http://(test,town,)/x/",
    ]


@pytest.mark.parametrize(
    "text, line, cause",
    [
        (f"Title,URL\nTown,{HOME}\nLibrary,", 3, "no URL in the row"),
        (f"Title,URL\nLibrary,to follow\nTown,{HOME}", 2, "space"),
        (f"Library,htp:/library.test\nTown,{HOME}", 1, ""),
        (f"{HOME},Town\nhttp://a.test/,http://b.test/", 2, "head the column"),
        (f'"http://a.test/\n{HOME}', 1, ""),
        (f"URL,Title\n{HOME},Town\n{HOME}map?ll=51.5,0.1,Map", 3, "more cells"),
        (f"URL,Title\n{HOME},Town\n{HOME}news checked 12/03/2024,News", 3, "space"),
        (f"{HOME}\nhttp://www,town.test/", 2, "host name"),
        (f"{HOME}\n+http://org,example,", 2, "host name"),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_is_kept(text, line, cause):
    found = parse_file(text.encode(), "f")
    (problem,) = found.problems
    assert found.lines() == [HOME]
    assert problem.startswith(f"f, line {line}: ")
    assert cause in problem


def test_workbook():
    book = Workbook()
    sheet = book.active
    for row in [["Our seeds"], [], ["Title", "Website", "Visits"], ["Town", HOME + "a,b", 3]]:
        sheet.append(row)
    for shown, link in [("Click", NEWS), ("b.test", "http://b.test/"), (HOME, "http://old.test/")]:
        sheet.append(["Linked", shown, 1.5])
        sheet.cell(sheet.max_row, 2).hyperlink = link
    sheet.append(["Formula", '=HYPERLINK("http://c.test/", "C")'])
    sheet.cell(1_000_000, 16_000).number_format = "0.0"
    book.create_sheet("Notes").append(["Ask the clerk"])
    book.create_sheet("More").append([None, "http://d.test/Old Town"])
    assert read(saved(book)) == [
        HOME + "a,b",
        NEWS,
        "http://b.test",
        HOME,
        "http://c.test/",
        "http://d.test/Old%20Town",
    ]
    book["More"].sheet_state = "hidden"
    (problem,) = parse_file(saved(book), "f").problems
    assert problem.startswith("f, sheet More, row 1: the whole sheet is hidden")


def test_a_formula_with_no_saved_result_is_reported():
    found = parse_file(workbook(["URL"], [HOME], ['="http://"&B1']), "f")
    assert found.lines() == [HOME]
    assert "row 3" in found.problems[0]


def package(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        for name in names:
            file.writestr(name, "application/vnd.oasis.opendocument" if name == "mimetype" else "")
    return content.getvalue()


@pytest.mark.parametrize(
    "content, cause",
    [
        (package("mimetype"), "OpenDocument"),
        (package("word/document.xml"), "Word document"),
        (package("seeds.txt"), "ZIP file"),
        (package("xl/workbook.xml"), "damaged"),
        (workbook([HOME])[:900], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls"),
        (b"%PDF-1.7\n", "PDF"),
        (rb"{\rtf1\ansi http://town.test/}", "RTF"),
        (b"\n<!DOCTYPE html>\n<title>Sign in</title>", "web page"),
        (gzip.compress(HOME.encode()), "compressed"),
        (bytes(range(256)) * 9, "not readable as text"),
        (HOME.encode("utf-16-le"), "not readable as text"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
@pytest.mark.parametrize("parse", [parse_file, parse_denylist])
def test_another_kind_of_file_gets_one_line(parse, content, cause):
    with pytest.raises(UsageError, match=f"^f is [ -~]*{cause}[ -~]*$"):
        parse(content, "f")


@pytest.mark.parametrize(
    "content",
    [
        b"Domain\nads.test\nSpam.test\n",
        b"ads.test,\nspam.test,\n",
        b"ads.test,adverts\nspam.test,junk\n",
        b"Blocked;;\nWhy;Host;Since\nAdverts;ads.test;2024\nJunk;https://spam.test/;2023\n;;\n",
        b"# hosts\n0.0.0.0 ads.test\n127.0.0.1\tspam.test # junk\n",
        b"||ads.test^\n||spam.test^\n",
        b"*.ads.test\nspam.test/*\n",
        workbook(["Domain", "Why"], ["ads.test", "Adverts"], ["spam.test"]),
    ],
    ids=range(8),
)
def test_deny_list_as_it_was_saved(content):
    assert parse_denylist(content, "f") == ["ads.test", "spam.test"]


def test_a_wildcard_denies_the_subdomains_of_any_host():
    denied = DenyList(parse_denylist(b"*.ads.town.test", "f"))
    hosts = ["ads.town.test", "a.b.ads.town.test", "roads.town.test", "town.test"]
    assert [host in denied for host in hosts] == [True, True, False, False]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("town.test/calendar/", "scope.exclude"),
        ("a.test, b.test", "one host"),
        ("-a.test", "sign"),
        ("```", "not a host"),
    ],
)
def test_a_deny_line_that_is_no_host_is_refused(line, cause):
    with pytest.raises(UsageError, match=f"f, line 2: .*{cause}"):
        parse_denylist(f"ads.test\n{line}".encode(), "f")
