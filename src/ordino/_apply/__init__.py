"""Runs an order."""

from ordino._apply.applying import Applied, Applier

__all__ = ["Applied", "Applier"]
