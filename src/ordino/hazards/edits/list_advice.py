"""Advice for a list that was shifted or reordered, where `moved` finds the new address taken.

To swap [0] and [1], `state mv` needs three moves through a spare address. The lasting cure is
`for_each`, whose keys we suggest from an argument that tells the instances apart.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.estate_addresses import root_of
from ordino.engine.changes import Action, Change
from ordino.hazards.advice import Advice, Snippet, command
from ordino.hazards.evidence.likeness import attributes, leaves
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.wording import moved_block
from ordino.language.values import STRING, deep_marks

_MOST_MOVES = 20


def completed(evidence: Evidence, moves: Mapping[Instance, Instance]) -> dict[Instance, Instance]:
    """An entry that is pushed out of its address takes the one that its chain leaves free.

    With [1] to [0] and [2] to [1], what was at [0] goes to [2].
    """
    result = dict(moves)
    for start in moves.keys() - moves.values():
        end = moves[start]
        while end in moves:
            end = moves[end]
        if ObjectAddress(end) in evidence.plan.previous_state.objects:
            result[end] = start
    return result


def shift_advice(evidence: Evidence, kept: Sequence[tuple[Change, Change]]) -> Advice:
    moves = completed(evidence, {old.address: new.address for old, new in kept})
    pushed_to = (ObjectAddress(moves[at]) for at in moves.keys() - {old.address for old, _ in kept})
    steps: Advice = ()
    if any(
        at in evidence.changes and evidence.changes[at].action is Action.UPDATE for at in pushed_to
    ):
        # Moving them now would rename the one that has left into the one that has joined.
        by_hand = "shorten the list in one apply, and lengthen it in the next."
    elif len(moves) > _MOST_MOVES:
        by_hand = "move each state entry to its new index with `state mv`, through a spare address."
    else:
        by_hand = "move the state entries before you apply:"
        steps = tuple(command(evidence.program, "state", "mv", *p) for p in _through_a_spare(moves))
    if blocks := _keyed_blocks(evidence, kept[0][1]):
        keyed = (
            "Use for_each in place of count, so that an instance keeps its key when the list "
            "changes, with a moved block for each index:"
        )
        return keyed, Snippet(blocks), f"Or {by_hand}", *steps
    return by_hand[0].upper() + by_hand[1:], *steps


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
    """The shortest argument that tells the instances apart, and is no secret before or after."""
    plan = evidence.plan.parts.get(root_of(olds[0].address), evidence.plan)
    declared = plan.configuration.root_module.variables
    sides = [
        attributes(side)
        for change in evidence.by_block[olds[0].address.block]
        for side in (change.before, change.after)
    ]
    secrets = {
        text
        for name, value in plan.variables.items()
        if name in declared and declared[name].is_secret
        for text in leaves(value)
    }

    def width(name: str) -> int | None:
        if any(deep_marks(side[name]) or not side[name].is_known for side in sides if name in side):
            return None
        values = [attributes(old.before).get(name) for old in olds]
        texts = {v.data for v in values if v and v.type is STRING and v.data}
        is_fit = len(texts) == len(olds) and all(map(str.isprintable, texts))
        return max(map(len, texts)) if is_fit and secrets.isdisjoint(texts) else None

    widths = {name: found for name in evidence.written(olds[0]) if (found := width(name))}
    return min(sorted(widths), key=widths.__getitem__, default=None)
