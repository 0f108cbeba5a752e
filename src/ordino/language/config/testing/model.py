"""A test file as it is written: checked in form, and not yet evaluated."""

import posixpath
from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from ordino.base.addresses import Instance, Mode, ModulePath, Target
from ordino.base.diagnostics import Range
from ordino.language.config.configuration import Condition, ModuleCall, ProviderBlock, Variable
from ordino.language.config.declarations import ProviderName
from ordino.language.hcl import Expression


class Command(StrEnum):
    APPLY = "apply"
    PLAN = "plan"


class MockBlock(Struct, frozen=True):
    """A `mock_resource`, a `mock_data` or an override."""

    values: Expression | None
    during_plan: bool
    range: Range


class MockData(Struct, frozen=True):
    defaults: dict[tuple[Mode, str], MockBlock] = {}
    overrides: dict[Target, MockBlock] = {}


class FileProvider(Struct, frozen=True):
    """A `provider` block, or with `mock` a `mock_provider` block."""

    block: ProviderBlock
    mock: MockData | None = None


class RunOptions(Struct, frozen=True, kw_only=True):
    only_refreshes: bool = False
    refresh: bool = True
    targets: tuple[Target, ...] = ()
    replace: tuple[Instance, ...] = ()


class RunBlock(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    command: Command
    options: RunOptions
    variables: Mapping[str, Expression]
    module: ModuleCall | None
    """None for the module under test."""
    state_key: str
    parallel: bool
    providers: Mapping[ProviderName, ProviderName]
    """From the module's name to the file's. If it is empty, the module gets all."""
    overrides: Mapping[Target, MockBlock]
    assertions: tuple[Condition, ...]
    expected_failures: Mapping[str, Range]
    """By address, such as `var.name`."""


class TestFile(Struct, frozen=True, kw_only=True):
    name: str
    """Its path from the root module."""
    declared: Mapping[str, Variable]
    variables: Mapping[str, Expression]
    providers: Mapping[ProviderName, FileProvider]
    overrides: Mapping[Target, MockBlock]
    runs: tuple[RunBlock, ...]

    @property
    def directory(self) -> str:
        return posixpath.dirname(self.name) or "."

    def module_path(self, run: RunBlock) -> ModulePath:
        """Under which Terraform and OpenTofu install a run's module."""
        return "test", *self.name.removesuffix(".tftest.hcl").split("/"), run.name
