"""When a silent call is given up, on a clock that the test moves."""

import asyncio
import selectors

import pytest

from demo.models.patience import Patience

TIMEOUT = 60


@pytest.fixture
def run():
    """An event loop whose clock jumps to its next timer."""

    class Jumping(selectors.DefaultSelector):
        now = 0.0

        def select(self, timeout=None):
            self.now += timeout or 0
            return super().select(0)

    loop = asyncio.SelectorEventLoop(selector := Jumping())
    loop.time = lambda: selector.now
    yield loop.run_until_complete
    loop.close()


async def call(patience, sent_at, first_text_at, ends_at):
    """When it was given up, or None. Its text comes every second."""
    now = asyncio.get_running_loop().time
    await asyncio.sleep(sent_at)
    try:
        async with patience.lasting(TIMEOUT) as heard:
            await asyncio.sleep(first_text_at - sent_at)
            while now() < ends_at:
                heard()
                await asyncio.sleep(1)
    except TimeoutError:
        return now()
    return None


async def together(*calls):
    patience = Patience()
    return await asyncio.gather(*(call(patience, *one) for one in calls))


def test_a_lost_call_fails_while_a_class_goes_on_chatting(run):
    chatting = [(at, at + 1, at + 10) for at in range(1, 1000, 5)]
    lost, *others = run(together((0, 10_000, 10_001), *chatting))
    assert TIMEOUT < lost < 2.5 * TIMEOUT and set(others) == {None}


@pytest.mark.parametrize("order", [1, -1])
def test_a_long_queue_drains(order, run):
    served = [(50 * place + 30, 50 * place + 60) for place in range(20)]
    assert set(run(together(*((n, *times) for n, times in enumerate(served[::order]))))) == {None}
