"""Plans the configuration block by block, each after all that it refers to."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
)
from ordino.base.schedule import run_in_order
from ordino.engine.changes import PlanOptions
from ordino.engine.plan.declared import Declared
from ordino.engine.plan.draft import Draft
from ordino.engine.plan.early_refresh import Gate, Piece, Refresh, with_early_refreshes
from ordino.engine.plan.imports import Imports
from ordino.engine.plan.object_planner import ObjectPlanner, Setting
from ordino.engine.plan.other_roots import OtherRoots
from ordino.engine.plan.validation import Validator
from ordino.engine.run import Run
from ordino.language.config import ResourceBlock
from ordino.language.graph import (
    CreateFirst,
    Graph,
    ModuleStart,
    NamedValue,
    Node,
    Selection,
    read_waits_for,
)
from ordino.language.hcl import Body, traversals
from ordino.language.values import unknown

Job = tuple[object, Callable[[], Awaitable[None]]]
"""The address to blame, and the work."""


class Workers:
    """Keeps the number of objects that are being worked on within `-parallelism`."""

    def __init__(
        self,
        run: Run,
        parallelism: int,
        stop: asyncio.Event,
        slots: AbstractAsyncContextManager[None] | None,
    ) -> None:
        self._run = run
        self._slots = slots or asyncio.Semaphore(parallelism)
        self.parallelism = parallelism
        self.stop = stop

    async def do(self, jobs: Sequence[Job]) -> bool:
        """Whether all succeeded. One that fails does not hold up the others."""
        remaining = iter(jobs)
        successes = 0

        async def work() -> None:
            nonlocal successes
            for address, job in remaining:
                async with self._slots:
                    if self.stop.is_set():
                        return
                    with self._run.attempt(address):
                        await job()
                        successes += 1

        await asyncio.gather(*(work() for _ in range(min(self.parallelism, len(jobs)))))
        return successes == len(jobs)


class Walk:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        draft: Draft,
        options: PlanOptions,
        validator: Validator,
        workers: Workers,
        other_roots: OtherRoots,
    ) -> None:
        self._other_roots = other_roots
        self._run = run
        self._graph = graph
        self._draft = draft
        self._validator = validator
        self._workers = workers
        self._planner = ObjectPlanner(run, draft, options)
        adopted = (each.target for each in options.adopt)
        self.selection = Selection(graph, (*options.targets, *adopted), options.excludes)
        self._only_imports = bool(options.adopt)
        self._refreshes = options.refresh and not options.adopt
        self._imports = Imports(run.scope, options)
        self._create_first = CreateFirst(graph, self.selection.blocks)
        self.declared = Declared(run.scope)

    async def visit_all(self) -> set[Node]:
        """Returns the nodes that were planned."""
        graph = self._graph
        nodes = [node for node in graph.in_order if node in self.selection.nodes]
        waits = with_early_refreshes(graph, nodes, self._can_refresh_early)
        pieces = list(waits)
        position = {piece: index for index, piece in enumerate(pieces)}
        followers: list[list[int]] = [[] for _ in pieces]
        for index, awaited in enumerate(waits.values()):
            for target in awaited:
                followers[position[target]].append(index)
        self._run.expect_uses(map(graph.provider_of, self.selection.blocks))
        self._run.ephemerals.expect(map(self._user, self.selection.blocks))
        planned = await run_in_order(
            followers,
            lambda index: self._visit(pieces[index]),
            limit=self._workers.parallelism,
            stop=self._workers.stop,
        )
        return {node for node in nodes if position[node] in planned}

    def _can_refresh_early(self, block: BlockAddress) -> bool:
        """Not where it takes an expression to say which provider is asked, or how."""
        configuration = self._run.configuration
        module = configuration.modules.get(block.module)
        is_plain = (
            block not in configuration.provider_keys
            and module
            and all(map(_is_constant, module.provider_metas.values()))
        )
        return bool(self._refreshes and is_plain and block in self._draft.stored)

    async def _refresh(self, block: BlockAddress) -> bool:
        draft, provider = self._draft, self._graph.provider_of(block)
        setting = Setting(self._run.configuration.block(block), provider)
        # Settings that are unknown may be refused, and the block may never get its turn.
        if not any(each in draft.pending for each in self._graph.dependencies(provider)):
            wanted = (
                at
                for at in draft.stored[block]
                if not at.deposed
                and self.selection.has(at.instance)
                and at.instance not in draft.settled
            )
            jobs: list[Job] = [
                (at, partial(self._planner.read_ahead, at, setting)) for at in wanted
            ]
            await self._workers.do(jobs)
        return True

    def _visit(self, node: Piece) -> bool | Awaitable[bool]:
        if isinstance(node, Gate):
            return True
        if isinstance(node, Refresh):
            return self._refresh(node.block)
        if isinstance(node, BlockAddress):
            return self._block(node)
        with self._run.attempt() as attempt:
            if isinstance(node, ModuleStart):
                self.declared.expand_call(node.module)
            elif isinstance(node, NamedValue):
                for module in self.declared.module_instances(node.module):
                    self._run.scope.value(node.kind, module, node.name)
        return attempt.succeeded

    async def _block(self, address: BlockAddress) -> bool:
        provider = self._graph.provider_of(address)
        succeeded = False
        with self._run.attempt():
            succeeded = await self._workers.do(await self._jobs(address, provider))
        await self._run.end_use(provider)
        await self._run.ephemerals.end_use(self._user(address))
        return succeeded

    def _user(self, address: BlockAddress) -> Node:
        """What only the state has needs nothing but its provider."""
        is_declared = self._run.configuration.block(address) is not None
        return address if is_declared else self._graph.provider_of(address)

    async def _jobs(self, address: BlockAddress, provider: ProviderAddress) -> list[Job]:
        block = self._run.configuration.block(address)
        if block is None:
            return list(self._leftover_jobs(address, Setting(None, provider), ()))
        instances = self.declared.expand_resource(address.module, address.resource)
        dependencies = self._graph.dependencies(address)
        imports = self._imports.into(address, instances)
        setting = Setting(block, provider, dependencies, address in self._create_first, imports)
        if not instances and not self._run.configuration.harness.covers(address.module):
            # Mistakes in a block should not wait for the day on which it gains an instance.
            is_repeated = address in self._run.configuration.provider_keys
            running = None if is_repeated else await self._run.provider(provider)
            await self._validator.block(address, block, running)
        if block.resource.mode is Mode.EPHEMERAL:
            is_early = any(b in self._draft.pending for b in read_waits_for(self._graph, address))
            if is_early and self._run.configuration.dialect.plans_ephemerals:
                self._run.ephemerals.put_off.add(address)
            return [(address, partial(self._run.ephemerals.open_for, address))]
        jobs = list(self._leftover_jobs(address, setting, instances))
        plan = self._instance_planner(address, block, setting)
        for instance in instances:
            if self._only_imports:  # What has yet to be created or imported is no mistake.
                self._run.scope.objects.put(instance, unknown())
            if self.selection.has(instance) and instance not in self._draft.settled:
                jobs.append((instance, partial(plan, instance)))
            elif stored := self._draft.prior_state.objects.get(ObjectAddress(instance)):
                await self._run.recall(instance, stored)
        return jobs

    def _instance_planner(
        self, address: BlockAddress, block: ResourceBlock, setting: Setting
    ) -> Callable[[Instance], Awaitable[None]]:
        if block.resource.mode is Mode.MANAGED:
            return lambda instance: self._planner.managed(instance, setting)
        # A change in another instance of its own module is nothing to a data source.
        is_pending_outside = False
        pending_inside: set[ModuleInstance] = set()
        for awaited in read_waits_for(self._graph, address):
            modules = self._draft.pending.get(awaited, ())
            if awaited.module == address.module:
                pending_inside.update(modules)
            elif modules:
                is_pending_outside = True
        return lambda instance: self._planner.data(
            instance,
            setting,
            self._other_roots,
            must_wait=is_pending_outside or instance.module in pending_inside,
        )

    def _leftover_jobs(
        self, address: BlockAddress, setting: Setting, instances: Iterable[Instance]
    ) -> Iterable[Job]:
        wanted = set(instances)
        for stored in self._draft.stored.get(address, ()):
            instance = stored.instance
            if stored.deposed and self.selection.names(instance):
                reason = None
            elif not stored.deposed and instance not in wanted and self.selection.has(instance):
                moved = instance in self._draft.previous_addresses
                reason = self.declared.why_absent(instance, setting.block, moved=moved)
            else:
                continue
            yield stored, partial(self._planner.leftover, stored, setting, reason)


def _is_constant(body: Body) -> bool:
    content = body.unchecked()
    expressions = (attribute.expression for attribute in content.attributes.values())
    return not content.blocks and not any(any(traversals(each)) for each in expressions)
