"""What only one object of a type can have: from facts, or else from how the old one is named."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from ordino._changes import Action, Change
from ordino._hazards.evidence import Evidence
from ordino._hazards.facts import SecondCreate
from ordino._hazards.likeness import attributes, is_unset, leaves, text_of
from ordino._values import STRING, Value, at_path, is_wholly_known

_SCOPES = ("region", "project", "location", "zone", "namespace", "resource_group_name")
_SEPARATORS = re.compile(r"[\s/:,|_.@#-]*")


class Claim(Struct, frozen=True):
    attributes: tuple[str, ...]
    scope: tuple[str, ...]
    second_create: SecondCreate | None
    """None where the claim is inferred, and no fact says what a second create does."""
    takes_over_if: str | None = None

    def is_refused(self, new: Value) -> bool:
        switch = _part(new, self.takes_over_if) if self.takes_over_if else None
        return self.second_create is SecondCreate.REFUSED and is_unset(switch)

    def parts(self, value: Value) -> tuple[Hashable | None, ...]:
        """The attributes and then the scope, with None for each that is not known."""
        return tuple(_known(value, name) for name in (*self.attributes, *self.scope))

    def key(self, value: Value) -> Hashable | None:
        """None if the object makes no such claim, or not one that is known."""
        named = (_part(value, name) for name in self.attributes)
        if any(part is None or not any(leaves(part)) for part in named):
            return None
        parts = self.parts(value)
        return None if None in parts else parts


def _part(value: Value, name: str) -> Value | None:
    return at_path(value, tuple(int(step) if step.isdigit() else step for step in name.split(".")))


def _known(value: Value, name: str) -> tuple[str, ...] | None:
    part = _part(value, name)
    if part is not None and not is_wholly_known(part):
        return None
    return () if part is None or is_unset(part) else tuple(sorted(leaves(part)))


class Clash(Struct, frozen=True):
    old: Change
    new: Change
    claim: Claim


def claims_of(evidence: Evidence, old: Change, new: Change) -> Sequence[Claim] | None:
    """None if nothing says what names the object. `new` is any create of the same type."""
    facts = evidence.facts_of(old)
    if facts and facts.claims is not None:
        return [
            Claim(c.attributes, c.scope, c.second_create, c.takes_over_if) for c in facts.claims
        ]
    found = attributes(old.before)
    names = _by_identity(evidence, old) or _by_id(evidence, old, new)
    if not names:
        return None
    parents = (name for name in evidence.written(new) if name.endswith("_id"))
    scope = found.keys() & {*_SCOPES, *parents}
    return [Claim(names, tuple(sorted(scope.difference(names))), None)]


def _by_identity(evidence: Evidence, old: Change) -> tuple[str, ...]:
    schema = evidence.schema_of(old)
    identity = schema.identity.block.attributes if schema and schema.identity else {}
    names = tuple(sorted(name for name, attribute in identity.items() if attribute.required))
    found = attributes(old.before)
    return names if all(name in found and evidence.is_argument(old, name) for name in names) else ()


def _by_id(evidence: Evidence, old: Change, new: Change) -> tuple[str, ...]:
    """The arguments that make up all of the id, or the end of an ARN or a URL."""
    found = attributes(old.before)
    texts = {
        name: text
        for name, value in sorted(found.items())
        if value.type is STRING and evidence.is_argument(old, name) and (text := text_of(value))
    }
    # Without a schema, what is still unknown in a create and is not set there is no argument.
    planned = attributes(new.after)
    for name in texts.keys() & planned.keys() - {*evidence.written(new), "name"}:
        if not planned[name].is_known:
            del texts[name]
    longest_first = sorted(texts, key=lambda name: (-len(texts[name]), name != "name"))
    for handle in ("id", "arn"):
        rest = whole = (text_of(found[handle]) if handle in found else None) or ""
        names: list[str] = []
        while name := next((n for n in longest_first if _ends_with(rest, texts[n])), ""):
            names.append(name)
            rest = rest.removesuffix(texts[name])[:-1]
        is_path = whole.startswith(("arn:", "/", "projects/")) or "://" in whole
        if names and (is_path or not rest):
            return tuple(sorted(set(names)))
    return ()


def _ends_with(text: str, end: str) -> bool:
    before = text.removesuffix(end)
    return before != text and _SEPARATORS.fullmatch(before[-1:]) is not None


def clashes(evidence: Evidence) -> Iterator[Clash]:
    """Each pair of a destroy and a create with the same claim, found by hashing."""
    created = defaultdict(list)
    for new in evidence.creates:
        created[new.address.resource.type, new.provider].append(new)
    indexes: dict[Hashable, dict[Hashable, list[Change]]] = {}
    for old in evidence.destroys:
        kind = old.address.resource.type, old.provider
        seen = set()
        if kind not in created:
            continue
        sample = old if old.action is Action.REPLACE else created[kind][0]
        for claim in claims_of(evidence, old, sample) or ():
            if (kind, claim) not in indexes:
                index = indexes[kind, claim] = defaultdict(list)
                for new in created[kind]:
                    index[claim.key(new.after)].append(new)
                index.pop(None, None)
            for new in indexes[kind, claim].get(claim.key(old.before), ()):
                if new.address not in seen:
                    seen.add(new.address)
                    yield Clash(old, new, claim)


def is_made_up(evidence: Evidence, claim: Claim, new: Change) -> bool:
    """Whether the provider will choose a fresh value for what the new object claims."""
    return any(
        name.partition(".")[0] not in evidence.written(new) and _known(new.after, name) is None
        for name in claim.attributes
    )
