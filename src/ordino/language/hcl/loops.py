"""Evaluating `for`, in expressions and in templates."""

from collections.abc import Iterator
from contextvars import ContextVar

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, error
from ordino.language.hcl.context import Context
from ordino.language.hcl.evaluation import Evaluation, UnsupportedError
from ordino.language.hcl.loop_inputs import shared_inputs
from ordino.language.hcl.nodes import Chain, Expression, For, Join, Literal, Variable
from ordino.language.values import (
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
_MOST_TURNS = 5_000_000
_MOST_BYTES = 200_000_000
_BYTES_PER_VALUE, _BYTES_PER_PART, _BYTES_PER_PROBLEM = 300, 60, 1000
_BUILD_NOTHING = (Variable, Chain, Literal)


class _Budget:
    """What a loop has used, together with all loops within it. The bytes are an estimate."""

    def __init__(self, where: Range) -> None:
        self._where = where
        self.turns = self.bytes = 0

    def spend(self, turns: int = 0, size: int = 0) -> None:
        self.turns += turns
        self.bytes += size
        if self.turns > _MOST_TURNS:
            raise self._refusal(f"visit over {_MOST_TURNS:,} elements")
        if self.bytes > _MOST_BYTES:
            raise self._refusal(f"build over {_MOST_BYTES // 10**6} MB")

    def _refusal(self, excess: str) -> UnsupportedError:
        detail = (
            f"This loop and those within it would {excess}. Filter the collections first, or look"
            " elements up in a map."
        )
        return UnsupportedError(Diagnostic("Loop too large", detail, self._where))


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)
"""Of the outermost running loop. It also covers the templates that functions evaluate."""


def _size(value: Value) -> int:
    data = value.data
    if isinstance(data, str):
        return _BYTES_PER_VALUE + len(data)
    return _BYTES_PER_VALUE + (_BYTES_PER_PART * len(data) if isinstance(data, tuple | dict) else 0)


def for_expression(run: Evaluation, node: For, context: Context) -> Value:
    inputs, repeats = shared_inputs(node, context), context.repeats
    budget = _budget.get() or _Budget(node.range)
    if inputs is not None and (result := repeats.recall(node, inputs)):
        # It counts again, since whoever prints or converts the whole meets each copy.
        budget.spend(*repeats.costs[id(node)])
        return result
    problems, turns, size = len(run.problems), budget.turns, budget.bytes
    result = _evaluated(run, node, context, budget)
    if inputs is not None and len(run.problems) == problems:
        repeats.keep(node, inputs, result)
        repeats.costs[id(node)] = budget.turns - turns, budget.bytes - size
    return result


def _evaluated(run: Evaluation, node: For, context: Context, budget: _Budget) -> Value:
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
    outer = _budget.set(budget)
    try:
        result = _Iteration(run, node, context, budget).over(collection)
    except DiagnosticError as failure:
        result = run.failed(failure)
    finally:
        _budget.reset(outer)
    budget.spend(size=_BYTES_PER_PROBLEM * (len(run.problems) - before))
    if collection.marks:
        run.withhold_details(before)
    return result.marked(collection.marks)


def join(run: Evaluation, node: Join, context: Context) -> Value:
    texts = run.value(node.repetitions, context)
    if not texts.is_known:
        return unknown(STRING, texts)
    if not all(text.is_known for text in texts.elements):
        return unknown(STRING, texts).marked(texts.marks)
    budget = _budget.get() or _Budget(node.range)
    budget.spend(size=sum(len(text.data) for text in texts.elements))
    marks = texts.marks
    for text in texts.elements:
        marks |= text.marks
    return string("".join(text.data for text in texts.elements)).marked(marks)


class _Iteration:
    def __init__(self, run: Evaluation, node: For, context: Context, budget: _Budget) -> None:
        self._run = run
        self._budget = budget
        self._node = node
        self._variables: dict[str, Value] = {}
        self._context = context.child(self._variables)
        self._marks: Marks = 0
        self._undecided: list[Value] = []
        """The unknown conditions and keys, which leave even the result's shape open."""

    def over(self, collection: Value) -> Value:
        node, run = self._node, self._run
        if node.condition:
            # Terraform tries the condition on unknowns first, even if there are no elements.
            before = len(run.problems)
            self._bind(unknown(), unknown())
            trial = self._part(node.condition, BOOL, _INVALID_CONDITION, "Condition is null")
            if len(run.problems) > before:
                return unknown()
            if not collection.is_known:
                return unknown(DYNAMIC, collection, trial).marked(trial.marks)
        if not collection.is_known:
            return unknown(DYNAMIC, collection)
        self._budget.spend(turns=len(collection.data))
        if node.key:
            result = self._object(collection, node.key)
        else:
            result = tuple_of([self._result() for _ in self._each(collection)])
        if self._undecided:
            result = unknown(DYNAMIC, *self._undecided)
        return result.marked(self._marks)

    def _object(self, collection: Value, key_node: Expression) -> Value:
        groups: dict[str, list[Value]] = {}
        for _ in self._each(collection):
            key = self._part(key_node, STRING, "Invalid object key")
            if self._is_decided(key):
                group = groups.setdefault(key.data, [])
                group.append(self._result())
                self._budget.spend(size=_BYTES_PER_PART + len(key.data))
                if len(group) == 2 and not self._node.groups:
                    self._run.failed(_duplicate(key.marked(self._marks), key_node.range))
        if self._node.groups:
            return object_of({name: tuple_of(group) for name, group in groups.items()})
        return object_of({name: group[0] for name, group in groups.items()})

    def _result(self) -> Value:
        node = self._node.result
        value = self._run.value(node, self._context)
        if node.__class__ not in _BUILD_NOTHING:
            self._budget.spend(size=_BYTES_PER_VALUE if node.__class__ is For else _size(value))
        return value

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
