"""Redis passwords. They are kept in this process's memory, and nowhere else."""

import os
import re
from urllib.parse import unquote

from heritrixpy.settings.redis import parse_redis_url
from heritrixpy.util.errors import UsageError

VARIABLE = "HERITRIXPY_REDIS_PASSWORD"

_typed: dict[str, str] = {}


def without_password(typed: str) -> str:
    """The URL as a job stores it. Its password is remembered."""
    url, password = typed.strip(), ""
    if parts := re.fullmatch(r"(\w+://)([^:@/]*):(.*)@([^@]*)", url, re.S):
        scheme, user, password, rest = parts.groups()
        url = f"{scheme}{user}{user and '@'}{rest}"
    try:
        address = parse_redis_url(url)
    except ValueError as error:
        raise UsageError(f"--redis: {error}") from None
    if password:
        _typed[url] = unquote(password)
    elif address.user and not password_for(url):
        # redis-cli takes a lone word for the password, and we would store it as the user's name.
        raise UsageError(
            "--redis: a password follows a colon, as in redis://:PASSWORD@HOST; "
            f"a user's name needs one there or in {VARIABLE}"
        )
    return url


def password_for(url: str) -> str:
    return _typed.get(url) or os.environ.get(VARIABLE, "")
