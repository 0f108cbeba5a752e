"""Where a command's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

REST = "the rest"


class Calls(Struct):
    count: int = 0
    seconds: float = 0.0


class ChainStep(Struct, frozen=True):
    step: str
    queued: float
    """Seconds between being free to start and starting."""
    seconds: float


class Timings:
    def __init__(self) -> None:
        # Until now the process has only computed, so its processor time is about its age.
        self.phases: dict[str, float] = {"starting": time.process_time()}
        self.calls: dict[tuple[str, str], Calls] = defaultdict(Calls)
        """By provider and call."""
        self.chain: list[ChainStep] = []
        """The steps that decided an apply's length, one round after the other."""
        self._phase, self._since = REST, time.monotonic()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """The time of an inner phase does not count for the outer one."""
        outer = self._phase
        self._turn_to(name)
        try:
            yield
        finally:
            self._turn_to(outer)

    def count_call(self, provider: str, call: str, started: float) -> None:
        calls = self.calls[provider, call]
        calls.count += 1
        calls.seconds += time.monotonic() - started

    def add_calls(self, others: Mapping[tuple[str, str], Calls]) -> None:
        for name, calls in others.items():
            self.calls[name].count += calls.count
            self.calls[name].seconds += calls.seconds

    def finish(self) -> None:
        self._turn_to(REST)
        self.phases[REST] = self.phases.pop(REST)

    def _turn_to(self, name: str) -> None:
        now = time.monotonic()
        self.phases[self._phase] = self.phases.get(self._phase, 0.0) + now - self._since
        self._phase, self._since = name, now
