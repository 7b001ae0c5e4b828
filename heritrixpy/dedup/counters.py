"""What the DeDuplicator counts."""

from heritrixpy.frontier.counts import report_host

NAME = "DeDuplicator"

HANDLED, BYTES, DUPLICATES, DISCARDED = "handled", "bytes", "duplicates", "discarded"
EXACT, EQUIVALENT, MIRROR = "exact", "equivalent", "mirror"
ELSEWHERE = "elsewhere"
"""Duplicates of a capture at an unrelated URL."""
NOT_MODIFIED, NOT_DOWNLOADED = "not-modified", "not-downloaded"
NO_TIMESTAMP = "no-timestamp"
PREDICTIONS = {
    (True, True): "change-correct",
    (True, False): "change-false",
    (False, True): "no-change-correct",
    (False, False): "no-change-false",
}
"""Counted by whether Last-Modified predicted a change, and whether it was right."""


def with_host(counters: dict[str, int], url: str) -> dict[str, int]:
    """Each counter again, named by its label, a space, and the host."""
    host = report_host(url)
    return counters | {f"{label} {host}": amount for label, amount in counters.items()}
