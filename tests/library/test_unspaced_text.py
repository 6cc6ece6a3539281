"""Japanese, Chinese and other text whose words no space marks off."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.store.memory import InMemoryStore

from demo.patient.matching import find
from memory_strategies import Conversation, Profile, Retrieval, Trim, as_runnable, counter_for
from memory_strategies.rules import Rules

# A fact, its value, the question about it, and small talk.
CHATS = [
    ("私はえびアレルギーです。", "えび", "私のアレルギーは？", "今日は天気がいいですね。"),
    ("卵を食べると発疹が出ます。", "卵", "発疹の原因は？", "明日は映画を見ます。"),
    ("我对花生过敏。", "花生", "我对什么过敏？", "我今天想去公园散步。"),
    ("저는 새우를 먹으면 두드러기가 나요.", "새우", "두드러기는 왜 나죠?", "오늘 날씨가 좋아요."),
    ("ฉันแพ้กุ้ง", "กุ้ง", "ฉันแพ้อะไร", "วันนี้อากาศดีมาก"),
    ("私の名前はJohnです。", "John", "私の名前は？", "今日は天気がいいですね。"),
]
in_each_script = pytest.mark.parametrize(
    "fact, value, question, other", CHATS, ids=range(len(CHATS))
)


def chat(*said):
    return [message for text in said for message in (HumanMessage(text), AIMessage("OK."))]


def profile_after(*told, key="allergy"):
    """Each is a message, and the value that the model reads in it."""
    values = iter(value for _, value in told)

    def extract(prompt):
        return json.dumps({"facts": [{"about": "user", "key": key, "value": next(values)}]})

    memory = as_runnable(Profile(k=0), RunnableLambda(extract), InMemoryStore())
    sent = memory.invoke([*chat(*(said for said, _ in told)), "?"])
    return [line.partition(": ")[2] for line in sent[0].text.splitlines()[1:]]


@in_each_script
def test_a_profile_keeps_what_was_said_and_not_what_was_invented(fact, value, question, other):
    assert profile_after((fact, value)) == [value]
    assert profile_after((other, value)) == []


def test_only_such_a_message_pays_for_an_example_in_its_script():
    talks = [Conversation(chat(said), store=InMemoryStore()) for said in ("Soy Ana", "我叫安娜")]
    spaced, unspaced = (Profile().next_job(talk).messages for talk in talks)
    assert len(unspaced) == len(spaced) + 2 and all(message.text.isascii() for message in spaced)


def test_a_value_that_is_spelt_inside_another_is_kept():
    told = [("いかが駄目です。", "いか"), ("すいかと桃も駄目です。", "すいか、桃")]
    assert profile_after(*told) == ["いか, すいか, 桃"]


def test_a_new_dose_replaces_the_old():
    told = [
        ("アスピリンを100mg飲みます。", "アスピリン100mg"),
        ("アスピリンは８１mgに", "アスピリン81mg"),
    ]
    assert profile_after(*told, key="medication") == ["アスピリン81mg"]


@in_each_script
def test_keywords_find_the_fact(fact, value, question, other):
    talk = Conversation(chat(*[other] * 5, fact, *[other] * 12), question=question)
    for memory in Retrieval(max_tokens=90, by_meaning=False), Rules(k=0, matches=1):
        assert any(fact in message.text for message in memory.select(talk))


@in_each_script
def test_the_lab_finds_a_tracked_fact(fact, value, question, other):
    assert [fact[start:end] for start, end in find(fact, value)] == [value]
    assert find(other, value) == []


def test_a_rules_word_is_not_found_by_one_of_its_letters():
    talk = Conversation(chat("えびが好き", "えんぴつとびん"))
    assert Rules(k=0, words="えび").select(talk)[0].text == "えびが好き\n\n[…]"


@in_each_script
def test_trim_keeps_the_end_of_a_message(fact, value, question, other):
    talk = Conversation(chat(said := other * 40 + fact), question=question)
    sent = Trim(max_tokens=70, allow_partial=True).prompt(talk)
    assert said.endswith(sent[0].text) and fact in sent[0].text
    assert 55 <= counter_for().prompt(sent) <= 70


def test_a_cut_message_is_counted_in_the_order_that_it_is_sent():
    said = "Mujer de 71 años, con HTA (losartán 50 mg).\nAcude por disnea;  refiere 3 días de tos. "
    talk = Conversation(chat(said * 4), question="?")
    for budget in range(20, 130):
        sent = Trim(max_tokens=budget, allow_partial=True).prompt(talk)
        assert counter_for().prompt(sent) <= budget
