"""One seed's story: a configuration, its past, an edit, and what each order makes of that."""

from functools import cached_property
from random import Random

from hazards.simulated.designs import Design
from hazards.simulated.kinds import SIMPLE_KINDS
from hazards.simulated.remote import Harm
from hazards.simulated.world import KnownFacts, World
from msgspec.structs import replace

from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.engine.order import StepAction

FACTS = ("all", "none", "some")


class Story:
    def __init__(self, seed):
        self.seed = seed
        random = Random(seed)
        design = Design(random)
        self.history = [design.files()]
        world = World(random.choice([OPENTOFU, TERRAFORM])).after(self.history[0])
        self.has_failed_before = random.random() < 0.3
        if self.has_failed_before:
            design.edit()
            self.history.append(design.files())
            outages = {random.randrange(6)}
            review = world.review(world.plan(self.history[-1]), runs_safe_order=False)
            if review.order.is_cyclic:
                self.history.pop()
            else:
                world = world.apply(review.plan, review.order, refuses=True, outages=outages)
        if random.random() < 0.1 and world.state.objects:
            at = random.choice(sorted(world.state.objects, key=_without_deposed_key))
            world.state.objects[at] = replace(world.state.objects[at], tainted=True)
        if len(self.history) == 1 or random.random() < 0.6:
            design.edit()
            self.history.append(design.files())
        self.world, self.files = world, self.history[-1]
        self.plan = world.plan(self.files)
        self.known = {"all": SIMPLE_KINDS, "none": (), "some": random.sample([*SIMPLE_KINDS], 3)}

    @cached_property
    def reference(self):
        return Runs(self, self.world.review(self.plan, runs_safe_order=False))

    def safe(self, facts):
        replanned = []
        review = self.world.review(self.plan, KnownFacts(self.known[facts]), replanned=replanned)
        moved = next((p for p in replanned if p.prior_state is review.plan.prior_state), None)
        runs = Runs(self, review, moved)
        if (review.plan.changes, review.order) == (self.plan.changes, self.reference.review.order):
            runs.ends = self.reference.ends
        return runs

    def __str__(self):
        versions = (
            "".join(f"# {name}\n{text}" for name, text in files.items()) for files in self.history
        )
        return f"seed {self.seed}, {self.world.dialect.name}\n" + "\n# edited:\n".join(versions)


def _without_deposed_key(at):
    return str(at.instance), bool(at.deposed)


class Runs:
    """One order, applied in several of the interleavings that it allows."""

    def __init__(self, story, review, moved=None):
        self._story = story
        self.review = review
        self.moved = moved
        """The plan before its order was repaired, if a repair has moved state entries."""

    def _run(self, rank):
        return self._story.world.apply(self.review.plan, self.review.order, rank)

    @cached_property
    def ends(self):
        """With the destroys as early as they may come, as late, and twice by chance."""
        if self.review.plan.errored:
            return []
        destroys = [step.action is StepAction.DESTROY for step in self.review.order.steps]
        chance = Random(self._story.seed).sample(range(len(destroys)), len(destroys))
        return [
            self._run(lambda position: (not destroys[position], -position)),
            self._run(destroys.__getitem__),
            self._run(chance.__getitem__),
            self._run(lambda position: -chance[position]),
        ]

    @property
    def harms(self):
        if self.review.plan.errored:
            return {Harm("cycle")}
        return {harm for end in self.ends for harm in end.harms}

    @cached_property
    def possible_harms(self):
        """Each step is also held back for as long as it can be, which loses it every race."""
        steps = range(len(self.review.order.steps)) if self.ends else ()
        return self.harms.union(*(self._run(late.__eq__).harms for late in steps))
