"""One search for a service: a line of JSON in, and the results or an error out."""

import os
import signal
import sys
from pathlib import Path
from threading import Thread

import msgspec

from heritrixpy.search.find import search
from heritrixpy.util.errors import CrawlError, UsageError, explain


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent.
    os.nice(5)  # Crawling comes first.
    job, query, start, limit = msgspec.json.decode(sys.stdin.buffer.readline())
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        sys.stdout.buffer.write(msgspec.json.encode(search([Path(job)], query, start, limit)))
    except (CrawlError, OSError) as error:
        sys.stdout.buffer.write(explain(error).encode(errors="replace"))
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
