"""The `remote` backend: one workspace of an organization, or all those with a prefix."""

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.external.backends.backend import Backend
from ordino.external.backends.settings import Settings, invalid, of_type, required
from ordino.external.backends.tfe import TfeBackend
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE
from ordino.language.values import STRING, ObjectType


class RemoteBackend(TfeBackend):
    schema = {
        **of_type(STRING, "hostname organization token"),
        "workspaces": ObjectType(of_type(STRING, "name prefix")),
    }

    def __init__(self, settings: Settings, workspace: str, root: Root) -> None:
        required("remote", settings, "organization")
        chosen = settings.get("workspaces", {})
        name, self._prefix = chosen.get("name", ""), chosen.get("prefix", "")
        if bool(name) == bool(self._prefix):
            raise invalid('The remote backend\'s workspaces block needs "name" or else "prefix".')
        if name and workspace != DEFAULT_WORKSPACE:
            raise error(
                "Workspaces are not supported",
                'With a "name", the remote backend has only the default workspace. Use a "prefix",'
                " or unset TF_WORKSPACE and run `ordino workspace select default`.",
            )
        self.has_workspaces = not name
        self.default_workspace = DEFAULT_WORKSPACE if name else None
        if workspace != DEFAULT_WORKSPACE:
            name = self._full_name(workspace)
        super().__init__(settings, name, root)

    def _full_name(self, workspace: str) -> str:
        return str(self._prefix + workspace.removeprefix(self._prefix))

    def other_workspaces(self) -> list[str]:
        found = self._names({"search[name]": self._prefix}) if self._prefix else []
        ours = (name for name in found if name.startswith(self._prefix))  # The search is fuzzy.
        return [short for name in ours if (short := name.removeprefix(self._prefix))]

    def name_for(self, source: Backend, workspace: str) -> str:
        if isinstance(source, TfeBackend) and source.remote_name.startswith(self._prefix):
            return source.remote_name.removeprefix(self._prefix)
        return workspace
