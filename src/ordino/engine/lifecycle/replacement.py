"""Which of the paths that a provider says require a replacement really do."""

from collections.abc import Iterable

from ordino.engine.lifecycle.marks import is_write_only
from ordino.engine.lifecycle.messages import Flaw
from ordino.engine.lifecycle.parts import parts
from ordino.language.schema import BlockSchema
from ordino.language.values import Path, SetType, Value, null, same


def replacing_paths(
    schema: BlockSchema, prior: Value, planned: Value, claimed: Iterable[Path]
) -> tuple[tuple[Path, ...], list[Flaw]]:
    """Those whose value changes or may change, and a flaw for each that leads nowhere."""
    paths, flaws = [], []
    for path in dict.fromkeys(claimed):
        old, new = _reach(prior, path), _reach(planned, path)
        if old is None and new is None:
            flaws.append(Flaw(path, "is said to require a replacement, but does not exist"))
        elif not same(old or null(), new or null()) or is_write_only(schema, path):
            paths.append(path)
    return tuple(paths), flaws


def _reach(value: Value, path: Path) -> Value | None:
    for step in path:
        if not value.is_known or isinstance(value.type, SetType):
            break
        if (part := parts(value).get(step)) is None:
            return None
        value = part
    return value
