"""Planning one object's change, and planning it again once all its inputs are known."""

from msgspec.structs import replace

from ordino.base.addresses import Mode
from ordino.base.diagnostics import DiagnosticError, Severity
from ordino.engine.changes import Action, Change, Reason
from ordino.engine.lifecycle.consistency import broken_promises
from ordino.engine.lifecycle.ignore_changes import Ignored, ignore_in_config, ignore_in_plan
from ordino.engine.lifecycle.marks import (
    is_write_only,
    restore,
    sensitive_paths,
    split,
    without_write_only,
)
from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.plan_validity import plan_flaws
from ordino.engine.lifecycle.proposed_state import propose
from ordino.engine.lifecycle.replacement import replacing_paths
from ordino.engine.lifecycle.subject import Subject
from ordino.external.providers import Answer, RemoteObject
from ordino.language.values import EPHEMERAL, Value, marks_by_path, null, path_text, same

_INVALID = "Provider produced invalid plan"
_INCONSISTENT = "Provider produced inconsistent final plan"


async def validate(subject: Subject, config: Value) -> None:
    plain, marked = split(config)
    is_kept = subject.address.resource.mode is not Mode.EPHEMERAL
    for path, marks in marked.items():
        if is_kept and marks & EPHEMERAL and not is_write_only(subject.schema.block, path):
            raise subject.error(
                "Invalid use of ephemeral value",
                f"The value of {path_text(path[:1]).removeprefix('.')} is ephemeral, and would be"
                " kept in the state. Only a write-only argument can take an ephemeral value.",
                path,
            )
    call = subject.provider.validate(subject.address.resource.mode, subject.type_name, plain)
    subject.heed(await subject.ask(call), config)


async def plan(
    subject: Subject,
    prior: RemoteObject | None,
    config: Value,
    ignored: Ignored,
    *,
    tainted: bool = False,
    force_replace: bool = False,
) -> Change:
    await validate(subject, config)
    schema = subject.schema.block
    nothing = RemoteObject(null(schema.type))
    prior = nothing if prior is None or prior.value.is_null else prior
    start = nothing if tainted else prior
    old, old_marks = split(start.value)
    wanted, marks = split(ignore_in_config(schema, start.value, config, ignored))
    involved = config, prior.value

    answer = await _ask(subject, replace(start, value=old), wanted)
    subject.heed(answer.problems, *involved)
    new = _planned_value(subject, answer)
    if answer.legacy_type_system:
        new = ignore_in_plan(old, new, ignored)  # It may have normalised what we put back.
    else:
        subject.require(_INVALID, "planned", plan_flaws(schema, old, wanted, new), *involved, new)

    change = Change(
        address=subject.address,
        provider=subject.provider_address,
        action=Action.CREATE,
        before=prior.value,
        after=restore(schema, new, marks),
        private=answer.object.private,
        before_identity=prior.identity,
        after_identity=answer.object.identity,
    )
    if prior is nothing:
        return change
    if tainted:
        return replace(change, action=Action.REPLACE, reason=Reason.TAINTED)

    paths, flaws = replacing_paths(schema, old, new, answer.requires_replace)
    subject.require(_INVALID, "planned", flaws, *involved, new)
    if force_replace or paths:
        # The new object owes nothing to the old one, so nothing is ignored either.
        plain, own_marks = split(config)
        answer = await _ask(subject, replace(nothing, private=change.private), plain)
        if any(problem.severity is Severity.ERROR for problem in answer.problems):
            subject.heed(answer.problems, *involved)  # Its warnings would only repeat the first.
        return replace(
            change,
            action=Action.REPLACE,
            reason=Reason.REQUESTED if force_replace else Reason.CANNOT_UPDATE,
            replace_paths=paths,
            after=restore(schema, _planned_value(subject, answer), marks, own_marks),
            private=answer.object.private,
            after_identity=answer.object.identity,
        )
    if new != old and not same(new, old):
        return replace(change, action=Action.UPDATE)
    remarked = sensitive_paths(old_marks) != sensitive_paths(marks_by_path(change.after))
    # Neither of these reaches the provider again, so what it keeps with the object stays.
    return replace(
        change,
        action=Action.UPDATE if remarked else Action.NO_OP,
        private=prior.private,
        after_identity=prior.identity,
    )


async def _ask(subject: Subject, prior: RemoteObject, config: Value) -> Answer:
    schema = subject.schema.block
    proposed = without_write_only(schema, propose(schema, prior.value, config))
    return await subject.ask(subject.provider.plan(subject.type_name, prior, proposed, config))


def _planned_value(subject: Subject, answer: Answer) -> Value:
    value = answer.object.value
    flaws = [Flaw((), "is planned as absent")] if value.is_null else subject.misfits(value)
    subject.require(_INVALID, "planned", flaws)
    return without_write_only(subject.schema.block, value)


async def plan_destroy(subject: Subject, prior: RemoteObject) -> Change:
    absent = null(subject.schema.block.type)
    private = prior.private
    if not prior.value.is_null and subject.provider.schema.plans_destroys:
        current = replace(prior, value=split(prior.value)[0])
        answer = await subject.ask(
            subject.provider.plan(subject.type_name, current, absent, absent)
        )
        subject.heed(answer.problems, prior.value)
        if not answer.object.value.is_null:
            subject.require(_INVALID, "planned to destroy", [Flaw((), "is planned to remain")])
        private = answer.object.private
    return Change(
        address=subject.address,
        provider=subject.provider_address,
        action=Action.NO_OP if prior.value.is_null else Action.DELETE,
        before=prior.value,
        after=absent,
        private=private,
        before_identity=prior.identity,
    )


async def replan(
    subject: Subject, planned: Change, prior: RemoteObject | None, config: Value, ignored: Ignored
) -> Change:
    if planned.action is Action.NO_OP:
        return planned
    updating = planned.action is Action.UPDATE
    final = await plan(subject, prior if updating else None, config, ignored)
    if updating and final.action not in (Action.UPDATE, Action.NO_OP):
        raise DiagnosticError(
            subject.problem(
                _INCONSISTENT,
                f"{subject.address} was planned as an update, but with all its inputs known,"
                f" {subject.provider_address.source} would {final.action} it. Nothing has been"
                " done to it. Plan again to see that change.",
            )
        )
    flaws = broken_promises(subject.schema.block, split(planned.after)[0], split(final.after)[0])
    when = "had all the inputs and again planned"
    subject.require(_INCONSISTENT, when, flaws, planned.after, final.after)
    return replace(
        final,
        previous_address=planned.previous_address,
        create_first=planned.create_first,
        reason=planned.reason,
    )
