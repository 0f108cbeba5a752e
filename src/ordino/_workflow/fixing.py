"""The source edits that cure a plan's hazards, checked before anything is written."""

import codecs
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from ordino._config import Configuration, load
from ordino._diagnostics import DiagnosticError, Diagnostics, SourceFile, error
from ordino._hazards import Edit, Review, edited_files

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
        if review.plan.errored and not earlier.plan.errored:
            raise _unsound(" ".join(h.summary for h in review.hazards if h.code.stops_planning))
    return [
        FileFix(name, original.files[name].text if name in original.files else "", file.text)
        for name, file in sorted(edited.items())
    ]


def _edits(review: Review) -> list[Edit]:
    return [edit for hazard in review.hazards if hazard.allowed is None for edit in hazard.edits]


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


def write_fixes(fixes: list[FileFix], directory: Path) -> None:
    """Only if every file is still as the plan has it. A byte-order mark stays."""
    contents = {}
    for fix in fixes:
        path = directory / fix.name
        try:
            data = path.read_bytes() if fix.before or path.exists() else b""
        except OSError as problem:
            raise error("Cannot make the fix", f"{path}: {problem.strerror}.") from None
        if data.removeprefix(codecs.BOM_UTF8) != fix.before.encode():
            detail = f"{path} has changed since the plan was made. Nothing was written. Plan again."
            raise error("Cannot make the fix", detail)
        contents[path] = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8) + fix.after.encode()
    for path, data in contents.items():
        try:
            path.write_bytes(data)
        except OSError as problem:
            raise error("Cannot make the fix", f"{path}: {problem.strerror}.") from None
