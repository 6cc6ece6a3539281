"""An agent's run in OpenAI's form, and the rules by which a server judges one."""

import json
import re

from demo.formats.chats import read_chats
from demo.lab.imported import add_exchanges
from demo.models.messages import to_dict


def asks(content):
    return {"role": "user", "content": content}


def says(content):
    return {"role": "assistant", "content": content}


def calls(**arguments_by_id):
    listed = [
        {"type": "function", "id": id_, "function": {"name": "look_up", "arguments": json.dumps(a)}}
        for id_, a in arguments_by_id.items()
    ]
    return says(None) | {"tool_calls": listed}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def is_accepted(messages):
    """Each call has a name, an id of its own and an object of arguments, and its result follows."""
    awaited, seen = [], set()
    for message in (one if isinstance(one, dict) else to_dict(one) for one in messages):
        if message["role"] == "tool":
            if awaited[:1] != [message["tool_call_id"]]:
                return False
            del awaited[0]
        elif awaited:
            return False
        for call in message.get("tool_calls", []):
            function, id_ = call["function"], call["id"]
            is_named = re.fullmatch(r"[\w-]{1,40} [\w-]{1,64}", f"{id_} {function['name']}", re.A)
            if id_ in seen or not is_named or type(json.loads(function["arguments"])) is not dict:
                return False
            awaited.append(id_)
            seen.add(id_)
    return not awaited


RUN = [
    {"role": "system", "content": "You run a library's desk. " * 300},
    asks("Which loans has Odile?"),
    calls(a={"reader": "Odile"}),
    result("a", '{"card": "QX-914", "loans": [' + '"a novel", ' * 60 + '"an atlas"]}'),
    calls(b={"title": "an atlas"}, c={"title": "a novel"}) | {"content": "One moment."},
    result("b", "Due on <b>Monday</b>. " * 20),
    result("c", "Overdue."),
    says("An atlas and some novels."),
    asks("Thanks."),
    says("You are welcome."),
    asks("Renew the atlas."),
    calls(d={"renew": "an atlas"}),
    result("d", "Renewed."),
]


def calls_after_the_run(chat, say):
    """Those that answer one more question, under a buffer and under `clear_tools`."""
    [run] = read_chats(json.dumps(RUN[1:]))
    chat.experiment.change(reply_limit=8)
    chat.experiment.set_memories(["buffer", "clear_tools:keep=1"])
    add_exchanges(chat.experiment, run.exchanges, chat.counter, run.scratchpads)
    answers = say("What is her card?")
    assert all(answer.reply for answer in answers)
    return [answer.call for answer in answers]
