"""Marks never reach a provider, and write-only values never come back from one."""

from collections.abc import Mapping

from ordino.engine.lifecycle.parts import ONE_OBJECT, Selection, nested_in
from ordino.language.schema import BlockSchema
from ordino.language.values import (
    CONCEALED,
    SENSITIVE,
    Marks,
    Path,
    Value,
    mark_paths,
    marks_by_path,
    unmark_deep,
)

MarkedPaths = Mapping[Path, Marks]

_WRITE_ONLY = Selection(lambda each: each.write_only)


def split(value: Value) -> tuple[Value, MarkedPaths]:
    """The value without its marks, and where they were."""
    paths = marks_by_path(value)
    return unmark_deep(value) if paths else value, paths


def restore(schema: BlockSchema, value: Value, *marked: MarkedPaths) -> Value:
    """A provider's value, sensitive where its schema or any of `marked` says so."""
    if not (schema.has_sensitive or any(marked)) or value.is_null:
        return value
    paths = sensitive_paths(schema.sensitive_paths(value), *marked)
    marks = dict.fromkeys(paths, SENSITIVE)
    for each in marked:
        marks |= {path: CONCEALED for path in each if each[path] & CONCEALED and path not in paths}
    return mark_paths(value, marks) if marks else value


def sensitive_paths(*marked: MarkedPaths) -> set[Path]:
    return {path for paths in marked for path, marks in paths.items() if marks & SENSITIVE}


def without_write_only(schema: BlockSchema, value: Value) -> Value:
    return _WRITE_ONLY.nulled(schema, value)


def is_write_only(schema: BlockSchema, path: Path) -> bool:
    """Whether the path leads to or into a write-only attribute."""
    while path:
        name = str(path[0])
        if name in schema.attributes and schema.attributes[name].write_only:
            return True
        if not (nested := nested_in(schema).get(name)):
            break
        schema, path = nested.block, path[1 if nested.nesting in ONE_OBJECT else 2 :]
    return False
