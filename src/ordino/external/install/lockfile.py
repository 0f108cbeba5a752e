"""`.terraform.lock.hcl`, read and written as Terraform and OpenTofu do."""

import re
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ordino.base.addresses import BUILT_IN, ProviderSource, quote
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, error
from ordino.base.dialect import Dialect
from ordino.base.versions import Version, canonical, parse_version, selects
from ordino.language.hcl import (
    Attribute,
    Block,
    Expression,
    as_list,
    evaluate,
    parse_file,
    read_source,
)
from ordino.language.values import STRING

Requirements = Mapping[ProviderSource, Sequence[str]]
"""The version constraints on each provider."""


class Lock(Struct, frozen=True):
    version: Version
    constraints: str = ""
    hashes: frozenset[str] = frozenset()

    def accepts(self, *hashes: str) -> bool:
        """Whether it allows a package with these hashes. A lock that records none allows any."""
        recorded = {found for found in self.hashes if found.startswith(("h1:", "zh:"))}
        return not recorded or not recorded.isdisjoint(hashes)


def _invalid(detail: str, subject: Range) -> DiagnosticError:
    cure = "Restore the file from version control, or delete it and run:\n  ordino init"
    return error("Invalid dependency lock file", f"{detail} {cure}", subject)


def _text(expression: Expression) -> str:
    value = evaluate(expression)
    if value.type is not STRING or value.is_null:
        raise _invalid("This must be a string.", expression.range)
    return str(value.data)


def _hashes(attribute: Attribute) -> frozenset[str]:
    listed = as_list(attribute.expression)
    hashes = frozenset(map(_text, listed or ()))
    if listed is None or not all(":" in found for found in hashes):
        raise _invalid('This must be a list of hashes such as "h1:…".', attribute.range)
    return hashes


def _lock(block: Block) -> Lock:
    given = block.body.content(("version", "constraints", "hashes"), {}).attributes
    if "version" not in given:
        raise _invalid("This entry has no version.", block.range)
    try:
        version = parse_version(_text(given["version"].expression))
    except ValueError as failure:
        raise _invalid(f"{failure}.", given["version"].range) from None
    constraints = _text(given["constraints"].expression) if "constraints" in given else ""
    return Lock(
        version, constraints, _hashes(given["hashes"]) if "hashes" in given else frozenset()
    )


def read_locks(lock_file: Path) -> dict[ProviderSource, Lock]:
    if not lock_file.exists():
        return {}
    body = parse_file(read_source(lock_file, str(lock_file)))
    locks: dict[ProviderSource, Lock] = {}
    # The format reserves `module` blocks, which mean nothing yet.
    for block in body.content((), {"provider": ["source"], "module": ["path"]}).blocks:
        if block.type != "provider":
            continue
        address = re.fullmatch(r"(\w[\w.:-]*)/([\w-]+)/([\w-]+)", block.labels[0])
        if not address:
            raise _invalid("A provider is named here as host/namespace/type.", block.range)
        source = ProviderSource(*address.groups())
        if source in locks:
            raise _invalid(f"There are two entries for {source}.", block.range)
        locks[source] = _lock(block)
    return locks


def lock_text(locks: Mapping[ProviderSource, Lock], dialect: Dialect) -> str:
    # That tool's own header, so that the bytes do not depend on which tool wrote them.
    lines = [
        f'# This file is maintained automatically by "{dialect.program} init".',
        "# Manual edits may be lost in future updates.",
    ]
    for source, lock in sorted(locks.items()):
        lines += ["", f'provider "{source}" {{']
        if lock.constraints:
            lines += [f'  version     = "{lock.version}"', f'  constraints = "{lock.constraints}"']
        else:
            lines += [f'  version = "{lock.version}"']
        if lock.hashes:
            lines += ["  hashes = [", *(f"    {quote(h)}," for h in sorted(lock.hashes)), "  ]"]
        lines.append("}")
    return "\n".join(lines) + "\n"


def locked_providers(lock_file: Path) -> dict[ProviderSource, str]:
    return {source: str(lock.version) for source, lock in read_locks(lock_file).items()}


def needs_plugin(source: ProviderSource, constraints: Sequence[str]) -> bool:
    """Whether the requirement is for a plugin. Raises if nothing could ever meet it."""
    try:
        wanted = canonical(constraints)
    except ValueError as failure:
        raise error("Invalid version constraint", f"For {source}: {failure}.") from None
    if (source.host, source.namespace) != (BUILT_IN.host, BUILT_IN.namespace):
        return True
    if source != BUILT_IN:
        detail = f"There is no {source}. The only built-in provider is {BUILT_IN}."
        raise error("Invalid dependency on built-in provider", detail)
    if wanted:
        detail = f"{source} has no versions. Remove its version constraint."
        raise error("Invalid dependency on built-in provider", detail)
    return False


def check_version(source: ProviderSource, constraints: Sequence[str], lock: Lock) -> None:
    if not selects(constraints, lock.version):
        raise error(
            "Inconsistent dependency lock file",
            f"The lock file selects {source} {lock.version}, but the configuration asks for "
            f'"{canonical(constraints)}". To select another version, run:\n  ordino init -upgrade',
        )


def check_locked(
    requirements: Requirements, lock_file: Path, overridden: Container[ProviderSource] = ()
) -> None:
    """Raises unless the lock file selects a fitting version of every provider."""
    locks = read_locks(lock_file)
    diagnostics = Diagnostics()
    for source, constraints in sorted(requirements.items()):
        with diagnostics.catching():
            if not needs_plugin(source, constraints) or source in overridden:
                continue
            if source not in locks:
                raise error(
                    "Inconsistent dependency lock file",
                    f"The provider {source} is needed, but {lock_file} selects no version of "
                    "it. To install it, run:\n  ordino init",
                )
            check_version(source, constraints, locks[source])
    diagnostics.raise_errors()
