"""A plugin as a `Provider`: values to messages and back."""

from collections.abc import Mapping

from ordino._addresses import Mode
from ordino._diagnostics import Severity
from ordino._providers.connection import Connection, read_path, read_problems
from ordino._providers.interface import Answer, Problem, RemoteObject
from ordino._providers.schemas import PluginSchema
from ordino._providers.wire import Message
from ordino._schema import BlockSchema
from ordino._values import Codec, Value, from_json, null

_CLIENT = {"write_only": True}
_NULL = {"msgpack": b"\xc0"}
_DEFERRED = Problem(
    Severity.ERROR,
    "Provider deferred changes when Ordino did not allow deferrals",
    "The provider put this object off, probably because its own configuration is not known yet. "
    "Apply what that configuration refers to first, with -target.",
)


class _Form:
    """How the values of one block travel."""

    def __init__(self, name: str, block: BlockSchema, connection: Connection) -> None:
        self._name = name
        self._type = block.type
        self._codec = Codec(block.type)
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


class PluginProvider:
    def __init__(self, connection: Connection, schema: PluginSchema, version: str) -> None:
        self.schema = schema
        self._connection = connection
        self._call = connection.call
        self._version = version
        self._meta = _NULL if schema.takes_meta else None
        self._configuration = _Form("its configuration", schema.configuration, connection)
        self._known_forms: dict[tuple[Mode, str], _TypeForms] = {}

    def _forms(self, type_name: str, mode: Mode = Mode.MANAGED) -> _TypeForms:
        forms = self._known_forms.get((mode, type_name))
        if forms is None:
            schema, connection = self.schema.resource(mode, type_name), self._connection
            assert schema, f"the provider has no {type_name}"
            identity = None
            if schema.identity:
                identity = _Form(f"the identity of {type_name}", schema.identity.block, connection)
            forms = _TypeForms(_Form(type_name, schema.block, connection), identity)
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
        else:
            call = self._call(
                "ValidateResourceConfig", type_name=type_name, config=written, client=_CLIENT
            )
        return read_problems(await call)

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        stored: dict[str, object]
        if isinstance(attributes, bytes):
            stored = {"json": attributes}
        else:
            stored = {"flat": [{"key": k, "value": v.encode()} for k, v in attributes.items()]}
        reply = await self._call(
            "UpgradeResourceState", type_name=type_name, version=version, stored=stored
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

    async def stop(self) -> None:
        await self._connection.stop()

    async def close(self) -> None:
        await self._connection.close()
