"""Starts the providers whose functions may be called, since an evaluation cannot wait for one.

They are found by the text of the configuration, and of the templates that it names. A name in a
comment costs a process and no more.
"""

import asyncio
import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.engine.scope import FunctionProviders
from ordino.external.providers import Providers
from ordino.language.config import Configuration
from ordino.language.hcl import read_source

_FUNCTION_CALL = re.compile(r"provider\s*::\s*([\w-]+)\s*::")
_TEMPLATE_PATH = re.compile(r'templatefile\(\s*\\?"((?:\$\{[^}\n]*\}|[^"\\\n\0])++)')
_INTERPOLATION = re.compile(r"\$\{([^}]*)\}")
_MOST_MATCHES = 100


async def function_providers(
    configuration: Configuration, providers: Providers, more: Iterable[SourceFile] = ()
) -> FunctionProviders:
    files = chain(configuration.files.values(), more, _templates(configuration))
    names = {name for file in files for name in _FUNCTION_CALL.findall(file.text)}
    sources = {
        source
        for module in configuration.modules.values()
        for name, source in module.required_providers.items()
        if name in names
    }
    return dict(zip(sources, await asyncio.gather(*map(providers.start, sources)), strict=True))


def _templates(configuration: Configuration) -> Iterator[SourceFile]:
    if not configuration.dialect.functions.templates_call_providers:
        return
    root = configuration.root
    patterns = {
        _pattern(path, file)
        for file in configuration.files.values()
        for path in _TEMPLATE_PATH.findall(file.text)
    }
    for pattern in patterns:
        names = glob.iglob(pattern, root_dir=root.directory)  # noqa: PTH207  # It may be absolute.
        for name in islice(names, _MOST_MATCHES):
            if root.path(name).is_file():
                with suppress(DiagnosticError):  # The call itself reports it.
                    yield read_source(root.path(name), name)


def _pattern(path: str, file: SourceFile) -> str:
    """`"${path.module}/${var.kind}.tftpl"` in db/main.tf may be any of `db/*.tftpl`."""
    module = glob.escape(str(PurePath(file.name).parent))
    known = {"path.module": module, "path.root": ".", "path.cwd": "."}
    parts = _INTERPOLATION.split(path)
    return "".join(
        known.get(part.strip(), "*") if index % 2 else glob.escape(part)
        for index, part in enumerate(parts)
    )
