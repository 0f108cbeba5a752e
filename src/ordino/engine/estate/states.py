"""The states of several roots as one, and back."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from ordino.base.addresses import BlockAddress
from ordino.base.estate_addresses import in_root, local, root_of, root_path
from ordino.external.state import State, StoredObject


def output_name(root: str, name: str) -> str:
    return root_path(root)[0] + name


def merged_state(states: Mapping[str, State]) -> State:
    """It has the objects and the outputs. Serials and the rest stay with each root."""
    merged = State()
    for root, state in states.items():
        for address, stored in state.objects.items():
            provider, needs = in_root(root, stored.provider), _in_root(root, stored.dependencies)
            merged.objects[in_root(root, address)] = replace(
                stored, provider=provider, dependencies=needs
            )
        merged.outputs |= {output_name(root, name): each for name, each in state.outputs.items()}
    return merged


@lru_cache(maxsize=256)  # The instances of a block share theirs.
def _in_root(root: str, blocks: tuple[BlockAddress, ...]) -> tuple[BlockAddress, ...]:
    return tuple([in_root(root, block) for block in blocks])


def local_object(stored: StoredObject) -> StoredObject:
    """As its own state has it, which knows of no dependency in another root."""
    root = root_of(stored.provider)
    needs = tuple([local(block) for block in stored.dependencies if root_of(block) == root])
    return replace(stored, provider=local(stored.provider), dependencies=needs)


def root_states(merged: State, like: Mapping[str, State]) -> dict[str, State]:
    """Each state of `like`, with the objects that `merged` has for its root."""
    states = {root: replace(state.copy(), objects={}) for root, state in like.items()}
    for address, stored in merged.objects.items():
        states[root_of(address)].objects[local(address)] = local_object(stored)
    return states
