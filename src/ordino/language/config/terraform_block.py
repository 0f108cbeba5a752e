"""`terraform` blocks: the engine's version, the backend and the required providers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from ordino.base.addresses import BUILT_IN, ProviderSource, quote
from ordino.base.diagnostics import Diagnostics, did_you_mean, error
from ordino.base.dialect import Dialect
from ordino.base.versions import allows, check_constraint
from ordino.language.config.bodies import BlockTypes
from ordino.language.config.configuration import Backend, VersionRequirement
from ordino.language.config.declarations import ProviderName
from ordino.language.config.file_sources import is_override
from ordino.language.config.literals import at_most_one, listed, text
from ordino.language.config.meta_arguments import (
    PROVIDER_WORD,
    check_provider_name,
    read_provider_name,
)
from ordino.language.config.unsupported import Unsupported
from ordino.language.hcl import (
    Attribute,
    Block,
    Body,
    Context,
    Expression,
    as_keyword,
    as_mapping,
    evaluate,
)

HostOf = Callable[[str, str], str]
"""The registry host for a namespace and a type."""

_STORAGE_BLOCKS: BlockTypes = {
    "backend": ("type",),
    "cloud": (),
    "state_store": ("type",),
}
_BLOCKS: BlockTypes = {
    **_STORAGE_BLOCKS,
    "encryption": (),
    "required_providers": (),
    "provider_meta": ("provider",),
}
_UNSUPPORTED_STORAGE = {
    "state_store": Unsupported.STATE_STORE,
}
_REQUIREMENT_KEYS = ("source", "version", "configuration_aliases")
_SOURCE = re.compile(
    rf"(?:(?:([\w.-]+(?::[0-9]+)?)/)?({PROVIDER_WORD.pattern})/)?({PROVIDER_WORD.pattern})"
)


class RequiredProvider(Struct, frozen=True):
    source: ProviderSource
    version: VersionRequirement | None = None
    aliases: tuple[ProviderName, ...] = ()


def _settings(files: Iterable[Body]) -> Iterator[Body]:
    for file in files:
        for block in file.partial((), {"terraform": ()})[0].blocks:
            yield block.body


def _in_override(found: Attribute | Block) -> bool:
    return is_override(found.range.file.name)


def check_required_version(files: Sequence[Body], dialect: Dialect) -> None:
    """Reads nothing else, since a module for a newer engine may not make sense to this one."""
    in_force: list[Attribute] = []
    for body in _settings(files):
        if found := body.partial(("required_version",), {})[0].attributes.get("required_version"):
            if _in_override(found):
                in_force = [other for other in in_force if other.range.file is found.range.file]
            in_force.append(found)
    for attribute in in_force:
        constraint = read_constraint(attribute.expression).constraint
        if not allows(constraint, dialect.version):
            raise error(
                f"Unsupported {dialect.title} Core version",
                f"Ordino is following {dialect.title} {dialect.version}, which {quote(constraint)} "
                "does not allow. Widen the constraint, or set dialect or reference_version in "
                ".ordino.toml.",
                attribute.range,
            )


def read_constraint(
    expression: Expression, *, of_provider: bool = False, context: Context | None = None
) -> VersionRequirement:
    constraint = text(expression, context)
    try:
        check_constraint(constraint, of_provider=of_provider)
    except ValueError as failure:
        detail = f"This constraint cannot be read: {failure}."
        raise error("Invalid version constraint", detail, expression.range) from None
    return VersionRequirement(constraint, expression.range)


def read_backend(files: Sequence[Body]) -> Backend | None:
    blocks = [b for body in _settings(files) for b in body.partial((), _STORAGE_BLOCKS)[0].blocks]
    at_most_one([block for block in blocks if not _in_override(block)], "backend")
    # An override's backend takes the place of a cloud block too.
    blocks = [block for block in blocks if _in_override(block)][-1:] or blocks
    for block in blocks:
        if block.type in _UNSUPPORTED_STORAGE:
            raise _UNSUPPORTED_STORAGE[block.type].at(block.range)
    for block in blocks[:1]:
        if list(block.labels) == ["cloud"]:
            raise error("Unsupported backend", "Write `cloud { … }` instead.", block.range)
        return Backend(block.labels[0] if block.labels else "cloud", block.body, block.range)
    return None


def read_requirements(
    files: Sequence[Body], host_of: HostOf, diagnostics: Diagnostics
) -> dict[str, RequiredProvider]:
    """By local name. Also checks whatever else the `terraform` blocks hold."""
    blocks = []
    for body in _settings(files):
        with diagnostics.catching():
            content = body.content(("required_version", "experiments", "language"), _BLOCKS)
            blocks += [block for block in content.blocks if block.type == "required_providers"]
            _check_language(content.attributes)
    requirements = {}
    with diagnostics.catching():
        at_most_one([block for block in blocks if not _in_override(block)], "required_providers")
        for block in blocks:
            for name, attribute in block.body.just_attributes().items():
                with diagnostics.catching():
                    requirements[name] = _read_requirement(attribute, host_of, diagnostics)
    return requirements


def read_provider_metas(files: Sequence[Body]) -> dict[str, Block]:
    """By the provider's local name."""
    metas: dict[str, Block] = {}
    for body in _settings(files):
        for block in body.partial((), {"provider_meta": ("provider",)})[0].blocks:
            name = block.labels[0]
            check_provider_name(name, block.range)
            if name in metas and not _in_override(block):
                detail = f"There is already one for {name} at {metas[name].range}. Merge the two."
                raise error("Duplicate provider_meta block", detail, block.range)
            for attribute in block.body.just_attributes().values():
                evaluate(attribute.expression)  # Only constants are allowed.
            metas.setdefault(name, block)
    return metas


def _check_language(attributes: dict[str, Attribute]) -> None:
    if experiments := attributes.get("experiments"):
        detail = "Ordino has no language experiments. Remove this argument."
        raise error("Module uses experimental features", detail, experiments.range)
    if (language := attributes.get("language")) and as_keyword(language.expression) != "TF2021":
        detail = "The only edition is TF2021, without quotes. It is also the default."
        raise error("Unsupported language edition", detail, language.range)


def _read_requirement(
    attribute: Attribute, host_of: HostOf, diagnostics: Diagnostics
) -> RequiredProvider:
    name = attribute.name
    check_provider_name(name, attribute.name_range)
    pairs = as_mapping(attribute.expression)
    entries = {"version": attribute.expression} if pairs is None else {}
    for key, value in pairs or ():
        if (setting := text(key)) not in _REQUIREMENT_KEYS:
            detail = (
                "A requirement has only source, version and configuration_aliases; settings go "
                f"in a provider block.{did_you_mean(setting, _REQUIREMENT_KEYS)}"
            )
            raise error("Invalid required_providers object", detail, key.range)
        entries[setting] = value

    aliases = []
    if "configuration_aliases" in entries:
        for entry in listed(entries["configuration_aliases"]):
            aliases.append(read_provider_name(entry, diagnostics))
            if aliases[-1].name != name:
                detail = f"An alias of this provider is written {name}.ALIAS."
                raise error("Invalid configuration_aliases value", detail, entry.range)
    source, version = entries.get("source"), entries.get("version")
    return RequiredProvider(
        _read_source(source, host_of) if source else implied_source(name, host_of),
        read_constraint(version, of_provider=True) if version else None,
        tuple(aliases),
    )


def implied_source(name: str, host_of: HostOf) -> ProviderSource:
    """What a local name stands for when no requirement gives it a source."""
    name = name.lower()
    if name == BUILT_IN.type:
        return BUILT_IN
    return ProviderSource(host_of("hashicorp", name), "hashicorp", name)


def _read_source(expression: Expression, host_of: HostOf) -> ProviderSource:
    match = _SOURCE.fullmatch(text(expression).lower())
    if not match:
        detail = 'A source is NAMESPACE/TYPE or HOST/NAMESPACE/TYPE, such as "hashicorp/aws".'
        raise error("Invalid provider source string", detail, expression.range)
    host, namespace, kind = match[1], match[2] or "hashicorp", match[3]
    if kind.startswith("terraform-"):
        short = kind.removeprefix("terraform-").removeprefix("provider-")
        detail = f'A source leaves out the repository\'s prefix. Write "{namespace}/{short}".'
        raise error("Invalid provider type", detail, expression.range)
    host = host.removesuffix(":443") if host else host_of(namespace, kind)
    return ProviderSource(host, namespace, kind)
