"""Which of the root modules a command takes: `-root`, `-exclude` and `-changed`."""

import os
import subprocess
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Severity,
    did_you_mean,
    error,
)
from ordino.base.digraph import inverted, reach
from ordino.base.root import Root
from ordino.engine.estate import StateIndex, remote_states
from ordino.language.config import gather_variables, local_modules
from ordino.operations.members import enlist, find_roots, in_member, place_of
from ordino.operations.plan.request import inputs_with
from ordino.operations.project import Project


class NothingChangedError(DiagnosticError):
    """It ends the command, and is no failure."""


def choose_members(
    project: Project,
    *,
    only: Collection[str] = (),
    excluded: Collection[str] = (),
    changed_since: str | None = None,
) -> None:
    roots, only = find_roots(project), [os.path.normpath(each) for each in only]
    for name in (name for name in (*only, *excluded) if name not in roots):
        detail = f'There is no root module "{name}" here.{did_you_mean(name, roots)}'
        raise error("No such root module", detail)
    if not (roots := [r for r in roots if r not in excluded and (r in only or not only)]):
        raise error("No root modules", "The flags leave out every one.")
    enlist(project, roots)
    if changed_since:
        if not (changed := _changed_roots(project, changed_since)):
            detail = f"None differs from {changed_since}, so there is nothing to do."
            raise NothingChangedError(
                Diagnostic("No root module has changed", detail, None, Severity.WARNING)
            )
        enlist(project, changed)


def _changed_roots(project: Project, commit: str) -> list[str]:
    """Those that differ from the commit, and those that read them."""
    top, members = project.root, project.members
    folders = {root: member.root.directory.resolve() for root, member in members.items()}
    files = set(_changed_files(top, commit))
    variables = project.variable_arguments
    shared = [top.path(text).resolve() for kind, text in variables if kind == "var-file"]

    def has_changed(root: str) -> bool:
        modules = set(map(Path, reach([str(folders[root])], partial(local_modules, top))))
        owners = modules.union(folders.values())  # A root inside another's folder is its own.
        nearest = (next(filter(owners.__contains__, file.parents), None) for file in files)
        return not files.isdisjoint(shared) or any(each in modules for each in nearest)

    if not (changed := list(filter(has_changed, members))):
        return []
    places = {}
    for root, member in members.items():
        with in_member(root):
            places[root] = place_of(member)
    index = StateIndex(places)
    reads = {root: _read_by(root, member, index) for root, member in members.items()}
    wanted = reach(changed, inverted(reads).__getitem__)
    return [root for root in members if root in wanted]


def _read_by(root: str, member: Project, index: StateIndex) -> set[str]:
    with in_member(root):
        state, arguments = member.store.read(), member.variable_arguments
        configuration = member.configuration(state)
        values = gather_variables(member.root, configuration.root_module, arguments, Diagnostics())
    return set(
        remote_states(root, configuration, inputs_with(member, values), state, index).values()
    )


def _changed_files(top: Root, commit: str) -> Iterator[Path]:
    """What is not committed counts too."""
    if commit.startswith("-"):
        raise error("Invalid -changed", "It must name a commit, a branch or a tag.")

    def git(*arguments: str, at: Path = top.directory) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=at, env=top.environment, capture_output=True
            )
        except OSError as problem:
            raise error("-changed needs git", f"It cannot be run: {problem.strerror}.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise error(f"Cannot compare with {commit}", f"git says: {said}\n\nFetch it first.")
        return os.fsdecode(done.stdout)

    repository = Path(git("rev-parse", "--show-toplevel").rstrip("\n")).resolve()
    names = git("diff", "--name-only", "--no-renames", "-z", commit, "--", at=repository)
    names += git("ls-files", "--others", "--exclude-standard", "-z", at=repository)
    for name in filter(None, names.split("\0")):
        # What a run leaves behind is no edit, even where .gitignore does not say so.
        if ".terraform" not in name.split("/") and ".tfstate" not in Path(name).name:
            yield repository / name
