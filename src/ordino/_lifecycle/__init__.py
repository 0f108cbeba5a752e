"""One object's dealings with its provider: upgrade, read, plan and apply, each of them checked."""

from ordino._lifecycle.applying import Outcome
from ordino._lifecycle.handler import Handler
from ordino._lifecycle.messages import problems_to_diagnostics
from ordino._lifecycle.stored import decode_stored, stored_provider_key

__all__ = ["Handler", "Outcome", "decode_stored", "problems_to_diagnostics", "stored_provider_key"]
