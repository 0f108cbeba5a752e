"""The provider that needs no plugin: `terraform_data` and `terraform_remote_state`."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from ordino.base.addresses import Instance, Mode
from ordino.base.diagnostics import DiagnosticError, Severity, error
from ordino.external.providers.interface import Answer, Departing, Lease, Problem, RemoteObject
from ordino.language.schema import AttributeSchema, BlockSchema, FunctionSchema, ResourceSchema
from ordino.language.values import (
    DYNAMIC,
    STRING,
    MapType,
    ObjectType,
    Refinements,
    Value,
    from_json,
    null,
    object_of,
    same,
    string,
    unknown,
    unmark_deep,
)

ReadOutputs = Callable[[str, Value, str, Instance | None], Mapping[str, Value] | None]
"""From a backend's type, its settings and a workspace to that state's outputs, if it exists.

The last argument is the data source that reads them, since each may have a key of its own.
"""

_DATA = BlockSchema(
    {
        "id": AttributeSchema(STRING, computed=True),
        "input": AttributeSchema(DYNAMIC, optional=True),
        "output": AttributeSchema(DYNAMIC, computed=True),
        "triggers_replace": AttributeSchema(DYNAMIC, optional=True),
    }
)
_REMOTE_STATE = BlockSchema(
    {
        "backend": AttributeSchema(STRING, required=True),
        "config": AttributeSchema(DYNAMIC, optional=True),
        "defaults": AttributeSchema(DYNAMIC, optional=True),
        "outputs": AttributeSchema(DYNAMIC, computed=True),
        "workspace": AttributeSchema(STRING, optional=True),
    }
)
_TYPES: dict[Mode, dict[str, ResourceSchema]] = {
    Mode.MANAGED: {"terraform_data": ResourceSchema(_DATA)},
    Mode.DATA: {"terraform_remote_state": ResourceSchema(_REMOTE_STATE)},
    Mode.EPHEMERAL: {},
}
_NULL_RESOURCE = ObjectType({"id": STRING, "triggers": MapType(STRING)})
_NOT_ASKED = "its schema does not offer this"
_NEW_ID = unknown(STRING, refinements=Refinements(not_null=True))


class BuiltInSchema:
    configuration = BlockSchema()
    plans_destroys = False
    moves = True
    meta = None
    function_names: Collection[str] = ()
    """Its functions are among the language's own."""

    def function(self, name: str) -> FunctionSchema:
        raise KeyError(name)

    def type_names(self, mode: Mode) -> Collection[str]:
        return _TYPES[mode].keys()

    def resource(self, mode: Mode, type_name: str) -> ResourceSchema | None:
        return _TYPES[mode].get(type_name)


def _identical(before: Value, after: Value) -> bool:
    """A change of type alone counts, also between two nulls."""
    return before.type == after.type and same(before, after)


def _random_id() -> str:
    digits = os.urandom(16).hex()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _failure(block: BlockSchema, *problems: Problem) -> Answer:
    return Answer(RemoteObject(null(block.type)), problems)


def _entries(value: Value) -> Mapping[str, Value]:
    return {} if value.is_null else value.entries


class BuiltInProvider:
    schema = BuiltInSchema()

    def __init__(self, read_outputs: ReadOutputs) -> None:
        self._read_outputs = read_outputs

    async def validate_configuration(self, config: Value) -> tuple[Problem, ...]:
        return ()

    async def configure(self, config: Value) -> tuple[Problem, ...]:
        return ()

    async def validate(self, mode: Mode, type_name: str, config: Value) -> tuple[Problem, ...]:
        if mode is Mode.MANAGED:
            return tuple(
                Problem(
                    Severity.ERROR,
                    f'"{name}" attribute is read-only',
                    "Its value is decided during the apply. Remove the argument.",
                    (name,),
                )
                for name in ("id", "output")
                if not config.entries[name].is_null
            )
        titles = {"config": "Invalid backend configuration", "defaults": "Invalid default values"}
        return tuple(
            Problem(Severity.ERROR, title, f"Write {name} as an object: {{ name = … }}.", (name,))
            for name, title in titles.items()
            if (given := config.entries[name].type) is not DYNAMIC
            and not isinstance(given, ObjectType | MapType)
        )

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        reason = "they are in the flat form, which this type never had"
        if isinstance(attributes, bytes):
            try:
                return Answer(RemoteObject(from_json(attributes, _DATA.type)))
            except ValueError as failure:
                reason = str(failure)
        detail = f"The attributes in the state are not those of a {type_name}: {reason}."
        return _failure(_DATA, Problem(Severity.ERROR, "Invalid resource state", detail))

    async def upgrade_identity(self, type_name: str, version: int, identity: bytes) -> Answer:
        """No built-in type has an identity, so a stored one is dropped."""
        return Answer(RemoteObject(null()))

    async def read(self, type_name: str, current: RemoteObject) -> Answer:
        return Answer(RemoteObject(current.value))

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value
    ) -> Answer:
        if proposed.is_null:
            return Answer(RemoteObject(proposed))
        before, after = _entries(prior.value), dict(proposed.entries)
        given = after["input"]
        replaced = bool(before) and not _identical(
            before["triggers_replace"], after["triggers_replace"]
        )
        if replaced or not before:
            after["id"] = _NEW_ID
            after["output"] = given if given.is_null else unknown(given.type)
        elif not _identical(before["input"], given):
            after["output"] = unknown(given.type)
        causes = (("triggers_replace",),) if replaced else ()
        return Answer(RemoteObject(object_of(after)), requires_replace=causes)

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value
    ) -> Answer:
        if planned.value.is_null:
            return Answer(RemoteObject(planned.value))
        after = dict(planned.value.entries)
        if not after["output"].is_known:
            after["output"] = after["input"]
        if not after["id"].is_known:
            after["id"] = string(_random_id())
        return Answer(RemoteObject(object_of(after)))

    async def read_data(
        self, type_name: str, config: Value, reader: Instance | None = None
    ) -> Answer:
        if problems := await self.validate(Mode.DATA, type_name, config):
            return _failure(_REMOTE_STATE, *problems)
        given = config.entries
        try:
            stored = self._stored_outputs(
                given["backend"], given["config"], given["workspace"], reader
            )
        except DiagnosticError as failure:
            found = [Problem(d.severity, d.summary, d.detail) for d in failure.diagnostics]
            return _failure(_REMOTE_STATE, *found)
        defaults = null() if given["defaults"].is_null else given["defaults"]
        outputs = unmark_deep(object_of({**_entries(defaults), **stored}))
        return Answer(RemoteObject(object_of({**given, "defaults": defaults, "outputs": outputs})))

    def _stored_outputs(
        self, backend: Value, settings: Value, workspace: Value, reader: Instance | None
    ) -> Mapping[str, Value]:
        if backend.is_null:
            raise error("Invalid backend configuration", 'Name a backend, such as "local".')
        name = "default" if workspace.is_null else workspace.data
        outputs = self._read_outputs(backend.data, object_of(_entries(settings)), name, reader)
        if outputs is None:
            raise error(
                "Unable to find remote state",
                "That backend holds no state for this workspace. Check config and workspace, "
                "and apply the other configuration first.",
            )
        return outputs

    async def import_object(self, type_name: str, id: str | None, identity: Value | None) -> Answer:
        return Answer(
            RemoteObject(object_of({**_DATA.empty_value().entries, "id": string(id or "")}))
        )

    async def move(self, type_name: str, old: Departing) -> Answer:
        source = old.provider.namespace, old.provider.type, old.type_name
        if source == ("hashicorp", "null", "null_resource") and isinstance(old.attributes, bytes):
            with suppress(ValueError):
                was = from_json(old.attributes, _NULL_RESOURCE).entries
                # The configuration will write the triggers as an object, and types must agree.
                triggers = null() if was["triggers"].is_null else object_of(was["triggers"].entries)
                taken = {"id": was["id"], "triggers_replace": triggers}
                return Answer(RemoteObject(object_of({**_DATA.empty_value().entries, **taken})))
        detail = f"Only a null_resource can become a {type_name}."
        return _failure(_DATA, Problem(Severity.ERROR, "Unsupported source for a move", detail))

    async def open(self, type_name: str, config: Value) -> tuple[Answer, Lease]:
        raise AssertionError(_NOT_ASKED)

    async def renew(self, type_name: str, lease: Lease) -> tuple[tuple[Problem, ...], Lease]:
        raise AssertionError(_NOT_ASKED)

    async def release(self, type_name: str, lease: Lease) -> tuple[Problem, ...]:
        raise AssertionError(_NOT_ASKED)

    def call(self, name: str, arguments: Sequence[Value]) -> Answer:
        raise AssertionError(_NOT_ASKED)

    def with_meta(self, meta: Value) -> "BuiltInProvider":
        raise AssertionError(_NOT_ASKED)

    async def close(self) -> None:
        """It holds nothing."""
