"""`inherited-create-first`, and the chain along which the flag has come.

    an agent, deep in a module    sets create_before_destroy, and depends on
    a volume attachment           which is now replaced create-first too

Terraform has to spread the flag, since the old agent outlives the change and needs the old
attachment until then. That is harmless if two attachments can coexist, so by itself this is a note.
`overlap` reports the harm, and borrows the chain and the cure from here.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from ordino.base.addresses import BlockAddress, path_text
from ordino.base.diagnostics import Range
from ordino.engine.changes import Change
from ordino.engine.order import DestroyTiming
from ordino.hazards import laws
from ordino.hazards.advice import Advice, Snippet
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Finding
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.wording import chain_causes
from ordino.language.graph import Link, ModuleEnd, ModuleStart, NamedValue, ValueKind

_SPLAT = re.compile(r"(?:\[\*\]|\.\*)\.([\w-]+)(?![\w.\[-])")
_MOST_SPELLED = 8


class Inheritance:
    """The chain from the block that asks for create-first to one that gets it."""

    def __init__(self, evidence: Evidence, block: BlockAddress) -> None:
        self._evidence = evidence
        self._block = block
        self.links = evidence.create_first.inheritance(block)

    @property
    def causes(self) -> list[Cause]:
        if not self.links:
            return []
        origin = self.links[0].holder
        assert isinstance(origin, BlockAddress)
        declared = self._evidence.configuration.block(origin)
        flag = declared.lifecycle.create_before_destroy_range if declared else None
        is_idle = origin not in self._evidence.by_block
        idle = ", which counts although it has no instance" if is_idle else ""
        return [
            Cause(f"{origin} sets create_before_destroy{idle}", flag),
            *chain_causes(self.links),
            Cause(f"the flag spreads to all that it depends on, and so to {self._block}"),
        ]

    @property
    def _own_links(self) -> list[Link]:
        """The references that the user can edit, the widest first."""
        is_own = self._evidence.configuration.is_own
        links = [link for link in self.links if link.reference and is_own(written_in(link))]
        return sorted(links, key=lambda k: not (k.is_depends_on or isinstance(k.target, ModuleEnd)))

    @property
    def source(self) -> Range | None:
        return next((link.source for link in self._own_links), None)

    def cure(self, lead: str = "") -> tuple[Advice, list[Edit]]:
        """`lead` opens its first paragraph."""
        evidence = self._evidence
        if not laws.may_hasten(evidence, self._turned([self._block])):
            keep = (
                f"{lead}Leave the flag on {self._block}: without it the old object, which may hold "
                "data, is destroyed before the new one exists. Give the new one a name of its own."
            )
            return (keep,), []
        for link in self._own_links:
            unflagged = self._turned(evidence.graph.dependencies(link.target))
            if (edit := self._narrowed(link)) and laws.may_hasten(evidence, unflagged):
                narrow = f"{lead}At {link.source}, refer to the output alone (`ordino fix` does):"
                return (narrow, Snippet(edit.text)), [edit]
        return (lead + self._link_to_cut(),), []

    def _link_to_cut(self) -> str:
        origin = self.links[0].holder
        foreign = self._evidence.foreign_module(origin.module)
        other = f"The flag is set inside {path_text(foreign)}." if foreign else ""
        if not self._own_links:
            return f"{other} Ask its authors to drop it, or pin the version before.".strip()
        link = self._own_links[0]
        cut = f"cut the link at {link.source}, where {link.sentence}"
        narrower = ": name only what it needs, or pass a value that is known without it."
        if foreign:
            return f"{other} In your own code, {cut}{narrower}"
        return f"Drop the flag from {origin}, or {cut}{narrower}"

    def _turned(self, blocks: Iterable[BlockAddress]) -> list[Change]:
        """The replacements that become destroy-first if these blocks no longer inherit the flag."""
        changes = (change for block in blocks for change in self._evidence.pending.get(block, ()))
        return [change for change in changes if is_inherited(self._evidence, change)]

    def _narrowed(self, link: Link) -> Edit | None:
        """A splat over a module waits for all of it, and a literal key for one output only."""
        evidence, source = self._evidence, link.source
        if not (source and isinstance(link.target, ModuleEnd)) or source.file.name.endswith(
            ".json"
        ):
            return None
        path, text = link.target.module, source.file.text
        splat, repetition = (
            _SPLAT.match(text, source.end),
            evidence.configuration.call(path).repetition,
        )
        if not (splat and repetition and repetition.argument == "count"):
            return None
        output = NamedValue(ValueKind.OUTPUT, path, splat[1])
        if output not in evidence.graph.links or self._block in evidence.graph.dependencies(output):
            return None
        count = repetition.expression.range.text
        first = f"{source.text}[0].{splat[1]}"
        if text.endswith("one(", 0, source.start) and text.startswith(")", splat.end()):
            whole = Range(source.file, source.start - len("one("), splat.end() + 1)
            return Edit(whole, first if count == "1" else f"try({first}, null)")
        if not count.isdigit() or not 0 < int(count) <= _MOST_SPELLED:
            return None
        each = (f"{source.text}[{index}].{splat[1]}" for index in range(int(count)))
        return Edit(Range(source.file, source.start, splat.end()), f"[{', '.join(each)}]")


def written_in(link: Link) -> tuple[str, ...]:
    """A reference names something of the module in whose files it stands."""
    target = link.target
    is_of_child = isinstance(target, ModuleEnd | ModuleStart) or (
        isinstance(target, NamedValue) and target.kind is ValueKind.OUTPUT
    )
    return target.module[:-1] if is_of_child else target.module


class Inherited(Finding):
    code = Code.INHERITED_CREATE_FIRST

    def explain(self, group: Sequence[Self]) -> Hazard:
        block = self.changes[0].address.block
        chain = Inheritance(self.evidence, block)
        summary = f"{block} is replaced create-first, although its own block does not ask for that."
        nothing = "Nothing, if the old and the new object can exist side by side."
        cure = chain.cure(f"{nothing} Otherwise: ")[0] if chain.links else (nothing,)
        return self.hazard(group, summary, chain.causes, cure, source=chain.source)


def is_inherited(evidence: Evidence, change: Change) -> bool:
    return evidence.timing(change) is DestroyTiming.LAST_AS_INHERITED


def find_inherited(evidence: Evidence) -> Iterator[Inherited]:
    return (
        Inherited(evidence, Level.NOTE, c) for c in evidence.destroys if is_inherited(evidence, c)
    )
