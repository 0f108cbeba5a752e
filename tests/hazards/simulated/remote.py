"""A remote service with the rules that make order matter, and an in-process provider for it."""

import json
from collections import defaultdict
from itertools import count

from msgspec import Struct

from ordino._addresses import Mode
from ordino._diagnostics import Severity
from ordino._hazards.facts import Claim, InUse, SecondCreate, TypeFacts
from ordino._providers import Answer, Problem, RemoteObject
from ordino._schema import AttributeSchema, BlockSchema, ResourceSchema
from ordino._values import STRING, ListType, from_json, null, object_of, to_json, unknown

REFUSED, TAKES_OVER = SecondCreate.REFUSED, SecondCreate.TAKES_OVER


class Kind(Struct, frozen=True):
    second_create: SecondCreate | None = None
    """What becomes of a create whose name is taken. Without a rule, both objects exist."""
    guarded: bool = False
    """Whether a delete is refused while another object points to this one."""
    is_named: bool = False
    """Whether its id is its name, which gives it away even without facts."""
    holds_data: bool = False

    @property
    def facts(self):
        rule = self.second_create
        return TypeFacts(
            claims=(Claim(attributes=("name",), second_create=rule),) if rule else (),
            delete_in_use=InUse.REFUSED if self.guarded else InUse.ALLOWED,
            holds_data=self.holds_data,
            in_place=("note", "uses"),
        )


KINDS = {
    "sim_plain": Kind(),
    "sim_guarded": Kind(guarded=True),
    "sim_unique": Kind(REFUSED),
    "sim_named": Kind(REFUSED, is_named=True),
    "sim_strict": Kind(REFUSED, guarded=True),
    "sim_upsert": Kind(TAKES_OVER, is_named=True),
    "sim_store": Kind(REFUSED, is_named=True, holds_data=True),
}
_COMPUTED = ("id", "serial")
_FORCING = ("name", "image", "parents")
_BLOCK = BlockSchema(
    {name: AttributeSchema(STRING, computed=True) for name in _COMPUTED}
    | {name: AttributeSchema(STRING, optional=True) for name in ("name", "image", "note")}
    | {name: AttributeSchema(ListType(STRING), optional=True) for name in ("uses", "parents")}
)
_NOTHING = RemoteObject(null(_BLOCK.type))


class Harm(Struct, frozen=True, order=True):
    what: str
    """`in use`, `duplicate`, `lost`, or `cycle` for a plan that cannot be ordered."""
    name: str = ""


class RefusedError(Exception):
    pass


def pointers(fields):
    return [*(fields["uses"] or ()), *(fields["parents"] or ())]


class Remote:
    """Unless it `refuses`, it only notes what it would refuse, so that no harm hides the next."""

    def __init__(self, objects=(), *, refuses=False, outages=()):
        self.objects = dict(objects)
        """Each one's fields, by its serial."""
        self._by_name = defaultdict(list)
        """The serials that have had each type and name."""
        for serial, fields in self.objects.items():
            self._by_name[fields["type"], fields["name"]].append(serial)
        self.harms = set()
        self._refuses = refuses
        self._outages = outages
        """The numbers of the calls that fail for no reason."""
        self._calls = count()
        self._serials = count(1 + max((int(each[1:]) for each in self.objects), default=0))

    def apply(self, type_name, before, after):
        if next(self._calls) in self._outages:
            raise RefusedError("outage")
        if after is None:
            return self._delete(KINDS[type_name], before)
        fields = after if before else self._identified(type_name, after)
        if not before or fields["serial"] in self.objects:
            self.objects[fields["serial"]] = fields | {"type": type_name}
        return fields

    def _identified(self, type_name, fields):
        kind, name = KINDS[type_name], fields["name"]
        serial = f"#{next(self._serials)}"
        namesakes = self._by_name[type_name, name]
        if other := next((each for each in namesakes if each in self.objects), None):
            if kind.second_create is REFUSED:
                self._object_to("duplicate", name)
            elif kind.second_create is TAKES_OVER:
                serial = other
        namesakes.append(serial)
        return fields | {"serial": serial, "id": name if kind.is_named else f"id{serial}"}

    def _delete(self, kind, fields):
        if kind.guarded and any(fields["id"] in pointers(each) for each in self.objects.values()):
            self._object_to("in use", fields["name"])
        self.objects.pop(fields["serial"], None)

    def _object_to(self, what, name):
        self.harms.add(Harm(what, name))
        if self._refuses:
            raise RefusedError(what)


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

    def __init__(self, remote):
        self._remote = remote

    async def _no_problems(self, *_):
        return ()

    validate_configuration = configure = validate = close = _no_problems

    async def upgrade(self, type_name, version, attributes):
        return Answer(RemoteObject(from_json(attributes, _BLOCK.type)))

    async def read(self, type_name, current):
        fields = self._remote.objects.get(current.value.entries["serial"].data)
        return Answer(_object(fields) if fields else _NOTHING)

    async def read_data(self, type_name, config):
        return Answer(_object(_fields(config) | dict.fromkeys(_COMPUTED, "read")))

    async def plan(self, type_name, prior, proposed, config):
        if prior.value.is_null:
            fresh = dict.fromkeys(_COMPUTED, unknown(STRING))
            return Answer(RemoteObject(object_of({**proposed.entries, **fresh})))
        before, after = prior.value.entries, proposed.entries
        forcing = tuple((name,) for name in _FORCING if before[name] != after[name])
        return Answer(RemoteObject(proposed), requires_replace=forcing)

    async def apply(self, type_name, prior, planned, config):
        before, after = _fields(prior), None
        if not planned.value.is_null:
            after = _fields(config) | {name: before and before[name] for name in _COMPUTED}
        try:
            fields = self._remote.apply(type_name, before, after)
        except RefusedError as refusal:
            return Answer(RemoteObject(prior), (Problem(Severity.ERROR, str(refusal)),))
        return Answer(_object(fields) if fields else _NOTHING)


class Providers:
    """Stands in for the pool of plugins."""

    def __init__(self, remote):
        self._provider = _Provider(remote)

    async def schema(self, source):
        return self._provider.schema

    async def start(self, source):
        return self._provider
