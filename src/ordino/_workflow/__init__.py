"""The operations that a user asks for."""

from ordino._folder import OrderMode, StatePaths
from ordino._workflow.fixing import FileFix, find_fixes, unwritten, write_fixes
from ordino._workflow.generating import generate_configuration
from ordino._workflow.operation import (
    Locking,
    Operation,
    Request,
    VariableArguments,
    locked_state,
    operation,
)
from ordino._workflow.plan_file import (
    is_plan,
    parse_plan,
    read_file,
    with_ephemeral_variables,
    write_plan,
)
from ordino._workflow.plan_format import MAGIC
from ordino._workflow.project import Project
from ordino._workflow.proposal import Proposal
from ordino._workflow.reading import from_repository_root, review_file, root_directory
from ordino._workflow.setup import init, typed_objects, validate

__all__ = [
    "MAGIC",
    "FileFix",
    "Locking",
    "Operation",
    "OrderMode",
    "Project",
    "Proposal",
    "Request",
    "StatePaths",
    "VariableArguments",
    "find_fixes",
    "from_repository_root",
    "generate_configuration",
    "init",
    "is_plan",
    "locked_state",
    "operation",
    "parse_plan",
    "read_file",
    "review_file",
    "root_directory",
    "typed_objects",
    "unwritten",
    "validate",
    "with_ephemeral_variables",
    "write_fixes",
    "write_plan",
]
