"""A running provider that is asked in plain data, and started again when it crashes or hangs."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from fnmatch import fnmatch
from typing import Any

from ordino.base.addresses import Mode, ProviderSource
from ordino.base.diagnostics import DiagnosticError, Severity
from ordino.base.dialect import TERRAFORM
from ordino.base.root import Root
from ordino.base.timings import Timings
from ordino.external.install.providers import Package
from ordino.external.providers.interface import (
    Answer,
    Problem,
    Provider,
    ProviderSchema,
    RemoteObject,
)
from ordino.external.providers.launcher import Launcher
from ordino.external.providers.schemas import SchemaShelf
from ordino.language.schema import BlockSchema, Nesting, ResourceSchema
from ordino.language.values import Value, from_json, null
from scripts.derive_facts.endpoint import Endpoint
from scripts.derive_facts.providers import Release
from scripts.install_tools import TOOLS

Object = dict[str, Any]
_PATIENCE_SECONDS = 20


def errors(problems: Sequence[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity is Severity.ERROR]


def text_of(problems: Sequence[Problem]) -> str:
    return "\n".join(f"{problem.summary}: {problem.detail}" for problem in errors(problems))


def as_value(block: BlockSchema, given: Object) -> Value:
    return from_json(json.dumps(_completed(block, given)), block.type)


def _completed(block: BlockSchema, given: Object) -> Object:
    """A block that is not written is an empty collection, where an attribute is null."""
    whole = {name: given.get(name) for name in block.attributes}
    for name, nested in block.blocks.items():
        if nested.nesting in (Nesting.LIST, Nesting.SET):
            whole[name] = [_completed(nested.block, each) for each in given.get(name, ())]
        else:
            whole[name] = _completed(nested.block, given[name]) if name in given else None
    return whole


def _launcher(release: Release, root: Root) -> Launcher:
    source = ProviderSource("registry.terraform.io", "hashicorp", release.name)
    build = f"conda-forge {release.name} {release.version}"
    return Launcher(
        root, source, lambda: Package(release.binary(), build), TERRAFORM, Timings(), SchemaShelf()
    )


async def provider_schema(release: Release) -> ProviderSchema:
    launcher = _launcher(release, Root(TOOLS, {"XDG_CACHE_HOME": str(TOOLS / "surveys")}))
    try:
        return await launcher.schema()
    finally:
        await launcher.close()


async def schemas_of(release: Release) -> dict[str, ResourceSchema]:
    if not release.version:
        return {}
    schema = await provider_schema(release)
    names = sorted(schema.type_names(Mode.MANAGED))
    return {name: found for name in names if (found := schema.resource(Mode.MANAGED, name))}


class Session:
    def __init__(self, release: Release, endpoint: Endpoint) -> None:
        self.release = release
        self.endpoint = endpoint
        self._running: tuple[Launcher, Provider] | None = None

    async def close(self) -> None:
        if self._running:
            await self._running[0].close()
        self._running = None

    async def _provider(self) -> Provider:
        if self._running is None:
            launcher = _launcher(self.release, self.endpoint.root)
            provider = await launcher.start()
            self._running = launcher, provider
            if self.release.configuration is not None:
                configuration = self._configuration(provider.schema.configuration)
                if refusal := text_of(await provider.configure(configuration)):
                    raise SystemExit(f"{self.release} cannot be configured: {refusal}")
        return self._running[1]

    def _configuration(self, block: BlockSchema) -> Value:
        text = json.dumps(self.release.configuration).replace("{endpoint}", self.endpoint.url)
        written = json.loads(text.replace("{secure_host}", self.endpoint.secure_host))
        names = (*block.attributes, *block.blocks)
        return as_value(block, {n: v for k, v in written.items() for n in names if fnmatch(n, k)})

    async def ask(self, call: Callable[[Provider], Awaitable[Answer]]) -> Answer:
        """A crash or a hang is an error like any other, since made-up values cause both."""
        provider = await self._provider()
        try:
            return await asyncio.wait_for(call(provider), _PATIENCE_SECONDS)
        except (DiagnosticError, TimeoutError) as failure:
            await self.close()
            problem = Problem(Severity.ERROR, "No answer", str(failure)[:300])
            return Answer(RemoteObject(null()), (problem,))

    async def validate(self, type_name: str, config: Value) -> list[Problem]:
        async def call(provider: Provider) -> Answer:
            problems = await provider.validate(Mode.MANAGED, type_name, config)
            return Answer(RemoteObject(null()), problems)

        return errors((await self.ask(call)).problems)

    async def plan(self, type_name: str, prior: Value, proposed: Value, config: Value) -> Answer:
        return await self.ask(lambda p: p.plan(type_name, RemoteObject(prior), proposed, config))
