"""Getting a token for a host, and forgetting it."""

from collections.abc import Callable
from contextlib import closing
from urllib.parse import urljoin

from ordino.base.diagnostics import error
from ordino.external.backends.tfe_api import Api
from ordino.external.hosts.cli_config import CliConfig
from ordino.external.hosts.credentials import find_token, host_name, token_variable
from ordino.external.hosts.failures import DownloadError, explained
from ordino.external.hosts.token_store import TokenStore
from ordino.external.hosts.web import Web
from ordino.operations.project import Project

_TOKENS_PAGE = "/app/settings/tokens?source=terraform-login"


def login(
    project: Project,
    given_host: str,
    *,
    confirm: Callable[[str], None],
    show: Callable[[str], None],
    ask_token: Callable[[], str],
) -> None:
    """`confirm` is told where the token will be kept, and raises to refuse. `show` gets a page."""
    from ordino.external.hosts.oauth import obtain_token

    root, dialect, host = project.root, project.stated_dialect, _checked(given_host)
    with explained("Failed to log in", host), Web(root, dialect) as web:
        store, offered = TokenStore(web.config, host), web.services(host)
        if not offered.keys() & {"login.v1", "tfe.v2"}:
            raise DownloadError(f"It offers no login. Set its token in ${token_variable(host)}.")
        confirm(store.name)
        if "login.v1" in offered:
            token = obtain_token(root, offered["login.v1"], show)
        else:
            show(urljoin(web.service(host, "tfe.v2"), _TOKENS_PAGE))
            if not (token := ask_token().strip()):
                raise DownloadError("No token was given.")
            with closing(Api(root, host, token)) as api:
                api.call("GET", "account/details")
        store.save(token)
        if find_token(CliConfig(root, dialect), host) != token:
            project.diagnostics.warn(
                "The new token is not in use",
                f"It is in {store.name}, but ${token_variable(host)} or $TF_CLI_CONFIG_FILE takes"
                " its place. Unset that.",
            )


def logout(project: Project, given_host: str) -> bool:
    """Returns whether there was a token."""
    host = _checked(given_host)
    with explained("Failed to log out", host):
        return TokenStore(CliConfig(project.root, project.stated_dialect), host).forget()


def _checked(text: str) -> str:
    if host := host_name(text):
        return host
    raise error("Invalid hostname", "Write it like tfe.example.com, without https:// or a path.")
