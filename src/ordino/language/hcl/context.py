"""What an expression is evaluated in: names and functions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, field

from ordino.base.diagnostics import Range
from ordino.language.hcl.loop_cache import Repeats
from ordino.language.values import Value


class Namespace(ABC):
    """Something that is cheaper to step into than to build, such as a resource's instances.

    `a[count.index].id` steps through `a` and never asks for the whole of it. Each `range` covers
    the expression up to and including the step.
    """

    __slots__ = ()

    @abstractmethod
    def attribute(self, name: str, range: Range) -> "Value | Namespace": ...

    @abstractmethod
    def index(self, key: Value, range: Range) -> "Value | Namespace":
        """The key is as it was given: of any type, and perhaps unknown, null or marked."""

    @abstractmethod
    def whole(self, range: Range) -> Value: ...


class CallError(Exception):
    """A function's refusal. The message must not show a marked value."""

    def __init__(self, message: str, argument: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.argument = argument


class Function(ABC):
    __slots__ = ()

    @property
    def is_repeatable(self) -> bool:
        """Whether the same arguments are certain to give the same result."""
        return False

    @abstractmethod
    def call(self, arguments: Sequence[Value]) -> Value:
        """Check and convert the arguments, and give the result or raise `CallError`."""


class Context(Struct, frozen=True):
    lookup: Callable[[str, Range], Value | Namespace]
    """Raises `DiagnosticError` for a name that does not exist."""
    functions: Mapping[str, Function]
    repeats: Repeats = field(default_factory=Repeats)
    added: tuple[Mapping[str, Value | Namespace], ...] = ()
    """The names of an instance or of a loop's turn, which stand in front of the module's."""

    def child(self, variables: Mapping[str, Value | Namespace]) -> "Context":
        """With these names in front of the present ones. The mapping is not copied."""
        outer = self.lookup

        def lookup(name: str, range: Range) -> Value | Namespace:
            return variables[name] if name in variables else outer(name, range)

        return Context(lookup, self.functions, self.repeats, (*self.added, variables))
