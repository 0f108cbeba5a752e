"""The cure for a child that goes with its parent: `replace_triggered_by`.

It watches one attribute, since the whole parent would also fire on each update in place.
"""

from ordino.base.addresses import Instance, quote
from ordino.engine.changes import Change
from ordino.hazards import laws
from ordino.hazards.advice import Advice, Snippet
from ordino.hazards.edits import source_edits
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.links import Names, names_in
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.type_facts import Link
from ordino.hazards.hazard import Edit


def trigger_cure(
    evidence: Evidence, names: Names, child: Change, link: Link, parent: Change
) -> tuple[Advice, list[Edit]] | None:
    """None where no trigger can say it, as across modules."""
    at, block = child.address, evidence.block(child)
    if block is None or parent.address.module != at.module:
        return None
    attribute, index = _renewed(parent), _index(evidence, names, child, link, parent.address)
    is_lawful = laws.may_depend(evidence, [at.block], [parent.address.block])
    if attribute is None or index is None or not is_lawful:
        return None
    watched = f"{parent.address.resource}{index}.{attribute}"
    is_own = evidence.configuration.is_own(at.module.path)
    edits = source_edits.add_trigger(block.range, watched) if is_own else []
    by_fix = " (`ordino fix` does)" if edits else ""
    trigger = Snippet(f"lifecycle {{\n  replace_triggered_by = [{watched}]\n}}")
    return (f"Add this to {at.block}{by_fix}:", trigger), edits


def _renewed(parent: Change) -> str | None:
    before, after = attributes(parent.before), attributes(parent.after)
    names = ("id", *(str(path[0]) for path in parent.replace_paths if path))
    return next((name for name in names if name in after and after[name] != before.get(name)), None)


def _index(
    evidence: Evidence, names: Names, child: Change, link: Link, parent: Instance
) -> str | None:
    """The one that picks the parent of each instance of the child's block, if any does."""
    pairs = [
        (each.address, [found.address for found in names.named_by(each, link)])
        for each in evidence.by_block.get(child.address.block, ())
        if each.object != child.object and names_in(each.after, link)
    ]
    pairs.append((child.address, [parent]))
    key = parent.key
    if all(found == [Instance(at.module, parent.resource, at.key)] for at, found in pairs):
        return {int: "[count.index]", str: "[each.key]"}.get(type(key), "")
    if all(found == [Instance(at.module, parent.resource, key)] for at, found in pairs):
        return "" if key is None else f"[{quote(key) if isinstance(key, str) else key}]"
    return None
