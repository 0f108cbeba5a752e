"""The one place that settles arity, conversion, nulls, unknowns and marks.

A built-in is a Python function whose annotations say what it takes and gives:

    @function()
    def indent(spaces: int, text: str) -> str: ...

A parameter annotated `str`, `int` or `list[str]` receives plain Python data. One annotated `Value`
receives a value of any type, and `Annotated[Value, NUMBER, Takes.NULL]` adds a type to convert to
and the awkward cases that the body wants to see. Without them a null is an error, an unknown makes
the result unknown, and marks are moved from the argument to the result. A first parameter
annotated `Environment` is supplied and takes no argument.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Flag, auto
from typing import Annotated, Any, TypeVar, get_args, get_origin

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.dialect import Dialect, FunctionBehaviour
from ordino.base.root import Root
from ordino.language.hcl import CallError, Function
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    Origin,
    OriginKind,
    Type,
    Value,
    boolean,
    convert,
    deep_marks,
    is_wholly_known,
    list_of,
    number,
    numbers,
    string,
    unknown,
    unknown_from,
    unmark_deep,
)

STRINGS = ListType(STRING)
MAX_ELEMENTS = 1_000_000
MAX_CHARACTERS = 100_000_000
"""The most that a function builds from a much smaller input."""


class Environment(Struct, frozen=True):
    root: Root
    dialect: Dialect
    timestamp: str
    """When the plan was made, in RFC 3339 form."""
    applying: bool
    provider_functions: Callable[[], Mapping[str, Function]] = dict
    """Those of the calling module, for its templates."""

    @property
    def behaviour(self) -> FunctionBehaviour:
        return self.dialect.functions


class Takes(Flag):
    NULL = auto()
    UNKNOWN = auto()
    UNTYPED = auto()
    """A null or unknown whose type is undecided. Otherwise the result's type is undecided too."""
    MARKED = auto()
    ONLY_WHOLLY_KNOWN = auto()
    """Stricter than the default, which lets a collection with unknown elements through."""

    ANYTHING = NULL | UNKNOWN | UNTYPED


Marked = Annotated[Value, Takes.MARKED]
Anything = Annotated[Value, Takes.ANYTHING]


class RefusalError(Exception):
    """A body's complaint. Each `{}` in the message stands for one of `quoted`.

    Whatever comes from the arguments belongs in `quoted`, which is hidden if it may be secret:
    if `argument` has marks, or when none is named, if any argument has.
    """

    def __init__(self, message: str, *quoted: object, argument: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.quoted = quoted
        self.argument = argument

    def for_call(self, arguments: Sequence[Value]) -> CallError:
        suspects = arguments if self.argument is None else [arguments[self.argument]]
        secret = any(deep_marks(suspect) for suspect in suspects)
        shown = ["(sensitive value)" if secret else part for part in self.quoted]
        return CallError(self.message.format(*shown) if shown else self.message, self.argument)


def quote(text: str) -> str:
    """A user's text as it appears in a message: short, and on one line."""
    escaped = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in text[:120])
    return f'"{"".join(escaped)}{"..." if len(text) > 120 else ""}"'


def check_text_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise RefusalError(f"the result would be longer than {MAX_CHARACTERS:,} characters")


def converted(value: Value, wanted: Type, argument: int | None = None) -> Value:
    try:
        return convert(value, wanted)
    except ConversionError as failure:
        raise RefusalError("{}", failure, argument=argument) from None


def whole_number(value: Value, argument: int) -> int:
    """A known number that fits 64 bits, as counts and indexes must."""
    whole = numbers.as_int(value.data)
    if whole is None or not -(2**63) <= whole < 2**63:
        raise RefusalError("a whole number that fits in 64 bits is required", argument=argument)
    return whole


def _texts(value: Value, argument: int) -> list[str]:
    texts = [element.data for element in value.elements]
    if None in texts:
        raise RefusalError(
            "element {} is null, where a string is required", texts.index(None), argument=argument
        )
    return texts


def string_list(texts: Sequence[str]) -> Value:
    return list_of(STRING, [string(text) for text in texts])


class _Plain(Struct, frozen=True):
    """How a Python type stands for one of the language's."""

    type: Type
    unwrap: Callable[[Value, int], Any]
    wrap: Callable[[Any], Value]


_PLAIN: dict[object, _Plain] = {
    str: _Plain(STRING, lambda value, _: value.data, string),
    bool: _Plain(BOOL, lambda value, _: value.data, boolean),
    int: _Plain(NUMBER, whole_number, number),
    list[str]: _Plain(STRINGS, _texts, string_list),
    Value: _Plain(DYNAMIC, lambda value, _: value, lambda value: value),
}


class Parameter:
    def __init__(self, name: str, annotation: object) -> None:
        base, *extras = (
            get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        )
        takes = next((extra for extra in extras if isinstance(extra, Takes)), Takes(0))
        self.name = name
        types = [extra for extra in extras if isinstance(extra, Type)]
        self.type = types[0] if types else _PLAIN[base].type
        self.unwrap = _PLAIN[base].unwrap
        self.takes_null = Takes.NULL in takes
        self.takes_unknown = Takes.UNKNOWN in takes
        self.takes_untyped = Takes.UNTYPED in takes
        self.takes_marked = Takes.MARKED in takes
        self.only_wholly_known = Takes.ONLY_WHOLLY_KNOWN in takes or base == list[str]

    def admit(self, value: Value, position: int) -> Value:
        if self.type is not DYNAMIC and value.type is not self.type:
            try:
                value = convert(value, self.type)
            except ConversionError as failure:
                raise CallError(str(failure), position) from None
        if value.is_null and not self.takes_null:
            raise CallError(f'"{self.name}" must not be null', position)
        return value

    def waits_for(self, value: Value) -> bool:
        if self.only_wholly_known:
            return not is_wholly_known(value)
        return not (value.is_known or self.takes_unknown)


class Signature(Struct, frozen=True):
    required: Sequence[Parameter]
    further: Parameter | None
    """One that is optional, or may be repeated."""
    returns: Type


class Declaration(Struct, frozen=True):
    name: str
    body: Callable[..., Any]
    returns: Type | Callable[..., Type] | None
    nullable: bool
    impure: bool
    evaluates: bool
    unmarked_unknown_in: Collection[Dialect]


_DECLARED: dict[tuple[str, Dialect | None], Declaration] = {}
_Body = TypeVar("_Body", bound=Callable[..., Any])


def function(
    name: str = "",
    *,
    returns: Type | Callable[..., Type] | None = None,
    nullable: bool = False,
    impure: bool = False,
    evaluates: bool = False,
    unmarked_unknown_in: Collection[Dialect] = (),
    dialect: Dialect | None = None,
) -> Callable[[_Body], _Body]:
    """Declare a built-in, named as its body is but for a trailing underscore.

    `returns` is the type of an unknown result, where the annotation does not tell. If it is a
    function, it sees the arguments as values before the body does, known or not, and may refuse
    them. An unknown result is certain not to be null unless `nullable`. An `impure` function runs
    only during an apply, and one that `evaluates` a template may call such a function. In the
    dialects of `unmarked_unknown_in`, the result takes the arguments' marks only once it is known.
    A declaration for one `dialect` overrides the general one.
    """

    def declare(body: _Body) -> _Body:
        called = name or body.__name__.rstrip("_")
        _DECLARED[called, dialect] = Declaration(
            called, body, returns, nullable, impure, evaluates, unmarked_unknown_in
        )
        return body

    return declare


def declaration(name: str, dialect: Dialect) -> Declaration:
    return _DECLARED.get((name, dialect)) or _DECLARED[name, None]


class Builtin(Function):
    def __init__(self, declared: Declaration, environment: Environment) -> None:
        signature = inspect.signature(declared.body)
        slots = list(signature.parameters.values())
        self._declared = declared
        self._supplied: tuple[Environment, ...] = ()
        if slots and slots[0].annotation is Environment:
            self._supplied, slots = (environment,), slots[1:]
        self._parameters = [Parameter(slot.name, slot.annotation) for slot in slots]
        self._variadic = any(slot.kind is slot.VAR_POSITIONAL for slot in slots)
        self._required = sum(slot.default is slot.empty for slot in slots) - self._variadic
        result = _PLAIN[signature.return_annotation]
        self._wrap = result.wrap
        self._returns = declared.returns or result.type
        self._marks_unknowns = environment.dialect not in declared.unmarked_unknown_in
        self._postponed = declared.impure and not environment.applying

    @property
    def is_repeatable(self) -> bool:
        declared = self._declared
        reads_files = declared.name.startswith("file")  # A step may change them.
        return not (declared.impure or declared.evaluates or reads_files)

    @property
    def signature(self) -> Signature:
        required, further = self._parameters[: self._required], self._parameters[self._required :]
        returns = DYNAMIC if callable(self._returns) else self._returns
        return Signature(required, further[0] if further else None, returns)

    def call(self, arguments: Sequence[Value]) -> Value:
        parameters = self._parameters_for(len(arguments))
        values = []
        marks = 0
        for position, (parameter, argument) in enumerate(zip(parameters, arguments, strict=False)):
            value = parameter.admit(argument, position)
            if not parameter.takes_marked and (found := deep_marks(value)):
                marks |= found
                value = unmark_deep(value)
            values.append(value)
        try:
            result = self._result(list(zip(parameters, values, strict=False)))
        except RefusalError as refusal:
            raise refusal.for_call(arguments) from None
        if not (result.is_known or result.type is DYNAMIC or self._declared.nullable):
            certain = replace(result.data.refinements, not_null=True)
            result = unknown(result.type, result, refinements=certain).marked(result.marks)
        return result.marked(marks) if result.is_known or self._marks_unknowns else result

    def _parameters_for(self, count: int) -> list[Parameter]:
        name, parameters = self._declared.name, self._parameters
        if count < self._required:
            raise CallError(f'{name} needs an argument for "{parameters[count].name}"', None)
        if count <= len(parameters):
            return parameters
        if not self._variadic:
            most = f"{len(parameters)} argument{'' if len(parameters) == 1 else 's'}"
            raise CallError(f"{name} takes at most {most}, but has {count}", None)
        return parameters + parameters[-1:] * (count - len(parameters))

    def _result(self, given: list[tuple[Parameter, Value]]) -> Value:
        values = [value for _, value in given]
        if any(value.type is DYNAMIC and not p.takes_untyped for p, value in given):
            return unknown(DYNAMIC, *values)
        result_type = self._returns(*values) if callable(self._returns) else self._returns
        if any(parameter.waits_for(value) for parameter, value in given):
            return unknown(result_type, *values)
        if self._postponed:
            return unknown_from(result_type, Origin(OriginKind.FUNCTION, self._declared.name))
        plain = [parameter.unwrap(value, n) for n, (parameter, value) in enumerate(given)]
        return self._wrap(self._declared.body(*self._supplied, *plain))
