"""Durations as Go writes them, such as `1h30m`, `1.5s` or `-10ms`."""

import re
from collections.abc import Collection

SECOND = 10**9
_NANOSECONDS = {
    "ns": 1,
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs"), 10**3),
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_TERM = re.compile(rf"(?=\.?[0-9])0*([0-9]{{0,19}})(?:\.([0-9]*))?({'|'.join(_NANOSECONDS)})")


def parse_nanoseconds(text: str, units: Collection[str] = _NANOSECONDS.keys()) -> int | None:
    """None unless the text is a duration in those units. Fractions are rounded as in Go."""
    terms = text[1:] if text.startswith(("+", "-")) else text
    if terms != "0" and (not terms or _TERM.sub("", terms)):
        return None
    total = 0
    for whole, fraction, unit in _TERM.findall(terms):
        if unit not in units:
            return None
        fraction = fraction[: 19 if fraction[:19] < str(2**63) else 18]  # What fits 64 bits.
        part = int(fraction or 0) * (_NANOSECONDS[unit] / 10 ** len(fraction))
        total += int(whole or 0) * _NANOSECONDS[unit] + int(part)
    return -total if text.startswith("-") else total


def parse_seconds(text: str, units: Collection[str] = ("h", "m", "s", "ms")) -> float | None:
    """For a timeout or a lifetime, which can have no sign."""
    nanoseconds = None if text.startswith(("+", "-")) else parse_nanoseconds(text, units)
    return None if nanoseconds is None else nanoseconds / SECOND
