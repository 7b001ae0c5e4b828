"""Errors that reach the operator as one line that says what to do."""

import errno

OUT_OF_DESCRIPTORS = (errno.EMFILE, errno.ENFILE)
"""These errors are local, so they must not count as a failed attempt at a URL."""


class CrawlError(Exception):
    """Something expected went wrong. Commands exit with status 1."""


class UsageError(CrawlError):
    """The operator's input is wrong. Commands exit with status 2."""


class DamagedState(CrawlError):
    """A job's state cannot be read."""


class UnreadableRecord(CrawlError):
    """A record is damaged or gone. Unlike an outage of S3, that does not pass."""


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, CrawlError) else repr(error)
