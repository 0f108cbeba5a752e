"""What a user asks of a test."""

from collections.abc import Sequence

from msgspec import Struct

from ordino.hazards import Level
from ordino.language.config import VariableArguments
from ordino.language.config.testing import DEFAULT_DIRECTORY
from ordino.operations.project_settings import OrderMode


class TestRequest(Struct, frozen=True, kw_only=True):
    directory: str = DEFAULT_DIRECTORY
    files: Sequence[str] = ()
    """If any are named, only these are run."""
    variables: VariableArguments = ()
    parallelism: int = 10
    order_mode: OrderMode | None = None
    """Without it the runs take Terraform's, since a repair would hide what the module's users are
    going to meet. The clean-up takes that of the settings."""
    allowed: Sequence[str] = ()
    """As `-allow-hazard` takes them."""
    fail_on: Level | None = None
    """The least severity of an open hazard that fails its run."""
