"""The source edits that cure a plan's hazards, checked before anything is written."""

import codecs
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from ordino._config import Configuration, load
from ordino._diagnostics import DiagnosticError, Diagnostics, SourceFile, error
from ordino._hazards import Edit, Hazard, Review, edited_files

_MOST_PASSES = 4


class FileFix(Struct, frozen=True):
    name: str
    before: str
    after: str


def find_fixes(
    review: Review, review_again: Callable[[Configuration], Review] | None
) -> list[FileFix]:
    """With a way to plan again, it goes on until a second run would find nothing to do."""
    original = review.plan.configuration
    edited: dict[str, SourceFile] = {}
    for _ in range(_MOST_PASSES):
        texts = edited_files(_edits(review))
        if not texts:
            break
        edited |= {file.name: SourceFile(file.name, text) for file, text in texts.items()}
        try:
            configuration = _with_files(original, edited, is_run=review_again is not None)
            if review_again is None:
                break
            earlier, review = review, review_again(configuration)
        except DiagnosticError as failure:
            raise _unsound(
                " ".join(f"{d.summary}: {d.detail}" for d in failure.diagnostics)
            ) from None
        if stuck := _unhelped(earlier, review):
            raise _unsound(" ".join(hazard.summary for hazard in stuck))
    return [
        FileFix(name, original.files[name].text if name in original.files else "", file.text)
        for name, file in sorted(edited.items())
    ]


def _edits(review: Review) -> list[Edit]:
    return [edit for hazard in review.hazards if hazard.allowed is None for edit in hazard.edits]


def _unhelped(earlier: Review, review: Review) -> list[Hazard]:
    """What stops planning, if the edits have brought it about, or were meant to cure it."""
    treated = {(hazard.code, hazard.addresses) for hazard in earlier.hazards if hazard.edits}
    return [
        hazard
        for hazard in review.hazards
        if hazard.code.stops_planning
        if not earlier.plan.errored
        or ((hazard.code, hazard.addresses) in treated and not hazard.edits)
    ]


def _unsound(why: str) -> DiagnosticError:
    return error(
        "The fix does not hold",
        f"Nothing was written, since the edited configuration would fail. {why}\n\n"
        "`ordino check` describes each cure, to be made by hand.",
    )


def _with_files(
    original: Configuration, edited: dict[str, SourceFile], *, is_run: bool
) -> Configuration:
    hosts = {(source.namespace, source.type): source.host for source in original.requirements}
    return load(
        original.dialect,
        Diagnostics(),
        {**original.files, **edited},
        hosts,
        locate=lambda path, _: original.modules[path].directory,
        foreign=not is_run,
    )


def unwritten(fixes: list[FileFix], directory: Path) -> list[FileFix]:
    """A saved plan does not know of an earlier run. Any other change to a file makes it stale."""
    left = []
    for fix in fixes:
        path = directory / fix.name
        text = _content(path, fix).removeprefix(codecs.BOM_UTF8)
        if text == fix.before.encode():
            left.append(fix)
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
    """Only if every file is still as the plan has it. A byte-order mark stays."""
    contents = {}
    for fix in unwritten(fixes, directory):
        path = directory / fix.name
        has_mark = _content(path, fix).startswith(codecs.BOM_UTF8)
        contents[path] = codecs.BOM_UTF8 * has_mark + fix.after.encode()
    for path, data in contents.items():
        try:
            path.write_bytes(data)
        except OSError as problem:
            raise error("Cannot make the fix", f"{path}: {problem.strerror}.") from None
