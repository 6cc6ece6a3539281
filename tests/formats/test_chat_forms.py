"""One chat reads the same in every form that a program saves or prints it in."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.formats import chat_forms as forms
from tests.formats.chat_forms import WRITERS
from tests.formats.test_other_chats import (
    ANY_JSON,
    gives_chats_or_a_problem,
    places,
    read,
    refusal,
    remarks,
    seeded,
)

EXCHANGES = [
    ('I\'m Íñigo, from "Leganés" 👋.', "Hola.\n\n  Dose: 5 mg\n\n---\n\n## Plan\n- rest"),
    ("[1, 2] or {'a': 1}?", "Use C:\\new\\x, or:\n```yaml\nuser: admin\n```"),
    ("Again", "7."),
    ("Again", "7."),
    ("私は誰？", "'Íñigo', you said:\n> Íñigo"),
]
PIECES = [
    "a",
    "ñ",
    " ",
    "\n",
    "\n\n",
    "'",
    '"',
    "\\",
    "{",
    "]",
    ":",
    "-",
    "#",
    "=",
    "7",
    "🙂",
    "\t",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda inner: f"x{''.join(inner)}y")
CHATS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4)
AFTER_A_REPLY = ["", "You: exit", "-----", "{'history':\n 'a'}", "[HumanMessage('a')]", "Human: a"]
in_each_form = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@in_each_form
def test_a_chat_is_the_same_in_every_form(write):
    text = write(EXCHANGES)
    for data in text, text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"):
        assert (read(data).system, read(data).exchanges) == ("", EXCHANGES)


@settings(seeded, max_examples=300)
@given(st.sampled_from(list(WRITERS)), CHATS)
def test_any_chat_reads_as_its_plain_transcript(form, exchanges):
    plain = "\n".join(f"Human: {question}\nAI: {reply}" for question, reply in exchanges)
    assert read(WRITERS[form](exchanges)).exchanges == read(plain).exchanges


@settings(seeded, max_examples=300)
@given(st.sampled_from(list(WRITERS)), st.data())
def test_a_damaged_text_gives_chats_or_a_problem(form, data):
    text = WRITERS[form](EXCHANGES[:2])
    start = data.draw(st.integers(0, len(text)))
    gap, new = data.draw(st.sampled_from([0, 1, 20, 9999])), data.draw(st.sampled_from(PIECES))
    gives_chats_or_a_problem(text[:start] + new + text[start + gap :])


@settings(seeded, max_examples=300)
@given(st.sampled_from(list(forms.SAVED)), ANY_JSON, st.data())
def test_an_export_with_any_value_replaced_gives_chats_or_a_problem(form, value, data):
    document = json.loads(WRITERS[form](EXCHANGES[2:4]))
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = value
    gives_chats_or_a_problem(json.dumps(document))


@pytest.mark.parametrize(
    "more",
    [
        {"instructions": "Be brief."},
        {"systemPrompt": "Be brief."},
        {"systemInstruction": {"parts": [{"text": "Be brief."}]}},
        {"params": {"system": "Be brief."}},
        {"prompt": "Be brief.", "folderId": None},
    ],
)
def test_a_system_prompt_is_found_under_each_name(more):
    chat = {"messages": forms.plain(EXCHANGES), "prompt": "A data set's first question"}
    assert (read(chat).system, read(chat | more).system) == ("", "Be brief.")


def test_messages_that_name_no_parents_are_read_in_order():
    export = forms.grok(EXCHANGES)
    export["conversations"][0]["responses"].pop()
    for one in export["conversations"][0]["responses"]:
        one["response"]["parent_response_id"] = None
    assert (read(export).exchanges, remarks(read(export))) == (EXCHANGES, {})


@pytest.mark.parametrize("as_list", [False, True])
def test_a_log_with_no_results_gives_all_but_its_last_reply(as_list):
    chat = read(forms.verbose(EXCHANGES, lambda got: "", k=1, return_messages=as_list))
    assert chat.exchanges == EXCHANGES[:-1] and remarks(chat)["skipped_questions"] == 1


def test_a_log_that_begins_late_has_the_earlier_exchanges_in_its_prompt():
    log = forms.verbose(EXCHANGES)
    assert read(log[log.rindex("> Entering new") :]).exchanges == EXCHANGES


def test_a_log_that_a_message_quotes_is_that_messages_text():
    question = f"Why?\n```\n{forms.PRINTED['verbose, no colour']([('a', 'b')]).strip()}\n```"
    assert read(f"User: {question}\nAI: So.").exchanges == [(question, "So.")]


def test_a_rule_that_ends_only_one_reply_is_its_own():
    exchanges = [("a", "b\n---"), ("c", "d"), ("e", "f")]
    assert read("\n".join(f"User: {q}\nAI: {a}" for q, a in exchanges)).exchanges == exchanges


def test_headings_are_not_mistaken_for_the_labels_that_a_reply_quotes():
    exchanges = [("Write a dialogue.", "Here:\nUser: Hi\nAI: Hello")]
    assert read(forms.ruled(exchanges)).exchanges == exchanges


@pytest.mark.parametrize("show", [lambda one: one.pretty_repr(), lambda one: f"{one.type}: {one}"])
def test_an_agents_printed_messages(show):
    call = {"name": "dose", "args": {"kg": 20}, "id": "1"}
    reply = [{"type": "thinking", "thinking": "Hm [x]."}, {"type": "text", "text": "50 mg."}]
    said = [SystemMessage("Be brief."), HumanMessage("Dose?", name="ana")]
    said += [AIMessage("", tool_calls=[call]), ToolMessage("50", tool_call_id="1", name="dose")]
    chat = read("\n".join(map(show, [*said, AIMessage(reply)])))
    assert (chat.system, chat.exchanges) == ("Be brief.", [("Dose?", "50 mg.")])


@pytest.mark.parametrize("after", ["Total tokens: 321", "Human: a\nAI: b", "[HumanMessage('a')]"])
def test_what_a_program_prints_at_its_end_is_no_reply(after):
    assert read(forms.verbose(EXCHANGES, lambda got: "") + after).exchanges == EXCHANGES[:-1]


@pytest.mark.parametrize("after", AFTER_A_REPLY)
@pytest.mark.parametrize(
    "reply", ['"Bye"', '{"query": "a", "answer": "b"}', "Use:\nUsuario: admin\nWidths [1m, 2m]"]
)
def test_a_logs_last_reply_is_as_it_was_printed_and_is_remarked_on(reply, after):
    exchanges = [("a", "b"), ("c", reply)]
    chat = read(forms.verbose(exchanges, lambda got: got["response"]) + after)
    assert chat.exchanges == exchanges and remarks(chat)["guessed_replies"] == 1


def test_a_log_with_no_reply_says_how_to_get_one():
    assert "chain.invoke" in refusal(forms.verbose(EXCHANGES, lambda got: "", k=0)).text()


def test_a_chat_that_is_printed_whole_after_each_turn_is_read_once():
    chat = read(forms.each_turn(EXCHANGES[:3], WRITERS["pretty_print"]))
    assert (chat.exchanges, remarks(chat)) == (EXCHANGES[:3], {"skipped_repeats": 6})
    again = [("a", "b"), ("a", "b"), ("c", "d")]
    assert read(WRITERS["pretty_print"](again)).exchanges == again


def test_a_history_whose_roles_cannot_be_told_is_not_one_long_question():
    history = "Human: a\nDoctora: b\nHuman: c\nDoctora: d"
    assert refusal(repr({"history": history})).key == "chat_no_roles"
    chat = read(forms.result([("e", "f")], history))
    assert (chat.exchanges, remarks(chat)) == ([("e", "f")], {"skipped_unknown": 1})


def test_a_logs_template_may_have_labels_of_its_own():
    call = "Prompt after formatting:\n{}Usuario: {}\nAsistente:\n> Finished chain.\n{!r}\n"
    log = call.format("", "a", "b") + call.format("Human: a\nAI: b\n", "c", "d")
    assert read(log).exchanges == [("a", "b"), ("c", "d")]


def test_an_edited_first_question_starts_the_chat_again():
    old, new = forms.plain([("a", "b")]), forms.plain([("c", "d")])
    for name, (question, reply) in {"old": old, "new": new}.items():
        question["_id"] = reply["parent_response_id"] = name
    assert read(old + new).exchanges == [("c", "d")]
