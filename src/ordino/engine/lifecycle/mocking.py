"""A stand-in for the provider of one object that a test mocks or overrides.

The real provider still gives the schema and validates the arguments, but is asked nothing that
could reach a service. So a mocked object never drifts, and no change of an argument replaces it.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, Mode, ProviderAddress
from ordino.base.diagnostics import DiagnosticError, Severity, error
from ordino.base.dialect import TestBehaviour
from ordino.engine.lifecycle.mock_values import Filler, MockError, idle_values
from ordino.external.providers import Answer, Departing, Lease, Problem, Provider, RemoteObject
from ordino.external.providers.interface import ProviderSchema
from ordino.language.config import Configuration, Mock
from ordino.language.schema import AttributeSchema, BlockSchema, ResourceSchema
from ordino.language.values import Value, from_json, null, unmark_deep


def mocked(
    provider: Provider,
    configuration: Configuration,
    instance: Instance,
    address: ProviderAddress,
    schema: ResourceSchema,
) -> Provider:
    """The provider itself, unless a test stands in for it."""
    harness, behaviour = configuration.harness, configuration.dialect.tests
    override, owner = harness.override(instance, address), harness.mock_providers.get(address)
    resource, mock = instance.resource, override
    if mock is None and owner:
        mock = owner.defaults.get((resource.mode, resource.type), Mock())
    if mock is None:
        return provider
    # Values that each plan makes up afresh must come out the same, or nothing would ever settle.
    seed = f"{harness.seed} {instance}" if behaviour.mocks_wait_for_apply else resource.type
    return _StandIn(provider, schema.block, mock, override is not None, behaviour, seed)


def _is_null(_: AttributeSchema, value: Value) -> bool:
    return value.is_null


def _is_unknown(_: AttributeSchema, value: Value) -> bool:
    return not value.is_known


def _is_unconfigured(attribute: AttributeSchema, value: Value) -> bool:
    return value.is_null or not attribute.optional


class _StandIn(Struct, frozen=True):
    real: Provider
    block: BlockSchema
    mock: Mock
    is_override: bool
    behaviour: TestBehaviour
    seed: str

    @property
    def schema(self) -> ProviderSchema:
        return self.real.schema

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value
    ) -> Answer:
        if proposed.is_null:
            return Answer(RemoteObject(proposed))
        if not self.behaviour.mocks_wait_for_apply:
            return self._filled(config, Filler(is_open=_is_unconfigured, seed=self.seed))
        if not prior.value.is_null:
            return Answer(replace(prior, value=proposed))
        seed = self.seed if self.mock.during_plan else None
        return self._filled(proposed, Filler(is_open=_is_null, seed=seed))

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value
    ) -> Answer:
        if prior.is_null and self.behaviour.mocks_wait_for_apply:
            return self._filled(planned.value, Filler(is_open=_is_unknown, seed=self.seed))
        return Answer(planned)

    async def read_data(self, type_name: str, config: Value) -> Answer:
        return self._filled(config, Filler(is_open=_is_null, seed=self.seed))

    async def import_object(self, type_name: str, id: str | None, identity: Value | None) -> Answer:
        if not self.is_override:
            detail = "A mock provider has nothing to import. Add an override_resource block."
            raise error("Invalid import request", detail)
        return self._filled(self.block.empty_value(), Filler(is_open=_is_null, seed=self.seed))

    def _filled(self, value: Value, filler: Filler) -> Answer:
        given = {name: unmark_deep(each) for name, each in self.mock.values.items()}
        is_strict = self.behaviour.refuses_idle_mocks
        faults = list(idle_values(self.block, value, given)) if is_strict else []
        try:
            value = replace(filler, is_strict=is_strict).fill(self.block, value, given)
        except MockError as fault:
            faults.append(fault)
        problems = (
            Problem(Severity.ERROR, "Invalid mocked value", f"{fault} See {self.mock.range}.")
            for fault in faults
        )
        return Answer(RemoteObject(null(value.type) if faults else value), tuple(problems))

    async def read(self, type_name: str, current: RemoteObject) -> Answer:
        return Answer(current)

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        # A test's state was written in this same command, and so in the present schema.
        assert isinstance(attributes, bytes)
        return Answer(RemoteObject(from_json(attributes, self.block.type)))

    async def open(self, type_name: str, config: Value) -> tuple[Answer, Lease]:
        raise _no_ephemerals()

    async def renew(self, type_name: str, lease: Lease) -> tuple[tuple[Problem, ...], Lease]:
        raise _no_ephemerals()

    async def release(self, type_name: str, lease: Lease) -> tuple[Problem, ...]:
        raise _no_ephemerals()

    async def validate_configuration(self, config: Value) -> tuple[Problem, ...]:
        return ()

    async def configure(self, config: Value) -> tuple[Problem, ...]:
        return ()

    def with_meta(self, meta: Value) -> Provider:
        return self

    # What needs no configuration is left to the real one.

    async def validate(self, mode: Mode, type_name: str, config: Value) -> tuple[Problem, ...]:
        return await self.real.validate(mode, type_name, config)

    async def upgrade_identity(self, type_name: str, version: int, identity: bytes) -> Answer:
        return await self.real.upgrade_identity(type_name, version, identity)

    async def move(self, type_name: str, old: Departing) -> Answer:
        return await self.real.move(type_name, old)

    def call(self, name: str, arguments: Sequence[Value]) -> Answer:
        return self.real.call(name, arguments)

    async def close(self) -> None:
        await self.real.close()


def _no_ephemerals() -> DiagnosticError:
    detail = "A mock provider cannot open one. Use the real provider, or override its module."
    return error("No ephemeral resource types in mock providers", detail)
