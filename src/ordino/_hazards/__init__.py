"""Pure: finds the orders that go wrong, with their evidence, their repair and their cure."""

from ordino._hazards.model import Cause, Code, Edit, Hazard, Level, Review

__all__ = ["Cause", "Code", "Edit", "Hazard", "Level", "Review"]
