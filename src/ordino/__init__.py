"""Ordino: a Terraform-compatible engine that shows a plan's order and explains every wait.

The command line and `ordino.api` are the public interface. Every module whose name starts with an
underscore is private and may change; docs/architecture.md has their map.
"""

__version__ = "0.1.0"
