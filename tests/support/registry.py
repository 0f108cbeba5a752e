"""An HTTPS server on loopback that is a registry of providers and modules, and a network mirror."""

import base64
import hashlib
import io
import json
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from ordino.external.install.providers.provider_packages import PLATFORM

PLATFORMS = (PLATFORM, "plan9_mips")
MIRRORED = "mirrored.invalid"
"""The references cannot mirror a host that has a port."""


class Answer(NamedTuple):
    status: int = 200
    body: bytes = b""
    headers: dict = {}


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100755 << 16
            opened.writestr(member, text)
    return archive.getvalue()


def tarred(files, links=None, compression="gz"):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=f"w:{compression}") as opened:
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            opened.addfile(member)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            opened.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((path, self.headers["Authorization"]))
        answer = self.server.routes.get(path, self.server.otherwise)
        if callable(answer):
            answer = answer(self)
        if isinstance(answer, dict):
            answer = Answer(200, json.dumps(answer).encode(), {"Content-Type": "application/json"})
        elif isinstance(answer, bytes):
            answer = Answer(200, answer)
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def do_HEAD(self):
        if self.path.startswith("/v2/"):
            self.do_GET()
        else:
            self.send_response(200)
            self.end_headers()

    def log_message(self, *_):
        pass


class Registry(ThreadingHTTPServer):
    """`routes` maps a path to bytes, JSON data, an `Answer`, or a function that gives one."""

    otherwise = Answer(404)
    request_queue_size = 64

    def __init__(self, authority):
        super().__init__(("127.0.0.1", 0), _Handler)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"https://{self.host}"
        self.requests = []
        services = {"providers.v1": "/p/", "modules.v1": "../m", "login.v1": {"client": "x"}}
        self.routes = {"/.well-known/terraform.json": services}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Some tests have a client hang up."""

    def count(self, ending):
        return sum(path.endswith(ending) for path, _ in self.requests)

    def add_provider(self, name, version, key, script="#!/bin/sh\n"):
        """Publishes test/NAME, and mirrors it as MIRRORED/test/NAME under /mirror/."""
        routes, program = self.routes, f"terraform-provider-{name}_v{version}"
        files = {p: f"terraform-provider-{name}_{version}_{p}.zip" for p in PLATFORMS}
        mirror, mirrored = f"/mirror/{MIRRORED}/test/{name}", {}
        for platform, file in files.items():
            content = f"{script}\n# {platform}\n"
            archive = routes[f"/files/{file}"] = zipped({program: content})
            listing = hashlib.sha256(f"{_sha256(content.encode())}  {program}\n".encode())
            hashes = [f"h1:{base64.b64encode(listing.digest()).decode()}", f"zh:{_sha256(archive)}"]
            mirrored[platform] = {"url": f"../../../../files/{file}", "hashes": hashes}
        routes[f"{mirror}/{version}.json"] = {"archives": mirrored}
        routes.setdefault(f"{mirror}/index.json", {"versions": {}})["versions"][version] = {}

        sums = f"/files/{name}_{version}_SHA256SUMS"
        lines = [f"{_sha256(routes[f'/files/{file}'])}  {file}\n" for file in files.values()]
        routes[sums] = "".join([*lines, f"{_sha256(b'')}  manifest.json\n"]).encode()
        routes[f"{sums}.sig"] = key.sign(routes[sums])
        platforms = [dict(zip(("os", "arch"), p.split("_"), strict=True)) for p in PLATFORMS]
        listed = routes.setdefault(f"/p/test/{name}/versions", {"versions": []})["versions"]
        listed.append({"version": version, "protocols": ["5.0"], "platforms": platforms})
        for platform, file in zip(platforms, files.values(), strict=True):
            routes[f"/p/test/{name}/{version}/download/{platform['os']}/{platform['arch']}"] = {
                **platform,
                "protocols": ["5.0"],
                "filename": file,
                "download_url": f"/files/{file}",
                "shasum": _sha256(routes[f"/files/{file}"]),
                "shasums_url": self.url + sums,
                "shasums_signature_url": f"{sums}.sig",
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": key.armored}]},
            }

    def add_module(self, name, version, location):
        """Publishes test/NAME/any."""
        listed = self.routes.setdefault(
            f"/m/test/{name}/any/versions", {"modules": [{"versions": []}]}
        )
        listed["modules"][0]["versions"].append({"version": version})
        answer = Answer(204, b"", {"X-Terraform-Get": location})
        self.routes[f"/m/test/{name}/any/{version}/download"] = answer
