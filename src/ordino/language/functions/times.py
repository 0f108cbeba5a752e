"""Timestamps and durations."""

import re
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from ordino.base.durations import SECOND, parse_nanoseconds
from ordino.language.functions.calling import Environment, RefusalError, function, quote

_STAMP = r"(\d{4})-(\d\d)-(\d\d)T(%s):(\d\d):(\d\d)(?:[%s](\d+))?(Z|[+-](?:%s))"
_STRICT = re.compile(_STAMP % (r"\d\d", ".", r"(?:[01]\d|2[0-3]):[0-5]\d"), re.ASCII)
_LENIENT = re.compile(_STAMP % (r"\d\d?", ".,", r"(?:[01]\d|2[0-4]):(?:[0-5]\d|60)"), re.ASCII)
_DATE_TOKEN = re.compile(r"''|'((?:[^']|'')*+)(?:'|(?<='')\Z)|([A-Za-z])\2*|'")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# `datetime` has no year 0 or 10000, but the calendar repeats itself every 400 years.
_CYCLE_START = datetime(2000, 1, 1)
_CYCLE_SECONDS = 146097 * 86400


class Moment(Struct, frozen=True):
    nanoseconds: int
    """Since the year 0 began, in UTC."""
    offset: int
    """Minutes east of UTC."""

    @classmethod
    def of(cls, *parts: str | None) -> "Moment":
        """From the texts of year to second, a fraction and a zone. Raises ValueError."""
        *whole, fraction, zone = parts
        year, month, day, hour, minute, second = (int(part or 0) for part in whole)
        cycles, year = divmod(year, 400)
        clock = datetime(_CYCLE_START.year + year, month, day, hour, minute, second)
        offset = 0
        if zone and zone != "Z":
            offset = int(zone[:3]) * 60 + int(zone[0] + zone[4:])
        seconds = cycles * _CYCLE_SECONDS + (clock - _CYCLE_START) // timedelta(seconds=1)
        nanoseconds = int((fraction or "")[:9].ljust(9, "0"))
        return cls((seconds - 60 * offset) * SECOND + nanoseconds, offset)

    def fields(self) -> dict[str, str]:
        """What each of `formatdate`'s verbs stands for."""
        cycles, seconds = divmod(self.nanoseconds // SECOND + 60 * self.offset, _CYCLE_SECONDS)
        clock = _CYCLE_START + timedelta(seconds=seconds)
        year = clock.year - _CYCLE_START.year + 400 * cycles
        month, weekday = _MONTHS[clock.month - 1], _WEEKDAYS[clock.weekday()]
        hours, minutes = divmod(abs(self.offset), 60)
        zone = f"{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"
        numeric = {
            "M": clock.month,
            "D": clock.day,
            "h": clock.hour,
            "H": clock.hour % 12 or 12,
            "m": clock.minute,
            "s": clock.second,
        }
        return {
            **{letter * n: f"{value:0{n}}" for letter, value in numeric.items() for n in (1, 2)},
            "YY": f"{year % 100:02}",
            "YYYY": f"{year:0{4 + (year < 0)}}",
            "MMM": month[:3],
            "MMMM": month,
            "EEE": weekday[:3],
            "EEEE": weekday,
            "AA": "AM" if clock.hour < 12 else "PM",
            "aa": "am" if clock.hour < 12 else "pm",
            "Z": zone if self.offset else "Z",
            "ZZZ": zone.replace(":", "") if self.offset else "UTC",
            "ZZZZ": zone.replace(":", ""),
            "ZZZZZ": zone,
        }

    def __str__(self) -> str:
        return "{YYYY}-{MM}-{DD}T{hh}:{mm}:{ss}{Z}".format_map(self.fields())


def _moment(text: str, argument: int, grammar: re.Pattern[str] = _STRICT) -> Moment:
    problem = "{} is not an RFC 3339 timestamp such as 2031-02-03T04:05:06Z"
    if match := grammar.fullmatch(text):
        try:
            return Moment.of(*match.groups())
        except ValueError:
            problem = "{} is not a date and time that exists"
    raise RefusalError(problem, quote(text), argument=argument)


def _duration(text: str) -> int:
    total = parse_nanoseconds(text)
    if total is None:
        raise RefusalError(
            '{} is not a duration such as "1h30m"; the units are h, m, s, ms, us and ns',
            quote(text),
            argument=1,
        )
    if not -(2**63) <= total < 2**63:
        raise RefusalError("a duration can be at most about 292 years", argument=1)
    return total


@function(impure=True)
def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@function()
def plantimestamp(environment: Environment) -> str:
    return environment.timestamp


@function(nullable=True)
def timeadd(timestamp: str, duration: str) -> str:
    moment = _moment(timestamp, 0)
    return str(Moment(moment.nanoseconds + _duration(duration), moment.offset))


@function()
def timecmp(first: str, second: str) -> int:
    gap = _moment(first, 0, _LENIENT).nanoseconds - _moment(second, 1, _LENIENT).nanoseconds
    return (gap > 0) - (gap < 0)


@function()
def formatdate(layout: str, timestamp: str) -> str:
    fields = _moment(timestamp, 1).fields() | {"''": "'"}

    def substitute(token: re.Match[str]) -> str:
        if token[1]:
            return token[1].replace("''", "'")
        if token[0] == "'":
            raise RefusalError("an apostrophe is not closed; write '' for a plain one", argument=0)
        if token[0] not in fields:
            raise RefusalError(
                "{} is no part of a date; put plain letters between apostrophes",
                quote(token[0]),
                argument=0,
            )
        return fields[token[0]]

    return _DATE_TOKEN.sub(substitute, layout)
