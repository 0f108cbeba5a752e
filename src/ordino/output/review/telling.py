"""What a report says of a story: what will happen, what Ordino does, and what to do."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Target, path_text
from ordino.base.diagnostics import Range
from ordino.base.estate_addresses import local
from ordino.hazards import (
    AFTER_KEEPING,
    KEEP_THE_TWIN,
    Advice,
    Cause,
    Code,
    Command,
    Hazard,
    Level,
    Snippet,
    Story,
    and_others,
    listed,
)

_OF_A_RENAME = {
    Code.EXCLUSIVE_OVERLAP: "Only one of the two can exist, so the create may be refused.",
    Code.SAME_OBJECT_REMOVED: "Both are one remote object, so the destroy may remove the new one.",
}
_AND_MORE = re.compile(r"and \d+ more\.")
_FIRST_BLOCK = re.compile(r".*?^}$", re.DOTALL | re.MULTILINE)
_LIKEWISE = "And so on for the others."
_MOST_OF_A_KIND = 2


class Telling(Struct, frozen=True, kw_only=True):
    summaries: tuple[str, ...]
    source: Range | None
    causes: tuple[Cause, ...]
    remarks: tuple[tuple[str, str], ...]
    """Repairs and allowances, each with its label."""
    cure: Advice


def in_full(story: Story) -> Iterator[Telling]:
    """One for each hazard. A repair or a cure that several share is spelled out once."""
    told: set[object] = {KEEP_THE_TWIN} if Code.RENAME_WITHOUT_MOVED in story.by_code else set()
    for each in story.hazards:
        remarks = tuple(remark for remark in _remarks([each]) if remark not in told)
        cure = () if each.cure in told else each.cure
        told.update(remarks, [cure])
        yield Telling(
            summaries=(each.summary,), source=None, causes=each.causes, remarks=remarks, cure=cure
        )


def in_brief(story: Story) -> Telling:
    """Its length does not grow with the number of instances, nor with that of blocks."""
    groups = [g for g in story.by_code.values() if g[0].severity is not Level.NOTE]
    groups = groups or list(story.by_code.values())
    renames = story.by_code.get(Code.RENAME_WITHOUT_MOVED, [])
    renamed = {parties for each in renames for parties in each.occurrences}

    def summary(group: list[Hazard]) -> str:
        is_told = all(renamed.issuperset(each.occurrences) for each in group)
        return (is_told and _OF_A_RENAME.get(group[0].code)) or _summary(group)

    def goes_with_the_rename(hazard: Hazard) -> bool:
        is_spared = (hazard.repair or "").endswith(AFTER_KEEPING)
        return bool(renames) and (is_spared or hazard.cure == KEEP_THE_TWIN)

    cures = (_cure([h for h in group if not goes_with_the_rename(h)]) for group in groups)
    remarks = dict.fromkeys(remark for group in groups for remark in _remarks(group))
    own = [remark for remark in remarks if not remark[1].endswith(AFTER_KEEPING)]
    causes = () if renames else _ends(story.lead)
    source = story.lead.source
    return Telling(
        summaries=tuple(map(summary, groups)),
        source=None if source in (cause.source for cause in causes) else source,
        causes=causes,
        remarks=tuple(own or remarks),
        cure=tuple(part for cure in dict.fromkeys(cures) for part in cure),
    )


def is_abridged(story: Story) -> bool:
    brief, lead = in_brief(story), story.lead
    return len(story.hazards) > 1 or (brief.causes, brief.cure) != (lead.causes, lead.cure)


def _summary(group: Sequence[Hazard]) -> str:
    first = group[0]
    if len(group) == 1:
        return first.summary
    others = sum(len(each.occurrences) for each in group) - 1
    cases = [parties for each in group for parties in each.occurrences if parties]
    # One object may be in trouble with several others, and then those are what differs.
    side = 0 if len({parties[0] for parties in cases}) > 1 else -1
    where = listed(folded(parties[side] for parties in cases[1:]))
    own = first.summary.removesuffix(and_others(first.occurrences))
    return f"{own} The same goes for {others} more, in {where}."


def folded(addresses: Iterable[Target]) -> list[str]:
    """Instances as their block, and more than two blocks of a module as that module."""
    blocks = dict.fromkeys(
        replace(at, module=at.module.unkeyed(at.module.path), key=None) for at in addresses
    )
    sizes = Counter(at.module for at in blocks if local(at).module.steps)
    names = (path_text(at.module.path) if sizes[at.module] > 2 else str(at) for at in blocks)
    return list(dict.fromkeys(names))


def _ends(hazard: Hazard) -> tuple[Cause, ...]:
    """The root cause and the last link. A loop has no ends."""
    causes = hazard.causes
    if len(causes) <= 3 or hazard.code is Code.CYCLE:
        return causes
    return causes[0], Cause(f"and so on, through {len(causes) - 2} more"), causes[-1]


def _remarks(group: Sequence[Hazard]) -> Iterator[tuple[str, str]]:
    """One of each kind. Where that does not hold for the whole group, it says for which part."""
    kinds: dict[str, list[tuple[Hazard, str]]] = defaultdict(list)
    for each in group:
        if each.repair:
            kinds["Repair" if each.repaired else "With the safe order"].append((each, each.repair))
        if each.allowed and not each.repaired:
            kinds["Allowed"].append((each, each.allowed))
    for label, found in kinds.items():
        subjects = (parties[0] for each, _ in found for parties in each.occurrences)
        part = f", for {listed(folded(subjects))}" if len(found) < len(group) else ""
        is_alike = len({text for _, text in found}) == 1 or found[0][1].endswith(AFTER_KEEPING)
        yield label + part, found[0][1] if is_alike else f"{found[0][1]} {_LIKEWISE}"


def _cure(group: Sequence[Hazard]) -> Advice:
    """Of many cases, the first is the example. Cures that open with the same words are alike."""
    kinds: dict[object, list[Hazard]] = defaultdict(list)
    for each in (each for each in group if each.cure):
        kinds[tuple(str(each.cure[0]).split()[:3])].append(each)
    parts: list[str | Snippet | Command] = []
    for first, *others in list(kinds.values())[:_MOST_OF_A_KIND]:
        example = tuple(_example(first.cure)) if len(first.occurrences) > 2 else first.cure
        is_all = example == first.cure and all(each.cure == first.cure for each in others)
        parts += example if is_all else (*example, _LIKEWISE)
    return tuple(parts)


def _example(cure: Advice) -> Iterator[str | Snippet | Command]:
    commands = set()
    for part in cure:
        if isinstance(part, Snippet):
            block = _FIRST_BLOCK.match(part.text)
            is_one = not block or block[0] == part.text.rstrip("\n")
            yield Snippet(block[0]) if block and not is_one else part
        elif isinstance(part, Command) and part.words[:3] not in commands:
            commands.add(part.words[:3])
            yield part
        elif isinstance(part, str) and not _AND_MORE.fullmatch(part):
            yield part
