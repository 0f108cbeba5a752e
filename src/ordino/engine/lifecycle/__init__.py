"""One object's dealings with its provider: upgrade, read, plan and apply, each of them checked."""

from ordino.engine.lifecycle.handler import Handler
from ordino.engine.lifecycle.messages import problems_to_diagnostics
from ordino.engine.lifecycle.mocking import mocked
from ordino.engine.lifecycle.stored import decode_stored, stored_provider_key

__all__ = ["Handler", "decode_stored", "mocked", "problems_to_diagnostics", "stored_provider_key"]
