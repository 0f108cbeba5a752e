"""Where a region of Oracle Cloud has its Object Storage."""

import re

from ordino.base.root import Root
from ordino.external.backends import service
from ordino.external.backends.oracle_credentials import is_on, variable

_CLIENT = "oci_object_storage.ObjectStorageClient"
_REALMS = {
    "oraclegovcloud.com": "us-langley-1 us-luke-1 us-gov-ashburn-1 us-gov-chicago-1"
    " us-gov-phoenix-1",
    "oraclegovcloud.uk": "uk-gov-london-1 uk-gov-cardiff-1",
    "oraclecloud.eu": "eu-madrid-2 eu-frankfurt-2",
    "oraclecloud8.com": "ap-chiyoda-1 ap-ibaraki-1",
    "oraclecloud9.com": "me-dcc-muscat-1 me-ibri-1",
    "oraclecloud10.com": "ap-dcc-canberra-1",
    "oraclecloud14.com": "eu-dcc-milan-1 eu-dcc-milan-2 eu-dcc-dublin-1 eu-dcc-dublin-2"
    " eu-dcc-rating-1 eu-dcc-rating-2",
    "oraclecloud15.com": "ap-dcc-gazipur-1",
    "oraclecloud20.com": "eu-jovanovac-1",
    "oraclecloud21.com": "me-dcc-doha-1 me-alrayyan-1",
    "oraclecloud23.com": "us-somerset-1 us-thames-1",
    "oraclecloud24.com": "eu-dcc-zurich-1 eu-crissier-1",
    "oraclecloud26.com": "me-abudhabi-3 me-alain-1",
    "oraclecloud29.com": "me-abudhabi-2 me-abudhabi-4",
    "oraclecloud35.com": "ap-seoul-2 ap-suwon-1 ap-chuncheon-2",
    "oraclecloud42.com": "us-ashburn-2 us-newark-1",
    "oraclecloud51.com": "eu-budapest-1",
    "oraclecloud52.com": "sa-riodejaneiro-1",
}
"""By domain, the regions outside the commercial realm, as Oracle's SDK 2.195 lists them."""
_DOMAINS = {region: domain for domain, regions in _REALMS.items() for region in regions.split()}
_DEDICATED = "OCI_REALM_SPECIFIC_SERVICE_ENDPOINT_TEMPLATE_ENABLED"


def _unsupported(name: str) -> service.ServiceError:
    return service.ServiceError(
        f"Ordino does not support ${name}. Unset it, and give the whole address with"
        f" CLIENT_HOST_OVERRIDES={_CLIENT}=https://HOST"
    )


def endpoint(region: str, root: Root) -> str:
    if variable(root, "domain_name_override"):
        raise _unsupported("domain_name_override")
    for override in variable(root, "CLIENT_HOST_OVERRIDES").split(";"):
        client, _, host = override.partition("=")
        if client == _CLIENT and host:
            url = host if "://" in host else f"https://{host}"
            return service.checked_url(url, "the address in $CLIENT_HOST_OVERRIDES")
    for name in filter(root.variable, ("OCI_DEFAULT_REALM", "OCI_REGION_METADATA")):
        raise _unsupported(name)
    if is_on(root.variable(_DEDICATED)):
        raise _unsupported(_DEDICATED)
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", region):
        raise service.ServiceError("the region must be a full name, like us-ashburn-1")
    return f"https://objectstorage.{region}.{_DOMAINS.get(region, 'oraclecloud.com')}"
