"""Made-up objects that a provider accepts, found by reading its complaints.

Each text starts as a marker that is unique to its argument, such as "zq17xa", so that it can be
found again in a request or an id. Where validation refuses it, the complaint may say what it wants.
If not, the common forms are tried in turn.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ordino.external.providers.interface import Problem
from ordino.language.schema import BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    BOOL,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    Type,
)
from scripts.derive_facts.session import Object, Session, as_value

NOT_ARGUMENTS = ("id", "timeouts", "tags_all")
MARKER = re.compile(r"zq\d+x")
_Path = tuple[str, ...]
_KEY = "made-up"
_DEEPEST = 4
_WIDEST = 300
"""Some rule languages are blocks in blocks, millions of them."""
_GROUP = "/subscriptions/00000000-0000-0000-0000-000000000003/resourceGroups/group"
_FORMS = (
    f"{_GROUP}/providers/Microsoft.Made/things/<marker>",
    "arn:aws:iam::123456789012:role/<marker>",
    '{"Version":"2012-10-17","Statement":[{"Sid":"<marker>"}]}',
    "00000000-0000-0000-0000-<number>",
    "10.<digit>.0.0/16",
    "10.0.0.<digit>",
    "<number>",
    "https://<marker>.invalid/",
    "2030-01-0<digit>T00:00:00Z",
    "<digit>h",
    "user:<marker>@example.com",
)
_CHOICES = re.compile(r"(?:one of|[Vv]alid [Vv]alues(?: are)?):? \[([^]]+)]")
_EXAMPLE_ID = re.compile(r"ID that matched[^>]*> (/\S+)/[^/\s]+")
_MISSING_SEGMENT = re.compile(r"ID was missing the .(\w+). element")
_NESTED_NAME = re.compile(r"(?:\.\d+|])\.(\w+)")
_NOT_ABOUT_A_VALUE = re.compile(
    r"conflicts with|only one of|must be specified|Attribute Combination|Too many|required", re.I
)


def arguments(block: BlockSchema) -> list[str]:
    attributes = (n for n, each in block.attributes.items() if each.required or each.optional)
    return sorted({*attributes, *block.blocks}.difference(NOT_ARGUMENTS))


def required(block: BlockSchema) -> set[str]:
    attributes = {name for name, each in block.attributes.items() if each.required}
    return attributes | {name for name, each in block.blocks.items() if each.min_items}


class Samples:
    """Two variants of one type's object, 0 and 1, which differ in every value that can."""

    def __init__(self, block: BlockSchema) -> None:
        self.block = block
        self._markers: dict[_Path, str] = {}
        self._forms: dict[_Path, list[str]] = {}
        self._refusals = Counter[_Path]()

    def whole(self, variant: int) -> Object:
        """With every argument that can be made up."""
        return self._object(self.block, (), variant, is_whole=True)

    def least(self, variant: int) -> Object:
        """With only what is required, at every depth."""
        return self._object(self.block, (), variant, is_whole=False)

    async def refine(self, session: Session, type_name: str) -> None:
        for _ in range(len(_FORMS) + 2):
            before = dict(self._forms)
            problems = await session.validate(type_name, as_value(self.block, self.whole(0)))
            for path, complaint in dict(self._refused(problems)).items():
                self._forms[path] = self._asked_for(path, complaint) or self._next_form(path)
            if self._forms == before:
                return

    def learns_from(self, failure: str) -> bool:
        """A create can be stricter about an id than validation was."""
        quoted = MARKER.findall(failure)[:1]
        for path, marker in self._markers.items():
            if marker in quoted and (forms := self._asked_for(path, failure)):
                is_new, self._forms[path] = forms != self._forms.get(path), forms
                return is_new
        return False

    def _refused(self, problems: list[Problem]) -> Iterator[tuple[_Path, str]]:
        """A problem's path ends at a set, and then only its text says which attribute it means."""
        for problem in problems:
            if _NOT_ABOUT_A_VALUE.search(problem.summary):
                continue
            text = f"{problem.summary} {problem.detail}"
            start = tuple(step for step in problem.path if isinstance(step, str) and step != _KEY)
            last = _NESTED_NAME.findall(text)[-1:]
            for path in self._markers:
                if path == start or (start and path[: len(start)] == start and path[-1] in last):
                    yield path, text

    def _asked_for(self, path: _Path, complaint: str) -> list[str]:
        if choices := _CHOICES.search(complaint):
            return re.findall(r'[^\s",]+', choices[1])[:2]
        if example := _EXAMPLE_ID.search(complaint):
            return [f"{example[1]}/<marker>"]
        if missing := _MISSING_SEGMENT.search(complaint):
            so_far = self._forms.get(path, _FORMS)[0].removesuffix("/things/<marker>")
            return [f"{so_far.replace('<marker>', 'x')}/{missing[1]}/<marker>"]
        return []

    def _next_form(self, path: _Path) -> list[str]:
        self._refusals[path] += 1
        return list(_FORMS[self._refusals[path] - 1 :][:1]) or ["<marker>"]

    def _object(self, block: BlockSchema, path: _Path, variant: int, is_whole: bool) -> Object:
        names = arguments(block) if is_whole else sorted(required(block))
        made = {name: self._argument(block, (*path, name), variant, is_whole) for name in names}
        return {name: value for name, value in made.items() if value is not None}

    def _argument(self, block: BlockSchema, path: _Path, variant: int, is_whole: bool) -> Any:
        attribute = block.attributes.get(path[-1])
        if attribute and not attribute.nested:
            return None if attribute.write_only else self._value(attribute.type, path, variant)
        nested = attribute.nested if attribute and attribute.nested else block.blocks[path[-1]]
        is_whole = is_whole and len(path) <= _DEEPEST and _size(nested, _WIDEST) < _WIDEST
        inner = self._object(nested.block, path, variant, is_whole)
        if nested.nesting in (Nesting.LIST, Nesting.SET):
            return [inner]
        return {_KEY: inner} if nested.nesting is Nesting.MAP else inner

    def _value(self, type: Type, path: _Path, variant: int) -> Any:
        if type is STRING:
            marker = self._markers.setdefault(path, f"zq{len(self._markers)}x")
            forms = self._forms.get(path, ["<marker>"])
            text = forms[variant % len(forms)].replace("<marker>", marker + "ab"[variant])
            number = f"{marker[2:-1]:0>11}{variant}"
            return text.replace("<number>", number).replace("<digit>", str(variant + 1))
        match type:
            case ListType(element) | SetType(element):
                return [self._value(element, path, variant)]
            case MapType(element):
                return {_KEY: self._value(element, path, variant)}
            case ObjectType(attributes):
                return {n: self._value(each, (*path, n), variant) for n, each in attributes.items()}
        return variant + 1 if type is NUMBER else bool(variant) if type is BOOL else None


def _size(nested: NestedSchema, limit: int) -> int:
    """How many attributes it has at all depths, counted no further than the limit."""
    size = len(nested.block.attributes) + 1
    for inner in nested.block.blocks.values():
        if size >= limit:
            break
        size += _size(inner, limit - size)
    return size
