"""The arguments that resources and module calls have in common."""

import re

from ordino.base.addresses import quote
from ordino.base.diagnostics import Diagnostics, Range, error
from ordino.language.config.configuration import Reference, Repetition
from ordino.language.config.declarations import Layers, ProviderName
from ordino.language.config.literals import maybe_quoted_traversal
from ordino.language.config.references import NO_SYMBOLS, Scanner, Symbols
from ordino.language.hcl import Attr, Attribute, Expression, as_native, as_steps

PROVIDER_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
"""A provider's local name, namespace or type."""


def read_repetition(
    layers: Layers, lifecycle: Layers, scanner: Scanner
) -> tuple[Repetition | None, list[Reference]]:
    for layer in layers.contents:
        if "count" in layer.attributes and "for_each" in layer.attributes:
            raise error(
                'Invalid combination of "count" and "for_each"',
                "A block is repeated by one or the other. Remove one of them.",
                layer.attributes["for_each"].name_range,
            )
    if attribute := lifecycle.attributes.get("enabled"):
        _check_enabled(attribute, layers, scanner)
        repetition = Repetition("enabled", attribute.expression)
    # An override can still bring count and for_each together, and then count prevails.
    elif attribute := layers.attributes.get("count"):
        repetition = Repetition("count", attribute.expression)
    elif attribute := layers.attributes.get("for_each"):
        repetition = Repetition("for_each", attribute.expression)
    else:
        return None, []
    return repetition, scanner.expression(repetition.expression, repetition.argument)


def _check_enabled(enabled: Attribute, layers: Layers, scanner: Scanner) -> None:
    if not (scanner.dialect.has_enabled or scanner.foreign):
        detail = (
            f'{scanner.dialect.title} has no "enabled". Write count = CONDITION ? 1 : 0, or set '
            'dialect = "opentofu" in .ordino.toml.'
        )
        raise error("Unsupported argument", detail, enabled.name_range)
    for other in ("count", "for_each"):
        if other in layers.attributes:
            detail = f"Remove enabled, and make {other} give no instances where it was false."
            summary = f'Invalid combination of "{other}" and "enabled"'
            raise error(summary, detail, enabled.name_range)


def symbols_of(repetition: Repetition | None) -> Symbols:
    if repetition is None or not repetition.has_keys:
        return NO_SYMBOLS
    return frozenset({"count" if repetition.argument == "count" else "each"})


def check_provider_name(name: str, subject: Range) -> None:
    if not PROVIDER_WORD.fullmatch(name) or name != name.lower():
        detail = (
            f"{quote(name)} cannot name a provider. "
            "Use lower-case letters and digits, with single dashes between them."
        )
        raise error("Invalid provider local name", detail, subject)


def read_provider_instance(
    expression: Expression, scanner: Scanner
) -> tuple[ProviderName, Expression | None]:
    """`aws`, `aws.west` or `aws.by_region[KEY]`"""
    match as_steps(as_native(expression)):
        case name, [str(alias), key] if not isinstance(key, str):
            check_provider_name(name, expression.range)
            return ProviderName(name, alias), key
    return read_provider_name(expression, scanner.diagnostics), None


def read_provider_name(expression: Expression, diagnostics: Diagnostics) -> ProviderName:
    """`aws` or `aws.west`"""
    traversal = maybe_quoted_traversal(expression, diagnostics)
    check_provider_name(traversal.root, expression.range)
    match traversal.steps:
        case []:
            return ProviderName(traversal.root)
        case [Attr(alias)]:
            return ProviderName(traversal.root, alias)
    detail = "Name a provider, or a provider and an alias, as in aws or aws.west."
    raise error("Invalid provider configuration reference", detail, expression.range)
