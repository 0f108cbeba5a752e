"""A child process that Ctrl-C does not reach, and that on Linux cannot outlive us."""

import os
import signal
import sys
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1


def tie_to_us() -> Callable[[], None]:
    """For `preexec_fn`. The settings survive every exec."""
    import ctypes

    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    parent, kill = os.getpid(), ctypes.c_ulong(signal.SIGKILL)

    def set_up() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if prctl:
            prctl(_PR_SET_PDEATHSIG, kill)
        if os.getppid() != parent:  # we died before it could ask to follow us
            os._exit(1)

    return set_up
