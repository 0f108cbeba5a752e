"""Reads the plans that Terraform and OpenTofu save, with no provider and no other program."""

from ordino._foreign.model import ForeignPlan
from ordino._foreign.reading import read_foreign
from ordino._foreign.recognition import is_foreign
from ordino._foreign.values import stored_value

__all__ = ["ForeignPlan", "is_foreign", "read_foreign", "stored_value"]
