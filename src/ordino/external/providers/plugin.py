"""A plugin as a `Provider`: values to messages and back."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain, repeat

from ordino.base.addresses import Mode
from ordino.base.diagnostics import Severity
from ordino.external.providers.connection import Caller, invalid_answer, read_path, read_problems
from ordino.external.providers.interface import Answer, Departing, Lease, Problem, RemoteObject
from ordino.external.providers.protocol import calls_pb2 as pb
from ordino.external.providers.protocol import methods
from ordino.external.providers.schemas import PluginSchema
from ordino.language.values import Codec, Type, Value, from_json, null

_ObjectReply = pb.ReadReply | pb.PlanReply | pb.ApplyReply | pb.MoveReply | pb.ImportedObject
_DeferrableReply = pb.ReadReply | pb.PlanReply | pb.ReadDataReply | pb.ImportReply | pb.OpenReply
_Written = Mapping[str, bytes]
"""A `DynamicValue` as its fields, since a message would be built only to be copied."""

_CAPABILITIES = pb.ClientCapabilities(write_only=True)
_NULL: _Written = {"msgpack": b"\xc0"}
_VALIDATE = {
    Mode.MANAGED: methods.VALIDATE_RESOURCE,
    Mode.DATA: methods.VALIDATE_DATA,
    Mode.EPHEMERAL: methods.VALIDATE_EPHEMERAL,
}
_DEFERRED = Problem(
    Severity.ERROR,
    "Provider deferred changes when Ordino did not allow deferrals",
    "The provider put this object off, probably because its own configuration is not known yet. "
    "Apply what that configuration refers to first, with -target.",
)
_SEVERAL_IMPORTED = Problem(
    Severity.ERROR,
    "Multiple import states not supported",
    "The provider answered with several objects, and an import gives an address to only one.",
)


class _ValueCodec:
    """How the values of one type travel."""

    def __init__(self, name: str, type: Type, connection: Caller) -> None:
        self._name = name
        self._type = type
        self._codec = Codec(type)
        self._connection = connection

    def write(self, value: Value) -> _Written:
        if value.data is None and value.type is self._type:
            return _NULL
        return {"msgpack": self._codec.encode(value)}

    def read(self, found: pb.DynamicValue) -> Value:
        try:
            if data := found.msgpack:
                return self._codec.decode(data)
            return from_json(found.json, self._type) if found.json else null(self._type)
        except ValueError as failure:
            what = f"Its value for {self._name} does not fit its own schema: {failure}"
            raise invalid_answer(self._connection.source, what) from None


class _ObjectCodec:
    """How the values and identities of one resource type travel."""

    def __init__(self, value: _ValueCodec, identity: _ValueCodec | None) -> None:
        self.write = value.write
        self.read = value.read
        self._identity = identity

    def write_identity(self, identity: Value | None) -> pb.Identity | None:
        if self._identity is None or identity is None or identity.is_null:
            return None
        return pb.Identity(data=self._identity.write(identity))

    def read_identity(self, reply: _ObjectReply | pb.UpgradeIdentityReply) -> Value | None:
        if self._identity is None or not reply.HasField("identity"):
            return None
        identity = self._identity.read(reply.identity.data)
        return None if identity.is_null else identity

    def read_object(self, reply: _ObjectReply) -> RemoteObject:
        return RemoteObject(self.read(reply.value), reply.private, self.read_identity(reply))


def _problems_or_deferral(reply: _DeferrableReply) -> tuple[Problem, ...]:
    problems = read_problems(reply.diagnostics)
    return (*problems, _DEFERRED) if reply.HasField("deferred") else problems


def _raw_state(attributes: bytes | Mapping[str, str]) -> pb.RawState:
    if isinstance(attributes, bytes):
        return pb.RawState(json=attributes)
    return pb.RawState(
        flatmap=[pb.MapEntry(key=k, value=v.encode()) for k, v in attributes.items()]
    )


def _lease(reply: pb.OpenReply | pb.RenewReply) -> Lease:
    due = reply.renew_at.seconds + reply.renew_at.nanos / 1e9
    return Lease(reply.private, due if reply.HasField("renew_at") else None)


class PluginProvider:
    def __init__(self, connection: Caller, schema: PluginSchema, version: str) -> None:
        self.schema = schema
        self._connection = connection
        self._call = connection.call
        self._version = version
        self._meta = _NULL if schema.meta else None
        self._configuration = _ValueCodec(
            "its configuration", schema.configuration.type, connection
        )
        self._codecs: dict[tuple[Mode, str], _ObjectCodec] = {}

    def _codec(self, type_name: str, mode: Mode = Mode.MANAGED) -> _ObjectCodec:
        codec = self._codecs.get((mode, type_name))
        if codec is None:
            schema, connection = self.schema.resource(mode, type_name), self._connection
            assert schema, f"the provider has no {type_name}"
            identity = None
            if schema.identity:
                identity = _ValueCodec(
                    f"the identity of {type_name}", schema.identity.block.type, connection
                )
            codec = _ObjectCodec(_ValueCodec(type_name, schema.block.type, connection), identity)
            self._codecs[mode, type_name] = codec
        return codec

    async def validate_configuration(self, config: Value) -> tuple[Problem, ...]:
        encoded = self._configuration.write(config)
        request = pb.ValidateProviderRequest(config=encoded)
        reply = await self._call(methods.VALIDATE_PROVIDER, request)
        return read_problems(reply.diagnostics)

    async def configure(self, config: Value) -> tuple[Problem, ...]:
        request = pb.ConfigureRequest(
            terraform_version=self._version,
            config=self._configuration.write(config),
            client_capabilities=_CAPABILITIES,
        )
        reply = await self._call(methods.CONFIGURE, request)
        return read_problems(reply.diagnostics)

    async def validate(self, mode: Mode, type_name: str, config: Value) -> tuple[Problem, ...]:
        request = pb.ValidateResourceRequest(
            type_name=type_name,
            config=self._codec(type_name, mode).write(config),
            client_capabilities=_CAPABILITIES if mode is Mode.MANAGED else None,
        )
        reply = await self._call(_VALIDATE[mode], request)
        return read_problems(reply.diagnostics)

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        request = pb.UpgradeRequest(
            type_name=type_name, version=version, raw_state=_raw_state(attributes)
        )
        reply = await self._call(methods.UPGRADE_STATE, request)
        return Answer(
            RemoteObject(self._codec(type_name).read(reply.value)), read_problems(reply.diagnostics)
        )

    async def upgrade_identity(self, type_name: str, version: int, identity: bytes) -> Answer:
        request = pb.UpgradeRequest(
            type_name=type_name,
            version=version,
            raw_state=_raw_state(identity),
        )
        reply = await self._call(methods.UPGRADE_IDENTITY, request)
        upgraded = self._codec(type_name).read_identity(reply)
        return Answer(RemoteObject(upgraded or null()), read_problems(reply.diagnostics))

    async def read(self, type_name: str, current: RemoteObject) -> Answer:
        codec = self._codec(type_name)
        request = pb.ReadRequest(
            type_name=type_name,
            current=codec.write(current.value),
            private=current.private,
            provider_meta=self._meta,
            client_capabilities=_CAPABILITIES,
            identity=codec.write_identity(current.identity),
        )
        reply = await self._call(methods.READ, request)
        return Answer(codec.read_object(reply), _problems_or_deferral(reply))

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value
    ) -> Answer:
        if proposed.is_null and not self.schema.plans_destroys:
            return Answer(RemoteObject(proposed, prior.private, prior.identity))
        codec = self._codec(type_name)
        written = codec.write(proposed)
        request = pb.PlanRequest(
            type_name=type_name,
            # A create proposes its configuration, and a plan without changes the prior value.
            prior=written if prior.value == proposed else codec.write(prior.value),
            proposed=written,
            config=written if config is proposed else codec.write(config),
            private=prior.private,
            provider_meta=self._meta,
            client_capabilities=_CAPABILITIES,
            identity=codec.write_identity(prior.identity),
        )
        reply = await self._call(methods.PLAN, request)
        causes = tuple(map(read_path, reply.requires_replace))
        return Answer(
            codec.read_object(reply), _problems_or_deferral(reply), causes, reply.legacy_type_system
        )

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value
    ) -> Answer:
        codec = self._codec(type_name)
        request = pb.ApplyRequest(
            type_name=type_name,
            prior=codec.write(prior),
            planned=codec.write(planned.value),
            config=codec.write(config),
            private=planned.private,
            provider_meta=self._meta,
            identity=codec.write_identity(planned.identity),
        )
        reply = await self._call(methods.APPLY, request)
        return Answer(
            codec.read_object(reply), read_problems(reply.diagnostics), (), reply.legacy_type_system
        )

    async def read_data(self, type_name: str, config: Value) -> Answer:
        codec = self._codec(type_name, Mode.DATA)
        request = pb.ReadDataRequest(
            type_name=type_name,
            config=codec.write(config),
            provider_meta=self._meta,
            client_capabilities=_CAPABILITIES,
        )
        reply = await self._call(methods.READ_DATA, request)
        return Answer(RemoteObject(codec.read(reply.value)), _problems_or_deferral(reply))

    async def import_object(self, type_name: str, id: str | None, identity: Value | None) -> Answer:
        codec = self._codec(type_name)
        request = pb.ImportRequest(
            type_name=type_name,
            id=id,
            client_capabilities=_CAPABILITIES,
            identity=codec.write_identity(identity),
        )
        reply = await self._call(methods.IMPORT, request)
        problems = _problems_or_deferral(reply)
        if len(reply.objects) > 1:
            problems += (_SEVERAL_IMPORTED,)
        found = codec.read_object(reply.objects[0]) if len(reply.objects) == 1 else None
        return Answer(found or RemoteObject(null()), problems)

    async def move(self, type_name: str, old: Departing) -> Answer:
        request = pb.MoveRequest(
            old_provider=str(old.provider),
            old_type_name=old.type_name,
            version=old.version,
            raw_state=_raw_state(old.attributes),
            type_name=type_name,
            private=old.private,
            identity=_raw_state(old.identity) if old.identity else None,
            identity_version=old.identity_version,
        )
        reply = await self._call(methods.MOVE, request)
        return Answer(self._codec(type_name).read_object(reply), read_problems(reply.diagnostics))

    async def open(self, type_name: str, config: Value) -> tuple[Answer, Lease]:
        codec = self._codec(type_name, Mode.EPHEMERAL)
        request = pb.OpenRequest(
            type_name=type_name, config=codec.write(config), client_capabilities=_CAPABILITIES
        )
        reply = await self._call(methods.OPEN, request)
        answer = Answer(RemoteObject(codec.read(reply.value)), _problems_or_deferral(reply))
        return answer, _lease(reply)

    async def renew(self, type_name: str, lease: Lease) -> tuple[tuple[Problem, ...], Lease]:
        request = pb.LeaseRequest(type_name=type_name, private=lease.private)
        reply = await self._call(methods.RENEW, request)
        return read_problems(reply.diagnostics), _lease(reply)

    async def release(self, type_name: str, lease: Lease) -> tuple[Problem, ...]:
        request = pb.LeaseRequest(type_name=type_name, private=lease.private)
        reply = await self._call(methods.CLOSE, request)
        return read_problems(reply.diagnostics)

    def call(self, name: str, arguments: Sequence[Value]) -> Answer:
        schema, connection = self.schema.function(name), self._connection
        parameters = chain(schema.parameters, repeat(schema.variadic) if schema.variadic else ())
        encoded = [
            _ValueCodec(name, parameter.type, connection).write(argument)
            for parameter, argument in zip(parameters, arguments, strict=False)
        ]
        request = pb.CallFunctionRequest(name=name, arguments=encoded)
        reply = connection.call_blocking(methods.CALL_FUNCTION, request)
        if reply.HasField("error"):
            path = (reply.error.argument,) if reply.error.HasField("argument") else ()
            problem = Problem(Severity.ERROR, reply.error.text, path=path)
            return Answer(RemoteObject(null()), (problem,))
        return Answer(RemoteObject(_ValueCodec(name, schema.result, connection).read(reply.value)))

    def with_meta(self, meta: Value) -> "PluginProvider":
        assert self.schema.meta is not None
        view = copy(self)
        view._meta = _ValueCodec("provider_meta", self.schema.meta.type, self._connection).write(
            meta
        )
        return view

    async def close(self) -> None:
        await self._connection.close()
