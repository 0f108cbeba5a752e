"""`.tofu` files: a sign of the dialect, and worth a word where the dialect leaves them out."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Severity
from ordino.base.dialect import OPENTOFU, Dialect
from ordino.base.digraph import reach
from ordino.base.root import Root
from ordino.language.config.file_sources import Sources, configuration_files, local_modules


def is_tofu_file(name: str) -> bool:
    return name.endswith((".tofu", ".tofu.json"))


def has_tofu_files(root: Root) -> bool:
    """In the root module, or in a local one. It parses nothing, since every command may ask."""
    sources, files = Sources(root), list[str]()
    for directory in reach(["."], partial(local_modules, root)):
        with suppress(DiagnosticError):  # Loading reports it, if this is a module at all.
            files += configuration_files(sources, directory, OPENTOFU)
    return any(map(is_tofu_file, files))


def skipped_files(
    sources: Sources, directory: str, dialect: Dialect, *, is_own: bool = True
) -> Iterator[Diagnostic]:
    """Somebody else's module may well serve both engines, with a `.tf` file for each `.tofu`."""
    if ".tofu" in dialect.extensions:
        return
    read = set(configuration_files(sources, directory, dialect))
    skipped = [
        name
        for name in configuration_files(sources, directory, OPENTOFU)
        if name not in read and (is_own or ".tf".join(name.rsplit(".tofu", 1)) not in read)
    ]
    if skipped:
        detail = (
            f"The dialect is {dialect.name}, which does not read {', '.join(skipped)}. If this is "
            'an OpenTofu project, set dialect = "opentofu" in .ordino.toml.'
        )
        yield Diagnostic("OpenTofu files are skipped", detail, severity=Severity.WARNING)
