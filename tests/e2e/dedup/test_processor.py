import pytest

from tests.support.dedup_site import web as web
from tests.support.inline import command


@pytest.mark.parametrize(
    ("options", "setting", "advice"),
    [
        (["-o", "URL"], "dedup.matching-method=DIGEST", "--mode HASH or BOTH"),
        (["-o", "HASH"], "dedup.matching-method=URL", "--mode URL or BOTH"),
        ([], "dedup.try-equivalent=true", "--equivalent"),
        ([], "dedup.index-location=nowhere", "is not an index"),
        ([], "dedup.mime-filter=(", "not a regular expression"),
    ],
)
def test_unfit_index_is_refused_before_anything_is_written(
    web, serve, tmp_path, options, setting, advice
):
    command("dedupdigest", *options, tmp_path / "one", tmp_path / "index")
    sets = [f"--set=dedup.index-location={tmp_path / 'index'}", f"--set={setting}"]
    arguments = ("crawl", "--job", tmp_path / "two", *sets, serve({}).url)
    assert advice in command(*arguments, status=2).stderr
    assert not (tmp_path / "two").exists()


def test_revisits_need_warc(serve, tmp_path):
    arguments = ("crawl", "--job", tmp_path / "job", "--dedup", "--set=archive.format=arc")
    assert "ARC lacks" in command(*arguments, serve({}).url, status=2).stderr
