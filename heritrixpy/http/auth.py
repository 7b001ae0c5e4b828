"""HTTP authentication: reading a 401's challenges, and answering Basic and Digest (RFC 7616)."""

import hashlib
import re
from typing import NamedTuple

from heritrixpy.http.request import basic, octets
from heritrixpy.http.response import tokens

_ITEM = re.compile(r"""([\w.~+/*-]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s,]*+)))?""", re.A)
# The strongest first.
_HASHES = {"sha-512-256": "sha512_256", "sha-256": "sha256", "md5": "md5"}


class Challenge(NamedTuple):
    scheme: str
    parameters: dict[str, str]

    @property
    def realm(self) -> str:
        return self.parameters.get("realm", "")

    @property
    def hash_name(self) -> str:
        return self.parameters.get("algorithm", "md5").lower().removesuffix("-sess")

    @property
    def is_stale(self) -> bool:
        """The password was right, but the nonce was too old."""
        return self.parameters.get("stale", "").lower() == "true"


def challenges(header: str) -> list[Challenge]:
    """The supported challenges in a WWW-Authenticate header, the strongest first."""
    found: list[Challenge] = []
    for item in _ITEM.finditer(header):
        name, quoted, bare = item.groups()
        if quoted is None and bare is None:
            found.append(Challenge(name.lower(), {}))
        elif found:
            value = bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted)
            found[-1].parameters.setdefault(name.lower(), value)
    digests = [it for it in found if it.scheme == "digest" and "nonce" in it.parameters]
    ranked = [it for name in _HASHES for it in digests if it.hash_name == name]
    return ranked + [it for it in found if it.scheme == "basic"]


class Use(NamedTuple):
    """One request that answers a challenge."""

    method: str
    target: str
    body: bytes
    number: int
    """The number of requests that have answered this challenge, this one included."""
    cnonce: str


def answer(challenge: Challenge, user: str, password: str, use: Use) -> str:
    """The Authorization header."""
    if challenge.scheme == "basic":
        return basic(user, password)

    def digest(*parts: str) -> str:
        text = ":".join(parts).encode("latin-1")
        return hashlib.new(_HASHES[challenge.hash_name], text).hexdigest()

    asked, realm, user = challenge.parameters, challenge.realm, octets(user)
    nonce, count = asked["nonce"], f"{use.number:08x}"
    secret = digest(user, realm, octets(password))
    if asked.get("algorithm", "").lower().endswith("-sess"):
        secret = digest(secret, nonce, use.cnonce)
    qop = next((it for it in ("auth", "auth-int") if it in tokens(asked.get("qop", ""))), "")
    body = [digest(use.body.decode("latin-1"))] if qop == "auth-int" else []
    freshness = [count, use.cnonce, qop] if qop else []
    response = digest(secret, nonce, *freshness, digest(use.method, use.target, *body))

    quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": use.target}
    quoted |= {"response": response} | {key: asked[key] for key in asked.keys() & {"opaque"}}
    bare = {key: asked[key] for key in asked.keys() & {"algorithm"}}
    if qop:
        quoted["cnonce"] = use.cnonce
        bare |= {"qop": qop, "nc": count}
    if asked.get("userhash", "").lower() == "true":
        quoted["username"], bare["userhash"] = digest(user, realm), "true"
    escaped = {key: '"' + re.sub(r'["\\]', r"\\\g<0>", it) + '"' for key, it in quoted.items()}
    return "Digest " + ", ".join(f"{key}={it}" for key, it in (escaped | bare).items())
