"""From files to syntax."""

from functools import partial
from pathlib import Path

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile, error
from ordino.language.hcl.body import Body
from ordino.language.hcl.body_parser import parse_native
from ordino.language.hcl.json_body import JsonBody
from ordino.language.hcl.json_parser import parse_json
from ordino.language.hcl.nodes import Expression, JsonObject, TupleOf
from ordino.language.hcl.parser import expression_in, template_in
from ordino.language.hcl.scanner import COMMENT, Scanner

_LARGEST_MIB = 64


def read_source(path: Path, name: str, in_comments: str = "strict") -> SourceFile:
    """Line endings stay as they are, since in a heredoc they are part of the value.

    `in_comments` is the error handler for bytes in a comment that are not UTF-8.
    """
    try:
        if path.stat().st_size > _LARGEST_MIB << 20:
            raise error("File too large", f"{name} is larger than {_LARGEST_MIB} MiB. Split it.")
        return SourceFile(name, path.read_bytes().decode("utf-8-sig"))
    except OSError as failure:
        raise error("Failed to read file", f"Cannot read {name}: {failure.strerror}.") from None
    except UnicodeDecodeError as failure:
        if in_comments != "strict" and _has_faults_only_in_comments(name, failure.object):
            return SourceFile(name, failure.object.decode(errors=in_comments))
        offset = len(failure.object[: failure.start].decode())
        readable = SourceFile(name, failure.object.decode(errors="replace"))
        raise error(
            "Invalid character encoding",
            f"{name} is not in UTF-8. Save it again with that encoding.",
            Range(readable, offset, offset + 1),
        ) from None


def _has_faults_only_in_comments(name: str, data: bytes) -> bool:
    text = data.decode(errors="surrogateescape")
    try:
        tokens = Scanner(text, partial(Range, SourceFile(name, text))).code()
        code = (text[start:end] for kind, start, end in tokens if kind != COMMENT)
        "".join(code).encode()
    except (DiagnosticError, UnicodeEncodeError):
        return False
    return not name.endswith(".json")


def parse_file(source: SourceFile) -> Body:
    if not source.name.endswith(".json"):
        return parse_native(source)
    root = parse_json(source)
    if not isinstance(root, JsonObject | TupleOf):
        detail = "The file must hold one JSON object, or an array of objects."
        raise error("Root value must be object", detail, root.range)
    return JsonBody(root)


def parse_expression(source: SourceFile) -> Expression:
    return expression_in(source.text, partial(Range, source))


def parse_template(source: SourceFile) -> Expression:
    return template_in(source.text, partial(Range, source))
