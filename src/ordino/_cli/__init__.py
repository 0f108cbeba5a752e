"""Flags, prompts and exit codes."""

from ordino._cli.entry import main

__all__ = ["main"]
