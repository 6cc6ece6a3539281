"""Sixty students vote within five seconds and submit within ten, against one student alone.

python -m benchmarks.live_class
"""

import asyncio
import random
import re
import secrets
import time
from statistics import median, quantiles

import httpx

from benchmarks.page import running
from tests.browser import NO_MODEL, action, handlers_of

STUDENTS, VOTE_SECONDS, SUBMIT_SECONDS = 60, 5, 10


class Browser:
    """It keeps the page's stream open, as a phone in a class does."""

    def __init__(self, url: str, handlers: dict[str, int]) -> None:
        self.http = httpx.AsyncClient(
            base_url=f"{url}/gradio_api", timeout=None, trust_env=False, verify=False
        )
        self.handlers, self.session = handlers, secrets.token_hex(6)
        self.identity, self.heard = f"en:{secrets.token_hex(16)}", ""
        self.news, self.stream = asyncio.Event(), asyncio.create_task(asyncio.sleep(0))

    async def listen(self) -> None:
        async with self.http.stream(
            "GET", "/queue/data", params={"session_hash": self.session}
        ) as stream:
            async for line in stream.aiter_lines():
                self.heard += line
                self.news.set()

    async def sees(self, words: str) -> None:
        async with asyncio.timeout(60):
            while words not in self.heard:
                self.news.clear()
                await self.news.wait()

    async def click(self, action_name: str, until: str, **values: str) -> float:
        body = action(action_name, self.identity, self.session, self.handlers, **values)
        body["event_data"] |= {"listens": True, "address": "http://lab.example/"}
        self.heard, started = "", time.perf_counter()
        (await self.http.post("/queue/join", json=body)).raise_for_status()
        if self.stream.done():
            self.stream = asyncio.create_task(self.listen())
        await self.sees(until)
        return time.perf_counter() - started


async def vote(student: Browser, ballot: str, delay: float) -> list[float]:
    await student.sees(f'data-ballot=\\\\\\"{ballot}')
    await asyncio.sleep(delay)
    ticking = await student.click("tick", "☑", ballot=ballot, value="0")
    return [ticking, await student.click("vote", "is counted", ballot=ballot)]


async def submit(student: Browser, number: int, delay: float) -> list[float]:
    """Every try is new to the lab, so none is answered from its cache."""
    await student.sees("Keep the facts")
    await asyncio.sleep(delay)
    word, challenge = secrets.token_hex(4), str(number)
    trying = await student.click(
        "try_rule", word, challenge=challenge, setting="words", value=f"INR {word}"
    )
    return [trying, await student.click("submit_rules", "Submitted", challenge=challenge)]


async def hold_a_class(url: str, size: int, rounds: int) -> tuple[list[float], float]:
    """Every click's seconds, and the longest that the projector lagged behind the last answer."""
    handlers, chance = handlers_of(url), random.Random(1)
    clicks, lags = list[float](), list[float]()
    teacher, *students = [Browser(url, handlers) for _ in range(size + 1)]
    await teacher.click("go_to", "Open a class", section="class")
    await teacher.stream
    await teacher.click("open_class", "class-code")
    code = re.findall(r"class-code\W+(\w+)", teacher.heard)[0]
    for number, student in enumerate(students):
        await student.click("go_to", "Join a class", section="class")
        await student.stream
        await student.click("join_class", "You are in", code=code, nickname=f"Student {number}")

    async def everyone(doing: list, shows: str) -> None:
        clicks.extend(seconds for both in await asyncio.gather(*doing) for seconds in both)
        ended = time.perf_counter()
        await teacher.sees(f"{size} of {size} have {shows}")
        lags.append(time.perf_counter() - ended)

    for number in range(1, rounds + 1):
        await teacher.click("open_lesson", "Ask the class", name="allergy")
        await teacher.click("open_vote", "have answered")
        delays = [chance.uniform(0, VOTE_SECONDS * size / STUDENTS) for _ in students]
        await everyone(
            [vote(s, f"{number}.1", d) for s, d in zip(students, delays, strict=True)], "answered"
        )
        await teacher.click("close_vote", "Reveal", ballot=f"{number}.1")
        await teacher.click("reveal", "Right: ", ballot=f"{number}.1")
        await teacher.click("go_to", "class-code" if number == 1 else "lab-header", section="class")
        await teacher.click("set_challenge", "0 of", chat="anticoagulant", budget="500")
        await everyone(
            [submit(s, number, 2 * d) for s, d in zip(students, delays, strict=True)], "submitted"
        )
    await teacher.click("download_register", "facts_kept")
    assert teacher.heard.count("prediction") == teacher.heard.count("rules:") == size * rounds
    for browser in [teacher, *students]:
        browser.stream.cancel()
        await browser.http.aclose()
    return clicks, max(lags)


def main() -> None:
    with running(**NO_MODEL) as lab:
        time.sleep(30)  # it scores its chats after starting
        lone, _ = asyncio.run(hold_a_class(lab.url, 1, rounds=15))
        crowd, lag = asyncio.run(hold_a_class(lab.url, STUDENTS, rounds=2))
    alone, together = (quantiles(clicks, n=20)[-1] for clicks in (lone, crowd))
    print(f"95th percentile: {together * 1000:.0f} ms against {alone * 1000:.0f} ms")
    print(f"ratio {together / alone:.2f}")
    print(f"median: {median(crowd) * 1000:.0f} ms against {median(lone) * 1000:.0f} ms")
    print(f"no answer was lost, and the projector had the last {lag:.2f} s after its sender did")


if __name__ == "__main__":
    main()
