"""The answers of `ordino why`."""

from collections.abc import Iterator

from msgspec import Struct

from ordino._addresses import BlockAddress, Instance, Target, parse_target
from ordino._changes import Action, Change, PlanMode, Reason
from ordino._diagnostics import did_you_mean, error
from ordino._graph import touches
from ordino._hazards.deferred_read import forcing_origins
from ordino._hazards.evidence import Evidence
from ordino._hazards.facts import Facts
from ordino._hazards.inherited import Inheritance
from ordino._hazards.likeness import attributes
from ordino._hazards.model import Cause, Hazard, Review
from ordino._hazards.unknowns import ancestry, change_of, put_off_causes, unknown_causes
from ordino._hazards.wording import fate, listed
from ordino._order import StepAction, way_between
from ordino._values import Origin, at_path, is_wholly_known, origins_of, same

_MOST_INSTANCES = 10
_MOST_ROOTS = 12
_PLAIN_REASONS = {
    Reason.TAINTED: "it is tainted: its create failed, or `taint` marked it",
    Reason.REQUESTED: "-replace names it",
    Reason.NO_BLOCK: "its block is gone from the configuration",
    Reason.WRONG_REPETITION: "its block has changed between count, for_each and neither",
    Reason.COUNT_INDEX: "count no longer reaches its index",
    Reason.EACH_KEY: "for_each no longer has its key",
    Reason.NO_MODULE: "its module instance is gone",
    Reason.NO_MOVE_TARGET: "it was moved to an address that the configuration does not have",
}


class Answer(Struct, frozen=True):
    statement: str
    causes: tuple[Cause, ...] = ()
    """From the root cause onwards."""
    advice: str = ""


def why(review: Review, facts: Facts, target: Target) -> tuple[list[Answer], list[Hazard]]:
    """What becomes of the objects at an address and why, and the hazards that they are in."""
    evidence = Evidence(review.plan, facts)
    hazards = [h for h in review.hazards if any(_is_within(target, at) for at in h.addresses)]
    changes = [change for change in review.plan.changes if target.contains(change.address)]
    if not changes and not hazards:
        return [_absent(review, target)], []
    shown = [c for c in changes if c.action is not Action.NO_OP] or changes[:1]
    answers = [
        answer for change in shown[:_MOST_INSTANCES] for answer in _answers(evidence, change)
    ]
    if len(shown) > _MOST_INSTANCES:
        answers.append(
            Answer(f"{len(shown) - _MOST_INSTANCES} more change. Ask for one by its key.")
        )
    return answers, hazards


def _is_within(target: Target, address: str) -> bool:
    named = parse_target(address)
    if named.resource is None:
        return target.contains_module(named.module)
    return target.contains(Instance(named.module, named.resource, named.key))


def _absent(review: Review, target: Target) -> Answer:
    plan = review.plan
    for change in plan.changes:
        if change.previous_address and target.contains(change.previous_address):
            return Answer(f"{change.previous_address} has moved to {change.address}.")
    if any(touches(target, block) for block in plan.unplanned):
        return Answer(f"{target} is not planned yet, since something that it needs is not.")
    if any(target.contains(at.instance) for at in plan.prior_state.objects):
        return Answer(f"{target} is in the state, and this plan does nothing with it.")
    if any(touches(target, block) for block in plan.configuration.provider_of):
        return Answer(f"{target} is configured, but this plan has no such instance.")
    hint = did_you_mean(str(target), (str(change.address) for change in plan.changes))
    raise error("Unknown address", f"Neither the plan nor the state has {target}.{hint}")


def _answers(evidence: Evidence, change: Change) -> Iterator[Answer]:
    statement = f"{change.object} {fate(change)}."
    if change.action is Action.REPLACE:
        yield Answer(statement, tuple(_replacement_causes(evidence, change)))
    elif change.action is Action.READ:
        yield Answer(statement, tuple(put_off_causes(evidence, change)))
    else:
        yield Answer(statement, tuple(_plain_causes(evidence, change)))
    if change.action is not Action.READ:
        yield from _create_first(evidence, change)
    for name in sorted(attributes(change.after).keys() & evidence.written(change)):
        is_told = any(path[:1] == (name,) for path in change.replace_paths)
        if not is_told and not is_wholly_known(change.after.entries[name]):
            origins = origins_of(*evidence.replay.argument(change.address, name))
            if causes := unknown_causes(evidence, origins):
                yield Answer(f"Its {name} is known only after apply.", tuple(causes))


def _plain_causes(evidence: Evidence, change: Change) -> Iterator[Cause]:
    source, options = evidence.source_of(change), evidence.plan.options
    if change.previous_address:
        yield Cause(f"it has moved from {change.previous_address}")
    if change.deposed:
        yield Cause(
            "a create-first replacement made its successor, and stopped before this was destroyed"
        )
    elif change.action is Action.FORGET:
        yield Cause("a removed block says not to destroy it")
    elif change.reason in _PLAIN_REASONS:
        yield Cause(_PLAIN_REASONS[change.reason], source)
    elif change.action is Action.DELETE and options.mode is PlanMode.DESTROY:
        is_named = not options.targets or any(t.contains(change.address) for t in options.targets)
        yield Cause("-destroy takes it" if is_named else "it depends on what -target names")
    elif change.action is Action.CREATE:
        is_gone = any(d.address == change.address and d.after.is_null for d in evidence.plan.drift)
        yield Cause(
            "it was deleted outside the configuration"
            if is_gone
            else "the state has no such object",
            source,
        )
    elif change.action is Action.UPDATE:
        before = attributes(change.before)
        for name, value in sorted(attributes(change.after).items()):
            if is_wholly_known(value) and name in before and not same(before[name], value):
                yield _edit_or_drift(evidence, change, name)


def _edit_or_drift(evidence: Evidence, change: Change, name: str) -> Cause:
    source = evidence.source_of(change, name)
    for drift in evidence.plan.drift:
        if drift.address == change.address and at_path(drift.before, (name,)) != at_path(
            drift.after, (name,)
        ):
            return Cause(
                f"the {name} of {change.address} was changed outside the configuration", source
            )
    block = evidence.block(change)
    inputs = [r.range.text for r in (block.references if block else ()) if r.argument == name]
    how = f"gets another value through {listed(inputs)}" if inputs else "was edited"
    return Cause(f"the {name} of {change.address} {how}", source)


def _replacement_causes(evidence: Evidence, change: Change) -> list[Cause]:
    """Follows unknown values back through the replacements that cause them."""
    stories: list[list[Cause]] = []
    pending, seen = [change], {change.address}
    for replaced in pending:
        causes, earlier = _own_causes(evidence, replaced)
        stories.append(causes)
        for each in earlier:
            if (
                each.action is Action.REPLACE
                and each.address not in seen
                and len(seen) < _MOST_ROOTS
            ):
                seen.add(each.address)
                pending.append(each)
    return list(dict.fromkeys(cause for story in reversed(stories) for cause in story))


def _own_causes(evidence: Evidence, change: Change) -> tuple[list[Cause], list[Change]]:
    at, block = change.address, evidence.block(change)
    if change.reason in _PLAIN_REASONS:
        return [Cause(f"{at} is replaced because {_PLAIN_REASONS[change.reason]}")], []
    causes: list[Cause] = []
    earlier: list[Change] = []
    if change.reason is Reason.TRIGGERED and block:
        for trigger in block.lifecycle.replace_triggered_by:
            watched = evidence.pending.get(BlockAddress(at.module.path, trigger.resource), ())
            for each in [c for c in watched if c.address.module == at.module][:1]:
                earlier.append(each)
                text = f"{each.address} {fate(each)}, and replace_triggered_by of {at} names it"
                causes.append(Cause(text, trigger.range))
    for path in {path[:1]: path for path in change.replace_paths if path}.values():
        name, after = str(path[0]), at_path(change.after, path)
        is_unknown = after is not None and not is_wholly_known(after)
        origins: frozenset[Origin] = (
            forcing_origins(evidence, change, path) if is_unknown else frozenset()
        )
        if origins:
            earlier += filter(None, (change_of(evidence, o) for o in ancestry(evidence, origins)))
            causes += unknown_causes(evidence, origins)
            text = f"so the {name} of {at} is unknown, which forces a replacement"
            causes.append(Cause(text, evidence.source_of(change, name)))
        else:
            cause = _edit_or_drift(evidence, change, name)
            causes.append(Cause(f"{cause.text}, which forces a replacement", cause.source))
    return causes, earlier


def _create_first(evidence: Evidence, change: Change) -> Iterator[Answer]:
    address, block = change.address.block, evidence.block(change)
    chain = Inheritance(evidence, address)
    is_replaced = change.action is Action.REPLACE
    if is_replaced and change.create_first != (address in evidence.create_first):
        first = "new" if change.create_first else "old"
        yield Answer(f"As a repair, the {first} object's step comes first.")
    elif chain.links:
        would = "is" if is_replaced else "would be"
        advice = chain.cure()[0] if is_replaced else ""
        yield Answer(
            f"It {would} replaced create-first, by inheritance.", tuple(chain.causes), advice
        )
    elif block and is_replaced and change.create_first:
        asked = Cause(
            "its block sets create_before_destroy", block.lifecycle.create_before_destroy_range
        )
        yield Answer("It is replaced create-first.", (asked,))


def why_between(review: Review, facts: Facts, one: Target, other: Target) -> list[Answer]:
    """Why the steps of one address wait for those of another, in either direction."""
    order = review.order
    sides = []
    for target in (one, other):
        steps = [
            position
            for position, step in enumerate(order.steps)
            if step.action is not StepAction.JOIN and target.contains(step.object.instance)
        ]
        if not steps:
            (answer, *_), _ = why(review, facts, target)
            return [Answer(f"Nothing orders them. {answer.statement}")]
        sides.append(steps)
    answers = []
    for firsts, lasts in (sides, sides[::-1]):
        if way := way_between(order, firsts, lasts):
            causes = (
                Cause(
                    f"{order.steps[e.after]} waits for {order.steps[e.before]}: {e.reason}",
                    e.source,
                )
                for e in way
            )
            first, last = order.steps[way[0].before], order.steps[way[-1].after]
            answers.append(Answer(f"{last} waits for {first}.", tuple(causes)))
    return answers or [Answer(f"Nothing orders {one} and {other}: they may run at the same time.")]
