"""The flags that several commands share, and what they ask of a plan."""

from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path

import click

from ordino.base.addresses import Mode, Target, parse_instance, parse_target
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.durations import parse_seconds
from ordino.cli.console import Console, Flags
from ordino.cli.parsing import F, given_flags, setting, switch, together
from ordino.engine.changes import PlanMode, PlanOptions
from ordino.language.hcl import read_source
from ordino.operations.plan.request import Request
from ordino.operations.project_settings import OrderMode


def _duration(text: str | float) -> float:
    if isinstance(text, float):
        return text
    if (seconds := parse_seconds(text)) is None:
        raise click.BadParameter("Write a duration with its unit, such as 30s or 2m.")
    return seconds


no_color = switch("-no-color", "Print no colour, even to a terminal.")
variables = together(
    setting("-var", "NAME=VALUE", "Set a variable.", multiple=True),
    setting("-var-file", "FILE", "Set variables from a file.", multiple=True),
)


def _messages(*, hidden: bool) -> Callable[[F], F]:
    """OpenTofu takes these for every command, so wrappers pass them to all."""
    return together(
        switch("-concise", "Show no progress.", hidden=hidden),
        switch("-compact-warnings", "Show only the titles of warnings.", hidden=hidden),
        switch(
            "-consolidate-warnings",
            "Show each of several like warnings.",
            default=True,
            hidden=hidden,
        ),
        switch("-consolidate-errors", "Show only the first of like errors.", hidden=hidden),
        setting(
            "-deprecation",
            "module:all|local|none",
            "Which modules' deprecated variables and outputs to warn of.",
            type=click.Choice(["module:all", "module:local", "module:none"]),
            hidden=hidden,
        ),
        no_color,
    )


messages = _messages(hidden=True)
show_sensitive = switch("-show-sensitive", "Print sensitive values in the clear.")
state_file = setting("-state", "FILE", "Use this state file, not the backend's.")
locking = together(
    switch("-lock", "Do not lock the state. Unsafe if anyone else may be at work.", default=True),
    setting("-lock-timeout", "TIME", "Wait this long for the lock.", type=_duration, default=0.0),
    # Ordino never holds a remote workspace's version against its own.
    switch("-ignore-remote-version", "", hidden=True),
)
state_writing = together(
    state_file,
    setting("-state-out", "FILE", "Write the state to this file."),
    setting("-backup", "FILE", "Keep the state as it was in this file; - for nowhere."),
)
destroying = switch("-destroy", "Plan to destroy every object.")
verbose = switch("-verbose", "Show every cause and cure of a hazard, and below a diff the order.")
targeting = together(
    setting("-target", "ADDRESS", "Take only this, and what it depends on.", multiple=True),
    setting("-exclude", "ADDRESS", "Leave out this, and what depends on it.", multiple=True),
    setting("-target-file", "FILE", "Addresses for -target, one to a line.", multiple=True),
    setting("-exclude-file", "FILE", "Addresses for -exclude, one to a line.", multiple=True),
)
running = together(
    variables,
    setting(
        "-parallelism",
        "N",
        "Work on at most this many objects at once. The default is 10.",
        type=click.IntRange(min=1),
        default=10,
    ),
    switch("-input", "Never ask: fail if a variable has no value.", default=True),
    locking,
    _messages(hidden=False),
)
planning = together(
    switch("-refresh-only", "Only bring the state up to date with the real objects."),
    switch("-refresh", "Trust the state, and do not read the real objects first.", default=True),
    setting("-replace", "ADDRESS", "Replace this instance even if it is unchanged.", multiple=True),
    targeting,
    setting(
        "-order",
        "safe|terraform",
        "With terraform, do exactly what Terraform or OpenTofu would. The default is safe.",
        type=click.Choice([mode.value for mode in OrderMode]),
    ),
    setting(
        "-allow-hazard",
        "CODE[:ADDRESS]",
        "Go ahead in spite of this hazard; `all` allows every one.",
        multiple=True,
    ),
    verbose,
    running,
)
test_directory = setting(
    "-test-directory", "DIR", "Where the test files are. The default is tests.", default="tests"
)
json_events = switch("-json", "Print Terraform's stream of JSON events, one to a line.")
timings = switch("-timings", "At the end, show where the time went.")
auto_approve = switch("-auto-approve", "Do not ask for approval.")
_SHAPING = (
    "destroy",
    "refresh_only",
    "refresh",
    "replace",
    "target",
    "exclude",
    "target_file",
    "exclude_file",
    "var",
    "var_file",
)
_REFRESH_ONLY = {
    "destroy": False,
    "refresh_only": True,
    "refresh": True,
    "replace": (),
    "target": (),
    "exclude": (),
    "order": "terraform",
    "allow_hazard": (),
}


def request(console: Console, *, allows_rounds: bool = True) -> Request:
    flags, options = console.flags, _options(console.flags)
    if flags.get("target_file") and not options.targets:
        detail = "-target-file names no address. As in OpenTofu, every object is then planned."
        console.diagnostics.warn("No targets", detail)
    return Request(
        options=options,
        variables=console.project.variable_arguments,
        order_mode=OrderMode(flags["order"]) if flags["order"] else None,
        allowed=flags["allow_hazard"],
        allows_rounds=allows_rounds,
        ask=console.ask_variable if console.can_ask else None,
    )


def refresh_request(console: Console) -> Request:
    """A request to refresh, for a command that has only some of the flags that shape a plan."""
    console.flags = {**_REFRESH_ONLY, **console.flags}
    return request(console)


def refuse_planning_flags(*, but: Collection[str] = ()) -> None:
    if given := [name for name in given_flags() if name in _SHAPING and name not in but]:
        flag = given[0].replace("_", "-")
        detail = f"-{flag} shapes a plan, and a saved plan is final. Give it to `ordino plan`."
        raise error("Can't set planning options with a saved plan", detail)


def _options(flags: Flags) -> PlanOptions:
    given = {name for name in _SHAPING if bool(flags.get(name)) != (name == "refresh")}
    for pair in (
        ("destroy", "refresh_only"),
        ("refresh_only", "refresh"),
        ("replace", "destroy"),
        ("replace", "refresh_only"),
        *product(("target", "target_file"), ("exclude", "exclude_file")),
    ):
        if given.issuperset(pair):
            first, second = (
                "-refresh=false" if n == "refresh" else f"-{n.replace('_', '-')}" for n in pair
            )
            raise error("Incompatible plan options", f"Give {first} or {second}, not both.")
    mode = PlanMode.REFRESH_ONLY if flags["refresh_only"] else PlanMode.NORMAL
    options = PlanOptions(
        mode=PlanMode.DESTROY if flags["destroy"] else mode,
        refresh=flags["refresh"],
        targets=_targets(flags, "target"),
        excludes=_targets(flags, "exclude"),
        replace=tuple(map(parse_instance, flags["replace"])),
    )
    for instance in options.replace:
        if instance.resource.mode is not Mode.MANAGED:
            raise error("Invalid force-replace address", f"{instance} is read, and never replaced.")
    return options


def _targets(flags: Flags, name: str) -> tuple[Target, ...]:
    targets = [*map(parse_target, flags[name])]
    for file in flags.get(f"{name}_file", ()):
        for number, line in enumerate(read_source(Path(file), file).text.splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    targets.append(parse_target(line.strip()))
                except DiagnosticError as failure:
                    first = failure.diagnostics[0]
                    raise error(first.summary, f"{file}:{number}: {first.detail}") from None
    return tuple(targets)


def at_most_one(*names: str) -> None:
    flags = click.get_current_context().params
    given = [f"-{name.replace('_', '-')}" for name in names if flags[name]]
    if len(given) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(given)}.")
