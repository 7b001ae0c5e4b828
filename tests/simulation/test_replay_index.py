"""The index behind `replay` follows its jobs, and says what they lack."""

import os
import shutil
import time

import m3u8
import pytest
from lxml import html

from heritrixpy.job.checkpoints import go_back
from heritrixpy.job.collection import FORMAT as COLLECTION
from heritrixpy.job.collection import CollectionPaths, RunInfo
from heritrixpy.job.directory import Job
from heritrixpy.job.status import Checkpoint
from heritrixpy.replay import indexer
from heritrixpy.replay.cache import index_directory
from heritrixpy.replay.responses import open_plain
from heritrixpy.replay.views import HomeViews, View
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util import sqlite
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.stores import write_record
from heritrixpy.web.replay import pages
from tests.support.collections import as_collection
from tests.support.inline import command
from tests.support.output import records
from tests.support.recrawls import A, Changing, image, tagged
from tests.support.released import SEED, unpack
from tests.support.replay import warc_record
from tests.support.simulation import Web
from tests.support.streams import media
from tests.support.web import page, redirect, response

LATEST = 2**33


class Work(ProgressListener):
    read = 0

    def tick(self, doing, count):
        self.read += doing == "records indexed"


def update(view):
    """Returns how many captures it has read."""
    view.update(work := Work())
    return work.read


def viewed(tmp_path, *paths):
    update(view := View("job", paths, tmp_path / "index"))
    return view


def urls(view):
    with view.reading() as index:
        return sorted(it.capture.url for it in index.between("", "\x7f"))


def body(view, url, seconds=LATEST, prefix=None):
    with view.reading() as index:
        entry, *_ = index.nearest(replay_key(url), url, seconds)
        with open_plain(index, entry, prefix=prefix) as found:
            return b"".join(found.body)


def problems(view):
    with view.reading() as index:
        return index.problems(10)


def archived(job):
    return sorted(it.url for it in records(job, "response") if it.url.startswith("http"))


def chain(url):
    number = int(url.removeprefix(A) or 0) if "robots" not in url else 99
    return page(*[f"/{number + 1}"] * (number < 12), text=f"page {number}")


def test_a_running_job_is_followed_and_each_record_is_read_once(tmp_path):
    job, web = tmp_path / "job", Web(chain)
    run = web.start(job, A, "archive.max-bytes=4000")
    view, read, sizes = View("job", [job], tmp_path / "index"), 0, set()
    for number in range(2, 14):
        run.until(lambda: len(web.asked) >= number)  # noqa: B023
        read += update(view)
        sizes.add(len(urls(view)))
    run.finish()
    read += update(view)
    assert len(sizes) > 5
    assert len(list(job.glob("warcs/*.gz"))) > 2
    assert urls(view) == archived(job)
    assert read == len(archived(job))
    assert b"page 1<" in body(view, A + "1")
    assert update(View("job", [job], tmp_path / "index")) == 0
    assert not problems(view)


def test_what_is_written_and_not_committed_is_not_served(tmp_path):
    web = Web(chain)
    run = web.start(tmp_path / "job", A).until(lambda: len(web.asked) > 4)
    shutil.copytree(tmp_path / "job", killed := tmp_path / "killed")
    run.finish()
    (file,) = killed.glob("warcs/*.open")
    (whole,) = (tmp_path / "job").glob("warcs/*.gz")
    shutil.copyfile(whole, file)
    view = viewed(tmp_path, killed)
    assert A in urls(view)
    assert A + "12" not in urls(view)
    Web(chain).crawl(killed)
    update(view)
    assert urls(view) == archived(killed)
    assert b"page 12" in body(view, A + "12")


@pytest.mark.parametrize("format", ["warc", "arc"])
def test_a_job_that_goes_back_to_a_checkpoint_is_still_followed(tmp_path, format):
    job, web = tmp_path / "job", Web(chain)
    run = web.start(job, A, f"archive.format={format}").until(lambda: len(web.asked) > 4)
    run.crawl.stop(5)
    run.finish()
    (checkpoint := job / "checkpoints/00001").mkdir(parents=True)
    shutil.copy(job / "state/frontier.sqlite", checkpoint)
    write_record(checkpoint / "checkpoint.json", Checkpoint("00001", "", 0, 0, 1))
    web.crawl(job)
    view = viewed(tmp_path, job)
    go_back(Job(job), "latest")
    web.pages = lambda url: chain(url).replace(b"page", b"PAGE")
    web.crawl(job)
    update(view)
    assert b"PAGE 12" in body(view, A + "12")
    assert b"PAGE 12" in body(view, A + "12", 0)
    with view.reading() as index:
        (undone,) = index.select("WHERE url = ? AND successor", A + "12")
    assert b"page 12" in body(view, A + "12", undone.capture.seconds)
    assert urls(view).count(A) == 1


def test_a_job_that_has_not_changed_is_not_opened(tmp_path, monkeypatch):
    Web(chain).crawl(job := tmp_path / "job", A)
    for path in job.rglob("*"):
        os.utime(path, (time.time() - 60,) * 2)
    view = viewed(tmp_path, job)
    monkeypatch.setattr(indexer, "Sources", None)
    assert update(view) == 0
    assert urls(view) == archived(job)


@pytest.mark.parametrize("format", ["warc", "arc", "both"])
def test_revisits_get_their_originals_from_an_earlier_job(tmp_path, format):
    web = Changing(
        {A: page("tag", embeds=["i"]), A + "i": image("i"), A + "tag": tagged(image("t"))}
    )
    web.crawl(old := tmp_path / "old", A, f"archive.format={format}")
    command("dedupdigest", old, tmp_path / "digests")
    against = f"index-location={tmp_path / 'digests'}" if format == "arc" else f"since={old}"
    web.next_day().crawl(tmp_path / "new", A, f"archive.format={format}", f"dedup.{against}")
    view = viewed(tmp_path, tmp_path / "new")
    assert (body(view, A + "i"), body(view, A + "tag")) == (b"i" * 100, b"t" * 100)
    assert urls(view).count(A + "i") == 1
    assert not problems(view)

    old.rename(tmp_path / "away")
    (warning,) = problems(viewed(tmp_path, tmp_path / "new"))
    assert "revisits cannot be replayed, such as http://a.test/" in warning
    view = viewed(tmp_path, tmp_path / "new", tmp_path / "away")
    assert not problems(view)
    assert body(view, A + "tag") == b"t" * 100


def test_lost_and_damaged_files_are_named_at_every_start(tmp_path):
    Web(chain).crawl(job := tmp_path / "job", A, "archive.max-bytes=4000")
    before = urls(viewed(tmp_path, job))
    first, second, *_ = sorted(job.glob("warcs/*"))
    first.unlink()
    second.write_bytes(second.read_bytes()[:-50])
    for _ in range(2):
        gone, damaged = problems(view := viewed(tmp_path, job))
        assert "no longer here" in gone
        assert second.name in damaged
        assert set(urls(view)) < set(before)


def test_a_file_that_another_program_writes_is_read_up_to_its_last_whole_record(tmp_path):
    one, two = (warc_record("response", A + it, response(it)) for it in "12")
    (file := tmp_path / "a.warc.open").write_bytes(one + two[:40])
    view = viewed(tmp_path, file)
    assert (urls(view), problems(view)) == ([A + "1"], [])
    file.write_bytes(one + two)
    assert update(view) == 1
    assert body(view, A + "2") == b"2"


def test_the_capture_that_succeeded_is_preferred_to_an_earlier_try(tmp_path):
    tries = [("09:30:00", response("busy", 503)), ("09:45:00", response("there"))]
    (file := tmp_path / "a.warc").write_bytes(
        b"".join(warc_record("response", A, it, WARC_Date=f"1970-01-01T{at}Z") for at, it in tries)
    )
    view = viewed(tmp_path, file)
    assert (body(view, A, 0), body(view, A, 9.5 * 3600)) == (b"there", b"busy")


@pytest.mark.parametrize("store", ["job", "cluster", "batch"])
def test_what_the_first_release_wrote_is_replayed(tmp_path, store):
    root = unpack(store, tmp_path)
    places = {it.parent for it in root.rglob("warcs")}
    view = viewed(
        tmp_path, *{it.parent.parent if it.parent.name == "segments" else it for it in places}
    )
    assert b"harbour" in body(view, SEED)
    assert SEED in html.fromstring(pages.seeds(view, "", False)).xpath("//li/a/text()")
    assert not problems(view)


def test_the_start_page_says_what_became_of_each_seed(tmp_path):
    marked = A + "'><script>x</script>"
    web = Web({A: page(), A + "away": redirect("http://b.test/"), A + "on": redirect("/")})
    seeds = [A, A + "away", A + "on", A + "gone", "http://nowhere.test/", marked]
    web.zone |= {"nowhere.test": [], "b.test": []}
    web.crawl(tmp_path / "job", *seeds)
    tree = html.fromstring(pages.seeds(viewed(tmp_path, tmp_path / "job"), "", False))
    shown = {it.text or it[0].text: it.xpath("string(small/span)") for it in tree.xpath("//li")}
    assert shown == {
        A: "",
        A + "on": "",
        A + "away": "Redirects to http://b.test/, which was not captured",
        A + "gone": "The server answered 404",
        A + "'%3E%3Cscript%3Ex%3C/script%3E": "The server answered 404",
        "http://nowhere.test/": "Not captured",
    }
    assert not tree.xpath("//script")


def test_many_seeds_come_in_pages(tmp_path):
    (job := tmp_path / "job").mkdir()
    (job / "seeds.txt").write_text("\n".join(seeds := [f"{A}{n:03}" for n in range(250)]))
    view = viewed(tmp_path, job)
    first = html.fromstring(pages.seeds(view, "", False))
    assert first.xpath("//a[@rel='next']/@href") == ["?after=http%3A%2F%2Fa.test%2F199"]
    second = html.fromstring(pages.seeds(view, seeds[199], False))
    assert first.xpath("//li/text()") + second.xpath("//li/text()") == seeds


def test_a_home_has_each_collection_with_its_kept_runs_as_versions(tmp_path):
    runs = [tmp_path / f"jobs/news-2027010{n}000000" for n in (1, 2, 3)]
    web = Changing({})
    for run in runs:
        web.next_day({A: response(run.name)}).crawl(run, A)
    web.crawl(tmp_path / "jobs/static", A)
    collection = as_collection(runs, RunInfo("news", 1), unkept=(runs[2],))
    views = HomeViews(tmp_path)
    assert list(views.names("")) == ["_static", "news"]
    assert not any(map(views.view, ["static", "_news", "..", "none"]))
    update(view := views.view("news"))
    assert [body(view, A, it).decode() for it in (0, LATEST)] == [runs[0].name, runs[1].name]

    with sqlite.open_writable(CollectionPaths(collection).store, COLLECTION) as connection:
        connection.execute("UPDATE runs SET is_kept = 1")
    shutil.rmtree(runs[0])
    assert update(view) == len(urls(viewed(tmp_path, runs[2])))
    assert [body(view, A, it).decode() for it in (0, LATEST)] == [runs[1].name, runs[2].name]
    assert len(html.fromstring(pages.seeds(view, "", True)).xpath("//li/small/a")) == 2

    update(views.view("_static"))
    shutil.rmtree(tmp_path / "jobs/static")
    views.tidy()
    assert [it.name for it in (tmp_path / "replay").iterdir()] == ["news"]


def test_the_index_is_kept_for_the_next_command_and_a_damaged_one_is_made_anew(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Web(chain).crawl(job := tmp_path / "job", A)

    def read():
        with index_directory([job]) as directory:
            return update(View("job", [job], directory))

    assert (read(), read()) == (14, 0)
    with index_directory([job]) as directory:
        assert not directory.stat().st_mode & 0o077
        assert read() == 14  # It is in use, so this command has its own.
    (directory / "index.sqlite").write_bytes(b"junk" * 2000)
    assert read() == 14
    os.utime(directory / "lock", (0, 0))
    with index_directory([tmp_path]) as other:
        assert not directory.exists()
    with index_directory([job]):
        shutil.rmtree(job)
    with index_directory([tmp_path / "cache"]):
        assert (directory.exists(), other.exists()) == (False, True)


def test_a_job_whose_state_is_gone_or_private_has_its_closed_files(tmp_path, monkeypatch):
    Web(chain).crawl(job := tmp_path / "job", A)
    with monkeypatch.context() as patched:
        patched.setattr(indexer, "_is_private", lambda _: True)
        patched.setattr(indexer, "Sources", None)
        assert urls(viewed(tmp_path / "private", job)) == archived(job)
    shutil.rmtree(job / "state")
    assert urls(viewed(tmp_path / "gone", job)) == archived(job)


def test_the_captures_of_a_live_playlist_are_served_as_one_that_has_ended(tmp_path):
    def window(first):
        key = f'#EXT-X-KEY:METHOD=AES-128,URI="k{first // 2}"'
        return response(media(key, f"{first}.ts", f"{first + 1}.ts", first=first, end=""))

    pages = {f"{A}{it}.ts": image("G") for it in range(1, 9)}
    Web(pages | {A: [*map(window, range(9))]}).crawl(tmp_path / "job", A, "video.live-seconds=20")
    view = viewed(tmp_path, tmp_path / "job")
    for seconds in (0, LATEST):
        served = m3u8.loads(body(view, A, seconds, prefix="").decode())
        assert [it.uri for it in served.segments] == ["1.ts", "2.ts", "3.ts", "4.ts"]
        assert [it.key.uri for it in served.segments][::3] == ["k0", "k1"]
        assert (served.media_sequence, served.is_endlist) == (1, True)
        assert b"ENDLIST" not in body(view, A, seconds)
