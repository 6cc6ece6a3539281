"""The wait from Send to the last pane's reply, as the course does it and through the lab.

    python -m benchmarks.wait [--turns 12] [--pause 30] [--model HUB_ID_OR_GGUF]

Each play runs in a process of its own, one after another, so that none finds another's cache.
"""

import argparse
import asyncio
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest.mock import patch

import httpx
import psutil
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, trim_messages

from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.patient_memory import load_patient
from demo.models.call import Request
from demo.models.local.embedded import DEFAULT, EmbeddedModel
from demo.models.local.engine import template_for, usable_cores
from demo.models.local.templates import TEMPLATES, fill_template
from demo.models.local.weights import find_gguf
from demo.texts import say
from memory_strategies import Trim, counter_for
from memory_strategies.tokens import role_of

SYSTEM = say("system_prompt", "es")
REPLY_LIMIT = 120
PATIENT = {
    "report": "Marta Quiroga, 58 años, alérgica a la penicilina. Tiene fiebre de 38,5 °C y tos con "
    "flema desde hace 4 días. Toma losartán 50 mg al día. Próxima cita: 12 de marzo.",
    "summary": "Marta Quiroga, 58, allergic to penicillin, has had fever and a cough for 4 days.",
    "plan": "1. Check the temperature.\n2. Honey and lemon for the cough.\n3. Fluids and rest.",
    "recommendation": "Beba líquidos y descanse. Si la fiebre persiste, consulte al médico.",
    "language": "es",
}
QUESTIONS = [
    "¿Qué síntomas tiene la paciente?",
    "¿Qué puede tomar para la tos?",
    "¿Cuánta agua debe beber?",
    "¿A qué tiene alergia?",
    "¿Puede salir a caminar?",
    "¿Qué medicamento toma a diario?",
    "¿Cuándo es su próxima cita?",
    "¿Qué fiebre sería preocupante?",
    "¿Debe usar mascarilla en casa?",
    "¿Le conviene un humidificador?",
    "¿Cuántos años tiene?",
    "¿Qué antibiótico debe evitar?",
]


def as_the_course_does(source: str, turns: int) -> dict[str, Any]:
    import xllamacpp
    from langchain_classic import memory as classic
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    warnings.simplefilter("ignore")
    params = xllamacpp.CommonParams()  # defaults, but for the template, the threads and the log
    path = find_gguf(source, lambda stage, share: None)
    if template := template_for(path):
        params.chat_template = TEMPLATES[template]
    params.model.path, params.verbosity = str(path), 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = usable_cores()
    server = xllamacpp.Server(params)
    address = server.listening_address
    llm = ChatOpenAI(
        base_url=f"{address}/v1",
        api_key=SecretStr("none"),
        temperature=0,
        max_completion_tokens=REPLY_LIMIT,
    )
    http = httpx.Client(base_url=address, trust_env=False)

    def count(messages: list[BaseMessage]) -> int:
        text = fill_template(template or "chatml", [(role_of(m), m.text) for m in messages])
        return len(http.post("/tokenize", json={"content": text}).json()["tokens"])

    memories = [
        classic.ConversationBufferMemory(return_messages=True),
        classic.ConversationBufferWindowMemory(k=2, return_messages=True),
        classic.ConversationSummaryMemory(llm=llm, return_messages=True),
        to_trim := classic.ConversationBufferMemory(return_messages=True),
    ]
    loaded = Experiment()
    load_patient(loaded, PATIENT, False, counter_for())
    told, results = loaded.panes[0].history
    for memory in memories:
        memory.save_context({"input": told.content}, {"output": results.content})

    llm.callbacks = [usage := UsageMetadataCallbackHandler()]
    waits = []
    for question in QUESTIONS[:turns]:
        started = time.perf_counter()
        for memory in memories:
            history = memory.load_memory_variables({})["history"]
            prompt = [SystemMessage(SYSTEM), *history, HumanMessage(question)]
            if memory is to_trim:
                options: dict[str, Any] = {"include_system": True, "start_on": "human"}
                prompt = trim_messages(
                    prompt, max_tokens=Trim().max_tokens, token_counter=count, **options
                )
            memory.save_context({"input": question}, {"output": llm.invoke(prompt).text})
        waits.append(time.perf_counter() - started)
    [total] = usage.usage_metadata.values()
    read = total["input_tokens"] - total["input_token_details"]["cache_read"]
    return {"waits": waits, "tokens read": read, "tokens written": total["output_tokens"]}


async def play_in_the_lab(source: str, turns: int, pause: float) -> dict[str, Any]:
    model = EmbeddedModel(source)
    await model.ready()
    chat = Chat(Experiment(), model)
    chat.experiment.change(system=SYSTEM, reply_limit=REPLY_LIMIT)
    load_patient(chat.experiment, PATIENT, False, model.counter)
    with patch.object(model, "read_ahead"):  # the course's first summary is not timed either
        chat.prepare()
        await chat.settle()
    chat.prepare()

    waits = []
    for question in QUESTIONS[:turns]:
        await asyncio.sleep(pause)
        started = time.perf_counter()
        await chat.send(question)
        waits.append(time.perf_counter() - started)
    chat.abandon()
    await chat.settle()
    model.read_ahead({})

    answers = [answer for turn in chat.experiment.turns for answer in turn.answers]
    sent = [answer.call for answer in answers if answer.call and not answer.call.shared]
    last = chat.experiment.turns[-1].turn  # the summary after it was abandoned
    upkeep = [c for u in chat.experiment.updates[1:] if u.after_turn != last for c in u.calls]
    questions = sum(call.messages[-1].tokens + model.counter.primer for call in sent)
    replies = sum(call.reply_tokens for call in sent)
    resident, ahead = psutil.Process().memory_info().rss, model.engine.tokens_read_ahead
    read_rate, write_rate = await rates(model)
    return {
        "waits": waits,
        "calls sent for the panes": len(sent),
        "tokens read ahead": ahead,
        "tokens read after Send": sum(call.prompt_tokens - call.cached_tokens for call in sent),
        "of those, questions": questions,
        "tokens of replies": replies,
        "tokens that the summariser read": sum(c.prompt_tokens - c.cached_tokens for c in upkeep),
        "tokens that it wrote": sum(call.reply_tokens for call in upkeep),
        "tokens a second, reading and writing": f"{read_rate:.1f} and {write_rate:.1f}",
        "floor in seconds, for questions and replies": round(
            questions / read_rate + replies / write_rate
        ),
        "resident GB": round(resident / 1e9, 2),
    }


async def rates(model: EmbeddedModel) -> tuple[float, float]:
    """Tokens a second when reading a prompt, and when writing four replies at once."""
    await model.ask(Request("rate", [HumanMessage("Hi")], 1), [])  # waits out any earlier work
    read = await model.ask(Request("rate", [HumanMessage(" ".join(QUESTIONS))], 1), [])
    topics = ["rivers", "bread", "chess", "rain"]
    prompts: list[list[BaseMessage]] = [[HumanMessage(f"Write an essay on {t}.")] for t in topics]
    for length in (1, 20):  # the first time, the prompts are read
        requests = [Request("rate", p, length, slot=slot) for slot, p in enumerate(prompts)]
        written = await asyncio.gather(*(model.ask(request, []) for request in requests))
    return (
        (read.prompt_tokens - read.cached_tokens) / read.seconds,
        sum(call.reply_tokens for call in written) / max(call.seconds for call in written),
    )


def through_the_lab(source: str, turns: int, pause: float) -> dict[str, Any]:
    return asyncio.run(play_in_the_lab(source, turns, pause))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=len(QUESTIONS))
    parser.add_argument("--pause", type=float, default=30)
    parser.add_argument("--model", default=DEFAULT)
    options = parser.parse_args()
    plays: dict[str, tuple[Any, ...]] = {
        # The course does nothing between turns, so a pause does not change its wait.
        "course": (as_the_course_does, options.model, options.turns),
        "lab, with pauses": (through_the_lab, options.model, options.turns, options.pause),
        "lab, no pause": (through_the_lab, options.model, options.turns, 0),
    }
    baseline = 0.0
    for name, play in plays.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            result = pool.submit(*play).result()
        waits = result.pop("waits")
        baseline = baseline or sum(waits)
        print(f"{name}: {sum(waits):.0f} s, {baseline / sum(waits):.2f} times shorter", flush=True)
        print("  by turn:", *map(round, waits), flush=True)
        for measure, value in result.items():
            print(f"  {measure}: {value}", flush=True)


if __name__ == "__main__":
    main()
