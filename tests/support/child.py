"""A child for the tests of the process pool. Each request names what it is to do."""

import itertools
import os
import sys

from heritrixpy.util.child import serve


def answer(request):
    if request == "crash":
        os._exit(1)
    if request == "hang":
        print("hanging", file=sys.stderr, flush=True)
        sum(itertools.repeat(0))  # A loop in C, which holds the GIL and checks for no signal.
    return str(os.getpid()) if request == "pid" else request.upper()


if __name__ == "__main__":
    serve(answer, str)
