"""Puts the pulling side of the OCI distribution protocol on a `Registry`, with token auth."""

import base64
import hashlib
import json
from urllib.parse import parse_qsl, urlsplit

from support.registry import PLATFORMS, Answer, zipped

_MANIFEST, _INDEX = (f"application/vnd.oci.image.{kind}.v1+json" for kind in ("manifest", "index"))
BASIC = "Basic " + base64.b64encode(b"ann:hush").decode()


class Oci:
    """The user is ann with the password hush, or the refresh token "fresh". Blobs are elsewhere."""

    def __init__(self, registry, storage):
        self.registry, self.storage, self.scheme = registry, storage, "Bearer"
        self.content, self._tags = {}, {}
        registry.otherwise = self._serve
        registry.routes["/token"] = self._issue

    def _issue(self, handler):
        form = dict(parse_qsl(handler.body.decode()))
        is_known = handler.headers["Authorization"] == BASIC or form.get("refresh_token") == "fresh"
        return {"access_token": "issued"} if is_known else Answer(401)

    def _serve(self, handler):
        url = urlsplit(handler.path)
        if handler.headers["Authorization"] != {"Bearer": "Bearer issued"}.get(self.scheme, BASIC):
            challenge = f'{self.scheme} realm="{self.registry.url}/token",service="test"'
            return Answer(401, b"", {"WWW-Authenticate": challenge})
        if url.path == "/v2/":
            return {}
        name, kind, reference = url.path.removeprefix("/v2/").rsplit("/", 2)
        tags = self._tags.get(name, {})
        if kind == "tags" and tags:  # One to a page.
            left = sorted(tag for tag in tags if tag > dict(parse_qsl(url.query)).get("last", ""))
            link = {"Link": f'<{url.path}?last={left[0]}>; rel="next"'} if left[1:] else {}
            return Answer(200, json.dumps({"name": name, "tags": left[:1]}).encode(), link)
        if (digest := tags.get(reference, reference)) not in self.content:
            return Answer(404)
        media_type, body = self.content[digest]
        if kind == "blobs":
            self.storage.routes[f"/{digest}"] = body
            return Answer(307, b"", {"Location": f"{self.storage.url}/{digest}"})
        return Answer(200, body, {"Content-Type": media_type, "Docker-Content-Digest": digest})

    def _put(self, media_type, body):
        digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        self.content[digest] = media_type, body
        return {"mediaType": media_type, "digest": digest, "size": len(body)}

    def _document(self, media_type, kind, **parts):
        typed = {"artifactType": f"application/vnd.opentofu.{kind}"}
        document = {"schemaVersion": 2, "mediaType": media_type, **typed, **parts}
        return self._put(media_type, json.dumps(document).encode()) | typed

    def _package(self, kind, files):
        config = self._put("application/vnd.oci.empty.v1+json", b"{}")
        layers = [self._put("archive/zip", zipped(files))]
        return self._document(_MANIFEST, kind, config=config, layers=layers)

    def add_module(self, name, tag, files):
        digest = self._package("modulepkg", files)["digest"]
        self._tags.setdefault(name, {})[tag] = digest
        return digest

    def add_provider(self, name, tag):
        program = f"terraform-provider-{name.rpartition('/')[2]}"
        manifests = [
            self._package("provider-target", {program: f"#!/bin/sh\n# {tag} {platform}\n"})
            | {"platform": dict(zip(("os", "architecture"), platform.split("_"), strict=True))}
            for platform in reversed(PLATFORMS)
        ]
        index = self._document(_INDEX, "provider", manifests=manifests)
        self._tags.setdefault(name, {})[tag] = index["digest"]
