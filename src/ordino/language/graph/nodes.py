"""The things in a configuration that can wait for each other, and the words for how they do."""

from enum import Enum, StrEnum, auto

from msgspec import Struct

from ordino.base.addresses import BlockAddress, ModulePath, ProviderAddress, key_text, path_text
from ordino.base.diagnostics import Range
from ordino.base.estate_addresses import root_in
from ordino.language.config import Reference


class ValueKind(StrEnum):
    VARIABLE = "var"
    LOCAL = "local"
    OUTPUT = "output"


class NamedValue(Struct, frozen=True, cache_hash=True):
    kind: ValueKind
    module: ModulePath
    name: str

    def __str__(self) -> str:
        if len(self.module) == bool(root_in(self.module)):
            return f"{path_text(self.module)}{self.kind}.{self.name}"
        if self.kind is ValueKind.OUTPUT:
            return f"{path_text(self.module)}.{self.name}"
        return f"{self.kind}.{self.name} of {path_text(self.module)}"


class ModuleStart(Struct, frozen=True, cache_hash=True):
    """A call's `count`, `for_each` and `depends_on`, which all that is inside waits for."""

    module: ModulePath

    def __str__(self) -> str:
        return path_text(self.module)


class ModuleEnd(Struct, frozen=True, cache_hash=True):
    """A module as a whole, which waits for all that is inside."""

    module: ModulePath

    def __str__(self) -> str:
        return path_text(self.module)


Node = BlockAddress | NamedValue | ModuleStart | ModuleEnd | ProviderAddress


def node_text(node: Node) -> str:
    if not isinstance(node, ProviderAddress):
        return str(node)
    name = ".".join(filter(None, (node.source.type, node.alias)))
    return f"the provider {name}" + (f" of {path_text(node.module)}" if node.module else "")


class LinkKind(Enum):
    REFERENCE = auto()
    INSIDE = auto()
    CONTAINS = auto()
    PROVIDER = auto()
    OTHER_ROOT = auto()


class Link(Struct, frozen=True):
    """`holder` waits for `target`."""

    holder: Node
    target: Node
    kind: LinkKind
    source: Range | None
    reference: Reference | None = None

    @property
    def is_depends_on(self) -> bool:
        return self.reference is not None and self.reference.argument == "depends_on"

    @property
    def opening(self) -> str:
        """As the start of a sentence about the holder: "name refers to var.name"."""
        argument = self._argument
        return f"{argument} {self._predicate}" if argument else f"it {self._predicate}"

    @property
    def sequel(self) -> str:
        """As a clause after a mention of the holder: "whose name refers to var.name"."""
        argument = self._argument
        return f"whose {argument} {self._predicate}" if argument else f"which {self._predicate}"

    @property
    def sentence(self) -> str:
        holder, argument = node_text(self.holder), self._argument
        return f"{f'the {argument} of ' if argument else ''}{holder} {self._predicate}"

    @property
    def _argument(self) -> str | None:
        if self.reference is None:
            return None
        is_its_value = isinstance(self.holder, NamedValue) and not self.is_depends_on
        return None if is_its_value else self.reference.argument

    @property
    def _predicate(self) -> str:
        target = node_text(self.target)
        if self.kind is LinkKind.OTHER_ROOT:
            return f"reads {target}"
        if self.reference is None:
            verbs = {LinkKind.INSIDE: "is in", LinkKind.CONTAINS: "contains"}
            return f"{verbs.get(self.kind, 'uses')} {target}"
        if isinstance(self.target, BlockAddress):
            target += key_text(self.reference.key)
        return f"{'names' if self.is_depends_on else 'refers to'} {target}"
