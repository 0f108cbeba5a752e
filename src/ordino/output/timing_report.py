"""What `-timings` prints."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import groupby

from ordino.base.timings import ChainStep, Timings
from ordino.output.style import Style, counted, one_line

_MOST_CALLS = 8
_MOST_STEPS = 12
_NOTICEABLE_SECONDS = 0.05


def render_timings(timings: Timings, style: Style) -> str:
    lines = [f"{style.bold('Timings')} ({sum(timings.phases.values()):.2f} s):"]
    lines += [_row(seconds, name) for name, seconds in timings.phases.items()]
    if timings.calls:
        lines += ["", "The provider calls that took longest, summed although they overlap:"]
        longest = nlargest(_MOST_CALLS, timings.calls.items(), key=lambda each: each[1].seconds)
        lines += [
            _row(calls.seconds, f"{provider}: {name}, {counted(calls.count, 'time')}")
            for (provider, name), calls in longest
        ]
    if timings.chain:
        lines += ["", "The chain of steps that decided the apply's length:"]
        lines += _chain(timings.chain)
    return "\n".join(lines)


def _chain(chain: list[ChainStep]) -> Iterator[str]:
    """Of a long chain, the slowest steps are named and those between them are summed."""
    named = nlargest(_MOST_STEPS, range(len(chain)), lambda n: chain[n].queued + chain[n].seconds)
    for is_named, places in groupby(range(len(chain)), named.__contains__):
        steps = [chain[place] for place in places]
        if not is_named:
            seconds = sum(each.queued + each.seconds for each in steps)
            yield _row(seconds, f"({counted(len(steps), 'quicker step')})")
            continue
        for each in steps:
            if each.queued >= _NOTICEABLE_SECONDS:
                yield _row(each.queued, "(waiting for its turn within -parallelism)")
            yield _row(each.seconds, each.step)


def _row(seconds: float, text: str) -> str:
    return f"{seconds:9.2f} s  {one_line(text)}"


def timings_json(timings: Timings) -> dict[str, object]:
    return {
        "phases": [{"name": name, "seconds": each} for name, each in timings.phases.items()],
        "provider_calls": [
            {"provider": provider, "call": name, "count": calls.count, "seconds": calls.seconds}
            for (provider, name), calls in timings.calls.items()
        ],
        "chain": [
            {"step": each.step, "queued_seconds": each.queued, "seconds": each.seconds}
            for each in timings.chain
        ],
    }
