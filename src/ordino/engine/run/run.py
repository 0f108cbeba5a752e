"""The providers, the scope and the problems of one validation, plan or apply."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ObjectAddress,
    ProviderAddress,
    ProviderSource,
    Resource,
)
from ordino.base.diagnostics import (
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    SourceFile,
    did_you_mean,
    error,
)
from ordino.engine.changes import Acting, Action, Observer, Phase
from ordino.engine.lifecycle import Handler, decode_stored, mocked, problems_to_diagnostics
from ordino.engine.run.attempts import Attempt
from ordino.engine.run.ephemerals import Ephemerals
from ordino.engine.run.provider_keys import provider_key
from ordino.engine.scope import Checked, Scope, UpstreamError
from ordino.external.providers import Problem, Provider, Providers, RemoteObject
from ordino.external.state import State, StoredObject
from ordino.language.config import (
    ProviderBlock,
    Removed,
    ResourceBlock,
    decode,
    locate,
)
from ordino.language.hcl import Body, parse_file
from ordino.language.schema import ResourceSchema
from ordino.language.values import Path, Value, null, unmark_deep

_KINDS = {
    Mode.MANAGED: "resource type",
    Mode.DATA: "data source",
    Mode.EPHEMERAL: "ephemeral resource",
}


class Run:
    """Providers are started and configured on first use, and closed after their last."""

    def __init__(
        self,
        scope: Scope,
        providers: Providers,
        diagnostics: Diagnostics,
        observer: Observer,
        *,
        configures: bool = True,
    ) -> None:
        self.scope = scope
        self.configuration = scope.configuration
        self.diagnostics = diagnostics
        self.observe = observer
        self.schemas: dict[tuple[ProviderSource, Mode, str], ResourceSchema] = {}
        self._providers = providers
        self._configures = configures
        self._opened: dict[ProviderAddress, dict[str | None, asyncio.Task[Provider | None]]] = {}
        self._uses: Counter[ProviderAddress] = Counter()
        self._removals = {
            (path + removed.target.module.path, removed.target.resource): removed
            for path, module in self.configuration.modules.items()
            for removed in module.removed
        }
        self.ephemerals = Ephemerals(self)

    def attempt(self, address: object = None) -> Attempt:
        return Attempt(self.diagnostics, address)

    # Providers

    def expect_uses(self, addresses: Iterable[ProviderAddress]) -> None:
        self._uses.update(addresses)

    async def end_use(self, address: ProviderAddress) -> None:
        self._uses[address] -= 1
        if not self._uses[address] and address in self._opened:
            await self._close(address)

    async def close(self) -> None:
        await self.ephemerals.close()
        await asyncio.gather(*map(self._close, list(self._opened)))

    async def _close(self, address: ProviderAddress) -> None:
        for opening in self._opened.pop(address).values():
            if provider := await opening:
                await provider.close()

    async def provider(self, address: ProviderAddress, key: str | None = None) -> Provider:
        instances = self._opened.setdefault(address, {})
        if key not in instances:
            instances[key] = asyncio.create_task(self._open(address, key))
        provider = await instances[key]
        if provider is None:
            raise UpstreamError
        return provider

    async def _open(self, address: ProviderAddress, key: str | None) -> Provider | None:
        with self.attempt(address):
            if self._configures:
                await self.ephemerals.open_for(address)
            providers, block = self._providers, self.configuration.providers.get(address)
            if address in self.configuration.harness.mock_providers:
                return await providers.start(address.source)
            start = providers.start_to_configure if self._configures else providers.start
            provider = await start(address.source)
            if self._configures or (block and not _is_empty(block.body)):
                await self._configure(provider, address, key, block)
            return provider
        return None

    async def _configure(
        self,
        provider: Provider,
        address: ProviderAddress,
        key: str | None,
        block: ProviderBlock | None,
    ) -> None:
        context = self.scope.provider_context(address, key)
        try:
            body = block.body if block else parse_file(SourceFile("", ""))
            config = decode(body, provider.schema.configuration, context)
        except DiagnosticError as failure:
            if block:
                raise
            missing = " ".join(found.detail for found in failure.diagnostics)
            raise error(
                "Invalid provider configuration",
                f'{missing} Add a provider "{address.source.type}" block to the root module.',
            ) from None
        plain = unmark_deep(config)
        self._report(await provider.validate_configuration(plain), block, config)
        if self._configures:
            self._report(await provider.configure(plain), block, config)

    def _report(
        self, problems: tuple[Problem, ...], block: ProviderBlock | None, config: Value
    ) -> None:
        found = problems_to_diagnostics(problems, partial(_locate, block), secrets_in=[config])
        self.diagnostics.add(*(each for each in found if each.severity is Severity.WARNING))
        if errors := [each for each in found if each.severity is Severity.ERROR]:
            raise DiagnosticError(*errors)

    async def schema(
        self, source: ProviderSource, resource: Resource, subject: Range | None = None
    ) -> ResourceSchema:
        key = source, resource.mode, resource.type
        if key not in self.schemas:
            offered = await self._providers.schema(source)
            schema = offered.resource(resource.mode, resource.type)
            if schema is None:
                kind = _KINDS[resource.mode]
                hint = did_you_mean(resource.type, offered.type_names(resource.mode))
                detail = f'The provider {source} has no {kind} "{resource.type}".{hint}'
                raise error(f"Invalid {kind}", detail, subject)
            self.schemas[key] = schema
        return self.schemas[key]

    async def learn_schemas(self, state: State) -> None:
        """A plan shows the whole state, whichever part of it is planned."""
        kinds = {(each.provider.source, at.instance.resource) for at, each in state.objects.items()}
        for source, resource in kinds:
            # The object's own turn reports a type that its provider has dropped.
            with suppress(DiagnosticError):
                await self.schema(source, resource)

    # Objects

    async def handler(
        self,
        instance: Instance,
        address: ProviderAddress,
        block: ResourceBlock | None,
        provider: Provider | None = None,
        leaving: StoredObject | None = None,
    ) -> Handler:
        """`leaving` is the stored object, if it is to be destroyed or forgotten."""
        key = None if provider else provider_key(self.scope, instance, address, leaving)
        provider = provider or await self.provider(address, key)
        schema = await self.schema(
            address.source, instance.resource, block.range if block else None
        )
        module = self.configuration.modules.get(instance.module.path)
        if module and (meta := module.provider_metas.get(address.source)):
            if provider.schema.meta is None:
                detail = f"{address.source} takes no provider_meta. Remove this block."
                raise error("Provider doesn't support provider_meta", detail, meta.range)
            context = self.scope.context(instance.module)
            provider = provider.with_meta(decode(meta, provider.schema.meta, context))
        provider = mocked(provider, self.configuration, instance, address, schema)
        return Handler(
            provider, address, instance, schema, self.diagnostics, partial(_locate, block), key
        )

    def arguments(self, instance: Instance, block: ResourceBlock, handler: Handler) -> Value:
        return decode(block.body, handler.schema.block, self.scope.instance_context(instance))

    async def recall(self, instance: Instance, stored: StoredObject) -> None:
        """Let expressions see an object as the state has it, without asking its provider."""
        schema = await self.schema(stored.provider.source, instance.resource)
        self.scope.objects.put(instance, partial(decode_stored, stored, schema))

    async def recall_all(self, state: State) -> None:
        for address, stored in state.objects.items():
            if not address.deposed and self.configuration.block(address.instance.block):
                await self.recall(address.instance, stored)

    async def read(self, instance: Instance, handler: Handler, config: Value) -> RemoteObject:
        address, nothing = ObjectAddress(instance), null(config.type)
        self.observe(Acting(Phase.STARTED, address, Action.READ, nothing))
        try:
            found = await handler.read_data(config)
        except DiagnosticError:
            self.observe(Acting(Phase.FAILED, address, Action.READ, nothing))
            raise
        self.observe(Acting(Phase.FINISHED, address, Action.READ, found.value))
        return found

    @contextmanager
    def forgiving(self, instance: Instance, block: ResourceBlock) -> Iterator[None]:
        """What goes wrong with a check block's own data source fails the check, and no more."""
        try:
            yield
        except DiagnosticError as failure:
            if block.check is None:
                raise
            found = failure.diagnostics
            owner = Checked.named("check", instance.module, block.check)
            self.diagnostics.add(
                *(replace(d, severity=Severity.WARNING, condition_of=owner.instance) for d in found)
            )
            self.scope.checks.fail(owner, "data", (f"{d.summary}: {d.detail}" for d in found))

    def removal(self, block: BlockAddress) -> Removed | None:
        """The `removed` block that covers a resource: its own, or that of a module around it."""
        around = ((block.module[:depth], None) for depth in range(len(block.module), 0, -1))
        keys = (block.module, block.resource), *around
        return next((self._removals[key] for key in keys if key in self._removals), None)

    def check_preconditions(self, instance: Instance, block: ResourceBlock) -> None:
        if conditions := block.lifecycle.preconditions:
            scope, title = self.scope, "Resource precondition failed"
            context = scope.instance_context(instance)
            scope.checks.check(
                _owner(instance), title, conditions, context, scope.condition_severity
            )

    def check_postconditions(self, instance: Instance, block: ResourceBlock, value: Value) -> None:
        if conditions := block.lifecycle.postconditions:
            scope, title = self.scope, "Resource postcondition failed"
            context = scope.instance_context(instance, value)
            scope.checks.check(
                _owner(instance), title, conditions, context, scope.condition_severity
            )


def _owner(instance: Instance) -> Checked:
    return Checked("resource", str(instance.block), str(instance))


def _locate(block: ResourceBlock | ProviderBlock | None, path: Path) -> Range | None:
    if block is None:
        return None
    return (locate(block.body, path) if path else None) or block.range


def _is_empty(body: Body) -> bool:
    content = body.unchecked()
    return not content.attributes and not content.blocks
