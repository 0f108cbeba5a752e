"""Small forms that several blocks of a test file share."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ordino.base.addresses import Key, Target, target_of
from ordino.base.diagnostics import Range, error
from ordino.base.dialect import DIALECTS, Dialect
from ordino.language.config.literals import as_key, at_most_one, static_traversal
from ordino.language.hcl import Attr, Attribute, Block, Expression, as_keyword

_Name = TypeVar("_Name")
_Entry = TypeVar("_Entry")


def require(dialect: Dialect, has_it: bool, what: str, subject: Range) -> None:
    """For what only the other tool's test files have."""
    if not has_it:
        other = next(each for each in DIALECTS.values() if each != dialect)
        raise error(
            "Unsupported in this dialect",
            f"{dialect.title} has no {what} in a test file. Leave it out, or set "
            f'dialect = "{other.name}" in .ordino.toml.',
            subject,
        )


def keyword(attribute: Attribute | None, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    if attribute is None:
        return choices[0]
    if (word := as_keyword(attribute.expression)) is None or word not in choices:
        detail = f"Write {' or '.join(choices)}, without quotes."
        raise error(f'Invalid "{attribute.name}" keyword', detail, attribute.expression.range)
    return word


def read_target(expression: Expression) -> Target:
    traversal = static_traversal(expression)
    steps: list[tuple[str, Key]] = [(traversal.root, None)]
    for step in traversal.steps:
        if isinstance(step, Attr):
            steps.append((step.name, None))
        elif steps[-1][1] is None and (key := as_key(step.key)) is not None:
            steps[-1] = steps[-1][0], key
        else:
            steps.clear()
            break
    if (target := target_of(steps)) is None:
        detail = "Name a resource or a module, such as aws_instance.web or module.network."
        raise error("Invalid address", detail, expression.range)
    return target


def read_variables(blocks: Sequence[Block]) -> dict[str, Expression]:
    block = at_most_one(blocks, "variables")
    attributes = block.body.just_attributes() if block else {}
    return {name: attribute.expression for name, attribute in attributes.items()}


def distinct(entries: Iterable[tuple[Block, _Name, _Entry]]) -> dict[_Name, _Entry]:
    table: dict[_Name, _Entry] = {}
    places: dict[_Name, Range] = {}
    for block, name, entry in entries:
        if name in table:
            detail = f"The block at {places[name]} is for the same thing. Rename or remove one."
            raise error(f"Duplicate {block.type} block", detail, block.range)
        table[name], places[name] = entry, block.range
    return table
