"""What every client shares: whom it trusts, and which proxy it goes through.

Use `http_client` where httpx will do. A vendor's library that brings its own transport takes
`tls_context` or else `bundle_file`, and `Proxies.of(root).for_url(url)`. For botocore, that is done
by `aws_sessions.route_requests`.
"""

from ordino.external.network.clients import advice, http_client
from ordino.external.network.proxies import Proxies
from ordino.external.network.trust import bundle_file, tls_context

__all__ = ["Proxies", "advice", "bundle_file", "http_client", "tls_context"]
