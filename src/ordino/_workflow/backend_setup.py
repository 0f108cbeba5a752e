"""The backend's part of init: settling on one, and moving the states there."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from ordino._diagnostics import SourceFile, error
from ordino._hcl import evaluate, parse_expression, parse_file, read_source
from ordino._state import (
    DEFAULT_WORKSPACE,
    Backend,
    Settings,
    decode_settings,
    new_record,
    open_backend,
    read_record,
    schema_of,
    select_workspace,
    write_record,
)
from ordino._values import Primitive, Value, string
from ordino._workflow.project import Project

_Place = tuple[str, Settings]


class BackendOptions(Struct, frozen=True, kw_only=True):
    config: Sequence[str] = ()
    """Each `-backend-config`: NAME=VALUE, or a file."""
    reconfigure: bool = False
    migrate: bool = False
    force_copy: bool = False
    lock: bool = True
    lock_timeout: float = 0.0
    ask: Callable[[str, str], str | None] | None = None
    """From a question and its explanation to the answer."""


def set_up_backend(project: Project, options: BackendOptions, say: Callable[[str], None]) -> None:
    """Must come before anything else asks the project for its backend or dialect."""
    migrate = options.migrate or options.force_copy
    if options.reconfigure and migrate:
        raise error("Incompatible options", "Give -migrate-state or -reconfigure, not both.")
    directory, block = project.data_directory, project.backend_block
    record = None if options.reconfigure else read_record(directory)
    if block is None and options.config:
        project.diagnostics.warn(
            "Missing backend configuration",
            "-backend-config has no effect without a backend block. Add one, even if it is empty.",
        )
    new: _Place = ("local", {})
    if block:
        kind, written = block
        is_current = record and not options.config and record.is_for(kind, written)
        new = kind, record.settings if record and is_current else _merged(block, options.config)
    old: _Place = (record.type, {}) if record else ("local", {})
    if record and (migrate or record.type == new[0]):
        old = record.type, record.settings
    if record and old != new and not migrate:
        raise error(
            "Backend configuration changed",
            "The backend is not the one that the last init recorded. Run `ordino init"
            " -migrate-state` to copy the state to the new one, or `ordino init -reconfigure` to"
            " use the new one as it is.",
        )
    if old != new:
        _Migration(project, options, say).run(old, new, retire=record is None)
    with project.at_backend_block(), closing(open_backend(*new, directory)) as backend:
        project.adopt_dialect_of(backend)
    if block is None:
        write_record(directory, None)
    elif not (record and old == new and record.is_for(*block)):
        write_record(directory, new_record(*block, new[1], project.dialect.name))
        say(f'Successfully configured the backend "{new[0]}"!')


def _merged(block: _Place, arguments: Sequence[str]) -> Settings:
    kind, written = block
    given: dict[str, Value] = {}
    for argument in filter(None, arguments):
        name, equals, text = argument.partition("=")
        name = name.strip()
        if not equals:
            body = parse_file(read_source(Path(argument), argument))
            given |= {n: evaluate(each.expression) for n, each in body.just_attributes().items()}
        elif name not in schema_of(kind) or isinstance(schema_of(kind)[name], Primitive):
            given[name] = string(text)
        else:
            given[name] = evaluate(parse_expression(SourceFile(f"-backend-config={name}", text)))
    kept = {name: value for name, value in written.items() if name not in given}
    return kept | decode_settings(kind, given)


class _Migration(Struct):
    project: Project
    options: BackendOptions
    say: Callable[[str], None]

    def run(self, old: _Place, new: _Place, *, retire: bool) -> None:
        """With `retire`, a local file that was copied becomes its own backup."""
        with closing(self._open(old, DEFAULT_WORKSPACE)) as source:
            others = source.other_workspaces() if source.has_workspaces else []
        with self.project.at_backend_block(), closing(self._open(new, DEFAULT_WORKSPACE)) as target:
            has_workspaces = target.has_workspaces
        pairs = {name: name for name in (DEFAULT_WORKSPACE, *others)}
        if not has_workspaces:
            pairs = {self.project.workspace: DEFAULT_WORKSPACE}
            if left := [name for name in (DEFAULT_WORKSPACE, *others) if name not in pairs]:
                self.project.diagnostics.warn(
                    "Workspaces left behind",
                    f"The {new[0]} backend holds one state. These stay where they were:"
                    f" {', '.join(left)}.",
                )
        for name, new_name in pairs.items():
            with closing(self._open(old, name)) as source, closing(self._open(new, new_name)) as to:
                if source.identity != to.identity and self._copy(source, to, name) and retire:
                    source.retire()
        if not has_workspaces and self.project.workspace != DEFAULT_WORKSPACE:
            select_workspace(self.project.data_directory, DEFAULT_WORKSPACE)
            del self.project.workspace

    def _open(self, place: _Place, workspace: str) -> Backend:
        with self.project.at_backend_block():
            return open_backend(*place, self.project.data_directory, workspace=workspace)

    def _copy(self, source: Backend, target: Backend, workspace: str) -> bool:
        found, options = source.read(), self.options
        if not (found.objects or found.outputs) and workspace == DEFAULT_WORKSPACE:
            return False
        version = found.terraform_version or self.project.stated_dialect.version
        lock, timeout = options.lock, options.lock_timeout
        with (
            source.session("migration", version=version, lock=lock, lock_timeout=timeout) as old,
            target.session("migration", version=version, lock=lock, lock_timeout=timeout) as new,
        ):
            state, present = old.state, new.state
            if present.lineage and present.lineage == state.lineage and present.same_content(state):
                return True
            if state.objects or state.outputs:
                if not self._is_approved(source, target, len(state.objects), len(present.objects)):
                    return False
            elif present.lineage:
                return False
            state.terraform_version = version
            new.overwrite(state)
        self.say(f"Copied the state from {source.name} to {target.name}.")
        return True

    def _is_approved(self, source: Backend, target: Backend, count: int, replaced: int) -> bool:
        if self.options.force_copy:
            return True
        facts = f"{source.name} holds {count} object(s)."
        if replaced:
            facts += f" A copy would overwrite the {replaced} in {target.name}."
        ask, question = self.options.ask, "Do you want to copy existing state to the new backend?"
        answer = ask(question, f"{facts}\nAnswer 'yes' to copy, or 'no' not to.") if ask else None
        if answer is None or answer.strip() not in ("yes", "no"):
            raise error(
                "State migration needs approval",
                f"{facts} Answer yes or no, or add -force-copy to copy it without a question.",
            )
        return answer.strip() == "yes"
