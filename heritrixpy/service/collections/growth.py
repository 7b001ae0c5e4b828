"""How a collection has grown over its runs."""

from math import ceil

from heritrixpy.service.collections.records import Run
from heritrixpy.service.collections.results import GrowthPoint
from heritrixpy.service.collections.schedule import shown_time

MOST_POINTS = 500


def growth(runs: list[Run], zone: str) -> list[GrowthPoint]:
    """Every run counts. When there are too many for a chart, a point stands for several."""
    runs = sorted(runs, key=lambda it: (it.due, it.number))
    size, stored, points = ceil(len(runs) / MOST_POINTS) or 1, 0, []
    for start in range(0, len(runs), size):
        group = runs[start : start + size]
        stored += sum(it.stored_bytes for it in group)
        points.append(
            GrowthPoint(
                run=group[-1].name,
                time=shown_time(group[-1].due, zone),
                runs=len(group),
                documents=sum(it.documents for it in group),
                new_bytes=sum(it.new_bytes for it in group),
                saved_bytes=sum(it.saved_bytes for it in group),
                total_stored_bytes=stored,
            )
        )
    return points
