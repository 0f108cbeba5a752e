"""What a validation, a plan and an apply each need to work on an object."""

from ordino.engine.run.attempts import attempting
from ordino.engine.run.check_blocks import CheckBlocks
from ordino.engine.run.function_providers import function_providers
from ordino.engine.run.run import Run
from ordino.engine.run.triggers import has_fired

__all__ = ["CheckBlocks", "Run", "attempting", "function_providers", "has_fired"]
