"""A state and a remote, on which the real planner, reviewer and applier work in this process."""

import asyncio
import heapq
import json
from unittest.mock import patch

from hazards.simulated.kinds import KINDS
from hazards.simulated.provider import Providers
from hazards.simulated.remote import Harm, Remote
from msgspec import Struct, convert
from msgspec.structs import replace
from support.roots import HERE

from ordino.base.diagnostics import Diagnostics, SourceFile
from ordino.base.dialect import OPENTOFU, Dialect
from ordino.engine.apply import Applier
from ordino.engine.changes import PlanOptions, Rearrangement
from ordino.engine.plan import Planner
from ordino.engine.scope import Inputs
from ordino.external.state import State
from ordino.hazards import Reviewer
from ordino.hazards.evidence.facts import Facts, Knowledge
from ordino.hazards.evidence.type_facts import TypeFacts
from ordino.language.config import load

_INPUTS = Inputs(variables={}, timestamp="2030-01-01T00:00:00Z", start_directory=".")


class KnownFacts(Facts):
    """The truth about some of the types, and nothing about the rest. `lies` go by type."""

    def __init__(self, type_names=KINDS, **lies):
        tables = {name: KINDS[name].facts | lies.get(name, {}) for name in type_names}
        self.about = {
            name: Knowledge(convert(table, TypeFacts), dict.fromkeys(table, ("simulated",)))
            for name, table in tables.items()
        }.get


class _Unsaved:
    """A session and its journal that keep nothing: the applier returns the state as well."""

    def __init__(self):
        self.journal = self
        self.save = self.begin = self.record = lambda *_: None

    async def sync(self):
        pass


def _one_at_a_time(order, rank):
    """A scheduler that always takes the step of the lowest rank among those that may start."""

    def queued(position):
        return order.steps[position].change is not None, rank(position), position

    async def run(followers, start, **_):
        missing = [len(waits) for waits in order.waits]
        ready = sorted(queued(position) for position, count in enumerate(missing) if not count)
        succeeded = set()
        while ready:
            *_, position = heapq.heappop(ready)
            outcome = start(position)
            if outcome is True or await outcome:
                succeeded.add(position)
                for follower in followers[position]:
                    missing[follower] -= 1
                    if not missing[follower]:
                        heapq.heappush(ready, queued(follower))
        return succeeded

    return run


def _surroundings(remote):
    return {
        "providers": Providers(remote),
        "diagnostics": Diagnostics(),
        "observer": lambda _: None,
        "parallelism": 10,
        "stop": asyncio.Event(),
    }


class World(Struct, frozen=True):
    dialect: Dialect = OPENTOFU
    state: State = None
    objects: dict = {}
    """The remote's."""
    harms: frozenset = frozenset()
    """Those of the apply that led here."""

    def load(self, files):
        files = {"main.tf": files} if isinstance(files, str) else files
        sources = {name: SourceFile(name, text) for name, text in files.items()}
        return load(HERE, self.dialect, Diagnostics(), sources)

    def plan(self, files, **options):
        return self._plan(self.load(files), PlanOptions(**options), Rearrangement())

    def _plan(self, configuration, options, rearrangement):
        planner = Planner(
            configuration=configuration,
            options=options,
            inputs=_INPUTS,
            rearrangement=rearrangement,
            **_surroundings(Remote(self.objects)),
        )
        plan = asyncio.run(planner.plan(self.state or State()))
        planner.diagnostics.raise_errors()
        return plan

    def review(self, plan, facts=None, *, runs_safe_order=True, replanned=None):
        """`replanned` collects the plans that were made with moved state entries."""
        replanned = [] if replanned is None else replanned

        def replan(asked):
            replanned.append(self._plan(plan.configuration, plan.options, asked))
            return replanned[-1]

        def trial(moves):
            moved = self._plan(plan.configuration, PlanOptions(), Rearrangement(moves=moves))
            return {change.address: change.action for change in moved.changes}

        facts = facts or KnownFacts()
        return Reviewer(
            facts=facts, runs_safe_order=runs_safe_order, trial=trial, replan=replan
        ).review(plan)

    def apply(self, plan, order, rank=int, **behaviour):
        """The world afterwards. `rank` chooses the interleaving, from the positions of steps."""
        remote = Remote(self.objects, **behaviour)
        surroundings = _surroundings(remote)
        providers = surroundings.pop("providers")
        applier = Applier(plan=plan, order=order, **surroundings)
        with patch("ordino.engine.apply.execution.run_in_order", _one_at_a_time(order, rank)):
            state = asyncio.run(applier.apply(_Unsaved(), providers)).state
        if not behaviour:
            applier.diagnostics.raise_errors()
        after = replace(self, state=state, objects=remote.objects)
        there = {"read", *remote.objects}
        lost = {
            Harm("lost", fields["name"])
            for at, fields in after.entries().items()
            if not at.deposed and fields["serial"] not in there
        }
        return replace(after, harms=frozenset(remote.harms | lost))

    def after(self, files, **behaviour):
        """Plans, and applies in the reference's order."""
        review = self.review(self.plan(files), runs_safe_order=False)
        return self.apply(review.plan, review.order, **behaviour)

    def entries(self):
        return {at: json.loads(each.attributes) for at, each in self.state.objects.items()}
