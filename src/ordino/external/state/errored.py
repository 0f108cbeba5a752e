"""`errored.tfstate`: the state that a backend would not take, where Terraform leaves it too."""

import time
from contextlib import suppress

from ordino.base.root import Root
from ordino.base.system.private_files import replace_file


def write_errored_state(root: Root, data: bytes) -> str:
    """Returns a paragraph for the failure to save."""
    path = root.path("errored.tfstate")
    try:
        with suppress(FileNotFoundError):  # An earlier one may be all that is left of another run.
            path.rename(f"{path}.{time.time_ns()}.backup")
        replace_file(path, data)
    except OSError as failure:
        return f"\n\nNor could {path} be written: {failure.strerror or failure}."
    return (
        f"\n\nThe whole state, with its secrets, is also in {path}. If this directory will not"
        " last, as on a CI runner, keep that file. Before any other apply, store it with:"
        f"\n\n  ordino state push {path}"
    )
