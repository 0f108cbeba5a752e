"""Preconditions, postconditions and validations, and the record of how they fared."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ordino.base.addresses import ModuleInstance
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Severity, error
from ordino.external.state import CheckResult, CheckStatus, ObjectCheck
from ordino.language.config import Condition
from ordino.language.hcl import Context, Expression, evaluate
from ordino.language.values import BOOL, STRING, ConversionError, Type, Value, convert

_WORST_FIRST = (CheckStatus.ERROR, CheckStatus.FAIL, CheckStatus.UNKNOWN, CheckStatus.PASS)


class Checked(Struct, frozen=True):
    """The owner of some conditions, as the state names it."""

    kind: str
    block: str
    instance: str

    @classmethod
    def named(cls, kind: str, module: ModuleInstance, name: str) -> "Checked":
        """A variable, an output or a check block."""
        block = ModuleInstance.unkeyed(module.path)
        block_text, instance_text = (
            f"{each}.{kind}.{name}" if each.steps else f"{kind}.{name}" for each in (block, module)
        )
        return cls(str(kind), block_text, instance_text)


class Checks:
    def __init__(self, diagnostics: Diagnostics, earlier: Sequence[CheckResult] = ()) -> None:
        self._diagnostics = diagnostics
        self._earlier = earlier
        self._outcomes: dict[Checked, dict[str, ObjectCheck]] = {}
        self._blocks: dict[tuple[str, str], CheckStatus] = {}

    def expect(self, kind: str, block: str, *, reached: bool) -> None:
        """Note a block with conditions, which passes if it was reached and has no instances."""
        self._blocks[kind, block] = CheckStatus.PASS if reached else CheckStatus.UNKNOWN

    def check(
        self,
        owner: Checked,
        title: str,
        conditions: Sequence[Condition],
        context: Context,
        severity: Severity = Severity.ERROR,
    ) -> list[Condition]:
        """Returns the undecided. Raises if one is false, unless that only merits a warning."""
        outcomes = self._outcomes.setdefault(owner, {})
        # It stays unknown if something that a condition refers to has failed.
        outcomes[title] = ObjectCheck(owner.instance, CheckStatus.UNKNOWN)
        try:
            results = [judge(condition, context) for condition in conditions]
        except DiagnosticError:
            outcomes[title] = ObjectCheck(owner.instance, CheckStatus.ERROR)
            raise
        name = owner.instance
        failures = [
            Diagnostic(title, message, condition.condition.range, severity, name, condition_of=name)
            for condition, (status, message) in zip(conditions, results, strict=True)
            if status is CheckStatus.FAIL
        ]
        outcomes[title] = ObjectCheck(
            owner.instance,
            _worst(status for status, _ in results),
            tuple(failure.detail for failure in failures),
        )
        if failures and severity is Severity.ERROR:
            raise DiagnosticError(*failures)
        self._diagnostics.add(*failures)
        return [
            c for c, (s, _) in zip(conditions, results, strict=True) if s is CheckStatus.UNKNOWN
        ]

    def fail(self, owner: Checked, title: str, messages: Iterable[str]) -> None:
        """For a reason other than a condition."""
        outcome = ObjectCheck(owner.instance, CheckStatus.FAIL, tuple(messages))
        self._outcomes.setdefault(owner, {})[title] = outcome

    def has_failed(self, owner: Checked) -> bool:
        return any(o.status is CheckStatus.FAIL for o in self._outcomes.get(owner, {}).values())

    def results(self) -> tuple[CheckResult, ...]:
        statuses = {(r.object_kind, r.config_addr): r.status for r in self._earlier} | self._blocks
        objects = {
            (r.object_kind, r.config_addr): {each.object_addr: each for each in r.objects or ()}
            for r in self._earlier
        }
        for owner, outcomes in self._outcomes.items():
            objects.setdefault((owner.kind, owner.block), {})[owner.instance] = ObjectCheck(
                owner.instance,
                _worst(each.status for each in outcomes.values()),
                tuple(text for each in outcomes.values() for text in each.failure_messages),
            )
        results = []
        for key in sorted(statuses.keys() | objects.keys()):
            found = tuple(check for _, check in sorted(objects.get(key, {}).items()))
            status = _worst(check.status for check in found) if found else statuses[key]
            results.append(CheckResult(*key, status, found or None))
        return tuple(results)


def _worst(statuses: Iterable[CheckStatus]) -> CheckStatus:
    return min(statuses, key=_WORST_FIRST.index, default=CheckStatus.PASS)


def judge(condition: Condition, context: Context) -> tuple[CheckStatus, str]:
    result = _evaluate_as(BOOL, condition.condition, context, "Invalid condition result")
    if not result.is_known:
        return CheckStatus.UNKNOWN, ""
    message = _evaluate_as(STRING, condition.error_message, context, "Invalid error message")
    if result.data:
        return CheckStatus.PASS, ""
    if message.marks:
        return CheckStatus.FAIL, "The error message holds a sensitive value, so it is not shown."
    if not message.is_known:
        return CheckStatus.FAIL, "The error message is known only after apply."
    return CheckStatus.FAIL, message.data.strip()


def _evaluate_as(wanted: Type, expression: Expression, context: Context, title: str) -> Value:
    try:
        value = convert(evaluate(expression, context), wanted)
    except ConversionError as problem:
        raise error(title, f"The value is unsuitable: {problem}.", expression.range) from None
    if value.is_null:
        raise error(title, "The value must not be null.", expression.range)
    return value
