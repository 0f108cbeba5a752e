"""The commands of `scripts/facts`."""

import asyncio
from collections import Counter
from pathlib import Path

import click

from scripts.derive_facts import coverage
from scripts.derive_facts.agreement import agreement
from scripts.derive_facts.names import wrong_names
from scripts.derive_facts.providers import Release, releases
from scripts.derive_facts.rules import rules_for, subjects_of
from scripts.derive_facts.session import schemas_of
from scripts.derive_facts.writing import write

_providers = click.argument(
    "providers",
    metavar="[PROVIDER]...",
    nargs=-1,
    type=click.Choice(list(releases())),
    callback=lambda _, __, names: [releases()[name] for name in names or releases()],
)


@click.group()
def facts() -> None:
    """Derives the built-in facts and checks them. With no PROVIDER, for all of providers.toml."""


@facts.command()
@_providers
def derive(providers: list[Release]) -> None:
    """Write the derived facts."""
    for release in providers:
        subjects = asyncio.run(subjects_of(release))
        print(f"{release}: {write(release, rules_for(release), subjects)} of {len(subjects)} types")


@facts.command("agreement")
@_providers
def agreement_(providers: list[Release]) -> None:
    """Compare each rule with the curated entries."""
    for release in providers:
        subjects = asyncio.run(subjects_of(release))
        print(release, *agreement(rules_for(release), subjects), sep="\n")


@facts.command()
@_providers
def check(providers: list[Release]) -> None:
    """Fail if a fact has a name that the provider's schema lacks."""
    wrong = [
        name
        for release in providers
        for name in wrong_names(release.name, asyncio.run(schemas_of(release)))
    ]
    if wrong:
        raise click.ClickException("\n  ".join(["These are not in the schemas:", *wrong]))
    print(f"Every name is in the schemas of {len(providers)} providers.")


@facts.command()
@_providers
def types(providers: list[Release]) -> None:
    """Print the share of each provider's types that has facts."""
    print(coverage.HEAD)
    for release in providers:
        if schemas := asyncio.run(schemas_of(release)):
            print(coverage.row(f"{release.name} {release.version}", schemas))


@facts.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def blocks(folders: list[Path]) -> None:
    """Print the share of the resource blocks under each folder that has facts."""
    counts = {folder.name: coverage.blocks_in(folder) for folder in folders}
    print(coverage.HEAD)
    for title, count in (*counts.items(), ("all", sum(counts.values(), Counter()))):
        print(coverage.row(title, list(count.elements())))


facts(prog_name="scripts/facts")
