"""Evaluates a configuration again over a finished plan, ours or another tool's.

A plan records results, and not how they came about. Given `b.name = a.id`, it says that `b.name`
is unknown, but not that it waits for `a`. Evaluating the expression again, with the plan's own
values for the objects, brings that back without any provider. Keeping every intermediate value in
the plan would save this work, but another tool's plan would still lack them.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ordino.base.addresses import Instance, Mode, ModulePath
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Severity
from ordino.engine.changes import Action, Change, Plan
from ordino.engine.lifecycle import decode_stored, stored_provider_key
from ordino.engine.lifecycle.schemaless_values import untyped_value
from ordino.engine.run.provider_keys import provider_key
from ordino.engine.scope import Scope, UpstreamError
from ordino.external.state import StoredObject
from ordino.language.config import argument_expressions
from ordino.language.hcl import evaluate
from ordino.language.values import Value, unknown

_FAILURES = (DiagnosticError, UpstreamError)


class Replay:
    """What cannot be evaluated here, such as a file that is elsewhere, simply gives nothing."""

    def __init__(self, plan: Plan, *, only_planned: bool = False) -> None:
        """With `only_planned`, a resource that a failed plan did not reach is unknown."""
        self._plan = plan
        # An ephemeral variable is not saved.
        unsaved = dict.fromkeys(plan.configuration.root_module.variables, unknown())
        inputs = replace(plan.inputs, variables={**unsaved, **plan.inputs.variables})
        self.scope = Scope(
            plan.configuration, inputs, Diagnostics(), condition_severity=Severity.WARNING
        )
        objects = self.scope.objects
        changed = {change.object for change in plan.changes}
        for address, stored in plan.prior_state.objects.items():
            is_wanted = not only_planned or address.instance.resource.mode is Mode.DATA
            if is_wanted and not address.deposed and address not in changed:
                objects.put(address.instance, partial(self._readable, address.instance, stored))
        for change in plan.changes:
            if not change.after.is_null and not change.deposed:
                objects.put_planned(change.address, change.after)
        for instance, read in plan.planned_reads.items():
            objects.put(instance, read.value)

    def _readable(self, instance: Instance, stored: StoredObject) -> Value:
        try:
            return stored_value(self._plan, instance, stored)
        except ValueError:
            return unknown()

    def suppose(self, values: dict[Instance, Value]) -> None:
        """From now on, these instances have these values."""
        self.scope.forget()
        for instance, value in values.items():
            self.scope.objects.put(instance, value)

    def argument(self, instance: Instance, name: str) -> list[Value]:
        """The value of each expression that feeds an argument or a kind of nested block."""
        return list(self._argument(instance, name))

    def given(self, call: ModulePath, name: str) -> list[Value | None]:
        """What each instance of a call passes for a variable, with None where that is not known."""
        argument = self._plan.configuration.call(call).arguments.get(name)
        if argument is None:
            return []
        with suppress(*_FAILURES):
            if instances := self.scope.module_instances(call):
                return [
                    evaluate(argument.expression, self.scope.call_context(m)) for m in instances
                ]
        return [None]

    def provider_key(self, change: Change) -> str | None:
        """Which instance of a provider with `for_each` serves it, by its block or the state."""
        if change.action in (Action.CREATE, Action.UPDATE, Action.REPLACE):
            with suppress(*_FAILURES):
                return provider_key(self.scope, change.address, change.provider, None)
        stored = self._plan.prior_state.objects.get(change.object)
        return stored_provider_key(stored) if stored else None

    def _argument(self, instance: Instance, name: str) -> Iterator[Value]:
        block = self._plan.configuration.block(instance.block)
        for expression in argument_expressions(block.body, name) if block else ():
            with suppress(*_FAILURES):
                yield evaluate(expression, self.scope.instance_context(instance))


def stored_value(plan: Plan, instance: Instance, stored: StoredObject) -> Value:
    schema = plan.schema(instance, stored.provider.source)
    if schema:
        return decode_stored(stored, schema)
    return untyped_value(stored)
