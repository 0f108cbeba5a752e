"""What a validation, a plan and an apply each need to work on an object."""

from ordino.engine.run.attempts import Attempt
from ordino.engine.run.check_blocks import CheckBlocks
from ordino.engine.run.function_providers import function_providers
from ordino.engine.run.run import Run
from ordino.engine.run.triggers import has_fired

__all__ = ["Attempt", "CheckBlocks", "Run", "function_providers", "has_fired"]
