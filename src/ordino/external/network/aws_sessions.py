"""Gives botocore the same authorities and proxies as every other client."""

import ssl
from functools import cache
from typing import Any

from botocore.httpsession import URLLib3Session

from ordino.base.root import Root
from ordino.external.network.proxies import Proxies
from ordino.external.network.trust import bundle_file, tls_context


def route_requests(
    session: Any, root: Root, proxies: Proxies, *, bundle: str = "", insecure: bool = False
) -> None:
    """For all clients that the session makes from now on, also those that fetch credentials.

    A `bundle`, or else one named in AWS's own settings, stands in place of the system's store.
    """

    class SystemTrust(URLLib3Session):  # type: ignore[misc]
        def _get_ssl_context(self) -> ssl.SSLContext:
            context = tls_context(root)
            context.check_hostname = False  # urllib3 then checks the name, as botocore expects.
            return context

    @cache
    def sender(proxy: str | None) -> Any:
        through = {"http": proxy, "https": proxy}
        if insecure:
            return URLLib3Session(False, through)
        if own := bundle or root.variable("AWS_CA_BUNDLE") or configured():
            return URLLib3Session(str(root.user_path(own)), through)
        return SystemTrust(bundle_file(root), through)

    def configured() -> str:
        return str(session.get_scoped_config().get("ca_bundle", ""))

    def send(request: Any, **_: object) -> Any:
        return sender(proxies.for_url(request.url, without_socks="AWS's library")).send(request)

    session.register("before-send", send)
