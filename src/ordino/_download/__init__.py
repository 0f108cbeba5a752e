"""What installing providers and modules share: CLI configuration, HTTP and archives."""

from ordino._download.archives import unpack
from ordino._download.cli_config import CliConfig, Entry, home, path_variable
from ordino._download.failures import DownloadError, explained, redacted
from ordino._download.web import Progress, Reply, Web, no_progress

__all__ = [
    "CliConfig",
    "DownloadError",
    "Entry",
    "Progress",
    "Reply",
    "Web",
    "explained",
    "home",
    "no_progress",
    "path_variable",
    "redacted",
    "unpack",
]
