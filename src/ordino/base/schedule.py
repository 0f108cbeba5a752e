"""Runs pieces of work concurrently, each after all that it waits for."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import chain

_Started = tuple[int, Awaitable[bool]]


async def run_in_order(
    followers: Sequence[Sequence[int]],
    start: Callable[[int], bool | Awaitable[bool]],
    *,
    limit: int,
    stop: asyncio.Event,
    ranks: Sequence[int] = (),
) -> set[int]:
    """Pieces are numbered so that each comes before its followers. Returns those that succeeded.

    `start` gives the outcome at once, or something to await for it; at most `limit` of those run
    together. Whatever waits for a failure never starts, and nothing does once `stop` is set.
    Of the pieces that are ready, those of the lowest rank go first.
    """
    missing = Counter(chain.from_iterable(followers))
    turns = _turns(followers, ranks)
    ready = sorted((turn, piece) for piece, turn in enumerate(turns) if piece not in missing)
    succeeded: set[int] = set()
    workers = 0

    def finish(piece: int) -> None:
        succeeded.add(piece)
        for follower in followers[piece]:
            missing[follower] -= 1
            if not missing[follower]:
                heapq.heappush(ready, (turns[follower], follower))

    def next_to_await() -> _Started | None:
        while ready and not stop.is_set():
            _, piece = heapq.heappop(ready)
            outcome = start(piece)
            if outcome is True:
                finish(piece)
            elif outcome is not False:
                return piece, outcome
        return None

    async def work(started: _Started | None) -> None:
        """It goes on to the next piece by itself, since a task for each would cost more."""
        nonlocal workers
        while started:
            piece, outcome = started
            if await outcome:
                finish(piece)
            started = next_to_await()
            add_workers()
        workers -= 1

    def add_workers() -> None:
        nonlocal workers
        while workers < limit and (started := next_to_await()):
            workers += 1
            tasks.create_task(work(started))

    async with asyncio.TaskGroup() as tasks:
        add_workers()
    return succeeded


def _turns(followers: Sequence[Sequence[int]], ranks: Sequence[int]) -> list[int]:
    """The head of the longest chain goes first, since that chain decides how long all will take."""
    turns = [0] * len(followers)
    for piece in reversed(range(len(followers))):
        for follower in followers[piece]:
            turns[piece] = min(turns[piece], turns[follower] - 1)
    for piece, rank in enumerate(ranks):
        turns[piece] += rank * len(followers)
    return turns
