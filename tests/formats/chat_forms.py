"""Any exchanges, as each program writes them. LangChain's forms are written by LangChain."""

import io
import json
import re
import warnings
from contextlib import redirect_stdout
from pprint import pformat

from langchain_classic.chains import ConversationChain
from langchain_classic.memory import ConversationBufferWindowMemory
from langchain_core.language_models import FakeListLLM
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, get_buffer_string

NO_PARENT = "00000000-0000-0000-0000-000000000000"


def sides(exchanges, user="user", assistant="assistant"):
    return [side for pair in exchanges for side in zip((user, assistant), pair, strict=True)]


def plain(exchanges):
    return [{"role": role, "content": text} for role, text in sides(exchanges)]


def objects(exchanges):
    return convert_to_messages(plain(exchanges))


def blocks(text, kind="text"):
    return [{"type": kind, "text": text}]


def tree(exchanges, retry_is_last=True):
    """(id, parent, role, text), with a retry of the first reply that was not gone on with."""
    said = enumerate(sides(exchanges))
    nodes = [(f"m{n}", f"m{n - 1}" if n else None, role, text) for n, (role, text) in said]
    nodes.insert(len(nodes) if retry_is_last else 1, ("retry", "m0", "assistant", "Not this."))
    return nodes


def end(exchanges):
    return f"m{2 * len(exchanges) - 1}"


def verbose(exchanges, show=pformat, k=99, **options):
    """As a terminal gets it, in colour. `show` is what the program prints of each result."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(log := io.StringIO()):
        llm = FakeListLLM(responses=[reply for _, reply in exchanges])
        memory = ConversationBufferWindowMemory(k=k, **options)
        chain = ConversationChain(llm=llm, memory=memory, verbose=True)
        for question, _ in exchanges:
            print(show(chain.invoke(question)))
    return log.getvalue()


def each_turn(exchanges, show):
    return "\n".join(show(exchanges[: count + 1]) for count in range(len(exchanges)))


def result(exchanges, history, name="input"):
    return repr({name: exchanges[-1][0], "history": history, "response": exchanges[-1][1]})


def claude(exchanges):
    thought = [{"type": "thinking", "thinking": "Hm."}]
    messages = [
        {"uuid": key, "parent_message_uuid": parent or NO_PARENT, "text": f"Hm. {text}"}
        | {"sender": role.replace("user", "human"), "content": thought + blocks(text)}
        for key, parent, role, text in tree(exchanges, retry_is_last=False)
    ]
    return [{"name": "A chat", "chat_messages": messages}, {"name": "Empty", "chat_messages": []}]


def ai_studio(exchanges):
    chunks = []
    for role, text in sides(exchanges, assistant="model"):
        chunks += [{"role": role, "text": "Hm.", "isThought": True}] * (role == "model")
        chunks += [{"role": role, "text": text, "parts": [{"text": text[:1]}, {"text": text[1:]}]}]
    return {"systemInstruction": {}, "chunkedPrompt": {"chunks": chunks, "pendingInputs": []}}


def grok(exchanges):
    responses = [
        {"_id": key, "parent_response_id": parent, "sender": role.upper(), "message": text}
        for key, parent, role, text in tree(exchanges)
    ]
    chat = {"conversation": {"title": "A chat", "leaf_response_id": end(exchanges)}}
    return {"conversations": [chat | {"responses": [{"response": one} for one in responses]}]}


def open_webui(exchanges):
    thought = {"assistant": '<details type="reasoning" done="true">\n> Hm.\n</details>\n'}
    nodes = {
        key: {"id": key, "parentId": parent, "role": role, "content": thought.get(role, "") + text}
        for key, parent, role, text in tree(exchanges)
    }
    history = {"currentId": end(exchanges), "messages": nodes}
    return [{"title": "A chat", "chat": {"messages": [*nodes.values()], "history": history}}]


def librechat(exchanges, recursive=False):
    nodes = {NO_PARENT: {"children": []}}
    for key, parent, role, text in tree(exchanges, retry_is_last=False):
        nodes[key] = {"messageId": key, "parentMessageId": parent or NO_PARENT, "sender": "Llama"}
        nodes[key] |= {"isCreatedByUser": role == "user", "text": text, "children": []}
        nodes[parent or NO_PARENT]["children"] += [nodes[key]] * recursive
    root, *messages = nodes.values()
    return {"messagesTree": root["children"]} if recursive else {"messages": messages}


def lm_studio(exchanges):
    def version(role, text):
        if role == "user":
            return {"type": "singleStep", "role": role, "content": blocks(text)}
        steps = [{"type": "contentBlock", "content": blocks("Hm."), "style": {"type": "thinking"}}]
        steps += [{"type": "contentBlock", "content": blocks(text)}, {"type": "debugInfoBlock"}]
        return {"type": "multiStep", "role": role, "steps": steps}

    every = [[version(role, one) for one in ("A", text, "B")] for role, text in sides(exchanges)]
    return {"messages": [{"versions": versions, "currentlySelected": 1} for versions in every]}


def responses(exchanges):
    items = []
    for question, reply in exchanges:
        items += [{"role": "user", "content": blocks(question, "input_text")}]
        items += [{"type": "reasoning", "summary": [], "content": blocks("Hm.", "reasoning_text")}]
        items += [{"type": "function_call", "name": "f"}, {"type": "function_call_output"}]
        items += [{"type": "message", "role": "assistant", "content": blocks(reply, "output_text")}]
    return {"model": "gpt-5", "input": items}


def gemini(exchanges):
    thought = {"text": "Hm.", "thought": True}
    said = sides(exchanges, assistant="model")
    return {"contents": [{"role": role, "parts": [thought, {"text": text}]} for role, text in said]}


def ruled(exchanges, label="## {}\n\n"):
    turns = [label.format(role.title()) + text for role, text in sides(exchanges)]
    return "\n\n---\n\n".join(["# A chat", *turns, ""])


SAVED = {
    "claude": claude,
    "ai studio": ai_studio,
    "grok": grok,
    "open webui": open_webui,
    "librechat": librechat,
    "librechat, recursive": lambda e: librechat(e, recursive=True),
    "lm studio": lm_studio,
    "chatbot ui": lambda e: {"version": 4, "history": [{"name": "A", "messages": plain(e)}]},
    "responses": responses,
    "gemini": gemini,
    "lmsys": lambda e: [{"conversation_id": "a", "conversation": plain(e), "turn": len(e)}],
    "gradio": lambda e: [*e, ["Still waiting", None]],
    "dumpd": lambda e: dumpd(objects(e)),
    "langgraph": lambda e: {"messages": [message.model_dump() for message in objects(e)]},
}
PRINTED = {
    "list": lambda e: repr(objects(e)),
    "list in a notebook": lambda e: "Out[7]: " + pformat(objects(e)),
    "list from a page": lambda e: repr(objects(e)).replace(" ", "\xa0"),
    "dicts": lambda e: pformat(plain(e), width=40),
    "tuples": lambda e: repr(sides(e, "human", "ai")),
    "gradio's tuples": repr,
    "state": lambda e: f"StateSnapshot(values={ {'messages': objects(e)} }, next=(), step=-1)",
    "history": lambda e: f"InMemoryChatMessageHistory(messages={objects(e)})",
    "memory's messages": lambda e: repr({"chat_history": objects(e)}),
    "memory's variables": lambda e: pformat({"history": get_buffer_string(objects(e))}),
    "memory's buffer": lambda e: repr(get_buffer_string(objects(e))),
    "chain's result": lambda e: result(e, get_buffer_string(objects(e[:-1])), "pregunta"),
    "chain's result, with messages": lambda e: result(e, objects(e)),
    "every result": lambda e: each_turn(e, lambda so_far: result(so_far, "A summary.")),
    "every state": lambda e: each_turn(e, lambda so_far: repr({"messages": objects(so_far)})),
    "store": lambda e: f"{{'abc': InMemoryChatMessageHistory(messages={objects(e)})}}",
    "emoji": lambda e: "\n".join(f"👤 Tú: {asked}\n🤖 Bot: {reply}" for asked, reply in e),
    "objects": lambda e: "\n".join(f"{message.type}: {message}" for message in objects(e)),
    "pretty_print": lambda e: "\n".join(message.pretty_repr() for message in objects(e)),
    "pretty_print in bold": lambda e: "\n".join(one.pretty_repr(html=True) for one in objects(e)),
    "verbose": verbose,
    "verbose, pasted": lambda e: verbose(e).replace("\x1b", ""),
    "verbose, no colour": lambda e: re.sub(r"\x1b\[[\d;]*m", "", verbose(e, repr, k=1)),
    "verbose, predict": lambda e: verbose(e, lambda got: repr(got["response"]), k=0),
    "verbose, printed": lambda e: verbose(e, lambda got: got["response"], k=1),
    "verbose, labelled": lambda e: verbose(e, lambda got: f"AI: {got['response']}", k=0),
    "verbose, with messages": lambda e: verbose(
        e, lambda got: f"Respuesta: {got['response']}", return_messages=True
    ),
    "ruled": ruled,
    "ruled, bold": lambda e: ruled(e, "**{}:** "),
}
WRITERS = PRINTED | {
    name: lambda e, write=write: json.dumps(write(e), ensure_ascii=False, indent=1)
    for name, write in SAVED.items()
}
