"""What a rule is given, and what it gives."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from ordino.language.schema import ResourceSchema
from scripts.derive_facts.samples import arguments
from scripts.derive_facts.survey import Answers


class Subject(Struct, frozen=True):
    """One resource type."""

    name: str
    schema: ResourceSchema
    answers: Answers | None
    """None if its provider was not asked."""
    siblings: Mapping[str, "Subject"]
    """All the types of its provider."""

    @property
    def arguments(self) -> list[str]:
        return arguments(self.schema.block)

    def is_required(self, name: str) -> bool:
        return name in self.schema.block.attributes and self.schema.block.attributes[name].required


class Rule(Struct, frozen=True):
    field: str
    name: str
    """Completes "derived from aws 6.46.0: ", which users see."""
    derive: Callable[[Subject], Any]
    """The field's value, or None if the rule has nothing to say."""
