"""`check` blocks, which are judged when all else is done and only ever warn."""

from collections.abc import Callable

from ordino.base.addresses import BlockAddress, ModuleInstance, ModulePath
from ordino.base.diagnostics import Diagnostic, Severity
from ordino.engine.run.run import Run
from ordino.engine.scope import Checked
from ordino.language.config import Check
from ordino.language.graph import Graph, ModuleStart, Node


class CheckBlocks:
    def __init__(self, run: Run, graph: Graph) -> None:
        self._run = run
        self._graph = graph

    async def judge(
        self, is_ready: Callable[[Node], bool], *, warns_of_unknown: bool = False
    ) -> None:
        """Those whose every need `is_ready`. The others stay unknown."""
        for path, module in self._run.configuration.modules.items():
            for check in module.checks.values():
                needs = self._needs(path, check)
                reached = all(map(is_ready, needs))
                self._expect(path, check, reached=reached)
                if reached:
                    with self._run.attempt():
                        await self._run.ephemerals.open_for(*needs)
                        for instance in self._run.scope.module_instances(path):
                            self._judge(instance, check, warns_of_unknown)

    def leave_unknown(self) -> None:
        """A destroy judges none, and the state still lists them."""
        for path, module in self._run.configuration.modules.items():
            for check in module.checks.values():
                self._expect(path, check, reached=False)

    def _expect(self, path: ModulePath, check: Check, *, reached: bool) -> None:
        block = Checked.named("check", ModuleInstance.unkeyed(path), check.name).block
        self._run.scope.checks.expect("check", block, reached=reached)

    def validate(self) -> None:
        for path, module in self._run.configuration.modules.items():
            for check in module.checks.values():
                with self._run.attempt():
                    self._judge(ModuleInstance.unkeyed(path), check, warns_of_unknown=False)

    def _needs(self, path: ModulePath, check: Check) -> list[Node]:
        needs = [self._graph.target_of(path, reference) for reference in check.references]
        needs += [BlockAddress(path, check.data)] if check.data else []
        return [*needs, ModuleStart(path)] if path else needs

    def _judge(self, module: ModuleInstance, check: Check, warns_of_unknown: bool) -> None:
        scope, owner = self._run.scope, Checked.named("check", module, check.name)
        if scope.checks.has_failed(owner):  # Its data source could not be read.
            return
        title, context = "Check block assertion failed", scope.context(module)
        undecided = scope.checks.check(owner, title, check.assertions, context, Severity.WARNING)
        for assertion in undecided if warns_of_unknown else ():
            warning = Diagnostic(
                "Check block assertion known after apply",
                "It depends on values that the plan does not have, so the apply will judge it.",
                assertion.condition.range,
                Severity.WARNING,
                condition_of=owner.instance,
            )
            self._run.diagnostics.add(warning)
