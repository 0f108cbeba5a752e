"""The token for a host: from the environment, the CLI configuration or a helper program."""

import re
import subprocess
from contextlib import suppress

import msgspec
from msgspec import Struct

from ordino.base.root import Root
from ordino.external.hosts.cli_config import CliConfig, Entry
from ordino.external.hosts.failures import DownloadError

DEFAULT_HOST = "app.terraform.io"
_PREFIX = "TF_TOKEN_"


class _Credentials(Struct):
    token: str = ""


def host_name(text: str) -> str:
    """As tokens are filed under it. Empty if it is not a host, with or without a port."""
    name, colon, port = text.removesuffix(":443").partition(":")
    with suppress(UnicodeError):
        host = name.encode("idna").decode().lower() + colon + port
        if re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]{1,5})?", host):
            return host
    return ""


def token_variable(host: str) -> str:
    return _PREFIX + host.replace("-", "__").replace(".", "_")


def _from_environment(root: Root, host: str) -> str:
    for name, value in root.environment.items():
        written = name.removeprefix(_PREFIX).replace("__", "-").replace("_", ".")
        with suppress(UnicodeError):
            if name.startswith(_PREFIX) and written.encode("idna").decode().lower() == host:
                return value
    return ""


def helper_of(config: CliConfig) -> Entry | None:
    helpers = (each for entry in config.entries("credentials_helper") for each in entry.children())
    return next(helpers, None)


def run_helper(root: Root, helper: Entry, verb: str, host: str, given: bytes = b"") -> bytes:
    name, plugins = f"terraform-credentials-{helper.name}", root.home / ".terraform.d/plugins"
    programs = [
        path
        for pattern in (name, f"{name}_v*", f"*_*/{name}", f"*_*/{name}_v*")
        for path in sorted(plugins.glob(pattern), reverse=True)
    ]
    if not programs:
        raise helper.invalid(f"credentials_helper needs the program {name} in {plugins}.")
    arguments = [each.text for listed in helper.children("args") for each in listed.each()]
    command = [str(programs[0]), *arguments, verb, host]
    try:
        done = subprocess.run(
            command, cwd=root.directory, env=root.environment, input=given, capture_output=True
        )
    except OSError as failure:
        raise DownloadError(f"{name} cannot be run: {failure.strerror}.") from None
    if done.returncode:
        raise DownloadError(f"{name} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _from_helper(root: Root, helper: Entry, host: str) -> str:
    try:
        return msgspec.json.decode(run_helper(root, helper, "get", host), type=_Credentials).token
    except msgspec.DecodeError:
        name = f"terraform-credentials-{helper.name}"
        raise DownloadError(f"{name} must print a JSON object with a token.") from None


def find_token(config: CliConfig, host: str) -> str:
    """Empty if there is none."""
    token = _from_environment(config.root, host)
    if not token and (block := config.of_host("credentials", host)):
        token = block.get("token")
    if not token and (helper := helper_of(config)):
        token = _from_helper(config.root, helper, host)
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise DownloadError(f"The token for {host} holds a character that HTTP cannot carry.")
    return token
