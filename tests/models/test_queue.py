"""The order of the embedded engine's work, with no engine."""

import asyncio

from demo.models.local.queue import Queue, Rank, Ticket
from tests.waiting import until


class Bench:
    def __init__(self):
        self.queue, self.served = Queue(), []

    def start(self, name, unread=0, steps=1, times=1, rank=Rank.ANSWER, awaited=lambda: True):
        """The first letter of `name` is the visitor."""

        async def work():
            for _ in range(times):
                ticket = Ticket(rank, name[0], awaited, lambda: unread)
                async with self.queue.engine_for(ticket):
                    for step in range(steps):
                        if step:
                            await self.queue.give_way(ticket)
                        self.served.append(name)
                        await asyncio.sleep(0.01)

        return asyncio.create_task(work())


def test_visitors_take_turns_and_know_their_place(run):
    async def class_():
        work = [bench.start("a", times=3), *map(bench.start, "bcbd")]
        await asyncio.sleep(0)
        places = [bench.queue.place(visitor) for visitor in "abcd"]
        work[-1].cancel()
        await asyncio.wait(work)
        return places

    bench = Bench()
    assert run(class_()) == [0, 1, 2, 3]
    assert "".join(bench.served) == "abbcaa"


def test_the_pane_with_least_to_read_is_first_and_a_summary_follows_the_answers(run):
    async def turn():
        await asyncio.gather(
            bench.start("a summary", rank=Rank.MEMORY_UPDATE),
            bench.start("a trim", unread=300),
            bench.start("a buffer", unread=12),
            bench.start("a window", unread=90),
        )

    bench = Bench()
    run(turn())
    assert bench.served == ["a buffer", "a window", "a trim", "a summary"]


def test_work_that_nobody_awaits_gives_way_to_anyone(run):
    async def pause():
        ahead = bench.start("reading", rank=Rank.READ_AHEAD, awaited=lambda: False)
        summary = bench.start(
            "a summary", steps=100, rank=Rank.MEMORY_UPDATE, awaited=lambda: False
        )
        await until(lambda: bench.served)
        await asyncio.gather(ahead, summary, bench.start("b"))

    bench = Bench()
    run(pause())
    assert bench.served.index("b") < 50 and bench.served[-2:] == ["a summary", "reading"]
    assert bench.served.count("a summary") == 100


def test_a_summary_that_its_visitor_awaits_is_not_starved_by_a_busy_class(run):
    async def class_():
        await asyncio.gather(
            bench.start("b", times=4),
            bench.start(
                "a summary", steps=3, rank=Rank.MEMORY_UPDATE, awaited=lambda: bool(bench.served)
            ),
        )

    bench = Bench()
    run(class_())
    assert [name[0] for name in bench.served] == list("baaabbb")
