"""Keeps an output from naming an object that is gone, should the apply be cut short.

Outputs are saved at the end of an apply. A kill between the destroy of a VPC and that end would
leave its id in the state, for other roots to build on. So before the destroy, such an output gets
its new value, or is taken out until the end. A reader that finds none fails, and harms nothing.
"""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from ordino.base.addresses import Mode, ObjectAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.base.digraph import reach
from ordino.base.estate_addresses import root_of
from ordino.engine.apply import RootApply
from ordino.engine.changes import Action, Plan, PlanMode
from ordino.engine.estate.handover import Handover
from ordino.engine.estate.links import read_roots
from ordino.engine.estate.outputs import strings_in
from ordino.engine.lifecycle.schemaless_values import untyped_value
from ordino.engine.scope import UpstreamError, store_output
from ordino.external.state import StoredOutput
from ordino.language.values import Value, is_wholly_known

_NAMING = ("id", "arn", "name", "self_link")


class Withdrawal:
    def __init__(
        self, plan: Plan, begun: Callable[[str], Awaitable[RootApply]], handover: Handover
    ) -> None:
        self._plan, self._begun, self._handover = plan, begun, handover
        self._reads = read_roots(plan.configuration)
        self._by_text: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for root, part in plan.parts.items():
            for state in () if part.is_left_out else (part.previous_state, part.prior_state):
                for name, output in state.outputs.items():
                    for text in strings_in(output.value):
                        self._by_text[text].add((root, name))

    @asynccontextmanager
    async def around(self, doomed: ObjectAddress, value: Value) -> AsyncIterator[None]:
        """For the destroy of an object. If that fails, what was taken out comes back."""
        owner = root_of(doomed)
        named = _names(value) & self._by_text.keys()
        # A name that its successor has too goes on meaning something.
        texts = {text for text in named if await self._bearers(owner, text) == 1}
        naming = sorted({each for text in texts for each in self._by_text[text]})
        taken = [
            (root, name, output)
            for root, name in naming
            if owner in reach([root], self._reads.__getitem__)
            if (output := await self._withdraw(root, name, texts))
        ]
        try:
            yield
        except DiagnosticError:
            if all([await self._bearers(owner, text) for text in texts]):
                for root, name, output in taken:
                    (await self._begun(root)).state.outputs.setdefault(name, output)
            raise

    async def _bearers(self, root: str, text: str) -> int:
        """How many objects in a root's state go by this name."""
        objects = (await self._begun(root)).state.objects.items()
        managed = (each for at, each in objects if at.instance.resource.mode is Mode.MANAGED)
        word = max(re.findall(rb"\w*", text.encode()), key=len)  # JSON may escape the rest.
        likely = (e for e in managed if isinstance(e.attributes, bytes) and word in e.attributes)
        return sum(text in _names(untyped_value(each)) for each in likely)

    async def _withdraw(self, root: str, name: str, texts: set[str]) -> StoredOutput | None:
        begun = await self._begun(root)
        output = begun.state.outputs.get(name)
        if output and not texts.isdisjoint(strings_in(output.value)):
            successor = await self._successor(begun, root, name)
            if successor and is_wholly_known(successor) and texts.isdisjoint(strings_in(successor)):
                store_output(begun.state, name, successor)
            else:
                begun.state.outputs.pop(name, None)
        # A destroy of this root may be under way, and its mark must stay until the last save.
        begun.save(replace(begun.state, is_destroying=True))
        return output

    async def _successor(self, begun: RootApply, root: str, name: str) -> Value | None:
        planned = (each for each in begun.plan.outputs if each.action is not Action.DELETE)
        if self._plan.options.mode is not PlanMode.DESTROY and any(o.name == name for o in planned):
            with suppress(UpstreamError):
                return await self._handover.value(root, name)
        return None


def _names(value: Value) -> set[str]:
    entries = value.entries if isinstance(value.data, dict) else {}
    return {text for name in _NAMING if name in entries for text in strings_in(entries[name])}
