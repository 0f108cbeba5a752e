"""Every difference between the two reference engines that Ordino follows, in one value."""

from msgspec import Struct


class Dialect(Struct, frozen=True):
    name: str
    title: str
    version: str
    """What `required_version` is checked against, and what the state records."""
    registry: str
    """The host of a provider whose source names none."""
    orders_forgets: bool
    """Whether a forget is ordered like a destroy."""
    module_instances_apart: bool
    """Whether a reference inside a module waits only within the same instance of it."""


TERRAFORM = Dialect(
    name="terraform",
    title="Terraform",
    version="1.15.5",
    registry="registry.terraform.io",
    orders_forgets=True,
    module_instances_apart=False,
)
OPENTOFU = Dialect(
    name="opentofu",
    title="OpenTofu",
    version="1.11.5",
    registry="registry.opentofu.org",
    orders_forgets=False,
    module_instances_apart=True,
)
DIALECTS = {dialect.name: dialect for dialect in (TERRAFORM, OPENTOFU)}
