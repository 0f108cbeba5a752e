"""`ordino fmt`"""

import difflib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ordino.base.diagnostics import SourceFile, error
from ordino.cli import flags as shared
from ordino.cli.console import Console, Flags
from ordino.cli.parsing import Command, switch
from ordino.language.functions.graphemes import graphemes
from ordino.language.hcl import read_source
from ordino.language.hcl.canonical_form import format_source
from ordino.output.style import plain

FAILED, UNFORMATTED = 2, 3
_ENDINGS = (
    ".tf",
    ".tofu",
    ".tfvars",
    ".tftest.hcl",
    ".tofutest.hcl",
    ".tfmock.hcl",
    ".tfquery.hcl",
)


@click.command(cls=Command)
@click.argument("targets", metavar="[FILE|DIR|-]...", nargs=-1)
@switch("-check", "Change nothing, and exit with 3 if a file is not formatted.")
@switch("-diff", "Show the changes.")
@switch("-recursive", "Go into subdirectories too.")
@switch("-list", "Do not name the files that differ.", default=True)
@switch("-write", "Do not change the files.", default=True)
@shared.no_color
def fmt(**flags: Any) -> int:
    """Rewrite files in the standard style.

    Formats the .tf and .tfvars files of this directory, or those given. With - it formats
    standard input to standard output.
    """
    targets, differs = flags["targets"] or ["."], False
    with Console(flags, is_data=True) as console:
        if targets[0] == "-":
            differs = _format_input({**flags, "list": flags["check"] and flags["list"]})
        else:
            for target in targets:
                with console.diagnostics.catching():
                    for path in _files(Path(os.path.relpath(target or ".")), flags["recursive"]):
                        with console.diagnostics.catching():
                            differs |= _format_file(path, flags)
    return FAILED if console.status else UNFORMATTED if differs and flags["check"] else 0


def _files(target: Path, is_recursive: bool) -> Iterator[Path]:
    if target.is_file() and target.name.endswith(_ENDINGS):
        yield target
        return
    if target.is_file():
        detail = f"{target} is left alone. The name must end in one of {', '.join(_ENDINGS)}."
        raise error("Not a file that fmt can format", detail)
    try:
        entries = sorted(target.iterdir())
    except OSError as failure:
        raise error("Failed to read file", f"Cannot read {target}: {failure.strerror}.") from None
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield from [entry] * entry.name.endswith(_ENDINGS)
        elif is_recursive and not entry.is_symlink():
            yield from _files(entry, is_recursive)


def _format_input(flags: Flags) -> bool:
    old = sys.stdin.buffer.read()
    try:
        source = SourceFile("<stdin>", old.decode("utf-8-sig"))
    except UnicodeDecodeError:
        detail = "The input is not in UTF-8. Save it again with that encoding."
        raise error("Invalid character encoding", detail) from None
    new = _formatted(source)
    _show(source.name, old, new, {**flags, "write": False})
    return new != old


def _format_file(path: Path, flags: Flags) -> bool:
    new, old = _formatted(read_source(path, str(path), "surrogateescape")), path.read_bytes()
    if new != old and flags["write"] and not flags["check"]:
        try:
            path.write_bytes(new)
        except OSError as failure:
            detail = f"Cannot write {path}: {failure.strerror}."
            raise error("Failed to write file", detail) from None
    _show(plain(str(path)), old, new, flags)
    return new != old


def _formatted(source: SourceFile) -> bytes:
    return format_source(source, lambda text: len(graphemes(text))).encode(errors="surrogateescape")


def _show(name: str, old: bytes, new: bytes, flags: Flags) -> None:
    out = sys.stdout.buffer
    if flags["check"] and not flags["list"]:
        return
    if not (flags["list"] or flags["write"] or flags["diff"]):
        out.write(new)
    if new != old and flags["list"]:
        out.write(os.fsencode(name) + b"\n")
    if flags["diff"]:
        before, after = (io.BytesIO(content).readlines() for content in (old, new))
        labels = os.fsencode(f"old/{name}"), os.fsencode(f"new/{name}")
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, *labels):
            out.write(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    out.flush()
