"""The baseline: the course's four memories, one after another, on a stock llama.cpp."""

import warnings
from typing import Any

import httpx
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, trim_messages

from benchmarks.slices import clock
from demo.lab.experiment import Experiment
from demo.models.local.engine import template_for, usable_cores
from demo.models.local.templates import TEMPLATES, fill_template
from demo.models.local.weights import find_gguf
from memory_strategies import Trim
from memory_strategies.tokens import role_of


def play_as_the_course_does(
    source: str, loaded: Experiment, questions: list[str]
) -> dict[str, Any]:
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
        max_completion_tokens=loaded.settings.reply_limit,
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
    told, results = loaded.panes[0].history
    for memory in memories:
        memory.save_context({"input": told.text}, {"output": results.text})

    llm.callbacks = [usage := UsageMetadataCallbackHandler()]
    waits = []
    for question in questions:
        started = clock()
        for memory in memories:
            history = memory.load_memory_variables({})["history"]
            prompt = [SystemMessage(loaded.system), *history, HumanMessage(question)]
            if memory is to_trim:
                options: dict[str, Any] = {"include_system": True, "start_on": "human"}
                prompt = trim_messages(
                    prompt, max_tokens=Trim().max_tokens, token_counter=count, **options
                )
            memory.save_context({"input": question}, {"output": llm.invoke(prompt).text})
        waits.append(clock() - started)
    [total] = usage.usage_metadata.values()
    read = total["input_tokens"] - total["input_token_details"]["cache_read"]
    return {"waits": waits, "read": read, "written": total["output_tokens"]}
