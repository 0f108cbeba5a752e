"""`condition ? yes : no`, on values."""

from ordino.base.diagnostics import Range, error
from ordino.language.hcl.bounds import either
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    ConversionError,
    ObjectType,
    TupleType,
    Type,
    Value,
    convert,
    deep_marks,
    null,
    type_name,
    unify,
    unknown,
)

_INCONSISTENT = "Inconsistent conditional result types"


def common_type(yes: Value, no: Value, where: Range) -> Type:
    if yes.type is DYNAMIC or no.type is DYNAMIC:
        # A bare null takes the type of the other result. Any other undecided type stays so.
        return no.type if yes == null() else yes.type if no == null() else DYNAMIC
    if yes.type == no.type:
        return yes.type
    if (unified := unify([yes.type, no.type])) is not None:
        return unified
    may_show_keys = not (deep_marks(yes) or deep_marks(no))
    difference = _difference(yes.type, no.type, may_show_keys)
    raise error(_INCONSISTENT, f"Both results must fit one type, but {difference}.", where)


def _difference(yes: Type, no: Type, may_show_keys: bool) -> str:
    if isinstance(yes, ObjectType) and isinstance(no, ObjectType) and may_show_keys:
        if lone := sorted(yes.attributes.keys() ^ no.attributes.keys()):
            side = "true" if lone[0] in yes.attributes else "false"
            return f'only the {side} one has the attribute "{lone[0]}"'
        for name, one in sorted(yes.attributes.items()):
            if unify([one, no.attributes[name]]) is None:
                return f'at "{name}" {_difference(one, no.attributes[name], True)}'
    if isinstance(yes, TupleType) and isinstance(no, TupleType):
        if len(yes.elements) != len(no.elements):
            return "these tuples differ in length and their elements have no type in common"
        for index, pair in enumerate(zip(yes.elements, no.elements, strict=True)):
            if unify(pair) is None:
                return f"at element {index} {_difference(*pair, may_show_keys)}"
    if type_name(yes) == type_name(no):
        return f"they are two different kinds of {type_name(yes)}"
    return f"the true one is of type {type_name(yes)} and the false one of type {type_name(no)}"


def truth(condition: Value, where: Range) -> bool | None:
    """None if it is not known yet."""
    if condition.data is None:
        raise error("Null condition", "The condition is null, but must be true or false.", where)
    if not condition.is_known:
        return None
    try:
        return bool((condition if condition.type is BOOL else convert(condition, BOOL)).data)
    except ConversionError:
        raise error(
            "Incorrect condition type",
            f"The condition is of type {type_name(condition.type)}, but must be true or false. "
            "Compare it with something, as in count > 0 or name != null.",
            where,
        ) from None


def undecided(condition: Value, yes: Value, no: Value, of_type: Type) -> Value:
    if yes.is_null and no.is_null:
        return null(of_type)
    return unknown(of_type, condition, yes, no, refinements=either(yes, no))


def as_result(value: Value, of_type: Type, where: Range) -> Value:
    if of_type is DYNAMIC or value.type is of_type:
        return value
    try:
        return convert(value, of_type)
    except ConversionError as failure:
        detail = f"The chosen result does not fit the type of the other one: {failure}."
        raise error(_INCONSISTENT, detail, where) from None
