"""The waits that people really have: a far cloud, a cold runner and a whole estate."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import workloads
from timing import COMMANDS, init, initialized, race, seconds, written

LATENCY_SECONDS = 0.15
NO_OP = COMMANDS["no-op plan"]


@contextmanager
def _slow_way_to(url: str) -> Iterator[str]:
    """Another URL for a server on loopback, whose requests each arrive late."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with closing(sink), suppress(ConnectionError):
            while data := await source.read(1 << 16):
                await asyncio.sleep(LATENCY_SECONDS * data.startswith(b"POST "))
                sink.write(data)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(server.close)


def far(engines: list[str], rounds: int) -> None:
    with (
        initialized("ordino", workloads.role_chain(40)) as folder,
        _slow_way_to(os.environ["AWS_ENDPOINT_URL"]) as url,
    ):

        def timed(engine: str) -> float:
            seconds(engine, folder, *init())
            return seconds(engine, folder, *NO_OP, AWS_ENDPOINT_URL=url)

        seconds("ordino", folder, *COMMANDS["apply"])
        race("far", engines, rounds, timed)


def cold_seconds(engine: str, folder: Path) -> float:
    cache = str(folder / ".cache")
    return sum(seconds(engine, folder, *c, XDG_CACHE_HOME=cache) for c in (init(), ["plan"]))


def cold(engines: list[str], rounds: int) -> None:
    def timed(engine: str) -> float:
        with written(workloads.roles(10)) as folder:
            return cold_seconds(engine, folder)

    race("cold", engines, rounds, timed)


def estate(engines: list[str], rounds: int) -> None:
    """The other engines plan two roots at a time."""
    with written(workloads.estate(20)) as folder:
        roots = list(folder.iterdir())

        def timed(engine: str) -> float:
            if engine == "ordino":
                return seconds(engine, folder, *NO_OP, "-recursive")
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda root: seconds(engine, root, *init()), roots))
                start = time.perf_counter()
                list(pool.map(lambda root: seconds(engine, root, *NO_OP), roots))
            return time.perf_counter() - start

        seconds("ordino", folder, *init(), "-recursive")
        seconds("ordino", folder, *COMMANDS["apply"], "-recursive")
        race("estate", engines, rounds, timed)
