"""Pairs destroyed objects with the created ones that are the same but for their address.

Candidates come from an index of values, so that thousands of renames are never compared pair by
pair. A child whose argument is unknown is judged once its parent is paired: the argument is
evaluated again, supposing that the new parent were the old one.

A twin is a likely rename, and no more. Only one that shares a claim is the same remote object.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance
from ordino.engine.changes import Action, Change
from ordino.engine.replay import Replay
from ordino.hazards.evidence.claims import shared_claim, spellings
from ordino.hazards.evidence.likeness import (
    attributes,
    could_become,
    is_unset,
    leaves,
    respelt,
    text_of,
)
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim
from ordino.hazards.evidence.type_facts import TypeFacts
from ordino.hazards.evidence.unknowns import root_origins
from ordino.hazards.laws import are_distinct
from ordino.language.values import Value, is_wholly_known, origins_of, to_msgpack

ALWAYS_IN_PLACE = frozenset({"tags", "tags_all", "labels", "annotations", "timeouts"})
_MOST_LIKELY_CANDIDATES = 50
_MOST_TRIALS = 20
_ZEROS = {"false", "0"}


class Twin(Struct, frozen=True):
    old: Change
    new: Change
    differences: tuple[str, ...] = ()
    """The arguments that would be updated in place. If there are any, it is only a likely twin."""
    is_doubtful: bool = False
    """Whether only the provider can tell that they would."""
    claim: Claim | None = None
    """What both claim, once the twins of their `parents` are kept."""
    parents: Mapping[str, frozenset[object]] = {}
    """For each argument that is unknown in the plan, the new objects that it comes from."""


class Sketch(Struct, frozen=True):
    """A create, with the texts that each of its attributes must hold in its twin."""

    change: Change
    compared: tuple[str, ...]
    """All attributes but those that only the provider sets."""
    texts: Mapping[str, frozenset[str]]
    entries: Mapping[str, frozenset[tuple[str, str]]]
    """Under which key of a map each text must be, where the planned value does not show it."""
    open: frozenset[str]
    """Arguments that are still unknown."""
    awaited: frozenset[object]

    def differences(self, old: Change) -> tuple[str, ...]:
        before, after = attributes(old.before), attributes(self.change.after)

        def agrees(name: str) -> bool:
            if name in self.open or not could_become(after[name], before.get(name)):
                return False
            if name not in self.texts:
                return True
            if name not in before or not self.entries.get(name, frozenset()) <= set(
                _entries(before[name])
            ):
                return False
            held = set(leaves(before[name])) - _ZEROS
            return self.texts[name] <= held if after[name].is_known else self.texts[name] == held

        return tuple(name for name in self.compared if not agrees(name))


def _entries(value: Value) -> Iterator[tuple[str, str]]:
    texts = ((key, text_of(entry)) for key, entry in attributes(value).items())
    return ((key, text) for key, text in texts if text and text not in _ZEROS)


def sketch(evidence: Evidence, change: Change, supposed: Replay) -> Sketch:
    after, written = attributes(change.after), evidence.written(change)
    compared = tuple(n for n in sorted(after) if n in written or evidence.is_argument(change, n))
    texts: dict[str, frozenset[str]] = {}
    entries: dict[str, frozenset[tuple[str, str]]] = {}
    unresolved: set[str] = set()
    awaited: set[object] = set()
    for name in compared:
        value = after[name]
        found = set(leaves(value))
        if name in written and not is_wholly_known(value):
            parts = supposed.argument(change.address, name)
            if not parts or not all(map(is_wholly_known, parts)):
                unresolved.add(name)
                awaited.update(origin.subject for origin in root_origins(origins_of(*parts)))
                continue
            plain = evidence.replay.argument(change.address, name) if value.is_known else []
            learned = {text for part in parts for text in leaves(part)}
            spell = spellings(evidence, change).get(name, str)
            found.update(map(spell, learned.difference(*map(leaves, plain))))
            unknown = {key for key, entry in attributes(value).items() if not entry.is_known}
            if len(parts) == 1:
                entries[name] = frozenset(pair for pair in _entries(parts[0]) if pair[0] in unknown)
        if found - _ZEROS:
            texts[name] = frozenset(found - _ZEROS)
    return Sketch(change, compared, texts, entries, frozenset(unresolved), frozenset(awaited))


def find_twins(evidence: Evidence) -> list[Twin]:
    olds = [change for change in evidence.doing(Action.DELETE) if not change.deposed]
    kinds = {_kind(evidence, old) for old in olds}
    news = [new for new in evidence.doing(Action.CREATE) if _kind(evidence, new) in kinds]
    if not news:
        return []
    matching = _Matching(
        evidence, *([_respelt(evidence, c) for c in side] for side in (olds, news))
    )
    return [
        replace(twin, old=evidence.changes[twin.old.object], new=evidence.changes[twin.new.object])
        for twin in matching.twins()
    ]


def _respelt(evidence: Evidence, change: Change) -> Change:
    """A bucket that is stored as b/logs and planned as logs is no difference."""
    if not (spelt := spellings(evidence, change)):
        return change
    return replace(change, before=respelt(change.before, spelt), after=respelt(change.after, spelt))


def _kind(evidence: Evidence, change: Change) -> Hashable:
    return change.provider.source.type, evidence.kind_of(change)


class _Matching:
    def __init__(self, evidence: Evidence, olds: list[Change], news: list[Change]) -> None:
        self._evidence = evidence
        self._supposed = Replay(evidence.plan)
        self._olds = {old.address: old for old in olds}
        self._news = {new.address: new for new in news}
        self._sketches: dict[Instance, Sketch] = {}
        self._found: list[Twin] = []
        self._candidates = _Offers()
        self._trials = 0
        self._unweighed: set[Instance] = set()
        self._waiting: dict[object, set[Instance]] = defaultdict(set)
        self._index: dict[Hashable, set[Instance]] = defaultdict(set)
        for old in olds:
            kind = _kind(evidence, old)
            self._index[kind].add(old.address)
            for name, value in attributes(old.before).items():
                for text in leaves(value):
                    self._index[kind, name, text].add(old.address)

    def twins(self) -> list[Twin]:
        fresh: Iterable[Instance] = list(self._news)
        while pairs := self._exact([self._sketch(at) for at in fresh]) or self._likely():
            self._found += map(self._with_parents, pairs)
            for twin in pairs:
                del self._olds[twin.old.address], self._news[twin.new.address]
                self._candidates.withdraw(twin.old.address)
                self._candidates.withdraw(twin.new.address)
            stored = self._evidence.changes
            self._supposed.suppose({t.new.address: stored[t.old.object].before for t in pairs})
            woken = {each for twin in pairs for each in self._waiting.pop(twin.new.address, ())}
            fresh = [address for address in woken if address in self._news]
        return sorted(self._found, key=lambda twin: twin.old.address.sort_key())

    def _with_parents(self, twin: Twin) -> Twin:
        evidence, new = self._evidence, twin.new
        parents = {}
        for name, value in attributes(new.after).items():
            if name in evidence.written(new) and not is_wholly_known(value):
                origins = origins_of(*evidence.replay.argument(new.address, name))
                parents[name] = frozenset(origin.subject for origin in root_origins(origins))
        return replace(twin, parents=parents)

    def _lawful(self, twins: Iterable[Twin]) -> Iterator[Twin]:
        for twin in twins:
            claim = shared_claim(self._evidence, twin.old, twin.new, twin.differences)
            if not are_distinct(self._evidence, twin.old, twin.new, is_same_claim=bool(claim)):
                yield replace(twin, claim=claim)

    def _sketch(self, address: Instance) -> Sketch:
        made = self._sketches[address] = sketch(self._evidence, self._news[address], self._supposed)
        self._unweighed.add(address)
        for awaited in made.awaited:
            self._waiting[awaited].add(address)
        return made

    def _postings(self, new: Sketch) -> list[set[Instance]]:
        kind = _kind(self._evidence, new.change)
        keys = ((kind, name, text) for name, texts in new.texts.items() for text in texts)
        return sorted((self._index.get(key, set()) for key in keys), key=len)

    def _exact(self, sketches: Iterable[Sketch]) -> list[Twin]:
        alike: dict[Hashable, list[Sketch]] = defaultdict(list)
        for each in sketches:
            if not each.open:
                shape = to_msgpack(each.change.after, each.change.after.type)
                learned = frozenset(each.texts.items()), frozenset(each.entries.items())
                alike[_kind(self._evidence, each.change), shape, learned].append(each)
        pairs: list[Twin] = []
        for group in alike.values():
            first = group[0]
            candidates = set.intersection(
                *self._postings(first) or [self._index[_kind(self._evidence, first.change)]]
            )
            olds = [self._olds[each] for each in candidates if each in self._olds]
            olds = [old for old in olds if not first.differences(old)]
            pairs += _told_apart(olds, [each.change for each in group])
        return _undisputed(list(self._lawful(pairs)))

    def _likely(self) -> list[Twin]:
        """A child waits for its parent, after which it may turn out not to differ at all."""
        for address in self._unweighed & self._news.keys():
            self._candidates.renew(address, self._lawful(self._near(self._sketches[address])))
        self._unweighed.clear()
        while mutual := {t.new.address: t for t in self._candidates.mutual() if t.differences}:
            parents = [at for at in mutual if mutual.keys().isdisjoint(self._sketches[at].awaited)]
            ready = [mutual.pop(at) for at in parents or list(mutual)]
            self._candidates.unsettled.update(mutual)
            refuted = self._refuted([twin for twin in ready if twin.is_doubtful])
            for twin in refuted.values():
                self._candidates.drop(twin.old.address, twin.new.address)
            if sure := [twin for twin in ready if twin.new.address not in refuted]:
                return sure
        return []

    def _refuted(self, doubtful: list[Twin]) -> dict[Instance, Twin]:
        """Each trial is a plan of its own, so there are only so many."""
        outcomes: Mapping[Instance, Action] = {}
        if doubtful and self._evidence.trial and self._trials < _MOST_TRIALS:
            self._trials += 1
            moves = {twin.old.address: twin.new.address for twin in (*self._found, *doubtful)}
            outcomes = self._evidence.trial(moves)

        def holds(twin: Twin) -> bool:
            if twin.new.address in outcomes:
                return outcomes[twin.new.address] in (Action.UPDATE, Action.NO_OP)
            # With nobody to ask, one remote object under two addresses is most likely a rename.
            facts = self._evidence.facts_of(twin.old)
            return twin.claim is not None and (facts is None or facts.in_place is None)

        return {twin.new.address: twin for twin in doubtful if not holds(twin)}

    def _near(self, new: Sketch) -> Iterable[Twin]:
        change, after = new.change, attributes(new.change.after)
        arguments = {n for n in self._evidence.written(change) if not is_unset(after.get(n))}
        facts = self._evidence.facts_of(change) or TypeFacts()
        in_place = ALWAYS_IN_PLACE.union(facts.in_place or ())
        claimed = (name for claim in facts.claims or () for name in claim.attributes)
        naming = {name.removesuffix(".*") for name in claimed} - in_place
        telling = (each for each in self._postings(new) if len(each) <= _MOST_LIKELY_CANDIDATES)
        for address in self._olds.keys() & set().union(*telling):
            differences = new.differences(self._olds[address])
            if arguments.difference(differences) and naming.isdisjoint(differences):
                is_doubtful = not in_place.issuperset(differences)
                yield Twin(self._olds[address], change, differences, is_doubtful)


class _Offers:
    """The likely twins of each old and each new address, weighed again only where they change."""

    def __init__(self) -> None:
        self._with: dict[Instance, dict[Instance, Twin]] = defaultdict(dict)
        self.unsettled: set[Instance] = set()

    def drop(self, one: Instance, other: Instance) -> None:
        del self._with[one][other], self._with[other][one]
        self.unsettled.update((one, other))

    def withdraw(self, address: Instance) -> None:
        for other in list(self._with[address]):
            self.drop(address, other)

    def renew(self, new: Instance, twins: Iterable[Twin]) -> None:
        self.withdraw(new)
        for twin in twins:
            old = twin.old.address
            self._with[old][new] = self._with[new][old] = twin
            self.unsettled.update((old, new))

    def mutual(self) -> Iterator[Twin]:
        """Those that are the only best in both directions."""
        unsettled, self.unsettled = self.unsettled, set()
        best = cache(lambda address: _only_best(self._with[address].values()))
        for twin in filter(None, map(best, unsettled)):
            if best(twin.old.address) is best(twin.new.address):
                yield twin


def _only_best(twins: Collection[Twin]) -> Twin | None:
    def distance(twin: Twin) -> tuple[int, bool]:
        return len(twin.differences), twin.is_doubtful

    least = min(map(distance, twins), default=None)
    best = [twin for twin in twins if distance(twin) == least]
    return best[0] if len(best) == 1 else None


def _module_keys(at: Instance) -> Hashable:
    return tuple(key for _, key in at.module.steps if key is not None)


_LIKENESSES: tuple[Callable[[Instance], Hashable], ...] = (
    lambda at: (at.resource, at.key, _module_keys(at)),
    lambda at: (at.module, at.key) if at.key is not None or at.module.steps else None,
)
"""What stays of an address when its module is renamed, and when its block is."""


def _told_apart(olds: list[Change], news: list[Change]) -> list[Twin]:
    """Look-alikes pair only if the rest of their addresses does, one to one."""
    if len(olds) == len(news) == 1:
        return [Twin(olds[0], news[0])]
    for likeness in _LIKENESSES:
        old_by, new_by = ({likeness(c.address): c for c in side} for side in (olds, news))
        is_one_to_one = len(old_by) == len(olds) and len(new_by) == len(news)
        if is_one_to_one and None not in old_by and old_by.keys() == new_by.keys():
            return [Twin(old, new_by[name]) for name, old in old_by.items()]
    return []


def _undisputed(pairs: list[Twin]) -> list[Twin]:
    suitors = Counter(twin.old.address for twin in pairs)
    return [twin for twin in pairs if suitors[twin.old.address] == 1]
