"""Finds the root modules below a directory, for `-recursive`."""

import os
import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from ordino.base.addresses import END_OF_ROOT, Target, quote
from ordino.base.diagnostics import DiagnosticError, did_you_mean, error
from ordino.base.estate_addresses import root_of, whole_root
from ordino.base.root import Root
from ordino.engine.estate import RootDiagnostics, in_estate
from ordino.external.backends import StatePaths, state_place
from ordino.language.config import VariableArguments, local_modules
from ordino.operations.project import Project
from ordino.operations.project_settings import settings_file

_CONFIGURATION = (".tf", ".tf.json", ".tofu", ".tofu.json")
_NOT_IN_A_NAME = re.compile(rf'["[\]{END_OF_ROOT}]')


def find_roots(project: Project) -> list[str]:
    """A root is a folder of configuration that no other calls, unless the settings list them."""
    top, settings = project.root, project.settings
    folders, units = _folders(top)
    base = (settings_file(top.directory) or top.directory.resolve() / "any").parent

    def matches(folder: str, patterns: Iterable[str]) -> bool:
        path = os.path.relpath(top.directory.resolve() / folder, base)
        return any(fnmatchcase(path, os.path.normpath(pattern)) for pattern in patterns)

    if settings.roots:
        roots = [folder for folder in folders if matches(folder, settings.roots)]
    elif units:
        raise error(
            "Terragrunt runs its own units",
            f"{units[0]} is one. To judge them together, save their plans and check those:\n\n"
            "  terragrunt run --all --out-dir plans -- plan\n  ordino check plans\n\n"
            "Or list the other root modules as `roots` in .ordino.toml.",
        )
    else:
        called = {path for folder in folders for path in local_modules(top, folder)}
        roots = [folder for folder in folders if os.path.realpath(top.path(folder)) not in called]
    if not (roots := [root for root in roots if not matches(root, settings.exclude_roots)]):
        raise error("No root modules", "There is no folder of .tf files here or below.")
    if odd := next(filter(_NOT_IN_A_NAME.search, roots), None):
        detail = (
            f"{quote(odd)} cannot be part of an address. Rename it, or add it to exclude_roots."
        )
        raise error("Unusable name of a root module", detail)
    return roots


def _folders(top: Root) -> tuple[list[str], list[str]]:
    """Those that have configuration, and those that are Terragrunt's units."""
    folders, units = [], []
    for directory, inner, files in os.walk(top.directory):
        inner[:] = sorted(n for n in inner if not n.startswith(".") and n != "node_modules")
        name = os.path.relpath(directory, top.directory)
        inner[:] = [n for n in inner if n != Path(top.data_directory_name).name]
        if "terragrunt.hcl" in files:
            units.append(name)
        elif any(each.endswith(_CONFIGURATION) and not each.startswith(".") for each in files):
            folders.append(name)
    return folders, units


def enlist(project: Project, roots: Iterable[str]) -> None:
    """Makes these the project's members."""
    top = project.root
    if Path(top.data_directory_name).is_absolute():
        detail = "Each root module needs its own. Unset TF_DATA_DIR, or make it a relative path."
        raise error("TF_DATA_DIR names one directory for all roots", detail)
    project.members = {name: member_project(project, name) for name in roots}


def member_project(project: Project, name: str) -> Project:
    root, diagnostics = member_root(project.root, name), RootDiagnostics(name, project.diagnostics)
    with in_member(name):
        member = Project(root, str(root.directory.resolve()), diagnostics, StatePaths())
    member.timings, member.ask_variable = project.timings, project.ask_variable
    member.variable_arguments = from_member(project.root, project.variable_arguments)
    member.variable_values = dict(project.variable_values)
    return member


def member_root(top: Root, name: str) -> Root:
    return Root(top.path(name), top.environment, label=name)


def from_member(top: Root, arguments: VariableArguments) -> VariableArguments:
    """`-var` and `-var-file`, with each file named so that any root finds it."""
    return [
        (kind, text if kind == "var" else str(top.path(text).absolute()))
        for kind, text in arguments
    ]


def place_of(member: Project) -> Hashable:
    return state_place(member.root, *member.backend_settings, member.workspace)


def check_roots_of(addresses: Iterable[Target], roots: Collection[str]) -> None:
    """That each address starts with a root if there are several, and else that none does."""
    for address in addresses:
        if (root := root_of(address)) and not roots:
            raise error("Invalid address", f"{address} names a root module. Add -recursive.")
        if roots and root not in roots:
            example = f"{whole_root(next(iter(roots)))}{'aws_instance.web' if root else address}"
            problem = f"There is no root module {quote(root)}." if root else ""
            detail = f"{problem}{did_you_mean(root, roots)} Start with the root's folder: {example}"
            raise error("Invalid address", detail.lstrip())


@contextmanager
def in_member(root: str) -> Iterator[None]:
    """Has a failure say which root it is about."""
    try:
        yield
    except DiagnosticError as failure:
        if not root:
            raise
        raise DiagnosticError(*(in_estate(root, each) for each in failure.diagnostics)) from None
