import pytest

from tests.support.commands import ROOT, heritrixpy
from tests.support.inline import command
from tests.support.output import responses, statuses
from tests.support.simulation import Web
from tests.support.web import page, redirect

SAMPLE = ROOT.parent / "shared/samples/heritrix1/order.xml"


@pytest.mark.skipif(not SAMPLE.exists(), reason="Heritrix's sample output is not here")
def test_sample_imports_and_crawls(tmp_path):
    job = tmp_path / "job"
    lines = heritrixpy("import-job", SAMPLE, job).stdout.splitlines()
    assert "with 5 seeds" in lines[0]
    assert lines[-1].endswith(f"crawl --job {job}")
    left = {line.split(":")[0].rpartition("/")[2] for line in lines[2:-1]}
    assert left == {"surts-dump-file", "max-size-bytes", "name"}

    web = Web(
        {
            "http://www.alpha.example/": page(
                "/big", "http://gamma.example/", "http://out.example/"
            ),
            "http://www.alpha.example/big": page(),
            "http://beta.example/start": redirect("/docs/"),
            "http://beta.example/docs/": page(),
            "http://gamma.example/": page(),
        }
    )
    web.zone["nowhere.example"] = []
    web.crawl(job)
    codes = statuses(job)
    assert codes["http://gamma.example/"] == codes["http://www.alpha.example/big"] == 200
    assert codes["http://nowhere.example/"] == -6
    assert "http://out.example/" not in codes
    assert responses(job)["http://beta.example/docs/"].file.startswith("SAMPLE-")
    assert len(list(job.glob("arcs/SAMPLE-*.arc.gz"))) == 1
    assert set(web.gaps("alpha")) == {0.2}
    agent = b"User-Agent: Mozilla/5.0 (compatible; heritrix/1.15.5 +http://crawler.example/about)"
    assert agent + b"\r\nFrom: operator@crawler.example\r\n" in web.asked[0].wire


@pytest.mark.parametrize("name", ["order.xml", "crawler-beans.cxml"])
def test_heritrixs_job_is_not_crawled_without_its_settings(tmp_path, serve, name):
    site, order = serve({}), tmp_path / name
    order.write_text('<?xml version="1.0"?>\n<crawl-order/>')
    (tmp_path / "seeds.txt").write_text(site.url)
    for arguments in (
        ["crawl", "--job", tmp_path],
        ["crawl", order],
        ["crawl", site.url, "--job", tmp_path / "new", "--config", order],
        ["status", tmp_path],
    ):
        assert "heritrixpy import-job" in command(*arguments, status=2).stderr
    assert not site.requests
    assert len(list(tmp_path.iterdir())) == 2
