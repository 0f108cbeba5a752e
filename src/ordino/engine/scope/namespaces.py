"""What names like `var`, `module` and `aws_instance` stand for, one step at a time."""

from collections.abc import Callable, Collection

from ordino.base.addresses import Key
from ordino.base.diagnostics import DiagnosticError, Range, did_you_mean, error
from ordino.language.config import Repetition
from ordino.language.hcl import Namespace, get_attribute, get_index
from ordino.language.values import Value, object_of, tuple_of, unknown

Member = Value | Namespace


class Names(Namespace):
    """A prefix such as `var`, which means nothing without the name that follows it."""

    def __init__(self, prefix: str, known: Collection[str], get: Callable[[str], Member]) -> None:
        self._prefix = prefix
        self._known = known
        self._get = get

    def attribute(self, name: str, range: Range) -> Member:
        if name not in self._known:
            hint = did_you_mean(name, self._known)
            raise error(
                "Invalid reference", f"There is no {self._prefix}.{name} here.{hint}", range
            )
        return self._get(name)

    def index(self, key: Value, range: Range) -> Member:
        raise self._incomplete(range)

    def whole(self, range: Range) -> Value:
        raise self._incomplete(range)

    def _incomplete(self, range: Range) -> DiagnosticError:
        detail = f'"{self._prefix}" must be followed by a dot and a name.'
        return error("Invalid reference", detail, range)


class Members(Namespace):
    """A tuple or an object of which one member can be had without building the others.

    All but the plain case go through the whole value, which has the language's rules and errors.
    """

    def __init__(
        self, keys: Collection[Key], get: Callable[[Key], Member], build: Callable[[], Value]
    ) -> None:
        self._keys = keys
        self._get = get
        self._build = build

    def attribute(self, name: str, range: Range) -> Member:
        return self._get(name) if name in self._keys else get_attribute(self._build(), name, range)

    def index(self, key: Value, range: Range) -> Member:
        if type(key.data) in (int, str) and not key.marks and key.data in self._keys:
            return self._get(key.data)
        return get_index(self._build(), key, range)

    def whole(self, range: Range) -> Value:
        return self._build()


def collect(repetition: Repetition, keys: Collection[Key], get: Callable[[Key], Value]) -> Value:
    """All instances of a repeated block. An index that a targeted run skipped is unknown."""
    if repetition.argument == "for_each":
        return object_of({key: get(key) for key in keys if isinstance(key, str)})
    length = max((key + 1 for key in keys if isinstance(key, int)), default=0)
    return tuple_of([get(index) if index in keys else unknown() for index in range(length)])
