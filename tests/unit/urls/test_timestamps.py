import pytest

from heritrixpy.urls.timestamps import without_present_time

OPENED = 1_700_000_000  # 2023-11-14T22:13:20Z


@pytest.mark.parametrize(
    "time",
    [
        *("1700000005", "1700000005123", "2023-11-14T22:13:25.123Z", "2023-11-14T22:13:25"),
        *("2023-11-14T22%3A13%3A25.123Z", "2023-11-14T23%3a13%3a25%2B01%3A00"),
    ],
)
def test_present_time_is_dropped(time):
    assert without_present_time(f"a={time}&b=%22{time}%22", OPENED) == "a=&b=%22%22"


@pytest.mark.parametrize(
    "text",
    [
        *("1699990000", "id1700000005", "2023-11-14", "2023-11-14T22:00:00Z"),
        *("2023-11-15T06:00:00Z", "2023-11-14T22:13:25+01:00", "2023-13-14T22:13:25Z"),
    ],
)
def test_other_times_stay(text):
    assert without_present_time(text, OPENED) == text
