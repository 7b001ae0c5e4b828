"""The address that `replay` gives."""

from types import SimpleNamespace

import pytest

from heritrixpy.control.viewing import ReplayQuery
from heritrixpy.service.replay import Replaying
from heritrixpy.util.arguments import checked
from heritrixpy.util.errors import UsageError


def address(url, time=""):
    query = checked(ReplayQuery, {"job": "j", "url": url, "time": time})
    replaying = Replaying()
    replaying.replayer = SimpleNamespace(origin="http://127.0.0.1:1")
    return replaying.link(query.job, query.url, query.time).url.removeprefix("http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("url", "time", "path"),
    [
        ("", "", "/j/"),
        ("a.test:81", "2027-01-04", "/j/20270104/http://a.test:81/"),
        ("HTTPS://A.test/#/a b", "", "/j/https://a.test/#/a%20b"),
        ("ftp://a.test/é", "2027-01-04T09:30:00.123Z", "/j/20270104093000/ftp://a.test/%C3%A9"),
    ],
)
def test_a_url_is_spelled_as_it_was_archived(url, time, path):
    assert address(url, time) == path


@pytest.mark.parametrize(
    ("url", "time"),
    [
        ("dns:a.test", ""),
        ("javascript:alert(1)", ""),
        ("http://", ""),
        ("", "2027"),
        ("a.test", "2027-01-04T09:30:00+02:00"),
    ],
)
def test_what_names_no_capture_is_refused(url, time):
    with pytest.raises(UsageError):
        address(url, time)
