"""The dependencies between roots, which no state records and which destroys are ordered by.

    app's database reads base's output `owner`, which comes from role.owner
    its state says only that it depends on data.terraform_remote_state.base

Where the database's block is still there, the configuration gives the rest. Where it is gone, the
database may have used anything in base, and so it is destroyed before all of that.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress
from ordino.base.digraph import reach
from ordino.base.estate_addresses import root_of
from ordino.engine.estate.links import read_roots
from ordino.external.state import State
from ordino.language.config import Configuration
from ordino.language.graph import Graph


def with_dependencies_across(
    state: State,
    estate: Configuration,
    *,
    doomed: Collection[BlockAddress],
    changing: Collection[BlockAddress],
    root_by_root: bool = False,
) -> State:
    """Only on the blocks that are `changing`, since no other orders anything.

    With `root_by_root`, a root is emptied before those that it reads. If that is cut short, any
    tool can then go on with it, since the outputs that its files mention are still there.
    """
    if not doomed:
        return state
    graph, reads = Graph(estate), read_roots(estate)
    doomed_in: dict[str, list[BlockAddress]] = defaultdict(list)
    for block in sorted(doomed, key=str):
        doomed_in[root_of(block)].append(block)
    read_by: dict[BlockAddress, list[str]] = defaultdict(list)
    for instance, root in estate.remote_states.items():
        read_by[instance.block].append(root)

    @cache
    def all_doomed(reader: str, roots: tuple[str, ...]) -> list[BlockAddress]:
        """Not in a root that reads this one too, or each would wait for the other."""
        ahead = [root for root in roots if reader not in reach([root], reads.__getitem__)]
        nearest = reach(ahead, lambda root: () if root_by_root and doomed_in[root] else reads[root])
        return [block for root in nearest for block in doomed_in[root]]

    @cache
    def configured(block: BlockAddress) -> list[BlockAddress]:
        needs = graph.dependencies(block) if not graph.cycle else ()
        return [each for each in needs if each in changing and root_of(each) != root_of(block)]

    @cache
    def is_in_a_loop(root: str) -> bool:
        return root in reach(reads[root], reads.__getitem__)

    state = state.copy()
    for address, stored in state.objects.items():
        block, root = address.instance.block, root_of(address)
        is_declared = estate.block(block) is not None
        more = configured(block) if is_declared and (not root_by_root or is_in_a_loop(root)) else []
        if root_by_root:
            more = more + all_doomed(root, tuple(reads[root]))
        elif not is_declared:
            used = tuple(each for needed in stored.dependencies for each in read_by.get(needed, ()))
            is_fed = any(fed.reader == root for fed in estate.fed_variables)
            more = all_doomed(root, tuple(reads[root]) if is_fed else used)
        if more:
            needs = tuple(dict.fromkeys((*stored.dependencies, *more)))
            state.objects[address] = replace(stored, dependencies=needs)
    return state
