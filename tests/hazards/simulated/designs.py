"""Random configurations, and random edits of them."""

from collections import defaultdict
from itertools import count

from hazards.simulated.remote import KINDS
from msgspec import Struct


class Link(Struct):
    target: "Block"
    argument: str
    """`uses` changes in place, `parents` forces a replacement, `depends_on` holds nothing."""
    is_to_first: bool = False


class Block(Struct, eq=False):
    type: str
    label: str
    names: list[str]
    """One for each instance."""
    repetition: str | None = None
    module: str | None = None
    image: int = 0
    note: int = 0
    create_first: bool = False
    links: list[Link] = []

    @property
    def local_address(self):
        return f"{self.type}.{self.label}"

    @property
    def address(self):
        return f"module.{self.module}.{self.local_address}" if self.module else self.local_address

    def ids(self, is_to_first=False):
        if not self.repetition:
            return f"[{self.local_address}.id]"
        if is_to_first:
            key = 0 if self.repetition == "count" else f'"{self.names[0]}"'
            return f"[{self.local_address}[{key}].id]"
        return f"[for each in {self.local_address} : each.id]"


class Design:
    """A block links only to those before it, so the references never form a loop."""

    def __init__(self, random):
        self._random = random
        self._numbers = count()
        self._moves = {}
        self._former = {}
        self.blocks = []
        # Few types in one design, or objects would seldom be in each other's way.
        self._types = random.sample(list(KINDS), random.randint(2, 4))
        for _ in range(random.randint(2, 6)):
            self.add()

    def edit(self):
        """Makes one to four edits, and returns their names."""
        self._moves = {}
        self._former = {block: block.address for block in self.blocks}
        edits = self._random.choices(_EDITS, k=self._random.randint(1, 4))
        for each in edits:
            each(self, self._random.choice(self.blocks))
        return [each.__name__ for each in edits]

    def _fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def _link(self, block):
        if earlier := self.blocks[: self.blocks.index(block)]:
            argument = self._random.choice(["uses", "uses", "uses", "parents", "depends_on"])
            block.links.append(
                Link(self._random.choice(earlier), argument, self._random.random() < 0.3)
            )

    def add(self, _=None):
        random = self._random
        repetition = random.choice([None, None, "count", "for_each"])
        block = Block(
            type=random.choice(self._types),
            label=self._fresh("b"),
            names=[self._fresh("n") for _ in range(random.randint(1, 3) if repetition else 1)],
            repetition=repetition,
            module=random.choice([None, None, None, "m", "k"]),
            create_first=random.random() < 0.15,
        )
        self.blocks.append(block)
        for _ in range(random.randint(0, 2) + (random.random() < 0.5)):
            self._link(block)

    def remove(self, block):
        if len(self.blocks) > 1:
            self.blocks.remove(block)
            self._moves.pop(block, None)
            for other in self.blocks:
                other.links = [link for link in other.links if link.target is not block]

    def rename(self, block):
        block.label = self._fresh("b")

    def move(self, block):
        self._random.choice([self.rename, self.change_module])(block)
        if block in self._former:
            self._moves[block] = self._former[block]

    def change_module(self, block):
        block.module = self._random.choice([m for m in (None, "m", "k") if m != block.module])

    def rename_module(self, block):
        old, new = block.module, self._fresh("m")
        for each in self.blocks:
            if old and each.module == old:
                each.module = new

    def replace(self, block):
        block.image += 1

    def replace_by_name(self, block):
        block.names[0] = self._fresh("n")

    def update(self, block):
        block.note += 1

    def shift(self, block):
        if len(block.names) > 1 and self._random.random() < 0.6:
            del block.names[0]
        elif block.repetition:
            block.names.insert(0, self._fresh("n"))

    def shrink(self, block):
        del block.names[max(1, len(block.names) - 1) :]

    def reorder(self, block):
        block.names.append(block.names.pop(0))

    def rekey(self, block):
        block.repetition = "for_each" if block.repetition == "count" else "count"

    def toggle_flag(self, block):
        block.create_first = not block.create_first

    def relink(self, block):
        del block.links[:1]
        self._link(block)

    def swap_names(self, block):
        other = self._random.choice([each for each in self.blocks if each.type == block.type])
        block.names[0], other.names[0] = other.names[0], block.names[0]

    def reverse_link(self, block):
        if block.links:
            target = block.links[0].target
            block.links = []
            self.blocks.remove(block)
            self.blocks.insert(0, block)
            target.links.append(Link(block, "uses"))

    def files(self):
        """The text of the configuration, by the names of its files."""
        texts, arguments = defaultdict(str), defaultdict(str)

        def value(block, link):
            target = link.target
            if target.module == block.module:
                return target.ids(link.is_to_first)
            name, ids = self._fresh("v"), target.ids(link.is_to_first)
            if target.module:
                texts[target.module] += f'output "{name}" {{ value = {ids} }}\n'
                ids = f"module.{target.module}.{name}"
            if not block.module:
                return ids
            texts[block.module] += f'variable "{name}" {{}}\n'
            arguments[block.module] += f"  {name} = {ids}\n"
            return f"var.{name}"

        for block in self.blocks:
            lines = [*_naming(block), f'image = "i{block.image}"', f'note = "t{block.note}"']
            for argument in ("uses", "parents"):
                if ids := [value(block, link) for link in block.links if link.argument == argument]:
                    lines.append(f"{argument} = concat({', '.join(ids)})")
            if awaited := [
                link.target.local_address
                for link in block.links
                if link.argument == "depends_on" and link.target.module == block.module
            ]:
                lines.append(f"depends_on = [{', '.join(awaited)}]")
            if block.create_first:
                lines.append("lifecycle { create_before_destroy = true }")
            body = "".join(f"  {line}\n" for line in lines)
            texts[block.module] += f'resource "{block.type}" "{block.label}" {{\n{body}}}\n'
        root = texts.pop(None, "")
        for module in texts:
            root += f'module "{module}" {{\n  source = "./{module}"\n{arguments[module]}}}\n'
        for block, source in self._moves.items():
            if source != block.address and block.address not in self._former.values():
                root += f"moved {{\n  from = {source}\n  to = {block.address}\n}}\n"
        return {"main.tf": root} | {f"{module}/main.tf": text for module, text in texts.items()}


def _naming(block):
    names = str(block.names).replace("'", '"')
    if block.repetition == "count":
        return [f"count = {len(block.names)}", f"name = {names}[count.index]"]
    if block.repetition == "for_each":
        return [f"for_each = toset({names})", "name = each.key"]
    return [f'name = "{block.names[0]}"']


_EDITS = [
    *[Design.rename, Design.replace, Design.remove, Design.shift] * 2,
    Design.add,
    Design.move,
    Design.change_module,
    Design.rename_module,
    Design.replace_by_name,
    Design.update,
    Design.shrink,
    Design.reorder,
    Design.rekey,
    Design.toggle_flag,
    Design.relink,
    Design.swap_names,
    Design.reverse_link,
]
