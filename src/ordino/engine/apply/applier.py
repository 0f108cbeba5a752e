"""Runs a plan in its order."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from ordino.base.diagnostics import Diagnostic, Diagnostics
from ordino.base.timings import Timings
from ordino.engine.apply.critical_path import Spans, deciding_chain
from ordino.engine.apply.execution import Execution, Performer
from ordino.engine.apply.root_apply import RootApply, prepared_run
from ordino.engine.changes import Action, Observer, Plan
from ordino.engine.order import Fallback, Order
from ordino.engine.scope import NamedValues
from ordino.external.providers import Providers
from ordino.external.state import Session, State


class Applied(Struct, frozen=True):
    state: State
    done: tuple[Action, ...]
    succeeded: frozenset[int]
    """Positions in the order."""
    failed: frozenset[int]
    spans: Spans
    """Of the steps that succeeded."""
    named_values: NamedValues


class Applier(Struct, frozen=True, kw_only=True):
    """Problems go to `diagnostics`. Whatever happens, the state has all that was finished."""

    plan: Plan
    order: Order
    fallback: Fallback | None = None
    diagnostics: Diagnostics
    observer: Observer
    parallelism: int
    stop: asyncio.Event
    interrupted: asyncio.Event = field(default_factory=asyncio.Event)
    timings: Timings = field(default_factory=Timings)

    async def apply(self, session: Session, providers: Providers) -> Applied:
        run = await prepared_run(self.plan, providers, self.diagnostics, self.observer)
        root = RootApply(self.plan, run, session, self.interrupted, self.timings)
        root.begin(self.order.steps)
        execution = await self.execute(root)
        await root.finish(execution.succeeded_steps, execution.unfinished)
        return self.applied(execution, root.state, root.done, run.scope.computed())

    async def execute(self, performer: Performer, ranks: Sequence[int] = ()) -> Execution:
        execution = Execution(
            performer,
            self.order,
            self.fallback,
            self.plan.configuration.dialect,
            self.diagnostics,
            self.observer,
        )
        began = time.monotonic()
        await execution.take_all(self.parallelism, self.stop, ranks)
        self.timings.chain += deciding_chain(self.order, execution.spans, began)
        if self.stop.is_set() and execution.unfinished:
            detail = "The steps that had finished are in the state. Apply again to do the rest."
            self.diagnostics.add(Diagnostic("Interrupted", detail))
        return execution

    @staticmethod
    def applied(
        execution: Execution, state: State, done: Iterable[Action], named_values: NamedValues
    ) -> Applied:
        succeeded = frozenset(execution.succeeded)
        spans = {at: span for at, span in execution.spans.items() if at in succeeded}
        failed = frozenset(execution.failed)
        return Applied(state, tuple(done), succeeded, failed, spans, named_values)
