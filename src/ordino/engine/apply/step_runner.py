"""Carries out one step, and records what it left behind."""

import asyncio
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.diagnostics import DiagnosticError
from ordino.engine.apply.guards import Guards
from ordino.engine.apply.provisioning import provision
from ordino.engine.changes import Acting, Action, Change, Phase, TakenAlong
from ordino.engine.order import DestroyTiming, Step, StepAction
from ordino.engine.run import Run
from ordino.external.providers import RemoteObject
from ordino.external.state import Journal, State, StoredObject
from ordino.language.config import Provisioner, ResourceBlock
from ordino.language.graph import Graph
from ordino.language.values import Value, null


class RefusedError(DiagnosticError):
    """The provider has turned a create or an update down, and all is as it was."""


class Steps:
    """A step that fails raises, once the state has whatever came of it."""

    def __init__(
        self, run: Run, graph: Graph, state: State, journal: Journal, interrupted: asyncio.Event
    ) -> None:
        self._interrupted = interrupted
        self._run = run
        self._graph = graph
        self._guards = Guards(graph, run.scope)
        self._state = state
        self._journal = journal
        self._deposed_now: dict[Instance, str] = {}
        self.done: list[Action] = []
        """What was really done. An update that turns out to be empty is not among it."""

    async def take(self, step: Step) -> None:
        change = step.change
        assert change is not None
        block = self._run.configuration.block(change.address.block)
        if step.action is StepAction.DESTROY:
            await self._destroy(step, change, block)
        elif step.action is StepAction.FORGET:
            await self._record({change.object: None})
            self.done.append(Action.FORGET)
        elif step.action is not StepAction.IMPORT:  # That was done by first saving the state.
            assert block is not None
            self._guards.check(change.address.block)
            self._run.check_preconditions(change.address, block)
            if step.action is StepAction.READ:
                value = await self._read(change, block)
            elif step.action is StepAction.JOIN:
                value = change.after
            elif change.taken_along:
                value = await self._make_again(step, change, block, change.taken_along)
            else:
                value = await self._create_or_update(step, change, block)
            self._run.scope.objects.put(change.address, value)
            self._run.check_postconditions(change.address, block, value)

    async def _read(self, change: Change, block: ResourceBlock) -> Value:
        run, instance = self._run, change.address
        handler = await run.handler(instance, change.provider, block)
        with run.forgiving(instance, block):
            found = await run.read(instance, handler, run.arguments(instance, block, handler))
            await self._record({change.object: handler.store(found)})
            return found.value
        return change.after

    async def _make_again(
        self, step: Step, planned: Change, block: ResourceBlock, along: TakenAlong
    ) -> Value:
        """A fact says that it went with its parent. That may be wrong, so the remote is asked."""
        run, instance, address = self._run, planned.address, planned.object
        if (old := self._state.objects.get(address)) is None:  # This is a second try.
            return await self._create_or_update(step, planned, block)
        handler = await run.handler(instance, planned.provider, block)
        found = await handler.refresh(
            RemoteObject(planned.before, old.private, planned.before_identity)
        )
        if found.value.is_null:
            with self._acting(address, Action.DELETE, planned.before):
                await self._record({address: None})
        elif along.is_disposable:
            await self._destroy(step, planned, block)
        else:
            run.diagnostics.warn(
                "A replacement was not needed",
                f"{instance} was expected to go with {along.parent}, but its provider still finds "
                "it. So Ordino has not destroyed it.",
                block.range,
            )
            config, ignored = (
                run.arguments(instance, block, handler),
                block.lifecycle.ignore_changes,
            )
            planned = await handler.plan(found, config, ignore_changes=ignored)
            await self._record({address: handler.store_like(found, old)})
            step, planned = (
                replace(step, action=StepAction.UPDATE),
                replace(planned, action=Action.UPDATE),
            )
        return await self._create_or_update(step, planned, block)

    async def _create_or_update(self, step: Step, planned: Change, block: ResourceBlock) -> Value:
        run, instance, address = self._run, planned.address, planned.object
        handler = await run.handler(instance, planned.provider, block)
        config = run.arguments(instance, block, handler)
        old = self._state.objects.get(address)
        is_update = step.action is StepAction.UPDATE
        prior = None
        if is_update and old:
            prior = RemoteObject(planned.before, old.private, planned.before_identity)
        change = await handler.replan(
            planned, prior, config, ignore_changes=block.lifecycle.ignore_changes
        )
        if change.action is Action.NO_OP:
            return change.after

        await self._begin(address, change.action)
        with self._acting(address, change.action, change.before) as result:
            outcome = await handler.apply(change, config, prior)
            if outcome.object is None:
                if outcome.is_unknown:  # The step stays in flight, so the next run names it too.
                    self._run.diagnostics.warn(
                        "An object may exist outside the state",
                        f"The provider did not say whether it created {instance}. Look for it"
                        " before you apply again, and import it if it exists.",
                    )
                else:
                    await self._record({address: old})
                raise (DiagnosticError if outcome.is_unknown else RefusedError)(*outcome.errors)
            provisioners = [] if is_update else [p for p in block.provisioners if not p.on_destroy]
            stored = handler.store(
                outcome.object,
                dependencies=self._graph.dependencies(instance.block),
                create_before_destroy=step.stores_create_first,
                # Until its provisioners are through, a new object is not fit to be kept.
                tainted=not is_update and bool(outcome.errors or provisioners),
                extra=old.extra if old and is_update else {},
            )
            deposed = {} if is_update else self._depose(step, block)
            await self._record({address: stored, **deposed})
            if outcome.errors:
                is_untouched = prior and outcome.object.value == prior.value
                raise (RefusedError if is_untouched else DiagnosticError)(*outcome.errors)
            value = outcome.object.value
            if provisioners:
                run.scope.objects.put(instance, value)
                await self._provision(address, provisioners, value)
                await self._record({address: replace(stored, tainted=False)})
            result.append(value)
        return value

    def _depose(self, step: Step, block: ResourceBlock) -> dict[ObjectAddress, StoredObject]:
        """The old object steps aside only now, so that a failed create leaves it as it was."""
        instance, old = step.object.instance, self._state.objects.get(step.object)
        if old is None:
            return {}
        if step.timing is DestroyTiming.LAST_BY_REPAIR and any(
            each.on_destroy for each in block.provisioners
        ):
            old = old.owed_provisioners()
        key = self._deposed_now[instance] = secrets.token_hex(4)
        return {ObjectAddress(instance, key): old}

    async def _destroy(self, step: Step, change: Change, block: ResourceBlock | None) -> None:
        instance = change.address
        deposed = change.deposed or self._deposed_now.get(instance)
        address = ObjectAddress(instance, deposed)
        old = self._state.objects[address]
        handler = await self._run.handler(instance, change.provider, block, leaving=old)
        await self._begin(address, Action.DELETE)
        with self._acting(address, Action.DELETE, change.before):
            # Terraform runs none for a deposed object, and a repair changes nothing in that.
            was_to_be_deposed = (
                change.action is Action.REPLACE and step.timing is DestroyTiming.FIRST_BY_REPAIR
            )
            is_owed = old.is_owed_provisioners if deposed else not was_to_be_deposed
            if is_owed and not old.is_broken:
                owner = block or self._run.removal(instance.block)
                provisioners = (p for p in (owner.provisioners if owner else ()) if p.on_destroy)
                try:
                    await self._provision(address, provisioners, change.before)
                except DiagnosticError:
                    await self._record({address: old})
                    raise
            prior = RemoteObject(change.before, old.private, change.before_identity)
            outcome = await handler.destroy(change, prior)
            left = handler.store_like(outcome.object, old) if outcome.object else None
            await self._record({address: left})
            if outcome.errors:
                raise DiagnosticError(*outcome.errors)

    async def _provision(
        self, address: ObjectAddress, provisioners: Iterable[Provisioner], itself: Value
    ) -> None:
        await provision(self._run, address, provisioners, itself, self._interrupted)

    @contextmanager
    def _acting(
        self, address: ObjectAddress, action: Action, before: Value
    ) -> Iterator[list[Value]]:
        """Tells of the start and the end. The body appends the resulting object, if any."""
        observe = self._run.observe
        result = [null(before.type)]
        observe(Acting(Phase.STARTED, address, action, before))
        try:
            yield result
        except Exception:
            observe(Acting(Phase.FAILED, address, action, before))
            raise
        self.done.append(action)
        observe(Acting(Phase.FINISHED, address, action, result[-1]))

    async def _begin(self, address: ObjectAddress, action: Action) -> None:
        self._journal.begin(address, action)
        await self._journal.sync()

    async def _record(self, changes: Mapping[ObjectAddress, StoredObject | None]) -> None:
        self._state.update(changes)
        self._journal.record(changes)
        await self._journal.sync()
