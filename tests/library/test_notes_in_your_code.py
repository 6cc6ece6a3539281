"""Summaries and profiles in students' programs, whatever the store and the model give back."""

import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models.fake_chat_models import (
    FakeListChatModel,
    FakeMessagesListChatModel,
)
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.store.memory import InMemoryStore

from memory_strategies import Conversation, Profile, Summary, as_runnable, from_spec
from tests.conftest import history_of

THREAD = {"configurable": {"thread_id": "1"}}
ANA = '{"facts": [{"about": "user", "key": "name", "value": "Ana"}]}'
CHAT = ["I am Ana", ("ai", "Hi"), "Name?"]


def recording(spec):
    """The step, and the requests that it makes."""
    asked = []

    def reply(prompt):
        asked.append("\n".join(message.text for message in prompt))
        return '{"facts": []}' if spec == "profile" else f"Summary {len(asked)}."

    return as_runnable(from_spec(spec), RunnableLambda(reply), InMemoryStore()), asked


def knows_ana(llm):
    return "name: Ana" in as_runnable(Profile(), llm, InMemoryStore()).invoke(CHAT)[0].text


@pytest.mark.parametrize("spec", ["summary", "summary_buffer", "profile"])
@pytest.mark.parametrize("last", [2, 3, 4])
def test_a_store_of_the_last_messages_gives_the_prompts_of_a_whole_one(spec, last):
    (whole, expected), (sliding, asked) = recording(spec), recording(spec)
    for turn in range(9):
        history, question = history_of(turn), f"ask {turn}"
        for text in ["A call that fails"] * (turn == 5) + [question] * 2:
            sent = sliding.invoke([*history[-last:], text], THREAD)
            assert sent == whole.invoke([*history, text], THREAD)
    assert asked == expected != []


def test_a_history_that_was_cleared_or_edited_starts_new_notes():
    step, asked = recording("summary")
    step.invoke([*history_of(3), "Hi"], THREAD)
    assert len(step.invoke(["Hi"], THREAD)) == 1
    step.invoke([*history_of(3), "Hi"], THREAD)
    step.invoke([*history_of(1), "Edited", ("ai", "Ok"), "Hi"], THREAD)
    assert "Edited" in asked[-1] and "ask 1" not in asked[-1]


@pytest.mark.parametrize("in_common", [1, 2, 3])
def test_without_an_id_polite_messages_in_common_are_not_the_same_talk(in_common):
    step, asked = recording("summary")
    polite = ["Hi", ("ai", "Hello"), "Thanks", ("ai", "You are welcome"), "Ok", ("ai", "Ok")]
    step.invoke([*history_of(2), *polite[: 2 * in_common], "Bye"])
    sent = step.invoke([*polite[: 2 * in_common], "Bye"])
    assert "ask 0" not in asked[-1] and "Summary 1." not in str(sent)


@pytest.mark.parametrize("empty", ["", " \n", "<think>Let me see", "<think>Hm.</think>"])
def test_an_empty_summary_loses_nothing_and_is_written_again(empty):
    step = as_runnable(Summary(), FakeListChatModel(responses=["First.", empty, "Second."]))
    step.invoke([*history_of(1), "?"])
    with pytest.warns(UserWarning, match="summary is empty"):
        sent = [message.text for message in step.invoke([*history_of(2), "?"])]
    assert sent[0].endswith("First.") and sent[2:] == ["ask 1", "reply 1", "?"]
    assert step.invoke([*history_of(2), "?"])[0].text.endswith("Second.")


def test_a_failed_call_does_not_lose_the_summary(server):
    step = as_runnable(Summary(), ChatOpenAI(model="any", max_retries=0))
    step.invoke([*history_of(4), "?"])
    server.fault = lambda body: 500 if len(server.requests) == 2 else None
    with pytest.raises(Exception, match="SERVER ERROR"):
        step.invoke([*history_of(5), "?"])
    sent = step.invoke([*history_of(5), "?"])
    assert sent[0].text.endswith("Summary number 1.\n\nSummary number 3.")


@pytest.mark.parametrize(
    "ending",
    [
        {"finish_reason": "length"},
        {"finish_reason": "MAX_TOKENS"},
        {"stop_reason": "max_tokens"},
        {"stopReason": "max_tokens"},
        {"done_reason": "length"},
        {"incomplete_details": {"reason": "max_output_tokens"}},
    ],
)
def test_a_note_that_was_cut_warns_and_its_exchanges_are_sent(ending):
    llm = RunnableLambda(lambda prompt: AIMessage("She is not", response_metadata=ending))
    with pytest.warns(UserWarning, match="token limit"):
        sent = str(as_runnable(Summary(), llm).invoke(CHAT))
    assert "I am Ana" in sent and "She is not" not in sent


def test_a_profile_sends_its_schema(server):
    server.reply = lambda body, number: ANA
    assert knows_ana(ChatOpenAI(model="any"))
    (request,) = server.requests
    schema = request["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["facts"] and '"patient"' in json.dumps(schema)


@pytest.mark.parametrize(
    ("refusal", "schemas_sent"),
    [
        ("response_format is not supported", [True, False, False]),
        ("Failed to validate JSON. Please adjust your prompt.", [True, False, True, False]),
    ],
)
def test_only_a_refusal_of_schemas_as_such_is_remembered(refusal, schemas_sent, server):
    server.reply = lambda body, number: ANA
    server.fault = lambda body: (400, refusal) if "response_format" in body else None
    step = as_runnable(Profile(), ChatOpenAI(model="any"), InMemoryStore())
    assert "name: Ana" in step.invoke([*CHAT, ("ai", "Ana"), "Sure?"])[0].text
    assert ["response_format" in body for body in server.requests] == schemas_sent


def test_the_schema_costs_a_model_none_of_its_settings(server):
    class Counting(BaseCallbackHandler):
        calls = 0

        def on_llm_end(self, response, **more):
            self.calls += 1

    server.reply, llm, counting = lambda body, number: ANA, ChatOpenAI(model="any"), Counting()
    assert knows_ana(llm.bind(seed=7)) and server.requests[-1]["seed"] == 7
    assert knows_ana(llm.with_config(callbacks=[counting])) and counting.calls == 1
    assert "response_format" in server.requests[-1]


def test_a_model_may_answer_the_schema_with_a_tool_call():
    class Calling(FakeMessagesListChatModel):
        def bind_tools(self, tools, **options):
            return self

    call = {"name": "Extraction", "args": json.loads(ANA), "id": "1"}
    assert knows_ana(Calling(responses=[AIMessage("", tool_calls=[call])]))


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here are the facts: {ANA}",
        f'Using {{about, key}}:\n```json\n{ANA}\n```\nThat is "all".',
        f'<think>Perhaps {{"facts": []}}?</think>{ANA}',
        ANA.removesuffix("]}"),
    ],
)
def test_a_profile_finds_its_json_among_prose(reply):
    assert knows_ana(FakeListChatModel(responses=[reply]))


def test_a_reply_with_no_json_is_a_warning_and_the_chat_goes_on():
    with pytest.warns(UserWarning, match="no list of facts"):
        assert not knows_ana(FakeListChatModel(responses=["There are none."]))


@pytest.mark.parametrize(
    ("key", "old", "message", "told", "expected"),
    [
        ("city", "Cali", "Vivo en Bogotá", "Bogotá", "Bogotá"),
        ("city", "Cali", "Sorry, that is also wrong: Bogotá", "Bogotá", "Bogotá"),
        ("age", "58", "I am also 59 now", "59", "59"),
        ("hobby", "chess", "I also like golf", "golf", "chess, golf"),
        ("allergy", "penicillin", "I am allergic to latex", "latex", "penicillin, latex"),
        ("alergias", "penicilina", "Es alérgica al látex", "látex", "penicilina, látex"),
        ("allergy", "nuts", "Sorry, I forgot: latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "Not only nuts, latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "I can't eat nuts or touch latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "And latex", "nuts and latex", "nuts and latex"),
        ("allergy", "nuts, latex", "Sorry, is it nuts?", "nuts", "nuts, latex"),
        ("allergy", "no allergies", "I react to latex", "latex", "latex"),
        ("allergy", "nuts, latex", "Not allergic to nuts but to egg", "egg", "latex, egg"),
        ("allergy", "nuts, latex", "Sorry, I meant egg", "egg", "nuts, latex, egg"),
        ("allergy", "nuts, latex", "I have no allergies", "no allergies", "nuts, latex"),
        ("allergy", "nuts", "Sorry to bother you, I am allergic to latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "No, I have no cough. I am allergic to latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "No, nuts are the worst. So is latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "No nuts for me, and no to latex", "latex", "nuts, latex"),
        ("allergy", "nuts", "Is it not nuts? It may be latex", "latex", "nuts, latex"),
        ("allergy", "iron", "I stopped iron. I react to latex", "latex", "iron, latex"),
        ("alergia", "yodo", "Perdón por molestar: al látex", "látex", "yodo, látex"),
        ("allergy", "nuts, egg", "I'm not allergic to nuts", "not allergic to nuts", "egg"),
        ("allergy", "nuts", "I'm not allergic to nuts", "nuts", "not nuts (taken back)"),
        ("allergy", "not nuts (taken back)", "It is nuts after all", "nuts", "nuts"),
        ("allergy", "nuts, egg", "No, I am not allergic to egg", "No nuts, No egg", "nuts"),
        ("allergy", "nuts", "No, nuts and latex", "No nuts, latex", "nuts, latex"),
        ("medication", "iron 5 mg", "Zinc is 9 mg", "iron 9 mg", "iron 5 mg, iron 9 mg"),
        ("medication", "iron 5 mg", "Iron 9 mg now", "iron 9 mg, 5 mg, 9 mg", "iron 9 mg"),
        ("allergy", "nuts", "Luis is not allergic to nuts. I am to egg", "egg", "nuts, egg"),
        ("allergy", "nuts", "Am I not allergic to nuts, doctor? Egg too", "egg", "nuts, egg"),
        ("alergia", "no tolera el yodo", "Y el látex", "látex", "no tolera el yodo, látex"),
        ("pet", "a dog", "Sorry, I have a cat", "a cat", "a dog, a cat"),
        ("symptom", "cough", "I have no appetite", "no appetite", "cough, no appetite"),
        ("dose", "2.5 mg", "Now it is 5 mg", "5 mg", "5 mg"),
        ("medication", "iron 5 mg", "Not iron 5 mg but iron 9 mg", "iron 9 mg", "iron 9 mg"),
        ("medication", "5 mg iron", "And 5 mg zinc", "5 mg zinc", "5 mg iron, 5 mg zinc"),
        ("medication", "iron, zinc", "I stopped taking iron", "iron", "zinc"),
        ("allergy", "nuts", "Any allergies?", "no allergies", "nuts"),
        ("medication", "iron 5 mg", "Is iron safe?", "iron", "iron 5 mg"),
        ("allergy", "látex", "No es al látex, es al yodo", "yodo", "yodo"),
        (
            "medication",
            "losartan 50 mg, iron",
            "Losartan 100 mg",
            "losartan 100 mg",
            "iron, losartan 100 mg",
        ),
        ("medication", "losartán 50 mg", "Ya no toma losartán sino hierro", "hierro", "hierro"),
        (
            "symptom",
            "dolor de pie",
            "Y dolor de oído",
            "dolor de oído",
            "dolor de pie, dolor de oído",
        ),
    ],
)
def test_a_value_leaves_a_list_only_if_it_is_named_and_taken_back(
    key, old, message, told, expected
):
    store = InMemoryStore()
    store.put(("user",), key, {"value": old})
    talk = Conversation([HumanMessage(message), AIMessage("Ok")], store=store)
    for _ in range(2):  # a restarted program reads the same message again
        reply = json.dumps({"facts": [{"about": "user", "key": key, "value": told}]})
        Profile().next_job(talk).finish(reply)
        assert store.get(("user",), key).value == {"value": expected}
