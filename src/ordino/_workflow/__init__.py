"""The operations that a user asks for."""

from ordino._workflow.operation import (
    Locking,
    Operation,
    Request,
    VariableArguments,
    locked_state,
    operation,
)
from ordino._workflow.plan_file import is_plan, parse_plan, read_file, write_plan
from ordino._workflow.project import Project, StatePaths
from ordino._workflow.proposal import Proposal
from ordino._workflow.settings import OrderMode
from ordino._workflow.setup import init, typed_objects, validate

__all__ = [
    "Locking",
    "Operation",
    "OrderMode",
    "Project",
    "Proposal",
    "Request",
    "StatePaths",
    "VariableArguments",
    "init",
    "is_plan",
    "locked_state",
    "operation",
    "parse_plan",
    "read_file",
    "typed_objects",
    "validate",
    "write_plan",
]
