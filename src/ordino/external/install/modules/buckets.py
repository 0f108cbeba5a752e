"""Module packages in S3, or in a store that speaks its protocol."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ordino.base.root import Root
from ordino.external.install.download import DownloadError
from ordino.external.install.modules.source_addresses import RemoteSource
from ordino.external.network import Proxies

_URL = re.compile(r"(\w+)://([^/]+)/(.*)")
_AMAZON = re.compile(r"(?:(.+)\.)?s3(?:[.-]([\w-]+))?\.amazonaws\.com")


@contextmanager
def _opened(source: RemoteSource, root: Root) -> Iterator[tuple[Any, str, str]]:
    """A client, the bucket and the key."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    from ordino.external.network.aws_sessions import route_requests

    if not (url := _URL.fullmatch(source.url)):
        raise DownloadError("An S3 source is s3::https://HOST/BUCKET/KEY.")
    scheme, host, path = url[1], url[2], unquote(url[3])
    options, amazon = source.options, _AMAZON.fullmatch(host)
    bucket, _, key = (f"{amazon[1]}/{path}" if amazon and amazon[1] else path).partition("/")
    endpoint = f"{'http' if scheme == 'http' else 'https'}://{host}"
    try:
        session = Session(profile=options.get("aws_profile"))
        route_requests(session, root, Proxies.of(root))
        client = session.create_client(
            "s3",
            endpoint_url=None if amazon else endpoint,
            aws_access_key_id=options.get("aws_access_key_id"),
            aws_secret_access_key=options.get("aws_access_key_secret"),
            aws_session_token=options.get("aws_access_token"),
            region_name=(amazon[2] if amazon else None) or options.get("region", "us-east-1"),
        )
        yield client, bucket, key
    except (BotoCoreError, ClientError, ValueError) as failure:
        raise DownloadError(
            f"S3 cannot serve {bucket}/{key} ({failure}). Check the address and your credentials."
        ) from None


def _save(client: Any, bucket: str, key: str, path: Path, **more: str) -> None:
    with path.open("wb") as file:
        file.writelines(client.get_object(Bucket=bucket, Key=key, **more)["Body"].iter_chunks())


def save_object(source: RemoteSource, path: Path, root: Root) -> None:
    version = source.options.get("version")
    with _opened(source, root) as (client, bucket, key):
        _save(client, bucket, key, path, **({"VersionId": version} if version else {}))


def save_folder(source: RemoteSource, draft: Path, root: Root) -> None:
    with _opened(source, root) as (client, bucket, key):
        prefix = key and f"{key.removesuffix('/')}/"
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
        for inner, path in files_under(prefix, keys, draft):
            _save(client, bucket, inner, path)


def files_under(prefix: str, keys: Iterable[str], draft: Path) -> Iterator[tuple[str, Path]]:
    """Each object of a folder, with the place to save it at."""
    for key in (key for key in keys if not key.endswith("/")):
        name = key.removeprefix(prefix)
        if name.startswith("/") or ".." in name.split("/"):
            raise DownloadError(f"The object {key} lies outside the package.")
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        yield key, draft / name
    if not draft.exists():
        raise DownloadError(f"The bucket has no objects under {prefix or '/'}.")
