"""Test files: where they are, and what they say."""

from ordino.language.config.testing.discovery import DEFAULT_DIRECTORY, read_tests
from ordino.language.config.testing.model import (
    Command,
    FileProvider,
    MockBlock,
    RunBlock,
    TestFile,
)
from ordino.language.config.testing.wiring import (
    given_providers,
    local_source,
    under_test,
    with_every_alias,
)

__all__ = [
    "DEFAULT_DIRECTORY",
    "Command",
    "FileProvider",
    "MockBlock",
    "RunBlock",
    "TestFile",
    "given_providers",
    "local_source",
    "read_tests",
    "under_test",
    "with_every_alias",
]
