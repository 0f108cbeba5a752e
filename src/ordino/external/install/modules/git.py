"""Module packages in git repositories. The user's own git does the work, with its credentials."""

import base64
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from ordino.base.root import Root
from ordino.base.system.atomic_files import scratch_beside
from ordino.external.install.download import DownloadError
from ordino.external.install.modules.source_addresses import RemoteSource

_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
"""Set when Ordino runs in a git hook, and would turn these commands on the user's repository."""


def clone(root: Root, source: RemoteSource, draft: Path) -> None:
    draft = draft.absolute()
    if not shutil.which("git", path=root.environment.get("PATH", os.defpath)):
        raise DownloadError("This source needs git. Install it, and put it on $PATH.")
    options = source.options
    ref, depth, key = (options.pop(name, "") for name in ("ref", "depth", "sshkey"))
    if options:
        raise DownloadError(f'A git source takes ref, depth and sshkey, but not "{min(options)}".')
    if ref.startswith("-") or (depth and not depth.isdecimal()):
        raise DownloadError("ref must name a branch, a tag or a commit, and depth be a number.")
    environment = {k: v for k, v in root.environment.items() if k not in _OF_ANOTHER_REPOSITORY}
    if key:
        ssh = environment.get("GIT_SSH_COMMAND", "ssh")
        environment["GIT_SSH_COMMAND"] = f"{ssh} -i {shlex.quote(str(_key_file(key, draft)))}"

    def git(*arguments: str, cure: str) -> None:
        done = subprocess.run(
            ["git", *arguments], cwd=root.directory, env=environment, capture_output=True
        )
        if done.returncode:
            raise DownloadError(
                f"git says:\n{done.stderr.decode(errors='replace').strip()}\n{cure}"
            )

    shallow = [f"--depth={depth}"] if depth and int(depth) else []
    cure = "Check the address, and that git itself can clone it."
    if shallow and ref:
        cure += " With depth, ref must be a branch or a tag."
    branch = [f"--branch={ref}"] if shallow and ref else []
    git("clone", "--quiet", *shallow, *branch, "--", source.url, str(draft), cure=cure)
    inside = ("-C", str(draft))
    if ref and not shallow:
        git(*inside, "checkout", "--quiet", ref, "--", cure="Check the source's ref.")
    if (draft / ".gitmodules").exists():
        update = ("submodule", "--quiet", "update", "--init", "--recursive", *shallow)
        git(*inside, *update, cure="Check that git itself can clone the submodules.")


def _key_file(encoded: str, draft: Path) -> Path:
    try:
        # A query reads a plus sign as a space.
        key = base64.b64decode(encoded.replace(" ", "+"), validate=True)
    except ValueError:
        raise DownloadError("sshkey must be a private key in Base64.") from None
    path = scratch_beside(draft, "key")
    path.touch(0o600)
    path.write_bytes(key)
    return path
