"""Hands an output that was unknown in the plan to the roots that read it, during the apply.

    base    create role.reader        its name is now known, but base's state has no such output yet
    app     create grant.reader       reads that output

The order has the grant wait for all that feeds the output. So just before its step, the output is
evaluated in base's scope and put into app's remote state. Reading it from the backend would have
to wait until base is done, and base may be waiting for app.
"""

from collections.abc import Awaitable, Callable, Collection

from msgspec.structs import replace

from ordino.base.addresses import BUILT_IN, ROOT, BlockAddress, Instance, Mode, ObjectAddress
from ordino.base.digraph import reach
from ordino.base.estate_addresses import root_in, root_path
from ordino.engine.apply import RootApply
from ordino.engine.estate.outputs import as_read
from ordino.engine.lifecycle.stored import encode_object
from ordino.engine.plan import with_outputs
from ordino.external.providers import RemoteObject
from ordino.language.graph import Graph, NamedValue, Node, ValueKind
from ordino.language.values import Value, is_wholly_known


class Handover:
    def __init__(self, graph: Graph, begun: Callable[[str], Awaitable[RootApply]]) -> None:
        self._graph, self._begun = graph, begun
        self._values: dict[tuple[str, Instance], Value] = {}
        """Each remote state that has learned anything since the plan."""
        self._prepared: set[Node] = set()

    async def prepare(self, node: Node) -> None:
        """Gives the node's root each output that the node reads, if that is known by now."""
        root = root_in(node.module)
        if node not in self._prepared and self._unknown_reads(await self._begun(root), root):
            learned = [await self._learn(root, output) for output in self._outputs_read_by(node)]
            if all(learned):
                self._prepared.add(node)

    async def value(self, root: str, name: str) -> Value:
        """Of an output as things stand, so it may still be unknown."""
        await self.prepare(NamedValue(ValueKind.OUTPUT, root_path(root), name))
        scope = (await self._begun(root)).run.scope
        try:
            return scope.value(ValueKind.OUTPUT, ROOT, name)
        finally:
            scope.forget_unknowns()

    async def conclude(self, root: str, waiting: Collection[BlockAddress]) -> None:
        """Before a root's last save. An output that waits for a step elsewhere stays as it is."""

        def is_final(owner: str, name: str) -> bool:
            output = NamedValue(ValueKind.OUTPUT, root_path(owner), name)
            needs = (
                self._graph.dependencies(output) if waiting and output in self._graph.links else ()
            )
            return not any(block in waiting for block in needs)

        begun = await self._begun(root)
        for instance, value in self._unknown_reads(begun, root).items():
            owner = begun.plan.planned_reads[instance].root
            for name, output in value.entries["outputs"].entries.items():
                if not is_wholly_known(output) and is_final(owner, name):
                    with begun.run.attempt():
                        await self._learn(
                            root, NamedValue(ValueKind.OUTPUT, root_path(owner), name)
                        )
        for instance in begun.plan.planned_reads:
            if (learned := self._values.get((root, instance))) and is_wholly_known(learned):
                await _store(begun, instance, learned)
        outputs = tuple(each for each in begun.plan.outputs if is_final(root, each.name))
        begun.plan = replace(begun.plan, outputs=outputs)

    def _unknown_reads(self, begun: RootApply, root: str) -> dict[Instance, Value]:
        reads = begun.plan.planned_reads.items()
        values = ((at, self._values.get((root, at), read.value)) for at, read in reads)
        return {at: value for at, value in values if not is_wholly_known(value)}

    def _outputs_read_by(self, start: Node) -> list[NamedValue]:
        """Not through other objects, which have had their own steps."""

        def passed_through(node: Node) -> list[Node]:
            is_object = isinstance(node, BlockAddress) and node.resource.mode is not Mode.EPHEMERAL
            links = () if is_object and node != start else self._graph.links.get(node, ())
            return [link.target for link in links if root_in(node.module) == root]

        root = root_in(start.module)
        found = reach([start], passed_through)
        return [n for n in found if isinstance(n, NamedValue) and root_in(n.module) != root]

    async def _learn(self, root: str, output: NamedValue) -> bool:
        """Returns whether the root now knows it."""
        begun, owner, name = await self._begun(root), root_in(output.module), output.name
        lacking = [
            instance
            for instance, value in self._unknown_reads(begun, root).items()
            if begun.plan.planned_reads[instance].root == owner
            if (known := value.entries["outputs"].entries.get(name)) and not is_wholly_known(known)
        ]
        if not lacking:
            return True
        learned = as_read(await self.value(owner, name))
        for instance in lacking:
            value = self._values.get((root, instance), begun.plan.planned_reads[instance].value)
            outputs = {**value.entries["outputs"].entries, name: learned}
            self._values[root, instance] = with_outputs(value, outputs)
            begun.run.scope.objects.put(instance, self._values[root, instance])
        begun.run.scope.forget_unknowns()
        return is_wholly_known(learned)


async def _store(begun: RootApply, instance: Instance, value: Value) -> None:
    schema = await begun.run.schema(BUILT_IN, instance.resource)
    provider = begun.plan.configuration.provider_of[instance.block]
    stored = encode_object(RemoteObject(value), schema, provider, (), False, False, {})
    begun.state.objects[ObjectAddress(instance)] = stored
