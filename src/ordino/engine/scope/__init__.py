"""Expansion, and lazy evaluation of variables, locals, outputs and instances."""

from ordino.engine.scope.conditions import Checked, judge
from ordino.engine.scope.expansion import Expansion, UnknownExpansion
from ordino.engine.scope.interface import store_output
from ordino.engine.scope.memo import UpstreamError
from ordino.engine.scope.module_functions import FunctionProviders
from ordino.engine.scope.scope import Inputs, NamedValues, Scope
from ordino.engine.scope.validation_scope import ValidationScope

__all__ = [
    "Checked",
    "Expansion",
    "FunctionProviders",
    "Inputs",
    "NamedValues",
    "Scope",
    "UnknownExpansion",
    "UpstreamError",
    "ValidationScope",
    "judge",
    "store_output",
]
