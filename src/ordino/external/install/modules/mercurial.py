"""Module packages in Mercurial repositories. The user's own hg does the work."""

import os
import shutil
import subprocess
from pathlib import Path

from ordino.base.root import Root
from ordino.external.install.download import DownloadError
from ordino.external.install.modules.source_addresses import RemoteSource


def clone(root: Root, source: RemoteSource, draft: Path) -> None:
    if not shutil.which("hg", path=root.environment.get("PATH", os.defpath)):
        raise DownloadError("This source needs Mercurial. Install it, and put hg on $PATH.")
    options = source.options
    revision = options.pop("rev", "")
    if options:
        raise DownloadError(f'A Mercurial source takes rev, but not "{min(options)}".')
    chosen = [f"--updaterev={revision}"] * bool(revision)
    command = ["hg", "--noninteractive", "clone", *chosen, "--", source.url, str(draft.absolute())]
    done = subprocess.run(command, cwd=root.directory, env=root.environment, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise DownloadError(f"hg says:\n{said}\nCheck the address and the source's rev.")
