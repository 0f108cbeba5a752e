"""`validate`: the configuration against its providers' schemas, with no state."""

import asyncio

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostics
from ordino.engine.plan import validate as validate_configuration
from ordino.language.config import Configuration
from ordino.language.config.testing import DEFAULT_DIRECTORY
from ordino.operations.project import Project
from ordino.operations.suite import Suite


def validate(project: Project, test_directory: str | None = DEFAULT_DIRECTORY) -> None:
    """With a `test_directory`, also the test files, and the local modules that they run."""
    configuration = project.configuration(as_module=True)
    project.check_locked(project.requirements(configuration))
    helpers = {}
    if test_directory is not None and (suite := Suite(project, test_directory)).files:
        project.check_locked(suite.requirements())
        helpers = {
            helper.root_module.directory: _without_provider_blocks(helper)
            for _, call, helper in suite.helpers
            if call.is_local
        }

    async def check() -> None:
        async with project.providers() as providers:
            for each in (helpers | {".": configuration}).values():
                problems = Diagnostics()
                with problems.catching():
                    await validate_configuration(each, providers, problems)
                project.diagnostics.add(*problems)

    asyncio.run(check())


def _without_provider_blocks(helper: Configuration) -> Configuration:
    """Those of the test file have a meaning only in a run."""
    providers = {
        address: block if block and block.range.file.name in helper.files else None
        for address, block in helper.providers.items()
    }
    return replace(helper, providers=providers, provider_keys={})
