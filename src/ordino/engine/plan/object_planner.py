"""Plans one object: refresh it, and decide what becomes of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ObjectAddress,
    ProviderAddress,
    block_text,
)
from ordino.base.diagnostics import DiagnosticError, error
from ordino.engine.changes import (
    Action,
    Adopting,
    Change,
    Importing,
    Phase,
    PlanMode,
    PlanOptions,
    Reason,
    Refreshing,
)
from ordino.engine.lifecycle import Handler
from ordino.engine.plan.draft import Draft
from ordino.engine.plan.imports import Wanted
from ordino.engine.plan.other_roots import OtherRoots
from ordino.engine.run import Run, has_fired
from ordino.external.providers import RemoteObject
from ordino.external.state import StoredObject
from ordino.language.config import ResourceBlock
from ordino.language.values import SENSITIVE, is_wholly_known, mark_paths, marks_by_path, null


class Setting(Struct, frozen=True):
    """What the objects of one block have in common."""

    block: ResourceBlock | None
    provider: ProviderAddress
    dependencies: tuple[BlockAddress, ...] = ()
    is_create_first: bool = False
    imports: Mapping[Instance, Wanted] = {}


class _Reading(Struct):
    """A stored object as its provider has upgraded it, and then refreshed it."""

    loaded: RemoteObject | None = None
    fresh: RemoteObject | None = None
    failure: DiagnosticError | None = None


class ObjectPlanner:
    def __init__(self, run: Run, draft: Draft, options: PlanOptions) -> None:
        self._run = run
        self._draft = draft
        self._options = options
        self._only_refreshes = options.mode is PlanMode.REFRESH_ONLY
        self._to_replace = set(options.replace)
        self._read_ahead: dict[ObjectAddress, _Reading] = {}

    async def managed(self, instance: Instance, setting: Setting) -> None:
        run, block, address = self._run, setting.block, ObjectAddress(instance)
        assert block is not None
        handler = await run.handler(instance, setting.provider, block)
        prior = await self._refreshed(address, handler, setting)
        importing = None
        if instance in setting.imports and address not in self._draft.previous_state.objects:
            importing = setting.imports[instance](handler.schema)
            prior = await self._imported(instance, block, handler, importing)
        elif self._options.adopt.get(instance) is not None:
            detail = (
                f"The state has {instance} already. To import anew, first `ordino state rm` it."
            )
            raise error("Resource already managed by Ordino", detail)
        stored = self._draft.prior_state.objects.get(address)
        if stored:
            # The refresh adds the configured dependencies to the stored ones.
            gained = setting.dependencies if self._options.refresh else ()
            stored = self._draft.prior_state.objects[address] = replace(
                stored,
                dependencies=_merged(stored.dependencies, gained),
                create_before_destroy=setting.is_create_first,
            )
        run.check_preconditions(instance, block)
        if self._only_refreshes:
            if prior:
                run.scope.objects.put(instance, prior.value)
                run.check_postconditions(instance, block, prior.value)
            return

        is_triggered = self._is_triggered(instance, block) or bool(stored and stored.is_triggered)
        is_asked_for = is_triggered or instance in self._to_replace
        asked = self._draft.rearrangement
        along = asked.taken_along.get(instance)
        change = await handler.plan(
            prior,
            run.arguments(instance, block, handler),
            ignore_changes=block.lifecycle.ignore_changes,
            tainted=stored is not None and stored.is_broken,
            force_replace=is_asked_for or instance in asked.remade or along is not None,
        )
        if change.action is Action.REPLACE:
            reason = Reason.TRIGGERED if is_triggered else change.reason
            if reason is Reason.REQUESTED and not is_asked_for:
                reason = Reason.CANNOT_UPDATE if change.replace_paths else None
            change = replace(
                change, create_first=setting.is_create_first, reason=reason, taken_along=along
            )
        self._add(replace(change, importing=importing) if importing else change, block)
        if stored and change.action is Action.NO_OP:
            unchanged = replace(stored, dependencies=setting.dependencies)
            self._draft.prior_state.objects[address] = unchanged
        run.scope.objects.put_planned(instance, change.after)
        run.check_postconditions(instance, block, change.after)

    async def _imported(
        self, instance: Instance, block: ResourceBlock, handler: Handler, importing: Importing
    ) -> RemoteObject:
        run, address = self._run, ObjectAddress(instance)
        run.observe(Adopting(instance, importing.id))
        found = await handler.adopt(importing)
        if not found.value.is_null:
            run.observe(Refreshing(Phase.STARTED, address, found.value))
            found = await handler.refresh(found)
            run.observe(Refreshing(Phase.FINISHED, address, found.value))
        if found.value.is_null:
            raise error(
                "Cannot import non-existent remote object",
                f"The provider finds no object to import as {instance}. Check the id, and that "
                "the provider is set to the right account and region.",
                block.range,
            )
        if not self._only_refreshes:
            # What the configuration calls secret must not be shown as the object's old value.
            marks = marks_by_path(run.arguments(instance, block, handler))
            secret = {path: SENSITIVE for path, each in marks.items() if each & SENSITIVE}
            found = replace(found, value=mark_paths(found.value, secret))
        self._draft.prior_state.objects[address] = handler.store(found)
        return found

    def _is_triggered(self, instance: Instance, block: ResourceBlock) -> bool:
        triggers = block.lifecycle.replace_triggered_by
        if not triggers:
            return False
        if (decided := self._draft.rearrangement.triggered.get(instance)) is not None:
            return decided
        context, changes = self._run.scope.instance_context(instance), self._draft.by_resource
        return any(has_fired(trigger, instance.module, context, changes) for trigger in triggers)

    async def data(
        self, instance: Instance, setting: Setting, other_roots: OtherRoots, *, must_wait: bool
    ) -> None:
        run, block, address = self._run, setting.block, ObjectAddress(instance)
        assert block is not None
        handler = await run.handler(instance, setting.provider, block)
        run.check_preconditions(instance, block)
        config = run.arguments(instance, block, handler)
        is_known = is_wholly_known(config)
        if is_known and (read := other_roots.read(instance.resource, config)):
            self._draft.planned_reads[instance] = read
            is_final = is_wholly_known(read.value)
            stored = handler.store(RemoteObject(read.value)) if is_final else None
            self._draft.prior_state.update({address: stored})
            run.scope.objects.put(instance, read.value)
            run.check_postconditions(instance, block, read.value)
            return
        is_due = is_known and not must_wait and instance.block not in other_roots.put_off
        value = None
        if is_due:
            with run.forgiving(instance, block):
                value = (await run.read(instance, handler, config)).value
        value = handler.deferred_read(config) if value is None else value
        stored = handler.store(RemoteObject(value)) if is_due else None
        self._draft.prior_state.update({address: stored})
        if (block.check or not is_due) and not self._only_refreshes:
            waiting = Reason.DEPENDENCY_PENDING if is_known else Reason.CONFIG_UNKNOWN
            change = Change(
                address=instance,
                provider=setting.provider,
                action=Action.READ,
                before=null(value.type),
                after=value,
                reason=Reason.CHECK_NESTED if is_due else waiting,
            )
            self._add(change, block)
        run.scope.objects.put_planned(instance, value)
        run.check_postconditions(instance, block, value)

    async def leftover(
        self, address: ObjectAddress, setting: Setting, reason: Reason | None
    ) -> None:
        """An object that is deposed, or that the configuration no longer declares."""
        instance = address.instance
        if instance.resource.mode is not Mode.MANAGED:
            del self._draft.prior_state.objects[address]
            return
        handler = await self._leaving(address, setting)
        prior = await self._refreshed(address, handler, setting)
        if prior is None or self._only_refreshes:
            return
        removal = self._run.removal(instance.block)
        if removal and not removal.destroy:
            change = Change(
                address=instance,
                provider=setting.provider,
                action=Action.FORGET,
                before=prior.value,
                after=null(prior.value.type),
            )
        else:
            change = await handler.plan_destroy(prior)
        self._add(replace(change, deposed=address.deposed, reason=reason), setting.block)

    async def doomed(self, address: ObjectAddress, setting: Setting) -> None:
        """An object of a plan that destroys. Any refresh has been done before."""
        instance = address.instance
        if instance.resource.mode is Mode.DATA:
            nothing = null()
            change = Change(
                address=instance,
                provider=setting.provider,
                action=Action.DELETE,
                before=nothing,
                after=nothing,
            )
        else:
            handler = await self._leaving(address, setting)
            prior = await self._load(address, handler, self._draft.prior_state.objects[address])
            if not self._options.refresh:
                upgraded = handler.store_like(prior, self._draft.prior_state.objects[address])
                self._draft.prior_state.objects[address] = upgraded
                self._draft.previous_state.objects[address] = upgraded
            change = await handler.plan_destroy(prior)
        self._add(replace(change, deposed=address.deposed), setting.block)

    async def _leaving(self, address: ObjectAddress, setting: Setting) -> Handler:
        stored = self._draft.prior_state.objects[address]
        return await self._run.handler(
            address.instance, setting.provider, setting.block, leaving=stored
        )

    async def _load(
        self, address: ObjectAddress, handler: Handler, stored: StoredObject
    ) -> RemoteObject:
        if self._options.mode is not PlanMode.DESTROY:
            return await handler.load(stored)
        content = replace(stored, dependencies=(), create_before_destroy=False)
        known = self._draft.upgrades.get(address)
        if known is None or known[0] != content:
            known = self._draft.upgrades[address] = content, await handler.load(stored)
        return known[1]

    async def read_ahead(self, address: ObjectAddress, setting: Setting) -> None:
        """The draft hears of the answer, or of the failure, only when the object has its turn."""
        with suppress(DiagnosticError):
            handler = await self._run.handler(address.instance, setting.provider, setting.block)
            self._read_ahead[address] = await self._reading(address, handler)

    async def _reading(self, address: ObjectAddress, handler: Handler) -> _Reading:
        found, stored = _Reading(), self._draft.previous_state.objects[address]
        try:
            found.loaded = await self._load(address, handler, stored)
            if self._options.refresh:
                self._run.observe(Refreshing(Phase.STARTED, address, found.loaded.value))
                found.fresh = await handler.refresh(found.loaded)
                self._run.observe(Refreshing(Phase.FINISHED, address, found.fresh.value))
        except DiagnosticError as failure:
            found.failure = failure
        return found

    async def _refreshed(
        self, address: ObjectAddress, handler: Handler, setting: Setting
    ) -> RemoteObject | None:
        draft = self._draft
        stored = draft.previous_state.objects.get(address)
        if stored is None:
            return None
        found = self._read_ahead.pop(address, None) or await self._reading(address, handler)
        if found.loaded:
            stored = handler.store_like(found.loaded, stored)
            draft.previous_state.objects[address] = draft.prior_state.objects[address] = stored
        if found.failure:
            raise found.failure
        loaded, fresh = found.loaded, found.fresh
        if not (loaded and fresh):
            return loaded

        is_gone = fresh.value.is_null
        if fresh != loaded:
            draft.prior_state.update(
                {address: None if is_gone else handler.store_like(fresh, stored)}
            )
        previous_address = draft.previous_addresses.get(address.instance)
        has_drifted = fresh.value != loaded.value
        if not address.deposed and (has_drifted or previous_address):
            action = Action.DELETE if is_gone else Action.UPDATE if has_drifted else Action.NO_OP
            draft.drift.append(
                Change(
                    address=address.instance,
                    provider=setting.provider,
                    action=action,
                    before=loaded.value,
                    after=fresh.value,
                    previous_address=previous_address,
                )
            )
        return None if is_gone else fresh

    def _add(self, change: Change, block: ResourceBlock | None) -> None:
        if previous_address := self._draft.previous_addresses.get(change.address):
            change = replace(change, previous_address=previous_address)
        self._draft.add(change)
        destroys = change.action in (Action.DELETE, Action.REPLACE) and not change.deposed
        is_protected = block and block.lifecycle.prevent_destroy
        if destroys and block and is_protected and not self._run.configuration.harness.may_destroy:
            raise error(
                "Instance cannot be destroyed",
                f"The plan would destroy {change.address}, which sets prevent_destroy. Undo the "
                "edit that calls for that, leave it out with -exclude, or drop prevent_destroy.",
                block.range,
            )


def _merged(
    stored: tuple[BlockAddress, ...], configured: Sequence[BlockAddress]
) -> tuple[BlockAddress, ...]:
    if not configured or stored == configured:
        return stored
    return tuple(sorted({*stored, *configured}, key=block_text))
