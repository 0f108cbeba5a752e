"""The language's built-in functions.

`calling` turns an annotated Python function into one that the language can call, `registry` finds
them by name, and the other modules are a family of functions each, or a helper of one.
"""

from ordino.language.functions.calling import Environment
from ordino.language.functions.catalog import library

__all__ = ["Environment", "library"]
