"""The credentials for an OCI repository, from the CLI configuration or from `docker login`.

Of all the entries that match, the one that names most of the repository's path wins, and among
equals the earliest: `example.com/team`, then `example.com`, then a helper for every registry.
"""

import base64
import subprocess
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, json

from ordino.base.root import Root
from ordino.external.hosts.cli_config import CliConfig
from ordino.external.hosts.failures import DownloadError

_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


class Credentials(Struct, frozen=True):
    username: str = ""
    password: str = ""
    access_token: str = ""
    refresh_token: str = ""
    docker_credentials_helper: str = ""

    def __repr__(self) -> str:
        return "Credentials(...)"

    @property
    def basic(self) -> dict[str, str]:
        pair = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        return {"Authorization": f"Basic {pair}"} if self.username or self.password else {}


class _Auth(Struct):
    auth: str = ""
    identitytoken: str = ""


class _DockerFile(Struct, rename="camel"):
    auths: dict[str, _Auth] | None = None
    cred_helpers: dict[str, str] | None = None
    creds_store: str = ""


class _FromHelper(Struct, rename="pascal"):
    username: str = ""
    secret: str = ""


def find_credentials(config: CliConfig, host: str, repository: str) -> Credentials:
    wanted = _parts(f"{host}/{repository}")
    entries = ((_parts(scope), found) for scope, found in _entries(config))
    matching = [(parts, found) for parts, found in entries if wanted[: len(parts)] == parts]
    _, best = max(matching, key=lambda entry: len(entry[0]), default=([], Credentials()))
    helper = best.docker_credentials_helper
    return _from_helper(config.root, helper, host) if helper else best


def _parts(scope: str) -> list[str]:
    if "://" in scope:  # Docker writes some hosts as URLs, whose path means nothing.
        scope = scope.partition("://")[2].partition("/")[0]
    host, *path = scope.strip("/").split("/")
    return [_DOCKER_HUB[0] if host in _DOCKER_HUB else host.lower(), *path] if host else []


def _entries(config: CliConfig) -> Iterator[tuple[str, Credentials]]:
    for block in (each for entry in config.entries("oci_credentials") for each in entry.children()):
        yield block.name, Credentials(*map(block.get, Credentials.__struct_fields__))
    root, files = config.root, _usual_files(config.root)
    for block in config.entries("oci_default_credentials")[:1]:
        if helper := block.get("docker_credentials_helper"):
            yield "", Credentials(docker_credentials_helper=helper)
        for listed in block.children("docker_style_config_files"):
            files = [block.file.parent / each.text for each in listed.each()]
        if block.get("discover_ambient_credentials") == "false":
            files = []
    for file in files:
        yield from _docker_entries(root.path(file))


def _usual_files(root: Root) -> list[Path]:
    settings = root.path_variable("XDG_CONFIG_HOME") or root.home / ".config"
    parents = filter(None, (root.path_variable("XDG_RUNTIME_DIR"), settings))
    docker = root.path_variable("DOCKER_CONFIG") or root.home / ".docker"
    containers = [parent / "containers/auth.json" for parent in parents]
    return [*containers, docker / "config.json", root.home / ".dockercfg"]


def _docker_entries(file: Path) -> Iterator[tuple[str, Credentials]]:
    try:
        content = json.decode(file.read_text("utf-8-sig").strip() or "{}", type=_DockerFile)
        for scope, helper in (content.cred_helpers or {}).items():
            yield scope, Credentials(docker_credentials_helper=helper)
        for scope, entry in (content.auths or {}).items():
            user, _, password = base64.b64decode(entry.auth).decode().partition(":")
            if entry.auth or entry.identitytoken:  # An empty one leaves it to the store.
                yield scope, Credentials(user, password, refresh_token=entry.identitytoken)
    except (FileNotFoundError, NotADirectoryError):
        return
    except ValueError:
        raise DownloadError(f"{file} is not a file of credentials as Docker writes it.") from None
    if content.creds_store:
        yield "", Credentials(docker_credentials_helper=content.creds_store)


def _from_helper(root: Root, helper: str, host: str) -> Credentials:
    name = f"docker-credential-{helper}"
    server = "https://index.docker.io/v1/" if host in _DOCKER_HUB else f"https://{host}"
    try:
        done = subprocess.run(
            [name, "get"],
            cwd=root.directory,
            env=root.environment,
            input=server.encode(),
            capture_output=True,
        )
    except OSError as failure:
        raise DownloadError(f"{name} cannot be run: {failure.strerror}.") from None
    if done.returncode:
        if b"credentials not found" in done.stdout + done.stderr:
            return Credentials()
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise DownloadError(f"{name} failed: {said}")
    try:
        found = json.decode(done.stdout, type=_FromHelper)
    except ValueError:
        raise DownloadError(f"{name} must print a JSON object with a Secret.") from None
    if found.username == "<token>":
        return Credentials(refresh_token=found.secret)
    return Credentials(found.username, found.secret)
