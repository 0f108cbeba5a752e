"""The mistakes that can be found without any input, object or credential."""

from ordino.base.addresses import BlockAddress, Instance, ModuleInstance
from ordino.base.diagnostics import Diagnostics, did_you_mean, error
from ordino.engine.plan.imports import check_targets
from ordino.engine.run import CheckBlocks, Run, function_providers
from ordino.engine.scope import FunctionProviders, ValidationScope
from ordino.external.providers import Provider, Providers
from ordino.language.config import Configuration, ResourceBlock, decode_provisioner
from ordino.language.graph import Graph, Link, ModuleStart, NamedValue
from ordino.language.schema import ResourceSchema
from ordino.language.values import unknown


class Validator:
    def __init__(
        self,
        configuration: Configuration,
        providers: Providers,
        diagnostics: Diagnostics,
        functions: FunctionProviders,
    ) -> None:
        self._configuration = configuration
        self._scope = ValidationScope(configuration, diagnostics, functions)
        self._run = Run(self._scope, providers, diagnostics, lambda _: None, configures=False)

    async def everything(self, graph: Graph) -> None:
        await self.names(graph)
        self._run.diagnostics.raise_errors()
        for node in graph.in_order:
            module = self._module(node.module)
            with self._run.attempt():
                if isinstance(node, NamedValue):
                    self._scope.value(node.kind, module, node.name)
                elif isinstance(node, ModuleStart):
                    self._scope.expansion(module.parent, node.module[-1])
                elif isinstance(node, BlockAddress) and (block := self._configuration.block(node)):
                    self._scope.expansion(module, node.resource)
                    await self.block(node, block)
        CheckBlocks(self._run, graph).validate()

    async def names(self, graph: Graph) -> None:
        """Types and attributes must exist even where `try` or an untaken branch hides them."""
        schemas: dict[BlockAddress, ResourceSchema] = {}
        for address in self._configuration.provider_of:
            block = self._configuration.block(address)
            assert block is not None
            with self._run.attempt():
                schemas[address] = await self._schema(address, block)
                _check_ignored(block, schemas[address])
                # A bad connection should not come to light only once its object exists.
                for provisioner in (p for p in block.provisioners if p.type != "local-exec"):
                    instance = Instance(self._module(address.module), address.resource)
                    decode_provisioner(
                        provisioner, self._scope.instance_context(instance, unknown())
                    )
        for links in graph.links.values():
            for link in links:
                if isinstance(link.target, BlockAddress) and link.target in schemas:
                    with self._run.diagnostics.catching():
                        self._check_attribute(link, link.target, schemas[link.target])

    async def block(
        self, address: BlockAddress, block: ResourceBlock, provider: Provider | None = None
    ) -> None:
        run, schema = self._run, await self._schema(address, block)
        instance = Instance(self._module(address.module), address.resource)
        itself = unknown(schema.block.type)
        run.check_preconditions(instance, block)
        run.check_postconditions(instance, block, itself)
        for provisioner in block.provisioners:
            decode_provisioner(provisioner, self._scope.instance_context(instance, itself))
        uses = self._configuration.provider_of[address]
        handler = await run.handler(instance, uses, block, provider or await run.provider(uses))
        await handler.validate(run.arguments(instance, block, handler))

    async def _schema(self, address: BlockAddress, block: ResourceBlock) -> ResourceSchema:
        source = self._configuration.provider_of[address].source
        return await self._run.schema(source, address.resource, block.range)

    def _module(self, path: tuple[str, ...]) -> ModuleInstance:
        return self._scope.module_instances(path)[0]

    def _check_attribute(self, link: Link, target: BlockAddress, schema: ResourceSchema) -> None:
        reference, block = link.reference, self._configuration.block(target)
        if not (reference and block and reference.rest and isinstance(reference.rest[0], str)):
            return
        name, resource = reference.rest[0], target.resource
        if block.repetition and block.repetition.has_keys and reference.key is None:
            if block.repetition.argument == "count":
                raise error(
                    "Missing resource instance key",
                    f"{resource} has count, so an attribute belongs to one of its instances, as "
                    f"in {resource}[0].{name}. For all of them, write {resource}[*].{name}.",
                    reference.range,
                )
        elif name not in (known := schema.block.type.attributes):
            detail = f'{resource} has no attribute "{name}".{did_you_mean(name, known)}'
            raise error("Unsupported attribute", detail, reference.range)


def _check_ignored(block: ResourceBlock, schema: ResourceSchema) -> None:
    ignored, known = block.lifecycle.ignore_changes, schema.block.type.attributes
    for path in () if ignored == "all" else ignored:
        if (name := str(path[0])) not in known:
            detail = f'ignore_changes names "{name}", which {block.resource} does not have.'
            raise error("Unsupported attribute", detail + did_you_mean(name, known), block.range)


async def validate(
    configuration: Configuration, providers: Providers, diagnostics: Diagnostics
) -> None:
    graph = Graph(configuration, imports=True)
    if configuration.dialect.validates_import_targets:
        check_targets(configuration, diagnostics, may_generate=True)
    if graph.cycle:
        diagnostics.add(graph.cycle_diagnostic())
    else:
        functions = await function_providers(configuration, providers)
        await Validator(configuration, providers, diagnostics, functions).everything(graph)
