"""LangChain's `verbose=True` log, in which every prompt repeats some of the history."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from demo.exchange.chats.draft import Draft, Said, tidied
from demo.exchange.chats.objects import exchange_in
from demo.exchange.chats.printed import printed_values
from demo.exchange.chats.transcripts import from_transcript, outside_code
from demo.texts import Problem

PROMPT = r"(?P<name>^Prompt[ ]after[ ]formatting:$)"
BOUNDARY = re.compile(r"^> (?:Entering new .*+|Finished chain\.)$", re.MULTILINE)
COLOUR = re.compile(r"[␛\ufffd]?\[(?:0|1|3\d;1|1;3)m")  # as pasted, with no escape character
CUE = re.compile(r"\n[\w ]{1,30}:\Z")  # the "AI:" with which a prompt ends


class Logged(NamedTuple):
    """One call: its prompt, the text that was printed after it, and that text as a value."""

    prompt: Draft
    printed: str
    result: Any

    @property
    def question(self) -> Said | None:
        """A summariser's prompt does not end in one."""
        return next((said for said in self.prompt.messages[-1:] if said.role == "user"), None)


def from_log(text: str) -> Draft | None:
    """Each call adds one exchange. Only the first prompt's history is new."""
    if "Prompt after formatting:" not in text:
        return None
    text = tidied(COLOUR.sub("", text))
    starts = [found.end() for found in outside_code(PROMPT, text)]
    calls = [_logged(text[start:end]) for start, end in pairwise([*starts, len(text)])]
    calls = [call for call in calls if call.question or exchange_in(call.result)]
    if not calls:
        return Draft() if starts else None
    earlier = calls[0].prompt.messages[:-1] if calls[0].question else []
    draft = Draft(messages=earlier, counts=calls[0].prompt.counts)
    next_prompts = [*(call.prompt.messages for call in calls[1:]), []]
    for call, next_prompt in zip(calls, next_prompts, strict=True):
        draft.messages += exchange_in(call.result) or [
            call.prompt.messages[-1],
            Said("assistant", _reply(call, next_prompt)),
        ]
    return draft


def _logged(text: str) -> Logged:
    sent, *after = BOUNDARY.split(text.removesuffix("Prompt after formatting:"))
    printed, result = next(filter(None, map(str.strip, after)), ""), None
    if printed.startswith(("{", "'", '"')):
        with suppress(Problem):
            result = printed_values(printed)[0]
    return Logged(from_transcript(CUE.sub("", sent.rstrip())), printed, result)


def _reply(call: Logged, next_prompt: list[Said]) -> str:
    """The log itself leaves it out. It is in the next prompt, or the program printed it."""
    if next_prompt[-3:-2] == [call.question] and next_prompt[-2].role == "assistant":
        return next_prompt[-2].text
    if isinstance(call.result, str):
        return call.result
    if call.printed.startswith("{'"):  # the chain's result, cut short or under other names
        return ""
    printed = from_transcript(f"AI:\n{call.printed}").messages
    return next((said.text for said in printed if said.role == "assistant" and said.text), "")
