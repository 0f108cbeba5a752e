"""What an object takes for itself under a claim, in a form that can be hashed.

A claim is a rule, and a *stake* one thing that an object has under it. A firewall rule for two
ranges has two stakes under the claim on ["group", "ranges.*"]:

    ("sg-1", "10.1.0.0/16")    ("sg-1", "10.2.0.0/16")

Two address ranges overlap only if one lies in the other, just as two paths do. So both are lists
of prefixes here, and overlap is found by looking up a few prefixes, not by comparing pairs.
"""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from ipaddress import ip_network
from itertools import product
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ordino.hazards.evidence import type_facts
from ordino.hazards.evidence.likeness import is_unset, leaves, text_of
from ordino.hazards.evidence.type_facts import Overlap, SecondCreate
from ordino.language.values import Value, at_path, is_wholly_known

T = TypeVar("T")
Part = tuple[str, ...] | None
"""The texts in one attribute, or None if it is not known."""
_Row = dict[str, Value | None]


class Stake(Struct, frozen=True):
    parts: tuple[Part, ...]
    """The claim's attributes, and then its scope."""
    meets_either: bool = True

    @property
    def is_known(self) -> bool:
        return None not in self.parts

    def with_parts(self, parts: Mapping[int, Part]) -> "Stake":
        return replace(self, parts=tuple(parts.get(at, was) for at, was in enumerate(self.parts)))


class Claim(type_facts.Claim, frozen=True, kw_only=True):
    """From a fact or inferred, and ready to be applied to objects."""

    def __hash__(self) -> int:
        return hash((self.attributes, self.scope))

    @property
    def paths(self) -> tuple[str, ...]:
        return *self.attributes, *self.scope

    @property
    def arguments(self) -> set[str]:
        """The top-level arguments that it is made of."""
        return set(map(argument_of, self.paths))

    @property
    def labels(self) -> list[str]:
        """Its attributes, for a message."""
        return [name.replace(".*", "") for name in self.attributes]

    @property
    def is_per_element(self) -> bool:
        return any("*" in name for name in self.paths)

    def is_refused(self, new: Value) -> bool:
        switch = part_at(new, self.takes_over_if) if self.takes_over_if else None
        return self.second_create is SecondCreate.REFUSED and is_unset(switch)

    def stakes(self, value: Value, *, in_doubt: bool = False) -> list[Stake]:
        """Those with unknown parts too. `in_doubt` is the outcome of an unknown condition."""
        found = (
            Stake(
                tuple(self._part(name, row[name]) for name in self.paths),
                _meets(row, self.when_either, in_doubt),
            )
            for row in _rows(value, (*self.paths, *self.when, *self.when_either))
            if all(_is_given(row[name]) for name in self.attributes)
            if _meets(row, self.when, in_doubt)
        )
        return list(dict.fromkeys(found))

    def key(self, value: Value) -> Hashable | None:
        """All that the object claims. None if that is nothing, or is not known."""
        stakes = self.stakes(value)
        return frozenset(stakes) if stakes and all(each.is_known for each in stakes) else None

    def _part(self, name: str, value: Value | None) -> Part:
        texts = texts_in(value)
        if texts and name in self.stored_as:
            texts = tuple(sorted(self.plainly(name, text) for text in texts))
        return folded(texts) if name in self.ignore_case else texts

    def plainly(self, name: str, text: str) -> str:
        """Without what the provider puts around it: logs for b/logs."""
        forms = self.stored_as.get(name, ())
        for form in [forms] if isinstance(forms, str) else forms:
            if match := _pattern(form).fullmatch(text):
                return match[1]
        return text


def argument_of(path: str) -> str:
    return path.partition(".")[0]


def part_at(value: Value, path: str) -> Value | None:
    return at_path(value, _steps(path))


def texts_in(value: Value | None) -> Part:
    if value is not None and not is_wholly_known(value):
        return None
    return () if value is None or is_unset(value) else tuple(sorted(leaves(value)))


def folded(part: Part) -> Part:
    return part and tuple(sorted(map(str.casefold, part)))


@cache
def _steps(path: str) -> tuple[int | str, ...]:
    return tuple(int(step) if step.isdecimal() else step for step in path.split(".") if step)


@cache
def _pattern(form: str) -> re.Pattern[str]:
    before, after = (".*".join(map(re.escape, side.split("*"))) for side in form.split("{}"))
    return re.compile(f"{before}(.+){after}")


def _is_given(value: Value | None) -> bool:
    return value is not None and (not is_wholly_known(value) or any(leaves(value)))


def _meets(
    row: _Row, condition: Mapping[str, str | bool | tuple[str, ...]], in_doubt: bool
) -> bool:
    def has(value: Value | None, wanted: str | bool | tuple[str, ...]) -> bool:
        if value is not None and not value.is_known:
            return in_doubt
        if isinstance(wanted, bool):
            return wanted != is_unset(value)
        text = "" if value is None else text_of(value) or ""
        return text == wanted if isinstance(wanted, str) else text in wanted

    return all(has(row[name], wanted) for name, wanted in condition.items())


def _rows(value: Value | None, paths: Sequence[str], done: int = 0) -> Iterator[_Row]:
    """The values at the paths, less their first `done` characters, once for each element.

    Paths through one list go through it together: rule.*.port stays with its rule.*.protocol.
    """
    row: _Row = {}
    lists: dict[str, list[str]] = {}
    for path in paths:
        head, star, _ = path[done:].partition("*")
        if star:
            lists.setdefault(head, []).append(path)
        else:
            row[path] = _within(value, head)
    choices = (
        [
            inner
            for element in _elements(_within(value, head))
            for inner in _rows(element, through, done + len(head) + 1)
        ]
        for head, through in lists.items()
    )
    for chosen in product(*choices):
        yield row | {path: part for inner in chosen for path, part in inner.items()}


def _within(value: Value | None, path: str) -> Value | None:
    return part_at(value, path) if value is not None and value.is_known else value


def _elements(value: Value | None) -> Sequence[Value | None]:
    """An unknown list stands for one unknown element, and an empty one for one that is absent."""
    if value is not None and not value.is_known:
        return [value]
    has_some = value is not None and isinstance(value.data, tuple) and value.elements
    return value.elements if value is not None and has_some else [None]


class StakeIndex(Generic[T]):
    """Who has which stakes of one kind. A part that is unknown in one of these matches any."""

    def __init__(self) -> None:
        self._by_known: dict[tuple[int, ...], dict[Hashable, list[T]]] = {}

    def add(self, claim: Claim, stake: Stake, owner: T) -> None:
        known = tuple(at for at, part in enumerate(stake.parts) if part is not None)
        rest, (*above, own) = _split(claim, stake, known)
        owners = self._by_known.setdefault(known, {})
        # One that fails `when_either` looks only among those that meet it.
        for is_choosy in (False, True) if claim.when_either and stake.meets_either else (False,):
            for place in (("at", own), *(("below", prefix) for prefix in above)):
                owners.setdefault((rest, is_choosy, place), []).append(owner)

    def clashing(self, claim: Claim, stake: Stake) -> Iterator[list[T]]:
        """The lists are the index's own, so that many who ask can share one."""
        for known, owners in self._by_known.items():
            rest, prefixes = _split(claim, stake, known)
            for place in (("below", prefixes[-1]), *(("at", prefix) for prefix in prefixes)):
                if found := owners.get((rest, not stake.meets_either, place)):
                    yield found


def _split(claim: Claim, stake: Stake, known: Sequence[int]) -> tuple[Hashable, list[Hashable]]:
    """The parts that must be equal, and the prefixes of the one that may overlap, longest last."""
    parts = {at: part for at, part in enumerate(stake.parts) if at in known}
    prefixes: list[Hashable] = [None]
    for name, how in claim.overlap.items():
        if len(texts := parts.get(at := claim.attributes.index(name)) or ()) == 1:
            del parts[at]
            prefixes = prefixes_of(texts[0], how)
    return (len(stake.parts), *parts.values()), prefixes


def prefixes_of(text: str, how: Overlap) -> list[Hashable]:
    """All that it lies in, and then itself. Two overlap if the last of one is among the other's."""
    if how is Overlap.PATHS:
        steps = tuple(text.strip("/").split("/"))
        return [steps[: depth + 1] for depth in range(len(steps))]
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        return [text]
    first, width = int(network.network_address), network.max_prefixlen
    return [(width, size, first >> width - size) for size in range(network.prefixlen + 1)]
