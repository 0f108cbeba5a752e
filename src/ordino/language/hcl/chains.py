"""Evaluating references, attributes, indexes and splats."""

from collections.abc import Callable, Sequence

from ordino.base.diagnostics import DiagnosticError, Range, error
from ordino.language.hcl.access import get_attribute, get_index
from ordino.language.hcl.bounds import refinements_of
from ordino.language.hcl.context import Context, Namespace
from ordino.language.hcl.evaluation import Evaluation
from ordino.language.hcl.loop_cache import is_large
from ordino.language.hcl.nodes import (
    AttributeStep,
    Chain,
    ChainStep,
    IndexStep,
    Literal,
    SplatStep,
    Variable,
)
from ordino.language.values import (
    DYNAMIC,
    ListType,
    Refinements,
    SetType,
    TupleType,
    Type,
    Value,
    list_of,
    tuple_of,
    unknown,
)


def variable(run: Evaluation, node: Variable, context: Context) -> Value:
    found = context.lookup(node.name, node.range)
    return found if isinstance(found, Value) else found.whole(node.range)


def chain(run: Evaluation, node: Chain, context: Context) -> Value:
    source = node.source
    if isinstance(source, Variable):
        start = context.lookup(source.name, source.range)
    else:
        before = len(run.problems)
        start = run.value(source, context)
        if len(run.problems) > before and any(isinstance(s, SplatStep) for s in node.steps):
            return unknown()
    return _follow(run, start, source.range, node.steps, context)


def _follow(
    run: Evaluation,
    current: Value | Namespace,
    so_far: Range,
    steps: Sequence[ChainStep],
    context: Context,
) -> Value:
    for step in steps:
        if isinstance(step, AttributeStep):
            if isinstance(current, Value):
                current = get_attribute(current, step.name, step.range)
            else:
                current = current.attribute(step.name, step.range)
        elif isinstance(step, IndexStep):
            before = len(run.problems)
            key = run.value(step.key, context)
            if isinstance(current, Value):
                current = get_index(current, key, step.range)
            elif len(run.problems) > before:
                return unknown()
            else:
                current = current.index(key, step.range)
        else:
            source = current if isinstance(current, Value) else current.whole(so_far)
            current = _marked_splat(run, source, step, context)
        so_far = step.range
    return current if isinstance(current, Value) else current.whole(so_far)


def _marked_splat(run: Evaluation, source: Value, step: SplatStep, context: Context) -> Value:
    is_kept = is_large(source) and all(map(_is_constant, step.each))
    if is_kept and (result := context.repeats.recall(step, [source])):
        return result
    before = len(run.problems)
    result = _splat(run, source, step, context).marked(source.marks)
    if source.marks:
        run.withhold_details(before)
    if is_kept and len(run.problems) == before:
        context.repeats.keep(step, [source], result)
    return result


def _is_constant(step: ChainStep) -> bool:
    if isinstance(step, SplatStep):
        return all(map(_is_constant, step.each))
    return isinstance(step, AttributeStep) or isinstance(step.key, Literal)


def _splat(run: Evaluation, source: Value, step: SplatStep, context: Context) -> Value:
    def each(element: Value) -> Value:
        try:
            return _follow(run, element, step.range, step.each, context)
        except DiagnosticError as failure:
            return run.failed(failure)

    if not isinstance(source.type, ListType | SetType | TupleType):
        # A single value counts as a tuple of one, and null as a tuple of none.
        if source.is_null:
            return tuple_of([])
        result = _each_of(run, tuple_of([source]), each, step.range)
        return result if refinements_of(source).not_null else unknown(DYNAMIC, source)
    if source.is_null:
        detail = "This list is null, not empty. Test for null first, or use coalesce."
        raise error("Splat of null value", detail, step.range)
    return _each_of(run, source, each, step.range)


def _each_of(run: Evaluation, source: Value, each: Callable[[Value], Value], where: Range) -> Value:
    """A tuple for a tuple, and a list for a list or a set."""
    if not source.is_known:
        known = refinements_of(source)
        size = Refinements(not_null=True, min_length=known.min_length, max_length=known.max_length)
        return unknown(_result_type(source.type, each), source, refinements=size)
    before = len(run.problems)
    results = [each(element) for element in source.elements]
    if (failures := len(run.problems)) > before:
        stand_in = unknown(_result_type(source.type, each))
        del run.problems[failures:]  # the same failures over again
        return stand_in
    if isinstance(source.type, TupleType):
        return tuple_of(results)
    if not results:
        return Value(_result_type(source.type, each), ())
    if any(result.type != results[0].type for result in results):
        raise error(
            "Invalid nested splat expressions",
            "The results differ in type, so they cannot form a list. Use a for expression.",
            where,
        )
    return list_of(results[0].type, results)


def _result_type(source: Type, each: Callable[[Value], Value]) -> Type:
    if isinstance(source, TupleType):
        return TupleType(tuple(each(unknown(element)).type for element in source.elements))
    assert isinstance(source, ListType | SetType)
    return ListType(each(unknown(source.element)).type)
