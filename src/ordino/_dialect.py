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
    waits_through_unused: bool
    """Whether a module as a whole waits for what feeds only its unused and unchanged parts."""
    waits_through_call: bool
    """Whether it waits for its call's `depends_on` and keys, although nothing in it changes."""
    stores_planned_flag: bool
    """Whether an apply stores create-first as the plan spread it, or spreads it from its steps."""
    implies_module_moves: bool
    """Whether a module keeps its objects, without `moved`, when its call gains or loses `count`."""
    extensions: tuple[str, ...]
    """Of configuration files. Where two files differ only in this, the earlier one is read."""
    engine_symbols: tuple[str, ...]
    """What may stand before `.workspace` in an expression."""
    removed_destroys: bool
    """Whether a `removed` block that does not say destroys its objects or forgets them."""
    typed_outputs: bool
    """Whether an output may have a `type`."""
    constant_variables: bool
    """Whether a variable may be declared `const`."""
    deprecated_root_outputs: bool
    """Whether an output of the root module may be `deprecated`."""
    has_enabled: bool
    """Whether a `lifecycle` block may have `enabled`."""
    repeats_providers: bool
    """Whether a provider block may have `for_each`."""
    plans_ephemerals: bool
    """Whether a plan lists an ephemeral resource, and leaves it shut behind pending changes."""
    validates_import_targets: bool
    """Whether `validate` wants a block for an import, unless that block could be generated."""
    waits_through_unchanged: bool = True
    """Whether a block passes on all of its waits, or only those of `count` and `for_each`."""
    replaces_by_stored_flag: bool = False
    """Whether a stale flag in the state turns a replacement round, after `-refresh=false`."""


TERRAFORM = Dialect(
    name="terraform",
    title="Terraform",
    version="1.15.5",
    registry="registry.terraform.io",
    orders_forgets=True,
    module_instances_apart=False,
    waits_through_unused=True,
    waits_through_call=True,
    stores_planned_flag=True,
    implies_module_moves=False,
    extensions=(".tf",),
    engine_symbols=("terraform",),
    removed_destroys=True,
    typed_outputs=True,
    constant_variables=True,
    deprecated_root_outputs=False,
    has_enabled=False,
    repeats_providers=False,
    plans_ephemerals=False,
    validates_import_targets=True,
)
OPENTOFU = Dialect(
    name="opentofu",
    title="OpenTofu",
    version="1.11.5",
    registry="registry.opentofu.org",
    orders_forgets=False,
    module_instances_apart=True,
    waits_through_unused=False,
    waits_through_call=False,
    stores_planned_flag=False,
    implies_module_moves=True,
    extensions=(".tofu", ".tf"),
    engine_symbols=("terraform", "tofu"),
    removed_destroys=False,
    typed_outputs=False,
    constant_variables=False,
    deprecated_root_outputs=True,
    has_enabled=True,
    repeats_providers=True,
    plans_ephemerals=True,
    validates_import_targets=False,
)
DIALECTS = {dialect.name: dialect for dialect in (TERRAFORM, OPENTOFU)}
BY_REGISTRY = {dialect.registry: dialect for dialect in DIALECTS.values()}
