import pytest

from heritrixpy.util.errors import UsageError
from tests.support.changed_site import SINCE
from tests.support.changed_site import web as web
from tests.support.inline import command
from tests.support.recrawls import A, chunked, image, originals
from tests.support.replay import replaying


def test_wrong_earlier_job_is_refused(web, serve, tmp_path):
    (tmp_path / "empty").mkdir()
    url = serve({}).url
    (tmp_path / "rounds/segments/20270104093000/warcs").mkdir(parents=True)
    wrong = {
        "new": "of itself",
        "none": "not a directory",
        "empty": "holds no",
        "rounds": "dedupdigest",
    }
    for since, advice in wrong.items():
        arguments = ("crawl", "--job", tmp_path / "new", "--since", tmp_path / since, url)
        assert advice in command(*arguments, status=2).stderr
    assert "not a recrawl" in command("report", tmp_path / "one", "changes", status=2).stderr
    web.crawl(tmp_path / "two", A, SINCE)
    with pytest.raises(UsageError, match="is a recrawl of"):
        web.crawl(tmp_path / "two", "dedup.since=../empty")


def test_pywb_replays_later_crawls_from_all_their_warcs(web, tmp_path):
    equivalent = "http://www.a.test/picture/?v=2"
    extra = {"picture?v=1": image("p"), "was-chunked": chunked("w"), "now-chunked": image("n")}
    web.pages |= {A + name: answer for name, answer in extra.items()}
    # pywb knows a file by its name alone, and these jobs start within one second.
    web.crawl(tmp_path / "extra", *(A + name for name in extra), "archive.prefix=extra")
    command("dedupdigest", "-s", tmp_path / "extra", tmp_path / "index")
    later = {equivalent: image("p"), A + "was-chunked": image("w"), A + "now-chunked": chunked("n")}
    later |= {A + "twin1": image("t"), A + "twin2": image("t", X_Own="header")}
    settings = ("index-location=../index", "try-equivalent=true", "within-crawl=true")
    two = tmp_path / "two"
    more = ("archive.prefix=two", *(f"dedup.{it}" for it in settings))
    web.next_day(later).crawl(two, A, *later, SINCE, *more)
    expected = {equivalent: "p", A + "was-chunked": "w", A + "now-chunked": "n", A + "twin2": "t"}
    assert set(expected) - set(originals(two)) == {A + "was-chunked"}
    with replaying(tmp_path, tmp_path / "one", tmp_path / "extra", two) as replayers:
        for replay in replayers:
            for url, content in expected.items():
                assert replay(url).read() == content.encode() * 100
            for url in (A + name for name in ("", "deep", "logo", "untagged", "copy", "news")):
                answer, body = replay(url), web.pages[url].partition(b"\r\n\r\n")[2]
                assert (answer.status, answer.read()) == (200, body)
                assert "17 Jan 2027" in answer.headers["Memento-Datetime"]
            assert replay(A + "copy").headers["Content-Type"] == "image/x-copy"
            assert replay(A).headers["Content-Type"] == "text/html"
