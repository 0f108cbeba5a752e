import pytest

from ordino.base.durations import parse_nanoseconds, parse_seconds


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("1h30m", 5400), ("1.5s", 1.5), (".5m", 30), ("250ms", 0.25)]
)
def test_a_timeout(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "30", "s", ".s", "1 s", "1d", "-1s", "+1s", "1us", "1s1"])
def test_what_is_no_timeout(text):
    assert parse_seconds(text) is None


def test_a_caller_chooses_the_units():
    assert parse_seconds("1s500ms", units=("s",)) is None
    assert parse_nanoseconds("-1us5ns") == -1005
