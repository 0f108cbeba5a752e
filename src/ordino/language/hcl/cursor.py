"""A parser's place among the tokens."""

from ordino.base.diagnostics import DiagnosticError, Range, error
from ordino.language.hcl.scanner import COMMENT, END, NAME, NEWLINE, Scanner, Span

MAX_NESTING = 256
"""Of blocks, brackets, templates and unary operators together. At this depth, parsing and
evaluation need a recursion limit of 10,000."""


def too_deep(subject: Range) -> DiagnosticError:
    return error(
        "Nesting is too deep",
        f"Blocks and expressions may nest {MAX_NESTING} levels deep at most. Move an inner part "
        "into a local value.",
        subject,
    )


class Cursor:
    """`kind`, `start` and `end` describe the next token, which has not been taken yet."""

    def __init__(self, text: str, span: Span, *, lines: bool, template: bool = False) -> None:
        self.text = text
        self.span = span
        self.lines = lines
        """Whether a newline is a token here, as in a body but not in parentheses."""
        self.depth = 0
        self.kind = ""
        self.start = self.end = self.taken_end = 0
        scanner = Scanner(text, span)
        self._tokens = scanner.template() if template else scanner.code()
        self.advance()

    def advance(self) -> None:
        self.taken_end = self.end
        for kind, start, end in self._tokens:
            if kind != COMMENT and (kind != NEWLINE or self.lines):
                self.kind, self.start, self.end = kind, start, end
                return

    def take(self) -> str:
        text = self.text[self.start : self.end]
        self.advance()
        return text

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def accept_word(self, word: str) -> bool:
        return self.text[self.start : self.end] == word and self.accept(NAME)

    def take_name(self, summary: str, detail: str) -> str:
        if self.kind != NAME:
            raise self.error(summary, detail)
        return self.take()

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(self.here)

    def open(self, *, lines: bool) -> bool:
        """Take an opening bracket. The result is for `close`."""
        self.descend()
        outer_lines, self.lines = self.lines, lines
        self.advance()
        return outer_lines

    def close(self, outer_lines: bool) -> None:
        """Take a closing bracket."""
        self.depth -= 1
        self.lines = outer_lines
        self.advance()

    @property
    def here(self) -> Range:
        return self.span(self.start, self.end)

    def since(self, start: int) -> Range:
        """From an offset through the last token taken."""
        return self.span(start, self.taken_end)

    def error(self, summary: str, detail: str) -> DiagnosticError:
        return error(summary, detail, self.here)

    def check_unfinished(self, summary: str, opener: int) -> None:
        """At the end of the text, blame the bracket that is still open."""
        if self.kind == END:
            bracket = self.text[opener]
            closer = {"(": ")", "[": "]"}.get(bracket, "}")
            raise error(
                summary,
                f'No "{closer}" closes this "{bracket}". If it seems to have one, look for an '
                "unclosed bracket further in.",
                self.span(opener, opener + 1),
            )
