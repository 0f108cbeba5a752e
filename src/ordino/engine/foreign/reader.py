"""From the bytes of a file to a plan, or to an error that says what the file is."""

from collections.abc import Callable

from ordino.base.addresses import ModulePath
from ordino.base.dialect import TERRAFORM, Dialect
from ordino.base.root import Root
from ordino.engine.foreign.failed_plan import with_cause
from ordino.engine.foreign.foreign_plan import ForeignPlan, UnfamiliarError, damaged, unknown_format
from ordino.engine.foreign.recognition import is_archive, shown_plan
from ordino.external.state import State
from ordino.language.config import Configuration, ModuleCall


def read_foreign(
    root: Root,
    data: bytes,
    name: str,
    locate: Callable[[ModulePath, ModuleCall], str] | None = None,
    *,
    read_state: Callable[[Configuration], State | None] | None = None,
    assumed: Dialect = TERRAFORM,
) -> ForeignPlan:
    """A saved plan, or what `show -json` prints of one. `name` is for messages.

    A saved plan is complete, and the other arguments serve only the JSON, whose configuration is
    read from `root`. `locate` finds its modules, by default where `init` put them.
    `read_state` gives its state, if there is one. `assumed` is the tool that wrote it, where the
    JSON does not show that.
    """
    # Each reader is imported on first use, so that `is_foreign` costs nothing at start-up.
    try:
        if is_archive(data):
            from ordino.engine.foreign.binary_plan import read_saved

            foreign = read_saved(root, data, name)
        else:
            from ordino.engine.foreign.json_plan import read_shown

            foreign = read_shown(root, shown_plan(data, name), name, locate, read_state, assumed)
    except UnfamiliarError as problem:
        raise unknown_format(name, str(problem)) from None
    except ValueError as problem:
        raise damaged(name, str(problem)) from None
    except RecursionError:
        raise damaged(name, "a value in it is nested too deeply") from None
    return with_cause(foreign) if foreign.plan.errored else foreign
