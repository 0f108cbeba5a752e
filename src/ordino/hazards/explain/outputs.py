"""The answer of `ordino why output.NAME`."""

from collections.abc import Iterator
from contextlib import suppress

from ordino.base.addresses import BlockAddress, ModuleInstance, Target
from ordino.base.diagnostics import DiagnosticError
from ordino.base.estate_addresses import local, root_of, whole_root
from ordino.engine.changes import Action, Change
from ordino.engine.scope import UpstreamError
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.unknowns import unknown_causes
from ordino.hazards.explain.answer import Answer
from ordino.hazards.hazard import Cause
from ordino.hazards.wording import abridged, chain_causes, fate
from ordino.language.graph import NamedValue, ValueKind
from ordino.language.hcl import evaluate
from ordino.language.values import Value, is_wholly_known, origins_of

_FATES = {
    Action.NO_OP: "does not change",
    Action.CREATE: "is new",
    Action.UPDATE: "will change",
    Action.DELETE: "will be removed",
}
_MOST_SOURCES = 3


def is_output(target: Target) -> bool:
    return target.resource is not None and target.resource.type == "output"


def answers_about_output(evidence: Evidence, target: Target) -> list[Answer]:
    """Empty if there is no such output."""
    assert target.resource is not None
    name, path = target.resource.name, target.module.path
    own = [o for o in evidence.plan.outputs if o.name == _planned_name(target, name)]
    module = evidence.configuration.modules.get(path)
    if module is None or name not in module.outputs:
        return [Answer(f"{target} will be removed, since no block declares it.") for _ in own]
    if own and own[0].action in (Action.NO_OP, Action.DELETE):
        return [Answer(f"{target} {_FATES[own[0].action]}.")]
    causes = abridged(_sources(evidence, NamedValue(ValueKind.OUTPUT, path, name)))
    if own:
        edited = "nothing that it refers to changes, so its expression, a variable or a read has"
        causes = causes or [Cause(edited, module.outputs[name].range)]
        statement = f"{target} {_FATES[own[0].action]}."
    else:
        statement = (
            f"{target} refers to {'objects that change' if causes else 'nothing that changes'}."
        )
    answers = [Answer(statement, tuple(causes))]
    if unknown := [each for each in _values(evidence, target, name) if not is_wholly_known(each)]:
        why = unknown_causes(evidence, origins_of(*unknown))
        answers.append(Answer("It is known only after apply.", tuple(why)))
    return answers


def _planned_name(target: Target, name: str) -> str | None:
    """A plan has only the outputs of root modules."""
    if local(target).module.steps:
        return None
    return f"{whole_root(root_of(target))}{name}" if target.module.steps else name


def _sources(evidence: Evidence, output: NamedValue) -> Iterator[Cause]:
    graph = evidence.graph
    blocks = (node for node in graph.upstream([output]) if isinstance(node, BlockAddress))
    changing: list[Change] = [evidence.pending[b][0] for b in blocks if b in evidence.pending]
    for change in changing[:_MOST_SOURCES]:
        yield Cause(f"{change.object} {fate(change)}", evidence.source_of(change))
        yield from chain_causes(reversed(graph.chain(output, change.address.block)))


def _values(evidence: Evidence, target: Target, name: str) -> Iterator[Value]:
    scope, path = evidence.replay.scope, target.module.path
    expression = evidence.configuration.modules[path].outputs[name].expression
    with suppress(DiagnosticError, UpstreamError):
        for inside in scope.module_instances(path):
            if target.module in (inside, ModuleInstance.unkeyed(path)):
                yield evaluate(expression, scope.context(inside))
