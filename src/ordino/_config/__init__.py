"""Reads a directory of configuration files into a checked model, and decodes bodies by schema."""

from ordino._config.bodies import argument_expressions, locate
from ordino._config.decoder import decode
from ordino._config.inputs import gather_variables, parse_variable
from ordino._config.loader import load, load_backend
from ordino._config.model import (
    Argument,
    Backend,
    Bracketed,
    CallName,
    Condition,
    Configuration,
    Lifecycle,
    Local,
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
    VersionRequirement,
)
from ordino._config.provisioners import LOCAL_EXEC
from ordino._config.references import references_in

__all__ = [
    "LOCAL_EXEC",
    "Argument",
    "Backend",
    "Bracketed",
    "CallName",
    "Condition",
    "Configuration",
    "Lifecycle",
    "Local",
    "LocalName",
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
    "Trigger",
    "Variable",
    "VariableName",
    "VersionRequirement",
    "argument_expressions",
    "decode",
    "gather_variables",
    "load",
    "load_backend",
    "locate",
    "parse_variable",
    "references_in",
]
