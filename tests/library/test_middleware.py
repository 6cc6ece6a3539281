"""`as_middleware` beside LangChain's own middleware."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware, dynamic_prompt
from langchain_openai import ChatOpenAI

from memory_strategies import Pinned, Window, as_middleware
from tests.conftest import history_of


@dynamic_prompt
def replaced(request):
    return "Be kind."


@pytest.fixture(params=["invoke", "ainvoke"])
def sent(request, server, run):
    server.reply = lambda body, number: "Well."

    def sent(middleware, system="Be brief."):
        agent = create_agent(ChatOpenAI(model="any"), system_prompt=system, middleware=middleware)
        called = getattr(agent, request.param)({"messages": [*history_of(3), "Well?"]})
        if request.param == "ainvoke":
            run(called)
        return server.requests[-1]["messages"]

    return sent


@pytest.mark.parametrize("system", ["Be brief.", None])
@pytest.mark.parametrize("other", [replaced, TodoListMiddleware()])
def test_another_middleware_gets_the_system_prompt_that_it_would_alone(other, system, sent):
    alone = sent([other], system)
    for order in (1, -1):
        middleware = [as_middleware(Window(k=1)), other][::order]
        assert sent(middleware, system) == [alone[0], *alone[-3:]]


@pytest.mark.parametrize("system", ["Be brief.", None])
@pytest.mark.parametrize("other", [replaced, TodoListMiddleware()])
def test_a_memorys_note_outlasts_a_later_middleware(other, system, sent):
    pinned = as_middleware(Pinned(k=0))
    first, question = sent([pinned, as_middleware(Window(k=1)), other], system)
    assert first["role"] == "system" and str(first).count("ask 0") == 1
    assert ("Be kind." if other is replaced else "write_todos") in str(first)
    assert question["content"] == "Well?"


def test_two_memories_may_be_in_one_agent(sent):
    assert len(sent([as_middleware(Window(k=1)), as_middleware(Window(k=1))])) == 4
