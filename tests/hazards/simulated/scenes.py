"""One plot and seed: an applied configuration, its edit, and what each order makes of that."""

from copy import deepcopy
from functools import cached_property
from itertools import count
from random import Random

from hazards.simulated.commands import Folder
from hazards.simulated.designs import Design
from hazards.simulated.kinds import KINDS
from hazards.simulated.plots import Stage
from hazards.simulated.remote import Remote

_APPLY = ("apply", "-auto-approve")
_REGISTRIES = ("registry.opentofu.org", "registry.terraform.io")
_QUICK, _SLOW = 0.001, 1.0
_RACES_BY_CHANCE = 12
USUAL_RACES = 3
"""The safe order is judged in the first few. The rest are run only to excuse it."""


def _slow(is_slow):
    return lambda call: _SLOW if is_slow(call) else _QUICK


def _by_chance(seed):
    """Spread so widely that one call can outlast a chain of others."""
    return lambda call: _SLOW * _QUICK ** Random(f"{seed} {call}").random()


class Scene:
    """With an odd seed, the plot has company: other blocks, and other edits."""

    def __init__(self, plot, seed, path):
        self.plot, self.seed = plot, seed
        self.is_pure = seed % 2 == 0
        self._random = random = Random(f"{plot.__name__} {seed}")
        self._registry = random.choice(_REGISTRIES)
        self._numbers = count()
        self._outcomes = {}

        design = Design(random, KINDS, sizes=(1, 1 if self.is_pure else 3))
        acts = plot(Stage(design, random))
        next(acts)
        self.old_blocks = deepcopy(design.blocks)
        self._old_files = design.files(knows_keys=True)
        self._applied = Folder(path / "applied").configure(self._old_files, self._registry)
        self.start = self._applied.on(Remote(refuses=True), *_APPLY, "-order=terraform")
        assert self.start.succeeded, self.start
        self.start.remote.seed()
        (self._applied / "provisioned").unlink(missing_ok=True)

        next(acts, None)
        if not self.is_pure:
            design.edit(most=2)
        self.blocks = design.blocks
        self._files = design.files()
        self._edited = self._folder_with(self._files)
        self._plannable = self._folder_with(design.files(knows_keys=True))
        self.facts = self._facts()
        self._told = {
            quality: self._copy(self._edited).tell(facts) for quality, facts in self.facts.items()
        }

    def _folder_with(self, files):
        return self._copy(self._applied).configure(files, self._registry)

    def _copy(self, folder):
        return folder.twin(str(next(self._numbers)))

    def _facts(self):
        """What a project may say of the types. The wrong facts are wrong about most types."""
        types = sorted({block.type for block in self.old_blocks + self.blocks})
        complete = {name: KINDS[name].facts for name in types}
        misjudged = self._random.sample(types, len(types) // 2 + 1)
        wrong = {name: KINDS[name].wrong_facts(self._random) for name in misjudged}
        return {"complete": complete, "missing": {}, "wrong": complete | wrong}

    def safe(self, quality):
        """The safe order's outcomes with these facts. All outcomes are made only when asked for."""
        return self._raced(self._told[quality], "safe", refuses=True)

    def references(self):
        return self._raced(self._edited, "terraform", refuses=True)

    def intentions(self, defends=None):
        """The reference's where nothing is refused and keys are known, so every step is taken."""
        return self._raced(self._plannable, "terraform", defends=defends)

    @cached_property
    def intention(self):
        """One of them, or None if the reference finds a cycle."""
        outcome = next(self.intentions())
        return outcome if outcome.succeeded else None

    def _races(self):
        yield _slow(lambda call: call.action != "delete")
        yield _slow(lambda call: call.action == "delete")
        yield _by_chance(0)
        for call in self.intention.remote.calls if self.intention else ():
            yield _slow(call.__eq__)
        yield from map(_by_chance, range(1, _RACES_BY_CHANCE))

    def _raced(self, folder, order, **behaviour):
        for race, latency in enumerate(self._races()):
            key = folder, race, behaviour.get("defends")
            if key not in self._outcomes:
                remote = Remote(self.start.remote.objects, **behaviour)
                copy = self._copy(folder)
                self._outcomes[key] = copy.on(remote, *_APPLY, f"-order={order}", latency=latency)
            yield self._outcomes[key]
            if not self._outcomes[key].remote.calls:
                return

    def __str__(self):
        before, after = (
            "".join(f"# {name}\n{text}" for name, text in files.items())
            for files in (self._old_files, self._files)
        )
        title = f"{self.plot.__name__}, seed {self.seed}, {self._registry}"
        return f"{title}\n\n#### before\n{before}\n#### after\n{after}"
