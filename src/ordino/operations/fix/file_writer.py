"""Writes the edits of `ordino fix` into the user's files."""

import codecs
import errno
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from ordino.base.diagnostics import error
from ordino.base.system.atomic_files import draft_of, write_durably


class FileFix(Struct, frozen=True):
    name: str
    before: str
    after: str


def unwritten(fixes: list[FileFix], directory: Path) -> list[FileFix]:
    """A saved plan does not know of an earlier run. Any other change to a file makes it stale."""
    left = []
    for fix in fixes:
        path = directory / fix.name
        text = _content(path, fix).removeprefix(codecs.BOM_UTF8)
        if text == fix.before.encode():
            left.append(fix)
        elif text.decode(errors="replace") == fix.before:
            detail = f"A comment in {path} is not in UTF-8. Save it again with that encoding."
            raise error("Cannot make the fix", detail)
        elif text != fix.after.encode():
            detail = f"{path} has changed since the plan was made. Nothing was written. Plan again."
            raise error("Cannot make the fix", detail)
    return left


def _content(path: Path, fix: FileFix) -> bytes:
    try:
        return path.read_bytes() if fix.before or path.exists() else b""
    except OSError as problem:
        detail = f"{path}: {problem.strerror}. Run this in the folder where the plan was made."
        raise error("Cannot make the fix", detail) from None


def write_fixes(fixes: list[FileFix], directory: Path) -> None:
    """Only if every file is still as the plan has it. A byte-order mark, a mode and a link stay.

    All are drafted before any is put in place, so a full disk leaves each file as it was.
    """
    drafts: dict[Path, Path] = {}
    names: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            for fix in unwritten(fixes, directory):
                path = (directory / fix.name).resolve()
                names[path] = directory / fix.name
                has_mark = _content(path, fix).startswith(codecs.BOM_UTF8)
                draft = drafts[path] = stack.enter_context(draft_of(path))
                write_durably(draft, codecs.BOM_UTF8 * has_mark + fix.after.encode())
                if path.exists():
                    if not os.access(path, os.W_OK):  # A rename would not ask.
                        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
                    shutil.copymode(path, draft)
            for path, draft in drafts.items():
                draft.replace(path)
    except OSError as problem:
        detail = f"{names[path]}: {problem.strerror}. It is as it was."
        raise error("Cannot make the fix", detail) from None
