"""One contract for every strategy, then what is particular to each."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_classic.memory import ConversationBufferMemory, ConversationBufferWindowMemory
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.store.memory import InMemoryStore

from memory_strategies import (
    Buffer,
    Checkpointer,
    Conversation,
    Profile,
    Summary,
    Trim,
    Window,
    counter_for,
    from_spec,
)
from memory_strategies.tokens import role_of
from memory_strategies.trim import BudgetTooSmall
from tests.conftest import BUILT_IN, SPECS, history_of

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
texts = st.text(st.sampled_from("ab ñ{}<|>\n😀"), min_size=1, max_size=40).filter(str.strip)


def caught_up(strategy, conversation, reply="A summary."):
    while job := strategy.next_job(conversation):
        notes = job.finish('{"facts": []}' if job.json_schema else reply)
        conversation = replace(conversation, notes=notes)
    return conversation


def assert_valid(prompt, question):
    roles = [role_of(message) for message in prompt]
    talk = roles[1:] if roles[0] == "system" else roles
    assert talk == ["user", "assistant"] * (len(talk) // 2) + ["user"]
    assert prompt[-1].content == question


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("turns", [0, 1, 7])
def test_every_strategy_sends_a_valid_prompt_and_leaves_the_history_alone(spec, turns):
    strategy, history = from_spec(spec), history_of(turns)
    conversation = Conversation(history, '{"a": 1}?', "Be brief.", store=InMemoryStore())
    for state in (conversation, caught_up(strategy, conversation)):
        prompt = strategy.prompt(state)
        assert_valid(prompt, '{"a": 1}?')
        assert prompt[0].content.startswith("Be brief.")
        assert prompt == strategy.prompt(state)
        json.dumps(state.notes)
    assert history == history_of(turns)
    assert from_spec(strategy.spec) == strategy


@pytest.mark.parametrize(
    "spec",
    [
        *BUILT_IN,
        *(
            f"trim:max_tokens={n},strategy={end}"
            for n in range(20, 130, 9)
            for end in ("first", "last")
        ),
    ],
)
def test_a_tool_call_is_never_parted_from_its_result(spec):
    history = []
    for n in map(str, range(3)):
        call = {"name": "dose", "args": {}, "id": n}
        history += [HumanMessage("Dose?"), AIMessage("", tool_calls=[call])]
        history += [ToolMessage("50 mg", tool_call_id=n), AIMessage("It is 50 mg.")]
    prompt = from_spec(spec).prompt(Conversation(history, "And now?", store=InMemoryStore()))
    asked = [call["id"] for m in prompt for call in getattr(m, "tool_calls", [])]
    assert asked == [m.tool_call_id for m in prompt if m.type == "tool"]
    assert next(m.type for m in prompt if m.type != "system") == "human"
    assert [m.type for m in prompt[-2:-1]] in ([], ["ai"])


@pytest.mark.filterwarnings("ignore:The class")
@pytest.mark.parametrize("turns", range(6))
@pytest.mark.parametrize("k", [None, 0, 1, 2, 5])
def test_buffer_and_window_select_what_the_classic_classes_do(turns, k):
    classic = (
        ConversationBufferMemory(return_messages=True)
        if k is None
        else ConversationBufferWindowMemory(k=k, return_messages=True)
    )
    for n in range(turns):
        classic.save_context({"input": f"ask {n}"}, {"output": f"reply {n}"})
    ours = Buffer() if k is None else Window(k=k)
    theirs = classic.load_memory_variables({})["history"]
    assert ours.select(Conversation(history_of(turns))) == theirs


@quick
@given(
    st.lists(st.tuples(texts, texts), max_size=5),
    texts,
    st.builds(
        Trim,
        max_tokens=st.integers(1, 200),
        strategy=st.sampled_from(["first", "last"]),
        include_system=st.booleans(),
        allow_partial=st.booleans(),
        count_by=st.sampled_from(["tokens", "messages"]),
    ),
)
def test_trim_keeps_its_budget_and_the_question_or_says_why_not(exchanges, question, trim):
    history = [m for said, reply in exchanges for m in (HumanMessage(said), AIMessage(reply))]
    size = counter_for().prompt if trim.count_by == "tokens" else len
    least = [SystemMessage("Be brief.")] * trim.include_system + [HumanMessage(question)]
    conversation = Conversation(history, question, "Be brief.")
    if size(least) > trim.max_tokens:
        with pytest.raises(BudgetTooSmall):
            trim.prompt(conversation)
    else:
        assert_valid(prompt := trim.prompt(conversation), question)
        assert size(prompt) <= trim.max_tokens


def test_trim_worked_by_hand():
    def sent(**settings):
        return [m.content for m in Trim(**settings).prompt(Conversation(history_of(3), "?", "S"))]

    # Each message of the history is 3 + 1 + 3 tokens; "S" and "?" are 5; the primer is 3.
    assert sent(max_tokens=27) == ["S", "ask 2", "reply 2", "?"]
    assert sent(max_tokens=26) == ["S", "?"]
    assert sent(max_tokens=27, strategy="first") == ["S", "ask 0", "reply 0", "?"]
    assert sent(max_tokens=22, include_system=False) == ["ask 2", "reply 2", "?"]
    assert sent(max_tokens=25, allow_partial=True) == ["S", "2", "reply 2", "?"]
    assert sent(max_tokens=4, count_by="messages") == ["S", "ask 2", "reply 2", "?"]


def test_profile_crosses_threads_takes_corrections_and_keeps_patients_apart():
    store = InMemoryStore()

    def tell(message, about, key, value, subject=""):
        talk = Conversation([HumanMessage(message), AIMessage("Ok")], store=store, subject=subject)
        fact = {"about": about, "key": key, "value": value}
        Profile().next_job(talk).finish(json.dumps({"facts": [fact]}))

    def known(subject):
        return Profile().prompt(Conversation([], "?", store=store, subject=subject))[0].content

    tell("I live in Cali", "user", "city", "Cali")
    tell("No, in Bogotá", "user", "City", "Bogotá")
    tell("What time is it?", "user", "job", "astronaut")
    tell("Allergic to latex", "patient", "allergy", "latex", subject="first")
    assert known("first").splitlines()[1:] == ["- user city: Bogotá", "- patient allergy: latex"]
    assert known("second").splitlines()[1:] == ["- user city: Bogotá"]


def test_the_checkpointer_graph_stores_every_turn_and_sends_k():
    sent = []
    graph = Checkpointer(k=2).graph(RunnableLambda(lambda p: sent.append(p) or AIMessage("Ok")))
    for thread in "11112":
        state = graph.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": thread}})
    assert [len(prompt) for prompt in sent] == [1, 3, 5, 5, 1]
    assert len(state["messages"]) == 2
    assert len(graph.get_state({"configurable": {"thread_id": "1"}}).values["messages"]) == 8


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("windw", "choose from"),
        ("window:n=2", "it takes k"),
        ("window:k=-1", "k: "),
        ("window:step=0", "step: "),
        ("window:k=1,k=2", "twice"),
        ("window:k", "k: "),
    ],
)
def test_a_wrong_spec_names_its_cause(spec, cause):
    with pytest.raises(ValueError, match=cause):
        from_spec(spec)


def test_counting_needs_no_network_and_takes_special_tokens_as_text(monkeypatch):
    import socket

    from memory_strategies import tokens

    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr("tiktoken.registry.ENCODINGS", {})
    tokens._encoding.cache_clear()
    assert counter_for("gpt-4").text("tiktoken is great!") == 6
    assert counter_for("gpt-4o").text("<|endoftext|>") == 7
    assert counter_for("openai/gpt-4o-mini").exact


@pytest.mark.parametrize(
    ("said", "language"),
    [
        ("Hola, soy Ana", None),
        ("Hi, I am Ana", None),
        ("I am Pedro Gomez", None),
        ("Hola, me llamo Ana y vivo en Lima", "es"),
        ("Hi, my name is Ana and I live in Lima", "en"),
    ],
)
def test_a_summariser_is_told_no_language_when_the_text_is_too_short_to_tell(said, language):
    job = Summary().next_job(Conversation([HumanMessage(said), AIMessage("Ok")]))
    assert job.finish("Ana.")["language"] == language
    assert ("the user's language" in job.messages[-1].text) == (language is None)


@pytest.mark.parametrize("k", [0, 1, 4])
@pytest.mark.parametrize("step", [1, 3])
def test_a_stepped_window_sends_at_least_k_and_its_start_moves_a_step_at_a_time(k, step):
    starts = []
    for turns in range(12):
        history = history_of(turns)
        sent = from_spec(f"window:k={k},step={step}").select(Conversation(history))
        assert sent == history[len(history) - len(sent) :]
        assert min(k, turns) <= len(sent) // 2 < k + step
        starts.append(turns - len(sent) // 2)
    assert sorted(set(starts)) == list(range(0, starts[-1] + 1, step))
