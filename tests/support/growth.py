"""Checks how the cost of a function grows with its input."""

import gc
import time

STEP = 16


def in_linear_time(work, size):
    """Return work(size), and fail if its cost grows much faster than the size on the way there.

    Each run has STEP times the input of the last, so quadratic work costs STEP times too much.
    The cost is this thread's CPU time, to which other programs on a busy machine add nothing.
    """
    allowed = float("inf")
    gc.disable()  # A collection's cost depends on what earlier tests left.
    try:
        for count in (size // STEP**2, size // STEP, size):
            began = time.thread_time()
            result = work(count)
            cost = time.thread_time() - began
            assert cost < allowed, f"size {count} took {cost:.2f} s of CPU, over {allowed:.2f} s"
            allowed = 5 * STEP * cost + 0.1
    finally:
        gc.enable()
    return result
