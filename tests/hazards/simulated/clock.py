"""An event loop whose clock skips ahead, so that races are decided by latencies alone."""

import asyncio
import selectors


class _Selector(selectors.DefaultSelector):
    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.processes = []

    def select(self, timeout=None):
        # The clock stands still for a provisioner, or the machine's load would decide a race.
        if timeout and all(each.is_closing() for each in self.processes):
            if ready := super().select(0):
                return ready
            self.now += timeout
            return []
        return super().select(timeout)


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Selector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now

    async def subprocess_exec(self, *arguments, **options):
        transport, protocol = await super().subprocess_exec(*arguments, **options)
        self._clock.processes.append(transport)
        return transport, protocol
