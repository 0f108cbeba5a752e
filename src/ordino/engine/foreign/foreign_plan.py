"""A plan of another tool, and what is known about the tool that wrote it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import quote
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.dialect import OPENTOFU, TERRAFORM, Dialect
from ordino.engine.changes import Plan
from ordino.external.backends import Settings

_OLDEST = (1, 5)
_EARLIER_RULES: dict[str, list[tuple[tuple[int, int], dict[str, bool]]]] = {
    # What each tool did differently before a release.
    TERRAFORM.name: [
        ((1, 6), {"waits_through_unchanged": False}),
        ((1, 7), {"module_instances_apart": True}),
        ((1, 8), {"waits_through_call": False}),
        ((1, 9), {"replaces_by_stored_flag": True}),
        ((1, 10), {"orders_forgets": False, "waits_through_unused": False}),
    ],
    OPENTOFU.name: [((1, 9), {"replaces_by_stored_flag": True})],
}
_VERSION = re.compile(r"([0-9]{1,6})\.([0-9]{1,6})\.[0-9]{1,6}(?:[-+][0-9A-Za-z.+-]{1,60})?")


class ForeignPlan(Struct, frozen=True):
    plan: Plan
    """Without schemas, so its values have implied types: lists and sets are tuples."""
    notices: tuple[str, ...] = ()
    """Whole sentences on what could not be known, or what the order leaves out."""
    backend: tuple[str, Settings] | None = None
    """Its type and settings. The JSON of a plan does not say."""

    @property
    def engine(self) -> str:
        """Such as "OpenTofu 1.11.5"."""
        return engine_name(self.plan.configuration.dialect)

    @property
    def program(self) -> str:
        return self.plan.configuration.dialect.program


class UnfamiliarError(Exception):
    """The plan is well formed, but says something that we would have to guess at."""


def engine_name(dialect: Dialect) -> str:
    return f"{dialect.title} {dialect.version}"


def release(version: str) -> tuple[int, int]:
    """The major and minor number. Raises ValueError."""
    if not (match := _VERSION.fullmatch(version)):
        raise ValueError("it does not name the version that wrote it")
    return int(match[1]), int(match[2])


def dialect_at(tool: Dialect, version: str, notices: list[str]) -> Dialect:
    """The rules of one version of a tool."""
    written, newest = release(version), release(tool.version)
    dialect = replace(tool, version=version)
    for changed, earlier in _EARLIER_RULES[tool.name]:
        if written < changed:
            dialect = replace(dialect, **earlier)
    if not _OLDEST <= written <= newest:
        notices.append(
            f"{engine_name(dialect)} is {'newer' if written > newest else 'older'} than the "
            f"versions that Ordino has been compared with. The plan's format is known, and its "
            "order follows the rules of the nearest of them."
        )
    return dialect


def unknown_format(name: str, problem: str) -> DiagnosticError:
    return error(
        "Unknown plan format",
        f"{quote(name)} {problem}. Ordino does not guess at a plan. A newer Ordino may read it.",
    )


def damaged(name: str, problem: str) -> DiagnosticError:
    return error("Damaged plan", f"{quote(name)} is damaged: {problem}. Make the plan again.")


def not_a_plan(name: str, what: str) -> DiagnosticError:
    return error(
        "Not a plan",
        f'{quote(name)} {what}. Give the file that "terraform plan -out=FILE" or '
        '"tofu plan -out=FILE" saves, or what "show -json FILE" prints.',
    )
