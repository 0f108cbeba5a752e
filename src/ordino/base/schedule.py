"""Runs pieces of work concurrently, each after all that it waits for."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Sequence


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
    missing = [0] * len(followers)
    chain = [0] * len(followers)
    for piece in reversed(range(len(followers))):
        for follower in followers[piece]:
            missing[follower] += 1
            chain[piece] = max(chain[piece], chain[follower] + 1)
    # The head of the longest chain goes first, since that chain decides how long all will take.
    for piece, rank in enumerate(ranks):
        chain[piece] -= rank * len(followers)
    ready = sorted((-chain[piece], piece) for piece, count in enumerate(missing) if not count)
    succeeded: set[int] = set()
    running = 0

    def finish(piece: int) -> None:
        succeeded.add(piece)
        for follower in followers[piece]:
            missing[follower] -= 1
            if not missing[follower]:
                heapq.heappush(ready, (-chain[follower], follower))

    async def see_through(piece: int, outcome: Awaitable[bool]) -> None:
        nonlocal running
        if await outcome:
            finish(piece)
        running -= 1
        dispatch()

    def dispatch() -> None:
        nonlocal running
        while ready and running < limit and not stop.is_set():
            _, piece = heapq.heappop(ready)
            outcome = start(piece)
            if outcome is True:
                finish(piece)
            elif outcome is not False:
                running += 1
                tasks.create_task(see_through(piece, outcome))

    async with asyncio.TaskGroup() as tasks:
        dispatch()
    return succeeded
