"""HTTP clients that take their authorities and proxies from a `Root`, and not from the process."""

from typing import TYPE_CHECKING, Any

import ordino
from ordino.base.root import Root

if TYPE_CHECKING:
    import ssl

    import httpx


def http_client(
    root: Root, context: "ssl.SSLContext | None" = None, **options: Any
) -> "httpx.Client":
    """`context` is from `tls_context`, if it needs changes. The options are those of httpx."""
    import httpx

    from ordino.external.network.transport import Transport

    appended = root.variable("TF_APPEND_USER_AGENT").encode("ascii", "replace").decode().split()
    headers = httpx.Headers({"User-Agent": " ".join([f"Ordino/{ordino.__version__}", *appended])})
    headers.update(options.pop("headers", None))
    transport = Transport(root, context)
    return httpx.Client(transport=transport, trust_env=False, headers=headers, **options)


def advice(failure: BaseException) -> str:
    """A sentence for a request that got no answer."""
    if "CERTIFICATE_VERIFY_FAILED" in str(failure):
        return "If a private authority issued its certificate, name that in $SSL_CERT_FILE."
    return "Check the address, the network and $HTTPS_PROXY."
