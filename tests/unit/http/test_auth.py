import pytest

from heritrixpy.http.auth import Use, answer, challenges
from heritrixpy.http.credentials import Credentials
from heritrixpy.model import Capture, RequestSpec
from heritrixpy.settings.schema import Login

URL = "https://a.example/"


@pytest.mark.parametrize(
    "algorithm, response",
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_examples_of_rfc_7616(algorithm, response):
    (challenge,) = challenges(
        f'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", opaque="x"'
    )
    use = Use("GET", "/dir/index.html", b"", 1, "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ")
    header = answer(challenge, "Mufasa", "Circle of Life", use)
    assert f'response="{response}"' in header
    assert 'opaque="x"' in header
    assert "nc=00000001" in header


def test_the_strongest_comes_first():
    header = (
        'Negotiate abc==, basic realm="a, \\"b\\""\nDigest nonce=1, realm=md5, '
        "Digest nonce=2,algorithm=SHA-256-sess,realm=sha, Digest nonce=3, algorithm=CRC, Digest"
    )
    assert [it.realm for it in challenges(header)] == ["sha", "md5", 'a, "b"']


def test_a_retired_nonce_is_no_wrong_password():
    keyring = Credentials([Login(site=URL, user="me", password="x")]).for_url(URL)

    def goes_again(status, challenge=""):
        keyring.secrets(RequestSpec(URL))
        return keyring.take_up(
            URL, Capture(status, 0, 0, "", b"", headers={"www-authenticate": challenge})
        )

    assert goes_again(401, "Digest nonce=1")
    assert goes_again(401, "Digest nonce=2, stale=TRUE")
    assert not goes_again(200)
    assert "nc=" not in keyring.secrets(RequestSpec(URL)).headers["Authorization"]
    assert goes_again(401, "Digest nonce=3")
    assert not goes_again(401, "Digest nonce=4")
    assert keyring.secrets(RequestSpec(URL)).headers == {}
