"""Who reads which output of another root module.

`terraform_remote_state` gives all outputs as one object, and most configurations first give that a
shorter name:

    locals { network = data.terraform_remote_state.network.outputs }
    resource "aws_subnet" "a" { vpc_id = local.network.vpc_id }

If the subnet waited for every output, two roots that read each other would always be a cycle. So a
local or a variable that only renames is seen through, and the subnet reads just `vpc_id`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from ordino.base.addresses import BlockAddress, Instance
from ordino.language.config import Configuration
from ordino.language.graph.nodes import Link, NamedValue, Node, ValueKind
from ordino.language.hcl import Expression, as_traversal
from ordino.language.values import Path

_TO_OUTPUTS = ((), ("outputs",))


class OutputRead(Struct, frozen=True):
    link: Link
    """From the reader to the remote state, or to another name for it."""
    remote_state: Instance
    root: str
    """The one that is read."""
    path: Path
    """An output's name and the steps into its value. Empty if it may be any output."""


def output_reads(
    configuration: Configuration, links: Mapping[Node, Sequence[Link]]
) -> Iterator[OutputRead]:
    if not configuration.remote_states:
        return
    users: dict[Node, list[Link]] = defaultdict(list)
    for link in (link for each in links.values() for link in each if link.reference):
        users[link.target].append(link)
    for instance, root in configuration.remote_states.items():
        pending: list[tuple[Node, Path]] = [(instance.block, ())]
        seen: set[Node] = set()
        while pending:
            name, way = pending.pop()
            for link in users[name]:
                assert link.reference is not None
                path, key = (*way, *link.reference.rest), link.reference.key
                is_keyed = isinstance(name, BlockAddress) and instance.key is not None
                if (is_keyed and key not in (None, instance.key)) or path[:1] not in _TO_OUTPUTS:
                    continue
                renames = not (is_keyed and key is None) and _renames(configuration, link)
                if renames and link.holder not in seen:
                    seen.add(link.holder)
                    pending.append((link.holder, path))
                if path[1:] or not renames:
                    yield OutputRead(link, instance, root, path[1:])


def _renames(configuration: Configuration, link: Link) -> bool:
    holder = link.holder
    expression: Expression | None = None
    if isinstance(holder, NamedValue) and holder.kind is ValueKind.LOCAL:
        expression = configuration.modules[holder.module].locals[holder.name].expression
    elif isinstance(holder, NamedValue) and holder.kind is ValueKind.VARIABLE:
        argument = configuration.call(holder.module).arguments.get(holder.name)
        is_given = argument is not None and link.reference in argument.references
        expression = argument.expression if argument and is_given else None
    return expression is not None and as_traversal(expression) is not None
