"""Finding the capture that has a revisit's payload."""

from collections.abc import Iterable

from heritrixpy.captures.capture import Source, StoredCapture
from heritrixpy.captures.records import is_present
from heritrixpy.model import RequestSpec


def find_original(revisit: StoredCapture, sources: Iterable[Source]) -> StoredCapture | None:
    """Returns a capture with the URL and the digest that the revisit names.

    One of the named date is preferred, but a date that came from another crawler's log may not
    be the record's. One whose file is missing is the last resort: opening it names that file.
    A source is read only if those before it have no exact match.
    """
    if not revisit.is_revisit:
        return None
    of_other_date = missing = None
    for source in sources:
        for it in source.captures(RequestSpec(revisit.original_url)):
            if it.is_revisit or revisit.digest not in (it.digest, ""):
                continue
            if not is_present(it):
                missing = missing or it
            elif revisit.original_time in (it.time, ""):
                return it
            else:
                of_other_date = of_other_date or it
    return of_other_date or missing
