"""Runs an ordino command here, then repeats only its provider calls, and prints their seconds.

    python scripts/provider_floor.py apply -auto-approve

The same bytes go to fresh processes, ten calls at a time. So the provider must manage nothing real.
Nothing is evaluated, checked, stored or printed, and no call waits for the one that it depends on.
"""

import asyncio
import os
import sys
import time
from pathlib import Path

from ordino.base.addresses import ProviderSource
from ordino.base.root import Root
from ordino.cli.entry import main
from ordino.external.providers.channel import OK, Channel
from ordino.external.providers.connection import Connection
from ordino.external.providers.process import PluginProcess
from ordino.external.providers.protocol.methods import Method, ReplyT, RequestT

Calls = list[tuple[str, bytes]]
PARALLELISM = 10


def record() -> dict[PluginProcess, Calls]:
    recorded: dict[PluginProcess, Calls] = {}
    call = Connection.call

    async def noting(
        connection: Connection, method: Method[RequestT, ReplyT], request: RequestT, **options: bool
    ) -> ReplyT:
        calls = recorded.setdefault(connection.process, [])
        calls.append((method.routes[connection.protocol], request.SerializeToString()))
        return await call(connection, method, request, **options)

    Connection.call = noting
    try:
        main()
    except SystemExit as ending:
        if ending.code:
            raise
    return recorded


async def replay(source: ProviderSource, executable: Path, calls: Calls) -> None:
    process = PluginProcess(Root(Path(), os.environ), source, executable)
    await process.spawn()
    handshake = await process.handshake()
    channel = await Channel.open(handshake.family, handshake.address)
    set_up = next((n + 1 for n, (route, _) in enumerate(calls) if "/Configure" in route), 0)
    for call in calls[:set_up]:
        await channel.call(*call)
    waiting = iter(calls[set_up:])

    async def work() -> None:
        for call in waiting:
            reply = await channel.call(*call)
            assert reply.status == OK, reply.detail

    try:
        await asyncio.gather(*(work() for _ in range(PARALLELISM)))
    finally:
        channel.close()
        await process.kill()


if __name__ == "__main__":
    processes = record()
    start = time.perf_counter()
    for each, its_calls in processes.items():
        asyncio.run(replay(each.source, each._executable, its_calls))
    print(time.perf_counter() - start, file=sys.stderr)
