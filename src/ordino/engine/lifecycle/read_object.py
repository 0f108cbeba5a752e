"""Learning what exists: from the state, from a refresh, or from a data source."""

from msgspec.structs import replace

from ordino.base.addresses import Mode
from ordino.base.diagnostics import DiagnosticError
from ordino.engine.changes import Importing
from ordino.engine.lifecycle.consistency import leftover_unknowns
from ordino.engine.lifecycle.legacy_sdk import normalise
from ordino.engine.lifecycle.marks import restore, split, without_write_only
from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.plan_object import validate
from ordino.engine.lifecycle.proposed_state import propose
from ordino.engine.lifecycle.stored import decode_stored, with_stored_marks, without_removed
from ordino.engine.lifecycle.subject import Subject
from ordino.external.providers import Departing, RemoteObject
from ordino.external.providers.builtin import BuiltInProvider
from ordino.external.state import StoredObject
from ordino.language.values import Value, from_json, is_wholly_known, null, unknown, unknown_as_null

_INVALID = "Provider produced invalid object"


async def load(subject: Subject, stored: StoredObject) -> RemoteObject:
    schema = subject.schema
    if subject.address.resource.mode is Mode.DATA:
        try:
            return RemoteObject(decode_stored(stored, schema))
        except DiagnosticError:
            # Providers do not upgrade data sources. An outdated one is as good as never read.
            return RemoteObject(null(schema.block.type))
    _refuse_newer(subject, "schema", stored.schema_version, schema.version)
    attributes = stored.attributes
    if stored.schema_version == schema.version and isinstance(attributes, bytes):
        attributes = without_removed(schema.block, attributes)
    call = subject.provider.upgrade(subject.type_name, stored.schema_version, attributes)
    answer = await subject.ask(call)
    subject.heed(answer.problems)
    value = answer.object.value
    subject.require(_INVALID, "upgraded", subject.misfits(value))
    if value.is_null:  # Taking this for a deletion would forget an object that still exists.
        subject.require(_INVALID, "upgraded", [Flaw((), "is absent")])
    value = with_stored_marks(schema.block, _storable(subject, value), stored)
    return RemoteObject(value, stored.private, await _load_identity(subject, stored))


async def _load_identity(subject: Subject, stored: StoredObject) -> Value | None:
    schema, version = subject.schema.identity, stored.identity_schema_version or 0
    if schema is None or stored.identity is None:
        return None
    _refuse_newer(subject, "identity schema", version, schema.version)
    if version == schema.version:
        try:
            return from_json(without_removed(schema.block, stored.identity), schema.block.type)
        except ValueError:
            pass  # The provider may know what to make of it.
    call = subject.provider.upgrade_identity(subject.type_name, version, stored.identity)
    answer = await subject.ask(call)
    subject.heed(answer.problems)
    return _known_identity(subject, "upgraded", answer.object.value)


def _refuse_newer(subject: Subject, what: str, stored: int, present: int) -> None:
    if stored > present:
        raise subject.error(
            "Resource instance managed by newer provider version",
            f"{subject.address} is stored with version {stored} of its {what}, and the installed"
            f" {subject.provider_address.source} knows only version {present}. Allow a newer"
            ' version of the provider, and run "ordino init -upgrade".',
        )


def _known_identity(subject: Subject, when: str, identity: Value | None) -> Value | None:
    if identity is None or identity.is_null:
        return None
    if not is_wholly_known(identity):
        subject.require(_INVALID, when, [Flaw((), "has an identity that is not known")])
    return identity


def _storable(subject: Subject, value: Value) -> Value:
    value = without_write_only(subject.schema.block, value)
    return value if is_wholly_known(value) else unknown_as_null(value)


async def refresh(subject: Subject, current: RemoteObject) -> RemoteObject:
    if current.value.is_null:
        return current
    schema = subject.schema.block
    old, marks = split(current.value)
    answer = await subject.ask(
        subject.provider.read(subject.type_name, replace(current, value=old))
    )
    subject.heed(answer.problems, current.value)
    new = answer.object.value
    if new.is_null:
        return RemoteObject(null(schema.type))
    subject.require(_INVALID, "read", subject.misfits(new))
    new = normalise(schema, new)
    # Most objects have not drifted, and can go on sharing the value that they have.
    value = current.value if new == old else restore(schema, _storable(subject, new), marks)
    identity = _known_identity(subject, "read", answer.object.identity)
    return RemoteObject(value, answer.object.private, identity)


async def adopt(subject: Subject, importing: Importing) -> RemoteObject:
    """As much of an existing object as a refresh needs. The value is null if there is none."""
    call = subject.provider.import_object(subject.type_name, importing.id, importing.identity)
    answer = await subject.ask(call)
    subject.heed(answer.problems)
    return _taken_over(subject, "imported", answer.object)


async def take_over(subject: Subject, old_type: str, stored: StoredObject) -> RemoteObject:
    if not subject.provider.schema.moves:
        raise subject.error(
            "Unsupported `moved` across resource types",
            f"{subject.provider_address.source} cannot turn a {old_type} into a "
            f"{subject.type_name}. Forget the object with a removed block, and import it anew.",
        )
    old = Departing(
        stored.provider.source,
        old_type,
        stored.schema_version,
        stored.attributes,
        stored.private,
        stored.identity,
        stored.identity_schema_version or 0,
    )
    answer = await subject.ask(subject.provider.move(subject.type_name, old))
    subject.heed(answer.problems)
    if answer.object.value.is_null:
        subject.require(_INVALID, "moved", [Flaw((), "is absent")])
    found = _taken_over(subject, "moved", answer.object)
    return replace(found, value=with_stored_marks(subject.schema.block, found.value, stored))


def _taken_over(subject: Subject, when: str, found: RemoteObject) -> RemoteObject:
    if found.value.is_null:
        return found
    subject.require(_INVALID, when, subject.misfits(found.value))
    return replace(found, value=restore(subject.schema.block, _storable(subject, found.value)))


async def read_data(subject: Subject, config: Value) -> RemoteObject:
    await validate(subject, config)
    plain, marks = split(config)
    if isinstance(subject.provider, BuiltInProvider):
        call = subject.provider.read_data(subject.type_name, plain, subject.address)
    else:
        call = subject.provider.read_data(subject.type_name, plain)
    answer = await subject.ask(call)
    subject.heed(answer.problems, config)
    value = answer.object.value
    if value.is_null:
        subject.require("Provider produced null object", "read", [Flaw((), "is absent")])
    subject.require(_INVALID, "read", subject.misfits(value) or leftover_unknowns(value), config)
    return RemoteObject(restore(subject.schema.block, value, marks))


def deferred_read(subject: Subject, config: Value) -> Value:
    schema = subject.schema.block
    plain, marks = split(config)
    return restore(schema, propose(schema, unknown(schema.type), plain), marks)
