"""What depends on what, block by block, from syntax alone."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import compress, pairwise

from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    ModulePath,
    ProviderAddress,
    Resource,
    one_block,
    one_copy,
)
from ordino.base.diagnostics import Diagnostic, Range
from ordino.base.digraph import neighbours_first, reach, shortest_cycle, trail
from ordino.base.estate_addresses import root_path
from ordino.language.config import (
    CallName,
    Configuration,
    LocalName,
    Module,
    Reference,
    VariableName,
)
from ordino.language.graph.nodes import (
    Link,
    LinkKind,
    ModuleEnd,
    ModuleStart,
    NamedValue,
    Node,
    ValueKind,
    node_text,
)
from ordino.language.graph.output_reads import output_reads

SIBLING_CURE = (
    "Use self for an instance's own attributes. Give an instance that the others need a block of "
    "its own, or move the provisioner to a terraform_data that follows them all."
)
_BIT_VALUES = bytes.maketrans(b"01", b"\x00\x01")


class Graph:
    """`leftovers` are the blocks that only the state still has, with their providers.

    They belong in the graph of a plan, where a module as a whole includes them, and not in that
    of an apply. So do `imports`, by which a block also waits for what its import blocks mention.
    """

    def __init__(
        self,
        configuration: Configuration,
        leftovers: Mapping[BlockAddress, ProviderAddress] | None = None,
        *,
        imports: bool = False,
    ) -> None:
        self.configuration = configuration
        self.links: dict[Node, list[Link]] = {}
        for path, module in configuration.modules.items():
            self._add_module(path, module)
        for address, block in configuration.providers.items():
            references, source = (block.references, block.range) if block else ((), None)
            self._add(address, address.module, source, self._resolve(address, references))
        for found in configuration.root_module.imports if imports else ():
            if found.block in self.links:
                self.links[found.block] += self._resolve(found.block, found.references, 0)
        self._leftovers = leftovers or {}
        for leftover, provider in self._leftovers.items():
            self.links.setdefault(provider, [])
            self._add(
                leftover, leftover.module, None, [Link(leftover, provider, LinkKind.PROVIDER, None)]
            )
        self.output_reads = list(output_reads(configuration, self.links))
        self._add_other_roots()
        self.waits = {node: [link.target for link in links] for node, links in self.links.items()}
        self.in_order = neighbours_first(self.waits)
        self._dependencies: dict[Node, tuple[BlockAddress, ...]] = {}

    def _add_other_roots(self) -> None:
        roots = self.configuration.roots
        for read in self.output_reads:
            declared = roots[read.root].root_module.outputs
            for name in filter(declared.__contains__, map(str, read.path[:1] or declared)):
                output = NamedValue(ValueKind.OUTPUT, root_path(read.root), name)
                link = replace(read.link, target=output, kind=LinkKind.OTHER_ROOT)
                self.links[link.holder].append(link)
        for fed in self.configuration.fed_variables:
            variable = NamedValue(ValueKind.VARIABLE, root_path(fed.reader), fed.variable)
            output = NamedValue(ValueKind.OUTPUT, root_path(fed.root), fed.output)
            if variable in self.links and output in self.links:
                self.links[variable].append(Link(variable, output, LinkKind.OTHER_ROOT, fed.range))

    @cached_property
    def apart(self) -> "Graph":
        """Without the links from one root to another."""
        if not self.configuration.roots:
            return self
        return Graph(replace(self.configuration, remote_states={}, fed_variables=()))

    def _add_module(self, path: ModulePath, module: Module) -> None:
        call = self.configuration.call(path) if path else None
        if call:
            start, end = ModuleStart(path), ModuleEnd(path)
            self.links[end] = [Link(end, start, LinkKind.CONTAINS, call.range)]
            self._add(start, path[:-1], call.range, self._resolve(start, call.references, -1))
            if parent := self.links.get(ModuleEnd(path[:-1])):
                parent.append(Link(parent[0].holder, end, LinkKind.CONTAINS, call.range))
        for variable in module.variables.values():
            node = NamedValue(ValueKind.VARIABLE, path, variable.name)
            links = self._resolve(node, variable.references)
            if call and (argument := call.arguments.get(variable.name)):
                links = self._resolve(node, argument.references, -1) + links
            self._add(node, path, variable.range, links)
        for kind, named in ((ValueKind.LOCAL, module.locals), (ValueKind.OUTPUT, module.outputs)):
            for value in named.values():
                node = NamedValue(kind, path, value.name)
                self._add(node, path, value.range, self._resolve(node, value.references))
        for block in module.resources.values():
            address = BlockAddress(path, block.resource)
            provider = self.configuration.provider_of[address]
            uses = Link(address, provider, LinkKind.PROVIDER, block.range)
            self._add(address, path, block.range, [*self._resolve(address, block.references), uses])

    def _add(self, node: Node, module: ModulePath, source: Range | None, links: list[Link]) -> None:
        self.links[node] = links
        if module and module in self.configuration.modules:
            end = ModuleEnd(module)
            call = self.configuration.call(module)
            links.append(Link(node, ModuleStart(module), LinkKind.INSIDE, call.range))
            self.links[end].append(Link(end, node, LinkKind.CONTAINS, source))

    def _resolve(
        self, holder: Node, references: Iterable[Reference], depth: int | None = None
    ) -> list[Link]:
        """`depth` is -1 for what is written in the call of the holder's module, 0 for the root."""
        module = holder.module[:depth]
        distinct: dict[object, Link] = {}
        for reference in references:
            target = self.target_of(module, reference)
            link = Link(holder, target, LinkKind.REFERENCE, reference.range, reference)
            distinct.setdefault((target, reference.key, reference.argument, reference.rest), link)
        return list(distinct.values())

    def target_of(self, module: ModulePath, reference: Reference) -> Node:
        """What a reference that is written in a module waits for."""
        match reference.target:
            case Resource() as resource:
                return BlockAddress(module, resource)
            case VariableName(name):
                return NamedValue(ValueKind.VARIABLE, module, name)
            case LocalName(name):
                return NamedValue(ValueKind.LOCAL, module, name)
            case CallName(name):
                child = (*module, name)
                # `module.m.blue` is an instance, not an output, where the call is repeated.
                is_instance = reference.key is not None or not self._is_repeated(child)
                output = reference.rest[0] if reference.rest and is_instance else None
                if isinstance(output, str) and output in self.configuration.modules[child].outputs:
                    return NamedValue(ValueKind.OUTPUT, child, output)
                return ModuleEnd(child)

    def _is_repeated(self, path: ModulePath) -> bool:
        repetition = self.configuration.call(path).repetition
        return repetition is not None and repetition.has_keys

    @property
    def blocks(self) -> Iterator[BlockAddress]:
        return (node for node in self.links if isinstance(node, BlockAddress))

    def provider_of(self, block: BlockAddress) -> ProviderAddress:
        return self._leftovers.get(block) or self.configuration.provider_of[block]

    def upstream(self, nodes: Iterable[Node]) -> dict[Node, Node | None]:
        """These nodes and all that they wait for, each with the one it was reached from."""
        return reach(nodes, self.waits.__getitem__)

    def links_along(self, way: Iterable[Node]) -> list[Link]:
        return [
            next(link for link in self.links[holder] if link.target == target)
            for holder, target in pairwise(way)
        ]

    def chain(self, holder: Node, target: Node) -> list[Link]:
        """The shortest way in which one node waits for another; empty if it does not."""
        came_from = self.upstream([holder])
        return self.links_along(trail(came_from, target)) if target in came_from else []

    @cached_property
    def _closures(self) -> tuple[list[BlockAddress], dict[Node, int]]:
        """The blocks by name, and for each node those upstream of it as a set of bits."""
        blocks = sorted(map(one_block, self.blocks), key=str)
        position: dict[Node, int] = {block: index for index, block in enumerate(blocks)}
        closures: dict[Node, int] = {}
        for node in self.in_order:
            bits = 0
            for target in self.waits[node]:
                bits |= closures[target]
                if target in position:
                    bits |= 1 << position[target]
            closures[node] = bits
        return blocks, closures

    def dependencies(self, node: Node) -> tuple[BlockAddress, ...]:
        """Every block that a node waits for, however indirectly, in the state's order."""
        if node not in self._dependencies:
            blocks, closures = self._closures
            chosen = f"{closures[node]:b}"[::-1].encode().translate(_BIT_VALUES)
            self._dependencies[node] = one_copy(tuple(compress(blocks, chosen)))
        return self._dependencies[node]

    @cached_property
    def cycle(self) -> list[Link]:
        """The shortest loop of references, if there is one."""
        if len(self.in_order) == len(self.links):
            return []
        loop = shortest_cycle(self.waits)
        return self.links_along([*loop, loop[0]])

    def cycle_diagnostic(self) -> Diagnostic:
        names = ", ".join(dict.fromkeys(node_text(link.holder) for link in self.cycle))
        lines = "".join(
            f"\n  {link.sentence}" + (f" ({link.source})" if link.source else "")
            for link in self.cycle
        )
        return Diagnostic(
            "Cycle",
            f"These wait for each other: {names}.\n{lines}\n\nRemove one of the references.",
            next((link.source for link in self.cycle if link.reference), None),
        )
