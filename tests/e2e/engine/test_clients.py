"""Other people's clients drive a real service, each with an address on loopback."""

import gzip
import shutil

import pytest
import requests
from heritrix3 import HeritrixAPI, HeritrixAPIError

from tests.support.certificates import self_signed
from tests.support.commands import run, until
from tests.support.console import WebTwistd
from tests.support.engine import beans
from tests.support.examples import EXAMPLE, examples
from tests.support.web import page

# Like Heritrix's, the service has a certificate that it made itself.
pytestmark = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")


@pytest.fixture(scope="module")
def twistd(tmp_path_factory):
    directory = tmp_path_factory.mktemp("engine")
    endpoint = f"ssl:0:privateKey={self_signed(directory)}:interface=127.0.0.1"
    with WebTwistd(directory / "crawls", endpoint) as twistd:
        yield twistd


@pytest.fixture
def api(twistd, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return HeritrixAPI(f"{twistd.origin}/engine", "admin", twistd.token, timeout=100)


def test_heritrix3_takes_a_job_from_creation_to_teardown(twistd, api, serve, tmp_path):
    site = serve({"/": page(*map(str, range(500)))} | {f"/{n}": page() for n in range(500)})
    assert api.create("a")["engine"]["jobs"]["value"]["shortName"] == "a"
    (tmp_path / "beans.cxml").write_bytes(beans("", delay=200))
    assert api.send_config("a", tmp_path / "beans.cxml")
    assert api.send_content("a", site.url.encode(), "seeds.txt")
    assert api.get_config("a").encode() == beans("", delay=200)
    assert api.list_jobs(unbuilt=True) == ["a"]
    api.build("a")
    assert api.wait_for_action("a", "launch")
    api.launch("a")
    assert api.wait_for_jobstate("a", "PAUSED")
    assert site.targets == []
    assert api.send_content("a", gzip.compress(f"Fs {site.url}0\n".encode()), "action/a.include.gz")
    api.unpause("a")
    assert api.list_jobs("RUNNING") == ["a"]
    until(lambda: "/2" in site.targets)
    api.pause("a")
    assert api.wait_for_jobstate("a", "PAUSED")
    assert twistd.call("stats", job="a").state == "paused"
    assert api.checkpoint("a")["job"]["checkpointFiles"]["value"].startswith("cp00001-")
    assert f"{site.url}1 L" in api.crawl_log("a")
    assert "/0" not in site.targets
    api.terminate("a")
    assert api.wait_for_jobstate("a", "FINISHED", poll_delay=0.05)
    assert api.get_crawl_exit_state("a") == "ABORTED"
    api.teardown("a")
    assert api.get_job_actions("a") == ["build", "launch"]

    assert "Ended by operator" in api.crawl_report("a")
    assert site.url in api.seeds_report("a")
    assert "127.0.0.1" in api.hosts_report("a")
    assert "text/html" in api.mimetypes_report("a")
    assert "200" in api.responsecodes_report("a")
    assert "Job launched" in api.job_log("a")
    (warc,) = (twistd.home / "jobs/a/warcs").iterdir()
    assert api.retrieve_warcs("a", tmp_path, warcs_job_filepaths=[f"latest/warcs/{warc.name}"]) == 1
    assert (tmp_path / warc.name).read_bytes() == warc.read_bytes()
    for scripted in (api.get_launchid, api.list_files, api.list_warcs, api.delete_job_dir):
        with pytest.raises(HeritrixAPIError, match=r"Scripts are not offered.*jobdir/"):
            scripted("a")
    assert "not offered" in api.execute_script("a", "1")["script"]["exception"]
    assert api.copy("a", "b")["job"]["shortName"] == "b"


def test_a_large_file_goes_up_in_chunks_and_comes_back(api):
    api.create("large")
    url = f"{api.host}/job/large/jobdir/big.txt"
    blocks = [b"%099d\n" % number * 10_000 for number in range(70)]  # More than /api takes.
    put = requests.put(url, iter(blocks), auth=("admin", api.auth.password), verify=False)
    assert put.status_code == 201
    got = requests.get(url, auth=api.auth, headers={"Range": "bytes=68000000-"}, verify=False)
    assert (got.status_code, got.content == b"".join(blocks[68:])) == (206, True)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_curl_examples_work(twistd, serve):
    site = serve({"/": page("a", "b", "c"), "/a": page()})
    (script,) = (it for it in examples("docs/reference/heritrix.md", "sh") if "curl" in it)
    script = script.replace(EXAMPLE, site.url).replace("http://127.0.0.1:8080", twistd.origin)
    script = script.replace("curl ", "curl --noproxy '*' --fail ")
    said = run("sh", "-ec", script, cwd=twistd.home.parent).stdout
    assert "<error>" not in said
    for text in ("Active: PAUSED", "Active: RUNNING", "Ended by operator", "<isProfile>true"):
        assert text in said
