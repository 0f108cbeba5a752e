"""What `show -json` prints of a plan. The working directory supplies what that leaves out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    Mode,
    ModulePath,
    ObjectAddress,
    ProviderAddress,
    parse_block,
    parse_instance,
    parse_provider,
    path_text,
    quote,
)
from ordino.base.diagnostics import DiagnosticError, Diagnostics, error
from ordino.base.dialect import OPENTOFU, TERRAFORM, Dialect
from ordino.base.root import Root
from ordino.engine.changes import Action, Change, OutputChange, Plan, PlanMode, PlanOptions
from ordino.engine.foreign import json_plan_format as shown
from ordino.engine.foreign.action_names import (
    ACTIONS,
    OPEN,
    REASONS,
    changes_of,
    deposed_key,
    importing,
    in_address_order,
    meaning,
    omissions,
    requested_replacements,
)
from ordino.engine.foreign.archive import module_directories
from ordino.engine.foreign.foreign_plan import ForeignPlan, UnfamiliarError, dialect_at, release
from ordino.engine.lifecycle.schemaless_values import masked
from ordino.engine.scope import Inputs
from ordino.external.state import State, StoredObject, StoredOutput, encode_sensitive
from ordino.language.config import Configuration, ModuleCall, load
from ordino.language.values import Path, Value, to_json

Locate = Callable[[ModulePath, ModuleCall], str]
ReadState = Callable[[Configuration], State | None]

_FORMAT = "1"
_USE_THE_FILE = 'or give the file that "plan -out" saved, which holds everything'


class _Heading(Struct):
    format_version: str


def read_shown(
    root: Root,
    text: bytes,
    name: str,
    locate: Locate | None,
    read_state: ReadState | None,
    assumed: Dialect,
) -> ForeignPlan:
    """Raises ValueError for damage, and UnfamiliarError."""
    number = msgspec.json.decode(text, type=_Heading).format_version
    if number.partition(".")[0] != _FORMAT:
        raise UnfamiliarError(f"has JSON format {quote(number)}, and Ordino reads {_FORMAT}.x")
    document = msgspec.json.decode(text, type=shown.Plan)
    notices: list[str] = []
    dialect = dialect_at(_writer(document, assumed, notices), document.terraform_version, notices)
    configuration = _configuration(
        root, document, name, dialect, locate or partial(_installed, root)
    )
    stored = read_state(configuration) if read_state else None
    try:
        plan = _Reader(configuration, stored or State()).plan(document)
    except DiagnosticError as failure:
        raise ValueError(f"it holds an {failure.diagnostics[0].summary.lower()}") from None
    notices += _unknowable(plan, document, stored or State())
    notices += omissions(
        plan.changes,
        deferred=len(document.deferred_changes),
        invocations=len(document.action_invocations),
    )
    return ForeignPlan(plan, tuple(notices))


def _writer(document: shown.Plan, assumed: Dialect, notices: list[str]) -> Dialect:
    """OpenTofu starts at 1.6, and only Terraform says `applyable`, from 1.8."""
    written = release(document.terraform_version)
    if written < (1, 6) or document.applyable is not None:
        return TERRAFORM
    if written >= (1, 8):
        return OPENTOFU
    hosts = {entry.provider_name.partition("/")[0] for entry in document.resource_changes}
    for tool in (OPENTOFU, TERRAFORM):
        if tool.registry in hosts:
            return tool
    notices.append(
        f"The JSON does not show whether Terraform or OpenTofu wrote it. It is read as "
        f"{assumed.title}'s. To be sure, set the dialect, {_USE_THE_FILE}."
    )
    return assumed


def _installed(root: Root, path: ModulePath, call: ModuleCall) -> str:
    installed = root.data_directory / "modules/modules.json"
    try:
        manifest = msgspec.json.decode(installed.read_bytes(), type=dict[str, Raw])
        return module_directories(manifest["Modules"])[path]
    except (OSError, ValueError, KeyError):
        detail = f'{path_text(path)} is not installed here. Run "init", {_USE_THE_FILE}.'
        raise error("Module not installed", detail, call.range) from None


def _configuration(
    root: Root, document: shown.Plan, name: str, dialect: Dialect, locate: Locate
) -> Configuration:
    configuration = load(root, dialect, Diagnostics(), locate=locate, foreign=True)
    planned = set(document.configuration.root_module.blocks())
    if planned and not configuration.files:
        raise error(
            "Configuration needed",
            f"{quote(name)} is the JSON of a plan, which leaves out locals, lifecycle settings, "
            "dynamic blocks and source lines, so its order cannot be known from it alone. "
            f"Run this in the directory where the plan was made, {_USE_THE_FILE}.",
        )
    here = {
        str(BlockAddress(path, resource))
        for path, module in configuration.modules.items()
        for resource in module.resources
        if resource.mode is Mode.MANAGED
    }
    if differing := sorted(planned ^ here):
        where = "only in the plan" if differing[0] in planned else "not in the plan"
        raise error(
            "Configuration differs from the plan's",
            f"The block {quote(differing[0])} is {where}. Run "
            f"this with the files that {quote(name)} was planned from, {_USE_THE_FILE}.",
        )
    return configuration


def _unknowable(plan: Plan, document: shown.Plan, stored: State) -> Iterator[str]:
    yield (
        "The JSON of a plan does not record -target, -exclude, the refresh options or the "
        "workspace, and the files here are taken to be those that it was made from."
    )
    if document.errored is None:
        yield "This version's JSON does not say whether planning failed. The saved plan does."
    unflagged = [
        change
        for change in plan.changes
        if change.action in (Action.DELETE, Action.FORGET)
        and not change.deposed
        and ObjectAddress(change.previous_address or change.address) not in stored.objects
    ]
    if unflagged:
        others = f" and {len(unflagged) - 1} more" * (len(unflagged) > 1)
        yield (
            f"No state here has {unflagged[0].address}{others}. Only the state says whether a "
            "removed object was create_before_destroy, which would put its destroy after the "
            "changes around it. The order assumes that it was not."
        )


class _Reader:
    def __init__(self, configuration: Configuration, stored: State) -> None:
        self._configuration = configuration
        self._stored = stored
        self._origins: dict[ObjectAddress, ObjectAddress] = {}
        """Where the state still has each object that the plan moves."""

    def plan(self, document: shown.Plan) -> Plan:
        changes = in_address_order(self._changes(document.resource_changes))
        drift = in_address_order(self._changes(document.resource_drift))
        prior = self._state(document.prior_state.values)
        for change in changes:
            # Planning rewrites the flag of a configured object, and the direction shows it.
            if change.action is Action.REPLACE and (current := prior.objects.get(change.object)):
                flagged = replace(current, create_before_destroy=change.create_first)
                prior.objects[change.object] = flagged
        return Plan(
            configuration=self._configuration,
            options=self._options(changes),
            inputs=Inputs(
                variables={name: masked(v.value) for name, v in document.variables.items()},
                timestamp=document.timestamp,
                start_directory=".",
            ),
            previous_state=self._before_drift(prior, drift),
            prior_state=prior,
            changes=changes,
            outputs=tuple(_output(*each) for each in document.output_changes.items()),
            drift=drift,
            relevant_attributes=tuple(
                (parse_instance(each.resource), _path(each.attribute or ()))
                for each in document.relevant_attributes
            ),
            schemas={},
            errored=bool(document.errored),
        )

    def _options(self, changes: Sequence[Change]) -> PlanOptions:
        only_deletes = all(change.action in (Action.DELETE, Action.NO_OP) for change in changes)
        destroying = only_deletes and any(map(self._is_deleted_for_no_reason, changes))
        return PlanOptions(
            mode=PlanMode.DESTROY if destroying else PlanMode.NORMAL,
            replace=requested_replacements(changes),
        )

    def _is_deleted_for_no_reason(self, change: Change) -> bool:
        """As only `-destroy` does. OpenTofu also gives no reason where `enabled` is false."""
        block = self._configuration.block(change.address.block)
        if block and block.repetition and not block.repetition.has_keys:
            return False
        return change.action is Action.DELETE and not change.reason and not change.deposed

    def _changes(self, entries: Iterable[shown.Entry]) -> Iterator[Change]:
        for entry in entries:
            change = entry.change
            if change.actions in (OPEN, ("Open",)):
                continue
            address = ObjectAddress(parse_instance(entry.address), deposed_key(entry.deposed))
            previous = parse_instance(entry.previous_address or entry.address)
            self._origins[address] = ObjectAddress(previous, address.deposed)
            before_identity = _identity(change.before_identity)
            read = Change(
                address=address.instance,
                provider=self._provider(address, entry.provider_name),
                action=meaning(ACTIONS, change.actions, "an action"),
                before=masked(change.before, None, change.before_sensitive),
                after=masked(change.after, change.after_unknown, change.after_sensitive),
                deposed=address.deposed,
                previous_address=previous,
                reason=meaning(REASONS, entry.action_reason, "a reason for a change"),
                replace_paths=tuple(sorted(map(_path, change.replace_paths), key=str)),
                before_identity=before_identity,
                after_identity=_identity(change.after_identity),
                importing=importing(change.importing.id, before_identity)
                if change.importing
                else None,
            )
            yield from changes_of(change.actions, read)

    def _kept(self, address: ObjectAddress) -> StoredObject | None:
        return self._stored.objects.get(self._origins.get(address, address))

    def _provider(self, address: ObjectAddress, source: str) -> ProviderAddress:
        """The JSON names the provider, but not which of its configurations."""
        if configured := self._configuration.provider_of.get(address.instance.block):
            return configured
        kept = self._kept(address)
        return kept.provider if kept else parse_provider(f'provider["{source}"]')

    def _state(self, values: shown.Values) -> State:
        state = State(lineage=self._stored.lineage, serial=self._stored.serial)
        for name, output in values.outputs.items():
            state.outputs[name] = StoredOutput(masked(output.value), output.sensitive)
        for entry in values.root_module.objects():
            address = ObjectAddress(parse_instance(entry.address), deposed_key(entry.deposed_key))
            kept = self._kept(address)
            state.objects[address] = StoredObject(
                self._provider(address, entry.provider_name),
                bytes(entry.values),
                entry.schema_version,
                encode_sensitive(masked(entry.values, None, entry.sensitive_values)),
                dependencies=tuple(map(parse_block, entry.depends_on)),
                create_before_destroy=bool(kept and kept.create_before_destroy),
                tainted=entry.tainted,
            )
        return state

    def _before_drift(self, prior: State, drift: Iterable[Change]) -> State:
        """With the stored dependencies, which a refresh may have rewritten."""
        previous = prior.copy()
        for address, current in prior.objects.items():
            if kept := self._kept(address):
                previous.objects[address] = replace(current, dependencies=kept.dependencies)
        for change in drift:
            known = previous.objects.get(change.object) or self._kept(change.object)
            previous.objects[change.object] = replace(
                known or StoredObject(change.provider, b"{}"),
                attributes=to_json(change.before),
                sensitive_attributes=encode_sensitive(change.before),
            )
        return previous


def _output(name: str, change: shown.Change) -> OutputChange:
    return OutputChange(
        name=name,
        action=meaning(ACTIONS, change.actions, "an action"),
        before=masked(change.before, None, change.before_sensitive),
        after=masked(change.after, change.after_unknown, change.after_sensitive),
    )


def _identity(identity: Raw) -> Value | None:
    value = masked(identity)
    return None if value.is_null else value


def _path(steps: Iterable[Any]) -> Path:
    """A path ends at a set, whose elements are their own keys."""
    return tuple(takewhile(lambda step: type(step) in (str, int), steps))
