"""Runs an order."""

from ordino.engine.apply.applier import Applied, Applier
from ordino.engine.apply.root_apply import RootApply, prepared_run

__all__ = ["Applied", "Applier", "RootApply", "prepared_run"]
