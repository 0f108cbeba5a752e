"""A mock AWS on loopback."""

import os
import re
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support import tools

_SERVER = Path(__file__).with_name("atomic_moto.py")
_LISTENING = re.compile(r"Running on (http://127\.0\.0\.1:\d+)")


@contextmanager
def running(log):
    """Gives the server's URL. It picks a free port itself, and names it in the log."""
    command = [tools.installed("moto/bin/python"), "-P", _SERVER, "-H127.0.0.1", "-p0"]
    environment = {**os.environ, "MOTO_ACM_VALIDATION_WAIT": "0"}
    del environment["AWS_ENDPOINT_URL"]
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=environment) as server,
    ):
        try:
            deadline = time.monotonic() + 180
            while not (found := _LISTENING.search(log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield found[1]
        finally:
            server.kill()


def reset(url):
    urllib.request.urlopen(f"{url}/moto-api/reset", data=b"", timeout=120).close()
