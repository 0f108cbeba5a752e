"""Random configurations, and random edits of them."""

from collections import defaultdict
from itertools import count

from hazards.simulated.kinds import KINDS, SIMPLE_KINDS
from msgspec import Struct


class Link(Struct):
    target: "Block"
    argument: str
    """`uses` changes in place, `parents` forces a replacement, `depends_on` holds nothing.

    So does `replace_triggered_by`. `keys` makes a `for_each` wait for the target's ids, and `read`
    takes the image from a data source that depends on the target.
    """
    is_to_first: bool = False
    attribute: str = "id"
    is_by_value: bool = False
    """Whether it spells the target's first name out, and so does not wait for it."""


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
    provisioners: tuple[str, ...] = ()
    """The `when` of each."""
    epoch: str | None = None
    """For a single object, a `for_each` key that no argument uses."""

    @property
    def kind(self):
        return KINDS[self.type]

    @property
    def local_address(self):
        return f"{self.type}.{self.label}"

    @property
    def address(self):
        return f"module.{self.module}.{self.local_address}" if self.module else self.local_address

    def values(self, attribute, is_to_first):
        if not self.repetition and not self.epoch:
            return f"[{self.local_address}.{attribute}]"
        if self.repetition and is_to_first:
            key = 0 if self.repetition == "count" else f'"{self.names[0]}"'
            return f"[{self.local_address}[{key}].{attribute}]"
        return f"[for each in {self.local_address} : each.{attribute}]"


class Design:
    """A block links only to those before it, so the references never form a loop."""

    def __init__(self, random, kinds=SIMPLE_KINDS, sizes=(2, 6)):
        self._random = random
        self._numbers = count()
        self._moves = {}
        self._former = {}
        self.blocks = []
        # Few types in one design, or objects would seldom be in each other's way.
        self._types = random.sample(list(kinds), random.randint(2, 4))
        for _ in range(random.randint(*sizes)):
            self.add()

    def edit(self, most=4):
        """Makes at least one edit, and returns their names."""
        self._moves = {}
        self._former = {block: block.address for block in self.blocks}
        edits = self._random.choices(_EDITS, k=self._random.randint(1, most))
        for each in edits:
            each(self, self._random.choice(self.blocks))
        return [each.__name__ for each in edits]

    def fresh(self, prefix):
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
            label=self.fresh("b"),
            names=[self.fresh("n") for _ in range(random.randint(1, 3) if repetition else 1)],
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
        block.label = self.fresh("b")

    def move(self, block):
        self._random.choice([self.rename, self.change_module])(block)
        if block in self._former:
            self._moves[block] = self._former[block]

    def change_module(self, block):
        block.module = self._random.choice([m for m in (None, "m", "k") if m != block.module])

    def rename_module(self, block):
        old, new = block.module, self.fresh("m")
        for each in self.blocks:
            if old and each.module == old:
                each.module = new

    def replace(self, block):
        block.image += 1

    def replace_by_name(self, block):
        block.names[0] = self.fresh("n")

    def update(self, block):
        block.note += 1

    def shift(self, block):
        if len(block.names) > 1 and self._random.random() < 0.6:
            del block.names[0]
        elif block.repetition:
            block.names.insert(0, self.fresh("n"))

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

    def files(self, *, knows_keys=False):
        """The text of the configuration, by the names of its files.

        With `knows_keys` it means the same, but no `for_each` is unknown when it is planned.
        """
        texts, arguments = defaultdict(str), defaultdict(str)

        def value(block, link):
            target = link.target
            if link.is_by_value:
                return f'["{target.names[0]}"]'
            ids = target.values(link.attribute, link.is_to_first)
            if target.module == block.module:
                return ids
            name = self.fresh("v")
            if target.module:
                texts[target.module] += f'output "{name}" {{ value = {ids} }}\n'
                ids = f"module.{target.module}.{name}"
            if not block.module:
                return ids
            texts[block.module] += f'variable "{name}" {{}}\n'
            arguments[block.module] += f"  {name} = {ids}\n"
            return f"var.{name}"

        for block in self.blocks:
            linked = {
                argument: f"concat({', '.join(ids)})"
                for argument in ("uses", "parents", "keys", "read")
                if (ids := [value(block, e) for e in block.links if e.argument == argument])
            }
            texts[block.module] += _text(block, linked, knows_keys)
        root = texts.pop(None, "")
        for module in texts:
            root += f'module "{module}" {{\n  source = "./{module}"\n{arguments[module]}}}\n'
        for block, source in self._moves.items():
            if source != block.address and block.address not in self._former.values():
                root += f"moved {{\n  from = {source}\n  to = {block.address}\n}}\n"
        return {"main.tf": root} | {f"{module}/main.tf": text for module, text in texts.items()}


def _text(block, linked, knows_keys):
    """`linked` has the expression for each argument of its links."""
    repetition, name = _naming(block, linked.get("keys"), knows_keys)
    lines = [*repetition, f'note = "t{block.note}"']
    if not block.kind.is_secret:
        lines.append(f"name = {name}")
    image, source = f"i{block.image}", ""
    if "read" in linked:
        source = f'data "sim_plain" "{block.label}" {{ uses = {linked["read"]} }}\n'
        image += f"${{substr(data.sim_plain.{block.label}.id, 0, 1)}}"
    lines.append(f'image = "{image}"')
    lines += [f"{each} = {linked[each]}" for each in ("uses", "parents") if each in linked]
    lines += _neighbours(block, "depends_on")
    flag = ["create_before_destroy = true"] * block.create_first
    if lifecycle := flag + _neighbours(block, "replace_triggered_by"):
        lines += _nested("lifecycle", lifecycle)
    for when in block.provisioners:
        command = f'command = "echo {when} ${{self.name}} >>provisioned"'
        lines += _nested('provisioner "local-exec"', [f"when = {when}", command])
    return source + "\n".join(_nested(f'resource "{block.type}" "{block.label}"', lines)) + "\n"


def _nested(header, lines):
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]


def _neighbours(block, argument):
    """These arguments cannot reach into another module."""
    addresses = [
        link.target.local_address
        for link in block.links
        if link.argument == argument and link.target.module == block.module
    ]
    return [f"{argument} = [{', '.join(addresses)}]"] if addresses else []


def _naming(block, awaited, knows_keys):
    """The lines that repeat it, and the expression for its name."""
    names = str(block.names).replace("'", '"')
    if block.repetition == "count":
        return [f"count = {len(block.names)}"], f"{names}[count.index]"
    if block.repetition == "for_each":
        if awaited:
            measured = awaited if knows_keys else f'join("", {awaited})'
            names = f"[for name in {names} : name if length({measured}) > 0]"
        return [f"for_each = toset({names})"], "each.key"
    return [f'for_each = toset(["{block.epoch}"])'] if block.epoch else [], f'"{block.names[0]}"'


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
