"""The configuration language, without knowing what its blocks and names mean.

Reading: `scanner` makes tokens, `parser` and `body_parser` make `nodes` and `bodies` of them, and
`json_parser` makes the same nodes of JSON. Using: `analysis` looks at an expression, `evaluator`
computes its value, and `constraints` reads it as a type.
"""

from ordino.language.hcl.access import get_attribute, get_index
from ordino.language.hcl.analysis import (
    Attr,
    Index,
    Step,
    Traversal,
    as_keyword,
    as_list,
    as_mapping,
    as_native,
    as_steps,
    as_traversal,
    is_literal_string,
    traversals,
)
from ordino.language.hcl.body import Attribute, Block, Body, Content
from ordino.language.hcl.constraints import TypeConstraint, parse_type
from ordino.language.hcl.context import CallError, Context, Function, Namespace
from ordino.language.hcl.evaluation import UnsupportedError
from ordino.language.hcl.evaluator import evaluate
from ordino.language.hcl.nodes import Expression
from ordino.language.hcl.source_files import (
    parse_expression,
    parse_file,
    parse_template,
    read_source,
)

__all__ = [
    "Attr",
    "Attribute",
    "Block",
    "Body",
    "CallError",
    "Content",
    "Context",
    "Expression",
    "Function",
    "Index",
    "Namespace",
    "Step",
    "Traversal",
    "TypeConstraint",
    "UnsupportedError",
    "as_keyword",
    "as_list",
    "as_mapping",
    "as_native",
    "as_steps",
    "as_traversal",
    "evaluate",
    "get_attribute",
    "get_index",
    "is_literal_string",
    "parse_expression",
    "parse_file",
    "parse_template",
    "parse_type",
    "read_source",
    "traversals",
]
