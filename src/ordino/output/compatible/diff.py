"""Compares two outlines, guided by a schema. The result says what to show, but not how."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import Struct

from ordino.engine.changes import Action
from ordino.language.schema import BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    DYNAMIC,
    ListType,
    MapType,
    ObjectType,
    Path,
    SetType,
    TupleType,
    Type,
)
from ordino.output.compatible.outline import (
    ABSENT,
    UNKNOWN,
    Literal,
    Outline,
    Secret,
    below,
    embedded_json,
    revealed,
)
from ordino.output.compatible.pairing import (
    Pair,
    by_identity,
    by_index,
    by_key,
    by_sequence,
    looks_edited,
)

CREATE, UPDATE, DELETE, NO_OP = Action.CREATE, Action.UPDATE, Action.DELETE, Action.NO_OP
Paths = tuple[Path, ...]
_NO_BLOCKS: tuple[Outline, ...] = None, []


class Form(Enum):
    """The kinds of collection that are laid out differently."""

    LIST = auto()
    SET = auto()
    MAP = auto()
    OBJECT = auto()
    NESTED_MAP = auto()
    NESTED_OBJECT = auto()
    BLOCK = auto()


class Node(Struct, gc=False):
    action: Action
    forces: bool
    """Whether it forces the replacement of the object."""


class Scalar(Node):
    before: Outline
    after: Outline


class WriteOnly(Node):
    pass


class Masked(Node):
    """Something sensitive. Its content does not get this far."""

    was_sensitive: bool
    is_sensitive: bool
    content_action: Action
    block: bool = False


class Heredoc(Node):
    lines: list[tuple[Action, str]]


class Encoded(Node):
    """A string that holds JSON."""

    content: Node


class Transition(Node):
    """From one thing to another of a different kind, or to an unknown."""

    before: Node
    after: Node


class Collection(Node):
    form: Form
    children: list[tuple[str | int, Node]]
    blocks: list[tuple[str, str | None, Node]] = []
    """Each nested block's type and label."""


def _action(before: Outline, after: Outline) -> Action:
    if before is ABSENT:
        return NO_OP if after is ABSENT else CREATE
    if after is ABSENT:
        return DELETE
    return NO_OP if before == after and after is not UNKNOWN else UPDATE


def _overall(before: Outline, after: Outline, parts: Iterable[Node]) -> Action:
    if (before is ABSENT) != (after is ABSENT):
        return _action(before, after)
    return NO_OP if all(part.action is NO_OP for part in parts) else UPDATE


def _unless_null(shown: Outline, *, or_empty: bool = False) -> Outline:
    content = revealed(shown)
    return ABSENT if content is None or (or_empty and content == "") else shown


def _kind(shown: Outline) -> object:
    """Values of one kind can be compared part by part."""
    return type(shown) if isinstance(shown, (list, dict)) else None


def _is_simple(shown: Outline) -> bool:
    """Most of a plan is such values, which come or go whole."""
    if shown.__class__ is str:
        return "\n" not in shown and not shown.startswith(("{", "["))
    return shown is UNKNOWN or shown.__class__ is Literal


def compare(
    before: Outline, after: Outline, declared: Type | NestedSchema = DYNAMIC, forcing: Paths = ()
) -> Node:
    """Where no type is declared, the values are shown as JSON would have them."""
    forces = () in forcing
    if after is ABSENT and _is_simple(before):
        return Scalar(DELETE, bool(forcing), before, after)
    if before is ABSENT and _is_simple(after):
        return Scalar(CREATE, bool(forcing), before, after)
    if isinstance(before, Secret) or isinstance(after, Secret):
        return _masked(before, after, compare(revealed(before), revealed(after), declared), forcing)
    if (
        before is not ABSENT
        and after is not ABSENT
        and (after is UNKNOWN or _kind(before) is not _kind(after))
    ):
        old, new = compare(before, ABSENT, declared), compare(ABSENT, after, declared)
        return Transition(UPDATE, bool(forcing), old, new)
    present = after if before is ABSENT else before
    if not isinstance(present, (list, dict)):
        return _scalar(before, after, bool(forcing))
    if isinstance(declared, NestedSchema):
        return _nested(before, after, declared, forcing)
    empty = type(present)()
    sides = (empty if before is ABSENT else before), (empty if after is ABSENT else after)
    form, pairs = _paired(*sides, declared)
    children = [
        (key, compare(old, new, _part_type(declared, key), forcing and below(forcing, key)))
        for key, old, new in pairs
    ]
    action = _overall(before, after, [child for _, child in children])
    return Collection(action, forces, form, children)


def _paired(before: Outline, after: Outline, declared: Type) -> tuple[Form, Iterable[Pair]]:
    match declared:
        case SetType():
            return Form.SET, by_identity(before, after)
        case TupleType():
            return Form.LIST, by_index(before, after)
        case MapType():
            return Form.MAP, by_key(before, after)
        case ObjectType():
            pairs = ((k, _unless_null(a), _unless_null(b)) for k, a, b in by_key(before, after))
            return Form.OBJECT, [pair for pair in pairs if pair[1:] != (ABSENT, ABSENT)]
    if isinstance(before, dict):
        return Form.OBJECT, by_key(before, after)
    return Form.LIST, by_sequence(before, after, looks_edited)


def _part_type(declared: Type, key: str | int) -> Type:
    if isinstance(declared, (ListType, SetType, MapType)):
        return declared.element
    if isinstance(declared, ObjectType):
        return declared.attributes[str(key)]
    return declared.elements[int(key)] if isinstance(declared, TupleType) else DYNAMIC


def _masked(before: Outline, after: Outline, content: Node, forcing: Paths) -> Masked:
    was_sensitive, is_sensitive = isinstance(before, Secret), isinstance(after, Secret)
    remarked = content.action is NO_OP and was_sensitive != is_sensitive
    action = UPDATE if remarked else content.action
    return Masked(action, bool(forcing), was_sensitive, is_sensitive, content.action)


def _scalar(before: Outline, after: Outline, forces: bool) -> Node:
    action = _action(before, after)
    old_json, new_json = embedded_json(before), embedded_json(after)
    if old_json is not None or new_json is not None:
        if action is UPDATE and (old_json is None or new_json is None):
            old, new = _scalar(before, ABSENT, False), _scalar(ABSENT, after, False)
            return Transition(UPDATE, forces, old, new)
        return Encoded(action, forces, compare(_unless_null(old_json), _unless_null(new_json)))
    if not (_is_multiline(before) or _is_multiline(after)):
        return Scalar(action, forces, before, after)
    if action is not UPDATE:
        text = after if before is ABSENT else before
        return Heredoc(action, forces, [(NO_OP, line) for line in _lines(text)])
    pairs = by_sequence(_lines(before), _lines(after))
    lines = [(_action(old, new), new if old is ABSENT else old) for _, old, new in pairs]
    return Heredoc(action, forces, lines)


def _is_multiline(shown: Outline) -> bool:
    return isinstance(shown, str) and "\n" in shown


def _lines(shown: Outline) -> list[str]:
    if isinstance(shown, str):
        return shown.strip().split("\n") if "\n" in shown else [shown]
    return [shown.text if isinstance(shown, Literal) else "null"]


def _members(before: Outline, after: Outline, nesting: Nesting) -> Iterable[Pair]:
    """Of a list, set or map of nested objects."""
    empty: Outline = {} if nesting is Nesting.MAP else []
    sides = (empty if before is ABSENT else before), (empty if after is ABSENT else after)
    if nesting is Nesting.MAP:
        return by_key(*sides)
    return by_identity(*sides) if nesting is Nesting.SET else by_index(*sides)


def _nested(before: Outline, after: Outline, schema: NestedSchema, forcing: Paths) -> Node:
    forces = () in forcing
    if schema.nesting in (Nesting.SINGLE, Nesting.GROUP):
        return _object(before, after, schema.block, forcing, Form.NESTED_OBJECT)
    single = NestedSchema(Nesting.SINGLE, schema.block)
    children = [
        (key, compare(old, new, single, forcing and below(forcing, key)))
        for key, old, new in _members(before, after, schema.nesting)
    ]
    action = _overall(before, after, [child for _, child in children])
    if forces and children and schema.nesting is not Nesting.LIST:
        # The note goes on the members that changed.
        forces = False
        for _, child in children:
            child.forces = True
    form = Form.NESTED_MAP if schema.nesting is Nesting.MAP else Form.SET
    return Collection(action, forces, form, children)


def compare_block(
    before: Outline, after: Outline, schema: BlockSchema, forcing: Paths = ()
) -> Node:
    """A resource's object, or one nested block."""
    before, after = _unless_null(before), _unless_null(after)
    if isinstance(before, Secret) or isinstance(after, Secret):
        content = compare_block(revealed(before), revealed(after), schema)
        masked = _masked(before, after, content, forcing)
        masked.block = True
        return masked
    if after is UNKNOWN:
        return Scalar(_action(before, after), bool(forcing), ABSENT, UNKNOWN)
    return _object(before, after, schema, forcing, Form.BLOCK)


def _object(
    before: Outline, after: Outline, schema: BlockSchema, forcing: Paths, form: Form
) -> Collection:
    old_parts: Outline = {} if before is ABSENT else before
    new_parts: Outline = {} if after is ABSENT else after
    # Providers on the legacy SDK do not tell an empty string from a null.
    in_block = form is Form.BLOCK
    children: dict[str | int, Node] = {}
    write_only = []
    for name, attribute in schema.attributes.items():
        old, new = old_parts.get(name), new_parts.get(name)
        if attribute.write_only:
            write_only.append(name)
            continue
        if old is None and new is None:
            continue
        old, new = _unless_null(old, or_empty=in_block), _unless_null(new, or_empty=in_block)
        if old is ABSENT and new is ABSENT:
            continue
        if attribute.sensitive:
            old, new = _as_secret(old), _as_secret(new)
        declared = attribute.nested or attribute.type
        children[name] = compare(old, new, declared, forcing and below(forcing, name))
    blocks = [
        (name, label, block)
        for name, nested in sorted(schema.blocks.items())
        if old_parts.get(name) not in _NO_BLOCKS or new_parts.get(name) not in _NO_BLOCKS
        for label, block in _blocks(
            old_parts.get(name), new_parts.get(name), nested, forcing and below(forcing, name)
        )
    ]
    action = _overall(before, after, [*children.values(), *[block for _, _, block in blocks]])
    for name in write_only:
        forces = (name,) in forcing
        action = UPDATE if forces and action is NO_OP else action
        children[name] = WriteOnly(action, forces)
    return Collection(action, () in forcing, form, sorted(children.items()), blocks)


def _as_secret(shown: Outline) -> Outline:
    return shown if shown is ABSENT else Secret(revealed(shown))


def _blocks(
    before: Outline, after: Outline, schema: NestedSchema, forcing: Paths
) -> list[tuple[str | None, Node]]:
    """The blocks of one type, each with its label."""
    before, after = _unless_null(before), _unless_null(after)
    if revealed(after) is UNKNOWN:
        going = _blocks(before, ABSENT, schema, ())
        return [(None, Scalar(_action(before, UNKNOWN), bool(forcing), ABSENT, UNKNOWN)), *going]
    if schema.nesting in (Nesting.SINGLE, Nesting.GROUP):
        absent = before is ABSENT and after is ABSENT
        return [] if absent else [(None, compare_block(before, after, schema.block, forcing))]
    secret = isinstance(before, Secret) or isinstance(after, Secret)
    blocks = []
    for key, old, new in _members(revealed(before), revealed(after), schema.nesting):
        old = _as_secret(old) if isinstance(before, Secret) else old
        new = _as_secret(new) if isinstance(after, Secret) else new
        block = compare_block(old, new, schema.block, forcing and below(forcing, key))
        block.forces |= () in forcing
        # The keys of a sensitive map are sensitive too.
        blocks.append((key if isinstance(key, str) and not secret else None, block))
    return blocks
