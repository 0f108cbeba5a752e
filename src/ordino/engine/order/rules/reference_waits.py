"""Changes follow the configuration: each waits for the changes of whatever its block mentions.

With "x < y" for "y waits for x", and a subnet that mentions a VPC:

    reference, depends-on    vpc.main.id                          vpc < subnet
    block-wide               vpc.main[count.index].id             every vpc < every subnet
    literal-key              vpc.main[0].id, and [0] changes      vpc[0] < subnet
    conduit                  local.vpc_id                         vpc < subnet
    through-unchanged        router.main.id, which does not       vpc < subnet
                             change, and mentions the VPC
    module-output            module.net.vpc_id                    what feeds that output < subnet
    whole-module             module.net, or depends_on for it     all in the module < subnet
    module-depends-on        the subnet's module has depends_on   vpc < all in that module
    other-root               a remote state's outputs.vpc_id      what feeds that output < subnet
    provider-configuration   its provider's block mentions it     vpc < all of that provider

Waits go by syntax and not by value, so some are needless, as in block-wide. We keep those too:
configurations have come to rely on them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ordino.base.addresses import BlockAddress, ModuleInstance, ModulePath
from ordino.base.dialect import Dialect
from ordino.engine.order.network import Group, Network
from ordino.engine.order.reasons import Hop, Why
from ordino.engine.order.steps import Rule, StepAction
from ordino.language.graph import (
    Graph,
    Link,
    LinkKind,
    ModuleEnd,
    ModuleStart,
    NamedValue,
    Node,
    ValueKind,
)

CHANGING = (StepAction.CREATE, StepAction.UPDATE, StepAction.READ)


def add_reference_waits(network: Network, graph: Graph, *, through_unused: bool = False) -> None:
    """With `through_unused`, a whole module waits for what feeds its idle parts in any dialect."""
    _References(network, graph, through_unused).add_all()


class _References:
    def __init__(self, network: Network, graph: Graph, through_unused: bool) -> None:
        self._network = network
        self._graph = graph
        self._through_unused = through_unused
        self._passing: dict[Node, int] = {}
        """The hub of each node that has a step upstream of it."""
        self._changes_inside: dict[ModulePath, int] = {}

        steps = network.steps(*CHANGING, StepAction.JOIN)
        at = {step: network.change(step).address for step in steps}
        blocks = {step: address.block for step, address in at.items()}
        self._by_block = network.grouped(steps, blocks.__getitem__)
        self._by_key = network.grouped(steps, lambda step: (blocks[step], at[step].key))
        self._by_module = network.grouped(steps, lambda step: (blocks[step], at[step].module))
        self._by_instance = {(blocks[s], at[s].module, at[s].key): s for s in steps}

    def add_all(self) -> None:
        places: dict[Node, list[tuple[ModuleInstance | None, Group]]] = defaultdict(list)
        for block, group in self._by_block.items():
            if not self._dialect(block).module_instances_apart:
                places[block].append((None, group))
        for (block, module), group in self._by_module.items():
            if self._dialect(block).module_instances_apart:
                places[block].append((module, group))

        for node in self._graph.in_order:
            links = [(link, (self._hop(link),)) for link in self._live_links(node)]
            if (
                waits := self._end_waits(node)
                if isinstance(node, ModuleEnd)
                else self._waits([each for each in links if self._is_passed_on(each[0])])
            ):
                self._passing[node] = self._network.hub(waits)
            for place, group in places.get(node, ()):
                for before, why in self._waits(links, place).items():
                    self._network.add(before, group.start, why)
        self._add_provider_waits()

    def _dialect(self, node: Node) -> Dialect:
        return self._graph.configuration.of(node.module).dialect

    def _is_passed_on(self, link: Link) -> bool:
        if self._dialect(link.holder).waits_through_unchanged or not link.reference:
            return True
        is_of_keys = link.reference.argument in ("count", "for_each")
        return is_of_keys or not isinstance(link.holder, BlockAddress)

    def _live_links(self, node: Node) -> Iterator[Link]:
        if not isinstance(node, ModuleEnd):
            for link in self._graph.links[node]:
                if link.target in self._passing or link.target in self._by_block:
                    yield link

    def _waits(
        self, links: Sequence[tuple[Link, Why]], place: ModuleInstance | None = None
    ) -> dict[int, Why]:
        waits: dict[int, Why] = {}
        for link, why in links:
            for vertex in self._awaited(link, place):
                waits.setdefault(vertex, why)
        return waits

    def _awaited(self, link: Link, place: ModuleInstance | None) -> Iterator[int]:
        """With a `place`, the direct waits stay within that instance of the module."""
        target = link.target
        if isinstance(target, BlockAddress):
            key = link.reference.key if link.reference else None
            if self._has_changing_key(link):
                if place is None:
                    yield self._by_key[target, key].end
                elif (step := self._by_instance.get((target, place, key))) is not None:
                    yield step
                return
            if (
                group := self._by_module.get((target, place))
                if place
                else self._by_block.get(target)
            ):
                yield group.end
        if target in self._passing:
            yield self._passing[target]

    def _has_changing_key(self, link: Link) -> bool:
        key = link.reference.key if link.reference else None
        return key is not None and (link.target, key) in self._by_key

    def _end_waits(self, end: ModuleEnd) -> dict[int, Why]:
        """The module's outputs, and every change in it at any depth."""
        changes: dict[int, Why] = {}
        passed: dict[int, Why] = {}
        for link in self._graph.links[end]:
            target = link.target
            if isinstance(target, BlockAddress) and target in self._by_block:
                changes[self._by_block[target].end] = (self._hop(link),)
            elif isinstance(target, ModuleEnd) and target.module in self._changes_inside:
                changes[self._changes_inside[target.module]] = (self._hop(link),)
            if target in self._passing and self._counts_for_the_whole(target):
                passed[self._passing[target]] = (self._hop(link),)
        if changes:
            self._changes_inside[end.module] = self._network.hub(changes)
        return passed | changes

    def _counts_for_the_whole(self, part: Node) -> bool:
        dialect = self._dialect(part)
        if isinstance(part, ModuleStart) and dialect.waits_through_call:
            return True
        return self._through_unused or dialect.waits_through_unused or _is_output(part)

    def _add_provider_waits(self) -> None:
        """Those of the steps that have no block to wait by."""
        network = self._network
        removals = network.steps(StepAction.DESTROY, StepAction.FORGET)
        for provider, group in network.grouped(
            removals, lambda s: network.change(s).provider
        ).items():
            if provider in self._passing:
                block = network.change(group.members[0]).address.block
                uses = self._hop(Link(block, provider, LinkKind.PROVIDER, None))
                network.add(self._passing[provider], group.start, (uses,))

    def _hop(self, link: Link) -> Hop:
        source = link.source if link.reference else None
        return Hop(self._rule(link), link.sentence, source, link.opening, link.sequel)

    def _rule(self, link: Link) -> Rule:
        target = link.target
        if link.kind is LinkKind.PROVIDER:
            return Rule.PROVIDER_CONFIGURATION
        if link.kind is LinkKind.OTHER_ROOT:
            return Rule.OTHER_ROOT
        if link.kind is LinkKind.INSIDE:
            return Rule.MODULE_DEPENDS_ON
        if link.kind is LinkKind.CONTAINS or isinstance(target, ModuleEnd):
            return Rule.WHOLE_MODULE
        if not isinstance(target, BlockAddress):
            return Rule.MODULE_OUTPUT if _is_output(target) else Rule.CONDUIT
        if link.is_depends_on:
            return Rule.DEPENDS_ON
        if self._has_changing_key(link):
            return Rule.LITERAL_KEY
        block = self._graph.configuration.block(target)
        return Rule.BLOCK_WIDE if block and block.repetition else Rule.REFERENCE


def _is_output(node: Node) -> bool:
    return isinstance(node, NamedValue) and node.kind is ValueKind.OUTPUT
