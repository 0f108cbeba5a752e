"""Follows a change back to the edit or the drift that started it.

    the server is replaced, because its subnet_id is unknown,
    because the subnet is replaced, because its cidr comes from var.range

The search goes backwards, one changed argument at a time, and the answer is told forwards. The
configuration that was last applied is stored nowhere, so an edit can only be inferred.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress, Instance, Mode, ObjectAddress, path_text
from ordino.base.digraph import reach, trail
from ordino.engine.changes import Action, Change, PlanMode, Reason
from ordino.engine.replay import stored_value
from ordino.hazards.evidence.likeness import attributes, could_become, is_unset
from ordino.hazards.evidence.links import home_of
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.unknowns import ancestry, change_of, forcing_origins, unknown_causes
from ordino.hazards.hazard import Cause
from ordino.hazards.wording import MOST_LISTED, abridged, chain_causes, fate, listed
from ordino.language.graph import Link, ModuleEnd, NamedValue, Node, ValueKind, node_text
from ordino.language.values import Path, Value, at_path, is_wholly_known, origins_of

_REASONS = {
    Reason.TAINTED: "it is tainted: its create failed, or `taint` marked it",
    Reason.REQUESTED: "-replace names it",
    Reason.NO_BLOCK: "its block is gone from the configuration",
    Reason.WRONG_REPETITION: "its block has changed between count, for_each and neither",
    Reason.COUNT_INDEX: "count no longer reaches its index",
    Reason.EACH_KEY: "for_each no longer has its key",
    Reason.DISABLED: "enabled is false",
    Reason.NO_MODULE: "its module instance is gone",
    Reason.NO_MOVE_TARGET: "it was moved to an address that the configuration does not have",
}
_KEYS_GONE = (Reason.COUNT_INDEX, Reason.EACH_KEY, Reason.DISABLED)
_FORCES = ", which forces a replacement"


class RootCause:
    """`root` is the farthest change reached, and `variables` are those that may be to blame."""

    def __init__(self, evidence: Evidence, change: Change) -> None:
        self._evidence = evidence
        self._drift = {each.address: each for each in evidence.plan.drift if not each.deposed}
        self._queue: list[tuple[Change, str | None]] = [(change, None)]
        self._asked: set[tuple[BlockAddress, str | None]] = {(change.address.block, None)}
        self.variables: list[NamedValue] = []
        self.is_edit = False
        chapters = [
            list(self._argument(each, (name,), "") if name else self._whole(each))
            for each, name in self._queue
        ]
        self.root = self._queue[-1][0]
        self.causes = abridged(cause for chapter in reversed(chapters) for cause in chapter)

    def _ask(self, change: Change, argument: str | None = None) -> None:
        """One instance speaks for its block."""
        if (change.address.block, argument) not in self._asked:
            self._asked.add((change.address.block, argument))
            self._queue.append((change, argument))

    def _whole(self, change: Change) -> Iterator[Cause]:
        at, is_first = change.address, change is self._queue[0][0]
        if change.previous_address and is_first:
            yield Cause(f"it has moved from {change.previous_address}")
        if change.action is Action.REPLACE:
            yield from self._replaced(change)
        elif change.action is Action.UPDATE:
            for name in self._changed_arguments(change):
                yield from self._argument(change, (name,), "")
        elif change.action is Action.CREATE and at in self._drift:
            deleted = Cause(f"{at} was deleted outside the configuration")
            yield from list(self._went_with_parent(change, "it is gone")) or [deleted]
        elif change.action is Action.CREATE and is_first:
            yield Cause("the state has no such object", self._evidence.source_of(change))
        elif change.action is Action.FORGET:
            yield Cause("the configuration says to let go of it, and not to destroy it")
        elif change.action is Action.DELETE:
            yield from self._destroyed(change)

    def _went_with_parent(self, change: Change, loss: str) -> Iterator[Cause]:
        """No state records that a parent was replaced, so one that is there again is a suspect."""
        evidence, at = self._evidence, change.address
        found = home_of(evidence, replace(change, before=self._drift[at].before))
        if found is None:
            return
        parent, argument, is_certain = found
        lives = "lives" if is_certain else "seems to live"
        inside = f"{at} {lives} inside {parent.address}, which its {argument} names"
        yield Cause(inside, evidence.source_of(change, argument))
        if parent.action is Action.CREATE:
            self._ask(parent)
            yield Cause("so it has gone with that")
        else:
            yield Cause(
                f"{loss}, as happens when {parent.address} is replaced by a plan with no step for "
                "what is in it [child-lost]. If that was not replaced, look for a deletion by hand"
            )

    def _destroyed(self, change: Change) -> Iterator[Cause]:
        options, block = self._evidence.plan.options, self._evidence.block(change)
        if change.deposed:
            yield Cause("an earlier apply made its successor, and stopped before destroying it")
        elif options.mode is PlanMode.DESTROY:
            is_named = any(target.contains(change.address) for target in options.targets)
            is_taken = options.targets and not is_named
            yield Cause("it depends on what -target names" if is_taken else "-destroy takes it")
        elif change.reason in _KEYS_GONE and block and block.repetition:
            self.is_edit = True
            yield from self._inputs(change, block.repetition.argument)[0]
            yield Cause(_REASONS[change.reason], block.repetition.expression.range)
        elif change.reason in _REASONS:
            self.is_edit = True
            yield Cause(_REASONS[change.reason], self._evidence.source_of(change))

    def _replaced(self, change: Change) -> Iterator[Cause]:
        at, block = change.address, self._evidence.block(change)
        if change.reason in _REASONS:
            yield Cause(f"{at} is replaced because {_REASONS[change.reason]}")
            return
        if along := change.taken_along:
            parent = self._evidence.changes[ObjectAddress(along.parent)]
            self._ask(parent)
            yield Cause(f"{parent.address} {fate(parent)}, and takes {at} with it")
            yield Cause(f"so, as a repair, {at} is made again", self._evidence.source_of(change))
            return
        if change.reason is Reason.TRIGGERED and block:
            for trigger in block.lifecycle.replace_triggered_by:
                watched = BlockAddress(at.module.path, trigger.resource)
                for each in self._changes_of(watched, at):
                    is_changed = each.action in (Action.UPDATE, Action.REPLACE)
                    if is_changed and _differs(each.before, each.after, trigger.path):
                        self._ask(each)
                        text = f"{each.address} {fate(each)}, and replace_triggered_by of {at}"
                        yield Cause(f"{text} names it", trigger.range)
                        break
        for path in {path[0]: path for path in change.replace_paths if path}.values():
            yield from self._argument(change, path, _FORCES)

    def _changed_arguments(self, change: Change) -> Iterator[str]:
        evidence = self._evidence
        for name, value in sorted(attributes(change.after).items()):
            is_set = name in evidence.written(change)
            was_set = is_wholly_known(value) and evidence.is_argument(change, name)
            if (is_set or was_set) and _differs(change.before, change.after, (name,)):
                yield name

    def _argument(self, change: Change, path: Path, outcome: str) -> Iterator[Cause]:
        evidence, name = self._evidence, str(path[0])
        subject, source = f"the {name} of {change.address}", evidence.source_of(change, name)
        after, drift = at_path(change.after, path), self._drift.get(change.address)
        is_unknown = after is not None and not is_wholly_known(after)
        origins = forcing_origins(evidence, change, path) if is_unknown else origins_of()
        if origins:
            for origin, further in ancestry(evidence, origins).items():
                if not further and (earlier := change_of(evidence, origin)):
                    self._ask(earlier)
            yield from unknown_causes(evidence, origins)
            yield Cause(f"so {subject} is unknown{outcome}", source)
        elif drift and _differs(drift.before, drift.after, (name,)):
            # Some providers read a lost object as an empty one, such as a grant of nothing.
            is_emptied = is_unset(attributes(drift.after).get(name))
            lost = self._went_with_parent(change, f"it has lost its {name}") if is_emptied else ()
            changed = Cause(f"{subject} was changed outside the configuration{outcome}", source)
            yield from list(lost) or [changed]
        elif name not in evidence.written(change):
            self.is_edit = True
            yield Cause(f"{subject} is not set, and so gets another value{outcome}", source)
        else:
            causes, is_certain = self._inputs(change, name)
            self.is_edit |= not is_certain
            yield from causes
            if is_certain:
                yield Cause(f"so {subject} changes{outcome}", source)
            else:
                how = "was edited, or gets another value from there" if causes else "was edited"
                yield Cause(f"{subject} {how}{outcome}", source)

    def _inputs(self, change: Change, argument: str) -> tuple[list[Cause], bool]:
        """What feeds an argument, and whether that is known to have changed.

        No plan has the configuration of the apply before, so a variable is only ever a suspect.
        """
        graph, start = self._evidence.graph, change.address.block

        def links(node: Node) -> list[Link]:
            if isinstance(node, ModuleEnd):
                return [k for k in graph.links[node] if isinstance(k.target, NamedValue)]
            found = graph.links[node] if node == start or isinstance(node, NamedValue) else ()
            return [
                link
                for link in found
                if link.reference and (node != start or link.reference.argument == argument)
            ]

        starts: list[Node] = [start]
        came_from = reach(starts, lambda node: [link.target for link in links(node)])
        certain: list[Cause] = []
        for link in (link for node in came_from for link in links(node)):
            if isinstance(link.target, BlockAddress) and link.reference:
                roots = self._news_of(link.target, link.reference.rest[:1], change.address)
                if roots is not None:
                    way = [*graph.links_along(trail(came_from, link.holder)), link]
                    certain += [*roots, *reversed(chain_causes(way))]
        if certain:
            return certain, True
        values = [node for node in came_from if isinstance(node, NamedValue)]
        self.variables += [value for value in values if value.kind is ValueKind.VARIABLE]
        ends = [value for value in values if not links(value)]
        return [self._suspect(argument, value) for value in ends[:MOST_LISTED]], False

    def _news_of(self, block: BlockAddress, path: Path, near: Instance) -> list[Cause] | None:
        """None if nothing is new there. What a change of this plan explains is asked in turn."""
        evidence, plan = self._evidence, self._evidence.plan
        for each in self._changes_of(block, near):
            if not each.after.is_null and _differs(each.before, each.after, path):
                is_set = path and path[0] in evidence.written(each) and not each.before.is_null
                self._ask(each, str(path[0]) if is_set else None)
                return [] if is_set else [Cause(f"{each.address} {fate(each)}")]
        part = f"the {listed(path)} of " if path else ""
        for at, drift in self._drift.items():
            if at.block == block and _differs(drift.before, drift.after, path):
                return [Cause(f"{part}{at} was changed outside the configuration")]
        for address in plan.previous_state.objects if block.resource.mode is Mode.DATA else ():
            at = address.instance
            if at.block == block and ObjectAddress(at) in evidence.stored:
                states = plan.previous_state.objects, evidence.stored
                before, after = (stored_value(plan, at, state[address]) for state in states)
                if _differs(before, after, path):
                    return [Cause(f"{part}{at} reads differently than at the last apply")]
        return None

    def _changes_of(self, block: BlockAddress, near: Instance) -> list[Change]:
        """Those first that share a module instance and a key with the one that refers to them."""
        changes = (
            each
            for each in self._evidence.pending.get(block, ())
            if each.address.module == near.module or block.module != near.module.path
        )
        return sorted(changes, key=lambda each: each.address.key != near.key)

    def _suspect(self, argument: str, value: NamedValue) -> Cause:
        configuration = self._evidence.configuration
        module, name = configuration.modules[value.module], node_text(value)
        if value.kind is not ValueKind.VARIABLE:
            is_local = value.kind is ValueKind.LOCAL
            declared = module.locals[value.name] if is_local else module.outputs[value.name]
            return Cause(f"{argument} comes from {name}", declared.expression.range)
        given = configuration.call(value.module).arguments.get(value.name) if value.module else None
        if given:
            call = path_text(value.module)
            return Cause(
                f"{argument} comes from the {value.name} given to {call}", given.expression.range
            )
        return Cause(f"{argument} comes from {name}", module.variables[value.name].range)


def _differs(before: Value, after: Value, path: Path) -> bool:
    old, new = at_path(before, path), at_path(after, path)
    return not could_become(new, old) or (new is not None and not is_wholly_known(new))
