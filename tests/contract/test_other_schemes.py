"""What the engine does for a scheme other than HTTP, whichever handler fetches it."""

import pytest

from heritrixpy.archive.format import ArchiveEntry
from heritrixpy.archive.reader import read_records
from heritrixpy.captures.archives import holds_capture
from heritrixpy.frontier.entries import pack_uri, unpack_uri
from heritrixpy.model import Capture, CrawlURI
from heritrixpy.process.outcome import outcome_of
from heritrixpy.urls.parse import origin_of, target_of


@pytest.mark.parametrize("origin", ["ftp://a", "http://a", "https://a:8", "gopher://[::1]"])
def test_url_is_split_whatever_the_length_of_its_scheme(origin):
    url = f"{origin}/x/y"
    assert (origin_of(url), target_of(url)) == (origin, "/x/y")
    uri = unpack_uri(1, pack_uri(CrawlURI(url, b"", via=f"{origin}/z")))
    assert (uri.url, uri.via) == (url, f"{origin}/z")


@pytest.mark.parametrize(
    "protocol, status, cause",
    [("ftp", 550, "ftp-550"), ("ftp", 226, ""), ("dns", 1001, ""), ("h2", 999, "http-999")],
)
def test_refusal_has_a_cause_in_every_protocol(protocol, status, cause):
    capture = Capture(status, 0, 0, "127.0.0.1", b"", protocol=protocol)
    entry = ArchiveEntry(CrawlURI("ftp://a/x", b""), capture, "", "", [])
    assert outcome_of(entry, [], "", 0).cause == cause


def test_arc_record_of_a_bare_file_is_a_capture(tmp_path):
    path = tmp_path / "a.arc"
    path.write_bytes(b"ftp://a/x 127.0.0.1 20200101000000 text/plain 2\nhi\n")
    assert [(it.kind, holds_capture(it)) for it in read_records(path)] == [("resource", True)]
