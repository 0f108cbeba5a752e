"""The texts by which one object points to another, and what the facts say that each means."""

from collections.abc import Iterator, Sequence
from functools import cache

from ordino.hazards.evidence.likeness import attributes, mentions, text_of
from ordino.hazards.evidence.type_facts import Link, Relation
from ordino.language.values import Value

IDENTIFIERS = ("id", "arn")
"""The attributes that a remote gives an object, and that no configuration sets."""
HANDLES = (*IDENTIFIERS, "name", "self_link", "self_link_unique")
"""Those by which other objects point to it."""
_FREE_TEXT = ("description", "comment")
_FREE_MAPS = ("tags", "tags_all", "labels", "effective_labels", "terraform_labels")
_AZURE_ID = "/subscriptions/"
_ONLY_TEXT = Link(argument="any", relation=Relation.MENTIONS)

Pointer = tuple[str, tuple[Link, ...]]
"""A name that an argument has, and the links that cover its place, the narrowest first."""


def handles(value: Value, paths: Sequence[str] = HANDLES) -> set[str]:
    """The texts by which others point to an object."""
    found = attributes(value)
    return {
        _plain(text)
        for top, *rest in map(_names, paths)
        if top in found
        for path, text in _located(found[top], ())
        if path == tuple(rest)
    }


def pointers(links: Sequence[Link], argument: str, value: Value) -> Iterator[Pointer]:
    """All that an argument may point to. A tag or a description is only text, on any type."""
    own = [link for link in links if _names(link.argument)[0] == argument]
    is_free = argument in _FREE_TEXT or (argument in _FREE_MAPS and isinstance(value.data, dict))
    # Objects that belong together often share a name, which points to nothing.
    if not own and (is_free or argument == "name"):
        return
    own.sort(key=lambda link: (-len(_names(link.argument)), not link.to))
    for path, text in _located(value, (argument,)):
        covering = tuple(e for e in own if path[: len(names := _names(e.argument))] == names)
        yield from ((name, covering) for name in mentions(_plain(text)))
        # Where the type is known, so is that b/logs or projects/1/topics/logs means logs.
        if "/" in text and (typed := tuple(link for link in covering if link.to)):
            yield text.rpartition("/")[2], (*typed, _ONLY_TEXT)


def link_to(type_name: str, links: Sequence[Link]) -> Link | None:
    return next((link for link in links if not link.to or type_name in link.to), None)


@cache
def _names(path: str) -> tuple[str, ...]:
    """Without the steps into lists, since any element counts."""
    top, *rest = path.split(".")
    return top, *(step for step in rest if step != "*" and not step.isdecimal())


def _located(value: Value, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    pending = [(path, value)]
    while pending:
        path, part = pending.pop()
        if isinstance(part.data, tuple):
            pending += ((path, element) for element in part.elements)
        elif isinstance(part.data, dict):
            pending += (((*path, key), entry) for key, entry in part.entries.items())
        elif text := text_of(part):
            yield path, text


def _plain(text: str) -> str:
    """Azure's services return one id in several cases."""
    return text.casefold() if text.startswith(_AZURE_ID) else text
