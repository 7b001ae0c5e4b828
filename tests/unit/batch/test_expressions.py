import pytest

from heritrixpy.batch.expressions import Expression
from heritrixpy.util.errors import UsageError

RECORD = {
    "gone": 6,
    "numRecords": 10,
    "ok": 0,
    "avg._rs_": 72.5,
    "pct99.9._rs_": 900.0,
    "url": "https://example.org/A.pdf",
    "depth": "3",
    "time": 1_700_000_000_000,
    "order": 1,
    "absent": None,
}
VARIABLES = {name: lambda record, name=name: record[name] for name in RECORD}


@pytest.mark.parametrize(
    "text, value",
    [
        ("(gone / numRecords > 0.5)", True),
        ("gone div numRecords", 0.6),
        ("(avg._rs_ > 50)", True),
        ("pct99.9._rs_ ge 900", True),
        ("1 + 2 * 3 - -1", 8),
        ("10 - 4 - 3", 3),
        ("-7 % 3 == -1 and 7 mod 3 eq 1", True),
        ("gone lt 7 && gone le 6 && gone gt 5 && gone ne 5 && gone != 7 && gone <= 6", True),
        ("true or false and false", True),
        ("not (gone >= 7) && !false", True),
        ("order == 1", True),
        ("gone > 9 ? 1 : gone > 5 ? 2 : 3", 2),
        ("depth > 2 && depth == 3 && depth == '3' && depth + 1 == 4", True),
        ("url == 3", False),
        ("url =~ 'example'", False),
        (r"url =~ '.*\.pdf' && url !~ '.*\.html'", True),
        ("gone =~ [1, 6] && depth =~ [3] && gone !~ []", True),
        ("url =^ \"https:\" && url =$ '.pdf'", True),
        ("url.toLowerCase().endsWith('a.pdf') && url.contains('example')", True),
        ("url.substring(0, url.indexOf(':')).length()", 5),
        (r"'it\'s' + ' ' + size(depth)", "it's 1"),
        ("time > 2023-11-14T22:13:19Z && time < 2023-11-14T22:13:21Z", True),
        ("absent > 1", None),
        ("!(absent > 1)", None),
        ("absent == null", None),
        ("gone > 1 || absent > 1", True),
        ("gone < 1 && absent > 1", False),
        ("empty(absent) && !empty(url)", True),
        ("gone / ok > 1", None),
        ("gone % ok", None),
        ("url * 1000000000000", None),
        (" || ".join(["gone == 1"] * 1000), False),
    ],
    ids=lambda it: str(it)[:40],
)
def test_values(text, value):
    expression = Expression(text, VARIABLES)
    assert expression.value(RECORD) == value
    assert expression.selects(RECORD) is (value is True)


@pytest.mark.parametrize(
    "text, message",
    [
        ("gone > ", "position 8: the expression ends too soon"),
        ("", "position 1: the expression ends too soon"),
        ("(gone > 1))", "position 11: unexpected )"),
        ("gone = 1", "position 6: unexpected =; write == to compare"),
        ("url == 'a", "position 8: unexpected '; the quote is not closed"),
        ("1 < gone < 9", "position 10: unexpected <"),
        ("gone / numrecords", "position 8: no variable is called numrecords; the nearest is numR"),
        ("true || avg._rs > 1", "position 9: no variable is called avg._rs; the nearest is avg."),
        ("url =~ '('", "position 8: '(' is not a regular expression"),
        ("url.startsWith()", "position 5: the number of arguments to startsWith is 1"),
        ("time > 2023-13-01T00:00:00Z", "position 8: not a valid date"),
        ("url.__class__", "no variable is called url.__class__"),
        ("url.format('x')", "no method is called format"),
        ("__import__('os')", "no function is called __import__"),
        ("!" * 5000 + "true", "nested more than"),
        ("1" * 30_000, "longer than"),
    ],
    ids=lambda it: it[:30],
)
def test_refusals(text, message):
    with pytest.raises(UsageError) as error:
        Expression(text, VARIABLES)
    assert message in str(error.value)
