"""Finds the test files beside the root module and in its test directory."""

import posixpath
from collections.abc import Iterator

from ordino.base.diagnostics import Diagnostics, error
from ordino.base.dialect import OPENTOFU, Dialect
from ordino.base.root import Root
from ordino.language.config.file_sources import Sources
from ordino.language.config.testing.files import read_file
from ordino.language.config.testing.model import TestFile

DEFAULT_DIRECTORY = "tests"


def read_tests(
    root: Root, dialect: Dialect, directory: str, diagnostics: Diagnostics
) -> list[TestFile]:
    """In the order of their names. Warnings go to `diagnostics`."""
    if posixpath.isabs(directory) or directory.split("/")[0] == "..":
        detail = "-test-directory must name a directory inside this one, by a relative path."
        raise error("Invalid testing directory", detail)
    sources, problems, files = Sources(root), Diagnostics(), []
    directories = {".", directory} if root.path(directory).is_dir() else {"."}
    if directory not in (*directories, DEFAULT_DIRECTORY):
        diagnostics.warn("Test directory does not exist", f"There is no directory {directory}.")
    names = [
        posixpath.normpath(f"{each}/{name}")
        for each in directories
        for name in sources.names(each, None)
        if not name.startswith(".")
    ]
    chosen = sorted(_chosen(names, dialect))
    if skipped := sorted(set(_chosen(names, OPENTOFU)).difference(chosen)):
        diagnostics.warn(
            "OpenTofu files are skipped",
            f"The dialect is {dialect.name}, which does not read {', '.join(skipped)}. If this is "
            'an OpenTofu project, set dialect = "opentofu" in .ordino.toml.',
        )
    for name in chosen:
        with problems.catching():
            files.append(read_file(sources, name, dialect, problems))
    problems.raise_errors()
    diagnostics.add(*problems)
    return files


def _chosen(names: list[str], dialect: Dialect) -> Iterator[str]:
    """As with configuration files, `a.tofutest.hcl` takes the place of `a.tftest.hcl`."""
    for syntax in (".hcl", ".json"):
        by_stem: dict[str, str] = {}
        for ending in (f"{extension}test{syntax}" for extension in dialect.extensions):
            for name in names:
                if name.endswith(ending):
                    by_stem.setdefault(name.removesuffix(ending), name)
        yield from by_stem.values()
