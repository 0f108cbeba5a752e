"""Reads a directory of configuration files into a checked model, and decodes bodies by schema."""

from ordino.language.config.bodies import argument_expressions, locate, uses
from ordino.language.config.configuration import (
    Backend,
    Bracketed,
    CallName,
    Check,
    Condition,
    Configuration,
    FedVariable,
    Import,
    LocalName,
    Module,
    ModuleCall,
    Moved,
    Output,
    ProviderBlock,
    Provisioner,
    Reference,
    Removed,
    Repetition,
    ResourceBlock,
    Trigger,
    Variable,
    VariableName,
)
from ordino.language.config.decoder import decode
from ordino.language.config.encryption_block import (
    Definition,
    EncryptionBlock,
    Usage,
    has_encryption_block,
    load_encryption,
    unquoted,
)
from ordino.language.config.estate import estate_of
from ordino.language.config.file_sources import (
    Sources,
    configuration_files,
    local_modules,
    one_source_file,
)
from ordino.language.config.harness import Harness, Mock, MockProvider
from ordino.language.config.loader import Locate, UnderTest, load, load_backend, reloaded
from ordino.language.config.module_calls import deprecation_title
from ordino.language.config.provisioner_schemas import decode_provisioner
from ordino.language.config.root_values import RootValues
from ordino.language.config.tofu_files import has_tofu_files, is_tofu_file, skipped_files
from ordino.language.config.variable_inputs import (
    GivenVariables,
    VariableArguments,
    gather_variables,
    parse_variable,
)

__all__ = [
    "Backend",
    "Bracketed",
    "CallName",
    "Check",
    "Condition",
    "Configuration",
    "Definition",
    "EncryptionBlock",
    "FedVariable",
    "GivenVariables",
    "Harness",
    "Import",
    "LocalName",
    "Locate",
    "Mock",
    "MockProvider",
    "Module",
    "ModuleCall",
    "Moved",
    "Output",
    "ProviderBlock",
    "Provisioner",
    "Reference",
    "Removed",
    "Repetition",
    "ResourceBlock",
    "RootValues",
    "Sources",
    "Trigger",
    "UnderTest",
    "Usage",
    "Variable",
    "VariableArguments",
    "VariableName",
    "argument_expressions",
    "configuration_files",
    "decode",
    "decode_provisioner",
    "deprecation_title",
    "estate_of",
    "gather_variables",
    "has_encryption_block",
    "has_tofu_files",
    "is_tofu_file",
    "load",
    "load_backend",
    "load_encryption",
    "local_modules",
    "locate",
    "one_source_file",
    "parse_variable",
    "reloaded",
    "skipped_files",
    "unquoted",
    "uses",
]
