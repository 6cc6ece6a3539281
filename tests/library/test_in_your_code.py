"""The adapters, and the examples of in-your-code.md, today's and as released, run as written."""

import re

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from memory_strategies import Summary, as_middleware, as_runnable, from_spec
from tests.browser import ROOT
from tests.conftest import SPECS, history_of
from tests.elasticsearch_stand_in import ElasticsearchStandIn
from tests.recording_server import is_summariser
from tests.stores import empty_server


def examples_in(folder):
    page = (ROOT / folder / "in-your-code.md").read_text(encoding="utf-8")
    found = re.findall(r"```python\n(.*?)```", page, re.S)
    return [(found[0], example) for example in found]  # the others build on the first


MANUALS = ["docs", "tests/released/690be42", "tests/released/6e2356b"]
EXAMPLES = [
    pytest.param(first, example, marks=[pytest.mark.server] * ("_URL" in example))
    for first, example in dict.fromkeys(one for folder in MANUALS for one in examples_in(folder))
]


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(("first", "example"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_sends_what_its_comment_says(first, example, server, request, monkeypatch):
    for setting, kind in [("REDIS_URL", "redis"), ("MONGODB_URL", "mongodb")]:
        if setting in example:
            monkeypatch.setenv(setting, empty_server(request.config, kind).url)
    if "ELASTICSEARCH_URL" in example:
        elasticsearch = ElasticsearchStandIn()
        request.addfinalizer(elasticsearch.close)
        monkeypatch.setenv("ELASTICSEARCH_URL", elasticsearch.url)
    exec(first, names := {})
    exec(example, names)
    assert len(server.requests[-1]["messages"]) == int(re.search(r"# sends (\d+)", example)[1])


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.server
@pytest.mark.parametrize("streamed", [False, True])
def test_a_summary_outlives_the_messages_that_mongodb_returns(streamed, server, request):
    from langchain_mongodb import MongoDBChatMessageHistory

    url, llm = empty_server(request.config, "mongodb").url, ChatOpenAI(model="any")
    history = MongoDBChatMessageHistory(url, "1", history_size=2)
    request.addfinalizer(history.close)
    chat = RunnableWithMessageHistory(as_runnable(Summary(), llm) | llm, lambda id: history)
    for n in range(4):
        given = f"ask {n}", {"configurable": {"session_id": "1"}}
        list(chat.stream(*given)) if streamed else chat.invoke(*given)
    *_, last = filter(is_summariser, server.requests)
    assert [message["content"] for message in last["messages"][1:-1:2]] == [
        "ask 0",
        "ask 1",
        "ask 2",
    ]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("asynchronous", [False, True])
def test_in_an_agent_no_tool_call_is_parted_from_its_result(spec, asynchronous, run):
    sent = []

    class Scripted(FakeMessagesListChatModel):
        def bind_tools(self, tools, **options):
            return RunnableLambda(lambda prompt: sent.append(prompt) or prompt) | self

    def dose() -> str:
        """The patient's dose."""
        return "50 mg"

    replies = []
    for n in "123":
        replies += [
            AIMessage("", tool_calls=[{"name": "dose", "args": {}, "id": n}]),
            AIMessage("50"),
        ]
    notes = RunnableLambda(lambda prompt: AIMessage('{"facts": []}'))
    memory = as_middleware(from_spec(spec), notes, InMemoryStore())
    agent = create_agent(
        Scripted(responses=replies), [dose], middleware=[memory], checkpointer=InMemorySaver()
    )
    for _ in range(3):
        given = {"messages": ["Dose?"]}, {"configurable": {"thread_id": "1"}}
        state = run(agent.ainvoke(*given)) if asynchronous else agent.invoke(*given)

    assert len(state["messages"]) == 12
    assert [prompt[-1].type for prompt in sent] == ["human", "tool"] * 3
    for prompt in sent:
        asked = [call["id"] for m in prompt for call in getattr(m, "tool_calls", [])]
        assert asked == [m.tool_call_id for m in prompt if m.type == "tool"]


def test_a_summary_is_kept_between_turns_and_never_lent_to_another_talk():
    asked = []
    memory = as_runnable(
        Summary(), RunnableLambda(lambda p: asked.append(str(p)) or AIMessage("S."))
    )
    memory.invoke([*history_of(4), "?"])
    memory.invoke([*history_of(5), "?"])
    assert "ask 3" not in asked[1] and "ask 4" in asked[1]
    assert [message.content for message in memory.invoke(["Someone else"])] == ["Someone else"]
