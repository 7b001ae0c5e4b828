"""A host's standing: how promptly it has been answering, which decides what it competes with."""

from enum import StrEnum

from msgspec import Struct

PROMPT_SECONDS = 3
_ANSWERS_OF_A_QUICK_HOST = 3
_SLOW, _SILENT = -1, -2


class Lane(StrEnum):
    """Hosts that wait for a connection together. Each value names them in messages."""

    QUICK = "hosts that answer promptly"
    UNPROVEN = "hosts with only a few prompt answers"
    SLOW = "slow hosts and large files"
    UNTRIED = "hosts that have not answered yet"
    LOOK_UP = "name look-ups"
    SILENT = "hosts that were silent"


class Standing(Struct, array_like=True, gc=False):
    level: int = 0
    """The prompt answers in a row, up to three. Below 0, the last request was slow or in vain."""

    @property
    def lane(self) -> Lane:
        return _LANES[self.level]

    @property
    def is_answering(self) -> bool:
        return self.level > 0 or self.level == _SLOW

    def note(self, seconds: float, was_answered: bool) -> None:
        """Takes in a request's end. A prompt failure changes nothing, since it holds nobody up.

        Any site has a slow page, so it takes two in a row to make a quick host a slow one.
        """
        if seconds > PROMPT_SECONDS and self.level == _ANSWERS_OF_A_QUICK_HOST:
            self.level = 1
        elif seconds > PROMPT_SECONDS:
            self.level = _SLOW if was_answered else _SILENT
        elif was_answered and self.level < _ANSWERS_OF_A_QUICK_HOST:
            self.level = max(self.level, 0) + 1


_LANES = {
    _SILENT: Lane.SILENT,
    _SLOW: Lane.SLOW,
    0: Lane.UNTRIED,
    1: Lane.UNPROVEN,
    2: Lane.UNPROVEN,
    _ANSWERS_OF_A_QUICK_HOST: Lane.QUICK,
}
