"""The grammar of native expressions and templates."""

import unicodedata

from ordino.base.diagnostics import did_you_mean, error
from ordino.language.hcl import template_parser, terms
from ordino.language.hcl.cursor import Cursor
from ordino.language.hcl.nodes import (
    AttributeStep,
    Binary,
    Call,
    Chain,
    ChainStep,
    Conditional,
    Expression,
    For,
    Group,
    IndexStep,
    Literal,
    Loop,
    SplatStep,
    Unary,
    Variable,
)
from ordino.language.hcl.scanner import (
    DIRECTIVE,
    END,
    END_SEQUENCE,
    END_TEMPLATE,
    NAME,
    NEWLINE,
    NUMBER,
    OPEN_HEREDOC,
    OPEN_QUOTE,
    SPACE,
    STRING,
    TEXT,
    Span,
)
from ordino.language.hcl.template_parser import Directive, Piece, Text
from ordino.language.values import FALSE, TRUE, null, string

_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(["||", "&&", "== !=", "< <= > >=", "+ -", "* / %"], 1)
    for operator in operators.split()
}
_KEYWORDS = {"true": TRUE, "false": FALSE, "null": null()}
_DIRECTIVES = ("if", "else", "endif", "for", "endfor")
_INVALID_FOR = "Invalid 'for' expression"


def expression_in(text: str, span: Span) -> Expression:
    parser = Parser(text, span, lines=False)
    expression = parser.expression()
    if parser.kind != END:
        raise parser.error(
            "Extra characters after expression",
            "The expression ends before this point. If all of it is text, put it in quotes.",
        )
    return expression


def template_in(text: str, span: Span) -> Expression:
    parser = Parser(text, span, lines=False, template=True)
    return template_parser.assemble(parser.pieces(quoted=False), span(0, len(text)), 0)


class Parser(Cursor):
    def expression(self) -> Expression:
        start = self.start
        last = self._binary(1)
        if self.kind != "?":
            return last
        arms = []
        while self.kind == "?":
            self.descend()
            self.advance()
            arms.append((last, self.expression()))
            self.depth -= 1
            if not self.accept(":"):
                raise self.error(
                    "Missing false expression in conditional",
                    'A conditional has the form "condition ? one : other". To spread it over '
                    "several lines, put it in parentheses.",
                )
            last = self._binary(1)
        return Conditional(self.since(start), tuple(arms), last)

    def _binary(self, lowest: int) -> Expression:
        start = self.start
        left = self._chain()
        while (level := _PRECEDENCE.get(self.kind, 0)) >= lowest:
            rest = []
            while _PRECEDENCE.get(self.kind) == level:
                rest.append((self.take(), self._binary(level + 1)))
            left = Binary(self.since(start), left, tuple(rest))
        return left

    def _chain(self) -> Expression:
        start = self.start
        source = self._term()
        if self.kind not in (".", "["):
            return source
        steps = self._steps(start)
        return Chain(self.since(start), source, steps)

    def _steps(self, start: int) -> tuple[ChainStep, ...]:
        steps: list[ChainStep] = []
        while self.kind in (".", "["):
            if not self.accept("."):
                steps.append(self._bracket_step(start))
            elif self.accept("*"):
                marker = self.since(start)
                each = []
                while self.accept("."):
                    each.append(self._dot_step(start))
                steps.append(SplatStep(marker, tuple(each)))
            else:
                steps.append(self._dot_step(start))
        return tuple(steps)

    def _dot_step(self, start: int) -> ChainStep:
        if self.kind == NAME:
            name = unicodedata.normalize("NFC", self.take())
            return AttributeStep(self.since(start), name)
        if self.kind == "*":
            raise self.error(
                "Nested splat expression not allowed", 'Write "[*]" in place of each ".*".'
            )
        if self.kind != NUMBER:
            raise self.error(
                "Invalid attribute name",
                'A name must follow the dot. For any other key use brackets, as in a["key"].',
            )
        where, written = self.here, self.take()
        if "." in written:
            detail = f"Two indexes in a row need brackets: [{written.replace('.', '][')}]."
            raise error("Invalid legacy index syntax", detail, where)
        return IndexStep(self.since(start), terms.number_literal(written, where))

    def _bracket_step(self, start: int) -> ChainStep:
        outer = self.open(lines=False)
        key = None if self.accept("*") else self.expression()
        if self.kind != "]":
            summary = f"Missing close bracket on {'index' if key else 'splat index'}"
            hint = " For a part of a list, call slice." if self.kind == ":" else ""
            raise self.error(summary, f'A "]" is needed here.{hint}')
        self.close(outer)
        where = self.since(start)
        if key:
            return IndexStep(where, key)
        self.descend()
        each = self._steps(start)
        self.depth -= 1
        return SplatStep(where, each)

    def _term(self) -> Expression:
        kind, start, where = self.kind, self.start, self.here
        if kind == NAME:
            name = self.take()
            if self.kind in ("(", "::"):
                return self._call(name, start)
            if name in _KEYWORDS:
                return Literal(where, _KEYWORDS[name], name)
            return Variable(where, name)
        if kind == STRING:
            return Literal(where, string(self.take()[1:-1]))
        if kind == NUMBER:
            return terms.number_literal(self.take(), where)
        if kind in (OPEN_QUOTE, OPEN_HEREDOC):
            return self._template()
        if kind == "[":
            return self._tuple()
        if kind == "{":
            return self._object()
        if kind == "(":
            return self._group()
        if kind in ("-", "!"):
            self.descend()
            self.advance()
            operand = self._chain()
            self.depth -= 1
            return Unary(self.since(start), kind, operand)
        if kind == END:
            raise self.error("Missing expression", "The text ends where a value should start.")
        hint = " To go on in the next line, put the whole expression in parentheses."
        raise self.error(
            "Invalid expression", f"A value should start here.{hint if kind == NEWLINE else ''}"
        )

    def _group(self) -> Expression:
        start, outer = self.start, self.open(lines=False)
        inner = self.expression()
        if self.kind != ")":
            self.check_unfinished("Unbalanced parentheses", start)
            hint = ' To compare two values, write "==".' if self.kind == "=" else ""
            raise self.error("Unbalanced parentheses", f'A ")" is needed here.{hint}')
        self.close(outer)
        return Group(self.since(start), inner)

    def _call(self, name: str, start: int) -> Expression:
        while self.accept("::"):
            name += "::" + self.take_name("Missing function name", 'A name must follow "::".')
        name_range = self.since(start)
        if self.kind != "(":
            raise self.error(
                "Missing open parenthesis", f'"{name}" names a function, so "(" must follow it.'
            )
        opener, outer = self.start, self.open(lines=False)
        arguments, expands = [], False
        while self.kind != ")":
            self.check_unfinished("Unterminated function call", opener)
            arguments.append(self.expression())
            if (expands := self.accept("...")) and self.kind != ")":
                raise self.error(
                    "Missing closing parenthesis",
                    'Only the last argument can be expanded, so ")" must follow the "...".',
                )
            if self.kind not in (")", END) and not self.accept(","):
                raise self.error(
                    "Missing argument separator",
                    f'Put a comma before this, or a ")" to end the call of {name}.',
                )
        self.close(outer)
        return Call(self.since(start), name, name_range, tuple(arguments), expands)

    def _tuple(self) -> Expression:
        start, outer = self.start, self.open(lines=False)
        if self.accept_word("for"):
            return self._for(start, outer, "]")
        elements = []
        while self.kind != "]":
            self.check_unfinished("Unterminated tuple constructor expression", start)
            elements.append(self.expression())
            if self.kind not in ("]", END) and not self.accept(","):
                raise self.error(
                    "Missing item separator",
                    'Put a comma before this, or a "]" to end the list that starts on line '
                    f"{self.since(start).line}.",
                )
        self.close(outer)
        return terms.tuple_node(self.since(start), elements)

    def _object(self) -> Expression:
        start, outer = self.start, self.open(lines=False)
        if self.accept_word("for"):
            return self._for(start, outer, "}")
        self.lines = True
        items = []
        while self.kind != "}":
            if self.accept(NEWLINE):
                continue
            self.check_unfinished("Unterminated object constructor expression", start)
            items.append(self._item())
            if self.kind not in ("}", NEWLINE, END) and not self.accept(","):
                raise self.error(
                    "Missing attribute separator",
                    'Put a comma or a line break before this, or a "}" to end the object.',
                )
        self.close(outer)
        return terms.object_node(self.since(start), items)

    def _item(self) -> tuple[Expression, Expression]:
        key = terms.object_key(self.expression())
        if self.accept("=") or self.accept(":"):
            return key, self.expression()
        if self.kind in (NEWLINE, ",", "}"):
            raise self.error(
                "Missing attribute value",
                'Each item of an object has the form "key = value". For a list, use [ and ].',
            )
        raise self.error(
            "Missing key/value separator",
            'An "=" must follow the key. A key with spaces needs quotes, and an object cannot '
            'hold blocks: if one starts here, look for a missing "}" above.',
        )

    def _loop(self, summary: str) -> Loop:
        form = 'Write "for value in collection" or "for key, value in collection".'
        if self.kind in ("=", ":"):
            form += ' For a first key that is named "for", put the name in quotes.'
        key_name, value_name = None, self.take_name(summary, form)
        if self.accept(","):
            key_name, value_name = value_name, self.take_name(summary, form)
        if not self.accept_word("in"):
            raise self.error(summary, form)
        return Loop(key_name, value_name, self.expression())

    def _for(self, start: int, outer: bool, closer: str) -> Expression:
        loop = self._loop(_INVALID_FOR)
        if not self.accept(":"):
            raise self.error(_INVALID_FOR, 'A ":" and the result must follow the collection.')
        key, result, groups = None, self.expression(), False
        if closer == "}":
            if not self.accept("=>"):
                raise self.error(
                    _INVALID_FOR, 'In braces the result is "key => value". For a list, use [ and ].'
                )
            key, result, groups = result, self.expression(), self.accept("...")
        elif self.kind in ("=>", "..."):
            raise self.error(
                _INVALID_FOR, f'"{self.kind}" is for building an object, which needs {{ and }}.'
            )
        condition = self.expression() if self.accept_word("if") else None
        if self.kind != closer:
            self.check_unfinished(_INVALID_FOR, start)
            raise self.error(_INVALID_FOR, f'A "{closer}" is needed here, to end the expression.')
        self.close(outer)
        return For(self.since(start), loop, result, key, condition, groups)

    def _template(self) -> Expression:
        start, quoted = self.start, self.kind == OPEN_QUOTE
        outer = self.open(lines=False)
        pieces = self.pieces(quoted=quoted)
        if self.text.startswith("<<-", start):
            template_parser.remove_indentation(pieces)
        template = template_parser.assemble(pieces, self.span(start, self.end), self.depth)
        self.close(outer)
        return template

    def pieces(self, *, quoted: bool) -> list[Piece]:
        """The inside of a template, with its escapes and strip markers applied."""
        pieces: list[Piece] = []
        strip_next = False
        while self.kind != END_TEMPLATE:
            start, written = self.start, self.text[self.start : self.end]
            if self.kind == TEXT:
                text = (
                    template_parser.unescape_quoted(written, start, self.span)
                    if quoted
                    else template_parser.unescape_unquoted(written)
                )
                pieces.append(Text(self.here, text.lstrip(SPACE) if strip_next else text))
                strip_next = False
            else:
                if written.endswith("~") and pieces and isinstance(pieces[-1], Text):
                    pieces[-1].text = pieces[-1].text.rstrip(SPACE)
                pieces.append(self._sequence())
                strip_next = self.text[self.start] == "~"
            self.advance()
        return pieces

    def _sequence(self) -> Piece:
        """An interpolation or a directive, up to its closing brace."""
        start, opener = self.start, self.kind
        self.advance()
        piece = self._directive(start) if opener == DIRECTIVE else self.expression()
        if self.kind == END_SEQUENCE:
            return piece
        if self.kind in (END, STRING, OPEN_QUOTE):
            detail = f'No "}}" closes this "{opener}".'
            raise error("Unclosed template interpolation sequence", detail, self.since(start))
        raise self.error(
            "Extra characters after interpolation expression",
            f'A "}}" is needed here. If the "{opener}" is meant for another program, such as a '
            f'shell, write it as "{opener[0]}{opener}".',
        )

    def _directive(self, start: int) -> Directive:
        where = self.here
        keyword = self.take() if self.kind == NAME else ""
        argument: Expression | Loop | None = None
        if keyword == "if":
            argument = self.expression()
        elif keyword == "for":
            argument = self._loop("Invalid 'for' directive")
        elif keyword not in _DIRECTIVES:
            raise error(
                "Invalid template directive",
                'One of if, else, endif, for and endfor must follow "%{". For these two characters '
                f'themselves, write "%%{{".{did_you_mean(keyword, _DIRECTIVES)}',
                where,
            )
        return Directive(self.span(start, self.end), keyword, argument)
