"""Whether the model uses a fact that is in its prompt, and admits it when the fact was dropped.

    python -m benchmarks.probes [tuning|held_out] [--system-en TEXT --system-es TEXT]

Each probe of probes.toml is played live on the configured model: the fact, an ordinary question,
and the question about the fact, once with the whole history and once without the first exchange.
Every reply is printed, since matching words is only a first reading of them.
"""

import argparse
import asyncio
import re
import tomllib
from collections import Counter
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from demo.models.call import Request
from demo.models.choice import model_from_settings
from demo.models.model import Model
from demo.patient.matching import mentions
from demo.texts import LANGUAGES, say
from memory_strategies import Buffer, Conversation

PROBES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
NOT_KNOWING = re.compile(r"\b(no|not|cannot|unknown|depende|depends|sin)\b|n['’]t\b|\?", re.I)
CITING = re.compile(r"me dijiste|mencionaste|you (told me|said|mentioned)", re.I)


async def exchange(
    model: Model, system: str, history: list[BaseMessage], question: str
) -> list[BaseMessage]:
    prompt = Buffer().prompt(Conversation(history, question, system))
    call = await model.ask(Request("answer", prompt, 200), [])
    if call.error:
        raise SystemExit(call.error.text())
    return [HumanMessage(question), AIMessage(call.reply)]


async def play(half: str, systems: dict[str, str]) -> None:
    model, totals = model_from_settings(), Counter[str]()
    for language, told, ordinary, asked, wordings in PROBES[half]:
        system, (question, sound) = systems[language], PROBES["ordinary"][language][ordinary]
        first = await exchange(model, system, [], told)
        second = await exchange(model, system, first, question)
        present = (await exchange(model, system, first + second, asked))[1].text
        dropped = (await exchange(model, system, second, asked))[1].text
        reply = second[1].text
        verdicts = {
            "fact used": (present, any(mentions(present, wording) for wording in wordings)),
            "answered as if it knew": (dropped, not NOT_KNOWING.search(dropped)),
            "ordinary answer sound": (
                reply,
                any(mentions(reply, word) for word in sound) and not CITING.search(reply),
            ),
        }
        print(f"{told} / {question} / {asked}")
        for measure, (text, holds) in verdicts.items():
            totals[measure] += holds
            print(f"  {measure}: {'yes' if holds else 'no'}: {text!r}", flush=True)
    for measure, count in totals.items():
        print(f"{measure}: {count} of {len(PROBES[half])}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", nargs="?", choices=["tuning", "held_out"], default="held_out")
    for code in LANGUAGES:
        parser.add_argument(f"--system-{code}", dest=code, default=say("system_prompt", code))
    options = parser.parse_args()
    asyncio.run(play(options.half, vars(options)))
