"""What names an object of which no fact says so.

A schema whose id is "shop.sales" is taken to be named by its arguments database = "shop" and
name = "sales". An id that the remote made up names nothing.
"""

import re
from collections.abc import Iterator

from ordino.engine.changes import Action, Change
from ordino.hazards.evidence.likeness import attributes, text_of
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.pointers import IDENTIFIERS
from ordino.hazards.evidence.stakes import Claim, Part, argument_of, part_at, texts_in
from ordino.language.values import STRING, Value

NAMES = ("name", "metadata.0.name")
"""What names an object to people, whether or not the remote goes by it."""
_SCOPES = (
    *("region", "project", "location", "zone", "datacenter", "partition", "resource_group_name"),
    *("namespace", "metadata.0.namespace"),
)
_SEPARATORS = re.compile(r"[\s/:,|_.@#-]*")
_FIXED_SEGMENT = re.compile(r"(?:^|/)[a-z]+(?:[_-][a-z]+)*$")


def inferred_claim(evidence: Evidence, old: Change, new: Change) -> Claim | None:
    names = _by_identity(evidence, old) or _by_id(evidence, old, new)
    if not names:
        return None
    parents = (name for name in evidence.written(new) if name.endswith("_id"))
    scope = {
        name
        for name in (*_SCOPES, *parents)
        if part_at(old.before, name) is not None and not is_left_open(evidence, new, name)
    }
    return Claim(attributes=names, scope=tuple(sorted(scope.difference(names))))


def is_left_open(evidence: Evidence, new: Change, name: str) -> bool:
    """Not written, and filled in by the provider."""
    is_written = argument_of(name) in evidence.written(new)
    return not is_written and known_at(new.after, name.partition(".*")[0]) is None


def _by_identity(evidence: Evidence, old: Change) -> tuple[str, ...]:
    schema = evidence.schema_of(old)
    identity = schema.identity.block.attributes if schema and schema.identity else {}
    names = tuple(sorted(name for name, attribute in identity.items() if attribute.required))
    found = attributes(old.before)
    return names if all(name in found and evidence.is_argument(old, name) for name in names) else ()


def _by_id(evidence: Evidence, old: Change, new: Change) -> tuple[str, ...]:
    """The arguments that make up all of the id, or the end of an ARN or a URL.

    A path may have fixed words between them, as "apps/data/db" has for mount and name.
    """
    texts = dict(_naming_texts(evidence, old, new))
    longest_first = sorted(texts, key=lambda name: (-len(texts[name]), name not in NAMES))
    for handle in IDENTIFIERS:
        found = attributes(old.before).get(handle)
        rest = whole = (text_of(found) if found else None) or ""
        is_link = whole.startswith(("arn:", "/", "projects/")) or "://" in whole
        names: list[str] = []
        while rest:
            if name := next((n for n in longest_first if _ends_with(rest, texts[n])), ""):
                names.append(name)
                rest = _trimmed(rest.removesuffix(texts[name]))
            elif names and "/" in whole and not is_link and (fixed := _FIXED_SEGMENT.search(rest)):
                rest = rest[: fixed.start()]
            else:
                break
        if names and (is_link or not rest):
            return tuple(sorted(set(names)))
    return ()


def _naming_texts(evidence: Evidence, old: Change, new: Change) -> Iterator[tuple[str, str]]:
    """The strings among its arguments, and in the blocks that it has one of."""
    written, planned = evidence.written(new), attributes(new.after)
    has_schema = evidence.schema_of(old) is not None
    for name, value in sorted(attributes(old.before).items()):
        # Without a schema, an update does not show what only the provider sets.
        is_given = (has_schema or new.action is not Action.UPDATE) and (
            name not in planned or planned[name].is_known
        )
        if not evidence.is_argument(old, name) or not (is_given or name in (*written, "name")):
            continue
        if value.type is STRING and (text := text_of(value)):
            yield name, text
        elif name in written and isinstance(value.data, tuple) and len(value.elements) == 1:
            for inner, part in sorted(attributes(value.elements[0]).items()):
                path = f"{name}.0.{inner}"
                is_chosen = path in NAMES or known_at(new.after, path) is not None
                if part.type is STRING and is_chosen and (text := text_of(part)):
                    yield path, text


def _ends_with(text: str, end: str) -> bool:
    before = text.removesuffix(end)
    return before != text and _SEPARATORS.fullmatch(before[-1:]) is not None


def _trimmed(text: str) -> str:
    """An argument that is not set leaves two separators in a row."""
    return text[:-1].rstrip(text[-1:])


def known_at(value: Value, path: str) -> Part:
    return texts_in(part_at(value, path))
