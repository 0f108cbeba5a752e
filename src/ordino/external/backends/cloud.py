"""The `cloud` block: one workspace of an organization, or all those with some tags."""

from typing import Any

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.external.backends.backend import Backend
from ordino.external.backends.settings import Settings, invalid, of_type
from ordino.external.backends.tfe import Named, TfeBackend
from ordino.external.backends.tfe_api import calling
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import DYNAMIC, STRING, ObjectType


class CloudBackend(TfeBackend):
    schema = {
        **of_type(STRING, "hostname organization token"),
        "workspaces": ObjectType(of_type(STRING, "name project") | {"tags": DYNAMIC}),
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        settings = settings | {
            name: settings.get(name) or root.variable(f"TF_CLOUD_{name.upper()}")
            for name in ("hostname", "organization")
        }
        if not settings["organization"]:
            raise invalid('The cloud block needs an "organization", or $TF_CLOUD_ORGANIZATION.')
        chosen = settings.get("workspaces", {})
        self._project = chosen.get("project") or root.variable("TF_CLOUD_PROJECT")
        self._tags, name = _checked_tags(chosen.get("tags", [])), chosen.get("name", "")
        if name and self._tags:
            raise invalid('The cloud block\'s workspaces have a "name" or "tags", not both.')
        if not self._tags and not (name := name or root.variable("TF_WORKSPACE")):
            raise invalid('The cloud block needs a workspace "name" or "tags", or $TF_WORKSPACE.')
        if name and workspace not in (name, DEFAULT_WORKSPACE):
            raise error(
                "Workspaces are not supported",
                f'The cloud block has only the workspace "{name}", and not "{workspace}". Use'
                ' "tags" for several, or unset TF_WORKSPACE and run `ordino init`.',
            )
        self.has_workspaces, self.default_workspace = not name, name or None
        if workspace != DEFAULT_WORKSPACE:
            name = workspace
        super().__init__(settings, name, root)

    def other_workspaces(self) -> list[str]:
        if not self._tags:
            return []
        query = {"search[tags]": ",".join(self._tags)}
        if isinstance(self._tags, dict):
            for index, (key, value) in enumerate(self._tags.items()):
                query[f"filter[tagged][{index}][key]"] = key
                query[f"filter[tagged][{index}][value]"] = value
        if self._project:
            with calling("Failed to list the workspaces", f'find the project "{self._project}"'):
                if project := self._project_id():
                    query["filter[project][id]"] = project
        return self._names(query)

    def name_for(self, source: Backend, workspace: str) -> str:
        return source.remote_name if isinstance(source, TfeBackend) else workspace

    def _project_id(self) -> str:
        path, query = f"{self._organization_path}/projects", {"filter[names]": self._project}
        found = self._api.listing(path, query, Named)
        return next((each.id for each in found if each.attributes.name == self._project), "")

    def _new_project(self) -> str:
        body = {"data": {"type": "projects", "attributes": {"name": self._project}}}
        return self._api.call("POST", f"{self._organization_path}/projects", body).entity(Named).id

    def _tag_list(self) -> tuple[str, list[object]]:
        """The name of the relationship, and its entities. Old servers have only plain tags."""
        if isinstance(self._tags, list):
            return "tags", [{"type": "tags", "attributes": {"name": tag}} for tag in self._tags]
        bindings = ({"key": key, "value": value} for key, value in self._tags.items())
        return "tag-bindings", [{"type": "tag-bindings", "attributes": each} for each in bindings]

    def _relationships(self) -> dict[str, Any]:
        kind, tags = self._tag_list()
        found: dict[str, Any] = {kind: {"data": tags}} if tags else {}
        if self._project:
            project = self._project_id() or self._new_project()
            found["project"] = {"data": {"type": "projects", "id": project}}
        return found

    def _adopt(self, workspace_id: str) -> None:
        if not self._tags or self.remote_name in self.other_workspaces():
            return
        kind, tags = self._tag_list()
        if kind == "tags":
            self._api.call("POST", f"workspaces/{workspace_id}/relationships/tags", {"data": tags})
        else:
            self._api.call("PATCH", f"workspaces/{workspace_id}/tag-bindings", {"data": tags})


def _checked_tags(tags: object) -> list[str] | dict[str, str]:
    if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags):
        return [tag for tag in tags if tag]
    if isinstance(tags, dict) and all(isinstance(value, str) for value in tags.values()):
        return tags
    raise invalid('The cloud block\'s "tags" must be a list of strings, or a map of strings.')
