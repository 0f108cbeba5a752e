"""The answers of `ordino why`."""

from collections.abc import Iterator

from ordino.base.addresses import Target, path_text
from ordino.base.diagnostics import did_you_mean, error
from ordino.engine.changes import Action, Change, Reason
from ordino.engine.order import Order, StepAction, way_between
from ordino.hazards.advice import Advice, Snippet
from ordino.hazards.allowances import is_within
from ordino.hazards.evidence.facts import Facts
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.root_cause import RootCause
from ordino.hazards.evidence.unknowns import put_off_causes, unknown_causes
from ordino.hazards.explain.answer import Answer
from ordino.hazards.explain.outputs import answers_about_output, is_output
from ordino.hazards.find.inherited_create_first import Inheritance
from ordino.hazards.hazard import Cause, Code, Hazard, Review
from ordino.hazards.wording import abridged, fate, listed
from ordino.language.graph import touches
from ordino.language.values import is_wholly_known, origins_of

_MOST_INSTANCES = 10
_BY_CONFIGURATION = set(Reason) - {Reason.TAINTED, Reason.REQUESTED, Reason.NO_MODULE} | {None}


def answers_about(
    review: Review, facts: Facts, target: Target
) -> tuple[list[Answer], list[Hazard]]:
    """What becomes of the objects at an address and why, and the hazards that they are in."""
    evidence = Evidence(review.plan, facts)
    if is_output(target) and (answers := answers_about_output(evidence, target)):
        return answers, []
    hazards = [h for h in review.hazards if any(is_within(target, at) for at in h.addresses)]
    # The answer for a deposed object says all that its hazard does.
    hazards = [hazard for hazard in hazards if hazard.code is not Code.DEPOSED_LEFT]
    changes = [change for change in review.plan.changes if target.contains(change.address)]
    if not changes:
        is_unplanned = review.plan.errored and hazards
        return [] if is_unplanned else [_absent(review, target)], hazards
    shown = [c for c in changes if c.action is not Action.NO_OP] or changes[:1]
    answers = [
        answer
        for change in shown[:_MOST_INSTANCES]
        for answer in _answers(evidence, review.order, change)
    ]
    if len(shown) > _MOST_INSTANCES:
        answers.append(
            Answer(f"{len(shown) - _MOST_INSTANCES} more change. Ask for one by its key.")
        )
    return answers, hazards


def _absent(review: Review, target: Target) -> Answer:
    plan = review.plan
    for change in plan.changes:
        if change.previous_address and target.contains(change.previous_address):
            return Answer(f"{change.previous_address} has moved to {change.address}.")
    if plan.errored:
        return Answer(f"{target} has no change, since planning failed. `ordino check` says why.")
    if any(touches(target, block) for block in plan.unplanned):
        return Answer(f"{target} is planned in a later round, once this plan is applied.")
    if any(target.contains(at.instance) for at in plan.prior_state.objects):
        return Answer(f"{target} is in the state, and this plan does nothing with it.")
    if any(touches(target, block) for block in plan.configuration.provider_of):
        return Answer(f"{target} is configured, but this plan has no such instance.")
    outputs = (f"output.{name}" for name in plan.configuration.root_module.outputs)
    hint = did_you_mean(str(target), [*(str(c.address) for c in plan.changes), *outputs])
    raise error("Unknown address", f"Neither the plan nor the state has {target}.{hint}")


def _answers(evidence: Evidence, order: Order, change: Change) -> Iterator[Answer]:
    statement = f"{change.object} {fate(change)}."
    if change.action is Action.READ:
        yield Answer(statement, tuple(put_off_causes(evidence, change)))
    else:
        cause = RootCause(evidence, change)
        yield Answer(statement, tuple(cause.causes), _advice(evidence, change, cause))
    if change.action not in (Action.READ, Action.DELETE, Action.FORGET):
        yield from _create_first(evidence, order, change)
    if change.action is Action.UPDATE:
        return  # Its story has every argument that changes, the unknown ones too.
    for name in sorted(attributes(change.after).keys() & evidence.written(change)):
        is_told = any(path[:1] == (name,) for path in change.replace_paths)
        if not is_told and not is_wholly_known(change.after.entries[name]):
            origins = origins_of(*evidence.replay.argument(change.address, name))
            if causes := unknown_causes(evidence, origins):
                yield Answer(f"Its {name} is known only after apply.", tuple(causes))


def _advice(evidence: Evidence, change: Change, cause: RootCause) -> Advice:
    """What the caller can do about a loss that starts in someone else's module."""
    if change.deposed:
        return ("The old object still exists. Check that nothing uses it any more, and apply.",)
    foreign = evidence.foreign_module(cause.root.address.module.path)
    is_lost = change.action in (Action.REPLACE, Action.DELETE)
    if not (foreign and is_lost and cause.root.reason in _BY_CONFIGURATION and cause.is_edit):
        return ()
    call = evidence.configuration.call(foreign)
    start = f"This starts inside {path_text(foreign)}, which is someone else's module."
    pin = f"pin the version that you had, at {call.source_range}"
    if names := [each.name for each in cause.variables if each.module == foreign]:
        return (f"{start} If you changed its {listed(names)}, change that back. If not, {pin}.",)
    if change.reason is Reason.NO_BLOCK:
        forget = (
            f"removed {{\n  from = {change.address.block}\n  lifecycle {{ destroy = false }}\n}}"
        )
        return f"{start} To keep the object, {pin}, or let go of it in your own code:", Snippet(
            forget
        )
    return (f"{start} To keep the object, {pin}.",)


def _create_first(evidence: Evidence, order: Order, change: Change) -> Iterator[Answer]:
    address, block = change.address.block, evidence.block(change)
    chain = Inheritance(evidence, address)
    is_replaced = change.action is Action.REPLACE
    create = order.positions.get((StepAction.CREATE, change.object))
    timing = None if create is None else order.steps[create].timing
    if timing and timing.is_repair:
        first = "new object is created" if timing.is_last else "old object is destroyed"
        yield Answer(f"As a repair, the {first} first.")
    elif chain.links:
        how = "It is replaced" if is_replaced else "A replacement would be"
        statement = f"{how} create-first, although its own block does not ask for that."
        advice = chain.cure("To change that: ")[0] if is_replaced else ()
        yield Answer(statement, tuple(chain.causes), advice)
    elif block and is_replaced and change.create_first:
        asked = Cause(
            "its block sets create_before_destroy", block.lifecycle.create_before_destroy_range
        )
        yield Answer("It is replaced create-first.", (asked,))


def answers_between(review: Review, facts: Facts, one: Target, other: Target) -> list[Answer]:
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
            told, _ = answers_about(review, facts, target)
            return [Answer(" ".join(["Nothing orders them.", *(a.statement for a in told[:1])]))]
        sides.append(steps)
    answers = []
    for firsts, lasts in (sides, sides[::-1]) if one != other else [(sides[0][:1], sides[0][1:])]:
        if way := way_between(order, firsts, lasts):
            causes = (
                Cause(
                    f"{order.steps[e.after]} waits for {order.steps[e.before]}: {e.reason}",
                    e.source,
                )
                for e in way
            )
            first, last = order.steps[way[0].before], order.steps[way[-1].after]
            answers.append(Answer(f"{last} waits for {first}.", tuple(abridged(causes))))
    return answers or [Answer(f"Nothing orders {one} and {other}: they may run at the same time.")]
