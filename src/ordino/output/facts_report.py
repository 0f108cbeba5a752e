"""What is known of resource types: as JSON, and as a facts file that says where each is from."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from ordino.hazards import FACTS_FORMAT_VERSION, Knowledge, as_written
from ordino.output.style import Style, counted, one_line, wrap

_TO_FILL_IN = {
    "claims": '[{ attributes = ["name"], second_create = "refused" }]',
    "holds_data": "true",
    "delete_in_use": '"refused"',
    "in_place": '["description"]',
    "links": '[{ argument = "parent", to = ["the_parents_type"], relation = "inside" }]',
}
_ALWAYS_ASKED = ("claims", "holds_data")
_HOW_TO_ADD = """\
# To add facts, copy the next line and a type's table into a file, fill in the
# lines that are commented out, and list the file in .ordino.toml:
#   facts = ["facts.toml"]"""


def facts_json(types: Mapping[str, Knowledge | None]) -> dict[str, Any]:
    described = {
        name: msgspec.to_builtins(known.facts) | {"sources": known.origins} if known else None
        for name, known in types.items()
    }
    return {"format_version": "1.0", "types": described}


def render_facts(types: Mapping[str, Knowledge | None], style: Style) -> str:
    if not types:
        return "# The configuration has no resources. Name a type: ordino facts aws_instance"
    with_facts = sum(known is not None for known in types.values())
    head = f"# Facts are known for {with_facts} of {counted(len(types), 'type')}.\n{_HOW_TO_ADD}"
    tables = ("\n".join(_table(name, known, style)) for name, known in types.items())
    return "\n\n".join([f"{style.dim(head)}\nformat_version = {FACTS_FORMAT_VERSION}", *tables])


def _table(type_name: str, known: Knowledge | None, style: Style) -> Iterator[str]:
    yield style.bold(f"[{_key(type_name)}]")
    values = as_written(known.facts) if known else {}
    origins = known.origins if known else {}
    for name, sources in origins.items():
        yield style.dim(f"# {one_line('; '.join(sources))}")
        yield _assignment(name, values[name])
    for name, example in _TO_FILL_IN.items():
        if name not in origins and (not known or name in _ALWAYS_ASKED):
            yield style.yellow(f"# not known, for example:\n# {name} = {example}")
    if values.get("docs"):
        yield _assignment("docs", values["docs"])


def _assignment(name: str, value: Any) -> str:
    line = f"{name} = {_inline(value)}"
    if not isinstance(value, list | tuple) or wrap(line) == line:
        return line
    if name == "in_place":
        rows = wrap(", ".join(map(_inline, value)) + ",", 76).splitlines()
    else:
        rows = [f"{_inline(each)}," for each in value]
    return "\n  ".join([f"{name} = [", *rows]) + "\n]"


def _inline(value: Any) -> str:
    """As TOML, whose strings are JSON's."""
    if isinstance(value, dict):
        given = (f"{_key(k)} = {_inline(v)}" for k, v in value.items())
        return f"{{ {', '.join(given)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return one_line(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _inline(name)
