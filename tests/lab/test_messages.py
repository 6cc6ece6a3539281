"""The log keeps LangChain's messages, with their token counts beside them."""

import json

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from demo.formats.document import to_json
from demo.formats.importing import from_json
from demo.lab.conversations import conversation_now
from demo.lab.events import Answer, TurnAnswered
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.lab.replay import replay
from demo.models.messages import texts_of
from memory_strategies import Buffer, Strategy, Window, counter_for

LOOK_UP = {"name": "lab_result", "args": {"test": "INR"}, "id": "call-1", "type": "tool_call"}


def with_a_tool_turn(question="What is his INR?"):
    experiment, user = Experiment(), HumanMessage(question)
    experiment.set_memories(["buffer"])
    [pane] = experiment.panes
    answer = Answer(pane=pane.id, memory="buffer", primer=3, given_tokens=4)
    answer.messages = [
        AIMessage("", tool_calls=[LOOK_UP]),
        ToolMessage("2.4", tool_call_id="call-1"),
        AIMessage("It is 2.4."),
    ]
    answer.count_tokens(user, counter_for())
    experiment.add(TurnAnswered(turn="1", user=user, answers=[answer]))
    add_exchanges(experiment, [("Thanks", "Welcome"), ("Bye", "Bye")], counter_for())
    return experiment


def test_a_tool_call_and_its_result_come_back_from_a_file_as_they_were():
    history = from_json(to_json(with_a_tool_turn())).panes[0].history
    assert [message.type for message in history[:5]] == ["human", "ai", "tool", "ai", "human"]
    assert history[1].tool_calls == [LOOK_UP] and history[2].tool_call_id == "call-1"


def test_a_replay_counts_a_turn_of_four_messages_as_the_library_does():
    experiment = with_a_tool_turn()
    call = PaneTurns(experiment, experiment.panes[0]).call_on(1, Window(k=1), None)
    assert len(call.messages) == 5 and call.tokens == counter_for().prompt(call.messages)
    assert [source.place for source in call.prompt().sources] == [0, 1, 2, 3, None]


def test_a_refused_turn_leaves_none_of_its_messages_behind():
    experiment = with_a_tool_turn("What is his INR? " * 50)
    turns = PaneTurns(experiment, experiment.panes[0]).turns(Buffer())
    refused, _, last = replay(turns, Buffer(), context_window=100)
    assert not refused.fits and texts_of(last.messages) == ["Thanks", "Welcome", "Bye"]


def test_a_text_stands_once_in_the_log_and_has_a_count_for_each_tokenizer():
    experiment, text = Experiment(), "¿Qué alergia tiene? Penicilina, según él."
    counters = [counter_for("gpt-4o"), counter_for("gpt-4")]
    for counter in counters:
        add_exchanges(experiment, [(text, "Ok")], counter)
    assert json.dumps(experiment.journal.entries, ensure_ascii=False).count(text) == 1
    counts = [turn.answers[0].question_tokens for turn in experiment.turns]
    assert counts == [counter.message(HumanMessage(text)) for counter in counters]
    assert counts[0] != counts[1]


def test_a_strategy_that_edits_its_messages_does_not_change_the_history():
    class Shouting(Strategy):
        name = "shouting"

        def select(self, conversation):
            for message in conversation.history:
                message.content = message.content.upper()
            return list(conversation.history)

    experiment = Experiment()
    add_exchanges(experiment, [("Hi", "Hello"), ("Bye", "Bye")], counter_for())
    pane, strategy = experiment.panes[0], Shouting()
    live = Prompt.build(strategy, conversation_now(experiment, pane, strategy))
    turns = PaneTurns(experiment, pane).turns(strategy)
    replayed = strategy.prompt(list(turns)[1].conversation)
    assert texts_of(live.messages)[:2] == texts_of(replayed)[:2] == ["HI", "HELLO"]
    assert texts_of(pane.history) == ["Hi", "Hello", "Bye", "Bye"]
