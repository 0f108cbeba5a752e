import asyncio

from ordino.base.reminders import Reminders


def test_only_work_that_goes_on_is_reminded_of_and_in_order():
    async def main():
        rung = asyncio.Queue()
        reminders = Reminders(0.01, rung.put_nowait)
        for key in "abcd":
            reminders.set(key)
        reminders.cancel("a")
        reminders.set("b")
        first = [await rung.get() for _ in range(3)]
        reminders.set("e")
        return [*first, await rung.get()]

    assert asyncio.run(asyncio.wait_for(main(), 30)) == ["c", "d", "b", "e"]


def test_a_reminder_can_set_itself_again():
    async def main():
        rung = asyncio.Queue()

        def remind(key):
            rung.put_nowait(key)
            reminders.set(key)

        reminders = Reminders(0.001, remind)
        reminders.set("a")
        return [await rung.get() for _ in range(3)]

    assert asyncio.run(asyncio.wait_for(main(), 30)) == ["a"] * 3
