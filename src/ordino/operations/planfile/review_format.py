"""A review as a saved plan keeps it.

Terraform's order is stored whole, since the saved plan is the repaired one and cannot give it.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby

import msgspec
from msgspec import Struct

from ordino.base.addresses import (
    ObjectAddress,
    parse_block,
    parse_instance,
    parse_provider,
    parse_target,
)
from ordino.base.diagnostics import Range, SourceFile
from ordino.engine.changes import Action, Change, Plan
from ordino.engine.order import Edge, Order, Rule, Step, StepAction
from ordino.hazards import Cause, Code, Edit, Hazard, Level, Review, Snippet, advice_text
from ordino.language.values import null

_Range = tuple[str, int, int] | None
_Change = tuple[str, str | None, str, Action, bool] | None
"""Address, deposed key, provider, action and direction: what it takes to show a step."""


class _Order(Struct):
    steps: list[tuple[str, StepAction, _Change, int]]
    edges: list[tuple[int, int, Rule, str, _Range]]
    is_cyclic: bool


class _Hazard(Struct):
    code: Code
    severity: Level
    addresses: tuple[str, ...]
    occurrences: tuple[tuple[str, ...], ...]
    summary: str
    causes: list[tuple[str, _Range]]
    cure: str
    source: _Range
    repair: str | None
    repaired: bool
    allowed: str | None
    edits: list[tuple[_Range, str]]
    is_doubtful: bool = False


class _Review(Struct):
    reference_order: _Order | None
    """None where it is the order that runs."""
    safe_order: _Order | None
    hazards: list[_Hazard]
    changed_objects: int
    without_facts: int
    later: list[str]
    at_risk: list[tuple[str, str | None]]
    unjudged_types: tuple[str, ...] = ()


def pack_review(review: Review) -> bytes:
    reference, safe = (
        None if order is review.order else _pack_order(order)
        for order in (review.reference_order, review.safe_order)
    )
    saved = _Review(
        reference,
        safe,
        [_pack_hazard(hazard) for hazard in review.hazards],
        review.changed_objects,
        review.without_facts,
        sorted(map(str, review.plan.unplanned)),
        [(str(at.instance), at.deposed) for at in review.plan.at_risk],
        review.unjudged_types,
    )
    return msgspec.msgpack.encode(saved)


def unpack_review(data: bytes, plan: Plan, order: Order) -> Review:
    saved, files = msgspec.msgpack.decode(data, type=_Review), plan.configuration.files
    reference, safe = (
        _unpack_order(each, files) if each else order
        for each in (saved.reference_order, saved.safe_order)
    )
    later = frozenset(map(parse_block, saved.later))
    at_risk = tuple(ObjectAddress(parse_instance(at), key) for at, key in saved.at_risk)
    return Review(
        plan=msgspec.structs.replace(plan, unplanned=later, at_risk=at_risk),
        order=order,
        reference_order=reference,
        safe_order=safe,
        hazards=tuple(_unpack_hazard(hazard, files) for hazard in saved.hazards),
        changed_objects=saved.changed_objects,
        without_facts=saved.without_facts,
        unjudged_types=saved.unjudged_types,
    )


def pack_range(source: Range | None) -> _Range:
    return (source.file.name, source.start, source.end) if source else None


def unpack_range(saved: _Range, files: Mapping[str, SourceFile]) -> Range | None:
    """An edit may be for a file that does not exist yet."""
    return Range(files.get(saved[0]) or SourceFile(saved[0], ""), *saved[1:]) if saved else None


def _pack_order(order: Order) -> _Order:
    def outline(c: Change | None) -> _Change:
        return (str(c.address), c.deposed, str(c.provider), c.action, c.create_first) if c else None

    return _Order(
        [(step.id, step.action, outline(step.change), step.wave) for step in order.steps],
        [(e.before, e.after, e.rule, e.reason, pack_range(e.source)) for e in order.edges],
        order.is_cyclic,
    )


def _unpack_order(saved: _Order, files: Mapping[str, SourceFile]) -> Order:
    def change(outline: _Change) -> Change | None:
        if outline is None:
            return None
        address, deposed, provider, action, create_first = outline
        return Change(
            address=parse_instance(address),
            deposed=deposed,
            provider=parse_provider(provider),
            action=action,
            create_first=create_first,
            before=null(),
            after=null(),
        )

    return Order(
        tuple(Step(name, action, change(each), wave) for name, action, each, wave in saved.steps),
        tuple(Edge(*edge[:4], unpack_range(edge[4], files)) for edge in saved.edges),
        saved.is_cyclic,
    )


def _pack_hazard(hazard: Hazard) -> _Hazard:
    fields = msgspec.structs.asdict(hazard)
    fields["addresses"] = tuple(map(str, hazard.addresses))
    fields["occurrences"] = tuple(tuple(map(str, parties)) for parties in hazard.occurrences)
    fields["cure"] = advice_text(hazard.cure)
    fields["causes"] = [(cause.text, pack_range(cause.source)) for cause in hazard.causes]
    fields["source"] = pack_range(hazard.source)
    fields["edits"] = [(pack_range(edit.range), edit.text) for edit in hazard.edits]
    return _Hazard(**fields)


def _unpack_hazard(saved: _Hazard, files: Mapping[str, SourceFile]) -> Hazard:
    fields = msgspec.structs.asdict(saved)
    del fields["addresses"]
    fields["occurrences"] = tuple(tuple(map(parse_target, each)) for each in saved.occurrences)
    fields["cure"] = tuple(_unpack_advice(saved.cure))
    fields["causes"] = tuple(Cause(text, unpack_range(at, files)) for text, at in saved.causes)
    fields["source"] = unpack_range(saved.source, files)
    edits = ((unpack_range(at, files), text) for at, text in saved.edits)
    fields["edits"] = tuple(Edit(at, text) for at, text in edits if at)
    return Hazard(**fields)


def _unpack_advice(text: str) -> Iterator[str | Snippet]:
    """The format has it as text, in which a command is just a line of code."""
    for is_code, lines in groupby(text.splitlines(), lambda line: line.startswith("  ")):
        run = list(lines)
        yield from [Snippet("\n".join(line[2:] for line in run))] if is_code else run
