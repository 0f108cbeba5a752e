"""A configuration as it is written: checked in form, and not yet evaluated."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Key,
    ModulePath,
    ProviderAddress,
    ProviderSource,
    Resource,
    Target,
)
from ordino.base.diagnostics import Range, SourceFile
from ordino.base.dialect import Dialect
from ordino.base.estate_addresses import root_in
from ordino.base.root import Root
from ordino.language.config.harness import Harness
from ordino.language.hcl import Body, Expression, TypeConstraint
from ordino.language.values import Path, Value


class VariableName(Struct, frozen=True):
    name: str

    def __str__(self) -> str:
        return f"var.{self.name}"


class LocalName(Struct, frozen=True):
    name: str

    def __str__(self) -> str:
        return f"local.{self.name}"


class CallName(Struct, frozen=True):
    name: str

    def __str__(self) -> str:
        return f"module.{self.name}"


class Reference(Struct, frozen=True):
    """A mention of something that its module declares."""

    target: Resource | VariableName | LocalName | CallName
    range: Range
    argument: str
    """The argument or block that holds it: `certificate_arn`, `count`, `depends_on`."""
    key: Key = None
    """The literal key that follows a resource or a module call, if one does."""
    rest: Path = ()
    """The literal steps after that: a resource's attribute, or a module's output.

    The output may not exist, where `try` or an untaken branch hides the error.
    """


class Condition(Struct, frozen=True):
    """A precondition, a postcondition or a variable's validation."""

    condition: Expression
    error_message: Expression
    range: Range


class Repetition(Struct, frozen=True):
    argument: Literal["count", "for_each", "enabled"]
    expression: Expression

    @property
    def has_keys(self) -> bool:
        return self.argument != "enabled"


class Variable(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    type: TypeConstraint | None
    """None where the block has no `type`, which decides how text from outside is read."""
    default: Value | None
    description: str
    sensitive: bool
    nullable: bool
    validations: tuple[Condition, ...]
    references: tuple[Reference, ...]
    """What its validations mention, apart from the variable itself."""
    deprecated: str | None = None
    ephemeral: bool = False
    const: bool = False

    @property
    def is_secret(self) -> bool:
        return self.sensitive or self.ephemeral


class Local(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    expression: Expression
    references: tuple[Reference, ...]


class Output(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    expression: Expression
    description: str
    sensitive: bool
    preconditions: tuple[Condition, ...]
    references: tuple[Reference, ...]
    """Those of its value, its preconditions and `depends_on`."""
    type: TypeConstraint | None = None
    """What its value is converted to."""
    deprecated: str | None = None
    ephemeral: bool = False


class Provisioner(Struct, frozen=True, kw_only=True):
    type: str
    range: Range
    body: Body
    on_destroy: bool
    continue_on_failure: bool
    connections: tuple[Body, ...] = ()
    """Its resource's `connection` block and then its own, whose arguments prevail."""


class Trigger(Struct, frozen=True, kw_only=True):
    """An entry of `replace_triggered_by`."""

    resource: Resource
    key: Expression | None
    path: Path
    range: Range
    computed_path: tuple[str | Expression, ...] = ()
    """What follows `path`, from the first index that uses `count.index` or `each.key`."""


class Bracketed(str):
    """A step written `["name"]`, which `ignore_changes` does not take to mean `.name`."""


class Lifecycle(Struct, frozen=True, kw_only=True):
    create_before_destroy: bool | None = None
    create_before_destroy_range: Range | None = None
    prevent_destroy: bool = False
    ignore_changes: tuple[Path, ...] | Literal["all"] = ()
    replace_triggered_by: tuple[Trigger, ...] = ()
    preconditions: tuple[Condition, ...] = ()
    postconditions: tuple[Condition, ...] = ()


class ResourceBlock(Struct, frozen=True, kw_only=True):
    """A `resource`, a `data` or an `ephemeral` block."""

    resource: Resource
    range: Range
    """The block's header."""
    body: Body
    """What is left for the provider's schema, once the meta-arguments are taken out."""
    repetition: Repetition | None
    provider_name: str
    provider_alias: str | None
    lifecycle: Lifecycle
    provisioners: tuple[Provisioner, ...]
    references: tuple[Reference, ...]
    """All of them, except to the block itself."""
    sibling_references: tuple[Reference, ...] = ()
    """Those to the block itself, which order its instances among each other."""
    names_provider: bool = False
    """Whether it has a `provider` argument, or leaves that to its type."""
    provider_key: Expression | None = None
    """Chooses an instance of a provider configuration that has `for_each`."""
    check: str | None = None
    """The `check` block that a data source is nested in."""


class Check(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    assertions: tuple[Condition, ...]
    references: tuple[Reference, ...]
    data: Resource | None
    """Its own data source, which is among the module's resources."""


class Import(Struct, frozen=True, kw_only=True):
    range: Range
    block: BlockAddress
    """What `to` names, relative to the module that holds the import."""
    keys: tuple[Expression | None, ...]
    """The key in `to` of each module call, and last that of the resource."""
    argument: Literal["id", "identity"]
    expression: Expression
    for_each: Expression | None
    provider_name: str | None
    provider_alias: str | None
    references: tuple[Reference, ...]


class Argument(Struct, frozen=True):
    """The value that a module call gives to a variable."""

    expression: Expression
    range: Range
    references: tuple[Reference, ...]


class ModuleCall(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    source: str
    source_range: Range
    version: "VersionRequirement | None"
    repetition: Repetition | None
    arguments: Mapping[str, Argument]
    references: tuple[Reference, ...]
    """Those of `count`, `for_each` and `depends_on`, which the whole module waits for."""

    @property
    def is_local(self) -> bool:
        return self.source.startswith(("./", "../", ".\\", "..\\"))


class ProviderBlock(Struct, frozen=True, kw_only=True):
    name: str
    alias: str | None
    range: Range
    body: Body
    references: tuple[Reference, ...]
    for_each: Expression | None = None


class Moved(Struct, frozen=True):
    """Both ends are relative to the module that holds the block."""

    source: Target
    destination: Target
    range: Range


class Removed(Struct, frozen=True):
    target: Target
    """Relative to the module that holds the block, and without keys."""
    destroy: bool
    provisioners: tuple[Provisioner, ...]
    range: Range


class Backend(Struct, frozen=True):
    type: str
    body: Body
    range: Range


class Module(Struct, frozen=True, kw_only=True):
    """The files of one directory. Calls with the same source share one."""

    directory: str
    """Relative to the working directory, as `path.module` gives it."""
    variables: Mapping[str, Variable]
    locals: Mapping[str, Local]
    outputs: Mapping[str, Output]
    resources: Mapping[Resource, ResourceBlock]
    calls: Mapping[str, ModuleCall]
    moved: tuple[Moved, ...]
    removed: tuple[Removed, ...]
    backend: Backend | None
    imports: tuple[Import, ...]
    checks: Mapping[str, Check]
    required_providers: Mapping[str, ProviderSource]
    """By local name."""
    provider_metas: Mapping[ProviderSource, Body]


class VersionRequirement(Struct, frozen=True):
    constraint: str
    range: Range


class ProviderKey(Struct, frozen=True):
    """What chooses an instance of a provider configuration that has `for_each`."""

    expression: Expression
    call: ModulePath | None
    """The module call whose `providers` has it, or None if the resource itself does."""


class FedVariable(Struct, frozen=True):
    """A root's variable to which Terragrunt gives the output of another root."""

    reader: str
    variable: str
    root: str
    output: str
    range: Range | None
    """Where Terragrunt is told to, if that can be found."""


class Configuration(Struct, frozen=True, kw_only=True):
    """The tree of modules, with each resource's provider resolved."""

    root: Root
    dialect: Dialect
    modules: Mapping[ModulePath, Module]
    """A parent comes before its children."""
    providers: Mapping[ProviderAddress, ProviderBlock | None]
    """Every provider configuration. None stands for an implied, empty one."""
    provider_of: Mapping[BlockAddress, ProviderAddress]
    requirements: Mapping[ProviderSource, tuple[VersionRequirement, ...]]
    module_requirements: Mapping[str, Mapping[ProviderSource, tuple[VersionRequirement, ...]]] = {}
    """The same for each module alone, by its directory."""
    files: Mapping[str, SourceFile]
    """Everything that was read, by name: enough to load it again without the disk."""
    provider_keys: Mapping[BlockAddress, ProviderKey] = {}
    source_variables: Mapping[str, Value] = {}
    """The root variables that modules' sources were computed from, as they were given."""
    located: Mapping[ModulePath, str] = {}
    """The directories of the modules whose sources are not local."""
    harness: Harness = Harness()
    roots: Mapping[str, "Configuration"] = {}
    """Only in an estate, like the next two: the root modules that it is made of, by name."""
    remote_states: Mapping[Instance, str] = {}
    """Each `terraform_remote_state` that reads one of those, with its name."""
    fed_variables: tuple[FedVariable, ...] = ()

    def of(self, path: ModulePath) -> "Configuration":
        """That of the root which has this module."""
        return self.roots[root_in(path)] if self.roots and path else self

    @property
    def root_module(self) -> Module:
        return self.modules[()]

    def block(self, address: BlockAddress) -> ResourceBlock | None:
        module = self.modules.get(address.module)
        return module.resources.get(address.resource) if module else None

    def is_own(self, path: ModulePath) -> bool:
        """Whether a module's files are the project's, and not a copy of someone else's."""
        calls = (self.call(path[:depth]) for depth in range(1, len(path) + 1))
        return all(call.is_local for call in calls)

    def call(self, path: ModulePath) -> ModuleCall:
        return self.modules[path[:-1]].calls[path[-1]]
