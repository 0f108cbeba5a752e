"""Which object an argument names, where a fact says that it names one.

    the fact     a grant's `schema` is the name of a schema
    the plan     has the schema "app" in the database shop, and another in blog

A name is seldom enough, so the two must also agree on what the facts say it is unique within: here,
the database. If several objects are left, the nearest is meant, and of equally near ones none.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product
from operator import attrgetter

from ordino.engine.changes import Change
from ordino.hazards.evidence.claims import claims_of
from ordino.hazards.evidence.likeness import attributes, mentions
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.pointers import HANDLES, handles, pointers
from ordino.hazards.evidence.stakes import argument_of
from ordino.hazards.evidence.type_facts import Link, Relation
from ordino.language.values import Value, null

_Index = dict[Hashable, list[Change]]


def links_of(evidence: Evidence, change: Change, *relations: Relation) -> list[Link]:
    facts = evidence.facts_of(change)
    return [link for link in facts.links if link.relation in relations] if facts else []


def top_level(link: Link) -> str:
    return argument_of(link.argument)


def texts_at(value: Value, path: str) -> list[str]:
    """A path means the same with a slash at its end."""
    return sorted(text.rstrip("/") for text in handles(value, [path]))


def names_in(value: Value, link: Link) -> set[str]:
    """All that its argument may name, so far as that is known."""
    argument = attributes(value).get(top_level(link), null())
    return {text for text, links in pointers([link], top_level(link), argument) if links}


def is_named_after(evidence: Evidence, child: Change, argument: str) -> bool:
    """The sign of living inside another, without a fact: an id "shop.citext" is in shop."""
    return any(argument in claim.arguments for claim in claims_of(evidence, child, child) or ())


def home_of(evidence: Evidence, gone: Change) -> tuple[Change, str, bool] | None:
    """What an object lived inside, the argument that names that, and whether a fact says so."""
    names = Names(evidence, evidence.managed, attrgetter("after"))
    for link in links_of(evidence, gone, Relation.INSIDE):
        if parent := next(names.named_by(gone, link), None):
            return parent, top_level(link), True
    blocks = evidence.graph.dependencies(gone.address.block)
    kinds = tuple(sorted({block.resource.type for block in blocks}))
    described = map(top_level, links_of(evidence, gone, Relation.USES, Relation.MENTIONS))
    for argument in sorted(set(evidence.written(gone)).difference(described, HANDLES)):
        link = Link(argument=argument, relation=Relation.INSIDE, to=kinds)
        for parent in names.named_by(gone, link):
            if parent.address.block in blocks and is_named_after(evidence, gone, argument):
                return parent, argument, False
    return None


class Names:
    """The objects on one `side` of a plan, before it or after it, by what others call them."""

    def __init__(
        self, evidence: Evidence, objects: Iterable[Change], side: Callable[[Change], Value]
    ) -> None:
        self._evidence = evidence
        self._side = side
        self._by_type: dict[str, list[Change]] = defaultdict(list)
        for change in objects:
            if not change.deposed and not side(change).is_null:
                self._by_type[change.address.resource.type].append(change)
        self._indexes: dict[Hashable, _Index] = {}
        self._scopes: dict[str, list[str]] = {}

    def named_by(self, holder: Change, link: Link) -> Iterator[Change]:
        value = self._side(holder)
        for kind in filter(self._by_type.__contains__, link.to):
            scope = {
                name: texts[0]
                for name in self._scope(kind)
                if name != link.argument and (texts := texts_at(value, name))
            }
            index = self._index(kind, link.by, tuple(scope))
            # Where the other leaves a part of its scope open, that may be any.
            places = list(product(*((text, None) for text in scope.values())))
            for text in texts_at(value, link.argument):
                found = self._nearest(index, holder, text, places)
                if found and found.object != holder.object:
                    yield found

    def _nearest(
        self, index: _Index, holder: Change, text: str, places: Sequence[Hashable]
    ) -> Change | None:
        plain = sorted(mentions(text), key=len, reverse=True)
        for name, circle in product(
            [*plain, text.rpartition("/")[2]], _circles(self._evidence, holder)
        ):
            batches = [batch for place in places if (batch := index.get((name, place, circle)))]
            if not batches:
                continue
            found = batches[0][0]
            # The repository app/web is not in the repository app, as a path would be in its mount.
            if text.startswith(f"{name}/") and name in texts_at(self._side(found), "name"):
                return None
            # Another provider configuration may be another server, and b/logs may not mean logs.
            is_weak = not circle or name not in plain
            if is_weak and found.address.block not in self._evidence.dependencies(holder):
                return None
            return found if sum(map(len, batches)) == 1 else None
        return None

    def _scope(self, kind: str) -> list[str]:
        if kind not in self._scopes:
            sample = self._by_type[kind][0]
            facts = self._evidence.facts_of(sample)
            claims = (c for c in (facts and facts.claims) or () if c.is_name and not c.inline)
            claimed = (name for claim in claims for name in claim.scope)
            around = (link.argument for link in links_of(self._evidence, sample, Relation.INSIDE))
            self._scopes[kind] = sorted({*claimed, *around}.difference(HANDLES))
        return self._scopes[kind]

    def _index(self, kind: str, by: str | None, scope: tuple[str, ...]) -> _Index:
        if (kind, by, scope) not in self._indexes:
            index = self._indexes[kind, by, scope] = defaultdict(list)
            for change in self._by_type[kind]:
                value = self._side(change)
                names = {
                    text for name in ([by] if by else HANDLES) for text in texts_at(value, name)
                }
                place = tuple(next(iter(texts_at(value, name)), None) for name in scope)
                for name, circle in product(names, _circles(self._evidence, change)):
                    index[name, place, circle].append(change)
        return self._indexes[kind, by, scope]


def _circles(evidence: Evidence, change: Change) -> list[tuple[Hashable, ...]]:
    """From the nearest objects to all of them."""
    nearest = evidence.service(change), change.provider, change.address.module, change.address.key
    return [nearest[:size] for size in range(len(nearest), -1, -1)]
