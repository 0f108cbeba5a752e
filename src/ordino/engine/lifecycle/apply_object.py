"""Carrying out one object's change. Whatever goes wrong, what exists afterwards is reported."""

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic, DiagnosticError
from ordino.engine.changes import Action, Change
from ordino.engine.lifecycle.consistency import broken_promises, leftover_unknowns
from ordino.engine.lifecycle.marks import restore, sensitive_paths, split, without_write_only
from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.subject import Subject
from ordino.external.providers import RemoteObject
from ordino.language.values import Value, is_wholly_known, null, same, unknown_as_null

_INVALID = "Provider returned invalid result object after apply"
_INCONSISTENT = "Provider produced inconsistent result after apply"


class Outcome(Struct, frozen=True):
    object: RemoteObject | None
    """What now exists and must be stored, errors or not."""
    errors: tuple[Diagnostic, ...] = ()
    is_unknown: bool = False
    """The provider gave no usable answer, so it may have done anything."""


async def apply(
    subject: Subject, change: Change, config: Value, prior: RemoteObject | None
) -> Outcome:
    creating = change.action in (Action.CREATE, Action.REPLACE)
    prior = None if creating else prior or _before(change)
    if change.action is Action.NO_OP:
        return Outcome(prior)
    if not is_wholly_known(config):
        raise subject.error(
            "Configuration contains unknown value",
            f"Some arguments of {subject.address} are still not known, so it cannot be applied."
            " This is a bug in Ordino. Please report it.",
        )
    planned = RemoteObject(change.after, change.private, change.after_identity)
    if prior and _only_remarks(prior.value, change.after):
        return Outcome(RemoteObject(change.after, prior.private, prior.identity))
    return await _call(subject, prior, planned, config)


async def destroy(subject: Subject, change: Change, prior: RemoteObject | None) -> Outcome:
    absent = null(subject.schema.block.type)
    # The protocol has no prior identity here, so providers take it from the planned one.
    planned = RemoteObject(absent, change.private, change.before_identity)
    return await _call(subject, prior or _before(change), planned, absent)


def _before(change: Change) -> RemoteObject:
    return RemoteObject(change.before, change.private, change.before_identity)


def _only_remarks(before: Value, after: Value) -> bool:
    (old, old_marks), (new, new_marks) = split(before), split(after)
    return sensitive_paths(old_marks) != sensitive_paths(new_marks) and same(old, new)


async def _call(
    subject: Subject, prior: RemoteObject | None, planned: RemoteObject, config: Value
) -> Outcome:
    schema, destroying = subject.schema.block, planned.value.is_null
    before = prior.value if prior else null(schema.type)
    (old, old_marks), (promised, marks) = split(before), split(planned.value)
    request = RemoteObject(promised, planned.private, planned.identity)
    try:
        call = subject.provider.apply(subject.type_name, old, request, split(config)[0])
        answer = await subject.ask(call)
    except DiagnosticError as failure:
        return Outcome(prior, failure.diagnostics, is_unknown=True)

    new, identity = answer.object.value, answer.object.identity
    involved = config, before, planned.value, new
    when = "destroyed" if destroying else "applied the change to"
    errors = subject.errors_in(answer.problems, *involved)
    if misfits := subject.misfits(new):
        return Outcome(prior, (*errors, *subject.blame(_INVALID, when, misfits)), is_unknown=True)
    if not errors and new.is_null != destroying:
        errors = subject.blame(_INVALID, when, [Flaw((), "remains" if destroying else "is absent")])
    if new.is_null:
        # With an error, a null says only that the provider did not get far.
        return Outcome(prior if errors else None, tuple(errors))

    new = without_write_only(schema, new)
    if unknowns := list(leftover_unknowns(new)):
        errors += subject.blame(_INVALID, when, unknowns, *involved)
        new = unknown_as_null(new)
    if identity is not None and not is_wholly_known(identity):
        if not errors:
            errors = subject.blame(_INVALID, when, [Flaw((), "has an identity that is not known")])
        identity = None
    if not errors and not answer.legacy_type_system:
        flaws = broken_promises(schema, promised, new)
        errors = subject.blame(_INCONSISTENT, when, flaws, *involved)
    # After a failure, old values may still be there, and they are no less secret than before.
    value = restore(schema, new, marks, old_marks if errors else {})
    return Outcome(RemoteObject(value, answer.object.private, identity), tuple(errors))
