"""From files to syntax."""

from functools import partial
from pathlib import Path

from ordino._diagnostics import Range, SourceFile, error
from ordino._hcl.bodies import Body
from ordino._hcl.body_parser import parse_native
from ordino._hcl.json_body import JsonBody
from ordino._hcl.json_parser import parse_json
from ordino._hcl.nodes import Expression, JsonObject, TupleOf
from ordino._hcl.parser import expression_in, template_in

_LARGEST_MIB = 64


def read_source(path: Path, name: str) -> SourceFile:
    """Line endings stay as they are, since in a heredoc they are part of the value."""
    try:
        if path.stat().st_size > _LARGEST_MIB << 20:
            raise error("File too large", f"{name} is larger than {_LARGEST_MIB} MiB. Split it.")
        return SourceFile(name, path.read_bytes().decode("utf-8-sig"))
    except OSError as failure:
        raise error("Failed to read file", f"Cannot read {name}: {failure.strerror}.") from None
    except UnicodeDecodeError as failure:
        offset = len(failure.object[: failure.start].decode())
        readable = SourceFile(name, failure.object.decode(errors="replace"))
        raise error(
            "Invalid character encoding",
            f"{name} is not in UTF-8. Save it again with that encoding.",
            Range(readable, offset, offset + 1),
        ) from None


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
