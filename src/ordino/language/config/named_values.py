"""Variables, local values and outputs."""

from msgspec import structs

from ordino.base.diagnostics import Range, SourceFile, error
from ordino.language.config.configuration import Local, LocalName, Output, Variable, VariableName
from ordino.language.config.declarations import Declaration, Layers
from ordino.language.config.literals import flag, optional_text, required, text
from ordino.language.config.references import Scanner, references_in
from ordino.language.hcl import (
    Attribute,
    Expression,
    TypeConstraint,
    as_keyword,
    evaluate,
    is_literal_string,
    parse_expression,
    parse_type,
)
from ordino.language.values import DYNAMIC, ConversionError, Value, convert

_COMMON = ("description", "sensitive", "ephemeral", "deprecated")
_MODULE_BLOCK_NAMES = {
    *("source", "version", "count", "for_each", "depends_on", "providers"),
    *("_", "lifecycle", "locals", "provider"),
}


def read_variable(name: str, declaration: Declaration, scanner: Scanner) -> Variable:
    if name in _MODULE_BLOCK_NAMES:
        detail = f'"{name}" has its own meaning in a module block. Choose another name.'
        raise error("Invalid variable name", detail, declaration.range)
    const = ("const",) if scanner.dialect.constant_variables or scanner.foreign else ()
    layers = declaration.content(
        (*_COMMON, *const, "type", "default", "nullable"), {"validation": ()}
    )
    attributes = layers.attributes
    sensitive = flag(attributes.get("sensitive"))
    nullable = flag(attributes.get("nullable"), default=True)
    constraint, default = _type_and_default(layers, declaration.range if sensitive else None)
    if default is not None and default.is_null and not nullable:
        detail = "A variable with nullable = false cannot default to null. Remove one of the two."
        raise error("Invalid default value for variable", detail, attributes["default"].range)

    for secrecy in ("sensitive", "ephemeral") if flag(attributes.get("const")) else ():
        if flag(attributes.get(secrecy)):
            detail = f"A const value is shown by init. Remove `const` or `{secrecy}`."
            raise error(f"Const variable cannot be {secrecy}", detail, declaration.range)

    itself = VariableName(name)
    validations, references = scanner.conditions(layers.base_blocks("validation"))
    for validation in validations:
        if all(found.target != itself for found in references_in(validation.condition, "")):
            detail = f"The condition has to refer to {itself}, which is what it tests."
            raise error("Invalid variable validation condition", detail, validation.condition.range)
    return Variable(
        name=name,
        range=declaration.range,
        type=constraint,
        default=default,
        description=optional_text(attributes.get("description")) or "",
        sensitive=sensitive,
        nullable=nullable,
        validations=validations,
        references=tuple(found for found in references if found.target != itself),
        deprecated=_deprecation(layers),
        ephemeral=flag(attributes.get("ephemeral")),
        const=flag(attributes.get("const")),
    )


def _type_and_default(
    layers: Layers, blame: Range | None
) -> tuple[TypeConstraint | None, Value | None]:
    """`blame` stands in for the range of a default that must not be printed."""
    constraint, default = None, None
    original = TypeConstraint(DYNAMIC)
    for layer in layers.contents:
        written_type = layer.attributes.get("type")
        written_default = layer.attributes.get("default")
        if written_type:
            constraint = _variable_type(written_type.expression)
        if written_default:
            default = evaluate(written_default.expression)
        changed = written_default or written_type
        if changed and constraint is not None and default is not None:
            try:
                together = written_type and written_default
                default = (
                    constraint.apply(default) if together else convert(default, constraint.type)
                )
            except ConversionError as failure:
                detail = f"The default does not fit the variable's type: {failure}."
                subject = blame or changed.expression.range
                raise error("Invalid default value for variable", detail, subject) from None
        if layer is layers.contents[0]:
            original = constraint or original
    # In Terraform and OpenTofu an override changes the type but keeps the defaults of optional().
    return constraint and structs.replace(original, type=constraint.type), default


def _variable_type(expression: Expression) -> TypeConstraint:
    if is_literal_string(expression):
        detail = "A type is written without quotes, as in string, list(string) or map(string)."
        raise error("Invalid quoted type constraints", detail, expression.range)
    # A bare `list` or `map` is left over from Terraform 0.11, and holds anything.
    if (keyword := as_keyword(expression)) in ("list", "map"):
        return parse_type(parse_expression(SourceFile("", f"{keyword}(any)")))
    return parse_type(expression)


def read_local(name: str, attribute: Attribute, scanner: Scanner) -> Local:
    references = scanner.expression(attribute.expression, name)
    for reference in references:
        if reference.target == LocalName(name):
            detail = f"local.{name} cannot be computed from itself."
            raise error("Self-referencing local value", detail, reference.range)
    return Local(
        name=name,
        range=attribute.range,
        expression=attribute.expression,
        references=tuple(references),
    )


def read_output(name: str, declaration: Declaration, scanner: Scanner) -> Output:
    typed = ("type",) if scanner.dialect.typed_outputs or scanner.foreign else ()
    layers = declaration.content(
        (*_COMMON, *typed, "value", "depends_on"), {"precondition": (), "postcondition": ()}
    )
    attributes = layers.attributes
    for block in layers.blocks("postcondition"):
        detail = "An output has no postconditions. Make this a precondition."
        raise error("Postconditions are not allowed", detail, block.range)
    required(layers.contents[0].attributes, "value", declaration.range)
    expression = attributes["value"].expression
    references = scanner.expression(expression, "value")
    preconditions, of_conditions = scanner.conditions(layers.base_blocks("precondition"))
    return Output(
        name=name,
        range=declaration.range,
        expression=expression,
        description=optional_text(attributes.get("description")) or "",
        sensitive=flag(attributes.get("sensitive")),
        preconditions=preconditions,
        references=(*references, *of_conditions, *scanner.depends_on(layers.depends_on())),
        type=_variable_type(attributes["type"].expression) if "type" in attributes else None,
        deprecated=_deprecation(layers),
        ephemeral=flag(attributes.get("ephemeral")),
    )


def _deprecation(layers: Layers) -> str | None:
    attribute = layers.attributes.get("deprecated")
    if attribute and not text(attribute.expression).strip():
        detail = "Say what to use instead, or leave the argument out."
        raise error("Empty deprecation message", detail, attribute.range)
    return optional_text(attribute)
