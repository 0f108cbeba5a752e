import asyncio

import pytest
from support import tools

from ordino._addresses import ProviderSource
from ordino._providers import relay
from ordino._providers.relay import Relay


class Line:
    """A connection that notes its calls. `Slow` ends when `release` is set."""

    def __init__(self, lines):
        self.calls, self.running, self.is_closed = [], 0, False
        self.release = asyncio.Event()
        self._lines = lines
        lines.append(self)

    async def call(self, call, *, optional=False, **fields):
        assert not self.is_closed and not any(x.running for x in self._lines if x is not self)
        self.calls.append((call, fields))
        self.running += 1
        await (self.release.wait() if call == "Slow" else asyncio.sleep(0.001))
        self.running -= 1

    def raise_errors(self, reply, summary):
        pass

    async def stop(self):
        pass

    async def close(self):
        assert not self.running
        self.is_closed = True


@pytest.fixture(autouse=True)
def short_lives(monkeypatch):
    monkeypatch.setattr(relay, "CALLS_PER_PROCESS", 10)


def lines_after(story):
    lines = []

    async def start():
        return Line(lines)

    async def main():
        line = Relay(await start(), start)
        await line.call("ConfigureProvider", version="1")
        await story(line, lines)

    asyncio.run(main())
    return lines


async def read(line, times):
    for _ in range(times):
        await line.call("Read")


def test_each_process_is_configured_and_serves_alone():
    lines = lines_after(lambda line, _: asyncio.gather(*(read(line, 10) for _ in range(4))))
    assert [line.is_closed for line in lines] == [True] * 4 + [False]
    assert all(line.calls[0] == ("ConfigureProvider", {"version": "1"}) for line in lines)
    assert sum(len(line.calls) - 1 for line in lines) == 40


def test_a_long_call_keeps_its_process_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_SECONDS", 0.01)

    async def story(line, lines):
        slow = asyncio.create_task(line.call("Slow"))
        await read(line, 30)
        lines[0].release.set()
        await slow

    assert len(lines_after(story)) == 1


@pytest.mark.parametrize(
    "event", [lambda line: line.call("OpenEphemeralResource"), lambda line: line.stop()]
)
def test_a_process_that_holds_something_stays(event):
    async def story(line, _):
        await event(line)
        await read(line, 30)

    assert len(lines_after(story)) == 1


@pytest.mark.tools
def test_a_real_provider_goes_on_in_its_next_process(folder, monkeypatch):
    source = ProviderSource("registry.opentofu.org", "hashicorp", "null")
    folder.install({source: []}, tools.mirror())

    async def story(providers):
        provider = await providers.start(source)
        await provider.configure(provider.schema.configuration.empty_value())
        made = [await folder.create(provider, "null_resource") for _ in range(12)]
        return made, len(providers._launchers[source]._processes)

    made, processes = folder.run(story)
    assert len({each.object.value.entries["id"].data for each in made}) == 12
    assert processes == 3
