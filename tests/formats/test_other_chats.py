"""Chats that other programs wrote: each format, what is skipped, and what is refused."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core import messages as lc

from demo.formats.chats import MAX_BYTES, OtherChat, check_size, is_experiment, read_chats
from demo.formats.document import log_as_json, to_json
from demo.lab.experiment import Experiment
from demo.models.messages import texts_of
from demo.texts import LANGUAGES, Problem, say

EXCHANGES = [("Me llamo Íñigo.", "Hola.\n\n  ¿Qué tal?"), ("¿Cómo me llamo?", "Íñigo.")]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def spoken(user="user", assistant="assistant"):
    return [pair for asked, reply in EXCHANGES for pair in [(user, asked), (assistant, reply)]]


def openai(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


def transcript(user="Human:", assistant="AI:"):
    return "\n".join(f"{label} {text}" for label, text in spoken(user, assistant))


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def node(role, *parts, **more):
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}, **more}


def chatgpt(*messages):
    mapping = {"0": {"message": None, "parent": None}}
    for number, message in enumerate(messages, 1):
        mapping[str(number)] = {"message": message, "parent": str(number - 1)}
    return {"mapping": mapping, "current_node": str(len(messages))}


def read(data):
    [chat] = read_chats(data if isinstance(data, str | bytes) else json.dumps(data))
    return chat


def remarks(chat):
    for remark in chat.remarks:
        assert all(say(remark.key, language, **remark.values) for language in LANGUAGES)
    return {remark.key.removeprefix("chat_"): remark.values["count"] for remark in chat.remarks}


def refusal(data, action=read_chats):
    with pytest.raises(Problem) as caught:
        action(data)
    return caught.value.notice


MESSAGES = openai(*spoken())
SHAREGPT = {"conversations": [{"from": n, "value": text} for n, text in spoken("human", "gpt")]}
NODES = [node(*pair) for pair in spoken()]
FORMS = {
    "openai": MESSAGES,
    "request": {"model": "gpt-4o", "messages": MESSAGES},
    "parts": openai(*[(role, [{"type": "text", "text": text}]) for role, text in spoken()]),
    "message a line": lines(MESSAGES),
    "chat a line": lines([{"messages": MESSAGES}]),
    "code block": f"```json\n{json.dumps(MESSAGES)}\n```\n",
    "langchain": lc.messages_to_dict(lc.convert_to_messages(MESSAGES)),
    "chat messages": lc.messages_to_dict([lc.ChatMessage(**message) for message in MESSAGES]),
    "sharegpt": SHAREGPT,
    "sharegpt list": [SHAREGPT],
    "chatgpt": [chatgpt(node("system", ""), *NODES)],
    "transcript": transcript(),
    "spanish": transcript("USUARIO:", "asistente :"),
    "bold": transcript("**User:**", "**Assistant**:"),
    "headings": transcript("### Humano:\n", "### IA:\n"),
    "yo": transcript("Yo:", "IA:"),
    "times": transcript("[10:32] Tú:", "[10:33] Bot:"),
    "copied from chatgpt": transcript("You said:\n", "ChatGPT said:\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_chat(form):
    assert read(FORMS[form]) == OtherChat("Me llamo Íñigo.", "", EXCHANGES, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, end):
    for text in transcript(), json.dumps(MESSAGES, indent=1, ensure_ascii=False):
        assert read(text.replace("\n", end).encode(encoding)).exchanges == EXCHANGES


def test_a_file_of_several_chats_gives_each_that_has_an_exchange():
    items = [SHAREGPT | {"id": 7}, {"messages": []}, None, SHAREGPT | {"title": " A\nB", "id": "x"}]
    for text in json.dumps(items), lines(items):
        found = [(chat.title, remarks(chat)) for chat in read_chats(text)]
        assert found == [("7", {"skipped_chats": 2}), ("A B", {"skipped_chats": 2})]


def test_a_long_title_is_cut_at_a_word():
    assert read(f"Human: {'word ' * 50}\nAI: Yes.").title == "word " * 14 + "word…"
    assert read(SHAREGPT | {"title": "x" * 200}).title == "x" * 79 + "…"


def test_all_that_is_skipped_or_joined_is_said():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    chat = read(
        [
            *openai(("system", "Be brief."), ("assistant", "Welcome."), ("user", "Look.")),
            *openai(("user", [image, {"type": "text", "text": "What is it?"}])),
            {"role": "assistant", "content": None, "tool_calls": [{}, {}]},
            *openai(("tool", "cat"), ("assistant", "A cat."), ("developer", "Be kind.")),
            *openai(("user", [image]), ("assistant", "A dog."), ("critic", "No."), ("user", "Bye")),
            42,
        ]
    )
    assert chat.system == "Be brief.\n\nBe kind."
    assert chat.exchanges == [("Look.\n\nWhat is it?", "A cat.")]
    assert remarks(chat) == {
        "skipped_parts": 2,
        "missing_results": 1,
        "skipped_replies": 2,
        "skipped_questions": 1,
        "skipped_unknown": 2,
        "joined": 2,
        "moved_system": 1,
    }


def test_a_tool_result_sent_as_the_user_does_not_part_the_exchange():
    used, result = [{"type": "tool_use"}], [{"type": "tool_result", "content": "7"}]
    said = openai(("user", "2 + 5?"), ("assistant", used), ("user", result), ("assistant", "7."))
    chat = read({"system": "Add.", "messages": said})
    assert (chat.system, chat.exchanges) == ("Add.", [("2 + 5?", "7.")])
    assert texts_of(chat.scratchpads[0]) == ["tool({})", "7"]
    assert not chat.remarks


def test_a_refusal_is_a_reply():
    said = [MESSAGES[0], {"role": "assistant", "content": None, "refusal": "I cannot."}]
    assert read(said).exchanges == [("Me llamo Íñigo.", "I cannot.")]


def test_langchain_chunks_and_tools():
    said = [
        lc.SystemMessageChunk("Be brief."),
        lc.HumanMessageChunk("Hi"),
        lc.AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "1"}]),
        lc.ToolMessage("found", tool_call_id="1"),
        *map(lc.AIMessageChunk, ["Hel", "lo", " ", "there"]),
        lc.ChatMessageChunk(role="assistant", content="."),
    ]
    chat = read(lc.messages_to_dict(said))
    assert (chat.system, chat.exchanges) == ("Be brief.", [("Hi", "Hello there.")])
    assert texts_of(chat.scratchpads[0]) == ["look({})", "found"]
    assert remarks(chat) == {"joined": 3}


def test_chatgpt_gives_what_was_on_screen():
    export = chatgpt(
        node("system", "Secret."),
        node("user", "About me.", metadata={"is_visually_hidden_from_conversation": True}),
        node("user", {"content_type": "image_asset_pointer"}, "What is it?"),
        node("assistant") | {"content": {"content_type": "thoughts", "thoughts": []}},
        node("assistant", "search('cat')", recipient="browser"),
        node("tool", "cats"),
        node("assistant", "A cat.", recipient="all"),
    )
    export["mapping"]["retry"] = {"message": node("assistant", "A dog."), "parent": "3"}
    chat = read([export | {"title": "Pets"}])
    assert (chat.title, chat.system, chat.exchanges) == ("Pets", "", [("What is it?", "A cat.")])
    skipped = {"hidden": 2, "parts": 2, "branches": 1}
    assert remarks(chat) == {f"skipped_{what}": count for what, count in skipped.items()}
    assert texts_of(chat.scratchpads[0]) == ['browser({"input": "search(\'cat\')"})', "cats"]


@pytest.mark.parametrize("parent", ["4", "gone", ["2"]])
def test_a_chatgpt_branch_with_a_loop_or_a_gap(parent):
    export = chatgpt(*NODES)
    export["mapping"]["3"]["parent"] = parent
    chat = read(export)
    assert chat.exchanges == EXCHANGES[1:]
    assert remarks(chat) == {"broken_branch": 1, "skipped_branches": 2}


@pytest.mark.parametrize("current", [None, "gone", []])
def test_chatgpt_with_no_current_node(current):
    export = chatgpt(*NODES) | {"current_node": current}
    assert (read(export).exchanges, remarks(read(export))) == (EXCHANGES, {})
    export["mapping"]["retry"] = {"message": node("assistant", "Ana."), "parent": "3"}
    assert read(export).exchanges[-1][1] == "Ana."
    assert remarks(read(export)) == {"guessed_branch": 1, "skipped_branches": 1}


def test_a_transcript_with_a_heading_and_an_open_end():
    chat = read(f"[Ward 3]\n\nMonday\nSistema: Sé breve.\n{transcript()}\nHuman: And?\nAI:")
    assert (chat.system, chat.exchanges) == ("Sé breve.", EXCHANGES)
    assert remarks(chat) == {"skipped_lines": 2, "skipped_questions": 1}


@pytest.mark.parametrize(
    "reply",
    ["```yaml\nuser: admin\n```", "Say Human: hi\n- User: you\nModel: T", "*sighs*", "Type ```."]
    + ["Di así:\nYo: tengo tos", "## User\nA\n## Assistant\nB", "content='a' is wrong"]
    + ["Try:\nUsuario: admin", "Try:\n**Claude:** one\n**Gemini:** two", "```a-b\nuser: c\n```"],
)
def test_what_only_looks_like_a_label_stays_in_its_message(reply):
    assert read(f"User: How?\nAI: {reply}\n" * 2).exchanges == [("How?", reply)] * 2


QUOTED = "Here it is:\n\nUser: It is late.\nBot: Which order?\nUser: 4821.\nBot: On Monday."


@pytest.mark.parametrize(
    "names", [("You said:\n", "ChatGPT said:\n"), ("Human: ", "AI: "), ("User: ", "AI: ")]
)
@pytest.mark.parametrize("later", [[], [("Thanks.", "You are welcome.")]])
def test_a_dialogue_in_a_reply_is_part_of_that_reply(names, later):
    exchanges = [("Write a dialogue.", QUOTED), *later]
    chat = read("\n".join(f"{names[0]}{asked}\n{names[1]}{reply}" for asked, reply in exchanges))
    assert chat.exchanges == exchanges
    assert [(one.key, one.values) for one in chat.remarks] == [("chat_quoted_labels", {"count": 4})]


def test_a_dialogue_in_the_first_question_is_part_of_that_question():
    chat = read(f"Human: {QUOTED}\nAI: It reads well.")
    assert chat.exchanges == [(QUOTED, "It reads well.")]


def test_a_banner_may_follow_other_output_on_its_line():
    human, ai = (
        kind("x").pretty_repr().partition("\n")[0] for kind in (lc.HumanMessage, lc.AIMessage)
    )
    chat = read(f"<Image object>{human}\n\nI am Ibai.\n{ai}\n\nNoted.")
    assert chat.exchanges == [("I am Ibai.", "Noted.")]


def test_a_thought_beside_a_reply_does_not_take_the_reply_away():
    reply = {"role": "assistant", "content": "It ends at 10.", "thought": "I will read it first."}
    assert read([{"role": "user", "content": "Why?"}, reply]).exchanges == [
        ("Why?", "It ends at 10.")
    ]


def test_open_webui_may_keep_a_reply_under_output():
    thinking = {"type": "reasoning", "content": [{"type": "output_text", "text": "Let me see."}]}
    text = {"type": "message", "content": [{"type": "output_text", "text": "At 07:40."}]}
    reply = {"role": "assistant", "content": "", "output": [thinking, text]}
    chat = read({"chat": {"messages": [{"role": "user", "content": "When?"}, reply]}})
    assert chat.exchanges == [("When?", "At 07:40.")]


def test_half_an_emoji_is_replaced():
    said = {"title": "\ud83d", "messages": openai(("user", "a\ud83d"), ("assistant", "b"))}
    assert read(said) == OtherChat("?", "", [("a?", "b")], [])
    assert read("User: a\ud83d\nAI: b").exchanges == [("a?", "b")]


REFUSED = {
    "chat_empty": [b"", " \n", b"\xef\xbb\xbf"],
    "chat_zip": [b"PK\x03\x04conversations.json"],
    "file_pdf": [b"%PDF-1.7"],
    "chat_image": [b"\x89PNG\r\n"],
    "chat_document": [b"<html><body>User: hi", b"{\\rtf1 User: hi}", b"\xd0\xcf\x11\xe0"],
    "chat_binary": [bytes(range(256)) * 4],
    "chat_broken_json": ['[{"role": "user",}]', '{"messages": ['],
    "chat_broken_print": [
        "[HumanMessage(content='Hi'), AIMessage(content='He",
        "[HumanMessage(content=question), AIMessage(content='Hi')]",
        "[HumanMessage(content='Hi'), ..., AIMessage(content='Hi')]",
        "{'messages': <Saver object at 0x7f>}",
    ],
    "chat_long_print": ["[" + "('a', 'b'), " * 100_000 + "]"],
    "chat_too_deep": ["[" * 10**5, '{"a":' * 10**5, "[(" * 150, "[('a', " + "-" * 10**5 + "1)]"],
    "chat_unknown_json": ["{}", "[1]", '{"messages": [1]}', f"[{'9' * 5000}]", "{'a': 1}"],
    "chat_no_labels": ["Hello.\nHello to you.", "content='Hi' id=None\ncontent='Hello' id=None"],
    "chat_no_roles": [
        "[1/2/26, 9:10:00] Ana: Hola\n[1/2/26, 9:11:00] Meta AI: Hola, Ana",
        "1/2/26, 9:10\u202fPM - Ana: Hola\n1/2/26, 9:11\u202fPM - ChatGPT: Hola, Ana",
        json.dumps(openai(("Ana", "Hola"), ("Luis", "Hola, Ana"))),
    ],
    "chat_no_exchange": ["AI: Hello.\nHuman: Hi.", "[]", '{"messages": []}'],
}


@pytest.mark.parametrize("key", REFUSED)
def test_refusals(key):
    assert [refusal(data).key for data in REFUSED[key]] == [key] * len(REFUSED[key])


def test_a_refusal_is_a_few_lines_however_much_it_could_quote():
    said = refusal("\n".join(f"Speaker number {n}: Hello" for n in range(500))).text()
    assert "Speaker number 7, … (+492)" in said and len(said) < 400
    assert len(str(Problem("file_column", column="x" * 10_000, columns="a"))) < 400


def test_what_is_printed_is_never_run(tmp_path):
    path = tmp_path / "made"
    chat = read(f"[HumanMessage('Hi', id=open({str(path)!r}, 'w')), AIMessage('Hello')]")
    assert chat.exchanges == [("Hi", "Hello")] and not path.exists()


def test_what_was_understood_is_the_count_and_both_ends():
    assert read(transcript()).understood.text() == (
        "Read as 2 exchanges.\nFirst: Me llamo Íñigo. → Hola. ¿Qué tal?\n"
        "Last: ¿Cómo me llamo? → Íñigo."
    )


def test_broken_json_is_refused_with_its_line():
    broken = "\n" + lines(MESSAGES[:2]) + '{"role": user}\n'
    assert refusal(broken).values == {"line": 4, "column": 10}


def test_the_limit_on_the_input_is_in_bytes(monkeypatch):
    assert "100 MB" in refusal(bytes(MAX_BYTES + 1)).text()
    monkeypatch.setattr("demo.formats.chats.MAX_BYTES", len(transcript()))
    assert refusal(transcript()).key == "chat_too_big"


def test_the_limits_on_the_chosen_chat():
    def refused(system, *exchanges):
        return refusal(OtherChat("", system, list(exchanges), []), check_size).text()

    small, most = ("a", "b"), "x" * 20_000
    check_size(OtherChat("", most, [small] * 1999 + [(most, most * 5)], []))
    assert "2,001 exchanges" in refused("", *[small] * 2001)
    assert "system prompt has 20,001" in refused(most + "x", small)
    assert "exchange 2, the user's message has 20,001" in refused("", small, (most + "x", "b"))
    assert "exchange 1, the reply has 100,001" in refused("", ("a", most * 5 + "x"))


def test_an_experiment_is_told_from_a_chat():
    own = to_json(Experiment())
    reordered = json.dumps({"turns": [], "format": 1}, indent=2)
    for text in own, own[:30], log_as_json(Experiment()), reordered:
        assert all(map(is_experiment, [text, text.encode(), text.encode("utf-16")]))
    others = [MESSAGES, {"format": 1, "messages": MESSAGES}, {"format": True, "log": []}]
    for data in *map(json.dumps, others), lines(MESSAGES), "", b"{\xff", '{"a":' * 10**5:
        assert not is_experiment(data)


KEYS = "role content messages conversations from value type data mapping current_node parent "
KEYS += "message author parts text title id system tool_calls recipient metadata refusal "
KEYS += "history input response versions currentlySelected children parentId sender lc kwargs"
WORDS = st.sampled_from([*KEYS.split(), "user", "assistant", "ai", "1", " ", "\ud83d"])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def gives_chats_or_a_problem(text):
    assert is_experiment(text) in (True, False)
    try:
        chats = read_chats(text)
    except Problem:
        return
    assert chats
    for chat in chats:
        assert 0 < len(chat.title.encode().decode()) <= 80 and chat.exchanges
        for place, (user, reply) in enumerate(chat.exchanges):
            assert user.encode() and (reply.encode() or chat.scratchpads[place])
        remarks(chat)


@seeded
@given(ANY_JSON)
def test_any_json_gives_chats_or_a_problem(value):
    gives_chats_or_a_problem(json.dumps(value))


@settings(seeded, max_examples=400)
@given(st.sampled_from([f for f in FORMS.values() if not isinstance(f, str)]), ANY_JSON, st.data())
def test_a_chat_with_any_value_replaced_gives_chats_or_a_problem(form, value, data):
    document = json.loads(json.dumps(form))
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = value
    gives_chats_or_a_problem(json.dumps(document))
