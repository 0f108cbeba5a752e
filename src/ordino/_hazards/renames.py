"""`rename-without-moved`"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Self

from ordino._addresses import path_text
from ordino._hazards import edits
from ordino._hazards.evidence import Evidence
from ordino._hazards.finding import Finding
from ordino._hazards.model import Cause, Code, Hazard, Level
from ordino._hazards.moved_blocks import Statement, statements
from ordino._hazards.twins import Twin
from ordino._hazards.wording import MOST_LISTED, and_others, code, command, listed, moved_block


class Rename(Finding):
    code = Code.RENAME_WITHOUT_MOVED

    def __init__(self, evidence: Evidence, twin: Twin, statement: Statement) -> None:
        severity = Level.ERROR if evidence.holds_data(twin.old) else Level.WARNING
        super().__init__(evidence, severity, twin.old, twin.new)
        self.twin = twin
        self.statement = statement

    @property
    def kin(self) -> Hashable:
        is_module = self.statement.source.resource is None
        shared = (self.code, self.severity, self.statement) if is_module else super().kin
        return shared, self.statement.is_sayable

    def explain(self, group: Sequence[Self]) -> Hazard:
        old, new = self.twin.old, self.twin.new
        loss = ", with the data that it holds," if self.severity is Level.ERROR else ""
        is_likely = any(each.twin.differences for each in group)
        summary = (
            f"{old.address} will be destroyed{loss} and {new.address} created in its place. "
            f"That {'is likely to be' if is_likely else 'looks like'} a rename.{and_others(group)}"
        )
        causes = [each._cause() for each in group[:MOST_LISTED]]
        moves = list(dict.fromkeys(each.statement for each in group))
        more = f"\nand {len(moves) - MOST_LISTED} more." if len(moves) > MOST_LISTED else ""
        if not self.statement.is_sayable:
            steps = "".join(
                command(self.evidence.program, "state", "mv", move.source, move.destination)
                for move in moves[:MOST_LISTED]
            )
            cure = f"No moved block can say this. To keep the old object, run:{steps}{more}"
            return self.hazard(group, summary, causes, cure)
        blocks = [moved_block(move.source, move.destination) for move in moves]
        module = self.statement.module
        where = f" to {path_text(module)}" if module else ""
        near, configuration = self.evidence.source_of(new), self.evidence.configuration
        return self.hazard(
            group,
            summary,
            causes,
            f"To keep what exists, add this{where} (`ordino fix` does):"
            f"{code(''.join(blocks[:MOST_LISTED]))}{more}",
            edits=[
                edits.append(configuration, move.module, near, block)
                for move, block in zip(moves, blocks, strict=True)
            ],
        )

    def _cause(self) -> Cause:
        twin = self.twin
        shown = [name for name in twin.differences if name != "tags_all"] or twin.differences
        rest = f", but for {listed(shown)}, which can change in place" if shown else ""
        text = f"{twin.new.address} has the same arguments as {twin.old.address}{rest}"
        return Cause(text, self.evidence.source_of(twin.new))


def find_renames(evidence: Evidence, twins: Sequence[Twin]) -> Iterator[Rename]:
    moves = statements(evidence, twins) if twins else {}
    return (Rename(evidence, twin, moves[twin.old.address]) for twin in twins)
