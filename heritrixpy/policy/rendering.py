"""Which pages of a group are rendered, going by what the earlier renders have found.

A group is the pages of one host that load the same scripts, and so behave alike.
"""

from math import inf

from msgspec import Struct, field

from heritrixpy.policy.traps.memory import TrapMemory

_PATIENCE = 3
"""The renders in a row that may find nothing, for each one that has found something."""
_MOST_PATIENCE = 60
_PAGES_FOR_A_SAMPLE = 50
_REMEMBERED = 1000
_NEW_LETTERS = 100
_NEW_SHARE = 0.1


class GroupRecord(Struct, array_like=True):
    rendered: int = 0
    finds: int = 0
    """The renders that found URLs or text which plain extraction did not."""
    misses: int = 0
    """The renders since the last of those."""
    known: list[int] = []
    """Hashes of the responses and the lines of text that its renders have found."""
    traps: TrapMemory = field(default_factory=TrapMemory)
    """What the links that its scripts make have shown."""

    def allowance(self, mode: str, pages: int) -> float:
        """How many more of the group's `pages` to render, unless one of them finds something."""
        if mode != "auto":
            return inf if mode == "always" else 0
        patience = min(_PATIENCE * max(self.finds, 1), _MOST_PATIENCE)
        return max(patience - self.misses, pages // _PAGES_FOR_A_SAMPLE - self.rendered)

    def note(self, urls: list[int], lines: dict[int, int], letters: int) -> tuple[int, int]:
        """Takes in a render, and returns how many of its URLs and letters are finds.

        `urls` and `lines` are hashes of what plain extraction lacks, and each line has its length.
        What the scripts add to every page, such as a menu, is a find only once.
        """
        known = set(self.known)
        new_urls = [it for it in dict.fromkeys(urls) if it not in known]
        new_lines = [it for it in lines if it not in known]
        new_letters = sum(lines[it] for it in new_lines)
        if new_letters < min(_NEW_LETTERS, _NEW_SHARE * letters):
            new_letters = 0
        repeated = [it for it in (*urls, *lines) if it in known]
        recent = dict.fromkeys([*repeated, *new_urls, *new_lines, *self.known])
        self.known = list(recent)[:_REMEMBERED]
        is_find = bool(new_urls or new_letters)
        self.rendered += 1
        self.finds += is_find
        self.misses = 0 if is_find else self.misses + 1
        return len(new_urls), new_letters
