"""The backend's part of init: settling on one, and moving the states there."""

from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import SourceFile, error
from ordino.base.root import Root
from ordino.external.backends import (
    DEFAULT_WORKSPACE,
    Backend,
    Settings,
    backend_class,
    decode_settings,
    new_record,
    read_record,
    write_record,
    written_values,
)
from ordino.external.state import Store, in_flight_warning, open_store
from ordino.language.hcl import evaluate, parse_expression, parse_file, read_source
from ordino.language.values import Primitive, Value, string
from ordino.operations.init.first_workspace import choose_workspace, create_workspace, switch_to
from ordino.operations.project import Project

_TypeAndSettings = tuple[str, Settings]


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
    directory, block = project.root.data_directory, project.backend_block
    record = None if options.reconfigure else read_record(directory)
    if block is None and options.config:
        project.diagnostics.warn(
            "Missing backend configuration",
            "-backend-config has no effect without a backend block. Add one, even if it is empty.",
        )
    if block and block[0] == "cloud":
        if any(options.config):
            detail = "A cloud block takes no -backend-config. Use the TF_CLOUD_* variables."
            raise error("Invalid command-line option", detail)
        # As in Terraform, a move to it needs no flag, and a change within it moves nothing.
        if record and record.type == "cloud" and not migrate:
            record = record if record.is_for(*block) else None
            options = replace(options, reconfigure=True)
        migrate = True
    new: _TypeAndSettings = ("local", {})
    if block:
        backend_type, written = block
        is_current = record and not options.config and record.is_for(backend_type, written)
        new = (
            backend_type,
            record.settings
            if record and is_current
            else _merged(project.root, block, options.config),
        )
    old: _TypeAndSettings = (record.type, {}) if record else ("local", {})
    if record and (migrate or record.type == new[0]):
        old = record.type, record.settings
    if record and old != new and not migrate:
        raise error(
            "Backend configuration changed",
            "The backend is not the one that the last init recorded. Run `ordino init"
            " -migrate-state` to copy the state to the new one, or `ordino init -reconfigure` to"
            " use the new one as it is.",
        )
    if old != new and not (options.reconfigure and new[0] == "cloud"):
        _Migration(project, options, say).run(old, new, retire=record is None)
    cipher = project.encryption.state
    with project.at_backend_block():
        has_workspace = choose_workspace(project, new, options.ask, say)
    if has_workspace:
        with (
            project.at_backend_block(),
            closing(open_store(project.root, *new, cipher=cipher)) as store,
        ):
            project.adopt_dialect_of(store)
    cipher.prepare()
    if block is None:
        write_record(directory, None)
    elif not (record and old == new and record.is_for(*block)):
        write_record(directory, new_record(*block, new[1], project.dialect.name))
        say(f'Successfully configured the backend "{new[0]}"!')
    if not has_workspace:  # Only now, since the cure needs the record.
        raise error(
            "No workspace is selected",
            f'The backend has no workspace "{project.workspace}". Run `ordino workspace select` or'
            " `ordino workspace new` with a name, and then `ordino init` again.",
        )


def _merged(root: Root, block: _TypeAndSettings, arguments: Sequence[str]) -> Settings:
    backend_type, written = block
    schema = backend_class(backend_type).schema
    given: dict[str, Value] = {}
    for argument in filter(None, arguments):
        name, equals, text = argument.partition("=")
        name = name.strip()
        if not equals:
            body = parse_file(read_source(root.path(argument), argument))
            given |= written_values(backend_type, body, evaluate)
        elif name not in schema or isinstance(schema[name], Primitive):
            given[name] = string(text)
        else:
            given[name] = evaluate(parse_expression(SourceFile(f"-backend-config={name}", text)))
    kept = {name: value for name, value in written.items() if name not in given}
    return kept | decode_settings(backend_type, given)


class _Migration(Struct):
    project: Project
    options: BackendOptions
    say: Callable[[str], None]

    def run(self, old: _TypeAndSettings, new: _TypeAndSettings, *, retire: bool) -> None:
        """With `retire`, a local file that was copied becomes its own backup."""
        with closing(self._open(old, DEFAULT_WORKSPACE)) as source:
            names = source.backend.workspaces()
        with closing(self._open(new, DEFAULT_WORKSPACE)) as target:
            backend = target.backend
        if not backend.has_workspaces:
            # TF_WORKSPACE may already name the place in the new backend.
            selected = names[0] if len(names) == 1 else self.project.workspace
            if left := [name for name in names if name != selected]:
                self.project.diagnostics.warn(
                    "Workspaces left behind",
                    f"The {new[0]} backend holds one state. These stay where they were:"
                    f" {', '.join(left)}.",
                )
            names = [name for name in names if name == selected]
        moves = {name: self._new_name(old, name, backend) for name in names}
        if len(set(taken := [name for name in moves.values() if name])) < len(taken):
            raise error("State migration failed", "Two workspaces would get one name. Rename one.")
        for name, new_name in moves.items():
            if not new_name:
                continue
            with closing(self._open(old, name)) as source, closing(self._open(new, new_name)) as to:
                if source.backend.identity == to.backend.identity:
                    to.backend.create(self.project.stated_dialect.version)  # It may lack tags.
                elif self._copy(source, to, name) and retire:
                    source.backend.retire()
        now = backend.default_workspace
        if backend.has_workspaces:
            now = moves.get(self.project.workspace)
        if now and now != self.project.workspace:
            switch_to(self.project, now)

    def _new_name(self, old: _TypeAndSettings, name: str, target: Backend) -> str | None:
        """None if there is nothing to move."""
        if not target.has_workspaces:
            return target.default_workspace
        with closing(self._open(old, name)) as source:
            name = target.name_for(source.backend, name)
            if name != DEFAULT_WORKSPACE or target.default_workspace:
                return name
            if not ((state := source.read()).objects or state.outputs):
                return None
        ask, question = self.options.ask, "What should the default workspace be called?"
        given = self.project.root.variable("TF_WORKSPACE") or (
            ask and ask(question, "In the new backend, every workspace needs a name.")
        )
        if not given or given.strip() in ("", DEFAULT_WORKSPACE):
            detail = "The default workspace needs a name in the new backend. Set TF_WORKSPACE."
            raise error("State migration needs a name", detail)
        return given.strip()

    def _open(self, backend: _TypeAndSettings, workspace: str) -> Store:
        cipher = self.project.encryption.state
        with self.project.at_backend_block():
            return open_store(self.project.root, *backend, workspace=workspace, cipher=cipher)

    def _copy(self, source: Store, target: Store, workspace: str) -> bool:
        found, options = source.read(), self.options
        if not (found.objects or found.outputs) and workspace == DEFAULT_WORKSPACE:
            return False
        version = found.terraform_version or self.project.stated_dialect.version
        create_workspace(target.backend, self.project.stated_dialect.version, self.say)
        lock, timeout = options.lock, options.lock_timeout
        with (
            source.session("migration", version=version, lock=lock, lock_timeout=timeout) as old,
            target.session("migration", version=version, lock=lock, lock_timeout=timeout) as new,
        ):
            if in_flight := old.in_flight + new.in_flight:
                self.project.diagnostics.add(in_flight_warning(in_flight))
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
        self.say(f"Copied the state from {source.backend.name} to {target.backend.name}.")
        return True

    def _is_approved(self, source: Store, target: Store, count: int, replaced: int) -> bool:
        if self.options.force_copy:
            return True
        facts = f"{source.backend.name} holds {count} object(s)."
        if replaced:
            facts += f" A copy would overwrite the {replaced} in {target.backend.name}."
        ask, question = self.options.ask, "Do you want to copy existing state to the new backend?"
        answer = ask(question, f"{facts}\nAnswer 'yes' to copy, or 'no' not to.") if ask else None
        if answer is None or answer.strip() not in ("yes", "no"):
            raise error(
                "State migration needs approval",
                f"{facts} Answer yes or no, or add -force-copy to copy it without a question.",
            )
        return answer.strip() == "yes"
