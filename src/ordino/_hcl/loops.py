"""Evaluating `for`, in expressions and in templates."""

from collections.abc import Iterator

from ordino._diagnostics import DiagnosticError, Range, error
from ordino._hcl.context import Context
from ordino._hcl.evaluation import Evaluation
from ordino._hcl.nodes import Expression, For, Join
from ordino._values import (
    BOOL,
    DYNAMIC,
    STRING,
    ConversionError,
    Marks,
    Primitive,
    Type,
    Value,
    convert,
    items,
    object_of,
    string,
    tuple_of,
    type_name,
    unknown,
)

_INVALID_CONDITION = "Invalid 'for' condition"


def for_expression(run: Evaluation, node: For, context: Context) -> Value:
    where = node.loop.collection.range
    collection = run.value(node.loop.collection, context)
    if collection.is_null:
        detail = "The collection is null, not empty. Test for null first, or use coalesce."
        raise error("Iteration over null value", detail, where)
    if collection.type is DYNAMIC:
        return unknown(DYNAMIC, collection)
    if isinstance(collection.type, Primitive):
        detail = f'"for" needs a collection, but this is a {type_name(collection.type)}.'
        raise error("Iteration over non-iterable value", detail, where)
    before = len(run.problems)
    try:
        result = _Iteration(run, node, context).over(collection)
    except DiagnosticError as failure:
        result = run.failed(failure)
    if collection.marks:
        run.withhold_details(before)
    return result.marked(collection.marks)


def join(run: Evaluation, node: Join, context: Context) -> Value:
    texts = run.value(node.repetitions, context)
    if not texts.is_known:
        return unknown(STRING, texts)
    if not all(text.is_known for text in texts.elements):
        return unknown(STRING, texts).marked(texts.marks)
    marks = texts.marks
    for text in texts.elements:
        marks |= text.marks
    return string("".join(text.data for text in texts.elements)).marked(marks)


class _Iteration:
    def __init__(self, run: Evaluation, node: For, context: Context) -> None:
        self._run = run
        self._node = node
        self._variables: dict[str, Value] = {}
        self._context = context.child(self._variables)
        self._marks: Marks = 0
        self._undecided: list[Value] = []
        """The unknown conditions and keys, which leave even the result's shape open."""

    def over(self, collection: Value) -> Value:
        node, run = self._node, self._run
        if node.condition:
            # The reference tries the condition on unknowns first, even if there are no elements.
            before = len(run.problems)
            self._bind(unknown(), unknown())
            trial = self._part(node.condition, BOOL, _INVALID_CONDITION, "Condition is null")
            if len(run.problems) > before:
                return unknown()
            if not collection.is_known:
                return unknown(DYNAMIC, collection, trial).marked(trial.marks)
        if not collection.is_known:
            return unknown(DYNAMIC, collection)
        if node.key:
            result = self._object(collection, node.key)
        else:
            result = tuple_of(
                [run.value(node.result, self._context) for _ in self._each(collection)]
            )
        if self._undecided:
            result = unknown(DYNAMIC, *self._undecided)
        return result.marked(self._marks)

    def _object(self, collection: Value, key_node: Expression) -> Value:
        groups: dict[str, list[Value]] = {}
        for _ in self._each(collection):
            key = self._part(key_node, STRING, "Invalid object key")
            if self._is_decided(key):
                group = groups.setdefault(key.data, [])
                group.append(self._run.value(self._node.result, self._context))
                if len(group) == 2 and not self._node.groups:
                    self._run.failed(_duplicate(key.marked(self._marks), key_node.range))
        if self._node.groups:
            return object_of({name: tuple_of(group) for name, group in groups.items()})
        return object_of({name: group[0] for name, group in groups.items()})

    def _each(self, collection: Value) -> Iterator[None]:
        """Bind the names to each element that the condition lets through."""
        condition = self._node.condition
        for key, element in items(collection):
            self._bind(key, element)
            if condition:
                wanted = self._part(condition, BOOL, _INVALID_CONDITION)
                if not (self._is_decided(wanted) and wanted.data):
                    continue
            yield

    def _bind(self, key: Value, element: Value) -> None:
        loop = self._node.loop
        if loop.key_name:
            self._variables[loop.key_name] = key
        self._variables[loop.value_name] = element

    def _is_decided(self, value: Value) -> bool:
        self._marks |= value.marks
        if value.is_known:
            return True
        self._undecided.append(value)
        return False

    def _part(self, node: Expression, wanted: Type, summary: str, if_null: str = "") -> Value:
        value = self._run.value(node, self._context)
        if value.is_null:
            detail = f"This must be a {type_name(wanted)}, but it is null."
            raise error(if_null or summary, detail, node.range)
        try:
            return value if value.type is wanted else convert(value, wanted)
        except ConversionError as failure:
            raise error(summary, f"This value does not fit here: {failure}.", node.range) from None


def _duplicate(key: Value, where: Range) -> DiagnosticError:
    shown = "the same key" if key.marks else f'the key "{key.data}"'
    return error(
        "Duplicate object key",
        f'Two elements give {shown}. To collect their values in a list, put "..." after the value.',
        where,
    )
