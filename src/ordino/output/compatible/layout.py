"""Lays out a diff in Terraform's HCL-like form."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ordino.engine.changes import Action
from ordino.output.compatible.diff import (
    CREATE,
    DELETE,
    NO_OP,
    UPDATE,
    Collection,
    Encoded,
    Form,
    Heredoc,
    Masked,
    Node,
    Scalar,
    Transition,
)
from ordino.output.compatible.outline import ABSENT, UNKNOWN, Literal, Outline
from ordino.output.style import Style, counted, plain, quoted

_INDENT = "    "
_IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_SEQUENCES, _MAPS = (Form.LIST, Form.SET), (Form.MAP, Form.NESTED_MAP)
_BARE = Form.OBJECT, Form.NESTED_MAP
_ALWAYS_SHOWN = frozenset({"id", "name", "tags"})
"""These tell the reader which object it is, so they are shown even when unchanged."""


@lru_cache(maxsize=4096)
def attribute_name(name: str) -> str:
    return name if _IDENTIFIER.fullmatch(name) else quoted(name)


class Layout:
    """Without `symbols` there is no column for `+` and `-`, which suits a state."""

    def __init__(self, style: Style, *, symbols: bool = True) -> None:
        self._style = style
        self._symbols = {action: f"{style.symbol(action)} " if symbols else "" for action in Action}
        self._arrow = f" {style.yellow('->')} "
        self._to_null = " " + style.dim("-> null")
        self._forces = " " + style.red("# forces replacement")

    def text(self, node: Node, depth: int = 0, *, whole: bool = False, bare: bool = False) -> str:
        """What follows `name = `.

        `whole` shows the unchanged parts too, and `bare` leaves out the `-> null` of a removal.
        """
        gone = self._to_null if node.action is DELETE and not bare else ""
        forces = self._forces if node.forces else ""
        match node:
            case Scalar():
                return self._scalar(node, gone) + forces
            case Collection():
                lines = self._contents(node, depth + 1, whole)
                opening, closing = "[]" if node.form in _SEQUENCES else "{}"
                gone = "" if node.form is Form.BLOCK else gone
                if not lines:
                    return opening + closing + gone + forces
                return "\n".join([opening + forces, *lines, self._margin(depth) + closing + gone])
            case Masked(block=False):
                return f"(sensitive value){gone}{forces}"
            case Masked():
                margin = self._margin(depth)
                return (
                    f"{{{forces}\n{margin}  # At least one attribute in this block is (or was)"
                    f" sensitive,\n{margin}  # so its contents will not be displayed.\n{margin}}}"
                )
            case Transition():
                sides = (self.text(side, depth, bare=True) for side in (node.before, node.after))
                return self._arrow.join(sides) + forces
            case Heredoc():
                lines = [self._margin(depth + 1, how) + plain(line) for how, line in node.lines]
                return "\n".join([f"<<-EOT{forces}", *lines, f"{self._margin(depth)}EOT{gone}"])
            case Encoded():
                return self._encoded(node, depth, whole, gone)
        return f"(write-only attribute){forces}{gone}"

    def _margin(self, depth: int, action: Action = NO_OP) -> str:
        return _INDENT * depth + self._symbols[action]

    def _literal(self, shown: Outline) -> str:
        if isinstance(shown, str):
            return quoted(shown)
        if isinstance(shown, Literal):
            return shown.text
        return "(known after apply)" if shown is UNKNOWN else self._style.dim("null")

    def _scalar(self, node: Scalar, gone: str) -> str:
        if node.before is ABSENT:
            return self._literal(node.after)
        if node.action is UPDATE:
            return self._literal(node.before) + self._arrow + self._literal(node.after)
        return self._literal(node.before) + gone

    def _encoded(self, node: Encoded, depth: int, whole: bool, gone: str) -> str:
        note, forces = "", self._forces if node.forces else ""
        if node.action is UPDATE and node.content.action is NO_OP:
            note = " # whitespace changes" + (" force replacement" if node.forces else "")
            whole, forces = True, ""
        content = self.text(node.content, depth + 1, whole=whole, bare=True)
        if "\n" not in content:
            return f"jsonencode({content}){note}{forces}"
        margin = self._margin(depth + 1, UPDATE if node.content.action is UPDATE else NO_OP)
        return f"jsonencode({note}\n{margin}{content}{forces}\n{self._margin(depth)}){gone}"

    def _contents(self, node: Collection, depth: int, whole: bool) -> list[str]:
        if node.form in _SEQUENCES:
            return list(self._elements(node, depth, whole))
        lines = self._entries(node, depth, whole)
        if node.blocks:
            lines += self._blocks(node, depth, whole)
        return lines

    def _line(self, head: str, node: Node, depth: int, whole: bool, bare: bool) -> str:
        line = self._margin(depth, node.action) + head
        line += self.text(node, depth, whole=whole, bare=bare)
        return self._warning(node, depth) + line if isinstance(node, Masked) else line

    def _hidden(self, count: int, noun: str, depth: int) -> Iterator[str]:
        if count:
            note = f"# ({counted(count, f'unchanged {noun}')} hidden)"
            yield self._margin(depth) + self._style.dim(note)

    def _elements(self, node: Collection, depth: int, whole: bool) -> Iterator[str]:
        """A list keeps a neighbour on each side of a change. A set has no neighbours."""
        changed = {at for at, (_, child) in enumerate(node.children) if child.action is not NO_OP}
        ordered = node.form is Form.LIST
        hidden = 0
        for at, (_, child) in enumerate(node.children):
            neighbour = ordered and (at - 1 in changed or at + 1 in changed)
            if not (whole or neighbour or at in changed):
                hidden += 1
                continue
            if ordered:
                yield from self._hidden(hidden, "element", depth)
                hidden = 0
            yield self._line("", child, depth, whole or at not in changed, True) + ","
        yield from self._hidden(hidden, "element", depth)

    def _entries(self, node: Collection, depth: int, whole: bool) -> list[str]:
        is_map = node.form in _MAPS
        names = [(quoted if is_map else attribute_name)(str(key)) for key, _ in node.children]
        width = 0 if node.form is Form.NESTED_MAP else max(map(len, names), default=0)
        bare = node.form in _BARE or (is_map and node.action is DELETE)
        lines, hidden = [], 0
        for name, (_, child) in zip(names, node.children, strict=True):
            shown = whole or name in _ALWAYS_SHOWN
            if child.action is NO_OP and not shown:
                hidden += 1
                continue
            line = self._line(name.ljust(width) + " = ", child, depth, shown, bare)
            lines.append(line + "," if is_map and _is_object(child) else line)
        if hidden:
            lines += self._hidden(hidden, "element" if is_map else "attribute", depth)
        return lines

    def _blocks(self, node: Collection, depth: int, whole: bool) -> Iterator[str]:
        hidden, previous = 0, None
        for name, label, block in node.blocks:
            if block.action is NO_OP and not whole:
                hidden += 1
                continue
            if name != previous and node.children:
                yield ""
            previous = name
            head = attribute_name(name) + ("" if label is None else f" {quoted(label)}")
            yield self._line(f"{head} ", block, depth, whole, False)
        if hidden:
            yield ""
            yield from self._hidden(hidden, "block", depth)

    def _warning(self, node: Masked, depth: int) -> str:
        if node.was_sensitive == node.is_sensitive or node.action in (CREATE, DELETE):
            return ""
        margin = _INDENT * depth + "  # "
        subject = "block" if node.block else "attribute value"
        if node.was_sensitive:
            fate = f"will no longer be marked as sensitive\n{margin}"
        else:
            fate = f"will be marked as sensitive and will not\n{margin}display in UI output "
        same = " The value is unchanged." if node.content_action is NO_OP and not node.block else ""
        label = self._style.yellow("Warning")
        return f"{margin}{label}: this {subject} {fate}after applying this change.{same}\n"


def _is_object(node: Node) -> bool:
    return isinstance(node, Collection) and node.form in (Form.OBJECT, Form.NESTED_OBJECT)
