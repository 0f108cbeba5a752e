"""Ephemeral resources, which are opened on first use and closed after their last."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

from ordino.base.addresses import BlockAddress, Instance, Mode
from ordino.base.diagnostics import DiagnosticError
from ordino.engine.changes import Leasing, Phase
from ordino.engine.lifecycle import Handler
from ordino.engine.scope import UnknownExpansion, UpstreamError
from ordino.external.providers import Lease
from ordino.language.config import Configuration, ResourceBlock
from ordino.language.graph import Graph, Link, ModuleEnd, NamedValue, Node, ValueKind
from ordino.language.values import EPHEMERAL, is_wholly_known

if TYPE_CHECKING:
    from ordino.engine.run.run import Run

_SHORTEST_LEASE = 1.0
"""In seconds. A provider whose clock is behind must not have us renew without a pause."""


def _is_ephemeral(node: Node) -> bool:
    return isinstance(node, BlockAddress) and node.resource.mode is Mode.EPHEMERAL


def _needs(configuration: Configuration) -> dict[Node, tuple[BlockAddress, ...]]:
    """For each node, the blocks that must be open while it is worked on, in the order to open."""
    if not any(map(_is_ephemeral, configuration.provider_of)):
        return {}
    graph = Graph(configuration)
    needs: dict[Node, tuple[BlockAddress, ...]] = {}
    for node in graph.in_order:
        found = [b for link in graph.links[node] if _carries(link) for b in needs[link.target]]
        if isinstance(node, BlockAddress) and _is_ephemeral(node):
            found.append(node)
        needs[node] = tuple(dict.fromkeys(found))
    return needs


def _carries(link: Link) -> bool:
    """Whether an ephemeral value can come along a link. None comes out of a stored object."""
    target = link.target
    if isinstance(link.holder, ModuleEnd):
        return isinstance(target, NamedValue) and target.kind is ValueKind.OUTPUT
    return _is_ephemeral(target) or not isinstance(target, BlockAddress)


class Ephemerals:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._needs = _needs(run.configuration)
        self._uses: Counter[BlockAddress] = Counter()
        self._opened: dict[BlockAddress, asyncio.Task[bool]] = {}
        self._held: dict[BlockAddress, tuple[asyncio.Event, list[asyncio.Task[None]]]] = {}
        """What ends a block's leases, and the tasks that keep them until then."""
        self.put_off: set[BlockAddress] = set()
        """Those that stay shut, and unknown, in this run."""

    def expect(self, users: Iterable[Node]) -> None:
        if self._needs:
            self._uses.update(block for user in users for block in self._needs.get(user, ()))

    async def open_for(self, *users: Node) -> None:
        """A block is opened once. After it is closed, expressions still see its last value."""
        for block in (block for user in users for block in self._needs.get(user, ())):
            if block not in self._opened:
                self._opened[block] = asyncio.create_task(self._open_block(block))
            if not await self._opened[block]:
                raise UpstreamError

    async def end_use(self, user: Node) -> None:
        for block in reversed(self._needs.get(user, ())):
            self._uses[block] -= 1
            if not self._uses[block]:
                await self._close_block(block)

    async def close(self) -> None:
        for block in reversed(list(self._held)):
            await self._close_block(block)

    async def _open_block(self, address: BlockAddress) -> bool:
        run = self._run
        block = run.configuration.block(address)
        assert block is not None
        run.expect_uses([run.configuration.provider_of[address]])
        self._held[address] = asyncio.Event(), []
        with run.attempt(address) as attempt:
            for module in run.scope.module_instances(address.module):
                expansion = run.scope.expansion(module, address.resource)
                if isinstance(expansion, UnknownExpansion):
                    raise DiagnosticError(expansion.diagnostic)
                for key in expansion.keys:
                    await self._open(Instance(module, address.resource, key), block)
        return attempt.succeeded

    async def _open(self, instance: Instance, block: ResourceBlock) -> None:
        run = self._run
        handler = await run.handler(instance, run.configuration.provider_of[instance.block], block)
        run.check_preconditions(instance, block)
        config = run.arguments(instance, block, handler)
        if instance.block in self.put_off or not is_wholly_known(config):
            await handler.validate(config)
            value = handler.deferred_read(config).marked(EPHEMERAL)
        else:
            with self._telling(instance, "open"):
                value, lease = await handler.open(config)
            over, keepers = self._held[instance.block]
            keepers.append(asyncio.create_task(self._keep(instance, handler, lease, over)))
        run.scope.objects.put_planned(instance, value)
        run.check_postconditions(instance, block, value)

    async def _keep(
        self, instance: Instance, handler: Handler, lease: Lease, over: asyncio.Event
    ) -> None:
        with self._run.attempt(instance):
            while lease.renew_at is not None and not await _comes(over, before=lease.renew_at):
                with self._telling(instance, "renew"):
                    lease = await handler.renew(lease)
        await over.wait()
        with self._run.attempt(instance), self._telling(instance, "close"):
            await handler.close(lease)

    async def _close_block(self, block: BlockAddress) -> None:
        if held := self._held.pop(block, None):
            over, keepers = held
            over.set()
            await asyncio.gather(*keepers)
            await self._run.end_use(self._run.configuration.provider_of[block])

    @contextmanager
    def _telling(
        self, instance: Instance, action: Literal["open", "renew", "close"]
    ) -> Iterator[None]:
        self._run.observe(Leasing(Phase.STARTED, instance, action))
        try:
            yield
        except DiagnosticError:
            self._run.observe(Leasing(Phase.FAILED, instance, action))
            raise
        self._run.observe(Leasing(Phase.FINISHED, instance, action))


async def _comes(event: asyncio.Event, before: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), max(before - time.time(), _SHORTEST_LEASE))
    return event.is_set()
