"""Runs an estate's order. Each step is taken by its own root, and goes into that root's state."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Protocol

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.digraph import components
from ordino.base.estate_addresses import in_root, local, root_of
from ordino.engine.apply import Applied, Applier, RootApply, prepared_run
from ordino.engine.estate.handover import Handover
from ordino.engine.estate.links import read_roots
from ordino.engine.estate.merging import borrowed_secrets, root_plans
from ordino.engine.estate.states import merged_state
from ordino.engine.estate.telling import RootDiagnostics, hidden, in_estate, observing
from ordino.engine.estate.withdrawal import Withdrawal
from ordino.engine.order import Step, StepAction
from ordino.external.providers import Providers
from ordino.external.state import Session
from ordino.language.graph import Graph
from ordino.language.values import deep_marks


class Pools(Protocol):
    def of(self, root: str) -> Providers: ...

    async def close(self, root: str) -> None: ...


async def apply_estate(applier: Applier, sessions: Mapping[str, Session], pools: Pools) -> Applied:
    estate = _Estate(applier, sessions, pools)
    # A root that has begun goes on before another begins, so that few have providers running.
    rank = {root: index for index, root in enumerate(estate.steps)}
    ranks = [rank[root_of(step.object)] if step.change else 0 for step in applier.order.steps]
    execution = await applier.execute(estate, ranks)
    roots = await estate.finish(execution.succeeded_steps, execution.unfinished)
    state = merged_state({root: sessions[root].state for root in sessions})
    marked = {output.name for output in applier.plan.outputs if output.after.marks}
    secrets = set[str]().union(*estate.secrets.values())
    for name, output in state.outputs.items():
        if name in marked or deep_marks(hidden(output.value, secrets)):
            state.outputs[name] = replace(output, sensitive=True)
    done = [action for root in roots for action in root.done]
    return applier.applied(execution, state, done, {})


class _Estate:
    def __init__(self, applier: Applier, sessions: Mapping[str, Session], pools: Pools) -> None:
        self._applier, self._sessions, self._pools = applier, sessions, pools
        plan = applier.plan
        self._plans = root_plans(plan)
        self._changes = {
            in_root(root, change.object): change
            for root, part in self._plans.items()
            for change in part.changes
        }
        self.secrets = borrowed_secrets(plan.configuration, plan.parts)
        self.steps: dict[str, list[Step]] = defaultdict(list)
        for step in (step for step in applier.order.steps if step.change):
            self.steps[root_of(step.object)].append(self._own(step))
        self._begun: dict[str, asyncio.Task[RootApply]] = {}
        self._handover = Handover(Graph(plan.configuration), self._root)
        self._withdrawal = Withdrawal(plan, self._root, self._handover)

    def _own(self, step: Step) -> Step:
        return replace(step, change=self._changes[step.object])

    async def _root(self, root: str) -> RootApply:
        if root not in self._begun:
            self._begun[root] = asyncio.create_task(self._begin(root))
        return await self._begun[root]

    async def _begin(self, root: str) -> RootApply:
        applier, plan = self._applier, self._plans[root]
        diagnostics = RootDiagnostics(root, applier.diagnostics)
        observer = observing(root, applier.observer, self.secrets[root])
        run = await prepared_run(plan, self._pools.of(root), diagnostics, observer)
        begun = RootApply(plan, run, self._sessions[root], applier.interrupted, applier.timings)
        begun.begin(self.steps.get(root, ()))
        return begun

    async def take(self, step: Step) -> None:
        root, change = root_of(step.object), step.change
        assert change is not None
        try:
            begun, own = await self._root(root), self._own(step)
            await self._handover.prepare(change.provider)
            if step.action is StepAction.DESTROY:
                async with self._withdrawal.around(step.object, change.before):
                    await begun.take(own)
            else:
                await self._handover.prepare(change.address.block)
                await begun.take(own)
        except DiagnosticError as failure:
            named = (
                replace(d, address=d.address or str(local(change.address)))
                for d in failure.diagnostics
            )
            raise type(failure)(*(in_estate(root, each) for each in named)) from None

    async def release(self, step: Step) -> None:
        begun = self._begun[root_of(step.object)]
        if not begun.exception():
            await begun.result().release(self._own(step))

    async def finish(self, succeeded: list[Step], unfinished: set[BlockAddress]) -> list[RootApply]:
        """A root that cannot be saved does not keep the others from it."""
        plan, finished = self._applier.plan, []
        done: dict[str, list[Step]] = defaultdict(list)
        for step in (step for step in succeeded if step.change):
            done[root_of(step.object)].append(self._own(step))
        waiting = unfinished | plan.unplanned
        for root in (
            each for group in components(read_roots(plan.configuration)) for each in group
        ):
            if not self._plans[root].is_left_out:
                with RootDiagnostics(root, self._applier.diagnostics).catching():
                    finished.append(begun := await self._root(root))
                    await self._handover.conclude(root, waiting)
                    await begun.finish(
                        done[root], [local(b) for b in unfinished if root_of(b) == root]
                    )
                await self._pools.close(root)
        return finished
