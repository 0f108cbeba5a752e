"""Reads the plans that Terraform and OpenTofu save, with no provider and no other program."""

from ordino.engine.foreign.reader import read_foreign
from ordino.engine.foreign.recognition import is_archive, is_foreign

__all__ = ["is_archive", "is_foreign", "read_foreign"]
