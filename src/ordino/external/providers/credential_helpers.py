"""Whether a provider may run a program for its credentials.

Such a program may choose the account by the directory that it runs in, so the provider must run
in the root's.
"""

import re
from contextlib import suppress

from ordino.base.addresses import ProviderSource
from ordino.base.root import Root

_AWS_FILES = {
    "AWS_CONFIG_FILE": "~/.aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
}
OTHER_AWS_FILES = re.compile(rb"shared_(?:config|credentials)_files?[^s\xc0]")
"""Finds such a setting in MessagePack, unless it is null."""


def may_run_helper(root: Root, source: ProviderSource) -> bool:
    if source.type.startswith("google"):
        return bool(root.variable("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES"))
    for variable, usual in _AWS_FILES.items() if source.type.startswith("aws") else ():
        with suppress(OSError):
            path = root.user_path(root.variable(variable) or usual)
            if b"credential_process" in path.read_bytes().lower():
                return True
    return False
