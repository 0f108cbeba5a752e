"""Decides which provider configuration each resource uses, through inheritance and passing."""

from collections.abc import Mapping

from ordino.base.addresses import (
    BUILT_IN,
    BlockAddress,
    ModulePath,
    ProviderAddress,
    ProviderSource,
    path_text,
)
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, did_you_mean, error
from ordino.language.config.configuration import (
    ProviderBlock,
    ProviderKey,
    ResourceBlock,
    VersionRequirement,
)
from ordino.language.config.declarations import ProviderName
from ordino.language.config.directory import DeclaredProvider, Directory
from ordino.language.config.module_calls import Call

Tree = Mapping[ModulePath, Directory]
"""A parent comes before its children."""


def requirements_of(tree: Tree) -> dict[ProviderSource, tuple[VersionRequirement, ...]]:
    """Every provider that has to be installed."""
    found: dict[ProviderSource, list[VersionRequirement | None]] = {}
    for directory in {d.module.directory: d for d in tree.values()}.values():
        for required in directory.requirements.values():
            found.setdefault(required.source, []).append(required.version)
        for name, provider in directory.providers.items():
            found.setdefault(directory.source(name.name), []).append(provider.version)
        module = directory.module
        to_generate = {
            each.provider_name or each.block.resource.type.partition("_")[0]
            for each in module.imports
            if not each.block.module and each.block.resource not in module.resources
        }
        for used in {block.provider_name for block in module.resources.values()} | to_generate:
            found.setdefault(directory.source(used), [])
    found.pop(BUILT_IN, None)
    return {source: tuple(filter(None, found[source])) for source in sorted(found)}


class Wiring:
    def __init__(self, tree: Tree, diagnostics: Diagnostics, *, as_module: bool) -> None:
        self.provider_of: dict[BlockAddress, ProviderAddress] = {}
        self.provider_keys: dict[BlockAddress, ProviderKey] = {}
        self._passed_keys: dict[ProviderAddress, ProviderKey] = {}
        self._tree = tree
        self._declared: dict[ProviderAddress, DeclaredProvider] = {}
        self._serves: dict[ProviderAddress, ProviderAddress] = {}
        """From a configuration as a module knows it to the one that it really is."""

        for name, required in tree[()].requirements.items():
            for implied in (ProviderName(name), *(required.aliases if as_module else ())):
                address = self._address((), implied)
                self._serves[address] = address
        for path, directory in tree.items():
            self._declare(path)
            with diagnostics.catching():
                if path:
                    self._receive(path)
                for resource, block in directory.module.resources.items():
                    self._connect(BlockAddress(path, resource), block)

        self.providers: dict[ProviderAddress, ProviderBlock | None] = {
            address: declared.block for address, declared in self._declared.items()
        }
        for address in dict.fromkeys(self.provider_of.values()):
            self.providers.setdefault(address, None)
            if address in self._declared:
                diagnostics.add(*self._declared[address].problems)

    def _connect(self, address: BlockAddress, block: ResourceBlock) -> None:
        known_as = self._resolve(address.module, block)
        self.provider_of[address] = self._serves.get(known_as, known_as)
        own = ProviderKey(block.provider_key, None) if block.provider_key else None
        if key := self._key(known_as, own, block.range):
            self.provider_keys[address] = key

    def _key(
        self, known_as: ProviderAddress, written: ProviderKey | None, subject: Range
    ) -> ProviderKey | None:
        """A key goes with a provider block that has `for_each`, and only with that."""
        declared = self._declared.get(known_as)
        is_repeated = declared is not None and declared.block.for_each is not None
        if written and not is_repeated:
            detail = "This provider configuration has no for_each here. Remove the key."
            raise error("Invalid provider instance key", detail, written.expression.range)
        if is_repeated and not written:
            detail = (
                f"Its provider has for_each. Choose an instance with [KEY] after {known_as.alias}."
            )
            raise error("Missing provider instance key", detail, subject)
        return written or self._passed_keys.get(known_as)

    def _address(self, path: ModulePath, name: ProviderName) -> ProviderAddress:
        return ProviderAddress(self._tree[path].source(name.name), name.alias, path)

    def _call(self, path: ModulePath) -> Call:
        return self._tree[path[:-1]].calls[path[-1]]

    def _declare(self, path: ModulePath) -> None:
        for name, declared in self._tree[path].providers.items():
            address = self._address(path, name)
            self._declared.setdefault(address, declared)
            self._serves[address] = address

    def _receive(self, path: ModulePath) -> None:
        """Gives a child module the configurations that its call passes."""
        directory, call = self._tree[path], self._call(path)
        own = {name: found for name, found in directory.providers.items() if not found.is_empty}
        for declared in own.values():
            self._check_may_configure(path, declared)
        for inner, passed in call.providers.items():
            if inner in own:
                detail = (
                    f"{path_text(path)} configures {inner} itself, at {own[inner].block.range}. "
                    "Remove that block, or do not pass this one."
                )
                raise error("Cannot override provider configuration", detail, passed.range)
            address, outer = self._address(path, inner), self._address(path[:-1], passed.outer)
            if address.source != outer.source:
                detail = (
                    f"Here {passed.outer} is {outer.source}, but in {path_text(path)} {inner} is "
                    f"{address.source}. Give both the same source in required_providers."
                )
                raise error("Provider type mismatch", detail, passed.range)
            if outer not in self._serves:
                raise self._absent(path[:-1], passed.outer, passed.range)
            self._serves[address] = self._serves[outer]
            written = ProviderKey(passed.key, path) if passed.key else None
            if key := self._key(outer, written, passed.range):
                self._passed_keys[address] = key
            self._declared.pop(address, None)
        for required in directory.requirements.values():
            for alias in required.aliases:
                if alias not in own and alias not in call.providers:
                    detail = (
                        f"{path_text(path)} lists {alias} in configuration_aliases. "
                        f"Pass it with providers = {{ {alias} = ... }}."
                    )
                    raise error("Missing required provider configuration", detail, call.model.range)

    def _check_may_configure(self, path: ModulePath, declared: DeclaredProvider) -> None:
        for depth in range(len(path), 0, -1):
            if subject := self._call(path[:depth]).forbids_providers:
                raise error(
                    "Module is incompatible with count, for_each, and depends_on",
                    f"{path_text(path)} configures a provider at {declared.block.range}, so no "
                    "call that leads to it can have these. Move that block to the root module.",
                    subject,
                )

    def _resolve(self, path: ModulePath, block: ResourceBlock) -> ProviderAddress:
        """The configuration as the nearest module that has it knows it."""
        name = ProviderName(block.provider_name, block.provider_alias)
        address = self._address(path, name)
        if address in self._serves:
            return address
        if name.alias:
            raise self._absent(path, name, block.range)
        for depth in reversed(range(len(path))):
            if (inherited := ProviderAddress(address.source, None, path[:depth])) in self._serves:
                return inherited
        return ProviderAddress(address.source)

    def _absent(self, path: ModulePath, name: ProviderName, subject: Range) -> DiagnosticError:
        known = [*self._tree[path].providers, *(self._call(path).providers if path else ())]
        if path:
            detail = (
                f"{path_text(path)} has no configuration {name}. Pass one in its providers map."
            )
        else:
            alias = f' with alias = "{name.alias}"' if name.alias else ""
            detail = f'There is no configuration {name}. Add a provider "{name.name}" block{alias}.'
        detail += did_you_mean(str(name), map(str, known))
        return error("Provider configuration not present", detail, subject)
