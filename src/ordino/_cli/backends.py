"""The backend's part of `ordino init`"""

from ordino._cli.console import Console
from ordino._cli.parsing import setting, switch, together
from ordino._report import plain
from ordino._workflow.backend_setup import BackendOptions, set_up_backend

backend_flags = together(
    setting(
        "-backend-config",
        "NAME=VALUE|FILE",
        "Add a setting to the backend block, or all those in a file.",
        multiple=True,
    ),
    switch("-reconfigure", "Use a changed backend as it is, and copy no state."),
    switch("-migrate-state", "Copy the state from the old backend to the changed one."),
    switch("-force-copy", "The same as -migrate-state, without any question."),
)


def init_backend(console: Console) -> None:
    flags = console.flags
    if not flags["backend"]:
        return
    options = BackendOptions(
        config=flags["backend_config"],
        reconfigure=flags["reconfigure"],
        migrate=flags["migrate_state"],
        force_copy=flags["force_copy"],
        lock=flags["lock"],
        lock_timeout=flags["lock_timeout"],
        ask=console.ask if console.can_ask else None,
    )
    if console.project.backend_block:
        console.print(console.style.bold("Initializing the backend..."))
    set_up_backend(console.project, options, lambda line: console.print(plain(line)))
