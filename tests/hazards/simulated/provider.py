"""An in-process provider for the simulated remote."""

import asyncio
import json

from hazards.simulated.kinds import KINDS
from hazards.simulated.remote import Call, RefusedError

from ordino.base.addresses import Mode
from ordino.base.diagnostics import Severity
from ordino.external.providers import Answer, Problem, RemoteObject
from ordino.language.schema import AttributeSchema, BlockSchema, ResourceSchema
from ordino.language.values import STRING, ListType, from_json, null, object_of, to_json, unknown

_COMPUTED = ("id", "serial", "secret")
_FORCING = ("name", "image", "parents")
_BLOCK = BlockSchema(
    {name: AttributeSchema(STRING, computed=True) for name in _COMPUTED}
    | {name: AttributeSchema(STRING, optional=True) for name in ("name", "image", "note")}
    | {name: AttributeSchema(ListType(STRING), optional=True) for name in ("uses", "parents")}
)
_NOTHING = RemoteObject(null(_BLOCK.type))


class _Schema:
    configuration = BlockSchema({"endpoint": AttributeSchema(STRING, optional=True)})
    plans_destroys = moves = False
    meta = None
    function_names = ()
    _resource = ResourceSchema(_BLOCK)

    def type_names(self, mode):
        return KINDS if mode is not Mode.EPHEMERAL else ()

    def resource(self, mode, type_name):
        return self._resource if type_name in self.type_names(mode) else None


def _fields(value):
    return json.loads(to_json(value, _BLOCK.type))


def _object(fields):
    own = {name: fields[name] for name in _BLOCK.attributes}
    return RemoteObject(from_json(json.dumps(own).encode(), _BLOCK.type))


class _Provider:
    schema = _Schema()

    def __init__(self, remote, latency):
        self._remote = remote
        self._latency = latency

    async def _no_problems(self, *_):
        return ()

    validate_configuration = configure = validate = close = _no_problems

    async def upgrade(self, type_name, version, attributes):
        return Answer(RemoteObject(from_json(attributes, _BLOCK.type)))

    async def read(self, type_name, current):
        known = _fields(current.value)
        try:
            fields = self._remote.find(type_name, known)
        except RefusedError as refusal:
            return Answer(current, (Problem(Severity.ERROR, str(refusal)),))
        if fields and KINDS[type_name].folds_case:  # It keeps the spelling that it asked with.
            fields = fields | {"id": known["id"], "name": known["name"]}
        return Answer(_object(fields) if fields else _NOTHING)

    async def read_data(self, type_name, config):
        return Answer(_object(_fields(config) | dict.fromkeys(_COMPUTED, "read")))

    async def plan(self, type_name, prior, proposed, config):
        if prior.value.is_null:
            fresh = dict.fromkeys(_COMPUTED, unknown(STRING))
            return Answer(RemoteObject(object_of({**proposed.entries, **fresh})))
        before, after = prior.value.entries, proposed.entries
        forcing = [name for name in _FORCING if before[name] != after[name]]
        if "name" in forcing and KINDS[type_name].renames:
            forcing.remove("name")
            if KINDS[type_name].is_named:
                proposed = object_of({**after, "id": unknown(STRING)})
        return Answer(RemoteObject(proposed), requires_replace=tuple((name,) for name in forcing))

    async def apply(self, type_name, prior, planned, config):
        before, after = _fields(prior), None
        if not planned.value.is_null:
            after = _fields(config) | {name: before and before[name] for name in _COMPUTED}
        if self._latency:
            await asyncio.sleep(self._latency(Call.of(before, after)))
        try:
            fields = self._remote.apply(type_name, before, after)
        except RefusedError as refusal:
            return Answer(RemoteObject(prior), (Problem(Severity.ERROR, str(refusal)),))
        return Answer(_object(fields) if fields else _NOTHING)


class Providers:
    """Stands in for the pool of plugins. `latency` gives the seconds before a call takes effect."""

    def __init__(self, remote, latency=None):
        self._provider = _Provider(remote, latency)

    async def schema(self, source):
        return self._provider.schema

    async def start(self, source):
        return self._provider

    start_to_configure = start
