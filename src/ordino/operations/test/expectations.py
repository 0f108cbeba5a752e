"""`expect_failures`: which failed conditions a run wants, and which it lacks."""

from collections.abc import Iterable

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostic, Severity
from ordino.language.config.testing import RunBlock


def is_of_check_block(found: Diagnostic) -> bool:
    # With its keys, a module's address is followed by the same two words.
    return (found.condition_of or "").split(".")[-2:-1] == ["check"]


def expected_as(run: RunBlock, found: Diagnostic) -> str | None:
    """The entry that expects this problem. A resource's stands for all of its instances."""
    owner = found.condition_of
    if owner is None or not (found.severity is Severity.ERROR or is_of_check_block(found)):
        return None
    names = owner, owner.partition("[")[0]
    return next((name for name in names if name in run.expected_failures), None)


def unexpected(run: RunBlock, problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    """In a test, a check block that fails is an error."""
    return [
        replace(found, severity=Severity.ERROR) if is_of_check_block(found) else found
        for found in problems
        if not expected_as(run, found)
    ]


def missing(run: RunBlock, problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    met = {expected_as(run, found) for found in problems}
    return [
        Diagnostic("Missing expected failure", f"No condition of {name} has failed.", place)
        for name, place in run.expected_failures.items()
        if name not in met
    ]


def too_early(run: RunBlock, problems: Iterable[Diagnostic]) -> list[Diagnostic]:
    """For an apply whose plan has failed."""
    return [
        Diagnostic(
            "Expected failure while planning",
            f"{name} has failed as expected, but so early that there was nothing to apply. "
            "Give this run `command = plan`.",
            run.expected_failures[name],
            Severity.WARNING,
        )
        for found in problems
        if found.severity is Severity.ERROR and (name := expected_as(run, found))
    ]
