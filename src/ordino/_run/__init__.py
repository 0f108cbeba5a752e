"""What a validation, a plan and an apply each need to work on an object."""

from ordino._run.check_blocks import CheckBlocks
from ordino._run.run import Run, function_providers

__all__ = ["CheckBlocks", "Run", "function_providers"]
