"""Which arguments force a replacement, found by asking the provider to plan.

One plan for each argument would take hours. But a plan names every argument that forces a
replacement, so all are changed at once, and a set is halved only when the provider refuses it.
Each is changed both ways, set and removed, since some replace only when they shrink or appear.
"""

from msgspec import Struct

from ordino.language.values import Value, same
from scripts.derive_facts.samples import Samples, arguments
from scripts.derive_facts.session import Object, Session, as_value, errors

_MOST_PLANS = 60


class Replacement(Struct, frozen=True):
    replaces: list[str] = []
    """Some trial replaced the object because of these."""
    updates: list[str] = []
    """Some trial updated these, and none replaced."""
    untried: list[str] = []


class _Trials:
    def __init__(self, session: Session, type_name: str, samples: Samples) -> None:
        self._session = session
        self._type_name = type_name
        self._block = samples.block
        self._plans = 0
        self.replaces: set[str] = set()
        self.updates: set[str] = set()

    async def change(self, rest: Object, old: Object, new: Object, names: list[str]) -> None:
        """Takes these arguments from their old values to their new ones, beside the rest."""
        names = [n for n in names if n not in self.replaces and old.get(n) != new.get(n)]
        if not names or self._plans >= _MOST_PLANS:
            return
        self._plans += 1
        others = {name: value for name, value in rest.items() if name not in names}
        before, after = (others | {n: side[n] for n in names if n in side} for side in (old, new))
        prior = self._stored(before)
        config = as_value(self._block, after)
        answer = await self._session.plan(self._type_name, prior, self._stored(after), config)
        forcing = {str(path[0]) for path in answer.requires_replace if path}.intersection(names)
        if errors(answer.problems) or answer.object.value.is_null:
            if any(problem.summary == "No answer" for problem in answer.problems):
                self._plans += _MOST_PLANS // 3  # each restart takes seconds
            if len(names) > 1:
                await self.change(rest, old, new, names[::2])
                await self.change(rest, old, new, names[1::2])
        elif forcing:
            self.replaces |= forcing
            await self.change(rest, old, new, names)
        else:
            planned = answer.object.value.entries
            self.updates |= {n for n in names if not same(planned[n], prior.entries[n])}

    def _stored(self, given: Object) -> Value:
        return as_value(self._block, given | {"id": "1"})


async def try_changes(session: Session, type_name: str, samples: Samples) -> Replacement:
    trials, names = _Trials(session, type_name, samples), arguments(samples.block)
    least, one, other = samples.least(0), samples.whole(0), samples.whole(1)
    for old, new in ((one, other), (other, one), (least, one), (one, least)):
        await trials.change(least, old, new, names)
    untried = set(names) - trials.replaces - trials.updates
    return Replacement(*map(sorted, (trials.replaces, trials.updates - trials.replaces, untried)))
