"""Where configuration files come from: the disk, or the copies in a saved plan."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ordino._addresses import quote
from ordino._diagnostics import Range, SourceFile, error
from ordino._dialect import Dialect
from ordino._hcl import read_source


class Sources:
    """Reads the working directory, and keeps all that `SavedSources` needs to do the same.

    A directory behind a symbolic link is kept as a file named "DIRECTORY/", holding the target.
    """

    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}

    def resolve(self, directory: str) -> str:
        """The references follow links, which decides `path.module` and where `..` leads."""
        target = os.path.realpath(directory)
        if Path(target) == Path(os.path.normpath(Path.cwd() / directory)):
            return directory
        target = Path(os.path.relpath(target)).as_posix()
        self.files[f"{directory}/"] = SourceFile(f"{directory}/", target)
        return target

    def names(self, directory: str, call: Range | None) -> Iterable[str]:
        try:
            with os.scandir(directory) as entries:
                return [entry.name for entry in entries if not entry.is_dir()]
        except OSError as failure:
            detail = (
                f"The directory {quote(directory)} cannot be read: {failure.strerror}. "
                "A module's source is relative to the file that calls it."
            )
            raise error("Unreadable module directory", detail, call) from None

    def read(self, name: str) -> SourceFile:
        self.files[name] = read_source(Path(name), name)
        return self.files[name]


class SavedSources(Sources):
    def __init__(self, files: Mapping[str, SourceFile]) -> None:
        self.files = dict(files)
        self._names = defaultdict(list)
        for name in files:
            self._names[posixpath.dirname(name) or "."].append(posixpath.basename(name))

    def resolve(self, directory: str) -> str:
        link = self.files.get(f"{directory}/")
        return link.text if link else directory

    def names(self, directory: str, call: Range | None) -> Iterable[str]:
        return self._names[directory]

    def read(self, name: str) -> SourceFile:
        return self.files[name]


def configuration_files(
    sources: Sources, directory: str, dialect: Dialect, call: Range | None = None
) -> list[str]:
    """A directory's files in the order in which they take effect: by name, overrides last."""
    names = [name for name in sources.names(directory, call) if not name.startswith(".")]
    chosen: dict[tuple[str, str], str] = {}
    for extension in dialect.extensions:
        for syntax in ("", ".json"):
            for name in names:
                if name.endswith(extension + syntax):
                    chosen.setdefault((name.removesuffix(extension + syntax), syntax), name)
    ordered = sorted(chosen.values(), key=lambda name: (is_override(name), name))
    return [name if directory == "." else f"{directory}/{name}" for name in ordered]


def is_override(name: str) -> bool:
    stem = posixpath.basename(name).removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")
