import tomllib

from heritrixpy.job.directory import Changes, Job
from heritrixpy.settings.parse import masked_file
from heritrixpy.settings.secrets import holds_secret, masked, masked_value

FILE = b"""# the old one was s3cret
[network]
proxy-user = "me"
proxy-password = "s3cret"
[[login.sites]]
site = "a.example"
form = "/in"
headers = ["X-Key: s3cret"]
fields = {word = "s3cret"}
"""
PLAIN = b"""# ours
format-version = 1
scope.rules = [{rule = "accept"}]
politeness.delay-seconds = 2
network.proxy-password = ""
overrides."a.example".fetch.headers = ["A: b"]
"""
STARS = "********"


def test_only_secrets_are_masked():
    site = {"site": "a.example", "form": "/in", "headers": [STARS], "fields": {"word": STARS}}
    shown = {"network": {"proxy-user": "me", "proxy-password": STARS}, "login": {"sites": [site]}}
    assert masked(tomllib.loads(FILE.decode())) == shown
    assert tomllib.loads(masked_file(FILE, "").decode()) == shown
    assert b"s3cret" not in masked_file(FILE, "")
    assert masked_file(PLAIN, "") == PLAIN
    assert not holds_secret(tomllib.loads(PLAIN.decode()))


def test_one_value():
    assert masked_value(("network", "proxy-password"), "s3cret") == STARS
    assert masked_value(("network", "proxy-pasword"), "s3cret") == STARS
    assert masked_value(("login", "sites"), [{"password": "x"}]) == [{"password": STARS}]
    assert masked_value(("overrides", "a.example", "scope", "max-hops"), 3) == 3


def test_file_that_was_edited_by_hand_is_made_private(tmp_path):
    for content, mode in (PLAIN, 0o644), (b"format-version = 1\n" + FILE, 0o600):
        (tmp_path / "job.toml").write_bytes(content)
        (tmp_path / "job.toml").chmod(0o644)
        job = Job(tmp_path)
        job.lock()
        job.change(Changes())
        job.unlock()
        assert (tmp_path / "job.toml").stat().st_mode & 0o777 == mode
