"""A session of `requests` that sends through `http_client`, for Google's and Azure's libraries.

Only their extras install `requests`, so nothing else may import this.
"""

from io import BytesIO
from typing import Any

import httpx
import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPHeaderDict, HTTPResponse

from ordino.base.root import Root
from ordino.base.system.private_files import read_chunks
from ordino.external.network.clients import advice, http_client

_METADATA_SERVERS = ("169.254.169.254", "metadata.google.internal")


class _Adapter(HTTPAdapter):
    def __init__(self, client: httpx.Client) -> None:
        super().__init__()
        self._client = client

    def send(self, request: Any, *_: Any, **options: Any) -> requests.Response:
        timeout = options.get("timeout") or 120
        connect, read = timeout if isinstance(timeout, tuple) else (timeout, timeout)
        try:
            with self._client.stream(
                request.method,
                request.url,
                headers=request.headers,
                content=request.body,
                timeout=httpx.Timeout(read, connect=connect),
            ) as answer:
                body = BytesIO(read_chunks(answer.iter_raw(), 0))
        except (httpx.HTTPError, httpx.InvalidURL) as failure:
            cause = str(failure) or type(failure).__name__
            raise requests.ConnectionError(f"{cause}. {advice(failure)}") from None
        # With their capitals, which Azure keeps in the names of metadata.
        headers = [(name.decode(), value.decode("latin-1")) for name, value in answer.headers.raw]
        raw = HTTPResponse(
            body,
            HTTPHeaderDict(headers),
            answer.status_code,
            reason=answer.reason_phrase,
            preload_content=False,
            request_method=request.method,
        )
        return self.build_response(request, raw)

    def close(self) -> None:
        """The libraries close a session that they are done with, while others still use it."""


def requests_session(root: Root, client: httpx.Client) -> requests.Session:
    """It lasts as long as the `client`, which is from `http_client`."""
    session = requests.Session()
    session.trust_env = False
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(client))
    # Through a proxy, the proxy's own machine would answer.
    direct = _Adapter(http_client(Root(root.directory, {}), headers={"Connection": "close"}))
    for host in _METADATA_SERVERS:
        session.mount(f"http://{host}/", direct)
    return session
