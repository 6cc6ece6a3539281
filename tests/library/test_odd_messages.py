"""What students' programs hand to a memory, beyond a tidy list of text messages."""

from operator import itemgetter

import pytest
from langchain.agents import create_agent
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    HumanMessageChunk,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_openai import ChatOpenAI
from langgraph.store.memory import InMemoryStore

from memory_strategies import (
    Buffer,
    Conversation,
    NoMemory,
    Pinned,
    Retrieval,
    Summary,
    Trim,
    Window,
    as_middleware,
    as_runnable,
    counter_for,
    from_spec,
)
from tests.conftest import SPECS, history_of

count = counter_for()
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CACHED = [
    {"type": "text", "text": "Be brief."},
    {"type": "text", "text": "A long guideline.", "cache_control": {"type": "ephemeral"}},
]


def memory(spec):
    return as_runnable(from_spec(spec), RunnableLambda(lambda p: '{"facts": []}'), InMemoryStore())


def texts(messages):
    return [message.text for message in messages]


def with_tool(result="50 mg", kind=AIMessage, drug="losartán"):
    call = {"name": "dose", "args": {"drug": drug}, "id": "1"}
    return [
        HumanMessage("Dose?"),
        kind("", tool_calls=[call]),
        ToolMessage(result, tool_call_id="1"),
    ]


def template(history="history", question="input"):
    last = [("user", f"{{{question}}}")] if question else []
    return ChatPromptTemplate(
        [("system", "In {language}."), ("placeholder", f"{{{history}}}"), *last]
    )


@pytest.mark.parametrize(
    "given",
    [
        "Hola, soy Irene",
        HumanMessage("Hola, soy Irene"),
        {"role": "user", "content": "Hola, soy Irene"},
        {"messages": "Hola, soy Irene"},
        ChatPromptTemplate(["Hola, soy {name}"]).invoke({"name": "Irene"}),
    ],
)
def test_one_message_is_sent_as_one(given, server):
    (as_runnable(Window(k=1)) | ChatOpenAI(model="any")).invoke(given)
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Hola, soy Irene"}]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, "a text or a list"),
        ({"input": "Hi"}, "after the template"),
        ({"a": [], "b": []}, "'b'"),
    ],
)
def test_what_holds_no_messages_is_refused_with_the_way_out(given, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        as_runnable(Window()).invoke(given)


@pytest.mark.parametrize("spec", [*SPECS, "trim:strategy=first"])
@pytest.mark.parametrize(
    "kinds",
    [
        {"human": HumanMessageChunk, "ai": AIMessageChunk},
        {
            "human": lambda text: ChatMessage(text, role="user"),
            "ai": lambda text: ChatMessage(text, role="assistant"),
        },
    ],
    ids=["chunks", "roles"],
)
def test_chunks_and_chat_messages_are_treated_as_the_usual_ones(spec, kinds):
    usual = [*history_of(4), HumanMessage("?")]
    odd = [kinds[message.type](message.text) for message in usual]
    assert memory(spec).invoke(odd) == memory(spec).invoke(usual)
    prompt = from_spec(spec).prompt
    assert prompt(Conversation(odd[:-1], "?")) == prompt(Conversation(usual[:-1], "?"))


def test_a_chat_with_no_user_is_sent_whole_and_says_so():
    with pytest.warns(UserWarning, match='role "user"'):
        assert len(as_runnable(NoMemory()).invoke([ChatMessage("Hi", role="Irene")] * 3)) == 3


def test_a_streamed_tool_call_is_counted():
    whole, streamed = (
        with_tool(kind=k, drug="word " * 500)[1] for k in (AIMessage, AIMessageChunk)
    )
    assert count.message(streamed) == count.message(whole) > 500


@pytest.mark.parametrize("kind", [AIMessage, AIMessageChunk])
def test_the_summariser_reads_tool_arguments_and_knows_of_images(kind):
    history = [*with_tool(kind=kind), kind("Take 50."), HumanMessage(["Look", IMAGE]), kind("Ok")]
    read = [message.text for message in Summary().next_job(Conversation(history)).messages[1:-1]]
    assert read == ["Dose?", 'dose({"drug": "losartán"})\n50 mg\nTake 50.', "Look [image]", "Ok"]


def test_pinned_and_retrieval_read_tool_arguments_too():
    history = [*with_tool(drug="warfarin"), AIMessage("Done."), *history_of(6)]
    assert "warfarin" in Pinned(k=0).prompt(Conversation(history, "?"))[0].text
    scores = Retrieval(by_meaning=False).scores(Conversation(history, "warfarin"))
    assert scores[1] > max(scores[place] for place in range(4, len(history)))


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("keys", [("history", "input"), ("chat_history", "question")])
def test_before_the_template_it_keeps_what_it_would_after_it(spec, keys):
    variables = {keys[0]: history_of(5), keys[1]: "ask 1", "language": "Spanish", "tags": []}
    sent = (memory(spec) | template(*keys)).invoke(variables).to_messages()
    assert sent == [SystemMessage("In Spanish."), *memory(spec).invoke([*history_of(5), "ask 1"])]


def test_variables_with_names_of_their_own_are_told_apart_by_their_kind():
    step = as_runnable(Retrieval(max_tokens=30, by_meaning=False))
    history = [HumanMessage("I keep bees"), AIMessage("Nice"), *history_of(6)]
    assert "I keep bees" in texts(step.invoke({"charla": history, "texto": "bees?"})["charla"])
    asked = {"charla": [*history, "Who?"], "language": "Spanish"}
    assert texts(as_runnable(NoMemory()).invoke(asked)["charla"]) == ["Who?"]


def test_in_the_place_of_the_courses_trimmer():
    trimmer = RunnablePassthrough.assign(messages=itemgetter("messages") | as_runnable(Window(k=1)))
    chain = trimmer | template("messages", None)
    sent = chain.invoke({"messages": [*history_of(3), "?"], "language": "Spanish"})
    assert texts(sent.to_messages()) == ["In Spanish.", "ask 2", "reply 2", "?"]


@pytest.mark.parametrize("spec", ["trim:max_tokens=100", "retrieval:max_tokens=100"])
def test_a_history_alone_is_held_to_the_budget(spec):
    history = [*history_of(30), HumanMessage("More"), AIMessage("word " * 900)]
    assert count.messages(memory(spec).invoke(history)) <= 100
    kept = memory(spec).invoke(history[:-2])
    assert 70 < count.messages(kept) <= 100 and kept[-1].text == "reply 29"


def test_a_window_over_a_history_alone_keeps_k_exchanges():
    assert memory("window:k=2").invoke(history_of(5)) == history_of(5)[-4:]
    assert memory("window:k=0").invoke(history_of(5)) == memory("buffer").invoke([]) == []


def test_an_agent_whose_last_message_is_a_reply_still_gets_its_question(server):
    agent = create_agent(ChatOpenAI(model="any"), middleware=[as_middleware(NoMemory())])
    agent.invoke({"messages": history_of(3)})
    assert [m["content"] for m in server.requests[0]["messages"]] == ["ask 2", "reply 2"]


@pytest.mark.parametrize("spec", ["trim:max_tokens=450", "retrieval:max_tokens=450,whole_prompt=1"])
@pytest.mark.parametrize(
    "turn",
    [
        with_tool("word " * 330),
        [HumanMessage(["?", {**IMAGE, "image_url": {**IMAGE["image_url"], "detail": "low"}}])],
    ],
    ids=["tool", "image"],
)
def test_the_whole_turn_and_every_system_message_count_against_the_budget(spec, turn):
    system = [SystemMessage(CACHED), ("developer", "word " * 20)]
    sent = memory(spec).invoke([*system, *history_of(60), *turn])
    assert 420 < count.prompt(sent) <= 450
    assert sent[-len(turn) :] == turn and sent[:2] == convert_to_messages(system)


def test_a_count_of_messages_includes_the_turns_tools():
    sent = memory("trim:max_tokens=5,count_by=messages").invoke([*history_of(3), *with_tool()])
    assert len(sent) == 5


def test_a_turn_that_cannot_fit_goes_alone_with_a_warning_and_such_a_question_raises():
    turn = with_tool("word " * 900)
    with pytest.warns(UserWarning, match="max_tokens is 450"):
        assert as_runnable(Trim()).invoke([*history_of(3), *turn]) == turn
    with pytest.raises(ValueError, match="max_tokens is 450"):
        as_runnable(Trim()).invoke("word " * 900)


@pytest.mark.parametrize(
    "block",
    [
        IMAGE,
        {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
        {"type": "file", "file": {"file_id": "1"}},
    ],
)
def test_an_attachment_is_counted_as_an_estimate(block):
    plain, attached = (
        HumanMessage([{"type": "text", "text": "Look"}]),
        HumanMessage(["Look", block]),
    )
    assert count.message(attached) == count.message(plain) + 765
    assert count.is_exact([plain]) and not count.is_exact([plain, attached])
    assert texts(as_runnable(Trim()).invoke([attached, AIMessage("A rash."), "?"])) == ["?"]


def test_tools_and_other_models_are_estimates_too_and_a_name_is_counted():
    assert not any(count.is_exact([message]) for message in with_tool()[1:])
    assert not counter_for("llama3.2").is_exact(history_of(1))
    assert count.message(HumanMessage("Hi", name="Ana")) == count.message(HumanMessage("Hi")) + 2


@pytest.mark.parametrize(
    ("model", "said", "billed"),
    [
        ("o3-mini", ["hello"], 7),
        ("openai/gpt-5", ["What is the capital of France?"], 13),
        (
            "o4-mini-2025-04-16",
            [("system", "You are a helpful assistant."), "What's the capital of France?"],
            22,
        ),
    ],
)
def test_a_reasoning_models_count_is_what_openai_billed(model, said, billed):
    """The figures are from the calls recorded in pydantic-ai's test suite."""
    counter = counter_for(model)
    assert counter.exact and counter.prompt(convert_to_messages(said)) == billed


def test_a_model_that_the_formula_does_not_fit_is_an_estimate():
    assert not counter_for("o1-mini").exact


@pytest.mark.parametrize("spec", [spec for spec in SPECS if spec != "pinned"])
@pytest.mark.parametrize("role", ["system", "developer"])
@pytest.mark.parametrize("content", ["Be brief.", CACHED])
def test_a_system_message_is_sent_as_it_was_given(spec, role, content):
    system = {"role": role, "content": content}
    for form in (system, ChatMessage(**system)):
        sent = memory(spec).invoke([form, *history_of(3), "?"])
        assert sent[0].content == content
        assert convert_to_openai_messages(sent[0])["role"] == role


def test_a_note_follows_the_cached_blocks_and_keeps_the_role():
    step, note = as_runnable(Pinned(k=0)), "\n\nask 0\n\nreply 0"
    first = step.invoke([SystemMessage(CACHED), *history_of(2), "?"])[0]
    assert first.content == [*CACHED, {"type": "text", "text": note}]
    first = step.invoke([("developer", "Be brief."), *history_of(2), "?"])[0]
    assert convert_to_openai_messages(first) == {"role": "developer", "content": f"Be brief.{note}"}


def test_system_messages_that_are_only_text_become_one():
    sent = as_runnable(Buffer()).invoke([("system", "A"), *history_of(1), ("system", "B"), "?"])
    assert texts(sent) == ["A\n\nB", "ask 0", "reply 0", "?"]
