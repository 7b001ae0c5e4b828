"""Encrypts the secret parts of a page's request, for as long as it is stored.

The key comes from the site's login, which is in no queue. So a request can be sent after a crash,
and by any node that has the same login, while Redis cannot read it.
"""

from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from msgspec import Struct, msgpack

from heritrixpy.model import RequestSpec, Seal


class Sealed(Struct, frozen=True, array_like=True):
    spec: RequestSpec
    """The request as the page made it."""
    headers: dict[str, str]


@lru_cache(maxsize=1024)
def _cipher(site: str, login: bytes) -> AESSIV:
    # The login may be a mere password, so guessing it from a seal has to be slow.
    return AESSIV(Scrypt(site.encode(), length=64, n=2**15, r=8, p=1).derive(login))


def seal(content: Sealed, masked_url: str, site: str, login: bytes) -> Seal:
    """Equal requests under one login get equal seals."""
    plain = msgpack.encode(content, order="sorted")
    return Seal(site, _cipher(site, login).encrypt(plain, [masked_url.encode()]))


def unseal(its: Seal, masked_url: str, login: bytes) -> Sealed | None:
    """Returns None if the seal was made under another login, or for another URL."""
    try:
        plain = _cipher(its.site, login).decrypt(its.ciphertext, [masked_url.encode()])
    except InvalidTag:
        return None
    return msgpack.decode(plain, type=Sealed)
