"""`ordino providers`, with `lock`, `mirror` and `schema`"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click
import msgspec

from ordino.base.addresses import ModulePath, ProviderSource
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.download_progress import Downloads
from ordino.cli.parsing import Group, refused, setting, switch
from ordino.operations.init.installation import (
    lock_providers,
    mirror_providers,
    provider_schemas,
    required_providers,
)
from ordino.output.style import plain, tree_lines


@click.group(cls=Group, invoke_without_command=True)
@shared.test_directory
@shared.variables
@shared.messages
@click.pass_context
def providers(ctx: click.Context, /, **flags: Any) -> int:
    """Show which modules need which providers."""
    if ctx.invoked_subcommand:
        return 0
    with Console(flags) as console:
        needs, stored = required_providers(console.project, flags["test_directory"])
        console.print("\nProviders required by configuration:\n.")
        console.print("".join(f"{plain(line)}\n" for line in _tree(needs, ())))
        if stored:
            console.print("Providers required by state:\n")
            for source in stored:
                console.print(plain(f"    provider[{source}]\n"))
    return console.status


def _tree(
    needs: Mapping[ModulePath, Mapping[ProviderSource, str]], path: ModulePath
) -> Iterator[str]:
    branches = [[f"provider[{s}] {wanted}".rstrip()] for s, wanted in sorted(needs[path].items())]
    children = sorted(inner for inner in needs if inner and inner[:-1] == path)
    branches += [[f"module.{child[-1]}", *_tree(needs, child)] for child in children]
    return tree_lines(branches)


def _platform(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+_[a-z0-9]+", text):
        raise click.BadParameter("Write a platform as OS_ARCH, such as darwin_arm64.")
    return text


_platforms = setting(
    "-platform", "OS_ARCH", "The default is this machine's.", type=_platform, multiple=True
)


@providers.command()
@_platforms
@setting("-fs-mirror", "DIR", "Take the packages from this directory, not their registries.")
@setting("-net-mirror", "URL", "Take the packages from this mirror, not their registries.")
@refused("-enable-plugin-cache", "To lock what is in the cache, give its path as -fs-mirror.")
@shared.test_directory
@shared.variables
@shared.messages
@click.argument("names", metavar="[PROVIDER]...", nargs=-1)
def lock(names: tuple[str, ...], **flags: Any) -> int:
    """Record providers' checksums for several platforms in the lock file."""
    if flags["fs_mirror"] and flags["net_mirror"]:
        raise click.UsageError("Give -fs-mirror or -net-mirror, not both.")
    if flags["net_mirror"] and not flags["net_mirror"].startswith("https://"):
        raise click.UsageError("The URL of -net-mirror must start with https://.")
    with Console(flags) as console:
        with Downloads(console) as view:
            has_changed = lock_providers(
                console.project,
                names,
                platforms=flags["platform"],
                fs_mirror=flags["fs_mirror"],
                net_mirror=flags["net_mirror"],
                test_directory=flags["test_directory"],
                say=view.say,
                progress=view.progress,
            )
        success = console.style.bold(console.style.green("Success!"))
        outcome = "has updated the lock file" if has_changed else "found no checksum to add"
        console.print(f"\n{success} Ordino {outcome}.")
    return console.status


@providers.command()
@switch("-json", "Required: JSON is the only form.")
@shared.variables
@shared.messages
def schema(**flags: Any) -> int:
    """Print the schemas of the configuration's providers."""
    if not flags["json"]:
        raise click.UsageError("providers schema needs the -json flag.")
    with Console(flags, is_data=True) as console:
        document: dict[str, Any] = {"format_version": "1.0"}
        if schemas := provider_schemas(console.project):
            document["provider_schemas"] = schemas
        console.print(msgspec.json.encode(document))
    return console.status


@providers.command()
@_platforms
@switch("-lock-file", "Take the newest versions allowed, not the locked ones.", default=True)
@shared.variables
@shared.messages
@click.argument("directory", type=Path)
def mirror(directory: Path, **flags: Any) -> int:
    """Copy the configuration's providers from their registries into a mirror."""
    with Console(flags) as console, Downloads(console) as view:
        mirror_providers(
            console.project,
            directory,
            uses_lock_file=flags["lock_file"],
            platforms=flags["platform"],
            say=view.say,
            progress=view.progress,
        )
    return console.status
