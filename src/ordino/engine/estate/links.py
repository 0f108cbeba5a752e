"""Which root reads which: a `terraform_remote_state` that names another root's backend."""

import json
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.estate_addresses import in_root, root_of
from ordino.base.root import Root
from ordino.engine.changes import Plan
from ordino.engine.lifecycle.schemaless_values import untyped_value
from ordino.engine.plan import is_remote_state
from ordino.engine.scope import Expansion, Inputs, Scope, UpstreamError
from ordino.external.backends import DEFAULT_WORKSPACE, state_place
from ordino.external.state import State
from ordino.language.config import Configuration, uses
from ordino.language.hcl import evaluate
from ordino.language.values import Value, is_wholly_known, object_of, to_json


class StateIndex:
    def __init__(self, places: Mapping[str, Hashable]) -> None:
        """`places` has the `state_place` of each root."""
        self._owners = {place: name for name, place in places.items()}

    def owner(self, reader: Root, arguments: Value) -> str | None:
        """The root whose state a `terraform_remote_state` with these arguments reads."""
        given = {
            n: v for n, v in arguments.entries.items() if n in ("backend", "config", "workspace")
        }
        if not all(map(is_wholly_known, given.values())):
            return None
        plain = json.loads(to_json(object_of(given)))
        backend, settings = plain.get("backend"), plain.get("config") or {}
        if not (isinstance(backend, str) and isinstance(settings, dict)):
            return None
        with suppress(TypeError, ValueError, AttributeError):  # Reading it will say what is wrong.
            workspace = plain.get("workspace") or DEFAULT_WORKSPACE
            return self._owners.get(state_place(reader, backend, settings, workspace))
        return None


def remote_states(
    name: str, configuration: Configuration, inputs: Inputs, state: State, index: StateIndex
) -> dict[Instance, str]:
    """Those of one root, as far as its files and its state show before it is planned.

    One that only the state still has counts too, since the objects that used it may be destroyed.
    """
    arguments = {**dict(stored_reads(state)), **dict(_written_reads(configuration, inputs))}
    owners = {at: index.owner(configuration.root, each) for at, each in arguments.items()}
    return {in_root(name, at): owner for at, owner in owners.items() if owner and owner != name}


def stored_reads(state: State) -> Iterator[tuple[Instance, Value]]:
    for address, stored in state.objects.items():
        if is_remote_state(address.instance.resource):
            with suppress(ValueError):
                yield address.instance, untyped_value(stored)


def _written_reads(
    configuration: Configuration, inputs: Inputs
) -> Iterator[tuple[Instance, Value]]:
    scope = Scope(configuration, inputs, Diagnostics())
    for path, module in configuration.modules.items():
        for resource in filter(is_remote_state, module.resources):
            written = [
                use for use in uses(module.resources[resource].body) if use.argument != "defaults"
            ]
            with suppress(DiagnosticError, UpstreamError):
                for inside in scope.module_instances(path):
                    expansion = scope.expansion(inside, resource)
                    for key in expansion.keys if isinstance(expansion, Expansion) else ():
                        instance = Instance(inside, resource, key)
                        context = scope.instance_context(instance)
                        values = {u.argument: evaluate(u.expression, context) for u in written}
                        if is_wholly_known(arguments := object_of(values)):
                            yield instance, arguments


def read_roots(estate: Configuration) -> dict[str, list[str]]:
    """For each root, those that it reads itself."""
    found: dict[str, dict[str, None]] = {name: {} for name in estate.roots}
    for instance, root in estate.remote_states.items():
        found[root_of(instance)][root] = None
    for fed in estate.fed_variables:
        found[fed.reader][fed.root] = None
    return {name: list(roots) for name, roots in found.items()}


def unlinked_states(plan: Plan) -> list[Instance]:
    """The remote states of an estate that belong to no root in it."""
    read = (*plan.prior_state.objects, *(ObjectAddress(c.address) for c in plan.changes))
    instances = {at.instance for at in read if is_remote_state(at.instance.resource)}
    return sorted(instances - plan.configuration.remote_states.keys(), key=Instance.sort_key)
