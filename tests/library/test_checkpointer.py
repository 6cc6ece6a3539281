"""A checkpointer with the caller's saver remembers by thread_id."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from memory_strategies import Checkpointer, Conversation, as_runnable
from tests.conftest import history_of

A = {"configurable": {"thread_id": "a"}}


@pytest.fixture(params=["memory", "sqlite"])
def saver(request):
    """Gives the saver. SQLite's is opened anew each time, as by another run of the program."""
    in_memory = InMemorySaver()
    with ExitStack() as stack:

        def from_the_file():
            connection = sqlite3.connect("chats.db", check_same_thread=False)
            return SqliteSaver(stack.enter_context(closing(connection)))

        yield from_the_file if request.param == "sqlite" else lambda: in_memory


def thread(name):
    return {"configurable": {"thread_id": name}}


def texts(messages):
    return [message.content for message in messages]


def test_the_graph_is_a_chatbot_that_needs_only_the_new_message(saver):
    sent = []
    llm = RunnableLambda(lambda p: sent.append(texts(p)) or AIMessage(f"r{len(sent)}", id="same"))
    for name, text in [("a", "one"), ("a", "two"), ("b", "other"), ("a", "three")]:
        chatbot = Checkpointer(k=1).graph(llm, saver(), system="S")
        state = chatbot.invoke({"messages": [("user", text)]}, thread(name))
    assert sent[1:] == [["S", "one", "r1", "two"], ["S", "other"], ["S", "two", "r2", "three"]]
    assert texts(state["messages"]) == ["one", "r1", "two", "r2", "three", "r4"]


def test_a_prompt_takes_what_its_thread_saved(saver):
    def prompt(name, question, *history):
        talk = Conversation(history, question, thread_id=name, saver=saver())
        return texts(Checkpointer(k=5).prompt(talk))

    prompt("a", "I'm Ana")
    assert prompt("a", "Who am I?") == ["I'm Ana", "Who am I?"]
    assert prompt("b", "Who am I?") == ["Who am I?"]
    assert prompt("b", "And?", AIMessage("No idea")) == ["Who am I?", "No idea", "And?"]
    whole = HumanMessage("Who am I?"), AIMessage("No idea")
    assert prompt("b", "And?", *whole) == ["Who am I?", "No idea", "And?"]
    latest = HumanMessage("And?"), AIMessage("No idea")
    assert prompt("b", "So?", *latest) == ["Who am I?", "No idea", "And?", "No idea", "So?"]


def test_the_step_takes_a_saver_as_it_takes_a_store(saver):
    def step(name, *messages):
        return texts(as_runnable(Checkpointer(), saver=saver()).invoke(messages, thread(name)))

    step("a", "I'm Ana")
    assert step("a", AIMessage("Hi"), "Who am I?") == ["I'm Ana", "Hi", "Who am I?"]
    assert step("b", "Who am I?") == ["Who am I?"]


def test_with_no_saver_nothing_is_kept_and_repeated_ids_lose_nothing():
    history = [HumanMessage("a"), AIMessage("1", id="x"), HumanMessage("b"), AIMessage("2", id="x")]
    assert Checkpointer(k=2).select(Conversation(history, "c")) == history
    assert Checkpointer(k=0).select(Conversation(history, "c")) == []
    assert Checkpointer(k=2).select(Conversation([], "d")) == []


@pytest.fixture
def step(saver):
    return lambda *given: texts(as_runnable(Checkpointer(k=9), saver=saver()).invoke(given, A))


def stored(saver):
    return texts(Checkpointer().graph(saver=saver()).get_state(A).values["messages"])


def test_an_earlier_part_is_followed_and_the_later_turns_stay_saved(saver, step):
    step(*history_of(3), "Last")
    before = stored(saver)
    assert step(*history_of(1), "Other") == ["ask 0", "reply 0", "Other"]
    assert stored(saver) == [*before, "Other"]
    assert step(AIMessage("Yes"), "And?") == ["ask 0", "reply 0", "Other", "Yes", "And?"]
    assert step(*history_of(3), "Last") == before and len(stored(saver)) == len(before) + 3


@pytest.mark.parametrize("greeting", [[], [AIMessage("Welcome")]])
@pytest.mark.parametrize("place", range(6))
def test_an_edited_message_is_sent_in_one_version_and_both_stay_saved(greeting, place, saver, step):
    step(*greeting, *(history := history_of(3)), "Last")
    before = stored(saver)
    history[place] = history[place].model_copy(update={"content": "Edited"})
    assert step(*greeting, *history, "Last") == texts([*greeting, *history]) + ["Last"]
    assert stored(saver)[: len(before)] == before and "Edited" in stored(saver)


def test_a_saver_is_refused_without_a_thread_id(saver):
    with pytest.raises(ValueError, match="needs a thread_id"):
        as_runnable(Checkpointer(), saver=saver()).invoke("I'm Ana")
    with pytest.raises(ValueError, match="needs a thread_id"):
        Checkpointer().prompt(Conversation([], "I'm Ana", saver=saver()))
