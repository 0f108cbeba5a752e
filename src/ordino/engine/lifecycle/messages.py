"""Diagnostics about one object, with nothing sensitive in them."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import Struct

from ordino.base.addresses import quote
from ordino.base.diagnostics import Diagnostic, Range
from ordino.engine.lifecycle.parts import has_parts, parts
from ordino.external.providers import Problem
from ordino.language.values import BOOL, STRING, Path, Value, numbers, path_text, type_name

Locate = Callable[[Path], Range | None]

_HIDDEN = "(sensitive value)"
_LONGEST_SHOWN = 200
_SHORT_SECRET = 6


def problems_to_diagnostics(
    problems: Iterable[Problem],
    locate: Locate,
    address: object = None,
    secrets_in: Iterable[Value] = (),
) -> list[Diagnostic]:
    """Providers quote the values that they refuse, so the marked parts of `secrets_in` are cut."""
    secrets = {text for value in secrets_in for text in _secrets(value, False) if text.strip()}
    secrets |= {json.dumps(text, ensure_ascii=False)[1:-1] for text in secrets}
    pattern = "|".join(
        # A short secret is likely to be a part of some other word.
        rf"(?<!\w){re.escape(text)}(?!\w)" if len(text) < _SHORT_SECRET else re.escape(text)
        for text in sorted(secrets, key=len, reverse=True)
    )

    def cut(text: str) -> str:
        return re.sub(pattern, _HIDDEN, text) if pattern else text

    return [
        Diagnostic(
            cut(problem.summary),
            cut(problem.detail),
            locate(problem.path) or locate(()),
            problem.severity,
            None if address is None else str(address),
        )
        for problem in problems
    ]


def _secrets(value: Value, marked: bool) -> Iterator[str]:
    marked = marked or bool(value.marks)
    if has_parts(value):
        for part in parts(value).values():
            yield from _secrets(part, marked)
    elif marked and value.is_known and not value.is_null and value.type is not BOOL:
        yield value.data if value.type is STRING else numbers.to_text(value.data)


class Flaw(Struct, frozen=True):
    """Something wrong at one place in a provider's answer."""

    path: Path
    wording: str
    """The rest of a sentence about that place, with `{}` for each of the values."""
    values: tuple[Value, ...] = ()

    def told(self, sensitive: Collection[Path]) -> tuple[Path, str]:
        """The path that may be shown, and the words. Even a sensitive map's keys are secret."""
        for depth in range(len(self.path) + 1):
            if (path := self.path[:depth]) in sensitive:
                if path != self.path:
                    return path, f"{_place(path)} is sensitive, and a part of it is not as expected"
                return path, f"{_place(path)} {self.wording.replace('{}', _HIDDEN)}"
        return self.path, f"{_place(self.path)} {self.wording.format(*map(_brief, self.values))}"


def _place(path: Path) -> str:
    return path_text(path).removeprefix(".") or "the object"


def _brief(value: Value) -> str:
    """Never the parts of a collection, since some of them may be sensitive."""
    if value.is_null:
        return "null"
    if not value.is_known:
        return "unknown"
    if has_parts(value):
        return f"a value of type {type_name(value.type)}"
    if value.type is STRING:
        return quote(value.data[:_LONGEST_SHOWN]) + "..." * (len(value.data) > _LONGEST_SHOWN)
    return str(value.data).lower() if value.type is BOOL else numbers.to_text(value.data)
