"""Which scripts' guesses have failed so often that no more of them are requested.

Each script has its own allowance of wrong guesses, and each right one earns it four more. A site
repeats an inline script on page after page, so all copies of one also share a larger allowance.
So do all inline scripts of a host that have yet to be right, since copies cannot always be told.

The guesses that a render has put in doubt share an allowance of one.
"""

from zlib import crc32

from heritrixpy.model import DOUBTED, SCRIPT_FILE, CrawlURI, Hop
from heritrixpy.policy.traps.memory import TrapMemory
from heritrixpy.urls.parse import origin_of

_EARNED = 4
_ALLOWANCES_FOR_COPIES = 3
_ALLOWANCES_FOR_HOST = 15
_MOST = 256
_OF_DOUBTED = crc32(DOUBTED.encode())


def _script(guess: CrawlURI) -> int:
    """A file is one script whatever its query, which mostly holds a version or a time."""
    place = guess.via.partition("?")[0] if guess.guessed_in == SCRIPT_FILE else guess.via
    return crc32(f"{place} {guess.guessed_in}".encode())


def _copies(guess: CrawlURI) -> int:
    return crc32(f"{origin_of(guess.via)} {guess.guessed_in}".encode())


def _debt(memory: TrapMemory, key: int, change: int = 0) -> int:
    """Returns wrong guesses less what right ones have earned. The longest unused is forgotten."""
    debts = memory.guess_debts
    debt = debts[key] = debts.pop(key, 0) + change
    if len(debts) > _MOST:
        del debts[next(iter(debts))]
    return debt


def learn_from_guess(memory: TrapMemory, guess: CrawlURI, status: int) -> None:
    is_wrong, is_right = status >= 400, status < 300
    change = is_wrong - _EARNED * is_right
    if guess.guessed_in == DOUBTED:
        _debt(memory, _OF_DOUBTED, change)
        return
    _debt(memory, _script(guess), change)
    if guess.guessed_in != SCRIPT_FILE:
        _debt(memory, _copies(guess), change)
        memory.wrong_guesses += is_wrong
        memory.right_guesses += is_right


def is_hopeless(memory: TrapMemory, guess: CrawlURI, allowance: int) -> bool:
    """Whether a URL is a guess that is to be given up. With an allowance of 0, none is."""
    if not allowance or not guess.hops.endswith(Hop.GUESS):
        return False
    if guess.guessed_in == DOUBTED:
        return _debt(memory, _OF_DOUBTED) >= 1
    own = _debt(memory, _script(guess))
    if own >= allowance or own < 0 or guess.guessed_in == SCRIPT_FILE:
        return own >= allowance
    copies = _debt(memory, _copies(guess))
    host = memory.wrong_guesses - _EARNED * memory.right_guesses
    return copies >= _ALLOWANCES_FOR_COPIES * allowance or (
        copies >= 0 and host >= _ALLOWANCES_FOR_HOST * allowance
    )
