"""The syntax of the CLI configuration: HCL 1, or JSON.

It is not the language of `.tf` files. Names may be quoted, `=` is optional before a block, and
there are no expressions.
"""

import json
import re
from pathlib import Path

from ordino.base.diagnostics import DiagnosticError, error
from ordino.language.hcl import read_source

Setting = str | list["Setting"] | tuple[tuple[str, "Setting"], ...]
"""A scalar as text, a list, or a block's named settings in order. A label is one more block."""

_TOKEN = re.compile(
    r"""(?P<skipped> [\s,]+ | (?:\#|//)[^\n]* | /\*.*?\*/ )
      | "(?:[^"\\\n]|\\.)*"
      | <<-?(?P<marker>\w+)\r?\n(?P<heredoc>.*?)^[ \t]*(?P=marker)\r?$
      | [\w.+-]+
      | .""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_DEEPEST = 50


class _Reader:
    def __init__(self, path: Path) -> None:
        self._file = read_source(path, str(path))
        self._tokens = (m for m in _TOKEN.finditer(self._file.text) if not m["skipped"])
        self._advance()

    def document(self) -> Setting:
        if self._text != "{":
            return self._block("", 0)
        found = self._value(0)
        if self._text:
            raise self._expected("the end of the file")
        return found

    def _advance(self) -> None:
        self._token = next(self._tokens, None)
        self._text = self._token[0] if self._token else ""

    def _take(self, *texts: str) -> bool:
        taken = self._text in texts
        if taken:
            self._advance()
        return taken

    def _expected(self, what: str) -> DiagnosticError:
        # No range, since the report would quote the line and it may hold a token.
        line, _ = self._file.position(self._token.start() if self._token else len(self._file.text))
        detail = f"Expected {what} at {self._file.name}:{line}. Correct the syntax there."
        return error("Invalid CLI configuration", detail)

    def _scalar(self, what: str) -> str:
        text = self._text
        if self._token and self._token["marker"]:
            text = self._token["heredoc"]
        elif not re.match(r"[\w.+-]", text):
            try:
                text = json.loads(text, strict=False)
            except ValueError:
                raise self._expected(what) from None
        self._advance()
        return text

    def _block(self, closer: str, depth: int) -> Setting:
        settings = []
        while not self._take(closer):
            names = [self._scalar("a name")]
            while self._text != "{" and not self._take("=", ":"):
                names.append(self._scalar('"=" or a block'))
            value = self._value(depth)
            for label in reversed(names[1:]):
                value = ((label, value),)
            settings.append((names[0], value))
        return tuple(settings)

    def _value(self, depth: int) -> Setting:
        if depth > _DEEPEST:
            raise self._expected("less nesting")
        if self._take("{"):
            return self._block("}", depth + 1)
        if not self._take("["):
            return self._scalar("a value")
        elements = []
        while not self._take("]"):
            elements.append(self._value(depth + 1))
        return elements


def read_settings(path: Path) -> Setting:
    return _Reader(path).document()
