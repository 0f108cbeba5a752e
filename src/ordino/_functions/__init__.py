"""The language's built-in functions.

`calling` turns an annotated Python function into one that the language can call, `registry` finds
them by name, and the other modules are a family of functions each, or a helper of one.
"""

from ordino._functions.calling import Environment
from ordino._functions.registry import library

__all__ = ["Environment", "library"]
