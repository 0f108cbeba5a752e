"""A plugin as a `Provider`: values to messages and back."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain, repeat

from ordino._addresses import Mode
from ordino._diagnostics import Severity
from ordino._providers.connection import Connection, read_path, read_problems
from ordino._providers.interface import Answer, Departing, Lease, Problem, RemoteObject
from ordino._providers.relay import Relay
from ordino._providers.schemas import PluginSchema
from ordino._providers.wire import Message
from ordino._values import Codec, Type, Value, from_json, null

_CLIENT = {"write_only": True}
_NULL = {"msgpack": b"\xc0"}
_DEFERRED = Problem(
    Severity.ERROR,
    "Provider deferred changes when Ordino did not allow deferrals",
    "The provider put this object off, probably because its own configuration is not known yet. "
    "Apply what that configuration refers to first, with -target.",
)

_SEVERAL = Problem(
    Severity.ERROR,
    "Multiple import states not supported",
    "The provider answered with several objects, and an import gives an address to only one.",
)


class _Form:
    """How the values of one type travel."""

    def __init__(self, name: str, type: Type, connection: Connection | Relay) -> None:
        self._name = name
        self._type = type
        self._codec = Codec(type)
        self._connection = connection

    def write(self, value: Value) -> dict[str, bytes]:
        return {"msgpack": self._codec.encode(value)}

    def read(self, found: Message) -> Value:
        try:
            if data := found.msgpack:
                return self._codec.decode(data)
            return from_json(found.json, self._type) if found.json else null(self._type)
        except ValueError as failure:
            what = f"Its value for {self._name} does not fit its own schema: {failure}"
            raise self._connection.nonsense(what) from None


class _TypeForms:
    """The forms of a resource type's values and identities."""

    def __init__(self, value: _Form, identity: _Form | None) -> None:
        self.write = value.write
        self.read = value.read
        self._identity = identity

    def write_identity(self, identity: Value | None) -> object:
        if self._identity is None or identity is None or identity.is_null:
            return None
        return {"data": self._identity.write(identity)}

    def read_identity(self, reply: Message) -> Value | None:
        if self._identity is None or not reply.HasField("identity"):
            return None
        identity = self._identity.read(reply.identity.data)
        return None if identity.is_null else identity

    def read_object(self, reply: Message) -> RemoteObject:
        return RemoteObject(self.read(reply.value), reply.private, self.read_identity(reply))


def _problems_or_deferral(reply: Message) -> tuple[Problem, ...]:
    problems = read_problems(reply)
    return (*problems, _DEFERRED) if reply.HasField("deferred") else problems


def _stored(attributes: bytes | Mapping[str, str]) -> dict[str, object]:
    if isinstance(attributes, bytes):
        return {"json": attributes}
    return {"flat": [{"key": k, "value": v.encode()} for k, v in attributes.items()]}


def _lease(reply: Message) -> Lease:
    due = reply.renew_at.seconds + reply.renew_at.nanos / 1e9
    return Lease(reply.private, due if reply.HasField("renew_at") else None)


class PluginProvider:
    def __init__(self, connection: Connection | Relay, schema: PluginSchema, version: str) -> None:
        self.schema = schema
        self._connection = connection
        self._call = connection.call
        self._version = version
        self._meta = _NULL if schema.meta else None
        self._configuration = _Form("its configuration", schema.configuration.type, connection)
        self._known_forms: dict[tuple[Mode, str], _TypeForms] = {}

    def _forms(self, type_name: str, mode: Mode = Mode.MANAGED) -> _TypeForms:
        forms = self._known_forms.get((mode, type_name))
        if forms is None:
            schema, connection = self.schema.resource(mode, type_name), self._connection
            assert schema, f"the provider has no {type_name}"
            identity = None
            if schema.identity:
                identity = _Form(
                    f"the identity of {type_name}", schema.identity.block.type, connection
                )
            forms = _TypeForms(_Form(type_name, schema.block.type, connection), identity)
            self._known_forms[mode, type_name] = forms
        return forms

    async def validate_configuration(self, config: Value) -> tuple[Problem, ...]:
        written = self._configuration.write(config)
        return read_problems(await self._call("ValidateProviderConfig", config=written))

    async def configure(self, config: Value) -> tuple[Problem, ...]:
        reply = await self._call(
            "ConfigureProvider",
            version=self._version,
            config=self._configuration.write(config),
            client=_CLIENT,
        )
        return read_problems(reply)

    async def validate(self, mode: Mode, type_name: str, config: Value) -> tuple[Problem, ...]:
        written = self._forms(type_name, mode).write(config)
        if mode is Mode.DATA:
            call = self._call("ValidateDataResourceConfig", type_name=type_name, config=written)
        elif mode is Mode.EPHEMERAL:
            call = self._call(
                "ValidateEphemeralResourceConfig", type_name=type_name, config=written
            )
        else:
            call = self._call(
                "ValidateResourceConfig", type_name=type_name, config=written, client=_CLIENT
            )
        return read_problems(await call)

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        reply = await self._call(
            "UpgradeResourceState", type_name=type_name, version=version, stored=_stored(attributes)
        )
        return Answer(RemoteObject(self._forms(type_name).read(reply.value)), read_problems(reply))

    async def upgrade_identity(self, type_name: str, version: int, identity: bytes) -> Answer:
        reply = await self._call(
            "UpgradeResourceIdentity",
            type_name=type_name,
            version=version,
            stored={"json": identity},
        )
        upgraded = self._forms(type_name).read_identity(reply)
        return Answer(RemoteObject(upgraded or null()), read_problems(reply))

    async def read(self, type_name: str, current: RemoteObject) -> Answer:
        forms = self._forms(type_name)
        reply = await self._call(
            "ReadResource",
            type_name=type_name,
            current=forms.write(current.value),
            private=current.private,
            meta=self._meta,
            client=_CLIENT,
            identity=forms.write_identity(current.identity),
        )
        return Answer(forms.read_object(reply), _problems_or_deferral(reply))

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value
    ) -> Answer:
        if proposed.is_null and not self.schema.plans_destroys:
            return Answer(RemoteObject(proposed, prior.private, prior.identity))
        forms = self._forms(type_name)
        reply = await self._call(
            "PlanResourceChange",
            type_name=type_name,
            prior=forms.write(prior.value),
            proposed=forms.write(proposed),
            config=forms.write(config),
            private=prior.private,
            meta=self._meta,
            client=_CLIENT,
            identity=forms.write_identity(prior.identity),
        )
        causes = tuple([read_path(path) for path in reply.requires_replace])
        return Answer(forms.read_object(reply), _problems_or_deferral(reply), causes, reply.legacy)

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value
    ) -> Answer:
        forms = self._forms(type_name)
        reply = await self._call(
            "ApplyResourceChange",
            type_name=type_name,
            prior=forms.write(prior),
            planned=forms.write(planned.value),
            config=forms.write(config),
            private=planned.private,
            meta=self._meta,
            identity=forms.write_identity(planned.identity),
        )
        return Answer(forms.read_object(reply), read_problems(reply), (), reply.legacy)

    async def read_data(self, type_name: str, config: Value) -> Answer:
        forms = self._forms(type_name, Mode.DATA)
        reply = await self._call(
            "ReadDataSource",
            type_name=type_name,
            config=forms.write(config),
            meta=self._meta,
            client=_CLIENT,
        )
        return Answer(RemoteObject(forms.read(reply.value)), _problems_or_deferral(reply))

    async def import_object(self, type_name: str, id: str | None, identity: Value | None) -> Answer:
        forms = self._forms(type_name)
        reply = await self._call(
            "ImportResourceState",
            type_name=type_name,
            id=id,
            client=_CLIENT,
            identity=forms.write_identity(identity),
        )
        problems = _problems_or_deferral(reply)
        if len(reply.objects) > 1:
            problems += (_SEVERAL,)
        found = forms.read_object(reply.objects[0]) if len(reply.objects) == 1 else None
        return Answer(found or RemoteObject(null()), problems)

    async def move(self, type_name: str, old: Departing) -> Answer:
        reply = await self._call(
            "MoveResourceState",
            old_provider=str(old.provider),
            old_type_name=old.type_name,
            version=old.version,
            stored=_stored(old.attributes),
            type_name=type_name,
            private=old.private,
            identity=_stored(old.identity) if old.identity else None,
            identity_version=old.identity_version,
        )
        return Answer(self._forms(type_name).read_object(reply), read_problems(reply))

    async def open(self, type_name: str, config: Value) -> tuple[Answer, Lease]:
        forms = self._forms(type_name, Mode.EPHEMERAL)
        reply = await self._call(
            "OpenEphemeralResource", type_name=type_name, config=forms.write(config), client=_CLIENT
        )
        answer = Answer(RemoteObject(forms.read(reply.value)), _problems_or_deferral(reply))
        return answer, _lease(reply)

    async def renew(self, type_name: str, lease: Lease) -> tuple[tuple[Problem, ...], Lease]:
        reply = await self._call(
            "RenewEphemeralResource", type_name=type_name, private=lease.private
        )
        return read_problems(reply), _lease(reply)

    async def release(self, type_name: str, lease: Lease) -> tuple[Problem, ...]:
        call = self._call("CloseEphemeralResource", type_name=type_name, private=lease.private)
        return read_problems(await call)

    def call(self, name: str, arguments: Sequence[Value]) -> Answer:
        schema, connection = self.schema.function(name), self._connection
        parameters = chain(schema.parameters, repeat(schema.variadic) if schema.variadic else ())
        written = [
            _Form(name, parameter.type, connection).write(argument)
            for parameter, argument in zip(parameters, arguments, strict=False)
        ]
        reply = connection.call_now("CallFunction", name=name, arguments=written)
        if reply.HasField("refusal"):
            path = (reply.refusal.argument,) if reply.refusal.HasField("argument") else ()
            problem = Problem(Severity.ERROR, reply.refusal.text, path=path)
            return Answer(RemoteObject(null()), (problem,))
        return Answer(RemoteObject(_Form(name, schema.result, connection).read(reply.value)))

    def with_meta(self, meta: Value) -> "PluginProvider":
        assert self.schema.meta is not None
        view = copy(self)
        view._meta = _Form("provider_meta", self.schema.meta.type, self._connection).write(meta)
        return view

    async def stop(self) -> None:
        await self._connection.stop()

    async def close(self) -> None:
        await self._connection.close()
