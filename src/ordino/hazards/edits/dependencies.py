"""The cure for an object that does not wait for one that it names: a reference, or `depends_on`.

A reference says more, but takes the place of what the user wrote. So it is written only where both
arguments have the same expression, and thus the same value for any input.
"""

from itertools import takewhile

from ordino.base.addresses import BlockAddress, Mode, ModulePath, path_text
from ordino.engine.changes import Change
from ordino.hazards import laws
from ordino.hazards.advice import Advice, Snippet
from ordino.hazards.edits import source_edits
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.hazard import Edit


def dependency_cure(
    evidence: Evidence, holder: Change, argument: str, named: Change, by: str | None
) -> tuple[Advice, list[Edit]]:
    """`by` is the attribute of `named` whose value the argument has."""
    waiter, awaited = holder.address.block, named.address.block
    pairs = zip(waiter.module, awaited.module, strict=False)
    shared = tuple(name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    waiters, awaiteds = (_side(evidence, each, shared) for each in (waiter, awaited))
    if not laws.may_depend(evidence, waiters, awaiteds):
        instead = (
            f"A dependency on {awaited} would close a cycle, or make it create_before_destroy. "
            f"Create {named.address} in an apply of its own first."
        )
        return (instead,), []
    is_own = evidence.configuration.is_own(shared)
    if is_own and (edit := _reference(evidence, holder, argument, named, by or "name")):
        refer = f"Write this in {waiter} (`ordino fix` does):"
        return (refer, Snippet(f"{argument} = {edit.text}")), [edit]

    is_direct = awaited.module == shared
    target = str(awaited.resource) if is_direct else f"module.{awaited.module[len(shared)]}"
    call, block = waiter.module[: len(shared) + 1], evidence.block(holder)
    if waiter.module == shared and block:
        place, header = str(waiter), block.range
    elif any(each.resource.mode is Mode.DATA for each in waiters):
        passing = (
            f"Pass {path_text(call)} that value by a reference to {target}. A depends_on there "
            "would put off the reads of its data sources."
        )
        return (passing,), []
    else:
        place, header = path_text(call), evidence.configuration.call(call).range
    edits = source_edits.add_depends_on(header, target) if is_own else []
    by_fix = " (`ordino fix` does)" if edits else ""
    text = f"Take the {argument} from {target} by a reference, or add this to {place}{by_fix}:"
    return (text, Snippet(f"depends_on = [{target}]")), edits


def _side(evidence: Evidence, block: BlockAddress, shared: ModulePath) -> list[BlockAddress]:
    """The block, or all in the module call that has to stand for it."""
    call = block.module[: len(shared) + 1]
    if block.module == shared:
        return [block]
    return [each for each in evidence.graph.blocks if each.module[: len(call)] == call]


def _reference(
    evidence: Evidence, holder: Change, argument: str, named: Change, by: str
) -> Edit | None:
    waiter, awaited = evidence.block(holder), evidence.block(named)
    if not (waiter and awaited) or awaited.repetition:
        return None
    own = source_edits.expression_at(waiter.range, argument)
    other = source_edits.expression_at(awaited.range, by)
    if own and other and own.text == other.text and holder.address.module == named.address.module:
        return Edit(own, f"{named.address.resource}.{by}")
    return None
