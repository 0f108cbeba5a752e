"""Terraform's machine-readable UI: one JSON object to a line, flushed at once."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TextIO

import msgspec

from ordino import __version__
from ordino.base.addresses import Instance, key_text
from ordino.base.diagnostics import Diagnostic, Severity
from ordino.base.dialect import Dialect
from ordino.base.estate_addresses import local, root_of
from ordino.engine.changes import (
    Acting,
    Action,
    Change,
    Event,
    Leasing,
    Phase,
    Plan,
    ProvisionerOutput,
    Provisioning,
    Reason,
    Refreshing,
)
from ordino.external.state import StoredOutput
from ordino.language.values import Value
from ordino.output.compatible.outputs import output_entries
from ordino.output.compatible.plan_json import describe_import, is_sensitive, reported_drift
from ordino.output.compatible.summary import (
    Summary,
    eventful,
    render_applied,
    render_planned,
    summarize,
)
from ordino.output.json_values import Json, filled
from ordino.output.problems import diagnostic_json
from ordino.output.progress import LEASE_WORDS, WORDS, Running, Watcher, Words, duration, identifier
from ordino.output.style import Style, plain

# Where the stream's names are not those of `show -json` or of the plain lines.
_ACTIONS = {Action.NO_OP: "noop", Action.FORGET: "remove"}
_REASONS: dict[Reason | None, str] = {
    Reason.TAINTED: "tainted",
    Reason.REQUESTED: "requested",
    Reason.TRIGGERED: "replace_triggered_by",
    Reason.CANNOT_UPDATE: "cannot_update",
}
_WORDS = WORDS | {Action.READ: Words("Refreshing", "Refresh")}
_ENDINGS = {Phase.STARTED: "start", Phase.FINISHED: "complete", Phase.FAILED: "errored"}


class JsonStream(Watcher):
    """Only the reminders need it to be entered. Everything else works without a loop."""

    def __init__(self, out: TextIO, dialect: Dialect) -> None:
        super().__init__()
        self._out = out
        self._dialect = dialect

    def emit(self, kind: str, message: str, level: str = "info", **fields: object) -> None:
        line = {
            "@level": level,
            "@message": plain(message),
            "@module": f"{self._dialect.program}.ui",
            "@timestamp": datetime.now().astimezone().isoformat(timespec="microseconds"),
            **fields,
            "type": kind,
        }
        self._out.write(msgspec.json.encode(line).decode() + "\n")
        self._out.flush()

    def version(self) -> None:
        versions = {
            self._dialect.program: self._dialect.version,
            "ordino": __version__,
            "ui": self._dialect.stream_version,
        }
        self.emit("version", f"Ordino {__version__}", "info", **versions)

    def log(self, text: str) -> None:
        self.emit("log", text)

    def milestone(self, text: str, code: str) -> None:
        """Of `init`."""
        if self._dialect.codes_init_messages:
            self.emit("init_output", text, message_code=code)
        else:
            self.emit("output", text)

    def diagnostics(self, diagnostics: Iterable[Diagnostic], **fields: object) -> None:
        for found in diagnostics:
            level = "error" if found.severity is Severity.ERROR else "warn"
            message = f"{found.severity.title()}: {found.summary}"
            self.emit("diagnostic", message, level, diagnostic=diagnostic_json(found), **fields)

    def plan(self, plan: Plan) -> None:
        for change in reported_drift(plan):
            entry = _change(change)
            message = f"{change.address}: Drift detected ({entry['action']})"
            self.emit("resource_drift", message, change=entry)
        self.planned_changes(plan)
        summary = summarize(plan)
        self._summary(render_planned(summary, Style()), summary, "plan")
        if plan.outputs:
            outputs = {
                o.name: {"sensitive": is_sensitive(o), "action": _ACTIONS.get(o.action, o.action)}
                for o in plan.outputs
            }
            self.emit("outputs", f"Outputs: {len(outputs)}", outputs=outputs)

    def planned_changes(self, plan: Plan) -> None:
        """All that Terraform and OpenTofu repeat of a saved plan when they apply it."""
        for change in eventful(plan.changes):
            entry = _change(change)
            self.emit(
                "planned_change",
                f"{change.address}: Plan to {entry['action']}",
                change=entry,
                **filled(root=root_of(change.address)),
            )
        for at in plan.at_risk:
            message = f"{at.instance}: A later round may destroy or replace this"
            self.emit("at_risk", message, "warn", change={"resource": _resource(at.instance)})

    def applied(self, summary: Summary, destroying: bool) -> None:
        message = render_applied(summary, destroying, Style())
        self._summary(message, summary, "destroy" if destroying else "apply")

    def outputs(self, outputs: Mapping[str, StoredOutput]) -> None:
        entries = output_entries(outputs)
        for entry in entries.values():
            if entry["sensitive"]:
                del entry["value"]
        self.emit("outputs", f"Outputs: {len(entries)}", outputs=entries)

    def _summary(self, message: str, summary: Summary, operation: str) -> None:
        changes = {**msgspec.structs.asdict(summary), "operation": operation}
        changes["import"] = changes.pop("imports")
        if not summary.at_risk:
            del changes["at_risk"]
        self.emit("change_summary", message, changes=changes)

    def _hook(self, kind: str, instance: Instance, message: str, **fields: object) -> None:
        self.emit(
            kind,
            f"{instance}: {message}",
            hook={"resource": _resource(instance), **fields},
            **filled(root=root_of(instance)),
        )

    def _show(self, event: Event, seconds: int) -> None:
        match event:
            case Acting():
                self._acting(event, seconds)
            case Refreshing(phase, address, value) if phase is not Phase.FAILED:
                suffix, named = _named(value)
                message = "Refreshing state..." if phase is Phase.STARTED else "Refresh complete"
                self._hook(
                    f"refresh_{_ENDINGS[phase]}", address.instance, message + suffix, **named
                )
            case Leasing():
                self._leasing(event, seconds)
            case Provisioning(phase, address, name):
                message = f"({name}) Provisioning {_ENDINGS[phase]}"
                if phase is Phase.STARTED:
                    message = f"Provisioning with '{name}'..."
                kind = f"provision_{_ENDINGS[phase]}"
                self._hook(kind, address.instance, message, provisioner=name)
            case ProvisionerOutput(address, name, line):
                message, instance = f"({name}): {line}", address.instance
                self._hook("provision_progress", instance, message, provisioner=name, output=line)

    def _leasing(self, event: Leasing, seconds: int) -> None:
        instance, verb, ending = event.instance, event.action, _ENDINGS[event.phase]
        has_started = event.phase is Phase.STARTED
        message = LEASE_WORDS[verb] + ("..." if has_started else f" {ending}")
        if self._dialect.streams_lease_operations:
            elapsed = {} if has_started else {"elapsed_seconds": seconds}
            self._hook(f"ephemeral_op_{ending}", instance, message, action=verb, **elapsed)
        elif has_started:
            self._hook("ephemeral_action_started", instance, message, Msg=message)
        elif event.phase is Phase.FINISHED:
            message = f"{verb.title()} complete"
            self._hook("ephemeral_action_complete", instance, message, Msg=message)

    def _acting(self, event: Acting, seconds: int) -> None:
        words, ending = _WORDS[event.action], _ENDINGS[event.phase]
        suffix, fields = ("", {}) if event.phase is Phase.FAILED else _named(event.value)
        if event.phase is Phase.STARTED:
            message = f"{words.doing}...{suffix}"
        else:
            message = f"{words.noun} {ending} after {duration(seconds)}{suffix}"
            fields["elapsed_seconds"] = seconds
        action = _ACTIONS.get(event.action, event.action)
        self._hook(f"apply_{ending}", event.address.instance, message, action=action, **fields)

    def _still(self, running: Running) -> None:
        step, seconds = running.started, running.seconds
        message = f"Still {_WORDS[step.action].doing.lower()}... [{duration(seconds)} elapsed]"
        fields = {"action": _ACTIONS.get(step.action, step.action), "elapsed_seconds": seconds}
        self._hook("apply_progress", step.address.instance, message, **fields)


def _named(value: Value) -> tuple[str, Json]:
    """An object's id, as the end of a message and as fields."""
    if named := identifier(value):
        return " [{}={}]".format(*named), {"id_key": named[0], "id_value": named[1]}
    return "", {}


def _resource(instance: Instance) -> Json:
    root, instance = root_of(instance), local(instance)
    resource = instance.resource
    return {
        **filled(root=root),
        "addr": str(instance),
        "module": str(instance.module),
        "resource": f"{resource}{key_text(instance.key)}",
        "implied_provider": resource.type.partition("_")[0],
        "resource_type": resource.type,
        "resource_name": resource.name,
        "resource_key": instance.key,
    }


def _change(change: Change) -> Json:
    action = _ACTIONS.get(change.action, change.action)
    if change.action is Action.NO_OP and (change.previous_address or change.importing):
        action = "move" if change.previous_address else "import"
    return filled(
        resource=_resource(change.address),
        previous_resource=change.previous_address and _resource(change.previous_address),
        action=action,
        importing=describe_import(change),
        reason=_REASONS.get(change.reason, change.reason),
    )
