"""What `var` and `run` stand for in a test file, and the values that a run's module is given."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, did_you_mean, error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.engine.scope.namespaces import Member, Names
from ordino.language.config import GivenVariables, Module, Variable
from ordino.language.config.testing import RunBlock, TestFile
from ordino.language.functions import Environment, library
from ordino.language.hcl import Attr, Context, Expression, evaluate, traversals
from ordino.language.values import (
    SENSITIVE,
    Value,
    is_wholly_known,
    object_of,
    unmark_deep,
)


class UnavailableError(Exception):
    """Something that a run needs has failed, and has reported why. The run is skipped."""


class _Finished(Struct, frozen=True):
    state_key: str
    outputs: Mapping[str, Value]


class _Runs(Names):
    def __init__(self, file: TestFile, finished: Mapping[str, _Finished | None]) -> None:
        super().__init__("run", [run.name for run in file.runs], self._outputs)
        self._finished = finished

    def attribute(self, name: str, range: Range) -> Member:
        if name in self._known and name not in self._finished:
            detail = (
                f"The outputs of run.{name} are not there to be used. A run sees only earlier "
                "ones, and in OpenTofu only the last apply of each module."
            )
            raise error("Reference to unavailable run block", detail, range)
        return super().attribute(name, range)

    def _outputs(self, name: str) -> Value:
        if (finished := self._finished[name]) is None:
            raise UnavailableError
        return object_of(finished.outputs)


class FileNames:
    """A file's variable is evaluated on first use, since it may wait for a run's outputs."""

    def __init__(
        self, file: TestFile, given: GivenVariables, root: Root, dialect: Dialect, timestamp: str
    ) -> None:
        self._file = file
        self._given = given
        self._behaviour = dialect.tests
        self._functions = library(Environment(root, dialect, timestamp, applying=True))
        self._finished: dict[str, _Finished | None] = {}
        self._values: dict[str, Value | None] = {}
        self._begun: set[str] = set()
        self.problems = Diagnostics()
        """With the file's own variables."""

    def record(self, run: RunBlock, outputs: Mapping[str, Value] | None, *, applied: bool) -> None:
        """There are no outputs if the run was skipped, or ended in an error."""
        if outputs is None:
            self._finished[run.name] = None
        elif self._behaviour.remembers_every_run:
            self._finished[run.name] = _Finished(run.state_key, outputs)
        elif applied:
            others = self._finished.items()
            self._finished = {n: f for n, f in others if not f or f.state_key != run.state_key}
            plain = {name: unmark_deep(value) for name, value in outputs.items()}
            self._finished[run.name] = _Finished(run.state_key, plain)

    def runs(self) -> Names:
        """As they are now, so that the clean-up sees what its run saw."""
        return _Runs(self._file, dict(self._finished))

    def variables(self, module: Module, own: Mapping[str, Value] = {}) -> Names:
        """`var` in a `variables` block, or with a run's `own` values in a provider block."""
        known, get = self._visible(module)
        return Names("var", {*own, *known}, lambda name: own[name] if name in own else get(name))

    def _visible(self, module: Module) -> tuple[Collection[str], Callable[[str], Value]]:
        if self._behaviour.shares_file_variables:
            return self._names, self._shared
        defaults = {n: v.default for n, v in module.variables.items() if v.default is not None}

        def outer(name: str) -> Value:
            if name in self._given.names:
                return self._given.undeclared(name, parses_text=False)
            return defaults[name]

        return {*self._given.names, *defaults}, outer

    @property
    def _names(self) -> set[str]:
        return {*self._file.variables, *self._file.declared, *self._given.names}

    def evaluate(self, expression: Expression, module: Module) -> Value:
        return self._evaluate(expression, self.variables(module))

    def _evaluate(self, expression: Expression, variables: Names) -> Value:
        names = {"var": variables, "run": self.runs()}

        def lookup(name: str, subject: Range) -> Member:
            if name not in names:
                detail = "Outside an assertion, a test can refer only to var.NAME and run.NAME."
                raise error("Invalid reference", detail + did_you_mean(name, names), subject)
            return names[name]

        value = evaluate(expression, Context(lookup, self._functions))
        if not is_wholly_known(value):
            used = (each for each in traversals(expression) if each.root == "run" and each.steps)
            first = next((each.steps[0] for each in used), None)
            culprit = f"run.{first.name}" if isinstance(first, Attr) else "an earlier run"
            detail = f"This needs what {culprit} has only planned. Make that run an apply."
            raise error("Reference to unknown value", detail, expression.range)
        return value

    def of_run(self, run: RunBlock, module: Module, diagnostics: Diagnostics) -> dict[str, Value]:
        """The module's variables, and whichever others the run's assertions mention."""
        mentioned = {
            each.steps[0].name
            for assertion in run.assertions
            for expression in (assertion.condition, assertion.error_message)
            for each in traversals(expression)
            if each.root == "var" and each.steps and isinstance(each.steps[0], Attr)
        }
        values = {}
        for name in dict.fromkeys([*module.variables, *run.variables, *sorted(mentioned)]):
            with diagnostics.catching():
                if (value := self._setting(name, run, module)) is not None:
                    values[name] = value
        for name in run.variables.keys() - module.variables.keys() - mentioned:
            detail = f'The module has no variable "{name}".{did_you_mean(name, module.variables)}'
            # Not the value's line, which may hold a secret.
            diagnostics.warn("Value for undeclared variable", detail, run.range)
        diagnostics.raise_errors()
        return values

    def _setting(self, name: str, run: RunBlock, module: Module) -> Value | None:
        file, variable = self._file, module.variables.get(name)
        if name in run.variables:
            return self.evaluate(run.variables[name], module)
        if name in file.variables and not self._behaviour.shares_file_variables:
            return self.evaluate(file.variables[name], module)
        if name in file.variables or name in file.declared:
            return self._shared(name)
        if name in self._given.names and variable:
            return self._given.value(variable)
        if name in self._given.names:
            return self._given.undeclared(name, parses_text=self._behaviour.shares_file_variables)
        if variable and variable.default is None:
            detail = f'Set "{name}" in a variables block of {file.name}, or with -var or -var-file.'
            raise error("No value for required variable", detail, variable.range)
        return variable.default if variable else None

    def check_the_rest(self) -> None:
        """A variable of the file must be sound even if no run needs it."""
        if self._behaviour.shares_file_variables:
            for name in (*self._file.declared, *self._file.variables):
                self._settle(name)

    def _shared(self, name: str) -> Value:
        if name not in self._file.variables and name not in self._file.declared:
            return self._given.undeclared(name, parses_text=True)
        if (value := self._settle(name)) is None:
            raise UnavailableError
        return value

    def _settle(self, name: str) -> Value | None:
        if name in self._values:
            return self._values[name]
        expression = self._file.variables.get(name)
        if expression and name in self._begun:
            detail = f"var.{name} is computed from itself. Remove one of the references."
            raise error("Cycle", detail, expression.range)
        self._begun.add(name)
        value = None
        try:
            if expression:
                value = self._evaluate(expression, Names("var", self._names, self._shared))
            else:
                value = self._declared(self._file.declared[name])
        except DiagnosticError as failure:
            self.problems.add(*failure.diagnostics)
        except UnavailableError:
            pass
        self._values[name] = value
        return value

    def _declared(self, variable: Variable) -> Value:
        name = variable.name
        value = self._given.value(variable) if name in self._given.names else variable.default
        if value is None:
            detail = f'Set "{name}" with -var, in a .tfvars file or as $TF_VAR_{name}.'
            raise error("No value for required variable", detail, variable.range)
        value = variable.type.apply(value) if variable.type else value
        return value.marked(SENSITIVE * variable.sensitive)
