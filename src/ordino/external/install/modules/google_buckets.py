"""Module packages in Google Cloud Storage."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from ordino.base.root import Root
from ordino.external.install.download import DownloadError
from ordino.external.install.modules.buckets import files_under
from ordino.external.install.modules.source_addresses import RemoteSource

if TYPE_CHECKING:
    from ordino.external.backends.google_bucket import Bucket

_URL = re.compile(r"https?://[\w-]+\.googleapis\.com/storage/v\w+/([^/#]+)/([^#]*)(?:#(\d+))?")


def _credentials(root: Root) -> dict[str, str]:
    """Terraform reads no $GOOGLE_CREDENTIALS here, so that yields to the file that it does read."""
    has_file = root.variable("GOOGLE_APPLICATION_CREDENTIALS")
    return {
        "access_token": root.variable("GOOGLE_OAUTH_ACCESS_TOKEN"),
        "credentials": "" if has_file else root.variable("GOOGLE_CREDENTIALS"),
    }


@contextmanager
def _opened(root: Root, source: RemoteSource) -> Iterator[tuple["Bucket", str, str]]:
    """The bucket, the object's name and the generation that is asked for, if any."""
    from ordino.external.backends.google_bucket import Bucket
    from ordino.external.backends.service import ServiceError

    if not (url := _URL.fullmatch(source.url)):
        raise DownloadError(
            "A GCS source is gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH."
        )
    try:
        with closing(Bucket(url[1], _credentials(root), root)) as bucket:
            yield bucket, unquote(url[2]), url[3] or ""
    except ServiceError as failure:
        raise DownloadError(
            f"Could not read gs://{url[1]}/{url[2]}: {str(failure).rstrip('.')}."
        ) from None


def _save(bucket: "Bucket", name: str, path: Path, **query: str) -> None:
    content, generation = bucket.get(name, None, **query)
    if not generation:
        bucket.check_exists()
        raise DownloadError(f"The bucket has no object {name}.")
    path.write_bytes(content)


def save_object(source: RemoteSource, path: Path, root: Root) -> None:
    with _opened(root, source) as (bucket, name, generation):
        _save(bucket, name, path, **({"generation": generation} if generation else {}))


def save_folder(source: RemoteSource, draft: Path, root: Root) -> None:
    with _opened(root, source) as (bucket, folder, _):
        prefix = folder and f"{folder.removesuffix('/')}/"
        for name, path in files_under(prefix, bucket.names(prefix), draft):
            _save(bucket, name, path)
