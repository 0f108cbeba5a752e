"""Refreshes the state and compares it with the configuration."""

from ordino._plan.planning import Planner
from ordino._plan.validation import validate

__all__ = ["Planner", "validate"]
