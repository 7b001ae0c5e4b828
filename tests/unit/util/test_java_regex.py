"""The expected answers are those of java.util.regex in Java 17."""

import pytest

from heritrixpy.util.java_regex import python_regex, python_template
from heritrixpy.util.patterns import Pattern

MATCHES = [
    (r"[a-z&&[^x]]+", "abc", "axc"),
    (r"[a-z&&def]", "e", "&"),
    (r"[^a-z&&[^x]]", "x", "a"),
    (r"[a-c[x-z]]", "y", "y]"),
    (r"[^a[0-9]]", "b", "5"),
    (r"[\w&&[^\d]&&[^_]]+(?<![a-z&&[^x]])", "ax", "xa"),
    (r"[[:alpha:]]", ":", "b"),
    (r"[]a^-]+", "]^-", "b"),
    (r"[\w-.]+", "a-.", "/"),
    (r"[^\w\W]|b", "b", "a"),
    (r"\Qa.(\E\p{Digit}+[\p{Lower}_]\z", "a.(12_", "ab(12_"),
    (r"\Qab\E+[\Q^a-c\E]\Q.*", "abb-.*", "abbb.*"),
    (r"\p{Punct}\P{Alpha}[\P{Digit}]\p{XDigit}", "$1af", "$1ag"),
    (r"\p{IsLu}\pL\p{javaLowerCase}\p{IsLatin}\p{Graph}", "Aaaa~", "aaaa~"),
    (r"a(?i)b|c", "C", "AB"),
    (r"(a(?i)b)c", "aBc", "aBC"),
    (r"(?iu)a(?-i)b(?di:c)", "AbC", "ABC"),
    (r"(?x) a + [b c] \  # remark", "aab ", "aa  "),
    (r"(?<year>\d{4})[(|](?<!x)\k<year>", "2026|2026", "2026|2027"),
    (r"(a)\11", "aa1", "a\t"),
    (r"\h\H\V\x{41}\0102\u0043\N{DIGIT ONE}\Z", " xyABC1", "hxyABC1"),
    (r"\e\cA\R\v", "\x1b\x01\r\n\n", "ecARv"),
    (r"a++a|b{2}{3}", "bb", "aa"),
]
REFUSED = [
    "(",
    "a)",
    "[a",
    "*a",
    "a{,2}",
    "a{e<=1}",
    r"\y",
    "(?P<n>a)",
    "[z-a]",
    r"\p{No such}",
    "\\",
]


@pytest.mark.parametrize("java, yes, no", MATCHES)
def test_a_pattern_matches_as_in_java(java, yes, no):
    pattern = Pattern(python_regex(java))
    assert pattern.fullmatch(yes)
    assert not pattern.fullmatch(no)


@pytest.mark.parametrize("java", REFUSED)
def test_what_java_refuses_is_refused(java):
    with pytest.raises(ValueError, match="not a regular expression: "):
        python_regex(java)


def test_a_plain_pattern_keeps_its_spelling():
    plain = r"^https?://[^/]+/(?:a|b)\d{2,}?\.[a-z0-9]*$"
    assert python_regex(plain) == plain


@pytest.mark.parametrize(
    "java, result", [("$2$1", "a"), ("$10", "a0"), ("${n}$0", "aa"), (r"\$1\\\n", r"$1\n")]
)
def test_substitutions(java, result):
    pattern = python_regex("(?<n>a)(b)?")
    assert Pattern(pattern).sub(python_template(java, pattern), "a") == result


@pytest.mark.parametrize("java", ["$2", "${m}", "$", "a\\"])
def test_wrong_substitutions(java):
    with pytest.raises(ValueError, match=r"names a group|is written"):
        python_template(java, "(a)")
