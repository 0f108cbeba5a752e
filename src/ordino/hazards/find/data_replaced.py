"""`data-replaced`: an edit that looks small replaces an object, and its data goes with it.

No order helps, so there is no repair: the user either takes the edit back, or says yes.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Self

from msgspec.structs import replace

from ordino.engine.changes import Action
from ordino.hazards import laws
from ordino.hazards.advice import Snippet
from ordino.hazards.allowances import allowing_flags, covering
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.root_cause import RootCause
from ordino.hazards.find.finding import Finding
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import and_others, listed


class DataReplaced(Finding):
    code = Code.DATA_REPLACED

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, (change,) = self.evidence, self.changes
        names = [str(path[0]) for path in change.replace_paths if path]
        why = f", since its {listed(names)} cannot be changed in place" if names else ""
        summary = (
            f"{self.reference} would replace {change.address}{why}. It holds data, which the new "
            f"one will not have.{and_others(group)}"
        )
        causes = RootCause(evidence, change).causes or [
            Cause(f"the plan does not say why {change.address} is replaced")
        ]
        source = evidence.place_of(change, next(iter(names), None))
        hazard = self.hazard(group, summary, causes, (), source=source)
        settings = (
            f'[[allow]]\nhazard = "{self.code}"\naddress = {_toml_string(str(at))}\n'
            'reason = "Say why the data may go."'
            for at in covering(hazard.addresses)
        )
        undo = f"changes its {listed(names)}" if names else "replaces it"
        cure = (
            f"To keep the data, undo what {undo}, or make the new object in a block of its own and "
            "copy the data over. If the data may go, say so in .ordino.toml:",
            Snippet("\n".join(settings)),
            "Or, for one run, with:",
            Snippet(" ".join(allowing_flags([hazard]))),
        )
        return replace(hazard, cure=cure)


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def find_data_replaced(evidence: Evidence) -> Iterator[DataReplaced]:
    for change in evidence.doing(Action.REPLACE):
        if evidence.holds_data(change) and not (laws.is_wanted(change) or change.taken_along):
            yield DataReplaced(evidence, Level.ERROR, change)
