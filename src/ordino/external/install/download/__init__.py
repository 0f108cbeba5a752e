"""What installing providers and modules share: CLI configuration, HTTP and archives."""

from ordino.external.hosts.cli_config import CliConfig, Entry
from ordino.external.hosts.failures import DownloadError, explained, redacted
from ordino.external.hosts.web import Progress, Reply, Web, no_progress
from ordino.external.install.download.archives import unpack

__all__ = [
    "CliConfig",
    "DownloadError",
    "Entry",
    "Progress",
    "Reply",
    "Web",
    "explained",
    "no_progress",
    "redacted",
    "unpack",
]
