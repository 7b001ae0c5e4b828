"""Making and changing a job: true counts, every line, and a word on what has no effect."""

import pytest
from msgspec.structs import astuple

from heritrixpy.service.create import ForegroundOptions, foreground_job
from heritrixpy.util.errors import UsageError
from tests.support.driver import A, B, Driver, fan
from tests.support.simulation import Web

BAD = [f"gopher://{n}.example/" for n in range(1200)]
LINES = ["URL", A, "# a remark", B, B + "#top", *BAD, "ftp://u:s3cret@c.example/ x y", f"-{B}x/"]
FILE = [{"name": "f", "content": "\n".join(LINES).encode()}]


@pytest.fixture
def ctl(tmp_path):
    return Driver(tmp_path, Web(fan(3) | fan(3, B)))


def test_add_and_preview_account_for_every_line(ctl):
    preview, added = ctl("preview", seeds=FILE), ctl("add", name="j", seeds=FILE)
    assert (preview.lines, preview.counts) == (added.lines, added.counts)
    assert added.message == "Added j, with 2 seeds; 1 repeated, 1,201 lines skipped"
    assert (added.count, astuple(added.counts)) == (2, (3, 0, 1, 1201))
    places = [it.place for it in added.lines + added.ignored]
    assert sorted(places) == sorted(f"f, line {n + 1}" for n in range(len(LINES)))
    assert [it.why for it in added.ignored] == ["it is a heading", "it is a comment"]
    assert added.lines[2].why == f"it repeats f, line 4: {B}"
    assert len(added.warnings) == 1201
    assert "s3cret" not in repr(added)


def test_import_counts_only_new_seeds_and_a_dry_run_changes_nothing(ctl):
    ctl("add", name="j", urls=[A])
    seeds = ctl.home / "jobs/j/seeds.txt"
    before = seeds.read_text()
    tried = ctl("import", "j", file=FILE, as_seeds=True, dry_run=True)
    assert seeds.read_text() == before
    done = ctl("import", "j", file=FILE, as_seeds=True)
    assert done.lines == tried.lines
    assert (done.count, astuple(done.counts)) == (1, (2, 1, 1, 1201))
    assert done.message.startswith("Imported 1 seed and 1 line for the scope; 1 already in the job")
    assert len(seeds.read_text().splitlines()) == len(before.splitlines()) + 2
    assert astuple(ctl("import", "j", file=FILE, as_seeds=True).counts) == (0, 3, 1, 1201)
    wider = ctl("import", "j", urls=[A.rstrip("/")], as_seeds=True)
    assert (wider.count, wider.lines[0].is_taken) == (0, True)
    with pytest.raises(UsageError, match=r"no usable URL.*all 1,200 lines"):
        ctl("import", "j", urls=BAD)


def test_a_url_that_was_fetched_is_not_counted_as_imported(ctl):
    ctl.run("j", A)
    ctl("wait", "j")
    urls = [A + "1", A + "new", A + "new", "+b.example"]
    for is_dry in (True, False):
        done = ctl("import", "j", urls=urls, dry_run=is_dry)
        assert [it.outcome for it in done.lines] == ["known", "new", "repeated", "skipped"]
        assert done.count == 1
    assert ctl("import", "j", urls=urls, force=True).count == 2


def test_set_and_add_say_what_has_no_effect(ctl):
    least = "politeness.min-delay-seconds"
    (warning,) = ctl("add", name="j", urls=[A], delay=2, set=[f"{least}=3"], start=True).warnings
    assert warning.startswith(f"{least} has no effect, since politeness.delay-seconds")
    ctl.advance(1)
    assert ctl("set", "j", changes=[f"{least}=9"]).warnings == [warning]
    shown = next(it for it in ctl("settings", "j") if it.key == least)
    assert shown.overruled_by == "politeness.delay-seconds"
    assert ctl("set", "j", changes=["politeness.delay-seconds="]).warnings == []
    (later,) = ctl("set", "j", changes=["dns.timeout-seconds=2"]).warnings
    assert later.endswith("counts from the next pause and resume")


def test_set_adds_to_a_list(ctl):
    ctl("add", name="j", urls=[A], set=["scope.exclude=/a/", r"scope.exclude+=\.pdf$"])
    done = ctl("set", "j", changes=["scope.exclude+=a{1,3}", "scope.exclude-=/typo/"])
    assert done.warnings == ["scope.exclude -= ['/typo/'] changed nothing: that was not in it"]
    (twice,) = ctl("preview", urls=[A], set=["scope.exclude=/a/", "scope.exclude=/b/"]).warnings
    assert twice.startswith("scope.exclude is given twice")
    ctl("add", name="k", based_on="j", set=["scope.exclude-=/a/"])
    assert ctl("get", "k", keys=["scope.exclude"]) == {"scope.exclude": [r"\.pdf$", "a{1,3}"]}


@pytest.mark.parametrize(
    "content",
    [
        f"Title,URL\nA,{A}\nB,#DIV/0!\n",
        f"Title,URL\nA,{A}\nb.example,#REF!\n",
        f"URL,Title\n{A},#N/A\n#N/A,B\n",
        f"URL\n{A}\n#NAME?\n",
    ],
)
def test_row_whose_formula_failed_is_skipped_and_is_no_comment(ctl, content):
    preview = ctl("preview", seeds=[{"name": "f.csv", "content": content.encode()}])
    assert [it.outcome for it in preview.lines] == ["new", "skipped"]
    assert "a formula gave an error" in preview.lines[1].why
    assert [it.place for it in preview.ignored] == ["f.csv, line 1"]


def test_url_that_is_commented_out_in_its_column_is_no_heading(ctl):
    file = {"name": "f.csv", "content": f"Title,URL\nA,{A}\nB,#{B}\n".encode()}
    assert ctl("preview", seeds=[file]).ignored[1].why == "it is a comment"


def test_crawl_says_what_overrules_a_setting(tmp_path):
    said, least = [], "politeness.min-delay-seconds"
    options = ForegroundOptions(urls=[A], job=str(tmp_path / "j"), delay=2, set=[f"{least}=9"])
    with foreground_job(options, [], said.append):
        assert [it for it in said if f"{least} has no effect, since politeness.delay-" in it]
