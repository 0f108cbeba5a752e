"""What `state list`, `state mv`, `state rm`, `taint` and `untaint` do to a state.

An edit changes the state that it is given, and changes nothing if it raises.
"""

from collections.abc import Sequence

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderSource,
    Target,
)
from ordino.base.diagnostics import DiagnosticError, Diagnostics, did_you_mean, error
from ordino.external.state.model import State, StoredObject


class Move(Struct, frozen=True):
    """One module instance, whole resource or resource instance that has moved."""

    source: Target
    destination: Target


def _instances(state: State) -> list[Instance]:
    return sorted({address.instance for address in state.objects}, key=Instance.sort_key)


def _suggestion(state: State, wanted: object) -> str:
    return did_you_mean(str(wanted), map(str, _instances(state)))


def select(state: State, targets: Sequence[Target] = ()) -> list[Instance]:
    """The instances within each target in turn, or all of them. Each target must have some."""
    instances = _instances(state)
    if not targets:
        return instances
    selected, diagnostics = [], Diagnostics()
    for target in targets:
        found = list(filter(target.contains, instances))
        if not found:
            kind = "resource" if target.key is None else "resource instance"
            missing = error(
                f"Unknown {kind if target.resource else 'module'}",
                f"The state holds nothing at {target}. What is only in the configuration enters"
                f" the state once it is applied.{_suggestion(state, target)}",
            )
            diagnostics.add(*missing.diagnostics)
        selected += found
    diagnostics.raise_errors()
    return selected


def remove(state: State, targets: Sequence[Target]) -> list[Instance]:
    """Forget the instances within the targets, deposed objects too. There must be at least one."""
    instances = _instances(state)
    removed = dict.fromkeys(
        each for target in targets for each in instances if target.contains(each)
    )
    if not removed:
        raise error(
            "Invalid target address",
            f"The state holds nothing at {', '.join(map(str, targets))}. Run"
            ' "ordino state list" to see what it holds.',
        )
    state.update({address: None for address in state.objects if address.instance in removed})
    return list(removed)


def move(
    state: State, source: Target, destination: Target, into: State | None = None
) -> list[Move]:
    """Give objects new addresses, in the same state or `into` another."""
    into = state if into is None else into
    if source.resource is None:
        moves, renamed = _module_moves(state, source, destination, into)
    else:
        moves, renamed = _resource_moves(state, source, destination, into)
    # An object that joins a resource takes that resource's provider.
    providers = {
        (a.instance.module, a.instance.resource): o.provider for a, o in into.objects.items()
    }
    arrivals = {}
    for address in [each for each in state.objects if each.instance in renamed]:
        stored, instance = state.objects.pop(address), renamed[address.instance]
        provider = providers.get((instance.module, instance.resource), stored.provider)
        arrivals[ObjectAddress(instance, address.deposed)] = replace(stored, provider=provider)
    into.update(arrivals)
    _drop_stale_dependencies(into, {each.source for each in moves})
    return moves


_Moves = tuple[list[Move], dict[Instance, Instance]]


def _no_source(state: State, source: Target) -> DiagnosticError:
    return error(
        "Invalid source address",
        f"The state holds nothing at {source} to move.{_suggestion(state, source)}",
    )


def _bad_destination(source: Target, destination: Target, why: str) -> DiagnosticError:
    return error("Invalid target address", f"{source} cannot move to {destination}: {why}.")


def _module_moves(state: State, source: Target, destination: Target, into: State) -> _Moves:
    prefix = source.module.steps
    found = [each for each in _instances(state) if each.module.steps[: len(prefix)] == prefix]
    if not found:
        raise _no_source(state, source)
    if destination.resource is not None:
        raise _bad_destination(source, destination, "a module can move only to a module")
    modules = {
        each.module: ModuleInstance(destination.module.steps + each.module.steps[len(prefix) :])
        for each in found
    }
    occupied = {address.instance.module for address in into.objects}
    for module in modules.values():
        if module in occupied:
            raise _bad_destination(source, destination, f"the state already holds {module}")
    moves = [Move(Target(old), Target(new)) for old, new in modules.items()]
    return moves, {each: Instance(modules[each.module], each.resource, each.key) for each in found}


def _resource_moves(state: State, source: Target, destination: Target, into: State) -> _Moves:
    found = list(filter(source.contains, _instances(state)))
    if not found:
        raise _no_source(state, source)
    old, new = found[0].resource, destination.resource
    if new is None:
        raise _bad_destination(source, destination, "a resource cannot become a module")
    if (old.mode, old.type) != (new.mode, new.type):
        kept = "type" if old.mode is new.mode else "mode, managed or data"
        raise error(
            "Invalid state move request",
            f"{source} cannot move to {destination}: a resource must keep its {kept}.",
        )
    present = _instances(into)
    if found[0].key == source.key:  # One instance. Without a key, it stands for itself alone.
        renamed = {found[0]: Instance(destination.module, new, destination.key)}
        occupied = renamed[found[0]] in present
    elif destination.key is None:
        renamed = {each: Instance(destination.module, new, each.key) for each in found}
        occupied = any(map(destination.contains, present))
    else:
        why = f"it has instances with keys. Name one of them, such as {found[0]}"
        raise _bad_destination(source, destination, why)
    if occupied:
        raise _bad_destination(source, destination, "the state already holds something there")
    return [Move(source, destination)], renamed


def _drop_stale_dependencies(state: State, moved: set[Target]) -> None:
    """As in Terraform, whatever depended on an old address loses all its dependencies."""
    blocks = {BlockAddress(each.module.path, each.resource) for each in moved if each.resource}
    modules = {
        each.module.path
        for each in moved
        if each.resource is None and all(key is None for _, key in each.module.steps)
    }

    def has_moved(block: BlockAddress) -> bool:
        within = (block.module[: depth + 1] for depth in range(len(block.module)))
        return block in blocks or not modules.isdisjoint(within)

    for address, stored in state.objects.items():
        if address.deposed is None and any(map(has_moved, stored.dependencies)):
            state.objects[address] = replace(stored, dependencies=())


def replace_provider(state: State, old: ProviderSource, new: ProviderSource) -> list[Target]:
    """Returns the resources that had the old provider."""
    changed: dict[Target, None] = {}
    spellings = str(old).encode(), str(new).encode()
    for address in sorted(state.objects, key=ObjectAddress.sort_key):
        stored, instance = state.objects[address], address.instance
        if stored.provider.source == old:
            extra = dict(stored.extra)
            if "provider" in extra:  # One instance of a provider configuration with `for_each`.
                extra["provider"] = Raw(json.encode(extra["provider"]).replace(*spellings))
            provider = replace(stored.provider, source=new)
            state.objects[address] = replace(stored, provider=provider, extra=extra)
            changed[Target(instance.module, instance.resource)] = None
    return list(changed)


def check_push(present: State, pushed: State) -> None:
    """Raises if `pushed` is not a later version of `present`."""
    if not (present.objects or present.outputs):
        return
    if present.lineage and pushed.lineage != present.lineage:
        problem = f"has the lineage {pushed.lineage!r}, and the present one {present.lineage!r}"
    elif pushed.serial < present.serial:
        problem = f"has serial {pushed.serial}, and the present one already {present.serial}"
    elif pushed.serial == present.serial and not pushed.same_content(present):
        problem = f"differs from the present one, but has the same serial, {present.serial}"
    else:
        return
    raise error("Failed to write state", f"That state {problem}. To overwrite it, add -force.")


def taint(state: State, instance: Instance, *, allow_missing: bool = False) -> bool:
    """Have the next plan replace the object. Returns whether the state has the instance."""
    if instance.resource.mode is not Mode.MANAGED:
        raise error(
            "Invalid resource address",
            f"{instance} is a data source. Only a managed resource can be tainted.",
        )
    if stored := _current(state, instance, allow_missing):
        state.objects[ObjectAddress(instance)] = stored.with_taint(True)
    return stored is not None


def untaint(state: State, instance: Instance, *, allow_missing: bool = False) -> bool:
    """Undo `taint`. Returns whether the state has the instance."""
    if stored := _current(state, instance, allow_missing):
        if not stored.tainted:
            raise error(
                "Resource instance is not tainted",
                f"{instance} is not tainted, so there is nothing to undo.",
            )
        state.objects[ObjectAddress(instance)] = stored.with_taint(False)
    return stored is not None


def _current(state: State, instance: Instance, allow_missing: bool) -> StoredObject | None:
    if stored := state.objects.get(ObjectAddress(instance)):
        return stored
    if any(address.instance == instance for address in state.objects):
        detail = f"{instance} has only deposed objects. Apply first, to finish its replacement."
    elif allow_missing:
        return None
    else:
        detail = f"The state holds no instance {instance}.{_suggestion(state, instance)}"
    raise error("No such resource instance", detail)
