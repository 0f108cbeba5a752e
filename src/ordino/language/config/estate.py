"""Several root modules as one configuration, to be ordered and judged together."""

from collections.abc import Mapping

from msgspec.structs import replace

from ordino.base.addresses import Instance, ModulePath
from ordino.base.diagnostics import Range, SourceFile
from ordino.base.estate_addresses import in_root, root_path
from ordino.base.root import Root
from ordino.language.config.configuration import Configuration, FedVariable, Module, ModuleCall


def estate_of(
    top: Root,
    roots: Mapping[str, Configuration],
    remote_states: Mapping[Instance, str],
    fed_variables: tuple[FedVariable, ...] = (),
) -> Configuration:
    modules: dict[ModulePath, Module] = {(): _calling(roots)}
    for name, each in roots.items():
        modules |= {(*root_path(name), *path): module for path, module in each.modules.items()}
    return Configuration(
        root=top,
        dialect=next(iter(roots.values())).dialect,
        modules=modules,
        providers={
            in_root(name, address): block
            for name, each in roots.items()
            for address, block in each.providers.items()
        },
        provider_of={
            in_root(name, block): in_root(name, provider)
            for name, each in roots.items()
            for block, provider in each.provider_of.items()
        },
        requirements={},
        files={file.name: file for each in roots.values() for file in each.files.values()},
        provider_keys={
            in_root(name, block): replace(key, call=key.call and (*root_path(name), *key.call))
            for name, each in roots.items()
            for block, key in each.provider_keys.items()
        },
        roots=roots,
        remote_states=remote_states,
        fed_variables=fed_variables,
    )


def _calling(roots: Mapping[str, Configuration]) -> Module:
    calls = {}
    for name in roots:
        (step,), nowhere = root_path(name), Range(SourceFile(name, ""), 0, 0)
        calls[step] = ModuleCall(
            name=step,
            range=nowhere,
            source=f"./{name}",
            source_range=nowhere,
            version=None,
            repetition=None,
            arguments={},
            references=(),
        )
    return Module(
        directory=".",
        variables={},
        locals={},
        outputs={},
        resources={},
        calls=calls,
        moved=(),
        removed=(),
        backend=None,
        imports=(),
        checks={},
        required_providers={},
        provider_metas={},
    )
