"""What a `for` expression is computed from, so that its result can serve the next instance too.

[for s in var.subnets : cidrhost(s.cidr, 1)]              from var.subnets
[for s in var.subnets : cidrhost(s.cidr, count.index)]    differs for each instance
"""

from collections.abc import Sequence
from functools import lru_cache

from ordino.base.diagnostics import DiagnosticError
from ordino.language.hcl.analysis import Attr, Traversal, called_names, traversals
from ordino.language.hcl.context import Context
from ordino.language.hcl.nodes import For
from ordino.language.values import Value

_PART_OF_THE_LANGUAGE = {"try", "can"}


def shared_inputs(node: For, context: Context) -> Sequence[Value] | None:
    """None unless it may be asked for again, and would give the same for the same inputs."""
    if not context.added:
        return None
    references, functions = _uses(node)
    if any(each.root in names for names in context.added for each in references):
        return None
    for name in functions:
        if not (name in context.functions and context.functions[name].is_repeatable):
            return None
    try:
        return [_first_value(each, context) for each in references]
    except DiagnosticError:  # The loop reports it, if it gets that far.
        return None


@lru_cache(maxsize=4096)
def _uses(node: For) -> tuple[list[Traversal], set[str]]:
    return list(traversals(node)), called_names(node) - _PART_OF_THE_LANGUAGE


def _first_value(reference: Traversal, context: Context) -> Value:
    where = reference.range
    found = context.lookup(reference.root, where)
    for step in reference.steps:
        if isinstance(found, Value):
            break
        if isinstance(step, Attr):
            found = found.attribute(step.name, where)
        else:
            found = found.index(step.key, where)
    return found if isinstance(found, Value) else found.whole(where)
