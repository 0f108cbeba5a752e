"""Plans each root against the planned outputs of the roots that it reads.

Mostly that takes one pass, in the order in which they read each other. If two read each other, the
first is planned with all outputs of the second unknown, and is planned again once they are not:

    pass 1    a, with b's outputs unknown      then b, with a's planned outputs
    pass 2    a, with b's planned outputs      then b, only if that has changed a's

Values only ever go from unknown to known, so this ends. To start from the stored outputs would
mostly save the second pass, but those may lack an output, or be wrong.
"""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Instance, Mode
from ordino.base.diagnostics import Diagnostic, Diagnostics
from ordino.base.digraph import components, reach
from ordino.base.estate_addresses import in_root, local, root_of, whole_root
from ordino.base.schedule import run_in_order
from ordino.engine.changes import Action, Observer, Plan, PlanMode, PlanOptions, Rearrangement
from ordino.engine.estate.links import StateIndex, read_roots
from ordino.engine.estate.merging import merged_plan
from ordino.engine.estate.outputs import planned_outputs, stored_outputs
from ordino.engine.estate.root_job import Outputs, RootJob, RootResult
from ordino.engine.estate.states import merged_state
from ordino.engine.estate.targeting import options_by_root
from ordino.engine.estate.telling import in_estate, observing, secrets_of
from ordino.engine.plan import is_remote_state
from ordino.engine.scope import Inputs
from ordino.external.state import State
from ordino.language.config import Configuration
from ordino.language.graph import Graph, read_waits_for
from ordino.language.values import unknown

ROOTS_AT_ONCE = 8
"""Each may have provider processes of its own."""


class EstatePlanner(Struct, frozen=True, kw_only=True):
    """Like `Planner`, with the addresses of the estate."""

    configuration: Configuration
    options: PlanOptions
    inputs: Inputs
    index: StateIndex
    run_job: Callable[[RootJob, Observer, asyncio.Semaphore], Awaitable[RootResult]]
    """The semaphore has the places within `-parallelism`, which all roots share."""
    diagnostics: Diagnostics
    observer: Observer
    parallelism: int
    stop: asyncio.Event
    settled: Collection[Instance] = ()
    rearrangement: Rearrangement = Rearrangement()
    failures: Mapping[str, tuple[Diagnostic, ...]] = {}
    """Of the roots that could not be loaded, whose configurations are empty."""
    earlier: Plan | None = None
    """The plan without the rearrangement. Its parts serve where that changes nothing."""

    async def plan(self, states: Mapping[str, State]) -> Plan:
        passes = _Passes(self, states)
        while not self.stop.is_set() and await passes.run():
            pass
        if self.stop.is_set():
            self.diagnostics.add(Diagnostic("Interrupted", "The plan is not complete."))
        return passes.result()


class _Part(Struct, frozen=True):
    plan: Plan
    seen: Mapping[str, Outputs]
    """The outputs that it was planned against."""
    put_off: Collection[BlockAddress] | None
    problems: tuple[Diagnostic, ...] = ()


class _Passes:
    def __init__(self, planner: EstatePlanner, states: Mapping[str, State]) -> None:
        self._planner, self._states = planner, states
        self._estate = planner.configuration
        self._graph = Graph(self._estate)
        self._options = options_by_root(self._graph, planner.options, merged_state(states))
        self._slots = asyncio.Semaphore(planner.parallelism)
        self._parts: dict[str, _Part] = {}
        self._outputs: dict[str, Outputs] = {}
        self._guesses = {root: self._guess(root) for root in states}
        self._pending: dict[str, set[BlockAddress]] = {}
        self._passes_left = 2 * len(states) + 1
        for root in states.keys() - self._options.keys():
            self._keep(root, _Part(replace(self._empty(root), is_left_out=True), {}, None))
        for root in self._options.keys() & planner.failures.keys():
            self._keep(
                root, _Part(self._empty(root, errored=True), {}, None, planner.failures[root])
            )
        if planner.earlier:
            self._reuse(planner.earlier)

    def _reuse(self, earlier: Plan) -> None:
        asked = self._planner.rearrangement
        touched = set(map(root_of, (*asked.moves, *asked.remade, *asked.taken_along)))
        for root, plan in earlier.parts.items():
            self._keep(root, _Part(plan, {}, ()))
        for root, plan in earlier.parts.items():
            seen = {read.root: self._outputs[read.root] for read in plan.planned_reads.values()}
            self._parts[root] = _Part(plan, seen, None if plan.is_left_out else self._put_off(root))
        for root in touched:
            del self._parts[root]

    async def run(self) -> bool:
        """Plans the roots that are due. Returns whether that has made any others due."""
        reads = read_roots(self._estate)
        roots = [root for group in components(reads) for root in group]
        position = {root: index for index, root in enumerate(roots)}
        followers: list[list[int]] = [[] for _ in roots]
        for root in roots:
            for read in (each for each in reads[root] if position[each] < position[root]):
                followers[position[read]].append(position[root])

        def start(index: int) -> bool | Awaitable[bool]:
            root = roots[index]
            is_stopped = any(map(self._has_failed, reads[root]))
            return self._plan(root, reads) if self._is_due(root) and not is_stopped else True

        limit = min(ROOTS_AT_ONCE, self._planner.parallelism)
        await run_in_order(followers, start, limit=limit, stop=self._planner.stop)
        self._learn_links()
        self._passes_left -= 1
        stopped = self._stopped()
        return bool(self._passes_left) and any(self._is_due(r) for r in roots if r not in stopped)

    def _is_due(self, root: str) -> bool:
        if (part := self._parts.get(root)) is None:
            return True
        is_outdated = any(self._outputs.get(read, seen) != seen for read, seen in part.seen.items())
        return is_outdated or part.put_off not in (None, self._put_off(root))

    def _has_failed(self, root: str) -> bool:
        """For good: one that has been planned against unknown outputs gets another try."""
        part = self._parts.get(root)
        return bool(
            part
            and part.plan.errored
            and all(map(self._outputs.__contains__, part.seen))
            and not self._is_due(root)
        )

    def _stopped(self) -> dict[str, str | None]:
        """The roots that have failed, and those that read them, each with the one that it reads."""
        readers: dict[str, list[str]] = {root: [] for root in self._states}
        for root, reads in read_roots(self._estate).items():
            for read in reads:
                readers[read].append(root)
        return reach(filter(self._has_failed, self._states), readers.__getitem__)

    def _learn_links(self) -> None:
        """A remote state whose settings come from a data source shows only in the plan."""
        found = {
            in_root(root, instance): read.root
            for root, part in self._parts.items()
            for instance, read in part.plan.planned_reads.items()
        }
        if not found.items() <= self._estate.remote_states.items():
            links = {**self._estate.remote_states, **found}
            self._estate = replace(self._estate, remote_states=links)
            self._graph = Graph(self._estate)

    def _put_off(self, root: str) -> set[BlockAddress]:
        """A data source that may look at what another root is about to change."""
        modules = self._estate.roots[root].modules.items()
        blocks = (BlockAddress(path, each) for path, module in modules for each in module.resources)
        return {
            block
            for block in (() if self._graph.cycle else blocks)
            if block.resource.mode is Mode.DATA and not is_remote_state(block.resource)
            for awaited in read_waits_for(self._graph, in_root(root, block))
            if root_of(awaited) != root
            and local(awaited) in self._pending.get(root_of(awaited), ())
        }

    async def _plan(self, root: str, reads: Mapping[str, list[str]]) -> bool:
        planner = self._planner
        job = RootJob(
            root=root,
            configuration=self._estate.roots[root],
            options=self._options[root],
            inputs=planner.inputs.roots[root],
            state=self._states[root],
            settled=[local(at) for at in planner.settled if root_of(at) == root],
            rearrangement=_within(root, planner.rearrangement),
            index=planner.index,
            outputs=self._guesses | self._outputs,
            put_off=self._put_off(root),
            parallelism=planner.parallelism,
        )
        upstream = reach(reads[root], reads.__getitem__).keys() & self._parts.keys()
        secrets = secrets_of(*(self._parts[each].plan for each in upstream))
        result = await planner.run_job(job, observing(root, planner.observer, secrets), self._slots)
        plan = result.plan or self._empty(root, errored=True)
        seen = {read: job.outputs[read] for read in result.read}
        self._keep(root, _Part(plan, seen, job.put_off, result.problems))
        return True

    def _guess(self, root: str) -> Outputs:
        if self._planner.options.mode is PlanMode.DESTROY:
            return stored_outputs(self._states[root])
        return dict.fromkeys(self._estate.roots[root].root_module.outputs, unknown())

    def _keep(self, root: str, part: _Part) -> None:
        self._parts[root] = part
        plan = part.plan
        if self._planner.options.mode is PlanMode.DESTROY:
            self._outputs[root] = self._guesses[root]
        elif not plan.errored:
            self._outputs[root] = planned_outputs(root, plan)
            changing = (c.address.block for c in plan.changes if c.action is not Action.NO_OP)
            self._pending[root] = {*changing, *plan.unplanned}

    def _empty(self, root: str, *, errored: bool = False) -> Plan:
        options = self._options.get(root, PlanOptions(mode=self._planner.options.mode))
        inputs, state = self._planner.inputs.roots[root], self._states[root]
        return Plan.empty(self._estate.roots[root], options, inputs, state, errored=errored)

    def result(self) -> Plan:
        diagnostics, stopped = self._planner.diagnostics, self._stopped()
        parts = {}
        for root in self._states:
            part, read = self._parts.get(root), stopped.get(root)
            if part is None or read:
                parts[root] = self._empty(root, errored=True)
            else:
                parts[root] = part.plan
                told = (each for each in part.problems if each.summary != "Interrupted")
                diagnostics.add(*(in_estate(root, each) for each in told))
        if stopped:
            diagnostics.add(_not_planned(stopped))
        return merged_plan(self._estate, parts, self._planner.options)


def _not_planned(stopped: Mapping[str, str | None]) -> Diagnostic:
    lines = (
        f"\n  {root} " + (f"reads {read}" if read else "has the errors above")
        for root, read in stopped.items()
    )
    flags = " ".join(shlex.quote(f"-exclude={whole_root(root)}") for root in stopped)
    return Diagnostic(
        "Some root modules could not be planned",
        f"Nothing can be applied until they are corrected or left out.\n{''.join(lines)}\n\n"
        f"To leave them out, add: {flags}",
    )


def _within(root: str, asked: Rearrangement) -> Rearrangement:
    def own(at: Instance) -> bool:
        return root_of(at) == root

    return Rearrangement(
        moves={local(at): local(to) for at, to in asked.moves.items() if own(at)},
        remade=frozenset(map(local, filter(own, asked.remade))),
        triggered={local(at): fires for at, fires in asked.triggered.items() if own(at)},
        taken_along={local(at): along for at, along in asked.taken_along.items() if own(at)},
    )
