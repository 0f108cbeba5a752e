"""How Terraform and OpenTofu differ, as named behaviours.

Code asks `dialect.orders_forgets`, and not which tool the dialect is. Then an older release is only
a copy with some answers changed, as `engine/foreign` makes for the plans that it reads. A function
that exists or is defined in one tool alone says so where it is declared.
"""

from msgspec import Struct


class FunctionBehaviour(Struct, frozen=True, kw_only=True):
    nests_templates: bool
    """Whether one template may render another."""
    templates_call_providers: bool
    string_templates_read_files: bool
    templates_may_be_null: bool
    unknown_results_keep_marks: bool
    """Whether `tostring` and the like, `templatefile` and `issensitive` heed an unknown's marks."""
    blanks_every_unknown: bool
    """Whether `ephemeralasnull` forgets what is known of an unknown that is not ephemeral."""
    negates_classes_with_bang: bool
    """Whether `[!a]` in a `fileset` pattern means `[^a]`."""


class TestBehaviour(Struct, frozen=True, kw_only=True):
    has_state_keys: bool
    """Whether a run may have `state_key` and `parallel`, and a file a `test` block."""
    declares_variables: bool
    """Whether a file may have `variable` blocks."""
    shares_file_variables: bool
    """Whether `var` in a `variables` block has the file's variables, or the module's defaults."""
    directory_variables_reach_all: bool
    """Whether the test directory's `.tfvars` files also serve the tests outside it."""
    remembers_every_run: bool
    """Whether `run` has all earlier runs, or only the last apply of each state, without marks."""
    asserts_on_runs: bool
    """Whether an assertion may refer to `run`."""
    asserts_on_converted: bool
    """Whether an assertion sees a variable in its declared type, or as it was given."""
    mocks_wait_for_apply: bool
    """Whether mocked values are unknown while planning, unless `override_during` says otherwise."""
    has_mock_files: bool
    """Whether a mock provider may have a `source`."""
    mocks_call_functions: bool
    overrides_instances: bool
    """Whether an override's target has the keys of its modules, or never has any."""
    refuses_idle_mocks: bool
    """Whether a mocked value or an override that can have no effect is an error."""
    installs_file_providers: bool
    """Whether a file's `provider` block is reason enough to install that provider."""
    missing_failure_is_error: bool
    """Whether an apply that lacks an expected failure ends the file, or only fails the run."""
    forces_clean_up: bool
    """Whether it skips the refresh, ignores `prevent_destroy`, and must succeed for a pass."""
    streams_progress: bool
    """Whether `-json` tells when a file or a run starts."""
    streams_whole_documents: bool
    """Whether `-json -verbose` has a plan or a state just as `show -json` does."""


class Dialect(Struct, frozen=True, eq=False, kw_only=True):
    """Two are equal if they follow the same engine, in whichever of its versions."""

    name: str
    title: str
    program: str
    """The name of its command."""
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
    encrypts: bool
    """Whether a `terraform` block may have an `encryption` block."""
    computes_backends: bool
    """Whether a backend block may use variables, locals and functions."""
    plans_ephemerals: bool
    """Whether a plan lists an ephemeral resource, and leaves it shut behind pending changes."""
    validates_import_targets: bool
    """Whether `validate` wants a block for an import, unless that block could be generated."""
    functions: FunctionBehaviour
    types_cloud_tags: bool
    """Whether a cloud block's tags are recorded as written, with their type, or as a set."""
    tests: TestBehaviour
    prefers_tofurc: bool
    """Whether `.tofurc` comes before `.terraformrc`."""
    locks_mirror_hashes: bool
    """Whether the lock file gains the hashes by which a mirror's package was verified."""
    console_prints_every_result: bool
    """Whether `console` prints the result of each line that is piped in, or only the last."""
    codes_init_messages: bool
    """Whether the events of `init -json` have a `message_code`."""
    prints_full_schemas: bool
    """Whether `providers schema` has identities, and all that is known of a function."""
    stream_version: str
    """Of the events that `-json` prints."""
    streams_lease_operations: bool
    """Whether an ephemeral resource's events are `ephemeral_op_*`, or `ephemeral_action_*`."""
    waits_through_unchanged: bool = True
    """Whether a block passes on all of its waits, or only those of `count` and `for_each`."""
    replaces_by_stored_flag: bool = False
    """Whether a stale flag in the state turns a replacement round, after `-refresh=false`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dialect) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


TERRAFORM = Dialect(
    name="terraform",
    title="Terraform",
    program="terraform",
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
    encrypts=False,
    computes_backends=False,
    plans_ephemerals=False,
    validates_import_targets=True,
    functions=FunctionBehaviour(
        nests_templates=False,
        templates_call_providers=True,
        string_templates_read_files=False,
        templates_may_be_null=False,
        unknown_results_keep_marks=True,
        blanks_every_unknown=False,
        negates_classes_with_bang=False,
    ),
    types_cloud_tags=True,
    tests=TestBehaviour(
        has_state_keys=True,
        declares_variables=True,
        shares_file_variables=True,
        directory_variables_reach_all=False,
        remembers_every_run=True,
        asserts_on_runs=True,
        asserts_on_converted=True,
        mocks_wait_for_apply=True,
        has_mock_files=True,
        mocks_call_functions=True,
        overrides_instances=True,
        refuses_idle_mocks=False,
        installs_file_providers=False,
        missing_failure_is_error=False,
        forces_clean_up=True,
        streams_progress=True,
        streams_whole_documents=False,
    ),
    prefers_tofurc=False,
    locks_mirror_hashes=False,
    console_prints_every_result=False,
    codes_init_messages=True,
    prints_full_schemas=True,
    stream_version="1.3",
    streams_lease_operations=True,
)
OPENTOFU = Dialect(
    name="opentofu",
    title="OpenTofu",
    program="tofu",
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
    encrypts=True,
    computes_backends=True,
    plans_ephemerals=True,
    validates_import_targets=False,
    functions=FunctionBehaviour(
        nests_templates=True,
        templates_call_providers=False,
        string_templates_read_files=True,
        templates_may_be_null=True,
        unknown_results_keep_marks=False,
        blanks_every_unknown=True,
        negates_classes_with_bang=True,
    ),
    types_cloud_tags=False,
    tests=TestBehaviour(
        has_state_keys=False,
        declares_variables=False,
        shares_file_variables=False,
        directory_variables_reach_all=True,
        remembers_every_run=False,
        asserts_on_runs=False,
        asserts_on_converted=False,
        mocks_wait_for_apply=False,
        has_mock_files=False,
        mocks_call_functions=False,
        overrides_instances=False,
        refuses_idle_mocks=True,
        installs_file_providers=True,
        missing_failure_is_error=True,
        forces_clean_up=False,
        streams_progress=False,
        streams_whole_documents=True,
    ),
    prefers_tofurc=True,
    locks_mirror_hashes=True,
    console_prints_every_result=True,
    codes_init_messages=False,
    prints_full_schemas=False,
    stream_version="1.2",
    streams_lease_operations=False,
)
DIALECTS = {dialect.name: dialect for dialect in (TERRAFORM, OPENTOFU)}
BY_REGISTRY = {dialect.registry: dialect for dialect in DIALECTS.values()}
