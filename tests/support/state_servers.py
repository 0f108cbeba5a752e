"""Servers on loopback that keep a state: a small one for http, and a real PostgreSQL."""

import base64
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from support import tools


class StateServer(ThreadingHTTPServer):
    """`fault(method)` may give a status to answer with, in place of doing what is asked."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/state"
        self.state = self.lock = b""
        self.requests = []
        self.fault = lambda method: None
        self.guard = threading.Lock()

    def handle_error(self, *_):
        """A client that refuses the certificate hangs up."""

    def answer(self, method, query, headers, body):
        self.requests.append((method, headers))
        if status := self.fault(method):
            return status, b""
        if method == "GET":
            return (200 if self.state else 404), self.state
        if headers["Content-MD5"] != base64.b64encode(hashlib.md5(body).digest()).decode():
            return 400, b""
        holder = json.loads(self.lock)["ID"] if self.lock else None
        if method == "LOCK":
            if holder:
                return 423, self.lock
            self.lock = body
        elif holder not in (
            None,
            json.loads(body)["ID"] if method == "UNLOCK" else query.get("ID", [""])[0],
        ):
            return 409, self.lock
        elif method == "UNLOCK":
            self.lock = b""
        else:
            self.state = body
        return 200, b""


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = parse_qs(urlsplit(self.path).query)
        with self.server.guard:
            status, body = self.server.answer(self.command, query, self.headers, body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_LOCK = do_UNLOCK = serve  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def http_server(tls=None):
    with StateServer() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def postgres(certificate=None):
    """Gives the URL of an empty database."""
    import psycopg

    programs = Path(
        os.environ.get("ORDINO_TEST_POSTGRES") or tools.installed("env/bin/initdb").parent
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="ordino-pg-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        initdb = [
            programs / "initdb",
            "-D",
            folder,
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(initdb, check=True, **options)
        serve = [
            programs / "postgres",
            "-D",
            folder,
            "-F",
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            str(port),
        ]
        if certificate:
            certificate.private_key_and_cert_chain_pem.write_to_path(key := Path(folder, "tls.pem"))
            key.chmod(0o600)
            shutil.chown(key, options.get("user", os.getuid()))
            serve += ["-l", f"--ssl_cert_file={key}", f"--ssl_key_file={key}"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL, **options) as server:
            try:
                url = f"postgres://test@127.0.0.1:{port}/postgres?sslmode=disable"
                while True:
                    assert server.poll() is None, "PostgreSQL did not start"
                    try:
                        psycopg.connect(url).close()
                        break
                    except psycopg.OperationalError:
                        time.sleep(0.1)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)
