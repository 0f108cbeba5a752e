"""The canonical form of a file: old spellings are modernised, and then it is spaced anew."""

from collections.abc import Iterator
from functools import partial

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile
from ordino.language.hcl.body import Attribute, Body
from ordino.language.hcl.body_parser import parse_native
from ordino.language.hcl.canonical_spacing import Width, respaced
from ordino.language.hcl.scanner import (
    COMMENT,
    END_SEQUENCE,
    END_TEMPLATE,
    INTERPOLATION,
    NEWLINE,
    OPEN_HEREDOC,
    OPEN_QUOTE,
    Scanner,
    Token,
)

_Edit = tuple[int, int, str]

_OLD_TYPES = {
    '"string"': "string",
    '"list"': "list(string)",
    '"map"': "map(string)",
    "list": "list(any)",
    "map": "map(any)",
    "set": "set(any)",
}
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def format_source(source: SourceFile, width: Width) -> str:
    """`width` counts the columns of a text. A file with a syntax error is refused."""
    pieces, position = [], 0
    for start, end, replacement in sorted(_edits(parse_native(source), ())):
        pieces += [source.text[position:start], replacement]
        position = end
    return respaced(SourceFile(source.name, "".join(pieces) + source.text[position:]), width)


def _edits(body: Body, path: tuple[str, ...]) -> Iterator[_Edit]:
    content = body.unchecked()
    for name, attribute in content.attributes.items():
        if name == "type" and path == ("variable",):
            written = attribute.expression.range
            yield written.start, written.end, _OLD_TYPES.get(written.text, written.text)
        elif '"${' in attribute.range.text:
            yield from _unwrapped(attribute)
    for block in content.blocks:
        if block.labels:
            labels = " ".join(map(_quoted, block.labels))
            yield block.label_ranges[0].start, block.label_ranges[-1].end, labels
        yield from _edits(block.body, (*path, block.type))


def _quoted(label: str) -> str:
    def spelled(character: str) -> str:
        if character.isprintable():
            return character
        code = ord(character)
        return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"

    text = "".join(_ESCAPES.get(character) or spelled(character) for character in label)
    return '"' + text.replace("${", "$${").replace("%{", "%%{") + '"'


def _unwrapped(attribute: Attribute) -> Iterator[_Edit]:
    """`a = "${b}"` becomes `a = b`."""
    text, offset = attribute.range.text, attribute.range.start
    *tokens, _ = Scanner(text + "\n", partial(Range, attribute.range.file)).code()
    value = tokens[[kind for kind, _, _ in tokens].index("=") + 1 : -1]
    while value[0][0] == COMMENT:
        del value[0]
    if not _is_one_interpolation(value):
        return
    words = [token for token in value[2:-2] if token[0] != NEWLINE]
    start, end = words[0][1], words[-1][2]
    after_comments = {stop for kind, _, stop in value if kind == COMMENT}
    has_lines = any(
        kind == NEWLINE and start < at < end and at not in after_comments for kind, at, _ in value
    )
    is_enclosed = (words[0][0], words[-1][0]) == ("(", ")")
    bare = f"({text[start:end]})" if has_lines and not is_enclosed else text[start:end]
    try:
        parse_native(SourceFile("", f"_ = {bare}\n"))
    except DiagnosticError:
        return  # Only the quotes hold its lines together. Terraform and OpenTofu break such a file.
    yield offset + value[0][1], offset + value[-1][2], bare


def _is_one_interpolation(tokens: list[Token]) -> bool:
    kinds = [kind for kind, _, _ in tokens]
    if kinds[:2] != [OPEN_QUOTE, INTERPOLATION] or kinds[-2:] != [END_SEQUENCE, END_TEMPLATE]:
        return False
    depth = 0
    for kind in kinds[2:-2]:
        if kind == END_SEQUENCE and not depth:
            return False
        depth += (kind in (OPEN_QUOTE, OPEN_HEREDOC)) - (kind == END_TEMPLATE)
    return True
