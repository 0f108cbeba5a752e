"""The values of resource instances, as far as a plan or an apply has got."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from ordino.base.addresses import Instance, Key, ModuleInstance, Resource
from ordino.engine.scope import unknown_origins
from ordino.engine.scope.namespaces import Member, Members, collect
from ordino.language.config import Repetition
from ordino.language.values import Value, unknown


class _Instances:
    def __init__(self) -> None:
        self.values: dict[Key, Value | Callable[[], Value]] = {}
        self._whole: Value | None = None

    def put(self, key: Key, value: Value | Callable[[], Value]) -> None:
        self.values[key] = value
        self._whole = None

    def get(self, key: Key) -> Value:
        value = self.values[key]
        if not isinstance(value, Value):
            value = self.values[key] = value()
        return value

    def whole(self, repetition: Repetition) -> Value:
        if self._whole is None:
            self._whole = collect(repetition, self.values, self.get)
        return self._whole


class Objects:
    def __init__(self) -> None:
        self._resources: dict[tuple[ModuleInstance, Resource], _Instances] = defaultdict(_Instances)

    def put(self, instance: Instance, value: Value | Callable[[], Value]) -> None:
        """A function is called when the value is first read, which most never are."""
        self._resources[instance.module, instance.resource].put(instance.key, value)

    def put_planned(self, instance: Instance, value: Value) -> None:
        self.put(instance, partial(unknown_origins.of_instance, value, instance))

    def resource(
        self, module: ModuleInstance, resource: Resource, repetition: Repetition | None
    ) -> Member:
        instances = self._resources[module, resource]
        if repetition is None:
            return instances.get(None) if None in instances.values else unknown()
        return Members(instances.values, instances.get, partial(instances.whole, repetition))
