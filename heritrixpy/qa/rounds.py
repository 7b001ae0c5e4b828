"""The rule by which patching and checking take turns, for `qa --patch` and for the service."""

from collections.abc import Awaitable, Callable

_MOST_ROUNDS = 100
_BARREN_ROUNDS = 2
"""An application gives one shell for all its paths, so its new pages gain only a round later."""

STILL_GAINING = f"It was still gaining after {_MOST_ROUNDS} rounds; run it again for more"


async def patch_in_rounds(
    patch_and_check: Callable[[bool], Awaitable[None]],
    responses: Callable[[], Awaitable[int]],
    has_fetchable: Callable[[], Awaitable[bool]],
) -> bool:
    """Goes on until there is nothing to fetch or nothing is gained. False if it gave up before.

    After the first round, `patch_and_check` is told to take only the findings. A gain is a
    response that differs from all others, so URLs with random parts bring none.
    """
    most, barren = await responses(), 0
    for done in range(_MOST_ROUNDS):
        if barren == _BARREN_ROUNDS or (done and not await has_fetchable()):
            return True
        await patch_and_check(done > 0)
        now = await responses()
        most, barren = max(most, now), 0 if now > most else barren + 1
    return False
