"""Whether two sets of backend settings mean one state, with no credentials and no network."""

import os
import re
from collections.abc import Hashable

from ordino.base.root import Root
from ordino.external.backends.settings import Settings
from ordino.external.backends.workspaces import DEFAULT_WORKSPACE

_NAMING: dict[str, dict[str, str]] = {
    "s3": {"bucket": "", "key": ""},
    "pg": {"conn_str": "", "schema_name": "terraform_remote_state", "table_name": "states"},
    "http": {"address": ""},
    "gcs": {"bucket": "", "prefix": ""},
    "azurerm": {"storage_account_name": "", "container_name": "", "key": ""},
    "oci": {"region": "", "namespace": "", "bucket": "", "key": "terraform.tfstate"},
    "cos": {"bucket": "", "prefix": "", "key": "terraform.tfstate"},
    "consul": {"path": ""},
    "oss": {"bucket": "", "prefix": "env:", "key": "terraform.tfstate"},
    "kubernetes": {"secret_suffix": "", "namespace": "default"},
}
"""The settings that say which state is meant, with their defaults. The rest say how to get in."""
_CREDENTIALS = re.compile(r"(?<=://)[^/@]*@|\?.*")


def state_place(root: Root, backend_type: str, settings: Settings, workspace: str) -> Hashable:
    """Equal for a root's backend and a `terraform_remote_state` that reads it."""
    is_default = workspace == DEFAULT_WORKSPACE
    if backend_type == "local":
        name = settings.get("path") or "terraform.tfstate"
        if not is_default:
            directory = settings.get("workspace_dir") or "terraform.tfstate.d"
            name = f"{directory}/{workspace}/terraform.tfstate"
        return os.path.realpath(root.path(name))
    if backend_type == "s3" and not is_default:  # A reader may spell the whole key out.
        key = f"{settings.get('workspace_key_prefix') or 'env:'}/{workspace}/{settings.get('key')}"
        settings, workspace = {**settings, "key": key}, DEFAULT_WORKSPACE
    if backend_type == "oci" and not is_default:
        prefix = str(settings.get("workspace_key_prefix", "tf-state-env")).rstrip("/")
        key = f"{prefix}/{workspace}/{settings.get('key') or 'terraform.tfstate'}"
        settings, workspace = {**settings, "key": key}, DEFAULT_WORKSPACE
    if backend_type in ("remote", "cloud"):
        named = settings.get("workspaces") or {}
        named = named[0] if isinstance(named, list) else named
        name = named.get("name") or f"{named.get('prefix') or ''}{workspace}"
        return "remote", settings.get("organization"), name
    naming = _NAMING.get(backend_type) or dict.fromkeys(sorted(settings), "")
    texts = (str(settings.get(name) or default) for name, default in naming.items())
    return backend_type, workspace, *(_CREDENTIALS.sub("", text).strip("/") for text in texts)
