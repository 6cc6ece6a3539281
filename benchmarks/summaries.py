"""What the summary keeps and invents, over the scripts of summaries.toml, on the configured model.

    python -m benchmarks.summaries

Every summary is printed, since an invention that no script foresaw has to be seen by reading.
"""

import asyncio
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage

from demo.models.call import Request
from demo.models.choice import model_from_settings
from demo.patient.matching import mentions
from demo.texts import say
from memory_strategies import Conversation, Summary

SCRIPTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["script"]


async def main() -> None:
    model, memory, totals = model_from_settings(), Summary(), Counter[str]()
    for script in SCRIPTS:
        talk = Conversation([], script["ask"], say("system_prompt", script["language"]))
        for said, reply in script["chat"]:
            talk = replace(talk, history=[*talk.history, HumanMessage(said), AIMessage(reply)])
            while job := memory.next_job(talk):
                call = await model.ask(Request(job.purpose, job.messages, job.max_tokens), [])
                if call.error:
                    raise SystemExit(call.error.text())
                talk = replace(talk, notes=job.notes_from(call.reply, call.cut))
                totals["tokens read"] += call.prompt_tokens - call.cached_tokens
                totals["tokens written"] += call.reply_tokens
        summary = talk.notes["summary"]
        answer = (await model.ask(Request("answer", memory.prompt(talk), 200), [])).reply
        lost = [fact[0] for fact in script["kept"] if not any(mentions(summary, w) for w in fact)]
        invented = [words for words in script.get("absent", []) if mentions(summary, words)]
        totals["facts"] += len(script["kept"])
        totals["facts kept"] += len(script["kept"]) - len(lost)
        totals["foreseen inventions"] += len(invented)
        totals["right answers"] += any(mentions(answer, words) for words in script["answer"])
        print(f"{summary!r}\n  lost: {lost}; invented: {invented}")
        print(f"  {script['ask']} {answer!r}", flush=True)
    print(f"{len(SCRIPTS)} scripts:", dict(totals))


if __name__ == "__main__":
    asyncio.run(main())
