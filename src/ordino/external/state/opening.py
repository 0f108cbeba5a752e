"""From a backend's type and settings to a store, with its journal in the right place."""

from contextlib import closing
from pathlib import Path

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.base.system.private_files import explained, read_file
from ordino.external.backends import (
    DEFAULT_WORKSPACE,
    Backend,
    LocalBackend,
    Settings,
    StatePaths,
    backend_class,
    checked_workspace,
    decode_settings,
    invalid,
    selected_workspace,
)
from ordino.external.state.encryption import CLEAR, Cipher
from ordino.external.state.format import parse_state
from ordino.external.state.journal import JournalFile
from ordino.external.state.model import State
from ordino.external.state.store import Store
from ordino.language.values import MapType, ObjectType, Value


def open_store(
    root: Root,
    backend_type: str,
    settings: Settings,
    *,
    workspace: str | None = None,
    paths: StatePaths | None = None,
    cipher: Cipher = CLEAR,
) -> Store:
    """That of the selected workspace, unless another is named."""
    open_backend, paths = backend_class(backend_type), paths or StatePaths()
    workspace = checked_workspace(workspace or selected_workspace(root))
    backend: Backend
    source = None
    if open_backend is LocalBackend:
        backend = LocalBackend(settings, workspace, root, paths, cipher.renew_state)
        journal_file = _journal_beside(backend, cipher)
        read_from = LocalBackend(
            settings, workspace, root, StatePaths(state=paths.state, backup="-")
        )
        if read_from.location != backend.location:
            source = Store(root, read_from, _journal_beside(read_from, cipher))
    elif paths.state or paths.state_out or paths.backup not in (None, "-"):
        raise error(
            "Option needs the local backend",
            "-state, -state-out and -backup name files, and this state is in the"
            f" {backend_type} backend. Leave them out. `ordino state pull` prints a copy of the"
            " state.",
        )
    else:
        backend = open_backend(settings, workspace, root)
        journal_file = _journal_in(root.data_directory / "journals", backend, cipher)
    if directory := root.path_variable("ORDINO_JOURNAL_DIR"):
        journal_file = _journal_in(directory, backend, cipher)
    return Store(root, backend, journal_file, source)


def _journal_beside(backend: LocalBackend, cipher: Cipher) -> JournalFile:
    return JournalFile(backend.hidden_file("journal"), "", cipher)


def _journal_in(directory: Path, backend: Backend, cipher: Cipher) -> JournalFile:
    return JournalFile(directory / f"{backend.identity}.journal", backend.identity, cipher)


def read_state_file(path: Path, cipher: Cipher = CLEAR) -> State:
    with explained("Unreadable state", f"read {path}"):
        return parse_state(cipher.open_given(read_file(path), str(path)), str(path))


def read_outputs(
    root: Root, backend_type: str, config: Value, workspace: str, cipher: Cipher = CLEAR
) -> dict[str, Value] | None:
    """The root outputs of another state, for `terraform_remote_state`; None if there is none."""
    if not (config.is_null or isinstance(config.type, ObjectType | MapType)):
        raise invalid(
            'The config must be an object, such as { path = "../network/terraform.tfstate" }.'
        )
    settings = decode_settings(backend_type, config.data or {})
    store = open_store(
        root, backend_type, settings, workspace=workspace or DEFAULT_WORKSPACE, cipher=cipher
    )
    with closing(store):
        state = store.read_saved()
    if state is None:
        return None
    return {name: output.value for name, output in state.outputs.items()}
