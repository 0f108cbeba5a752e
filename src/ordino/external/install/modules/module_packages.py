"""Getting the package that a source names, whatever its kind."""

import hashlib
import html
import re
from pathlib import Path
from urllib.parse import unquote

from ordino.base.root import Root
from ordino.base.system.atomic_files import draft_of, scratch_beside
from ordino.external.hosts.oci import Repository
from ordino.external.install.download import DownloadError, Web, unpack
from ordino.external.install.modules import buckets, git, google_buckets, mercurial
from ordino.external.install.modules.registry import pointed_to
from ordino.external.install.modules.source_addresses import RemoteSource

_ARCHIVES = ("zip", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz", "tar")
_DIGESTS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_META = re.compile(r"""<meta\s(?=[^>]*name=["']terraform-get["'])[^>]*content=["']([^"']+)""", re.I)
_MOST_POINTERS = 10


def fetch(source: RemoteSource, draft: Path, web: Web, name: str, pointers: int = 0) -> None:
    """Make `draft` the whole package."""
    archive = source.options.get("archive") or next(
        (kind for kind in _ARCHIVES if source.url.partition("#")[0].endswith(f".{kind}")), "false"
    )
    if source.kind == "git":
        git.clone(web.root, source, draft)
    elif source.kind == "hg":
        mercurial.clone(web.root, source, draft)
    elif source.kind == "oci":
        _pull(source, draft, web, name)
    elif source.kind not in ("http", "https", "s3", "gcs", "file"):
        raise DownloadError(
            f"Ordino cannot download {source.kind} sources. Use a registry, git, Mercurial, HTTP, "
            "S3, GCS or OCI."
        )
    elif archive != "false":
        if archive not in _ARCHIVES:
            raise DownloadError(f"archive must be one of {', '.join(_ARCHIVES)}.")
        file = _archive_file(source, scratch_beside(draft, "archive"), web, name)
        if checksum := source.options.get("checksum"):
            _verify(file, checksum)
        unpack(file, draft, is_zip=archive == "zip")
    elif source.kind == "s3":
        buckets.save_folder(source, draft, web.root)
    elif source.kind == "gcs":
        google_buckets.save_folder(source, draft, web.root)
    elif source.kind == "file":
        if not _local_path(web.root, source).is_dir():
            raise DownloadError(f"There is no directory {_local_path(web.root, source)}.")
        draft.symlink_to(_local_path(web.root, source))
    else:
        _follow(source, draft, web, name, pointers)


def find_subdirectory(package: Path, pattern: str) -> Path:
    """The pattern may have wildcards, for an archive whose top directory names a version."""
    if pattern in ("", ".") or (package / pattern).is_dir():
        found = [package / pattern]
    else:
        found = [path for path in package.glob(re.sub(r"\*+", "*", pattern)) if path.is_dir()]
    if len(found) != 1:
        count = "several directories that match" if found else "no directory"
        raise DownloadError(f"The package has {count} {pattern}. Check what follows the //.")
    if not found[0].resolve().is_relative_to(package.resolve()):
        raise DownloadError(f"{pattern} is a link that leads outside the module's package.")
    return found[0]


def _pull(source: RemoteSource, draft: Path, web: Web, name: str) -> None:
    repository, options = Repository(source.url.partition("://")[2], web), source.options
    if len(options) > 1 or options.keys() - {"tag", "digest"}:
        raise DownloadError("An OCI source takes ?tag= or ?digest=, and nothing else.")
    find = repository.with_digest if "digest" in options else repository.tagged
    reference = next(iter(options.values()), "latest")
    if not (manifest := find(reference, "application/vnd.opentofu.modulepkg")):
        raise DownloadError(f"{repository.name} has no {reference}. Check the source.")
    repository.save(manifest.archive, archive := scratch_beside(draft, "archive"), name)
    unpack(archive, draft)


def _local_path(root: Root, source: RemoteSource) -> Path:
    return root.path(unquote(source.url.removeprefix("file://"))).absolute()


def _address(source: RemoteSource, *more: str) -> str:
    """The rest of the query stays as it is written, since it may be signed."""
    ours = ("archive=", "checksum=")
    query = [part for part in source.query.split("&") if part and not part.startswith(ours)]
    return "?".join(filter(None, (source.url, "&".join([*query, *more]))))


def _archive_file(source: RemoteSource, scratch: Path, web: Web, name: str) -> Path:
    if source.kind == "file":
        return _local_path(web.root, source)
    if source.kind == "s3":
        buckets.save_object(source, scratch, web.root)
    elif source.kind == "gcs":
        google_buckets.save_object(source, scratch, web.root)
    else:
        web.save(_address(source), scratch, name, netrc=True)
    return scratch


def _verify(file: Path, checksum: str) -> None:
    algorithm, _, expected = checksum.lower().rpartition(":")
    algorithm = algorithm or _DIGESTS.get(len(expected), "")
    if algorithm not in _DIGESTS.values():
        raise DownloadError("checksum must be sha256:HEX, or the same with sha512, sha1 or md5.")
    with file.open("rb") as opened:
        found = hashlib.file_digest(opened, algorithm).hexdigest()
    if found != expected:
        raise DownloadError(
            f"The archive's checksum is {algorithm}:{found}, not the one in the source. It is "
            "damaged or altered: ask its publisher."
        )


def _follow(source: RemoteSource, draft: Path, web: Web, name: str, pointers: int) -> None:
    """A web page that is no archive says where the module really is."""
    reply = web.read(_address(source, "terraform-get=1"), netrc=True)
    meta = _META.search(reply.body.decode(errors="replace"))
    location = reply.headers.get("X-Terraform-Get") or (meta and html.unescape(meta[1]))
    if not location:
        raise DownloadError(
            f"{source.url} names no module with X-Terraform-Get. If it is an archive, add "
            "?archive=zip to the source, and if it is a repository, start the source with git::."
        )
    real = pointed_to(reply, location)
    if real.kind == "file" or pointers >= _MOST_POINTERS:
        raise DownloadError(f"{source.url} points to a local file, or on and on without end.")
    with draft_of(draft) as package:
        fetch(real.package, package, web, name, pointers + 1)
        find_subdirectory(package, real.subdirectory).rename(draft)
