"""Versions and version constraints.

Terraform reads one syntax in two ways. `allows` is the reading for `required_version` and
modules, and `selects` the one for providers. They differ on pre-releases and on `~> 1`.
"""

import operator
import re
from collections.abc import Iterable

from msgspec import Struct

_TAG = r"[0-9A-Za-z~-]+(?:\.[0-9A-Za-z~-]+)*"
_VERSION = re.compile(rf"v?([0-9]{{1,18}}(?:\.[0-9]{{1,18}})*)(?:-({_TAG}))?(?:\+({_TAG}))?")
_TERM = re.compile(r"\s*(!=|>=|<=|~>|[=<>]|)\s*(\S+)\s*")
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "~>": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_LISTING_ORDER = (">", ">=", "=", "~>", "<=", "<", "!=")


class Version(Struct, frozen=True):
    numbers: tuple[int, ...]
    """At least three."""
    prerelease: str = ""
    build: str = ""

    @property
    def precedence(self) -> tuple[object, ...]:
        """The sort key that Semantic Versioning defines."""
        tags = [(0, int(t), "") if t.isdigit() else (1, 0, t) for t in self.prerelease.split(".")]
        return self.numbers, not self.prerelease, tags

    @property
    def suffix(self) -> str:
        prerelease = f"-{self.prerelease}" if self.prerelease else ""
        return f"{prerelease}+{self.build}" if self.build else prerelease

    def __str__(self) -> str:
        return ".".join(map(str, self.numbers)) + self.suffix


class _Term(Struct, frozen=True):
    """One comparison of a constraint."""

    operator: str
    bound: Version
    fixed: int = 0
    """How many leading numbers a `~>` holds still."""

    def admits(self, version: Version) -> bool:
        same_series = version.numbers[: self.fixed] == self.bound.numbers[: self.fixed]
        compare = _COMPARISONS[self.operator]
        return same_series and bool(compare(version.precedence, self.bound.precedence))

    def sort_key(self) -> tuple[object, ...]:
        rank = _LISTING_ORDER.index(self.operator)
        return self.bound.precedence, self.bound.build, rank, -self.fixed

    def __str__(self) -> str:
        if self.operator == "~>" and self.fixed == 1:
            return f"~> {self.bound.numbers[0]}.{self.bound.numbers[1]}{self.bound.suffix}"
        return str(self.bound) if self.operator == "=" else f"{self.operator} {self.bound}"


def parse_version(text: str) -> Version:
    """Raises ValueError."""
    match = _VERSION.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a version such as 1.2.0')
    numbers = [int(part) for part in match[1].split(".")]
    while len(numbers) > 3 and numbers[-1] == 0:
        numbers.pop()
    return Version((*numbers, *[0] * (3 - len(numbers))), match[2] or "", match[3] or "")


def _terms(constraint: str, *, of_provider: bool = False) -> list[_Term]:
    terms = []
    for text in constraint.split(","):
        match = _TERM.fullmatch(text)
        written = match and _VERSION.fullmatch(match[2])
        if not match or not written:
            raise ValueError(
                f'"{text.strip()}" is not a comparison such as ">= 1.2.0" or "~> 1.2"; '
                "put commas between several"
            )
        dots = written[1].count(".")
        if of_provider and (dots > 2 or match[2].startswith("v")):
            raise ValueError(f'a provider\'s version has up to three numbers and no "v": "{text}"')
        fixed = max(dots, int(of_provider)) if match[1] == "~>" else 0
        terms.append(_Term(match[1] or "=", parse_version(match[2]), fixed))
    return terms


def _provider_terms(constraints: Iterable[str]) -> list[_Term]:
    return [term for text in constraints if text.strip() for term in _terms(text, of_provider=True)]


def check_constraint(text: str, *, of_provider: bool = False) -> None:
    """Raises ValueError, with a sentence fragment that says what is wrong."""
    _terms(text, of_provider=of_provider)


def allows(constraint: str, version: str) -> bool:
    """A range admits a pre-release only if its bound is a pre-release of the same version."""
    candidate = parse_version(version)

    def comparable(term: _Term) -> bool:
        if term.operator in ("=", "!="):
            return True
        if candidate.prerelease:
            return bool(term.bound.prerelease) and term.bound.numbers == candidate.numbers
        return not (term.operator == "~>" and term.bound.prerelease)

    return all(comparable(term) and term.admits(candidate) for term in _terms(constraint))


def selects(constraints: Iterable[str], version: Version) -> bool:
    """Whether a provider's version meets them all. A pre-release must be named exactly."""
    terms = _provider_terms(constraints)
    named = {term.bound for term in terms if term.operator == "="}
    if (named or version.prerelease) and named != {version}:
        return False
    return all(term.admits(version) for term in terms)


def canonical(constraints: Iterable[str]) -> str:
    """A provider's constraints as one, in the only spelling that a lock file may hold."""
    return ", ".join(map(str, sorted(set(_provider_terms(constraints)), key=_Term.sort_key)))


def listing(versions: Iterable[Version], most: int = 10) -> str:
    """The newest of them, for a message."""
    ordered = sorted(versions, key=lambda version: version.precedence)
    return ", ".join(["…"] * (len(ordered) > most) + [str(version) for version in ordered[-most:]])
