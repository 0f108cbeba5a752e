"""A client library that is imported only once a backend talks to its service."""

from importlib import import_module
from typing import Any

from ordino.base.diagnostics import error


def require(module: str, extra: str, user: str) -> None:
    """Import a module that only an extra installs. `user` is like "The gcs backend"."""
    try:
        import_module(module)
    except ImportError:
        detail = f"{user} needs {module}. Install it with: pip install 'ordino[{extra}]'"
        raise error("Missing library", detail) from None


class LazyModule:
    """Stands in for a module at run time, while the type checker sees the real one.

    It imports on the first use of an attribute. `importlib.util.LazyLoader` would not do: it looks
    for the module at once, and an optional one may not be installed.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)
