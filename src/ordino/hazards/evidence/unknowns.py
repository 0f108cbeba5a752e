"""Why a value is known only after apply, traced back to the changes that cause it.

Each unknown carries its origins: "the id of vpc.main", "a read that was put off". An origin's own
change may be due to further unknowns, and following those gives the chain that a report prints.
"""

from collections.abc import Iterable, Iterator

from ordino.base.addresses import Instance, ObjectAddress
from ordino.base.digraph import reach
from ordino.engine.changes import Change, Reason
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.hazard import Cause
from ordino.hazards.wording import abridged, chain_causes, fate, listed
from ordino.language.graph import read_waits_for
from ordino.language.values import Origin, OriginKind, Path, at_path, origins_of


def forcing_origins(evidence: Evidence, change: Change, path: Path) -> frozenset[Origin]:
    """Where the unknown at a path that forces a replacement comes from."""
    values = evidence.replay.argument(change.address, str(path[0]))
    part = at_path(values[0], path[1:]) if len(values) == 1 else None
    return origins_of(part) if part is not None else origins_of(*values)


def root_origins(origins: Iterable[Origin]) -> list[Origin]:
    """The attributes, reads and functions behind any variables on the way."""
    return [origin for origin in reach(origins, lambda o: o.parents) if not origin.parents]


def change_of(evidence: Evidence, origin: Origin) -> Change | None:
    subject = origin.subject
    return evidence.changes.get(ObjectAddress(subject)) if isinstance(subject, Instance) else None


def behind(evidence: Evidence, origin: Origin) -> frozenset[Origin]:
    """The origins that this one merely passes on. None, where the unknown starts."""
    change = change_of(evidence, origin)
    if change is None:
        return origin.parents
    written = evidence.written(change)
    if origin.kind is OriginKind.READ:
        names = written if change.reason is Reason.CONFIG_UNKNOWN else ()
    else:
        names = [name for name in written if name == origin.attribute]
    values = (value for name in names for value in evidence.replay.argument(change.address, name))
    return origins_of(*values)


def ancestry(evidence: Evidence, origins: Iterable[Origin]) -> dict[Origin, frozenset[Origin]]:
    """Every origin on the way, the farthest first, each with those directly behind it."""
    links: dict[Origin, frozenset[Origin]] = {}

    def further(origin: Origin) -> list[Origin]:
        links[origin] = behind(evidence, origin)
        return _in_order(links[origin])

    return {origin: links[origin] for origin in reversed(reach(_in_order(origins), further))}


def _in_order(origins: Iterable[Origin]) -> list[Origin]:
    return sorted(origins, key=lambda o: (str(o.subject), o.attribute or ""), reverse=True)


def unknown_causes(evidence: Evidence, origins: Iterable[Origin]) -> list[Cause]:
    """The instances of a block, and the attributes of an instance, are told of once."""
    causes: dict[object, list[Cause]] = {}
    for origin, further in ancestry(evidence, origins).items():
        subject = origin.subject
        key = subject.block if isinstance(subject, Instance) else (subject, origin.kind)
        if key not in causes:
            causes[key] = list(_told(evidence, origin, is_root=not further))
    return abridged(cause for each in causes.values() for cause in each)


def _told(evidence: Evidence, origin: Origin, *, is_root: bool) -> Iterator[Cause]:
    subject, change = origin.subject, change_of(evidence, origin)
    if origin.kind is OriginKind.FUNCTION:
        yield Cause(f"{subject}() has no result until the apply", origin.source)
    elif origin.kind is OriginKind.VARIABLE:
        yield Cause(f"the unknown value passes through {subject}", origin.source)
    elif origin.kind is OriginKind.CONVERSION:
        yield Cause(
            f"{subject} is typed as a list, and a set with unknown parts has no known order, so "
            "even its known parts become unknown",
            origin.source,
        )
    elif change and origin.kind is OriginKind.READ:
        yield from put_off_causes(evidence, change)
    elif change and is_root:
        text = f"{subject} {fate(change)}, so its {origin.attribute} is known only after apply"
        yield Cause(text, evidence.source_of(change))
    elif change:
        text = f"the unknown value becomes the {origin.attribute} of {subject}"
        yield Cause(text, evidence.source_of(change, origin.attribute))


def put_off_causes(evidence: Evidence, read: Change) -> Iterator[Cause]:
    data, source = read.address, evidence.source_of(read)
    if read.reason is Reason.CONFIG_UNKNOWN:
        yield Cause(f"{data} has an unknown argument, so it is read only during the apply", source)
        return
    if read.reason is Reason.CHECK_NESTED:
        yield Cause(f"{data} is in a check block, which is read again after the apply", source)
        return
    awaited = [b for b in read_waits_for(evidence.graph, data.block) if b in evidence.pending]
    for block in awaited[:3]:
        change = evidence.pending[block][0]
        yield Cause(f"{change.address} {fate(change)}", evidence.source_of(change))
        # What is in which module, the addresses say.
        links = (link for link in evidence.graph.chain(data.block, block) if link.reference)
        yield from reversed(chain_causes(links))
    if len(awaited) > 3:
        yield Cause(f"it also waits for {listed(awaited[3:])}")
    yield Cause(
        f"so {data} is read only during the apply, although its arguments are known", source
    )
