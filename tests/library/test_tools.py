"""Tool calls and results, in LangChain's form and in Anthropic's."""

import json
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.store.memory import InMemoryStore

from demo.lab.prompts import build_prompt
from memory_strategies import (
    ClearTools,
    Conversation,
    Window,
    as_middleware,
    as_runnable,
    counter_for,
    from_spec,
)
from memory_strategies.messages import in_words
from memory_strategies.registry import strategies
from memory_strategies.strategy import declared_settings
from tests.conftest import BUILT_IN

count = counter_for("gpt-4o")
PICTURE = {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo" * 900}


def as_langchain(results, text=""):
    """A call and its results, which are given by their ids."""
    calls = [{"name": "page", "args": {"n": id_}, "id": id_} for id_ in results]
    answers = [ToolMessage(result, tool_call_id=id_) for id_, result in results.items()]
    return [AIMessage(text, tool_calls=calls), *answers]


def as_anthropic(results, text=""):
    uses = [{"type": "tool_use", "id": id_, "name": "page", "input": {"n": id_}} for id_ in results]
    held = [{"type": "tool_result", "tool_use_id": i, "content": r} for i, r in results.items()]
    return [AIMessage([{"type": "text", "text": text}, *uses]), HumanMessage(held)]


def ids_in(message):
    """Those of its calls, and those of its results."""
    blocks = [block for block in message.content if isinstance(block, dict)]
    calls = [call["id"] for call in getattr(message, "tool_calls", [])]
    calls += [block["id"] for block in blocks if block["type"] == "tool_use"]
    results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
    return calls, [message.tool_call_id] if message.type == "tool" else results


def test_accents_in_arguments_count_as_they_do_in_a_text():
    note = {"nota": "Niño con náuseas y dolor de oído desde el miércoles; revisión mañana."}
    call = AIMessage("", tool_calls=[{"name": "guardar", "args": note, "id": "1"}])
    written = AIMessage(f"guardar({json.dumps(note, ensure_ascii=False)})")
    assert count.message(call) == count.message(written) == 27


def test_a_call_counts_once_whether_it_is_a_block_a_field_or_both():
    [field, _], [block, _] = as_langchain({"a": ""}), as_anthropic({"a": ""})
    both = AIMessage(block.content, tool_calls=field.tool_calls)
    assert count.message(block) == count.message(both) == count.message(field) == 11
    assert in_words(block) == 'page({"n": "a"})' and not count.is_exact([block])


def test_an_image_in_a_result_is_an_attachment():
    held = [{"type": "text", "text": "A rash."}, {"type": "image", "source": PICTURE}]
    for _, result in as_langchain({"a": held}), as_anthropic({"a": held}):
        assert count.message(result) == count.message(HumanMessage("A rash.")) + 765
        assert in_words(result) == "A rash. [image]" and not count.is_exact([result])


def test_a_result_in_a_users_message_is_no_question():
    turn = [HumanMessage("Has it left?"), *as_anthropic({"a": "on Monday"})]
    chat = [*turn, AIMessage("On Monday."), HumanMessage("And when does it come?")]
    assert as_runnable(Window(k=1)).invoke(chat) == chat
    assert as_runnable(Window(k=0)).invoke(turn) == turn


@pytest.mark.parametrize("kind", ["trim:", "rules:", "retrieval:whole_prompt=true,"])
@pytest.mark.parametrize("form", [as_langchain, as_anthropic])
def test_a_turn_that_passes_the_budget_goes_alone_with_a_warning(kind, form):
    turn = [HumanMessage("Audit it."), *form({"a": "row " * 300}), *form({"b": "row " * 300})]
    memory = as_runnable(from_spec(f"{kind}max_tokens=400"))
    with pytest.warns(UserWarning, match="max_tokens is 400.*ClearTools"):
        assert memory.invoke([HumanMessage("Hi"), AIMessage("Hello"), *turn]) == turn


def any_setting(name):
    values = {}
    for setting, declared in declared_settings(strategies()[name]).items():
        if "enum" in declared:
            values[setting] = st.sampled_from(declared["enum"])
        elif declared["type"] == "boolean":
            values[setting] = st.just(False) if setting == "by_meaning" else st.booleans()
        elif declared["type"] == "integer":
            least = declared.get("minimum", 0)
            most = 300 if setting in ("max_tokens", "trigger") else least + 4
            values[setting] = st.integers(least, least + 14) | st.integers(least, most)
    return st.builds(strategies()[name], **values)


WORDS = st.lists(st.sampled_from(["dose", "4 mg", "latex", "\n"]), max_size=12).map(" ".join)


@st.composite
def agent_runs(draw):
    form, ids = draw(st.sampled_from([as_langchain, as_anthropic])), map(str, range(1000))
    messages = [SystemMessage("Be brief.")] * draw(st.booleans())
    for turns_left in reversed(range(draw(st.integers(1, 5)))):
        messages.append(HumanMessage(f"Dose {turns_left}?"))
        for results in draw(st.lists(st.lists(WORDS, min_size=1, max_size=3), max_size=3)):
            messages += form({next(ids): result for result in results}, draw(WORDS))
        if turns_left and (messages[-1].type == "human" or draw(st.booleans())):
            messages.append(AIMessage(draw(WORDS) + "."))
    return messages


@pytest.mark.parametrize("name", BUILT_IN)
@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(data=st.data())
def test_no_strategy_at_any_setting_parts_a_result_from_its_call(name, data):
    strategy, messages = data.draw(any_setting(name)), data.draw(agent_runs())
    helper = RunnableLambda(lambda _: AIMessage('{"facts": []}'))
    with warnings.catch_warnings(action="ignore"):
        try:
            prompt = as_runnable(strategy, helper, InMemoryStore()).invoke(messages)
        except ValueError as error:
            assert "max_tokens" in str(error)
            return
    awaited = []
    for message in prompt:
        calls, results = ids_in(message)
        assert results == awaited[: len(results)] and (results or not awaited)
        awaited = awaited[len(results) :] + calls
    assert not awaited and ids_in(prompt[-1]) == ids_in(messages[-1])


def test_clearing_spares_the_history_and_waits_for_its_trigger():
    history = [HumanMessage("Read"), *as_langchain({"a": "one", "b": "two"}), AIMessage("Done")]
    talk = Conversation(history, "More", "Be brief.", scratchpad=as_langchain({"c": "three"}))

    def results(**setting):
        return [m.content for m in ClearTools(**setting).prompt(talk) if m.type == "tool"]

    assert results(keep=0) == ["[cleared]"] * 3
    assert (
        results(keep=2) == results(keep=2, trigger=talk.tokens - 1) == ["[cleared]", "two", "three"]
    )
    assert results(keep=2, trigger=talk.tokens) == ["one", "two", "three"]
    assert [message.content for message in history[2:4]] == ["one", "two"]


@pytest.mark.parametrize("keep", [0, 1, 3])
def test_in_an_agent_it_sends_what_langchains_own_middleware_sends(keep):
    def page(n: str) -> str:
        """A page of the ledger."""
        return f"Page {n}"

    def prompts_under(middleware):
        sent = []

        class Model(FakeMessagesListChatModel):
            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *more, **options):
                sent.append([(message.type, in_words(message)) for message in messages])
                return super()._generate(messages, *more, **options)

        replies = [*(as_langchain({id_: ""})[0] for id_ in "abc"), AIMessage("Done")]
        agent = create_agent(
            Model(responses=replies), [page], system_prompt="Be brief.", middleware=[middleware]
        )
        earlier = [HumanMessage("Read"), *as_langchain({"z": "Page z"}), AIMessage("Read it")]
        agent.invoke({"messages": [*earlier, HumanMessage("Go on")]})
        return sent

    theirs = prompts_under(ContextEditingMiddleware(edits=[ClearToolUsesEdit(0, keep=keep)]))
    assert prompts_under(as_middleware(ClearTools(keep=keep))) == theirs
    assert theirs[-1].count(("tool", "[cleared]")) == 4 - keep


def test_clearing_says_that_it_cannot_reach_a_result_in_a_users_message():
    turn = [HumanMessage("Read"), *as_anthropic({"a": "one"})]
    with pytest.warns(UserWarning, match="only a ToolMessage"):
        assert as_runnable(ClearTools(keep=0)).invoke(turn) == turn


def test_a_prompt_of_ones_own_that_ends_at_the_question_is_followed_by_the_turn():
    class Forgetful(Window):
        def prompt(self, conversation):
            return [conversation.question_message]

    turn = [HumanMessage("Read"), *as_langchain({"a": "one"})]
    assert as_runnable(Forgetful()).invoke([HumanMessage("Hi"), AIMessage("Hi"), *turn]) == turn
    assert build_prompt(Forgetful(), Conversation([], "Read", scratchpad=turn[1:]))[1:] == turn[1:]
