"""Downloading modules, and finding those that are downloaded."""

from ordino.external.install.modules.copying import copy_module
from ordino.external.install.modules.manifest import Manifest
from ordino.external.install.modules.module_installer import ModuleInstaller

__all__ = ["Manifest", "ModuleInstaller", "copy_module"]
