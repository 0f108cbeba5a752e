"""Typed, hashable addresses. Their text form is what a user would type, parsed once, here."""

import json
import re
import unicodedata
from collections.abc import Callable
from enum import StrEnum
from functools import cached_property, lru_cache

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, error

Key = int | str | None
"""An instance's key: an index under `count`, a string under `for_each`, or none."""

ModulePath = tuple[str, ...]
"""The module calls that lead to a module, without keys. The root's path is empty."""

END_OF_ROOT = ":"
"""Ends the name of a root module at the start of an address. See `estate_addresses`."""

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}


def quote(text: str) -> str:
    """A string as an HCL literal, with nothing in it that a terminal would act on."""

    def escape(char: str) -> str:
        if char in _ESCAPES:
            return _ESCAPES[char]
        if char.isprintable():
            return char
        return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"

    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(map(escape, text))
    return '"' + text.replace("${", "$${").replace("%{", "%%{") + '"'


def key_text(key: Key) -> str:
    return "" if key is None else f"[{quote(key) if isinstance(key, str) else key}]"


def key_order(key: Key) -> tuple[int, int, str]:
    if key is None:
        return 0, 0, ""
    return (2, 0, key) if isinstance(key, str) else (1, key, "")


@lru_cache(maxsize=4096)
def path_text(path: ModulePath) -> str:
    return str(ModuleInstance.unkeyed(path))


def _within(module: str, rest: str) -> str:
    return f"{module}.{rest}" if module and module[-1] != END_OF_ROOT else module + rest


class Mode(StrEnum):
    MANAGED = "managed"
    DATA = "data"
    EPHEMERAL = "ephemeral"


_PREFIXES = {Mode.MANAGED: "", Mode.DATA: "data.", Mode.EPHEMERAL: "ephemeral."}


class ModuleInstance(Struct, frozen=True, cache_hash=True, dict=True):
    """`module.a[0].module.b`"""

    steps: tuple[tuple[str, Key], ...] = ()

    @classmethod
    def unkeyed(cls, path: ModulePath) -> "ModuleInstance":
        return cls(tuple([(name, None) for name in path]))

    @cached_property
    def path(self) -> ModulePath:
        return tuple([name for name, _ in self.steps])

    @property
    def parent(self) -> "ModuleInstance":
        return ModuleInstance(self.steps[:-1])

    def child(self, name: str, key: Key = None) -> "ModuleInstance":
        return ModuleInstance((*self.steps, (name, key)))

    def sort_key(self) -> tuple[object, ...]:
        return len(self.steps), [(name, key_order(key)) for name, key in self.steps]

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        root, steps = "", self.steps
        if steps and steps[0][0][-1] == END_OF_ROOT:
            root, steps = steps[0][0], steps[1:]
        return root + ".".join([f"module.{name}{key_text(key)}" for name, key in steps])


ROOT = ModuleInstance()


class Resource(Struct, frozen=True, cache_hash=True):
    """`aws_instance.web` or `data.aws_ami.base`, as its own module refers to it."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        return f"{_PREFIXES[self.mode]}{self.type}.{self.name}"


class BlockAddress(Struct, frozen=True, cache_hash=True):
    """A resource block, whatever its keys and its modules' keys."""

    module: ModulePath
    resource: Resource

    def __str__(self) -> str:
        return _within(path_text(self.module), str(self.resource))


block_text: Callable[[BlockAddress], str] = lru_cache(maxsize=65536)(str)
"""Quicker than `str` for lists of dependencies, which name the same blocks again and again."""


@lru_cache(maxsize=65536)
def one_block(block: BlockAddress) -> BlockAddress:
    """The same object for equal addresses, so that lists of them compare quickly."""
    return block


@lru_cache(maxsize=8192)
def one_copy(dependencies: tuple[BlockAddress, ...]) -> tuple[BlockAddress, ...]:
    """The state, each graph and the order have equal lists, which for a long chain fill 100 MB."""
    return dependencies


class Instance(Struct, frozen=True, cache_hash=True):
    """`module.a[0].aws_instance.web["blue"]`"""

    module: ModuleInstance
    resource: Resource
    key: Key = None

    @property
    def target(self) -> "Target":
        return Target(self.module, self.resource, self.key)

    @property
    def block(self) -> BlockAddress:
        return BlockAddress(self.module.path, self.resource)

    def sort_key(self) -> tuple[object, ...]:
        """The order in which Terraform and OpenTofu list instances."""
        resource = self.resource
        kind = resource.mode, resource.type, resource.name
        return self.module.sort_key(), kind, key_order(self.key)

    def __str__(self) -> str:
        text = _within(self.module._text, str(self.resource))
        return text if self.key is None else text + key_text(self.key)


class ObjectAddress(Struct, frozen=True, cache_hash=True):
    """An instance's current object, or one that a create-first replacement has deposed."""

    instance: Instance
    deposed: str | None = None

    def sort_key(self) -> tuple[object, ...]:
        return self.instance.sort_key(), self.deposed or ""

    def __str__(self) -> str:
        text = str(self.instance)
        return f"{text} (deposed object {self.deposed})" if self.deposed else text


class Target(Struct, frozen=True):
    """A module or a resource as `-target`, `moved` and `state mv` name it.

    A last step without a key stands for all of its instances.
    """

    module: ModuleInstance
    resource: Resource | None = None
    key: Key = None

    def contains(self, instance: Instance) -> bool:
        if self.resource is None:
            return self.contains_module(instance.module)
        same = self.resource == instance.resource and self.module == instance.module
        return same and self.key in (None, instance.key)

    def contains_module(self, module: ModuleInstance) -> bool:
        depth = len(self.module.steps)
        if self.resource is not None or len(module.steps) < depth:
            return False
        (name, key), (other_name, other_key) = self.module.steps[-1], module.steps[depth - 1]
        same_parent = self.module.steps[:-1] == module.steps[: depth - 1]
        return same_parent and name == other_name and key in (None, other_key)

    def __str__(self) -> str:
        return str(Instance(self.module, self.resource, self.key) if self.resource else self.module)


class ProviderSource(Struct, frozen=True, cache_hash=True, order=True):
    """`registry.terraform.io/hashicorp/aws`"""

    host: str
    namespace: str
    type: str

    def __str__(self) -> str:
        return f"{self.host}/{self.namespace}/{self.type}"


BUILT_IN = ProviderSource("terraform.io", "builtin", "terraform")


class ProviderAddress(Struct, frozen=True, cache_hash=True, dict=True):
    """One configuration of a provider: `module.a.provider["host/hashicorp/aws"].west`"""

    source: ProviderSource
    alias: str | None = None
    module: ModulePath = ()

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        alias = f".{self.alias}" if self.alias else ""
        return _within(path_text(self.module), f'provider["{self.source}"]{alias}')


_NAME = r"[^\W\d][\w-]*"
_STEP = re.compile(rf'\s*({_NAME})\s*(?:\[\s*([0-9]{{1,18}}|"(?:[^"\\]|\\.)*")\s*\])?\s*(\.|\Z)')
_ROOT = re.compile(rf'[^"[\]{END_OF_ROOT}]+{END_OF_ROOT}')
_PROVIDER = re.compile(
    rf'((?:module\.{_NAME}\.)*)provider\["([^/"]+)/([^/"]+)/([^/"]+)"\](?:\.({_NAME}))?'
)


def _invalid(text: str, expected: str) -> DiagnosticError:
    return error("Invalid address", f"{quote(text)} is not the address of {expected}.")


def parse_key(literal: str | None) -> Key:
    if literal is None or not literal.startswith('"'):
        return None if literal is None else int(literal)
    # HCL's escapes are JSON's, and \U for characters beyond sixteen bits.
    literal = re.sub(
        r"\\U([0-9a-fA-F]{8})|\\.",
        lambda match: chr(int(match[1], 16)) if match[1] else match[0],
        literal,
    )
    text: str = json.loads(literal, strict=False)
    return unicodedata.normalize("NFC", text.replace("$${", "${").replace("%%{", "%{"))


def target_of(steps: list[tuple[str, Key]]) -> Target | None:
    """The target that a sequence of names, each with its key, spells, if it spells one."""
    module = ROOT
    while len(steps) >= 2 and steps[0] == ("module", None):
        module, steps = module.child(*steps[1]), steps[2:]
    match steps:
        case [] if module.steps:
            return Target(module)
        case [("data" | "ephemeral" as mode, None), (str(kind), None), (str(name), key)]:
            return Target(module, Resource(Mode(mode), kind, name), key)
        case [("resource", None), (str(kind), None), (str(name), key)]:
            return Target(module, Resource(Mode.MANAGED, kind, name), key)
        case [(str(kind), None), (str(name), key)] if kind != "data":
            return Target(module, Resource(Mode.MANAGED, kind, name), key)
    return None


def parse_target(text: str) -> Target:
    expected = 'a resource or a module, such as aws_instance.web["blue"] or module.network'
    steps: list[tuple[str, Key]] = []
    position = 0
    if root := _ROOT.match(text):
        steps, position = [("module", None), (root[0], None)], root.end()
        if position == len(text):
            return Target(ROOT.child(root[0]))
    while match := _STEP.match(text, position):
        try:
            steps.append((match[1], parse_key(match[2])))
        except (ValueError, OverflowError):
            break
        position = match.end()
        if not match[3] and (target := target_of(steps)):
            return target
    raise _invalid(text, f"{expected}. Put single quotes around an address in a shell")


def parse_instance(text: str) -> Instance:
    target = parse_target(text)
    if target.resource is None:
        raise _invalid(text, "a resource instance, but of a module")
    return Instance(target.module, target.resource, target.key)


@lru_cache(maxsize=65536)
def parse_block(text: str) -> BlockAddress:
    return one_block(parse_instance(text).block)


@lru_cache(maxsize=4096)
def parse_module(text: str) -> ModuleInstance:
    if not text:
        return ROOT
    target = parse_target(text)
    if target.resource is not None:
        raise _invalid(text, "a module, but of a resource")
    return target.module


def parse_provider(text: str) -> ProviderAddress:
    root = _ROOT.match(text)
    match = _PROVIDER.fullmatch(text, root.end() if root else 0)
    if not match:
        raise _invalid(text, "a provider configuration")
    module = (*([root[0]] if root else ()), *match[1].split(".")[1::2])
    return ProviderAddress(ProviderSource(match[2], match[3], match[4]), match[5], module)
