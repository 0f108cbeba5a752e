"""Small changes to source files, made by position so that comments and layout stay."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain

from ordino.base.addresses import BlockAddress, ModulePath
from ordino.base.diagnostics import Range, SourceFile
from ordino.hazards.hazard import Edit
from ordino.language.config import Configuration
from ordino.language.hcl import Block, parse_file

_FLAG = "create_before_destroy = true"


def _is_editable(file: SourceFile) -> bool:
    stem, extension = posixpath.splitext(posixpath.basename(file.name))
    is_override = stem == "override" or stem.endswith("_override")
    return extension in (".tf", ".tofu") and not is_override


@lru_cache(maxsize=8)
def _blocks_by_start(file: SourceFile) -> Mapping[int, Block]:
    blocks = parse_file(file).unchecked().blocks if _is_editable(file) else ()
    return {block.range.start: block for block in blocks}


def _block_at(header: Range) -> Block | None:
    return _blocks_by_start(header.file).get(header.start)


def append(configuration: Configuration, module: ModulePath, near: Range | None, text: str) -> Edit:
    """Adds blocks to a module: to the file of `near` if that is one of its own."""
    own = configuration.of(module)
    directory = posixpath.normpath(own.root.file_name(configuration.modules[module].directory))
    files = (
        file
        for file in chain([near.file] if near else (), own.files.values())
        if posixpath.normpath(posixpath.dirname(file.name)) == directory and _is_editable(file)
    )
    fresh = posixpath.normpath(posixpath.join(directory, "moved.tf"))
    file = next(files, None) or SourceFile(fresh, "")
    end = len(file.text)
    return Edit(Range(file, end, end), "\n" + text)


def replace_block(header: Range, text: str) -> list[Edit]:
    block = _block_at(header)
    return [Edit(block.whole_range, text.rstrip("\n"))] if block else []


def set_create_first(configuration: Configuration, address: BlockAddress) -> list[Edit]:
    declared = configuration.block(address)
    is_unsaid = declared is not None and declared.lifecycle.create_before_destroy is None
    if not (declared and is_unsaid and configuration.is_own(address.module)):
        return []
    block = _block_at(declared.range)
    return _add_to_lifecycle(block, _FLAG) if block else []


def add_trigger(header: Range, watched: str) -> list[Edit]:
    block = _block_at(header)
    lifecycle = _lifecycle(block) if block else None
    if lifecycle and (written := lifecycle.body.unchecked().attributes.get("replace_triggered_by")):
        return _add_to_list(written.expression.range, watched)
    return _add_to_lifecycle(block, f"replace_triggered_by = [{watched}]") if block else []


def add_depends_on(header: Range, awaited: str) -> list[Edit]:
    """To a resource or a module call."""
    block = _block_at(header)
    if block and (written := block.body.unchecked().attributes.get("depends_on")):
        return _add_to_list(written.expression.range, awaited)
    return _add_lines(block, [f"depends_on = [{awaited}]"], _indentation(block)) if block else []


def expression_at(header: Range, argument: str) -> Range | None:
    """Of a top-level argument, in a block that can be edited."""
    block = _block_at(header)
    attribute = block.body.unchecked().attributes.get(argument) if block else None
    return attribute.expression.range if attribute else None


def _add_to_list(written: Range, element: str) -> list[Edit]:
    """At the front, since a comment or a comma may follow the last element."""
    found = re.match(r"\[(\s*)(\]?)", written.text)
    if found is None:
        return []
    gap = found[1].replace("\r", "")
    text = element if found[2] else f"{gap}{element}," if gap else f"{element}, "
    return [Edit(Range(written.file, written.start + 1, written.start + 1), text)]


def _lifecycle(block: Block) -> Block | None:
    return next((b for b in block.body.unchecked().blocks if b.type == "lifecycle"), None)


def _indentation(block: Block) -> str:
    inner = re.search(r"\n([ \t]+)\S", block.whole_range.text)
    return inner[1] if inner else "  "


def _add_to_lifecycle(block: Block, line: str) -> list[Edit]:
    step = _indentation(block)
    if lifecycle := _lifecycle(block):
        return _add_lines(lifecycle, [line], step)
    return _add_lines(block, ["lifecycle {", step + line, "}"], step)


def _add_lines(block: Block, lines: list[str], step: str) -> list[Edit]:
    """At the end of a block. One that is written on a single line is opened up."""
    whole = block.whole_range
    text, file = whole.text, whole.file
    opening = text.index("{", block.range.end - whole.start - 1) + 1
    margin = re.findall(r"^[ \t]*", file.line_text(whole.line))[0]
    addition = "".join(f"{margin}{step}{line}\n" for line in lines)
    if "\n" not in text:
        kept = text[opening:-1].strip()
        body = f"\n{margin}{step}{kept}\n" if kept else "\n"
        return [Edit(Range(file, whole.start + opening, whole.end - 1), body + addition + margin)]
    closing_line = whole.start + text.rindex("\n") + 1
    gap = "" if block.type == "lifecycle" else "\n"
    return [Edit(Range(file, closing_line, closing_line), gap + addition)]


def list_to_set(variable: Range) -> list[Edit]:
    """Only where it is plain which list is meant: the outermost type, or the only list."""
    written = expression_at(variable, "type")
    if written is None:
        return []
    found = list(re.finditer(r"\blist(?=\s*\()|^list$", written.text))
    if not found or (len(found) > 1 and found[0].start() > 0):
        return []
    start = written.start + found[0].start()
    new = "set(any)" if written.text == "list" else "set"
    return [Edit(Range(written.file, start, start + len("list")), new)]


def edited_files(edits: Iterable[Edit]) -> dict[SourceFile, str]:
    """The new text of each file, with that file's line ends."""
    by_name: dict[str, dict[tuple[int, int, str], Edit]] = defaultdict(dict)
    for edit in edits:
        by_name[edit.range.file.name][edit.range.start, edit.range.end, edit.text] = edit
    texts = {}
    for found in by_name.values():
        ordered = sorted(found.values(), key=lambda edit: edit.range.start)
        file = ordered[0].range.file
        newline = "\r\n" if "\r\n" in file.text else "\n"
        # A last line without its end gets one for the edits' sake, and loses it again.
        lacking = "" if file.text.endswith("\n") or not file.text else newline
        whole, pieces, position = file.text + lacking, [], 0
        for edit in ordered:
            start, end = edit.range.start, edit.range.end
            if start == len(file.text):
                start = end = len(whole)
            if start < position:
                continue  # It overlaps the one before, and can be made on a second run.
            pieces += [whole[position:start], edit.text.replace("\n", newline)]
            position = end
        text = ("".join(pieces) + whole[position:]).removesuffix(lacking)
        texts[file] = text if file.text else text.lstrip()
    return texts
