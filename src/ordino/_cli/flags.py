"""The flags that several commands share, and what they ask of a plan."""

import re
from collections.abc import Collection
from typing import Literal

import click

from ordino._addresses import Mode, parse_instance, parse_target
from ordino._changes import PlanMode, PlanOptions
from ordino._cli.console import Console, Flags
from ordino._cli.parsing import given_flags, setting, switch, together
from ordino._diagnostics import error
from ordino._hazards import Rounds
from ordino._workflow import OrderMode, Request, VariableArguments

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")


def _duration(text: str | float) -> float:
    if isinstance(text, float) or text == "0":
        return float(text)
    if not text or _SPAN.sub("", text):
        raise click.BadParameter("Write a duration with its unit, such as 30s or 2m.")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _SPAN.findall(text))


no_color = switch("-no-color", "Print no colour, even to a terminal.")
state_file = setting("-state", "FILE", "Use this state file, not the backend's.")
locking = together(
    switch("-lock", "Do not lock the state. Unsafe if anyone else may be at work.", default=True),
    setting("-lock-timeout", "TIME", "Wait this long for the lock.", type=_duration, default=0.0),
)
state_writing = together(
    state_file,
    setting("-state-out", "FILE", "Write the state to this file."),
    setting("-backup", "FILE", "Keep the state as it was in this file; - for nowhere."),
)
destroying = switch("-destroy", "Plan to destroy every object.")
running = together(
    setting("-var", "NAME=VALUE", "Set a variable.", multiple=True),
    setting("-var-file", "FILE", "Set variables from a file.", multiple=True),
    setting(
        "-parallelism",
        "N",
        "Work on at most this many objects at once. The default is 10.",
        type=click.IntRange(min=1),
        default=10,
    ),
    switch("-input", "Never ask: fail if a variable has no value.", default=True),
    switch("-concise", "Show no progress."),
    switch("-compact-warnings", "Show only the titles of warnings."),
    locking,
    no_color,
)
planning = together(
    switch("-refresh-only", "Only bring the state up to date with the real objects."),
    switch("-refresh", "Trust the state, and do not read the real objects first.", default=True),
    setting("-replace", "ADDRESS", "Replace this instance even if it is unchanged.", multiple=True),
    setting("-target", "ADDRESS", "Plan only this, and what it depends on.", multiple=True),
    setting("-exclude", "ADDRESS", "Leave out this, and what depends on it.", multiple=True),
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
    running,
)
_SHAPING = ("destroy", "refresh_only", "refresh", "replace", "target", "exclude", "var", "var_file")


def request(console: Console, rounds: Rounds = Rounds.IN_ONE_APPLY) -> Request:
    flags = console.flags
    return Request(
        options=_options(flags),
        variables=variable_arguments(flags),
        order_mode=OrderMode(flags["order"]) if flags["order"] else None,
        allowed=flags["allow_hazard"],
        rounds=rounds,
        ask=console.ask_variable if console.can_ask else None,
    )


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
        ("target", "exclude"),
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
        targets=tuple(map(parse_target, flags["target"])),
        excludes=tuple(map(parse_target, flags["exclude"])),
        replace=tuple(map(parse_instance, flags["replace"])),
    )
    for instance in options.replace:
        if instance.resource.mode is not Mode.MANAGED:
            raise error("Invalid force-replace address", f"{instance} is read, and never replaced.")
    return options


def variable_arguments(flags: Flags) -> VariableArguments:
    """The later one wins, whether it is a -var or a -var-file."""
    kinds: dict[str, Literal["var", "var-file"]] = {"var": "var", "var_file": "var-file"}
    values = {name: iter(flags[name]) for name in kinds}
    return [(kinds[name], next(values[name])) for name in given_flags() if name in kinds]


def at_most_one(*names: str) -> None:
    given = [f"-{name}" for name in names if click.get_current_context().params[name]]
    if len(given) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(given)}.")
