"""A random configuration, cut into roots at random, must behave as it does whole."""

from random import Random
from unittest.mock import patch

import pytest
from hazards.simulated.clock import SkippingLoop
from hazards.simulated.commands import Folder
from hazards.simulated.kinds import SIMPLE_KINDS
from hazards.simulated.provider import Providers as SimulatedProviders
from hazards.simulated.remote import Remote
from msgspec import Struct
from support.estates import Estate, output_of, reading

from ordino.base.addresses import BUILT_IN
from ordino.external.providers import Providers

LOCK = 'provider "registry.terraform.io/hashicorp/sim" {\n  version = "1.0.0"\n}\n'


class Block(Struct):
    label: str
    kind: str
    root: str
    uses: list[str]
    name: str
    image: str = "1"
    note: str = ""


class Design:
    """A block uses only earlier ones, so roots may read each other while their objects do not."""

    def __init__(self, random):
        self._random, self.blocks = random, {}
        self.roots = "abcd"[: random.randint(2, 4)]
        self._made = 0
        for _ in range(random.randint(3, 7)):
            self._add()

    def _add(self):
        random, label = self._random, "x" + "ghijklmnopqrstuvw"[self._made]
        self._made += 1
        uses = random.sample(list(self.blocks), min(len(self.blocks), random.randint(0, 2)))
        kind, root = random.choice(list(SIMPLE_KINDS)), random.choice(self.roots)
        self.blocks[label] = Block(label, kind, root, uses, name=f"name-{label}")

    def edit(self):
        random = self._random
        for _ in range(random.randint(1, 3)):
            block = random.choice(list(self.blocks.values()))
            match random.choice(["image", "name", "note", "remove", "add", "let go"]):
                case "add":
                    self._add()
                case "remove" if len(self.blocks) > 1:
                    del self.blocks[block.label]
                    for other in self.blocks.values():
                        other.uses = [each for each in other.uses if each != block.label]
                case "let go":
                    block.uses = block.uses[1:]
                case "image" | "name" | "note" as argument:
                    setattr(block, argument, getattr(block, argument) + "-new")

    def files(self, root_of):
        texts = {root_of(block): "" for block in self.blocks.values()}
        for block in self.blocks.values():
            root, ids = root_of(block), []
            for used in map(self.blocks.get, block.uses):
                is_near = root_of(used) == root
                ids.append(
                    f"{used.kind}.{used.label}.id" if is_near else output_of(used.root, used.label)
                )
                if not is_near and reading(used.root) not in texts[root]:
                    texts[root] += reading(used.root)
            texts[root] += f"""
                resource "{block.kind}" "{block.label}" {{
                  name  = "{block.name}"
                  image = "{block.image}"
                  note  = "{block.note}"
                  uses  = [{", ".join(ids)}]
                }}
                output "{block.label}" {{ value = {block.kind}.{block.label}.id }}
            """
        return texts


def apply_on(remote, estate, *flags):
    simulated = SimulatedProviders(remote)

    def either(method):
        real = getattr(Providers, method)
        return lambda self, source: (
            real(self, source) if source == BUILT_IN else getattr(simulated, method)(source)
        )

    with (
        patch.multiple(
            Providers,
            schema=either("schema"),
            start=either("start"),
            start_to_configure=either("start"),
        ),
        patch("asyncio.events.new_event_loop", SkippingLoop),
        patch("os.fsync"),
    ):
        return estate.quick(
            "apply", "-auto-approve", "-json", "-allow-hazard=all", *flags, status=None
        )


def objects_on(remote):
    names = {each["id"]: each["name"] for each in remote.objects.values()}
    return sorted(
        (
            *map(each.get, ("type", "name", "image", "note")),
            [names.get(id, "gone") for id in each["uses"]],
        )
        for each in remote.objects.values()
    )


def hazards_in(result):
    found = (event["hazard"] for event in result.events if event["type"] == "hazard")
    return sorted((h["code"], h["severity"], h["repaired"], h["addresses"]) for h in found)


@pytest.mark.parametrize("seed", range(40))
def test_the_cut_changes_nothing(tmp_path, seed):
    outcomes = []
    for is_cut in (False, True):
        design, remote = Design(Random(seed)), Remote()
        estate = Estate(tmp_path / str(is_cut))
        Folder(estate.path).tell({name: kind.facts for name, kind in SIMPLE_KINDS.items()})
        flags = ["-recursive"] if is_cut else []
        for turn in range(2):
            texts = design.files(lambda block, is_cut=is_cut: block.root if is_cut else ".")
            for root in design.roots if is_cut else ".":
                estate.write(
                    {f"{root}/main.tf": texts.get(root, ""), f"{root}/.terraform.lock.hcl": LOCK}
                )
            result = apply_on(remote, estate, *flags)
            assert not result.status, result.text
            if not turn:
                design.edit()
        outcomes.append((objects_on(remote), hazards_in(result), remote.harms))
    assert outcomes[1] == outcomes[0]
