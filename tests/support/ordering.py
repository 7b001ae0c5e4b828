"""The order of the tests under xdist, which gives each worker an equal run of the list.

Each worker runs its unit tests, then one group of e2e tests, and then simulations. So tests that
mostly wait run beside tests that compute, those that share a fixture stay together, and no long
one comes last. Unit tests are first because some measure memory, which e2e's threads would add to.
"""

from pathlib import Path

_TESTS = Path(__file__).parents[1]
# Folders of e2e/ that take about the same time together. The other folders make one more group.
_GROUPS = [["cluster", "delivery", "replay", "spider"], ["batch", "crawl"], ["engine", "web"]]


def _group(item):
    folder = item.path.relative_to(_TESTS / "e2e").parts[0]
    return next((n for n, it in enumerate(_GROUPS) if folder in it), len(_GROUPS))


def spread(items, workers):
    first, groups, last = [], [[] for _ in range(workers)], []
    for item in items:
        if item.path.is_relative_to(_TESTS / "e2e"):
            groups[_group(item) % workers].append(item)
        # With the reactor, `Isolation` would blame a test for the sockets of e2e's threads.
        elif item.path.is_relative_to(_TESTS / "simulation") and "reactor" not in item.fixturenames:
            last.append(item)
        else:
            first.append(item)
    first.sort(key=lambda item: item.path.is_relative_to(_TESTS / "contract"))  # It has threads.
    ordered = []
    for number, group in enumerate(groups):
        left = workers - number
        run = _take(first, len(first) // left) + group
        ordered += run + _take(last, (len(items) - len(ordered)) // left - len(run))
    return ordered + last


def _take(items, count):
    taken = items[: max(0, count)]
    del items[: len(taken)]
    return taken
