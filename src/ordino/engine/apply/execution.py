"""Takes the steps of an order, and those of its fallback if a repair turns out to be wrong."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from typing import Protocol

from ordino.base.addresses import BlockAddress
from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import Dialect
from ordino.base.schedule import run_in_order
from ordino.engine.apply.step_runner import RefusedError
from ordino.engine.changes import Change, Observer, Progress
from ordino.engine.order import Fallback, Order, Step, StepAction
from ordino.engine.run import Attempt


class Performer(Protocol):
    """One root module, or an estate that hands each step to its root."""

    async def take(self, step: Step) -> None:
        """Raises if it fails, once the state has whatever came of it."""

    async def release(self, step: Step) -> None: ...


class Execution:
    """Steps go by their positions in the plan's own order, whichever order they are taken in."""

    def __init__(
        self,
        performer: Performer,
        order: Order,
        fallback: Fallback | None,
        dialect: Dialect,
        diagnostics: Diagnostics,
        observer: Observer,
    ) -> None:
        self._performer = performer
        self._order = order
        self._fallback = fallback
        self._dialect = dialect
        self._diagnostics = diagnostics
        self._observe = observer
        self._total = sum(step.action is not StepAction.JOIN for step in order.steps)
        self._over = 0
        self._refused: dict[int, RefusedError] = {}
        """Early steps, whose errors are held back since they may get another try."""
        self.succeeded: set[int] = set()
        self.failed: set[int] = set()
        self.spans: dict[int, tuple[float, float]] = {}

    @property
    def succeeded_steps(self) -> list[Step]:
        return [self._order.steps[position] for position in self.succeeded]

    @property
    def unfinished(self) -> set[BlockAddress]:
        steps = (s for at, s in enumerate(self._order.steps) if at not in self.succeeded)
        return {step.change.address.block for step in steps if step.change}

    async def take_all(self, parallelism: int, stop: asyncio.Event, ranks: Sequence[int]) -> None:
        order, fallback = self._order, self._fallback
        self._parallelism, self._stop = parallelism, stop
        if self._total:
            self._observe(Progress(0, self._total))
        self.succeeded |= await self._follow(order, ranks)
        if fallback and self._refused:
            done = {name for name, at in order.positions.items() if at in self.succeeded}
            if fallback.is_harmless(done) and not self._stop.is_set():
                await self._fall_back(fallback.order)
        for position, refusal in self._refused.items():
            self.failed.add(position)
            with Attempt(self._diagnostics, order.steps[position].object.instance):
                raise refusal

    async def _fall_back(self, order: Order) -> None:
        """What was refused goes last, since this order may leave it to race with the destroy."""
        for position, refusal in self._refused.items():
            step, cause = self._order.steps[position], refusal.diagnostics[0]
            self._diagnostics.warn(
                "A repair was given up",
                f"Ordino tried to {step} before the old object was gone, and that was refused: "
                f"{cause.summary}\n\nNothing was left behind, so the apply went on in "
                f"{self._dialect.title}'s order.",
                cause.subject,
            )
        self._fallback = None
        await self._follow(order)
        if not self._stop.is_set():
            refused, self._refused = self._refused, {}
            await self._follow(order)
            untried = refused.keys() - self.succeeded - self.failed
            self._refused = {position: refused[position] for position in untried}
        own = self._order
        for position, step in enumerate(own.steps):
            if not step.change and all(e.before in self.succeeded for e in own.waits[position]):
                self.succeeded.add(position)

    async def _follow(self, order: Order, ranks: Sequence[int] = ()) -> set[int]:
        def start(index: int) -> bool | Awaitable[bool]:
            step = order.steps[index]
            if step.change is None:
                return True
            position = self._order.positions[step.action, step.object]
            if position in self.succeeded or position in self.failed or position in self._refused:
                return position in self.succeeded
            return self._take(position, step, step.change)

        return await run_in_order(
            order.followers, start, limit=self._parallelism, stop=self._stop, ranks=ranks
        )

    async def _take(self, position: int, step: Step, change: Change) -> bool:
        started = time.monotonic()
        with Attempt(self._diagnostics, change.address) as attempt:
            try:
                await self._performer.take(step)
            except RefusedError as refusal:
                name = step.action, step.object
                if not (self._fallback and self._fallback.may_help(self._order, name)):
                    raise
                self._refused[position] = refusal
                return False
        (self.succeeded if attempt.succeeded else self.failed).add(position)
        self._over += step.action is not StepAction.JOIN
        self._observe(Progress(self._over, self._total))
        await self._performer.release(step)
        self.spans[position] = started, time.monotonic()
        return attempt.succeeded
