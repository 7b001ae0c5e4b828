"""How text is cut into words, alike for the index, queries and snippets.

In a script that puts no spaces between words each character is a word, and what is typed is
sought as a phrase. So it needs no dictionary, and finds exactly that run of characters.
"""

import re
import unicodedata

from tantivy import TextAnalyzerBuilder, Tokenizer

_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED = "[" + "".join(rf"\p{{sc={name}}}" for name in _SCRIPTS) + r"\u30fc]"
_JOINERS = "\u00ad\u200c\u200d\u2060"
_WORD = (
    rf"[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*"
    rf"|[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}{_JOINERS}]--{_UNSPACED}]*"
)
# The joiners, the dot that İ keeps in lower case, and the vowel points of Hebrew and Arabic.
_IGNORED = re.compile(f"[{_JOINERS}\u0307\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u0652]")

ANALYZER = TextAnalyzerBuilder(Tokenizer.regex(_WORD)).build()


def folded(text: str) -> str:
    """Removes differences of case, width and composition."""
    if text.isascii():
        return text.lower()
    return _IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold())


def words(text: str) -> list[str]:
    return ANALYZER.analyze(folded(text))
