"""What a working directory says of itself. It is quick to import, which `version` relies on."""

from ordino._folder.folder import LOCK_FILE, Folder, StatePaths, stored_sources
from ordino._folder.settings import OrderMode

__all__ = ["LOCK_FILE", "Folder", "OrderMode", "StatePaths", "stored_sources"]
