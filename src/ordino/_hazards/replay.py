"""Evaluates a configuration again over a finished plan, ours or another tool's."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ordino._addresses import Instance
from ordino._changes import Plan
from ordino._config import argument_expressions
from ordino._diagnostics import DiagnosticError, Diagnostics, Severity
from ordino._foreign import stored_value as untyped_value
from ordino._hcl import evaluate
from ordino._lifecycle import decode_stored
from ordino._scope import Scope, UpstreamError
from ordino._state import StoredObject
from ordino._values import Value

_FAILURES = (DiagnosticError, UpstreamError)


class Replay:
    """What cannot be evaluated here, such as a file that is elsewhere, simply gives nothing."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._scope = Scope(
            plan.configuration, plan.inputs, Diagnostics(), condition_severity=Severity.WARNING
        )
        objects = self._scope.objects
        changed = {change.object for change in plan.changes}
        for address, stored in plan.prior_state.objects.items():
            if not address.deposed and address not in changed:
                objects.put(address.instance, partial(stored_value, plan, address.instance, stored))
        for change in plan.changes:
            if not change.after.is_null and not change.deposed:
                objects.put_planned(change.address, change.after)

    def suppose(self, values: dict[Instance, Value]) -> None:
        """From now on, these instances have these values."""
        self._scope.forget()
        for instance, value in values.items():
            self._scope.objects.put(instance, value)

    def argument(self, instance: Instance, name: str) -> list[Value]:
        """The value of each expression that feeds an argument or a kind of nested block."""
        return list(self._argument(instance, name))

    def _argument(self, instance: Instance, name: str) -> Iterator[Value]:
        block = self._plan.configuration.block(instance.block)
        for expression in argument_expressions(block.body, name) if block else ():
            with suppress(*_FAILURES):
                yield evaluate(expression, self._scope.instance_context(instance))


def stored_value(plan: Plan, instance: Instance, stored: StoredObject) -> Value:
    resource = instance.resource
    schema = plan.schemas.get((stored.provider.source, resource.mode, resource.type))
    if schema:
        return decode_stored(stored, schema)
    return untyped_value(stored)
