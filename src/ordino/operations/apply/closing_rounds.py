"""The closing read: an apply finds what its own destroys took along, and makes that again."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec.structs import replace

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.diagnostics import Diagnostic, Diagnostics
from ordino.engine.changes import Action, Plan, PlanMode, Rearrangement
from ordino.engine.run import Run, function_providers
from ordino.engine.scope import Inputs, Scope
from ordino.external.providers import Providers
from ordino.external.state import State
from ordino.hazards import History, Review, Reviewer, outdated
from ordino.language.config import Configuration
from ordino.language.graph import Graph
from ordino.operations.apply.closing_read import Loss, Rereader
from ordino.operations.estate_session import EstateSession
from ordino.operations.plan.plan_maker import PlanMaker
from ordino.operations.pools import Pools


def closing_rounds(maker: PlanMaker, history: History, last: Plan) -> Iterator[Review]:
    """Each is to be applied before the next is asked for. Problems go to the project's diagnostics.

    First the lost objects are made, and only then are their dependents planned. Planned together,
    a dependent would be replaced for an id that is unknown, and turns out to be the same.
    """
    diagnostics, session = maker.project.diagnostics, maker.operation.session
    with maker.project.timings.phase("the closing read"):
        losses = _read(maker, history, session.state)
    if losses:
        state = session.state.copy()
        state.update({ObjectAddress(at): loss.left for at, loss in losses.items()})
        session.save(state)
    restores = last.options.mode is PlanMode.NORMAL
    diagnostics.add(*_reports(losses, restores))
    if maker.operation.loop.stop.is_set():
        detail = "The steps are done, but not the closing read. `ordino plan` shows what is left."
        diagnostics.add(Diagnostic("Interrupted", detail))
    if diagnostics.errors or not (losses and restores):
        return
    yield from _round(maker, session.state, last, losses.keys())
    stale = outdated({at: loss.was for at, loss in losses.items()}, session.state)
    if stale and not diagnostics.errors:
        yield from _round(maker, session.state, last, stale)


def _read(maker: PlanMaker, history: History, state: State) -> dict[Instance, Loss]:
    project, configuration, operation = maker.project, maker.configuration, maker.operation

    async def prepared(
        own: Configuration, inputs: Inputs, providers: Providers, objects: State
    ) -> Run:
        # The plan has shown the providers' warnings, and an error is told as a read that failed.
        unheard = Diagnostics()
        functions = await function_providers(own, providers)
        scope = Scope(own, inputs, unheard, applying=True, function_providers=functions)
        run = Run(scope, providers, unheard, lambda _: None)
        await run.recall_all(objects)
        return run

    async def read(source: Providers | Pools) -> dict[Instance, Loss]:
        @asynccontextmanager
        async def run_of(root: str) -> AsyncIterator[Run]:
            async with AsyncExitStack() as stack:
                if isinstance(source, Pools):
                    providers = await stack.enter_async_context(source.briefly(root))
                    own = configuration.roots[root], maker.inputs.roots[root]
                    run = await prepared(*own, providers, states[root])
                else:
                    run = await prepared(configuration, maker.inputs, source, state)
                stack.push_async_callback(run.close)
                yield run

        reader = Rereader(run_of, state, operation.parallelism, operation.loop.stop)
        losses = await reader.losses(history, Graph(configuration))
        if reader.unread:
            causes = sorted(f"\n  {at}: {cause}" for at, cause in reader.unread.items())
            project.diagnostics.warn(
                "The closing read failed",
                "A destroy could have taken these objects along, and they could not be read again:"
                f"{''.join(causes)}\n\nRun `ordino plan` to see whether they are still there.",
            )
        return losses

    if isinstance(operation.session, EstateSession):
        states = operation.session.split(state)
        return operation.loop.run(Pools(project, configuration, only_reads=True), read)
    return operation.loop.run(project.providers(configuration.dialect), read)


def _reports(losses: Mapping[Instance, Loss], restores: bool) -> Diagnostics:
    by_culprit = defaultdict(list)
    for at, loss in losses.items():
        fate = "is gone" if loss.left is None else "has lost part of what it had"
        by_culprit[loss.culprit.address.instance].append(f"\n  {at} {fate}")
    found = Diagnostics()
    then = ", and Ordino goes on to restore what the configuration asks for" * restores
    for culprit, lines in by_culprit.items():
        found.warn(
            "A destroy took more than its own object",
            f"After the destroy of {culprit}:{''.join(sorted(lines))}\n\nThe state now says so"
            f"{then}. What only the remote had, such as stored data, does not come back.",
        )
    return found


def _round(
    maker: PlanMaker, state: State, last: Plan, wanted: Collection[Instance]
) -> Iterator[Review]:
    """Plans these objects alone. Nothing is yielded if that fails, or would destroy anything."""
    diagnostics, options = maker.project.diagnostics, last.options
    stored = {at.instance for at in state.objects}
    own = tuple(at.target for at in wanted)
    narrow = replace(
        maker,
        settled=frozenset(stored.difference(wanted)),
        options=replace(
            options, refresh=False, replace=(), targets=options.targets and options.targets + own
        ),
    )
    # To put an object back is no change that a trigger watches for.
    untriggered = Rearrangement(triggered=dict.fromkeys(wanted, False))
    problems = Diagnostics()
    with problems.catching():
        plan = narrow.plan(state, problems, lambda _: None, untriggered)
    diagnostics.add(*problems.errors)
    if problems.errors:
        return
    changes = tuple(c for c in plan.changes if c.address in wanted and not c.deposed)
    if replaced := [f"\n  {c.address}" for c in changes if c.action is Action.REPLACE]:
        diagnostics.add(
            Diagnostic(
                "Stopped before an unforeseen destroy",
                "The steps of the plan are done. To restore what they took along would replace:"
                f"{''.join(replaced)}\n\nRun `ordino plan` to see that, and apply it if you agree.",
            )
        )
        return
    # What waits for a later round keeps waiting.
    changes = tuple(c for c in changes if c.address.block not in last.unplanned)
    outputs = tuple(o for o in plan.outputs if o.name in {each.name for each in last.outputs})
    plan = replace(
        plan, changes=changes, outputs=outputs, unknown_keys=(), unplanned=last.unplanned
    )
    yield Reviewer(facts=maker.facts, runs_safe_order=False).review(plan)
