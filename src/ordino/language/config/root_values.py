"""The root module's variables and locals, for the blocks that say where and how its state is kept.

They are needed before the state is read, and so before the configuration is loaded. Commands such
as `state list` never load it, and must work whatever is wrong with the rest of it.
"""

from collections.abc import Callable, Mapping
from functools import cached_property

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.language.config.configuration import Module, Variable
from ordino.language.config.directory import read_directory
from ordino.language.config.early_evaluation import EarlyValues, RootVariables
from ordino.language.config.file_sources import root_files_with
from ordino.language.hcl import Expression, evaluate
from ordino.language.values import Value


class RootValues:
    """It reads no file until an expression names a variable or a local."""

    def __init__(
        self,
        root: Root,
        dialect: Dialect,
        purpose: str,
        workspace: str,
        given: RootVariables,
        ask: Callable[[Variable], Value | None],
    ) -> None:
        self._root, self._dialect = root, dialect
        self._problems = Diagnostics()
        self._early = EarlyValues(
            root, lambda _: self._module, dialect, given, purpose, workspace, ask
        )

    @cached_property
    def _module(self) -> Module:
        files, dialect = root_files_with("", self._root, self._dialect), self._dialect
        host = dialect.registry
        return read_directory(".", files, dialect, lambda *_: host, self._problems, True).module

    def evaluate(self, expression: Expression, names: Mapping[str, Value] = {}) -> Value:
        """`names` are those that the block adds, such as `key_provider`."""
        try:
            context = self._early.context((), expression, known=names)
        except DiagnosticError as failure:
            # A declaration with an error is left out, which may be why a name is missing.
            raise DiagnosticError(*self._problems.errors, *failure.diagnostics) from None
        return evaluate(expression, context.child(names))
