import gzip
import re
import zlib

import brotli
from hypothesis import given
from hypothesis import strategies as st

from heritrixpy.http.auth import Challenge, Use, answer
from heritrixpy.http.codings import undo
from heritrixpy.http.request import Secrets, build_request
from heritrixpy.model import CrawlURI
from heritrixpy.settings.schema import FetchSettings, NetworkSettings, Settings

TEXT = st.lists(st.sampled_from([*'\r\n\0 \t\x0b\x7f\x85"\\:é', "\r\n\r\n", "X: y"])).map("".join)


@given(TEXT, TEXT, TEXT, TEXT, st.sampled_from(["", "proxy:1"]))
def test_nothing_can_add_a_line(path, via, cookie, nonce, proxy):
    challenge = Challenge("digest", {"nonce": nonce, "realm": nonce, "opaque": nonce})
    secrets = Secrets({"Authorization": answer(challenge, "me", "x", Use("GET", path, b"", 1, ""))})
    uri = CrawlURI(f"http://a.example/{path}\u2028", b"", "L", f"http://b.example/{via}\u2028")
    settings = Settings(network=NetworkSettings(proxy=proxy))
    first, *headers, blank = build_request(uri, settings, f"a={cookie}", secrets).wire.splitlines()
    assert [line.partition(b":")[0].decode() for line in headers] == [
        *("Host", "User-Agent", "Accept", "Accept-Encoding", "Referer", "Cookie", "Authorization")
    ]
    assert (len(first.split()), blank) == (3, b"")
    assert b"\0" not in b"".join([first, *headers])


def asked_for(settings):
    wire = build_request(CrawlURI("http://a.example/", b""), settings, "").wire.decode()
    return re.search(r"Accept-Encoding: (.+)\r\n", wire)[1].split(", ")


def test_each_coding_that_is_asked_for_can_be_decoded():
    text = b"<a href=/next>" * 50
    # pywb has no decoder for any other coding, so it could not rewrite such a page.
    replayable = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress}
    for coding in asked_for(Settings()):
        assert coding in replayable
        assert undo(coding, replayable[coding](text), len(text)) == text


def test_other_codings_can_be_asked_for():
    assert asked_for(Settings(fetch=FetchSettings(accept_encoding="zstd, br"))) == ["zstd", "br"]
