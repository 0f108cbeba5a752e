import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import trustme
from support.registry import Registry


class Key:
    """Made by GnuPG, as publishers' keys are. It signs as of 2021, with a subkey."""

    def __init__(self, home, name, lifetime="never"):
        self.home = home
        self.gpg("--quick-gen-key", name, "rsa2048", "cert", lifetime, year=2020)
        listed = self.gpg("--with-colons", "--list-keys", name).decode().splitlines()
        self.fingerprint = next(line for line in listed if line.startswith("fpr")).split(":")[9]
        self.gpg("--quick-add-key", self.fingerprint, "ed25519", "sign", "never", year=2020)

    def gpg(self, *arguments, year=None, given=b""):
        clock = [f"--faked-system-time={year}0101T000000!"] if year else []
        options = ["--batch", "--pinentry-mode=loopback", "--passphrase=", *clock]
        command = ["gpg", "--homedir", self.home, *options, *arguments]
        return subprocess.run(command, input=given, capture_output=True, check=True).stdout

    @property
    def armored(self):
        return self.gpg("--armor", "--export", self.fingerprint).decode()

    def sign(self, data):
        return self.gpg("--detach-sign", "--local-user", self.fingerprint, year=2021, given=data)

    def revoke(self, subkey):
        steps = b"key 1\n" * subkey + b"revkey\ny\n0\n\ny\nsave\n"
        self.gpg("--command-fd=0", "--edit-key", self.fingerprint, given=steps)


@pytest.fixture(scope="session")
def new_key():
    with tempfile.TemporaryDirectory() as home:  # a short path, for the agent's socket
        yield lambda *lifetime: Key(home, f"<{time.monotonic_ns()}@example.com>", *lifetime)
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


@pytest.fixture(scope="session")
def key(new_key):
    return new_key()


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def registry(authority, project, tmp_path):
    """A server that `project` trusts. The project's CLI configuration is its file `rc`."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    project.write({"rc": ""})
    project.env |= {"SSL_CERT_FILE": str(tmp_path / "ca.pem"), "TF_CLI_CONFIG_FILE": "rc"}
    with Registry(authority) as server:
        yield server


@pytest.fixture
def elsewhere(authority):
    with Registry(authority) as server:
        yield server


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.url = f"file://{path}"
        self.path.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        command = ["git", "-C", self.path, *who, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, check=True, text=True)
        return done.stdout.strip()

    def commit(self, files, tag=None):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "Change")
        if tag:
            self.git("tag", tag)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path, project):
    project.env["GIT_ALLOW_PROTOCOL"] = "file"
    return Repository(tmp_path / "network.git")
