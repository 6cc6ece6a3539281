"""Reading tool calls and results, in each program's form."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

from demo.formats.chats import check_size, read_chats
from demo.formats.chats.scratchpads import NO_RESULT
from demo.formats.importing import from_chat
from demo.lab.limits import check_imported
from demo.models.messages import texts_of
from demo.texts import Problem
from memory_strategies import counter_for
from tests.agent_runs import asks, calls, is_accepted, result, says

ASKED, ARGUMENTS, FOUND, REPLY = "¿Dosis?", {"niño": "Íñigo"}, '{"mg": 50}', "50 mg."
WRITTEN = json.dumps(ARGUMENTS)
OPENAI = [asks(ASKED), calls(c1=ARGUMENTS), result("c1", FOUND), says(REPLY)]
LANGCHAIN = convert_to_messages(OPENAI)
USE = {"type": "tool_use", "id": "c1", "name": "look_up", "input": ARGUMENTS}
HELD = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": FOUND}]}
ITEMS = [
    {"type": "function_call", "id": "fc", "call_id": "c1", "name": "look_up", "arguments": WRITTEN},
    {"type": "function_call_output", "call_id": "c1", "output": FOUND},
]
BOTH = {"name": "look_up", "args": WRITTEN, "output": FOUND}
TEXT = {"type": "text", "text": REPLY}


def gemini(role, **part):
    return {"role": role, "parts": [part]}


def lm_studio(*content):
    return {"type": "contentBlock", "content": list(content)}


FORMS = {
    "openai": OPENAI,
    "traj": [{"task_id": 1, "traj": OPENAI}],
    "functions": [
        asks(ASKED),
        says(None) | {"function_call": {"name": "look_up", "arguments": WRITTEN}},
        {"role": "function", "name": "look_up", "content": FOUND},
        says(REPLY),
    ],
    "responses": {"input": [asks(ASKED), *ITEMS, says(REPLY)]},
    "anthropic": [asks(ASKED), says([USE]), asks([HELD]), says(REPLY)],
    "claude": {"chat_messages": [asks(ASKED), says([USE, HELD, TEXT])]},
    "open_webui": [asks(ASKED), {"role": "assistant", "output": [*ITEMS, TEXT]}],
    "librechat": [asks(ASKED), says([{"type": "tool_call", "tool_call": BOTH}, TEXT])],
    "lm_studio": [
        asks(ASKED),
        {
            "role": "assistant",
            "steps": [
                lm_studio({"type": "toolCallRequest", "name": "look_up", "parameters": ARGUMENTS}),
                lm_studio({"type": "toolCallResult", "content": FOUND}),
                lm_studio(TEXT),
            ],
        },
    ],
    "gemini": {
        "contents": [
            gemini("user", text=ASKED),
            gemini("model", functionCall={"name": "look_up", "args": ARGUMENTS}),
            gemini("function", functionResponse={"name": "look_up", "response": {"mg": 50}}),
            gemini("model", text=REPLY),
        ]
    },
    "sharegpt": [
        {"from": "human", "value": ASKED},
        {"from": "function_call", "value": json.dumps({"name": "look_up", "arguments": ARGUMENTS})},
        {"from": "observation", "value": FOUND},
        {"from": "gpt", "value": REPLY},
    ],
    "messages_to_dict": messages_to_dict(LANGCHAIN),
    "dumpd": dumpd(LANGCHAIN),
    "repr": repr({"messages": LANGCHAIN}),
    "printed": "\n".join(f"{message.type}: {message}" for message in LANGCHAIN),
    "pretty_print": "\n".join(message.pretty_repr() for message in LANGCHAIN),
}


def read(chat):
    [found] = read_chats(chat if isinstance(chat, str) else json.dumps(chat))
    return found


def remarks(chat):
    return {remark.key: remark.values["count"] for remark in chat.remarks}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_call_and_result(form):
    chat = read(FORMS[form])
    assert chat.exchanges == [(ASKED, REPLY)] and is_accepted(chat.scratchpads[0])
    assert texts_of(chat.scratchpads[0]) == ['look_up({"niño": "Íñigo"})', FOUND]
    assert not chat.remarks and not chat.tools


@pytest.mark.parametrize("written", [list, json.dumps])
def test_definitions_are_kept_and_a_list_of_names_is_not_one(written):
    tools = [{"name": "look_up", "description": "Una búsqueda"}]
    chat = read({"tools": written(tools), "messages": OPENAI})
    assert "Una búsqueda" in chat.tools
    assert not read({"tools": written(["look_up"]), "messages": OPENAI}).tools


def test_accents_that_were_saved_apart_from_their_letters_make_no_difference():
    tools = [{"name": "look_up", "description": "Una búsqueda"}]
    said = [asks("Go"), says([USE]), asks([HELD | {"content": "Íñigo"}])]
    written = json.dumps({"tools": tools, "messages": said}, ensure_ascii=False)
    clean, apart = read(written), read(unicodedata.normalize("NFD", written))
    assert (apart.tools, texts_of(apart.scratchpads[0])) == (
        clean.tools,
        texts_of(clean.scratchpads[0]),
    )


def test_parallel_results_go_by_their_ids_and_a_run_may_end_on_one():
    chat = read([asks("Go"), calls(a={}, b={}), result("b", "second"), result("a", "")])
    assert chat.exchanges == [("Go", "")]
    assert texts_of(chat.scratchpads[0]) == ["look_up({}) look_up({})", "", "second"]


def test_the_missing_half_of_a_pair_gets_a_placeholder_and_a_remark():
    chat = read([asks("A"), result("x", "7"), says("Seven"), asks("B"), calls(y={"n": -1})])
    assert texts_of(chat.scratchpads[0]) == ["tool({})", "7"]
    assert texts_of(chat.scratchpads[1]) == ['look_up({"n": -1})', NO_RESULT]
    assert remarks(chat)["chat_missing_calls"] == remarks(chat)["chat_missing_results"] == 1


@pytest.mark.parametrize(
    "data",
    [
        {"history": [], "limit": -3},
        {"messages": [{"from": "Ana", "text": "Hola"}], "total": 1},
        {"text": "Hola", "language": "es"},
        {"range": "A1", "values": [["Ana", 4.9], ["Bo", 5.1]]},
        {"ticket": 7, "messages": [asks("Hi"), says("Hello")]},
    ],
)
@pytest.mark.parametrize("write", [json.dumps, repr])
def test_arguments_and_results_that_look_like_a_chat_stay_as_they_are(data, write):
    held = {"type": "tool_result", "tool_use_id": "c1", "content": data}
    chat = read(write([asks("Go"), says([USE | {"input": data}]), asks([held])]))
    call, found = chat.scratchpads[0]
    assert call.tool_calls[0]["args"] == json.loads(found.content) == data


@pytest.mark.parametrize("kind", ["image", "document"])
@pytest.mark.parametrize("beside", [[], [TEXT]])
def test_an_attachment_in_a_result_is_skipped_and_never_counted_as_text(kind, beside):
    attached = {"type": kind, "source": {"type": "base64", "data": "AAAA" * 999}}
    chat = read([asks("Go"), says([USE]), asks([HELD | {"content": [attached, *beside]}])])
    assert chat.scratchpads[0][1].content == REPLY * len(beside)
    assert remarks(chat)["chat_skipped_parts"] == 1


def test_results_with_no_ids_go_by_their_names_and_spare_ones_join_the_last():
    named = [{"functionCall": {"name": name}} for name in "ab"]
    found = [{"functionResponse": {"name": name, "response": name.upper()}} for name in "bab"]
    chat = read([asks("Go"), says(named), asks(found)])
    assert texts_of(chat.scratchpads[0]) == ["a({}) b({})", "A", "B\n\nB"]


def test_a_reply_after_a_call_with_no_result_stays_the_reply():
    chat = read([asks("Go"), calls(a={}), says("Done")])
    assert chat.exchanges == [("Go", "Done")]
    assert texts_of(chat.scratchpads[0]) == ["look_up({})", NO_RESULT]


@pytest.mark.parametrize(
    "chat", ["User: Go\nAI: Done\nTool: hammer", [asks("Go"), result("", ""), says("Done")]]
)
def test_no_call_is_made_up_for_a_result_that_is_empty_or_that_nobody_read(chat):
    chat = read(chat)
    assert chat.exchanges == [("Go", "Done")] and not chat.scratchpads
    assert remarks(chat) == {"chat_skipped_tools": 1}


def test_a_result_may_be_as_long_as_a_reply_and_a_run_has_limits():
    def run(*results):
        steps = [m for text in results for m in (calls(a={}), result("a", text))]
        return read([asks("Go"), *steps])

    check_imported(from_chat(run("ab " * 33_333 + "c"), counter_for()))
    with pytest.raises(Problem, match="exchange 1.*100,001 characters"):
        check_size(run("a" * 100_001))
    with pytest.raises(Problem, match="501 tool calls"):
        check_size(run(*["a"] * 501))
    with pytest.raises(Problem, match="definitions"):
        check_size(read({"tools": [{"name": "a" * 75_000}], "messages": OPENAI}))


IDS = st.sampled_from(["a", "b", "", "call_1", "web.run:0", "x" * 50])
ODD_ARGUMENTS = st.sampled_from(["{}", "{broken", "[1]", "", '"\\ud83d"'])
ANY_CALL = st.builds(
    lambda i, a: {"id": i, "function": {"name": i, "arguments": a}}, IDS, ODD_ARGUMENTS
)
ANY_MESSAGE = st.one_of(
    st.sampled_from([asks("Go"), says("Done"), says("")]),
    st.builds(lambda listed: says("") | {"tool_calls": listed}, st.lists(ANY_CALL, max_size=3)),
    st.builds(result, IDS, st.sampled_from(["found", "\ud83d"])),
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(ANY_MESSAGE, max_size=10))
def test_messages_in_any_order_lose_no_result_in_silence_and_are_accepted(messages):
    chat = read([asks("Hi"), says("Hello"), *messages])
    history = from_chat(chat, counter_for()).panes[0].history
    results = [m.content.split("\n\n") for m in history if m.type == "tool"]
    kept = [text for texts in results for text in texts if text != NO_RESULT]
    skipped_count = remarks(chat).get("chat_skipped_tools", 0)
    assert is_accepted(history) and "".join(texts_of(history)).encode()
    assert len(kept) + skipped_count == sum(message["role"] == "tool" for message in messages)
