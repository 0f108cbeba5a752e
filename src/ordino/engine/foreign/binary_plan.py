"""The file that `plan -out` saves."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from ordino.base.addresses import ModulePath, parse_instance, parse_provider, parse_target
from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.dialect import OPENTOFU, TERRAFORM, Dialect
from ordino.base.root import Root
from ordino.engine.changes import Change, OutputChange, Plan, PlanMode, PlanOptions, Reason
from ordino.engine.foreign import tfplan_pb2 as pb
from ordino.engine.foreign.action_names import (
    ACTIONS,
    OPEN,
    REASONS,
    Verbs,
    changes_of,
    deposed_key,
    importing,
    in_address_order,
    meaning,
    omissions,
    requested_replacements,
)
from ordino.engine.foreign.archive import read_members, read_snapshot
from ordino.engine.foreign.foreign_plan import ForeignPlan, UnfamiliarError, dialect_at
from ordino.engine.lifecycle.schemaless_values import unpacked, with_sensitive
from ordino.engine.scope import Inputs
from ordino.external.backends import Settings
from ordino.external.state import parse_state
from ordino.language.config import ModuleCall, load
from ordino.language.values import SENSITIVE, Path, Value, null, to_json

_Message = TypeVar("_Message", bound=Message)

_FORMAT = 3
_MEMBERS = ("tfstate", "tfstate-prev", "tfconfig/modules.json")
_MODES = {0: PlanMode.NORMAL, 1: PlanMode.DESTROY, 2: PlanMode.REFRESH_ONLY}
_SHARED_VERBS: dict[int, Verbs] = {
    0: ("no-op",),
    1: ("create",),
    2: ("read",),
    3: ("update",),
    5: ("delete",),
    6: ("delete", "create"),
    7: ("create", "delete"),
    8: ("forget",),
}
_VERBS = {
    TERRAFORM.name: _SHARED_VERBS | {9: ("create", "forget")},
    OPENTOFU.name: _SHARED_VERBS | {9: OPEN, 10: ("forget", "create")},
}
_SHARED_REASONS: dict[int, str] = {
    0: "",
    1: Reason.TAINTED,
    2: Reason.REQUESTED,
    3: Reason.CANNOT_UPDATE,
    4: Reason.NO_BLOCK,
    5: Reason.WRONG_REPETITION,
    6: Reason.COUNT_INDEX,
    7: Reason.EACH_KEY,
    8: Reason.NO_MODULE,
    9: Reason.TRIGGERED,
    10: Reason.CONFIG_UNKNOWN,
    11: Reason.DEPENDENCY_PENDING,
    12: Reason.NO_MOVE_TARGET,
    13: Reason.CHECK_NESTED,
}
_REASONS = {
    TERRAFORM.name: _SHARED_REASONS,
    OPENTOFU.name: {
        **_SHARED_REASONS,
        14: Reason.DISABLED,
        15: "forgot_because_lifecycle_destroy_in_state",
        16: "forgot_because_lifecycle_destroy_in_config",
    },
}


def read_saved(root: Root, data: bytes, name: str) -> ForeignPlan:
    """Raises ValueError for damage, and UnfamiliarError."""
    members = read_members(data, name)
    if (number := _parse(pb.Header, members["tfplan"]).format) != _FORMAT:
        raise UnfamiliarError(f"has plan format {number}, and Ordino reads format {_FORMAT}")
    saved = _parse(pb.Plan, members["tfplan"])
    if missing := [member for member in _MEMBERS if member not in members]:
        raise ValueError(f'it has no "{missing[0]}"')
    notices: list[str] = []
    dialect = dialect_at(_writer(saved, members), saved.version, notices)
    if saved.execution_graph:
        raise UnfamiliarError("is from OpenTofu's experimental engine, which has other rules")
    snapshot = read_snapshot(members)

    def locate(path: ModulePath, call: ModuleCall) -> str:
        if path not in snapshot.directories:
            raise ValueError("it lacks the files of a module that it calls")
        return snapshot.directories[path]

    configuration = load(root, dialect, Diagnostics(), snapshot.files, locate=locate, foreign=True)
    try:
        changes = in_address_order(_changes(saved.changes, dialect))
        plan = Plan(
            configuration=configuration,
            options=_options(saved, changes),
            inputs=Inputs(
                variables={each.name: unpacked(each.value.msgpack) for each in saved.variables},
                timestamp=saved.timestamp,
                start_directory=".",
                workspace=saved.backend.workspace or "default",
            ),
            previous_state=parse_state(members["tfstate-prev"], "Its earlier state"),
            prior_state=parse_state(members["tfstate"], "Its state"),
            changes=changes,
            outputs=tuple(_output(each, dialect) for each in saved.outputs),
            drift=in_address_order(_changes(saved.drift, dialect)),
            relevant_attributes=tuple(
                (parse_instance(each.address), _path(each.path))
                for each in saved.relevant_attributes
            ),
            schemas={},
            errored=saved.errored,
        )
    except DiagnosticError as failure:
        raise ValueError(f"it holds an {failure.diagnostics[0].summary.lower()}") from None
    left_out = omissions(
        plan.changes, deferred=len(saved.deferred), invocations=len(saved.invocations)
    )
    return ForeignPlan(plan, (*notices, *left_out), _backend(saved.backend))


def _backend(saved: pb.Backend) -> tuple[str, Settings] | None:
    with suppress(ValueError):
        settings = json.loads(to_json(unpacked(saved.config.msgpack)))
        return (saved.type, settings) if saved.type and isinstance(settings, dict) else None
    return None


def _parse(kind: type[_Message], data: bytes) -> _Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise ValueError("its list of changes cannot be decoded") from None


def _writer(saved: pb.Plan, members: Mapping[str, bytes]) -> Dialect:
    """Each tool signs its copy of the lock file, even when that lists no provider."""
    signature = members.get(".terraform.lock.hcl", b"").partition(b"\n")[0]
    if b'"tofu init"' in signature or "tfschemas" in members:
        return OPENTOFU
    if b'"terraform init"' in signature or saved.applyable or saved.complete:
        return TERRAFORM
    raise UnfamiliarError("does not show whether Terraform or OpenTofu wrote it")


def _options(saved: pb.Plan, changes: Iterable[Change]) -> PlanOptions:
    return PlanOptions(
        mode=meaning(_MODES, saved.mode, "a planning mode"),
        targets=tuple(map(parse_target, saved.targets)),
        excludes=tuple(map(parse_target, saved.excludes)),
        replace=requested_replacements(changes),
    )


def _changes(entries: Iterable[pb.ResourceChange], dialect: Dialect) -> Iterator[Change]:
    for entry in entries:
        change = entry.change
        if not entry.HasField("change"):
            raise ValueError("an object in it has no change")
        verbs = meaning(_VERBS[dialect.name], change.action, "an action")
        if verbs == OPEN:
            continue
        before, after = _sides(verbs, change)
        before_identity = _identity(change.before_identity)
        read = Change(
            address=parse_instance(entry.address),
            provider=parse_provider(entry.provider),
            action=ACTIONS[verbs],
            before=with_sensitive(before, map(_path, change.before_sensitive)),
            after=with_sensitive(after, map(_path, change.after_sensitive)),
            deposed=deposed_key(entry.deposed),
            previous_address=parse_instance(entry.previous_address or entry.address),
            reason=REASONS[meaning(_REASONS[dialect.name], entry.reason, "a reason for a change")],
            replace_paths=tuple(sorted(map(_path, entry.replace_paths), key=str)),
            private=entry.private,
            before_identity=before_identity,
            after_identity=_identity(change.after_identity),
            importing=importing(change.importing.id, before_identity)
            if change.HasField("importing")
            else None,
        )
        yield from changes_of(verbs, read)


def _sides(verbs: Verbs, change: pb.Change) -> tuple[Value, Value]:
    """A side is stored only if it exists and may differ from the other."""
    match verbs, [unpacked(value.msgpack) for value in change.values]:
        case ("no-op",), [only]:
            return only, only
        case ("create",), [after]:
            return null(), after
        case ("delete" | "forget",), [before]:
            return before, null()
        case ("read" | "update",) | (_, _), [before, after]:
            return before, after
    raise ValueError("a change in it has the wrong number of values")


def _output(entry: pb.OutputChange, dialect: Dialect) -> OutputChange:
    verbs = meaning(_VERBS[dialect.name], entry.change.action, "an action")
    before, after = (
        side.marked(SENSITIVE * entry.sensitive) for side in _sides(verbs, entry.change)
    )
    return OutputChange(name=entry.name, action=ACTIONS[verbs], before=before, after=after)


def _identity(value: pb.DynamicValue) -> Value | None:
    identity = unpacked(value.msgpack) if value.msgpack else null()
    return None if identity.is_null else identity


def _path(path: pb.Path) -> Path:
    steps = []
    for step in path.steps:
        key = unpacked(step.key.msgpack).data if step.HasField("key") else step.attribute
        if type(key) not in (str, int):
            break  # An element of a set.
        steps.append(key)
    return tuple(steps)
