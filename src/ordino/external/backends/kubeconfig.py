"""Reaching a Kubernetes cluster and signing in: kubeconfig files, then the block's settings.

Kubernetes' own Python client is not used. It logs a failed credential plugin and goes on without
credentials, runs the plugin in the process's environment, and ignores impersonation.
"""

import base64
import ssl
import subprocess
import time
from collections.abc import Generator
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
import yaml
from msgspec import Struct, field, json
from msgspec.structs import replace

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.service import Service, ServiceError, text_of
from ordino.external.backends.settings import Settings
from ordino.external.network import http_client

_T = TypeVar("_T")

_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_RENEWAL_MARGIN_SECONDS = 30


class _Cluster(Struct, rename="kebab", omit_defaults=True):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""


class _Variable(Struct):
    name: str
    value: str


class _Plugin(Struct, rename="camel"):
    api_version: str
    command: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    provide_cluster_info: bool = False


class _User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    exec: _Plugin | None = None
    auth_provider: Any = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(Struct):
    cluster: str = ""
    user: str = ""


class _Grant(Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _PluginOutput(Struct):
    status: _Grant


class _Files:
    """Several kubeconfig files as one. The first to give a name or a current context wins."""

    def __init__(self, root: Root, names: list[str]) -> None:
        self.current_context = ""
        self._entries: dict[tuple[str, str], dict[str, Any]] = {}
        self.missing = [name for name in names if not root.user_path(name).exists()]
        for name in (name for name in names if name not in self.missing):
            try:
                path = root.user_path(name)
                self._add(yaml.safe_load(path.read_bytes()) or {}, path.parent)
            except OSError as failure:
                raise ServiceError(f"{name} cannot be read: {failure.strerror}") from None
            except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as failure:
                mark = getattr(failure, "problem_mark", None)  # Its message would quote the line.
                place = f" (see line {mark.line + 1})" if mark else ""
                raise ServiceError(f"{name} is not a kubeconfig file{place}") from None

    def _add(self, file: dict[str, Any], folder: Path) -> None:
        self.current_context = self.current_context or file.get("current-context") or ""
        for kind in ("cluster", "user", "context"):
            for each in file.get(f"{kind}s") or ():
                entry = {k: v for k, v in (each.get(kind) or {}).items() if v is not None}
                entry |= {k: str(folder.absolute() / entry[k]) for k in _FILES if entry.get(k)}
                if "/" in entry.get("exec", {}).get("command", ""):
                    entry["exec"]["command"] = str(folder.absolute() / entry["exec"]["command"])
                self._entries.setdefault((kind, each["name"]), entry)

    def entry(self, kind: str, name: str, type: type[_T], *, may_lack: bool = False) -> _T:
        if name and (kind, name) not in self._entries and not may_lack:
            raise ServiceError(f"the kubeconfig has no {kind} {name!r}")
        try:
            return msgspec.convert(self._entries.get((kind, name), {}), type)
        except ValueError as failure:
            raise ServiceError(f"the kubeconfig's {kind} {name!r} is wrong: {failure}") from None


class _SignIn(httpx.Auth):
    """Tokens may expire during an apply, so a file is read, and a plugin is run, again."""

    def __init__(self, root: Root, user: _User, cluster: _Cluster, context: ssl.SSLContext) -> None:
        self._root, self._user, self._cluster, self._context = root, user, cluster, context
        self._grant: _Grant | None = None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        had_grant = self._grant is not None
        response = yield self._signed(request)
        if response.status_code == 401 and had_grant:
            self._grant = None
            yield self._signed(request)

    def _signed(self, request: httpx.Request) -> httpx.Request:
        user = self._user
        token = text_of(self._root, user.token_file) or user.token
        if not token and user.username:
            pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
            request.headers["Authorization"] = f"Basic {pair}"
        elif token := token or (user.exec and self._granted(user.exec).token) or "":
            request.headers["Authorization"] = f"Bearer {token.strip()}"
        return request

    def _granted(self, plugin: _Plugin) -> _Grant:
        expiry = self._grant and self._grant.expiration_timestamp
        if not self._grant or (
            expiry and expiry.timestamp() < time.time() + _RENEWAL_MARGIN_SECONDS
        ):
            self._grant = grant = self._run(plugin)
            service.identify(self._context, grant.client_certificate_data, grant.client_key_data)
        return self._grant

    def _run(self, plugin: _Plugin) -> _Grant:
        spec = {
            "interactive": False,
            "cluster": self._cluster if plugin.provide_cluster_info else None,
        }
        asked = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
        environment = {
            **self._root.environment,
            **{each.name: each.value for each in plugin.env or ()},
            "KUBERNETES_EXEC_INFO": json.encode(asked).decode(),
        }
        what = f"the credential plugin {plugin.command}"
        try:
            # Its standard error is the user's, since that is where it asks them to sign in.
            done = subprocess.run(
                [plugin.command, *(plugin.args or ())],
                cwd=self._root.directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=True,
            )
            grant = json.decode(done.stdout, type=_PluginOutput).status
        except OSError as failure:
            raise ServiceError(f"{what} cannot be started: {failure.strerror}") from None
        except subprocess.CalledProcessError as failure:
            raise ServiceError(f"{what} ended with the status {failure.returncode}") from None
        except ValueError:
            grant = _Grant()
        if not (grant.token or grant.client_certificate_data):
            raise ServiceError(
                f"{what} did not print an ExecCredential with a token or certificate"
            )
        return grant


def _from_pod(root: Root) -> tuple[_Cluster, _User]:
    host, port = (root.variable(f"KUBERNETES_SERVICE_{name}") for name in ("HOST", "PORT"))
    if not (host and port):
        raise ServiceError('"in_cluster_config" works only in a pod, and this is none')
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = _Cluster(server, certificate_authority=f"{_SERVICE_ACCOUNT}/ca.crt")
    return cluster, _User(token_file=f"{_SERVICE_ACCOUNT}/token")


def _from_files(settings: Settings, root: Root) -> tuple[_Cluster, _User]:
    names = settings.get("config_paths") or root.variable("KUBE_CONFIG_PATHS").split(":")
    names = [settings["config_path"]] if "config_path" in settings else list(filter(None, names))
    files = _Files(root, names)
    if len(files.missing) == len(names):
        if "host" in settings:
            return _Cluster(), _User()
        if not names and root.variable("KUBERNETES_SERVICE_HOST"):
            return _from_pod(root)
        raise ServiceError(
            f"there is no kubeconfig at {' or '.join(names)}"
            if names
            else 'it names no cluster. Set "config_path" or $KUBE_CONFIG_PATH, such as to'
            ' ~/.kube/config, or else "host" or "in_cluster_config"'
        )
    context = files.entry(
        "context", settings.get("config_context", files.current_context), _Context
    )
    cluster, user = settings.get("config_context_cluster"), settings.get("config_context_auth_info")
    return (
        files.entry("cluster", cluster or context.cluster, _Cluster),
        files.entry("user", user or context.user, _User, may_lack=not user),
    )


def _with_settings(cluster: _Cluster, user: _User, settings: Settings) -> tuple[_Cluster, _User]:
    cluster = replace(
        cluster,
        server=settings.get("host", cluster.server),
        proxy_url=settings.get("proxy_url", cluster.proxy_url),
        insecure_skip_tls_verify=settings.get("insecure", cluster.insecure_skip_tls_verify),
    )
    user = replace(user, **{n: settings[n] for n in ("username", "password") if n in settings})
    if "cluster_ca_certificate" in settings:
        cluster.certificate_authority_data = settings["cluster_ca_certificate"].encode()
    if "client_certificate" in settings:
        user.client_certificate_data = settings["client_certificate"].encode()
    if "client_key" in settings:
        user.client_key_data = settings["client_key"].encode()
    if "token" in settings:
        user.token, user.token_file = settings["token"], ""
    if block := settings.get("exec"):
        if not (block.get("api_version") and block.get("command")):
            raise ServiceError('the "exec" block needs "api_version" and "command"')
        variables = [_Variable(*each) for each in block.get("env", {}).items()]
        user.exec = _Plugin(block["api_version"], block["command"], block.get("args"), variables)
    return cluster, user


def _impersonation(user: _User) -> list[tuple[str, bytes]]:
    headers = [("User", user.as_user), ("Uid", user.as_uid)]
    headers += [("Group", group) for group in user.as_groups]
    for name, values in user.as_user_extra.items():
        headers += [(f"Extra-{quote(name, safe='')}", value) for value in values]
    return [(f"Impersonate-{name}", value.encode()) for name, value in headers if value]


def connect(settings: Settings, root: Root) -> Service:
    found = _from_pod(root) if settings.get("in_cluster_config") else _from_files(settings, root)
    cluster, user = _with_settings(*found, settings)
    if not cluster.server:
        raise ServiceError('the kubeconfig selects no cluster. Set "config_context"')
    if user.auth_provider and not (user.token or user.exec):
        raise ServiceError(
            'Ordino does not support the kubeconfig\'s "auth-provider". Use an "exec" plugin, such'
            ' as kubelogin, or set "token"'
        )
    authorities, certificate, key = (
        data.decode(errors="replace") or text_of(root, file)
        for data, file in (
            (cluster.certificate_authority_data, cluster.certificate_authority),
            (user.client_certificate_data, user.client_certificate),
            (user.client_key_data, user.client_key),
        )
    )
    context = service.tls(root, authorities, is_verified=not cluster.insecure_skip_tls_verify)
    service.identify(context, certificate, key)
    server = cluster.server if "://" in cluster.server else f"https://{cluster.server}"
    cluster = replace(
        cluster, certificate_authority="", certificate_authority_data=authorities.encode()
    )
    options: dict[str, Any] = {
        "base_url": service.checked_url(server, "the cluster's address"),
        "auth": _SignIn(root, user, cluster, context),
        "headers": _impersonation(user),
        "timeout": service.TIMEOUT,
    }
    try:
        client = (
            httpx.Client(proxy=cluster.proxy_url, verify=context, trust_env=False, **options)
            if cluster.proxy_url
            else http_client(root, context, **options)
        )
    except (ValueError, httpx.InvalidURL):
        raise ServiceError("the proxy's URL must be like http://host:3128") from None
    rights = "Check the credentials. Their user needs to read and write secrets and leases there."
    return Service(client, rights, cluster.tls_server_name)
