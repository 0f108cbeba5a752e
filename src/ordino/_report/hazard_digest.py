"""Shortens a list of hazards for someone who reads it from top to bottom."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from ordino._hazards import Cause, Code, Hazard, Level


def condensed(hazards: Sequence[Hazard], most_merged: int | None) -> list[Hazard]:
    """Renames with one cure as one, without the notes that add nothing, and the gravest last."""
    told = _grave_causes(hazards)
    groups: dict[Hashable, list[Hazard]] = defaultdict(list)
    for position, each in enumerate(hazards):
        if each.code is Code.RENAME_WITHOUT_MOVED and each.severity is not Level.ERROR:
            groups[each.cure.partition("\n")[0], each.repair, each.allowed].append(each)
        elif each.severity is not Level.NOTE or not (each.causes and told.issuperset(each.causes)):
            groups[position].append(each)
    merged = (_renames_as_one(group, most_merged) for group in groups.values())
    return sorted(merged, key=_gravity)


def _gravity(hazard: Hazard) -> tuple[bool, int]:
    """What stops the apply must be the last thing read, and the last thing left out."""
    return hazard.is_open_at(Level.ERROR), -list(Level).index(hazard.severity)


def _grave_causes(hazards: Sequence[Hazard]) -> set[Cause]:
    return {cause for each in hazards if each.severity is not Level.NOTE for cause in each.causes}


def _renames_as_one(group: list[Hazard], most: int | None) -> Hazard:
    if len(group) == 1:
        return group[0]
    shown, count = group[:most], sum(len(each.occurrences) for each in group)
    opening = group[0].cure.partition("\n")[0]
    rest = [f"and {len(group) - len(shown)} more."] * (len(shown) < len(group))
    return replace(
        group[0],
        summary=f"{count} objects will be destroyed, and created again under other addresses. "
        "They look like renames.",
        causes=tuple(cause for each in shown for cause in each.causes),
        cure="\n".join([opening, *(each.cure.partition("\n")[2] for each in shown), *rest]),
    )


def without_repeats(hazards: Sequence[Hazard]) -> Iterator[Hazard]:
    """A chain, a repair or a cure that several hazards share is spelled out for one of them."""
    below, above = _grave_causes(hazards), set[Cause]()
    previous = None
    for each in hazards:
        shown = each
        if each.severity is Level.NOTE and (causes := _after(below, each.causes, "below")):
            shown = replace(each, causes=causes, cure="")
        elif causes := _after(above, each.causes, "above"):
            shown = replace(each, causes=causes)
        above.update(shown.causes)
        if previous and each.cure == previous.cure and len(each.cure) > len(_SAME):
            shown = replace(shown, cure=shown.cure and _SAME)
        if previous and each.repair and each.repair == previous.repair:
            shown = replace(shown, repair=_SAME)
        previous = each
        yield shown


_SAME = "As above."


def _after(told: set[Cause], causes: Sequence[Cause], where: str) -> tuple[Cause, ...]:
    """With the start that is told elsewhere cut short. Empty, if that saves nothing."""
    shared = len(list(takewhile(told.__contains__, causes[:-1])))
    if shared < 2:
        return ()
    return Cause(f"the same {shared} causes as {where}, and then:"), *causes[shared:]
