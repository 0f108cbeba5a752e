"""Gives a remote object to another type or another root, which no `moved` block can."""

from collections.abc import Sequence

from ordino.base.addresses import BlockAddress, Instance, quote
from ordino.engine.changes import Action, Change
from ordino.hazards.advice import Advice, Snippet, command
from ordino.hazards.evidence.clashes import Clash
from ordino.hazards.evidence.likeness import attributes, text_of
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.wording import MOST_LISTED
from ordino.language.values import deep_marks


def handover_advice(evidence: Evidence, clashes: Sequence[Clash]) -> Advice:
    olds = [clash.old for clash in clashes if clash.old.action is not Action.FORGET]
    if not olds:
        return "To keep the object, import it at its new address:", import_blocks(clashes)
    stays = olds[0].action is not Action.DELETE
    opening = (
        "These are one object under two types. To keep it, "
        f"{f'take {olds[0].address} out of the configuration, ' * stays}"
        "have the state forget the old resource, and import the new one:"
    )
    return opening, *forgetting(evidence, olds), import_blocks(clashes)


def forgetting(evidence: Evidence, olds: Sequence[Change]) -> Advice:
    """A `removed` block takes all instances, so it fits only a block that is gone."""
    if evidence.block(olds[0]):
        return (command(evidence.program, "state", "rm", *dict.fromkeys(o.address for o in olds)),)
    return (Snippet(removed_block(olds[0].address.block)),)


def import_blocks(clashes: Sequence[Clash]) -> Snippet:
    ids = {clash.new.address: _import_id(clash) for clash in clashes}
    return first_blocks([import_block(to, text) for to, text in ids.items()])


def removed_block(address: BlockAddress | str) -> str:
    return f"removed {{\n  from = {address}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"


def import_block(to: Instance, id: str) -> str:
    return f"import {{\n  to = {to}\n  id = {quote(id)}\n}}\n"


def first_blocks(blocks: Sequence[str]) -> Snippet:
    more = len(blocks) - MOST_LISTED
    return Snippet("".join(blocks[:MOST_LISTED]) + f"# and {more} more\n" * (more > 0))


def printable_id(old: Change) -> str | None:
    found = attributes(old.before).get("id")
    return text_of(found) if found and not deep_marks(found) else None


def _import_id(clash: Clash) -> str:
    """The old id serves if it is made of the name, as shop/web is. Else each type has its own."""
    text = printable_id(clash.old)
    stakes = clash.claim.stakes(clash.new.after)
    named = (part for stake in stakes for part in stake.parts[: len(clash.claim.attributes)])
    is_public = not any(
        deep_marks(value)
        for side in (clash.old.before, clash.new.after)
        for name, value in attributes(side).items()
        if name in clash.claim.arguments
    )
    fits = clash.is_whole and is_public and "id" in attributes(clash.new.after)
    if text and fits and all(each in text for part in named for each in part or ()):
        return text
    return f"<its ID, as the documentation of {clash.new.address.resource.type} gives it>"
