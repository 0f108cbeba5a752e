"""Expansion, and lazy evaluation of variables, locals, outputs and instances."""

from ordino._scope.blind import BlindScope
from ordino._scope.conditions import Checked
from ordino._scope.expansion import Expansion, UnknownExpansion
from ordino._scope.functions import FunctionProviders
from ordino._scope.memo import UpstreamError
from ordino._scope.scope import Inputs, Scope, store_output

__all__ = [
    "BlindScope",
    "Checked",
    "Expansion",
    "FunctionProviders",
    "Inputs",
    "Scope",
    "UnknownExpansion",
    "UpstreamError",
    "store_output",
]
