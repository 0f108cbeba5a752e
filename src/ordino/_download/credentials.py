"""The token for a host: from the environment, the CLI configuration or a helper program."""

import os
import subprocess
from contextlib import suppress

import msgspec
from msgspec import Struct

from ordino._download.cli_config import CliConfig, Entry, home
from ordino._download.failures import DownloadError

_PREFIX = "TF_TOKEN_"


class _Credentials(Struct):
    token: str = ""


def token_variable(host: str) -> str:
    return _PREFIX + host.replace("-", "__").replace(".", "_")


def _from_environment(host: str) -> str:
    for name, value in os.environ.items():
        written = name.removeprefix(_PREFIX).replace("__", "-").replace("_", ".")
        with suppress(UnicodeError):
            if name.startswith(_PREFIX) and written.encode("idna").decode().lower() == host:
                return value
    return ""


def _from_helper(helper: Entry, host: str) -> str:
    name, plugins = f"terraform-credentials-{helper.name}", home() / ".terraform.d/plugins"
    programs = [
        path
        for pattern in (name, f"{name}_v*", f"*_*/{name}", f"*_*/{name}_v*")
        for path in sorted(plugins.glob(pattern), reverse=True)
    ]
    if not programs:
        raise helper.invalid(f"credentials_helper needs the program {name} in {plugins}.")
    arguments = [each.text for listed in helper.children("args") for each in listed.each()]
    done = subprocess.run([programs[0], *arguments, "get", host], capture_output=True)
    if done.returncode:
        raise DownloadError(f"{name} failed: {done.stderr.decode(errors='replace').strip()}")
    try:
        return msgspec.json.decode(done.stdout, type=_Credentials).token
    except msgspec.DecodeError:
        raise DownloadError(f"{name} must print a JSON object with a token.") from None


def find_token(config: CliConfig, host: str) -> str:
    """Empty if there is none."""
    token = _from_environment(host)
    if not token and (block := config.of_host("credentials", host)):
        token = block.get("token")
    helpers = [each for entry in config.entries("credentials_helper") for each in entry.children()]
    if not token and helpers:
        token = _from_helper(helpers[0], host)
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise DownloadError(f"The token for {host} holds a character that HTTP cannot carry.")
    return token
