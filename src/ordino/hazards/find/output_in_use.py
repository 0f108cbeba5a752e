"""`output-in-use`: an output goes, or a part of one, while another root still reads it.

Whether a reader breaks is a matter of `try`, `lookup`, `defaults` and untaken branches. So the
syntax does not tell: the reader's expression is evaluated with the old outputs and with the new,
and the hazard is an error that only the second gives.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ordino.base.addresses import BlockAddress, Instance, ModuleInstance, ProviderAddress, Target
from ordino.base.diagnostics import DiagnosticError, Range
from ordino.base.estate_addresses import root_of, whole_root
from ordino.engine.changes import Plan, PlanMode
from ordino.engine.estate import planned_outputs, stored_outputs, stored_reads
from ordino.engine.plan import with_outputs
from ordino.engine.replay import Replay
from ordino.engine.scope import Expansion, Scope, UpstreamError
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import listed
from ordino.language.config import uses
from ordino.language.graph import Link, ModuleStart, NamedValue, ValueKind, node_text
from ordino.language.hcl import Context, Expression, evaluate
from ordino.language.values import Path, Value, object_of, path_text, unknown

_Outputs = Mapping[str, Value]
_Reader = tuple[Target, Cause]


def find_outputs_in_use(evidence: Evidence) -> Iterator[Hazard]:
    plan = evidence.plan
    parts = {root: part for root, part in plan.parts.items() if not part.errored}
    old = {root: stored_outputs(part.previous_state) for root, part in parts.items()}
    new = {root: planned_outputs(root, part) for root, part in parts.items()}
    lost = {root: list(_lost(object_of(old[root]), object_of(new[root]))) for root in parts}
    if not any(lost.values()):
        return
    before, after = _scope_with(plan, old), _scope_with(plan, new)
    readers: dict[tuple[str, tuple[Path, ...]], dict[_Reader, None]] = defaultdict(dict)
    for read in evidence.graph.output_reads:
        gone = tuple(
            p for p in lost.get(read.root, ()) if p[: len(read.path)] == read.path[: len(p)]
        )
        is_leaving = plan.parts[root_of(read.remote_state)].options.mode is PlanMode.DESTROY
        if gone and not is_leaving and _fails(read.link, after) and not _fails(read.link, before):
            cause = Cause(f"{node_text(read.link.holder)} reads it", read.link.source)
            readers[read.root, gone][_target(read.link), cause] = None
    for fed in plan.configuration.fed_variables:
        is_leaving = plan.parts[fed.reader].options.mode is PlanMode.DESTROY
        if fed.range and not is_leaving and (fed.output,) in lost.get(fed.root, ()):
            cause = Cause(f"Terragrunt gives it to {fed.reader} as var.{fed.variable}", fed.range)
            readers[fed.root, ((fed.output,),)][whole_root(fed.reader), cause] = None
    for (root, gone), found in readers.items():
        # The keys of a sensitive value are secret too.
        names = listed(dict.fromkeys(_name(path, old[root]) for path in gone))
        yield _hazard(root, names, list(found))


def _name(path: Path, outputs: _Outputs) -> str:
    return path_text(path[:1] if outputs[str(path[0])].marks else path).removeprefix(".")


def _hazard(root: str, names: str, readers: list[_Reader]) -> Hazard:
    roots = listed(dict.fromkeys(root_of(target) for target, _ in readers))
    return Hazard(
        code=Code.OUTPUT_IN_USE,
        severity=Level.ERROR,
        occurrences=tuple((whole_root(root), target) for target, _ in readers),
        summary=(
            f"The plan of {root} takes away the output {names}, which is still read in {roots}. "
            "Once it is applied, every plan there fails."
        ),
        causes=(Cause(f"{root} no longer has the output {names}"), *(c for _, c in readers)),
        cure=(
            f"Keep the output in {root} until nothing reads it. To rename one, have both names for "
            "a while, or change the readers in the same edit.",
        ),
        source=readers[0][1].source,
    )


def _lost(old: Value, new: Value, path: Path = ()) -> Iterator[Path]:
    if not (new.is_known and isinstance(old.data, dict | tuple)):
        return
    had, has = _members(old), _members(new)
    for step, part in had.items():
        yield from _lost(part, has[step], (*path, step)) if step in has else [(*path, step)]


def _members(value: Value) -> Mapping[str | int, Value]:
    if isinstance(value.data, dict):
        return value.data
    return dict(enumerate(value.elements)) if isinstance(value.data, tuple) else {}


def _scope_with(plan: Plan, outputs: Mapping[str, _Outputs]) -> Scope:
    scope = Replay(plan).scope
    planned = {at: read.value for at, read in plan.planned_reads.items()}
    for instance, value in (dict(stored_reads(plan.prior_state)) | planned).items():
        if (root := plan.configuration.remote_states.get(instance, "")) in outputs:
            scope.objects.put(instance, with_outputs(value, outputs[root]))
    return scope


def _target(link: Link) -> Target:
    holder = link.holder
    resource = holder.resource if isinstance(holder, BlockAddress) else None
    return Target(ModuleInstance.unkeyed(holder.module), resource)


def _fails(link: Link, scope: Scope) -> bool:
    """Whether the expression that has this reference is an error in any instance."""
    try:
        for expression, context in _written(link, scope):
            if _has(expression.range, link.source):
                evaluate(expression, context)
    except DiagnosticError:
        return True
    except UpstreamError:  # That is another reader's fault, and is told there.
        pass
    return False


def _has(outer: Range, inner: Range | None) -> bool:
    return bool(inner and inner.file is outer.file and outer.start <= inner.start < outer.end)


def _written(link: Link, scope: Scope) -> Iterator[tuple[Expression, Context]]:
    holder, configuration = link.holder, scope.configuration
    module = configuration.modules[holder.module]
    if isinstance(holder, ModuleStart):
        repetition = configuration.call(holder.module).repetition
        for parent in scope.module_instances(holder.module[:-1]) if repetition else ():
            assert repetition is not None
            yield repetition.expression, scope.context(parent)
        return
    for inside in scope.module_instances(holder.module):
        if isinstance(holder, BlockAddress):
            yield from _in_block(holder, inside, scope)
        elif isinstance(holder, ProviderAddress) and (block := configuration.providers[holder]):
            yield from ((use.expression, scope.context(inside)) for use in uses(block.body))
        elif isinstance(holder, NamedValue) and holder.kind is ValueKind.VARIABLE:
            if argument := configuration.call(holder.module).arguments.get(holder.name):
                yield argument.expression, scope.call_context(inside)
        elif isinstance(holder, NamedValue):
            named = module.locals if holder.kind is ValueKind.LOCAL else module.outputs
            yield named[holder.name].expression, scope.context(inside)


def _in_block(
    address: BlockAddress, inside: ModuleInstance, scope: Scope
) -> Iterator[tuple[Expression, Context]]:
    block = scope.configuration.block(address)
    assert block is not None
    if block.repetition:
        yield block.repetition.expression, scope.context(inside)
    expansion = scope.expansion(inside, address.resource)
    for key in expansion.keys if isinstance(expansion, Expansion) else ():
        context = scope.instance_context(Instance(inside, address.resource, key))
        for use in uses(block.body):
            yield use.expression, context.child(dict.fromkeys(use.iterators, unknown()))
