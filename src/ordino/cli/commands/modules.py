"""`ordino modules`"""

from collections.abc import Iterator, Mapping
from typing import Any

import click
import msgspec

from ordino.base.addresses import ModulePath
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.operations.init.installation import CalledModule, called_modules
from ordino.output.style import plain, tree_lines


@click.command(cls=Command)
@switch("-json", "Print Terraform's JSON form.")
@shared.variables
@shared.messages
def modules(**flags: Any) -> int:
    """List the modules that the configuration calls, with their sources and versions."""
    with Console(flags, is_data=True) as console:
        called = called_modules(console.project)
        if flags["json"]:
            listed = [
                {"key": path[-1], "source": module.source, "version": module.version}
                for path, module in called.items()
            ]
            console.print(msgspec.json.encode({"format_version": "1.0", "modules": listed}))
        elif called:
            console.print("\nModules declared by configuration:\n.")
            console.print("".join(f"{plain(line)}\n" for line in _tree(called, ())))
        else:
            console.print("No modules found in configuration.")
    return console.status


def _tree(called: Mapping[ModulePath, CalledModule], parent: ModulePath) -> Iterator[str]:
    def heading(path: ModulePath) -> str:
        source, version, constraint = called[path]
        wanted = f" ({constraint})" if constraint not in ("", version) else ""
        return f'"{path[-1]}"[{source}] {version}'.rstrip() + wanted

    return tree_lines([[heading(p), *_tree(called, p)] for p in called if p[:-1] == parent])
