"""Where configuration files come from: the disk, or the copies in a saved plan."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ordino.base.addresses import quote
from ordino.base.diagnostics import DiagnosticError, Range, SourceFile, error
from ordino.base.dialect import OPENTOFU, Dialect
from ordino.base.root import Root
from ordino.language.hcl import Body, parse_file, read_source

_LOCAL_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"(\.\.?(?:/[^"\0\n]*)?)"')
_COMMENT_LINE = re.compile(r"^\s*(?:#|//).*", re.MULTILINE)

parse_once = lru_cache(maxsize=4096)(parse_file)


@lru_cache(maxsize=4096)
def one_source_file(name: str, text: str) -> SourceFile:
    """The roots of an estate have one name for a local module's file, so it is parsed once."""
    return SourceFile(name, text)


class Sources:
    """Reads the disk, and keeps all that `SavedSources` needs to do the same.

    A directory behind a symbolic link is kept as a file named "DIRECTORY/", holding the target.
    """

    def __init__(self, root: Root) -> None:
        self.root = root
        self.files: dict[str, SourceFile] = {}

    def resolve(self, directory: str) -> str:
        """Links are followed, which decides `path.module` and where `..` leads."""
        real = Path(os.path.realpath(self.root.path(directory)))
        if real == Path(os.path.normpath(self.root.directory.resolve() / directory)):
            return directory
        target = self.root.name_of(real)
        self.files[f"{directory}/"] = SourceFile(f"{directory}/", target)
        return target

    def names(self, directory: str, call: Range | None) -> Iterable[str]:
        try:
            with os.scandir(self.root.path(directory)) as entries:
                return [entry.name for entry in entries if not entry.is_dir()]
        except OSError as failure:
            detail = (
                f"The directory {quote(directory)} cannot be read: {failure.strerror}. "
                "A module's source is relative to the file that calls it."
            )
            raise error("Unreadable module directory", detail, call) from None

    def read(self, name: str) -> SourceFile:
        file = read_source(self.root.path(name), self.root.file_name(name), "replace")
        self.files[name] = one_source_file(file.name, file.text)
        return self.files[name]


class SavedSources(Sources):
    def __init__(self, root: Root, files: Mapping[str, SourceFile]) -> None:
        super().__init__(root)
        self.files = {name: self._labelled(name, file) for name, file in files.items()}
        self._names = defaultdict(list)
        for name in files:
            self._names[posixpath.dirname(name) or "."].append(posixpath.basename(name))

    def _labelled(self, name: str, file: SourceFile) -> SourceFile:
        label = self.root.file_name(name)
        return file if file.name == label else SourceFile(label, file.text)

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


def local_modules(root: Root, directory: str) -> Iterator[str]:
    """The real paths of those that a directory's files call. It goes by their text, to be quick."""
    sources = Sources(root)
    with suppress(DiagnosticError):
        for name in configuration_files(sources, directory, OPENTOFU):
            text = _COMMENT_LINE.sub("", sources.read(name).text)
            for source in _LOCAL_SOURCE.findall(text):
                yield os.path.realpath(root.path(directory) / source)


def root_files_with(words: str, root: Root, dialect: Dialect) -> list[Body]:
    """Those of the root module's files that have a word of this pattern. The rest stay unparsed."""
    sources = Sources(root)
    files = [sources.read(name) for name in configuration_files(sources, ".", dialect)]
    return [parse_once(file) for file in files if re.search(rf"\b(?:{words})\b", file.text)]


def is_override(name: str) -> bool:
    stem = posixpath.basename(name).removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")
