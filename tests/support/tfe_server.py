"""The part of HCP Terraform's API that keeps states, written from its public documentation.

It is as strict as that allows: a write needs the writer's lock and a higher serial, and becomes the
current version only at the unlock. Pages are short, so that clients must turn them.
"""

import base64
import hashlib
import itertools
import json
import re
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from support.registry import Answer, Registry

USERS = {"Bearer ann": "user-ann", "Bearer bob": "user-bob", "Bearer admin": "user-admin"}
_HEADERS = {"Content-Type": "application/vnd.api+json", "TFP-API-Version": "2.6"}
_ROUTES = []


def _route(method, pattern):
    def register(function):
        _ROUTES.append((method, re.compile(pattern), function))
        return function

    return register


def _data(data, status=200, **more):
    return Answer(status, json.dumps({"data": data, **more}).encode(), _HEADERS)


def refusal(status, detail):
    errors = [{"status": str(status), "title": "error", "detail": detail}]
    return Answer(status, json.dumps({"errors": errors}).encode(), _HEADERS)


def _page(entities, query):
    number, pages = int(query.get("page[number]", 1)), max(1, -(-len(entities) // 2))
    pagination = {"current-page": number, "total-pages": pages}
    pagination["next-page"] = number + 1 if number < pages else None
    return _data(entities[2 * number - 2 : 2 * number], meta={"pagination": pagination})


def _tags(entities):
    given = [each["attributes"] for each in entities]
    return {each.get("key") or each["name"]: each.get("value", "") for each in given}


_NOT_FOUND, _DONE = refusal(404, "not found"), Answer(204, b"", _HEADERS)
_BY_NAME, _BY_ID = r"organizations/acme/workspaces/(?P<space>[^/]+)", r"workspaces/(?P<space>[^/]+)"


class Tfe(Registry):
    """The organization is "acme". `fault(request, act)` may answer in place of `act()`."""

    def __init__(self, authority):
        super().__init__(authority)
        services = dict.fromkeys(("tfe.v2", "tfe.v2.1", "tfe.v2.2", "state.v2"), "/api/v2/")
        self.routes["/.well-known/terraform.json"] = services | {"modules.v1": "/m/"}
        self.spaces, self.projects, self.versions = {}, {}, {}
        self.fault = lambda request, act: act()
        self.snapshot_interval = None
        self._ids, self._guard = itertools.count(1), threading.Lock()

    def add(self, name, mode="local", tags=(), project=None):
        self.spaces[name] = space = SimpleNamespace(
            id=f"ws-{next(self._ids)}", name=name, mode=mode, tags=dict(tags), project=project
        )
        space.holder = space.reason = space.current = space.latest = None
        space.version = "latest"
        return space

    def state(self, name):
        return json.loads(self.spaces[name].current.text)

    def otherwise(self, handler):
        url = urlsplit(handler.path)
        request = SimpleNamespace(
            method=handler.command,
            path=url.path.removeprefix("/api/v2/"),
            query=dict(parse_qsl(url.query)),
            user=USERS.get(handler.headers["Authorization"]),
            body=handler.body,
        )
        with self._guard:
            return self.fault(request, lambda: self._answer(request))

    def _answer(self, request):
        if not request.user and not request.path.startswith(("ping", "/upload/")):
            return refusal(401, "unauthorized")
        for method, pattern, function in _ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                named = match.groupdict()
                if key := named.get("space"):
                    found = [s for s in self.spaces.values() if key in (s.id, s.name)]
                    if not found:
                        return _NOT_FOUND
                    named["space"] = found[0]
                return function(self, request, **named)
        return _NOT_FOUND

    @_route("GET", "ping")
    def _ping(self, request):
        return _DONE

    @_route("GET", "account/details")
    def _account(self, request):
        return _data({"id": request.user, "type": "users", "attributes": {"username": "ann"}})

    @_route("GET", "organizations/acme/entitlement-set")
    def _entitlements(self, request):
        attributes = {"operations": True, "state-storage": True}
        return _data({"id": "org-1", "type": "entitlement-sets", "attributes": attributes})

    def _project(self, name):
        return {"id": self.projects[name], "type": "projects", "attributes": {"name": name}}

    @_route("GET", "organizations/acme/projects")
    def _list_projects(self, request):
        names = [name for name in self.projects if name == request.query["filter[names]"]]
        return _page(list(map(self._project, names)), request.query)

    @_route("POST", "organizations/acme/projects")
    def _create_project(self, request):
        name = json.loads(request.body)["data"]["attributes"]["name"]
        self.projects[name] = f"prj-{next(self._ids)}"
        return _data(self._project(name), 201)

    def _workspace(self, space):
        attributes = {
            "name": space.name,
            "execution-mode": space.mode,
            "operations": space.mode != "local",
            "terraform-version": space.version,
            "locked": bool(space.holder),
            "locked-reason": space.reason,
            "tag-names": list(space.tags),
            "permissions": {"can-force-delete": True},
        }
        current = space.current and {"id": space.current.id, "type": "state-versions"}
        related = {"current-state-version": {"data": current}}
        if space.holder:
            related["locked-by"] = {"data": {"id": space.holder, "type": "users"}}
        entity = {"id": space.id, "type": "workspaces", "attributes": attributes}
        return entity | {"relationships": related}

    @_route("GET", _BY_NAME)
    @_route("GET", _BY_ID)
    def _show(self, request, space):
        return _data(self._workspace(space))

    @_route("GET", "organizations/acme/workspaces")
    def _list(self, request):
        query = request.query
        keys = set(filter(None, query.get("search[tags]", "").split(",")))
        pairs = {
            (key, query.get(name.replace("[key]", "[value]"), ""))
            for name, key in query.items()
            if name.endswith("[key]")
        }
        found = [
            self._workspace(space)
            for space in self.spaces.values()
            if query.get("search[name]", "") in space.name
            and keys <= space.tags.keys()
            and pairs <= space.tags.items()
            and query.get("filter[project][id]") in (None, space.project)
        ]
        return _page(found, query)

    @_route("POST", "organizations/acme/workspaces")
    def _create(self, request):
        data = json.loads(request.body)["data"]
        attributes = data["attributes"]
        related = {name: each["data"] for name, each in data.get("relationships", {}).items()}
        if attributes["name"] in self.spaces:
            return refusal(422, "Name has already been taken")
        tags = _tags(related.get("tags") or related.get("tag-bindings") or ())
        mode, project = attributes.get("execution-mode", "remote"), related.get("project") or {}
        space = self.add(attributes["name"], mode, tags, project.get("id"))
        return _data(self._workspace(space), 201)

    @_route("PATCH", _BY_ID)
    def _update(self, request, space):
        space.version = json.loads(request.body)["data"]["attributes"]["terraform-version"]
        return self._show(request, space)

    @_route("GET", f"{_BY_ID}/tag-bindings")
    def _bindings(self, request, space):
        pairs = [{"key": key, "value": value} for key, value in space.tags.items()]
        return _data([{"id": p["key"], "type": "tag-bindings", "attributes": p} for p in pairs])

    @_route("PATCH", f"{_BY_ID}/tag-bindings")
    @_route("POST", f"{_BY_ID}/relationships/tags")
    def _tag(self, request, space):
        space.tags |= _tags(json.loads(request.body)["data"])
        return _DONE if request.method == "POST" else self._bindings(request, space)

    @_route("DELETE", _BY_NAME)
    @_route("DELETE", _BY_ID)
    def _force_delete(self, request, space):
        if request.user != "user-admin":
            return refusal(403, "Not authorized to perform a force delete")
        del self.spaces[space.name]
        return _DONE

    @_route("POST", f"{_BY_NAME}/actions/safe-delete")
    @_route("POST", f"{_BY_ID}/actions/safe-delete")
    def _safe_delete(self, request, space):
        if space.holder or (space.current and self.state(space.name)["resources"]):
            return refusal(409, "The workspace is locked, or is managing resources")
        del self.spaces[space.name]
        return _DONE

    @_route("POST", f"{_BY_ID}/actions/lock")
    def _lock(self, request, space):
        if space.holder:
            return refusal(409, "Unable to lock workspace. The workspace is already locked.")
        given = json.loads(request.body)
        space.holder, space.reason = request.user, given.get("reason")
        if "data" in given:
            space.reason = given["data"]["attributes"]["reason"]
        return self._show(request, space)

    @_route("POST", f"{_BY_ID}/actions/(?P<force>force-)?unlock")
    def _unlock(self, request, space, force):
        if force and request.user != "user-admin":
            return _NOT_FOUND
        if not space.holder or not (force or space.holder == request.user):
            return refusal(409, "Already unlocked, or locked by a different user")
        if space.latest and space.latest.text:
            space.current = space.latest
        space.holder = space.reason = None
        return self._show(request, space)

    def _version(self, version, status=200):
        attributes = {"serial": version.serial}
        if version.text:
            attributes["hosted-state-download-url"] = f"{self.url}/download/{version.id}"
        else:
            attributes["hosted-state-upload-url"] = f"{self.url}/upload/{version.id}"
            attributes["hosted-json-state-upload-url"] = f"{self.url}/upload/json"
        entity = {"id": version.id, "type": "state-versions", "attributes": attributes}
        interval = {"X-Terraform-Snapshot-Interval": self.snapshot_interval or ""}
        return _data(entity, status)._replace(headers=_HEADERS | interval)

    @_route("POST", f"{_BY_ID}/state-versions")
    def _create_version(self, request, space):
        given, last = json.loads(request.body)["data"]["attributes"], space.latest
        if space.holder != request.user:
            return refusal(409, "The workspace must be locked by the user creating a state version")
        is_next = not last or (given["lineage"] == last.lineage and given["serial"] > last.serial)
        if not (is_next or given.get("force")):
            return refusal(409, "The lineage or the serial does not follow the current one")
        text = base64.b64decode(given.get("state", ""))
        if text and hashlib.md5(text).hexdigest() != given["md5"]:
            return refusal(412, "The MD5 hash does not match")
        if text and json.loads(text)["serial"] != given["serial"]:
            return refusal(422, "The serial does not match that of the state")
        version = SimpleNamespace(id=f"sv-{next(self._ids)}", text=text, **given)
        version.outputs = json.loads(base64.b64decode(given["json-state-outputs"])) or {}
        space.latest = self.versions[version.id] = version
        return self._version(version, 201)

    @_route("PUT", "/upload/(?P<id>.+)")
    def _upload(self, request, id):
        if id != "json":
            self.versions[id].text = request.body
        return Answer(200)

    @_route("GET", "/download/(?P<id>.+)")
    def _download(self, request, id):
        return Answer(200, self.versions[id].text)

    @_route("GET", "state-versions/(?P<id>.+)")
    def _show_version(self, request, id):
        return self._version(self.versions[id])

    @_route("GET", f"{_BY_ID}/current-state-version")
    def _current(self, request, space):
        return self._version(space.current) if space.current else _NOT_FOUND

    @_route("GET", f"{_BY_ID}/current-state-version-outputs")
    def _outputs(self, request, space):
        found = [
            {
                "id": f"wsout-{name}",
                "type": "state-version-outputs",
                "attributes": {"name": name, "value": each["value"], "detailed-type": each["type"]},
            }
            for name, each in space.current.outputs.items()
        ]
        return _data(found)
