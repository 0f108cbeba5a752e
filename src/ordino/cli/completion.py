"""Shell completion by `complete -C`, the way in which Terraform and OpenTofu are set up too."""

import shutil
import sys
from pathlib import Path
from shlex import quote

import click
from click.shell_completion import ShellComplete, split_arg_string

_PREPARATION = {".bashrc": [], ".zshrc": ["autoload -U +X bashcompinit && bashcompinit"]}


def completions(program: click.Command, line: str) -> list[str]:
    """For the last word of a line. Where there are none, the shell offers file names."""
    words = split_arg_string(line)[1:]
    last = words.pop() if words and not line[-1].isspace() else ""
    if "=" in last:
        return []
    commands = [word for word in words if not word.startswith("-")]
    try:
        found = ShellComplete(program, {}, "ordino", "").get_completions(commands, last)
    except click.ClickException:
        return []
    return [item.value for item in found if item.type == "plain"]


def set_up(*, is_wanted: bool) -> None:
    program = Path(shutil.which(sys.argv[0]) or "ordino")
    command = f"complete -o default -C {quote(str(program.absolute()))} ordino"
    profiles = [path for name in _PREPARATION if (path := Path.home() / name).exists()]
    if not profiles:
        raise click.ClickException(
            f"There is no ~/.bashrc or ~/.zshrc. The line for your shell's profile is: {command}"
        )
    for profile in profiles:
        try:
            lines = profile.read_bytes().splitlines(keepends=True)
            kept = [line for line in lines if line.strip() != command.encode()]
            if is_wanted and kept == lines:
                with profile.open("a", encoding="utf-8") as file:
                    print("", *_PREPARATION[profile.name], command, sep="\n", file=file)
            elif not is_wanted and kept != lines:
                profile.write_bytes(b"".join(kept))
        except OSError as failure:
            raise click.ClickException(f"Cannot edit {profile}: {failure.strerror}.") from None
        click.echo(f"Completion is {'on' if is_wanted else 'off'} in {profile}, for new shells.")
