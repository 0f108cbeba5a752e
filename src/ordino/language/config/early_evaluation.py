"""Evaluates variables and locals before anything is planned, as a module's source needs them."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from ordino.base.addresses import ModulePath, Resource
from ordino.base.diagnostics import Range, error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.language.config.configuration import LocalName, Module, Variable, VariableName
from ordino.language.config.references import references_in
from ordino.language.functions import Environment, library
from ordino.language.hcl import Context, Expression, evaluate
from ordino.language.values import SENSITIVE, ConversionError, Value, from_python, object_of

RootVariables = Callable[[Module], Mapping[str, Value]]
"""The values that the root module's variables have been given."""

_Name = tuple[ModulePath, VariableName | LocalName]


class EarlyValues:
    def __init__(
        self,
        root: Root,
        module: Callable[[ModulePath], Module],
        dialect: Dialect,
        given: RootVariables,
        purpose: str = "module source",
        workspace: str | None = None,
        ask: Callable[[Variable], Value | None] = lambda _: None,
    ) -> None:
        """`purpose` is for messages. `ask` is for a root variable that has no value."""
        self._purpose, self._workspace, self._ask = purpose, workspace, ask
        self._root = root
        self._module = module
        self._dialect = dialect
        self._gather = given
        self._values: dict[_Name, Value] = {}
        self.used: dict[str, Value] = {}
        """The root variables that were needed."""

    @cached_property
    def _given(self) -> Mapping[str, Value]:
        return self._gather(self._module(()))

    def context(
        self, path: ModulePath, *expressions: Expression, known: Collection[str] = ()
    ) -> Context:
        """One that has all that these expressions need, but for the `known` names."""
        pending = [name for each in expressions for name in self._needs(path, each, known)]
        begun: set[_Name] = set()
        while pending:
            name = pending[-1]
            at, expression = self._definition(name)
            needs = self._needs(at, expression) if expression else []
            if name in self._values:
                pending.pop()
            elif not (missing := [need for need in needs if need not in self._values]):
                self._values[name] = self._compute(name, at, expression)
            elif name in begun:
                detail = f"{name[1]} is computed from itself. Remove one of the references."
                raise error("Cycle", detail, expression.range if expression else None)
            else:
                begun.add(name)
                pending += missing
        return self._context(path)

    def _needs(
        self, path: ModulePath, expression: Expression, known: Collection[str] = ()
    ) -> list[_Name]:
        needs = list[_Name]()
        for reference in references_in(expression, ""):
            match target := reference.target:
                case VariableName(name) if name in self._module(path).variables:
                    self._check_constant(self._module(path).variables[name], reference.range)
                    needs.append((path, target))
                case LocalName(name) if name in self._module(path).locals:
                    needs.append((path, target))
                case Resource(type=name) if name in known:
                    pass
                case _:
                    detail = (
                        f"The {self._purpose} is needed before anything is planned, so {target} "
                        "cannot feed it. Only declared variables and local values can."
                    )
                    raise error(f"Invalid {self._purpose}", detail, reference.range)
        return needs

    def _check_constant(self, variable: Variable, subject: Range) -> None:
        if self._dialect.constant_variables and not variable.const:
            detail = f"To feed the {self._purpose}, var.{variable.name} needs `const = true`."
            raise error(f"Invalid {self._purpose}", detail, subject)

    def _definition(self, name: _Name) -> tuple[ModulePath, Expression | None]:
        path, target = name
        if isinstance(target, LocalName):
            return path, self._module(path).locals[target.name].expression
        given = self._module(path[:-1]).calls[path[-1]].arguments if path else {}
        return path[:-1], given[target.name].expression if target.name in given else None

    def _compute(self, name: _Name, at: ModulePath, expression: Expression | None) -> Value:
        path, target = name
        value = evaluate(expression, self._context(at)) if expression else None
        if isinstance(target, LocalName):
            assert value is not None
            return value
        variable = self._module(path).variables[target.name]
        if not path and (value := self._given.get(variable.name, variable.default)):
            self.used[variable.name] = value
        if value is None or (value.is_null and not variable.nullable):
            value = variable.default
        if value is None and (path or (value := self._ask(variable)) is None):
            detail = f"The {self._purpose} needs {target}. Set it, as you would for a plan."
            raise error("No value for required variable", detail, variable.range)
        try:
            value = variable.type.apply(value) if variable.type else value
        except ConversionError:
            detail = f"The value of {target} has the wrong type."
            raise error("Invalid value for input variable", detail, variable.range) from None
        return value.marked(SENSITIVE * variable.is_secret)

    def _context(self, path: ModulePath) -> Context:
        def lookup(name: str, subject: Range) -> Value:
            if name == "path":
                module, cwd = self._module(path).directory, str(self._root.directory.resolve())
                return from_python({"module": module, "root": ".", "cwd": cwd})
            if name in self._dialect.engine_symbols and self._workspace:
                return from_python({"workspace": self._workspace})
            if name not in ("var", "local"):
                raise error(f"Invalid {self._purpose}", f"{name} cannot feed it.", subject)
            kind = VariableName if name == "var" else LocalName
            known = self._values.items()
            return object_of({n.name: v for (at, n), v in known if at == path and type(n) is kind})

        return Context(lookup, library(Environment(self._root, self._dialect, "", applying=False)))
