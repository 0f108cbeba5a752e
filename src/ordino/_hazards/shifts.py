"""Advice for a list that was shifted or reordered, where `moved` finds the new address taken."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ordino._addresses import Instance
from ordino._changes import Change
from ordino._hazards.evidence import Evidence
from ordino._hazards.likeness import attributes
from ordino._hazards.wording import code, command, moved_block
from ordino._values import STRING

_MOST_MOVES = 20


def shift_advice(
    evidence: Evidence, kept: Sequence[tuple[Change, Change]], moves: Mapping[Instance, Instance]
) -> str:
    if len(moves) > _MOST_MOVES:
        steps = " move each state entry to its new index with `state mv`, through a spare address."
    else:
        pairs = _through_a_spare(moves)
        steps = "".join(command(evidence.program, "state", "mv", *pair) for pair in pairs)
    by_hand = f"move the state entries before you apply:{steps}"
    if blocks := _keyed_blocks(evidence, kept[0][1]):
        return (
            "Use for_each in place of count, so that an instance keeps its key when the list "
            f"changes, with a moved block for each index:{code(blocks)}\nOr {by_hand}"
        )
    return by_hand[0].upper() + by_hand[1:]


def _through_a_spare(moves: Mapping[Instance, Instance]) -> list[tuple[Instance, Instance]]:
    """An order of single moves in which each finds its destination free."""
    coming = {goal: source for source, goal in moves.items()}
    pairs = []

    def fill(free: Instance) -> None:
        while free in coming:
            source = coming.pop(free)
            pairs.append((source, free))
            free = source

    for goal in [goal for goal in coming if goal not in moves]:
        fill(goal)
    while coming:
        goal = min(coming, key=Instance.sort_key)
        source = coming[goal]
        spare = Instance(
            source.module, replace(source.resource, name=f"{source.resource.name}_spare")
        )
        pairs.append((source, spare))
        coming[goal] = spare
        fill(source)
    return pairs


def _keyed_blocks(evidence: Evidence, sample: Change) -> str:
    """The keys are placeholders where they would show a value that may be a secret."""
    block = evidence.block(sample)
    at = sample.address
    if not (block and block.repetition and block.repetition.argument == "count"):
        return ""
    olds = [
        change
        for change in evidence.by_block[at.block]
        if change.address.module == at.module and not change.before.is_null and not change.deposed
    ]
    name = _telling_argument(evidence, olds) if evidence.schema_of(sample) else None
    blocks = []
    for old in olds[:_MOST_MOVES]:
        key = attributes(old.before)[name].data if name else f"KEY OF ITEM {old.address.key}"
        blocks.append(moved_block(old.address, Instance(at.module, at.resource, key)))
    return (f"# keyed by {name}\n" if name else "") + "".join(blocks)


def _telling_argument(evidence: Evidence, olds: Sequence[Change]) -> str | None:
    """The shortest argument that tells the instances apart, and that is fit to be shown."""

    def width(name: str) -> int | None:
        values = [attributes(old.before).get(name) for old in olds]
        texts = {v.data for v in values if v and v.type is STRING and not v.marks and v.data}
        is_fit = len(texts) == len(olds) and all(text.isprintable() for text in texts)
        return max(map(len, texts)) if is_fit else None

    widths = {name: found for name in evidence.written(olds[0]) if (found := width(name))}
    return min(sorted(widths), key=widths.__getitem__, default=None)
