"""As much of Google Cloud Storage as a state needs, written from the JSON API's documentation.

The emulator on PyPI ignores generation preconditions, on which the lock rests.
"""

import base64
import hashlib
import itertools
import json
import re
from typing import NamedTuple
from urllib.parse import unquote

_KEY = "x-goog-encryption-key-sha256"


class Stored(NamedTuple):
    content: bytes
    generation: str
    customer_key: str | None = None
    kms_key: str | None = None


def _refusal(status, message):
    return status, {"error": {"code": status, "message": message}}


def _md5(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


class Storage:
    """For `clouds.serving`. `lose(request)` may give a status to answer with once it is done."""

    def __init__(self):
        self.buckets, self.requests = {}, []
        self.lose = lambda request: None
        self._generations = itertools.count(1700000000000001)

    def add(self, bucket, name, content, *keys):
        stored = Stored(content, str(next(self._generations)), *keys)
        self.buckets.setdefault(bucket, {})[name] = stored
        return stored

    def __call__(self, request):
        self.requests.append(request)
        answer = self._answer(request)
        return _refusal(status, "Try again.") if (status := self.lose(request)) else answer

    def _answer(self, request):
        if request.path == "/storage/v1/b":
            self.buckets[json.loads(request.body)["name"]] = {}
            return 200, {}
        in_json = re.fullmatch(r"(?:/upload)?/storage/v1/b/([^/]+)/o/?(.*)", request.path)
        bucket, name = map(
            unquote, (in_json or re.fullmatch(r"/(.+?)/(.*)", request.path)).groups()
        )
        if bucket not in self.buckets:
            return _refusal(404, "The specified bucket does not exist.")
        if request.method == "POST":
            return self._upload(bucket, request)
        if not name:
            return self._list(bucket, request.query)
        found = self.buckets[bucket].get(name)
        if not found or request.query.get("generation", found.generation) != found.generation:
            return _refusal(404, f"No such object: {bucket}/{name}")
        if request.query.get("ifGenerationMatch", found.generation) != found.generation:
            return _refusal(412, "A precondition does not hold.")
        if request.method == "DELETE":
            del self.buckets[bucket][name]
            return 204, b""
        if in_json and request.query.get("alt") != "media":
            return 200, self._described(bucket, name)
        if request.headers.get(_KEY) != found.customer_key:
            return _refusal(400, "The object is encrypted with another customer-supplied key.")
        return 200, found.content, {"X-Goog-Generation": found.generation}

    def _upload(self, bucket, request):
        boundary = request.headers.get_boundary().encode()
        parts = (b"\r\n" + request.body).split(b"\r\n--" + boundary)[1:3]
        metadata, content = (part.partition(b"\r\n\r\n")[2] for part in parts)
        metadata = json.loads(metadata)
        found = self.buckets[bucket].get(name := metadata["name"])
        generation = found.generation if found else "0"
        if request.query.get("ifGenerationMatch", generation) != generation:
            return _refusal(412, "A precondition does not hold.")
        if metadata.get("md5Hash", _md5(content)) != _md5(content):
            return _refusal(400, "The MD5 hash does not match.")
        self.add(bucket, name, content, request.headers.get(_KEY), request.query.get("kmsKeyName"))
        return 200, self._described(bucket, name)

    def _list(self, bucket, query):
        """Two to a page, so that every listing has several."""
        prefix, start = query.get("prefix", ""), int(query.get("pageToken") or 0)
        names = sorted(name for name in self.buckets[bucket] if name.startswith(prefix))
        if query.get("delimiter"):
            names = [name for name in names if "/" not in name.removeprefix(prefix)]
        page = {"items": [self._described(bucket, name) for name in names[start : start + 2]]}
        return 200, page | ({"nextPageToken": str(start + 2)} if names[start + 2 :] else {})

    def _described(self, bucket, name):
        found = self.buckets[bucket][name]
        facts = {"generation": found.generation, "size": str(len(found.content))}
        return {"bucket": bucket, "name": name, "md5Hash": _md5(found.content), **facts}
