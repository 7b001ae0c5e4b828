"""What `heritrixpy login` says before it opens a browser, and how jobs take its file over."""

import pytest

from heritrixpy.http.cookie_file import cookie_file
from heritrixpy.http.storage import SiteStorage
from heritrixpy.job.directory import Job
from heritrixpy.service.create import ForegroundOptions, create_in_home, foreground_job
from heritrixpy.service.options import JobOptions
from heritrixpy.util.arguments import File
from tests.support.inline import command

URL = "https://example.org/"


@pytest.mark.parametrize(
    "display, installed, said",
    [
        ("", "chromium", "there is no display"),
        (":1", "chromium-headless-shell", "only Chromium's headless shell is installed"),
        (":1", "firefox", "install Chromium or Chrome"),
    ],
)
def test_without_a_window(tmp_path, monkeypatch, display, installed, said):
    (tmp_path / installed).touch(0o755)
    for name, value in {"DISPLAY": display, "WAYLAND_DISPLAY": "", "PATH": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    assert said in command("login", URL, "--job", tmp_path / "job", status=1).stderr
    assert not (tmp_path / "job").exists()


def test_a_job_that_cannot_take_the_login(tmp_path):
    assert "one web page" in command("login", "ftp://example.org/", status=2).stderr
    with foreground_job(ForegroundOptions(urls=[URL], job=str(tmp_path)), [], print):
        assert "is in use" in command("login", URL, "--job", tmp_path, status=1).stderr
    said = command("login", "https://other.example/", "--job", tmp_path, status=2).stderr
    assert "does not crawl other.example" in said


def test_a_services_job_and_a_recrawl_get_the_storage(tmp_path):
    storage = [SiteStorage("example.org", {URL[:-1]: {"token": "abc12345"}})]
    first, second = tmp_path / "jobs/first", tmp_path / "jobs/second"
    given = File("cookies.txt", cookie_file([], storage))
    create_in_home(first, JobOptions(urls=[URL], cookies=given), None)
    create_in_home(second, JobOptions(), first)
    assert Job(first).storage() == Job(second).storage() == storage
    assert (second / "cookies.txt").stat().st_mode & 0o777 == 0o600
