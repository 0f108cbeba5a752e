"""What a plan that was made under Terragrunt needs: its unit, its real source, and who feeds it.

Terragrunt runs a copy of the source in `.terragrunt-cache`, which the next run overwrites. To ask
it where the copy came from would evaluate the unit, with its dependencies' states and credentials.
So the source is found by its content, and Terragrunt is asked only for its graph.
"""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile
from ordino.base.root import Root
from ordino.engine.changes import Plan
from ordino.engine.estate import stored_outputs
from ordino.engine.estate.forecast import is_alike
from ordino.language.config import Configuration, FedVariable
from ordino.language.hcl import read_source
from ordino.language.values import Value

_CACHE, _UNIT_FILE = ".terragrunt-cache", "terragrunt.hcl"
_SAVED_BY_OUT_DIR = ("tfplan.tfplan", "tfplan.json")


class _Found(Struct):
    path: str
    dependencies: list[str] = []


class Terragrunt:
    """All paths are real and absolute."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._here = root.directory.resolve()

    @cached_property
    def _folders(self) -> Mapping[Path, list[str]]:
        """The files of each folder in the repository, or else around the command's directory."""
        start = self.unit_around(self._here) or self._here
        top = next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
        marked = (each for each in start.parents if any(each.glob("*.hcl")))
        found = {}
        for directory, inner, files in os.walk(top or _outside_a_repository(start, list(marked))):
            inner[:] = [n for n in inner if not n.startswith(".") and n != "node_modules"]
            found[Path(directory)] = files
        return found

    @staticmethod
    def unit_around(path: Path) -> Path | None:
        """For a path in a unit's cache."""
        return next((each.parent for each in reversed(path.parents) if each.name == _CACHE), None)

    def unit_of(self, plan_file: str | None) -> Path | None:
        """None stands for a plan that is made here and now."""
        path = self._root.path(plan_file or "tfplan").resolve()
        if unit := self.unit_around(path):
            return unit
        if plan_file and (path.parent / _UNIT_FILE).exists():
            return path.parent
        if path.name not in _SAVED_BY_OUT_DIR:
            return None
        # --out-dir repeats each unit's path, as seen from wherever Terragrunt was run.
        units = [folder for folder, files in self._folders.items() if _UNIT_FILE in files]
        for start in range(1, len(path.parent.parts)):
            tail = path.parent.parts[start:]
            alike = [unit for unit in units if unit.parts[-len(tail) :] == tail]
            if alike:
                exact = self._here.joinpath(*tail)
                return exact if exact in alike else alike[0] if len(alike) == 1 else None
        return None

    def source_of(self, unit: Path, configuration: Configuration) -> Path | None:
        """The folder that has most of the root module's files. None if they came from afar."""
        texts = {name: file.text for name, file in configuration.files.items() if "/" not in name}

        def matches(folder: Path) -> int:
            return sum(
                _text_of(folder / name) == texts[name]
                for name in texts.keys() & {*self._folders[folder]}
            )

        scores = {folder: score for folder in self._folders if (score := matches(folder))}
        best = [folder for folder in scores if scores[folder] == max(scores.values())]
        if unit in best:
            return unit
        written = (_text_of(unit / _UNIT_FILE) or "").replace("//", "/")
        named = [f for f in best if len(best) == 1 or f"{f.parent.name}/{f.name}" in written]
        # One file in common, such as versions.tf, is no more than chance.
        is_enough = len(named) == 1 and (
            scores[named[0]] > 1 or named[0].name in written or len(texts) == 1
        )
        return named[0] if is_enough else None

    def dependencies(self) -> dict[Path, list[Path]] | None:
        """Of the units at or below the command's directory. None if Terragrunt cannot say."""
        command = ["terragrunt", "find", "--json", "--dependencies", "--no-color"]
        with suppress(OSError, subprocess.CalledProcessError, msgspec.DecodeError):
            done = subprocess.run(
                command,
                cwd=self._here,
                env=self._root.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
            return {
                (self._here / unit.path).resolve(): [
                    (self._here / d).resolve() for d in unit.dependencies
                ]
                for unit in msgspec.json.decode(done.stdout, type=list[_Found])
            }
        return None

    def fed_variables(
        self, reader: str, unit: Path, plan: Plan, root: str, upstream: Plan
    ) -> Iterator[FedVariable]:
        """A variable counts as fed by an output of a dependency if it has that output's value."""
        path = unit / _UNIT_FILE
        file = SourceFile(self._root.name_of(path), _text_of(path) or "")
        for output, value in stored_outputs(upstream.previous_state).items():
            written = re.search(
                rf"^(?!\s*(?:#|//)|.*\b(?:try|can)\().*?(\bdependency\.[\w-]+\.outputs\.{re.escape(output)})(?![\w-])",
                file.text,
                re.MULTILINE,
            )
            place = Range(file, *written.span(1)) if written else None
            for variable, given in plan.variables.items():
                if (place or _is_telling(value)) and _contains(given, value):
                    yield FedVariable(reader, variable, root, output, place)


def _outside_a_repository(start: Path, marked: list[Path]) -> Path:
    """Modules are mostly kept beside the folder that has the units."""
    outermost = marked[-1] if marked else start.parent if (start / _UNIT_FILE).exists() else start
    return outermost.parent if len(outermost.parts) > 3 else outermost


def _text_of(path: Path) -> str | None:
    with suppress(DiagnosticError):
        return read_source(path, path.name).text
    return None


def _is_telling(value: Value) -> bool:
    """A number or a bool is equal to another by chance."""
    return bool(value.data) and isinstance(value.data, str | tuple | dict)


def _contains(whole: Value, part: Value) -> bool:
    data = whole.data
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, tuple) else ()
    return is_alike(whole, part) or any(_contains(each, part) for each in inner)
