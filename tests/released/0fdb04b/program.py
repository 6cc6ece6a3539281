"""A program written against the release. It uses every public name, and prints what it gets."""

import asyncio
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import convert_to_messages
from langgraph.store.memory import InMemoryStore
from own_strategy import Topic

import memory_strategies as ms
from demo import notebook

CHAT = [("user", "I am Ana"), ("ai", "Hi"), ("user", "2 + 5?"), ("ai", "7"), ("user", "Name?")]
FACTS = '{"facts": [{"about": "user", "key": "name", "value": "Ana"}]}'

for strategy in [
    ms.NoMemory(),
    ms.Buffer(),
    ms.Window(k=1),
    ms.Trim(max_tokens=27, allow_partial=True),
    ms.Summary(max_words=20),
    ms.SummaryBuffer(k=1, batch=1),
    ms.Retrieval(max_tokens=16),
    ms.Profile(k=0),
    ms.Checkpointer(k=1),
    Topic(),
    ms.from_spec("trim:max_tokens=3,strategy=first,count_by=messages"),
]:
    llm = FakeListChatModel(responses=[FACTS if strategy.uses_store else "Ana did a sum."])
    sent = ms.as_runnable(strategy, llm, InMemoryStore()).invoke(CHAT)
    print(strategy.spec, strategy.label, strategy.needs_model, [(m.type, m.text) for m in sent])

counter = ms.counter_for("gpt-4o")
talk = ms.Conversation(convert_to_messages(CHAT[:4]), "Name?", "Be brief.", {}, counter, "1")
print(counter.prompt(ms.Window(k=1).prompt(talk)), counter.exact, len(talk.exchanges))
print(ms.Summary().next_job(talk).purpose, ms.Retrieval().scores(talk))
agent = create_agent(
    FakeListChatModel(responses=["Ana"]), middleware=[ms.as_middleware(ms.Window())]
)
print(len(agent.invoke({"messages": CHAT})["messages"]))

experiment = notebook.load(Path(__file__).with_name("export.json"))
columns = ["turn", "pane", "memory", "answer", "prompt_tokens", "memory_tokens", "total_tokens"]
print(notebook.table(experiment)[columns].values.tolist())
print(notebook.prompts(experiment, turn=4))
columns = ["memory", "prompt_tokens", "facts_kept", "turns_not_sent", "estimated", "replies_from"]
print(notebook.sweep(experiment, "window:k=0..3")[columns].values.tolist())
print(notebook.chart(experiment, cumulative=True, language="es")[:4])
again = asyncio.run(notebook.rerun(experiment, ["buffer", "none"]))
print(notebook.table(again)["user"].tolist())
