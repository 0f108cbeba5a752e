"""Downloading modules, and finding those that are downloaded."""

from ordino._modules.installer import ModuleInstaller
from ordino._modules.manifest import Manifest

__all__ = ["Manifest", "ModuleInstaller"]
