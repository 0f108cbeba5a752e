"""The transport of `http_client`. It picks the proxy for each request, so also after a redirect."""

import ssl
import threading

import httpx
from socksio import SOCKSError

from ordino.base.root import Root
from ordino.external.network.proxies import Proxies
from ordino.external.network.trust import tls_context


class Transport(httpx.BaseTransport):
    def __init__(self, root: Root, context: ssl.SSLContext | None) -> None:
        self._root, self._proxies = root, Proxies.of(root)
        self._context = context or tls_context(root)
        self._routes: dict[str | None, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if not 0 <= (request.url.port or 0) < 1 << 16:
            raise httpx.InvalidURL("Invalid port")
        proxy = self._proxies.for_url(str(request.url))
        with self._lock:
            if proxy not in self._routes:
                self._routes[proxy] = self._route(proxy)
        try:
            return self._routes[proxy].handle_request(request)
        except SOCKSError as failure:  # httpx lets this one through.
            raise httpx.ProxyError(f"the proxy does not speak SOCKS 5: {failure}") from None

    def _route(self, proxy: str | None) -> httpx.HTTPTransport:
        if proxy is None:
            return httpx.HTTPTransport(verify=self._context)
        own = tls_context(self._root) if httpx.URL(proxy).scheme == "https" else None
        return httpx.HTTPTransport(verify=self._context, proxy=httpx.Proxy(proxy, ssl_context=own))

    def close(self) -> None:
        for route in list(self._routes.values()):
            route.close()
