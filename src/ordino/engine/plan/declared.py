"""The instances that the configuration declares, as far as the plan has expanded it."""

from collections.abc import Collection

from ordino.base.addresses import ROOT, Instance, Key, ModuleInstance, ModulePath, Resource
from ordino.engine.changes import Reason, UnknownKeys
from ordino.engine.scope import Scope, UnknownExpansion, UpstreamError
from ordino.language.config import ResourceBlock


class Declared:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._keys: dict[tuple[ModuleInstance, Resource | str], Collection[Key]] = {}
        self._modules: dict[ModulePath, list[ModuleInstance]] = {(): [ROOT]}
        self.unknown_keys: list[UnknownKeys] = []

    def expand_call(self, path: ModulePath) -> None:
        expanded = self._expand(path[:-1], path[-1])
        instances = (parent.child(path[-1], key) for parent, key in expanded)
        harness = self._scope.configuration.harness
        self._modules[path] = [each for each in instances if not harness.module_override(each)]

    def expand_resource(self, path: ModulePath, resource: Resource) -> list[Instance]:
        return [Instance(module, resource, key) for module, key in self._expand(path, resource)]

    def _expand(
        self, path: ModulePath, subject: Resource | str
    ) -> list[tuple[ModuleInstance, Key]]:
        """Unknown keys hold up the block in every instance of its module."""
        is_known = True
        for module in self._modules[path]:
            expansion = self._scope.expansion(module, subject)
            if isinstance(expansion, UnknownExpansion):
                is_known = False
                self.unknown_keys.append(
                    UnknownKeys(module, subject, expansion.origins, expansion.diagnostic)
                )
            else:
                self._keys[module, subject] = expansion.keys
        if not is_known:
            raise UpstreamError
        return [(each, key) for each in self._modules[path] for key in self._keys[each, subject]]

    def module_instances(self, path: ModulePath) -> list[ModuleInstance]:
        return self._modules.get(path, [])

    def keys(self, module: ModuleInstance, subject: Resource | str) -> Collection[Key] | None:
        """None if the block, or that instance of its module, is not declared."""
        return self._keys.get((module, subject))

    def why_absent(self, instance: Instance, block: ResourceBlock | None, *, moved: bool) -> Reason:
        if block is None:
            return Reason.NO_MOVE_TARGET if moved else Reason.NO_BLOCK
        if self.keys(instance.module, instance.resource) is None:
            return Reason.NO_MODULE
        match block.repetition.argument if block.repetition else None, instance.key:
            case "enabled", None:
                return Reason.DISABLED
            case "count", int():
                return Reason.COUNT_INDEX
            case "for_each", str():
                return Reason.EACH_KEY
        return Reason.WRONG_REPETITION
