"""From an expression to its value: the table of rules, and those that need no file of their own."""

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, error
from ordino.language.hcl import chains, conditionals, function_calls, loops, nodes, operators
from ordino.language.hcl.bounds import starting_with
from ordino.language.hcl.context import Context
from ordino.language.hcl.evaluation import CONSTANTS_ONLY, Evaluation, Rule
from ordino.language.hcl.nodes import Expression
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ConversionError,
    Type,
    Value,
    convert,
    object_of,
    string,
    tuple_of,
    type_name,
    unknown,
)

_LONGEST_TEXT = 100_000_000


def evaluate(expression: Expression, context: Context | None = None) -> Value:
    """Without a context only constants are allowed, and a JSON string is plain text."""
    if expression.__class__ is nodes.Literal:
        return expression.value
    run = Evaluation(_RULES)
    value = run.value(expression, CONSTANTS_ONLY if context is None else context)
    if run.problems:
        # A loop tends to repeat one problem for every element.
        raise DiagnosticError(*dict.fromkeys(run.problems))
    return value


def _group(run: Evaluation, node: nodes.Group, context: Context) -> Value:
    return run.value(node.inner, context)


def _tuple(run: Evaluation, node: nodes.TupleOf, context: Context) -> Value:
    if node.value is not None:
        return node.value
    return tuple_of([run.value(element, context) for element in node.elements])


def _object(run: Evaluation, node: nodes.ObjectOf, context: Context) -> Value:
    if node.value is not None:
        return node.value
    entries: dict[str, Value] = {}
    undecided = []
    marks = 0
    for key_node, value_node in node.items:
        key = run.value(key_node, context)
        value = run.value(value_node, context)
        if key.data.__class__ is not str:
            key = _key(key, key_node.range)
            if not key.is_known:
                undecided.append(key)
                continue
        if key.data in entries and isinstance(node, nodes.JsonObject):
            detail = "This key appears earlier in the object. Keep only one of the two."
            raise error("Duplicate object attribute", detail, key_node.range)
        entries[key.data] = value
        marks |= key.marks
    return unknown(DYNAMIC, *undecided) if undecided else object_of(entries).marked(marks)


def _key(key: Value, where: Range) -> Value:
    if key.is_null:
        raise error("Null value as key", "A key must be a string, but this one is null.", where)
    try:
        return convert(key, STRING)
    except ConversionError:
        detail = f"A key must be a string, but this one is of type {type_name(key.type)}."
        raise error("Incorrect key type", detail, where) from None


def _dotted_key(run: Evaluation, node: nodes.DottedKey, context: Context) -> Value:
    raise error(
        "Ambiguous attribute key",
        "Put this key in parentheses if it is a reference, or in quotes if it is plain text.",
        node.range,
    )


def _template(run: Evaluation, node: nodes.Template, context: Context) -> Value:
    texts: list[str] = []
    undecided = []
    marks = 0
    for part in node.parts:
        value = run.value(part, context)
        marks |= value.marks
        text = value.data
        if text.__class__ is not str:
            if not value.is_known:
                undecided.append(value)
                continue
            text = _interpolated(run, value, part.range).data
        if not undecided:
            texts.append(text)
    if sum(map(len, texts)) > _LONGEST_TEXT:
        detail = f"This template would give over {_LONGEST_TEXT:,} characters."
        raise error("Value too large", detail, node.range)
    if undecided:
        return unknown(STRING, *undecided, refinements=starting_with("".join(texts))).marked(marks)
    return string("".join(texts)).marked(marks)


def _interpolated(run: Evaluation, value: Value, where: Range) -> Value:
    if value.is_null:
        detail = "This value is null, so it has no text. Test for null first, or use coalesce."
    else:
        try:
            return convert(value, STRING)
        except ConversionError:
            detail = (
                f"This value is of type {type_name(value.type)}, so it has no text. Pick one "
                "element, or call join or jsonencode."
            )
    run.failed(error("Invalid template interpolation value", detail, where))
    return string("")


def _unary(run: Evaluation, node: nodes.Unary, context: Context) -> Value:
    value = run.value(node.operand, context)
    try:
        value = operators.operand(node.operator, value, node.operand.range)
        return operators.unary(node.operator, value, node.range)
    except DiagnosticError as failure:
        return run.failed(failure, operators.result_type(node.operator))


def _binary(run: Evaluation, node: nodes.Binary, context: Context) -> Value:
    problems, start = run.problems, len(run.problems)
    left = run.value(node.first, context)
    for symbol, right_node in node.rest:
        middle = len(problems)
        right = run.value(right_node, context)
        try:
            left = operators.operand(symbol, left, node.first.range)
            right = operators.operand(symbol, right, right_node.range)
            if len(problems) > start and symbol in operators.DECISIVE:
                _short_circuit(symbol, left, right, problems, start, middle)
            if len(problems) > start:
                left = unknown(operators.result_type(symbol)).marked(left.marks | right.marks)
            else:
                left = operators.binary(symbol, left, right, node.range)
        except DiagnosticError as failure:
            left = run.failed(failure, operators.result_type(symbol))
    return left


def _short_circuit(
    symbol: str, left: Value, right: Value, problems: list[Diagnostic], start: int, middle: int
) -> None:
    """Forget the problems of an operand that does not matter, or may turn out not to."""
    if operators.settles(symbol, left):
        del problems[middle:]
    elif operators.settles(symbol, right):
        del problems[start:middle]
    elif not left.is_known and start == middle:
        del problems[middle:]


def _conditional(run: Evaluation, node: nodes.Conditional, context: Context) -> Value:
    # Both results are always evaluated, since each has a say in the type and the marks.
    outer = run.problems
    no, no_problems = run.attempt(node.otherwise, context)
    for condition_node, yes_node in reversed(node.arms):
        yes, yes_problems = run.attempt(yes_node, context)
        run.problems = []
        condition = run.value(condition_node, context)
        of_type: Type = DYNAMIC
        try:
            of_type = conditionals.common_type(yes, no, node.range)
            verdict = conditionals.truth(condition, condition_node.range)
            if verdict is None:
                result = conditionals.undecided(condition, yes, no, of_type)
            else:
                run.problems += yes_problems if verdict else no_problems
                result = conditionals.as_result(yes if verdict else no, of_type, node.range)
            result = result.marked(condition.marks | yes.marks | no.marks)
        except DiagnosticError as failure:
            result = run.failed(failure, of_type)
        no, no_problems = result, run.problems
    outer += no_problems
    run.problems = outer
    return no


def _json_string(run: Evaluation, node: nodes.JsonString, context: Context) -> Value:
    return string(node.text) if context is CONSTANTS_ONLY else run.value(node.template, context)


def _invalid(run: Evaluation, node: nodes.Invalid, context: Context) -> Value:
    raise DiagnosticError(*node.problems)


_RULES: dict[type, Rule] = {
    nodes.Variable: chains.variable,
    nodes.Chain: chains.chain,
    nodes.Group: _group,
    nodes.TupleOf: _tuple,
    nodes.ObjectOf: _object,
    nodes.DottedKey: _dotted_key,
    nodes.Template: _template,
    nodes.Unary: _unary,
    nodes.Binary: _binary,
    nodes.Conditional: _conditional,
    nodes.For: loops.for_expression,
    nodes.Join: loops.join,
    nodes.Call: function_calls.call,
    nodes.JsonObject: _object,
    nodes.JsonString: _json_string,
    nodes.Invalid: _invalid,
}
