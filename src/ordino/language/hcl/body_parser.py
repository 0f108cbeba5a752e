"""The grammar of native arguments and blocks."""

from functools import partial

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile, error
from ordino.language.hcl.body import Attribute, Block, NativeBody
from ordino.language.hcl.parser import Parser
from ordino.language.hcl.scanner import END, END_TEMPLATE, NAME, NEWLINE, OPEN_QUOTE, STRING, TEXT
from ordino.language.hcl.template_parser import unescape_quoted

_ITEM_REQUIRED = "Argument or block definition required"


def parse_native(source: SourceFile) -> NativeBody:
    # Otherwise a first comment would take in the whole file, and a plan would destroy all of it.
    if "\n" not in (text := source.text.rstrip()) and (first := text.find("\r")) >= 0:
        detail = "The lines of this file end in CR alone. Save it again with LF or CRLF."
        raise error("Invalid line endings", detail, Range(source, first, first + 1))
    parser = _BodyParser(source.text, partial(Range, source), lines=True)
    attributes, blocks = parser.items()
    if parser.kind != END:
        raise parser.error(_ITEM_REQUIRED, 'This "}" has no block to close. Remove it.')
    return NativeBody(Range(source, 0, len(source.text)), attributes, blocks)


class _BodyParser(Parser):
    def items(self) -> tuple[dict[str, Attribute], list[Block]]:
        attributes: dict[str, Attribute] = {}
        blocks: list[Block] = []
        while self.kind not in ("}", END):
            if self.accept(NEWLINE):
                continue
            name_range, name = self.here, self._item_name()
            if self.kind != "=":
                blocks.append(self._block(name, name_range))
                continue
            if name in attributes:
                raise error(
                    "Attribute redefined",
                    f'"{name}" is already set on line {attributes[name].range.line}. Keep only '
                    "one of the two.",
                    name_range,
                )
            attributes[name] = self._attribute(name, name_range)
            if self.kind not in (NEWLINE, END):
                raise self._unended_argument()
        return attributes, blocks

    def _item_name(self) -> str:
        if self.kind == NAME:
            return self.take()
        if self.kind in (STRING, OPEN_QUOTE):
            raise self.error("Invalid argument name", "Write the name without its quotes.")
        detail = "A line must start with the name of an argument or of a block type."
        if self.kind in ("?", ":", "&&", "||", "+", "."):
            detail += " To continue the line above, put its whole expression in parentheses."
        raise self.error(_ITEM_REQUIRED, detail)

    def _attribute(self, name: str, name_range: Range) -> Attribute:
        self.advance()
        expression = self.expression()
        return Attribute(name, expression, self.since(name_range.start), name_range)

    def _unended_argument(self) -> DiagnosticError:
        if self.kind == ",":
            return self.error(
                "Unexpected comma after argument",
                "Remove the comma. In a block, each argument has a line of its own.",
            )
        hint = {
            "=": 'To compare two values, write "==".',
            "}": 'Move the "}" to the next line.',
            NAME: "If the value is text, put all of it in quotes.",
        }.get(self.kind, "Each argument needs a line of its own.")
        return self.error("Missing newline after argument", f"The value ends before this. {hint}")

    def _block(self, block_type: str, type_range: Range) -> Block:
        labels, label_ranges = [], []
        while self.kind in (NAME, STRING, OPEN_QUOTE):
            start = self.start
            labels.append(self._label())
            label_ranges.append(self.since(start))
        header = self.since(type_range.start)
        if self.kind != "{":
            raise self._unopened_block(block_type, bool(labels))
        body = self._block_body()
        if self.kind not in (NEWLINE, END):
            raise self.error(
                "Missing newline after block definition",
                'Nothing may follow a block\'s "}" on its line.',
            )
        whole = self.since(type_range.start)
        return Block(block_type, tuple(labels), body, header, tuple(label_ranges), whole)

    def _unopened_block(self, name: str, has_labels: bool) -> DiagnosticError:
        if not has_labels:
            return self.error(
                _ITEM_REQUIRED,
                f'For an argument, write "{name} = value". For a block, write "{name} {{".',
            )
        if self.kind == "=":
            return self.error("Invalid block definition", 'A block has no "=". Remove it.')
        return self.error(
            "Invalid block definition",
            'A block\'s "{" must follow its labels, on the same line. If this is an argument, put '
            f'an "=" after "{name}".',
        )

    def _label(self) -> str:
        if not self.accept(OPEN_QUOTE):
            return self.take().strip('"')
        start = self.start
        label = unescape_quoted(self.take(), start, self.span) if self.kind == TEXT else ""
        if not self.accept(END_TEMPLATE):
            raise self.error(
                "Invalid string literal",
                f'A label is fixed text, so it cannot hold "{self.kind}". For a block that repeats '
                "under several keys, use for_each.",
            )
        return label

    def _block_body(self) -> NativeBody:
        start, outer = self.start, self.open(lines=True)
        attributes, blocks = (
            self.items() if self.kind in (NEWLINE, "}", END) else (self._only_attribute(), [])
        )
        self.check_unfinished("Unclosed configuration block", start)
        self.close(outer)
        return NativeBody(self.since(start), attributes, blocks)

    def _only_attribute(self) -> dict[str, Attribute]:
        form = (
            'A block on one line holds a single "name = value" and then its "}". For anything '
            'else, start a new line after the "{".'
        )
        name_range, name = self.here, self._item_name()
        if self.kind != "=":
            raise self.error("Argument definition required", form)
        attribute = self._attribute(name, name_range)
        if self.kind not in ("}", END):
            raise self.error("Invalid single-argument block definition", form)
        return {name: attribute}
