"""Exact percentiles, from values that come in order with their counts."""

import math
from collections.abc import Iterable


def percentiles(
    counted: Iterable[tuple[float, int]], total: int, points: Iterable[float]
) -> list[float]:
    """Returns the percentile for each of the ascending `points`, interpolated between values."""
    remaining = iter(counted)
    found, seen, before, value = [], 0, 0.0, 0.0
    for point in points:
        place = (total - 1) * point / 100
        lower, upper = math.floor(place), math.ceil(place)
        while seen <= upper:
            before, first = value, seen
            value, count = next(remaining)
            seen += count
        low = before if lower < first else value
        found.append(float(low + (value - low) * (place - lower)))
    return found
