"""Addresses among several root modules: `network:aws_vpc.main`.

An estate is handled as one configuration whose top module calls each root. So such an address is an
ordinary one, whose first module is the root's name with a colon. No real module can have that name.
"""

from typing import TypeVar

from msgspec.structs import replace

from ordino.base.addresses import (
    END_OF_ROOT,
    BlockAddress,
    Instance,
    ModuleInstance,
    ModulePath,
    ObjectAddress,
    ProviderAddress,
    Target,
)

Address = Instance | ObjectAddress | Target | BlockAddress | ProviderAddress
_Address = TypeVar("_Address", bound=Address)


def root_path(root: str) -> ModulePath:
    return (root + END_OF_ROOT,)


def root_in(path: ModulePath) -> str:
    """Empty outside an estate."""
    return path[0][:-1] if path and path[0].endswith(END_OF_ROOT) else ""


def root_of(address: Address) -> str:
    module = (address.instance if isinstance(address, ObjectAddress) else address).module
    if isinstance(module, ModuleInstance):
        return root_in((module.steps[0][0],)) if module.steps else ""
    return root_in(module)


def whole_root(root: str) -> Target:
    return Target(ModuleInstance.unkeyed(root_path(root)))


def in_root(root: str, address: _Address) -> _Address:
    """From a root's own address to the estate's."""
    if isinstance(address, ObjectAddress):
        return replace(address, instance=in_root(root, address.instance))
    if isinstance(module := address.module, ModuleInstance):
        return replace(address, module=ModuleInstance(((root + END_OF_ROOT, None), *module.steps)))
    return replace(address, module=(*root_path(root), *module))


def local(address: _Address) -> _Address:
    """As its own root knows it."""
    if not root_of(address):
        return address
    if isinstance(address, ObjectAddress):
        return replace(address, instance=local(address.instance))
    if isinstance(module := address.module, ModuleInstance):
        return replace(address, module=ModuleInstance(module.steps[1:]))
    return replace(address, module=module[1:])
