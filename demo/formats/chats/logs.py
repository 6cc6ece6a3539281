"""LangChain's `verbose=True` log, in which every prompt repeats some of the history:

> Entering new ConversationChain chain...
Prompt after formatting:
(the template's words, and the history)
Human: Who am I?
AI:
> Finished chain.
(whatever the program printed next, which may be the reply)
"""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from demo.formats.chats.draft import Draft, Said
from demo.formats.chats.objects import chats_in, exchange_in
from demo.formats.chats.printed import printed_values
from demo.formats.chats.transcripts import from_transcript, outside_code
from demo.reports.decoding import tidied
from demo.texts import Problem

PROMPT = r"(?P<name>^Prompt[ ]after[ ]formatting:$)"
BOUNDARY = re.compile(r"^> (?:Entering new .*+|Finished chain\.)$", re.MULTILINE)
PASTED_COLOUR = re.compile(r"[␛\ufffd]?\[(?:0|1|3\d;1|1;3)m")  # pasting can lose the escape
CUE = re.compile(r"\n[\w ]{1,30}:\Z")  # the "AI:" with which a prompt ends
# A prompt's history, from a memory with return_messages=True.
MESSAGE_LIST = re.compile(r"^\[[A-Za-z]{2,6}Message\(.*+", re.MULTILINE)
# What programs print around a reply: a label; then their memory, a line, or the next question.
BEFORE = re.compile(r"\A\W{0,4}(?:AI|IA|Bot|Chatbot|Ass?ist\w++|Resp\w++|Answer):\s*+", re.I)
AFTER = re.compile(
    r"^(?:(?:\{'|\[HumanMessage\(|Human: )(?s:.*+)|(?:[-=]{3}|You: |User: |Tú: |Yo: ).*+\Z)", re.M
)


class Logged(NamedTuple):
    """One call: its prompt, the text that was printed after it, and that text as a value."""

    prompt: Draft
    printed: str
    result: Any

    @property
    def question(self) -> Said | None:
        """A summariser's prompt does not end in one."""
        return next((said for said in self.prompt.messages[-1:] if said.role == "user"), None)

    def reply_to(self, earlier: "Logged") -> str:
        """As this prompt's history has it."""
        match self.prompt.messages:
            case [*_, asked, Said("assistant", reply), _] if asked == earlier.question:
                return reply
        return ""


def from_log(text: str) -> Draft | None:
    """Each call adds one exchange. Only the first prompt's history is new."""
    if "Prompt after formatting:" not in text:
        return None
    text = tidied(PASTED_COLOUR.sub("", text) if "[1m> " in text else text)
    starts = [found.end() for found in outside_code(PROMPT, text)]
    if not starts:
        return None
    calls = [_logged(text[start:end]) for start, end in pairwise([*starts, len(text)])]
    of_the_chat = [call for call in calls if call.question or exchange_in(call.result)]
    draft = _exchanges_of(of_the_chat) if of_the_chat else Draft()
    draft.counts["chat_skipped_unknown"] += len(calls) - len(of_the_chat)
    if not any(said.role == "assistant" and said.text for said in draft.messages):
        raise Problem("chat_log_no_replies")
    return draft


def _exchanges_of(calls: list[Logged]) -> Draft:
    """A reply comes from the best source that has it.

    Those are the chain's printed result, the next prompt's history, and the text printed after the
    call. That text is used only if it holds every reply that can be checked against a history.
    """
    earlier = calls[0].prompt.messages[:-1] if calls[0].question else []
    draft = Draft(messages=earlier, counts=calls[0].prompt.counts)
    while draft.messages and draft.messages[-1].role == "user":  # a chat template's own words
        draft.messages.pop()
    repeated = [*(later.reply_to(call) for call, later in pairwise(calls)), ""]
    prints_replies = all(reply in call.printed for call, reply in zip(calls, repeated, strict=True))
    for call, reply in zip(calls, repeated, strict=True):
        if exchange := exchange_in(call.result):
            draft.messages += exchange
            continue
        reply = reply or (call.result if isinstance(call.result, str) else "")
        if not reply and prints_replies:
            reply = AFTER.sub("", BEFORE.sub("", call.printed)).strip()
            draft.counts["chat_guessed_replies"] += bool(reply)
        draft.messages += [call.prompt.messages[-1], Said("assistant", reply)]
    return draft


def _logged(text: str) -> Logged:
    sent, *after = BOUNDARY.split(text.removesuffix("Prompt after formatting:"))
    with_a_known_cue = CUE.sub("", sent.rstrip()) + "\nAI:"
    prompt = from_transcript(with_a_known_cue, is_prompt=True)
    prompt.messages = prompt.messages[:-1]
    if len(prompt.messages) == 1 and (history := MESSAGE_LIST.search(sent)):
        for earlier in chats_in(_value_of(history[0])):
            prompt.messages[:0] = earlier.messages
    printed = next(filter(None, map(str.strip, after)), "")
    result = _value_of(printed) if printed.startswith(("{'", "'", '"')) else None
    is_only_quoted = isinstance(result, str) and repr(result) != printed  # such as "Goodbye"
    return Logged(prompt, printed, None if is_only_quoted else result)


def _value_of(printed: str) -> Any:
    with suppress(Problem):
        return printed_values(printed)[0]
    return None
