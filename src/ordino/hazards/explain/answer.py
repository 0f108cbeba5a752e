"""One thing that `ordino why` says."""

from msgspec import Struct

from ordino.hazards.advice import Advice
from ordino.hazards.hazard import Cause


class Answer(Struct, frozen=True):
    statement: str
    causes: tuple[Cause, ...] = ()
    """From the root cause onwards."""
    advice: Advice = ()
