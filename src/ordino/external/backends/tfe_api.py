"""Requests to the API of HCP Terraform and Terraform Enterprise, which others offer too."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct, json

from ordino.base.diagnostics import error
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.base.root import Root
from ordino.base.system.private_files import explained, read_chunks
from ordino.external.backends.lazy_module import LazyModule
from ordino.external.hosts.cli_config import CliConfig
from ordino.external.hosts.credentials import find_token, token_variable
from ordino.external.hosts.failures import DownloadError, redacted
from ordino.external.hosts.web import Reply, Web
from ordino.external.network import advice, http_client

if TYPE_CHECKING:
    import httpx
else:
    httpx = LazyModule("httpx")

_Shape = TypeVar("_Shape")
_Attributes = TypeVar("_Attributes")
_SERVICES = ("tfe.v2", "tfe.v2.1", "tfe.v2.2", "state.v2")
_TRANSIENT = (429, 500, 502, 503, 504)
_PAUSES = (0.25, 0.5, 1, 2, 4, 8)
_LONGEST_PAUSE = 30


class Entity(Struct, Generic[_Attributes]):
    """What JSON:API calls a resource."""

    id: str
    attributes: _Attributes
    relationships: dict[str, dict[str, Any]] = {}

    def related(self, name: str) -> str:
        """The ID of the entity that it points to, if any."""
        target = self.relationships.get(name, {}).get("data")
        return str(target.get("id", "")) if isinstance(target, dict) else ""


class _Pagination(Struct, rename="kebab"):
    next_page: int | None = None


class _Meta(Struct):
    pagination: _Pagination | None = None


class _Document(Struct, Generic[_Shape]):
    data: _Shape
    meta: _Meta | None = None


class Answer(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes
    is_retried: bool

    def entity(self, attributes: type[_Attributes]) -> Entity[_Attributes]:
        return self.document(Entity[attributes]).data  # type: ignore[valid-type]

    def document(self, shape: type[_Shape]) -> _Document[_Shape]:
        try:
            return json.decode(self.body, type=_Document[shape])  # type: ignore[valid-type]
        except (ValueError, RecursionError) as failure:
            raise DownloadError(f"The answer does not follow the API ({failure}).") from None

    @property
    def complaint(self) -> str:
        """The server's own words."""
        said = ""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            first = json.decode(self.body)["errors"][0]
            said = first if isinstance(first, str) else first.get("detail") or first["title"]
        return f"{self.status} ({said})" if said else str(self.status)


class Api:
    def __init__(self, root: Root, host: str, token: str = "") -> None:
        self._root, self._host, self._given_token = root, host, token

    @cached_property
    def _base(self) -> str:
        with Web(self._root, TERRAFORM) as web:
            offered = web.services(self._host)
            if name := next((name for name in _SERVICES if name in offered), ""):
                return web.service(self._host, name)
        raise DownloadError(f'{self._host} does not offer to keep states. Check the "hostname".')

    @cached_property
    def _client(self) -> httpx.Client:
        configs = (CliConfig(self._root, dialect) for dialect in (TERRAFORM, OPENTOFU))
        tokens = (find_token(config, self._host) for config in configs)
        token = self._given_token.strip() or next(filter(None, tokens), "")
        if not (token and token.isascii() and token.isprintable()):
            raise DownloadError(f"There is no usable token for {self._host}. {self._token_cure}")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/vnd.api+json"}
        # httpx drops the token at a redirect that leaves its host.
        timeout = httpx.Timeout(120, connect=30)
        return http_client(self._root, headers=headers, follow_redirects=True, timeout=timeout)

    @property
    def _token_cure(self) -> str:
        return f"Run `ordino login {self._host}`, or set ${token_variable(self._host)}."

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    def call(
        self, method: str, path: str, body: object = None, *, also: Collection[int] = ()
    ) -> Answer:
        """Any status but a success, or one of `also`, is a DownloadError."""
        client, url = self._client, Reply(self._base, {}, b"").resolve(path)
        content = None if body is None else json.encode(body)
        for attempt, pause in enumerate((*_PAUSES, None)):
            try:
                answer = _send(client, method, url, content, is_retry=attempt > 0)
            except (httpx.HTTPError, httpx.InvalidURL) as failure:
                cause = str(failure) or type(failure).__name__
                problem = f"The request to {self._host} failed ({cause}). {advice(failure)}"
            else:
                if answer.status // 100 == 2 or answer.status in also:
                    return answer
                problem = f"{self._host} answered {answer.complaint}."
                if answer.status == 401:
                    problem = f"{self._host} refused the token. {self._token_cure}"
                elif answer.status in (403, 404):
                    problem += " Check that the token's user or team has the right to do this."
                if answer.status not in _TRANSIENT:
                    break
                pause = pause and max(pause, _asked_pause(answer.headers))
            time.sleep(pause or 0)
        raise DownloadError(problem)

    def listing(
        self, path: str, query: Mapping[str, str], attributes: type[_Attributes]
    ) -> Iterator[Entity[_Attributes]]:
        page = 1
        while True:
            asked = httpx.QueryParams({**query, "page[number]": page, "page[size]": 100})
            found = self.call("GET", f"{path}?{asked}").document(list[Entity[attributes]])  # type: ignore[valid-type]
            yield from found.data
            following = found.meta and found.meta.pagination and found.meta.pagination.next_page
            if not following or following <= page:
                return
            page = following


def _send(
    client: httpx.Client, method: str, url: str, content: bytes | None, *, is_retry: bool
) -> Answer:
    with client.stream(method, url, content=content) as response:
        if response.request.method != method:  # Its 200 would pass for a write.
            raise DownloadError(f"A {method} was redirected to a page. Check the hostname.")
        with explained("Failed to read the state", f"read the answer from {response.url.host}"):
            body = read_chunks(response.iter_bytes(), 0)
        return Answer(response.status_code, response.headers, body, is_retry)


def _asked_pause(headers: Mapping[str, str]) -> float:
    with suppress(ValueError):
        asked = headers.get("Retry-After") or headers.get("X-RateLimit-Reset") or 0
        return min(_LONGEST_PAUSE, float(asked))
    return 0


@contextmanager
def calling(summary: str, attempt: str) -> Iterator[None]:
    try:
        yield
    except DownloadError as failure:
        raise error(summary, f"Could not {attempt}. {redacted(str(failure))}") from None
