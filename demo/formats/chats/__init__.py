"""From another program's file, or a pasted transcript, to chats of exchanges.

`transcripts`, `objects` and `logs` find the messages and put them in a `draft`. `printed` parses
Python's output for them, and `parts` tells texts from tool calls. Here the reader is chosen and the
messages are paired, with tool calls in `scratchpads`. All that is left out gets a remark.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Any

from langchain_core.messages import BaseMessage

from demo.formats.chats.draft import Draft, Said
from demo.formats.chats.logs import from_log
from demo.formats.chats.objects import as_chat, chats_in, with_chats
from demo.formats.chats.parts import ToolDataTakenForAChat
from demo.formats.chats.printed import Hook, printed_values
from demo.formats.chats.scratchpads import Scratchpads
from demo.formats.chats.transcripts import ANY_SPEAKER, from_transcript
from demo.lab.limits import LONGEST_ANY, LONGEST_MESSAGE, LONGEST_NAME, LONGEST_TOOLS
from demo.reports.decoding import decode, tidied
from demo.storage.journal import as_valid_unicode
from demo.texts import Notice, Problem, a_few, notice
from memory_strategies.messages import in_words

MAX_BYTES = 100_000_000
MOST_EXCHANGES = 2_000
MOST_TOOL_CALLS = 500  # the time that clear_tools takes to replay grows with their square

EXPERIMENT_OPENING = re.compile(r'\{\s*"format"\s*:\s*\d+\s*,\s*"(turns|log)"')
CODE_BLOCK = re.compile(r"\s*+```\w*\n(.*)\n```\s*+", re.DOTALL)
COLOUR = r"\x1b\[[\d;]*+m"  # a terminal's
NOTEBOOK_RESULT = re.compile(r"\A\s*+Out ?\[\d++\]:")
# [   StateSnapshot(   messages = [   'Human:
OPENS_A_VALUE = re.compile(
    r"""\s*+(?:\[(?![a-zA-Z]++\])|[A-Z]\w++\(|(?!content)\w++ ?= ?[\[{]"""
    r"""|\(?['"](?:Human|System): )"""
)
# {'   [(   [HumanMessage(   messages=
OPENS_AS_PYTHON = re.compile(r"""[\s\[{]*+(?:['(]|\w++ ?[(=])""")
NOT_SPACE = re.compile(r"\S")
# These refusals of `decode` speak of reports and spreadsheets, so chats have their own.
REWORDED = {
    "file_image": "chat_image",
    "file_old_office": "chat_document",
    "file_document": "chat_document",
    "file_binary": "chat_binary",
}


@dataclass(frozen=True)
class OtherChat:
    title: str
    system: str
    exchanges: list[tuple[str, str]]  # (user, reply). The reply is empty if a tool's result ends it
    remarks: list[Notice]  # whatever was skipped or joined
    # The tool calls and results that come before a reply, by the place of its exchange.
    scratchpads: dict[int, list[BaseMessage]] = field(default_factory=dict)
    tools: str = ""  # their definitions

    @property
    def tool_call_count(self) -> int:
        return sum(m.type == "tool" for messages in self.scratchpads.values() for m in messages)

    @property
    def understood(self) -> Notice:
        first, last = (" → ".join(map(_title, self.exchanges[place])) for place in (0, -1))
        return notice("chat_understood", count=len(self.exchanges), first=first, last=last)


def read_chats(data: bytes | str) -> list[OtherChat]:
    r"""The chats that hold an exchange: at least one, or a Problem. A `str` is pasted text.

    >>> [chat] = read_chats("Human: I am Irene.\nAI: Hello, Irene.\nHuman: Who am I?")
    >>> chat.exchanges, chat.remarks[0].text()
    ([('I am Irene.', 'Hello, Irene.')], 'Questions skipped because they have no written reply: 1.')
    """
    try:
        drafts = _drafts(_as_text(data))
    except RecursionError:
        raise Problem("chat_too_deep") from None
    found = [chat for draft in drafts if (chat := _paired(draft))]
    if not found:
        raise _why_not(drafts)
    if len(found) < len(drafts):
        for chat in found:
            chat.remarks.append(notice("chat_skipped_chats", count=len(drafts) - len(found)))
    return found


def is_experiment(data: bytes | str) -> bool:
    """Whether this is for `importing.from_json`. The lab's own files show it in their first bytes.

    >>> is_experiment('{"format": 1, "turns": []}'), is_experiment('{"messages": []}')
    (True, False)
    """
    head = data[:1000]
    if isinstance(head, bytes):
        head = head.decode(json.detect_encoding(head), errors="replace")
    head = head.lstrip("\ufeff \t\r\n")
    if EXPERIMENT_OPENING.match(head):
        return True
    if not head.startswith("{") or len(data) > MAX_BYTES:
        return False
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return False
    return type(document.get("format")) is int and ("turns" in document or "log" in document)


def check_size(chat: OtherChat) -> None:
    """For the chosen chat only: one that is too long should not spoil the rest of its file."""
    if len(chat.exchanges) > MOST_EXCHANGES:
        raise Problem("chat_too_many", count=len(chat.exchanges), most=MOST_EXCHANGES)
    if len(chat.system) > LONGEST_MESSAGE:
        raise Problem("chat_long_system", length=len(chat.system), limit=LONGEST_MESSAGE)
    if chat.tool_call_count > MOST_TOOL_CALLS:
        raise Problem("chat_too_many_calls", count=chat.tool_call_count, most=MOST_TOOL_CALLS)
    if len(chat.tools) > LONGEST_TOOLS:
        raise Problem("chat_long_tools", length=len(chat.tools), limit=LONGEST_TOOLS)
    for place, messages in chat.scratchpads.items():
        if (length := max(len(in_words(message)) for message in messages)) > LONGEST_ANY:
            raise Problem("chat_long_result", number=place + 1, length=length, limit=LONGEST_ANY)
    for number, (user, reply) in enumerate(chat.exchanges, 1):
        if len(user) > LONGEST_MESSAGE:
            raise Problem("chat_long_user", number=number, length=len(user), limit=LONGEST_MESSAGE)
        if len(reply) > LONGEST_ANY:
            raise Problem("chat_long_reply", number=number, length=len(reply), limit=LONGEST_ANY)


def _as_text(data: bytes | str) -> str:
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise Problem("chat_too_big", limit=MAX_BYTES // 1_000_000)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        raise Problem("chat_zip")
    try:
        plain = re.sub(COLOUR.encode(), b"", data)  # or it could be taken for binary
        text = re.sub(COLOUR, "", decode(plain, allow_json=True))  # in UTF-16
    except Problem as problem:
        refusal = problem.notice
        raise Problem(REWORDED.get(refusal.key, refusal.key), **refusal.values) from None
    if not NOT_SPACE.search(text):
        raise Problem("chat_empty")
    # Text copied from a page may have its hard spaces, or come inside its code block.
    text = text.replace("\xa0", " ")
    block = CODE_BLOCK.fullmatch(text)
    return "\n" + block[1] if block else text


def _drafts(text: str) -> list[Draft]:
    text = NOTEBOOK_RESULT.sub("", text)
    if log := from_log(text):
        return [log]
    if not _is_data(text):
        return [_transcript(text)]
    try:
        return _drafts_in(*_values(text, as_chat))
    except ToolDataTakenForAChat:  # rare, so only then is the whole file held in memory
        values, is_printed = _values(text, dict)
        return _drafts_in(with_chats(values), is_printed)


def _drafts_in(values: list[Any], is_printed: bool) -> list[Draft]:
    if len(values) == 1 and isinstance(values[0], str):
        return [_transcript(values[0])]
    # The items of a list and the lines of JSON Lines are alike: each is a chat, or a message.
    drafts = chats_in(values[0] if len(values) == 1 and type(values[0]) is list else values)
    if not drafts:
        raise Problem("chat_unknown_json")
    return _with_turns_joined(drafts) if is_printed and len(values) > 1 else drafts


def _is_data(text: str) -> bool:
    """A square bracket alone does not tell, since a transcript may begin `[10:32] Irene:`."""
    if re.match(r"[\s\[]*+\{", text):
        return True
    return bool(OPENS_A_VALUE.match(text)) and not ANY_SPEAKER.search(text)


def _with_turns_joined(drafts: list[Draft]) -> list[Draft]:
    """A program that prints its result or its state after every turn has printed one chat."""
    chats = drafts[:1]
    for draft in drafts[1:]:
        so_far = chats[-1].messages
        if draft.is_one_call:
            so_far += draft.messages[-2:]
        elif draft.messages[: len(so_far)] == so_far:
            chats[-1] = draft
        else:
            chats.append(draft)
    return chats


def _transcript(text: str) -> Draft:
    draft = from_transcript(text)
    if not draft.messages and len(set(draft.strangers)) < 2:
        raise Problem("chat_no_labels")
    return draft


def _values(text: str, hook: Hook) -> tuple[list[Any], bool]:
    """Those of JSON or JSON Lines, or else of Python's output, and whether it was Python's."""
    decoder, values, end = json.JSONDecoder(object_hook=hook), [], 0
    try:
        while ahead := NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, ahead.start())
            values.append(value)
    except json.JSONDecodeError as error:
        if OPENS_AS_PYTHON.match(text) or text.startswith(("'", "None"), error.pos):
            return printed_values(text, hook), True
        raise Problem("chat_broken_json", line=error.lineno, column=error.colno) from None
    except ValueError:  # a number of thousands of digits
        raise Problem("chat_unknown_json") from None
    return values, False


def _why_not(drafts: list[Draft]) -> Problem:
    names = Counter(name for draft in drafts for name in draft.strangers)
    if len(names) > 1:
        return Problem("chat_no_roles", names=a_few([name for name, _ in names.most_common()]))
    return Problem("chat_no_exchange")


def _paired(draft: Draft) -> OtherChat | None:
    counts = draft.counts
    spoken = [said for said in draft.messages if said.role != "system"]
    sides = [list(run) for _, run in groupby(spoken, lambda said: said.role == "user")]
    if spoken and spoken[0].role != "user":
        sides.insert(0, [])
    exchanges: list[tuple[str, str]] = []
    scratchpads, reader = {}, Scratchpads(counts, lambda run: _joined(run, counts))
    for asking, answering in zip_longest(sides[::2], sides[1::2], fillvalue=list[Said]()):
        user, (scratchpad, reply) = _joined(asking, counts), reader.of(answering)
        if user and scratchpad:
            scratchpads[len(exchanges)] = scratchpad
        if user and (reply or scratchpad):
            exchanges.append((user, reply))
        elif user:
            counts["chat_skipped_questions"] += 1
        else:
            counts["chat_skipped_replies"] += bool(reply)
            counts["chat_skipped_tools"] += len(scratchpad)
    if not exchanges:
        return None
    system = _joined((said for said in draft.messages if said.role == "system"), counts)
    draft.messages = []  # or else a large file's texts would all be held twice
    remarks = [notice(key, count=count) for key, count in counts.items() if count]
    title, tools = _title(draft.title or exchanges[0][0]), as_valid_unicode(draft.tools)
    return OtherChat(title, system, exchanges, remarks, scratchpads, tools)


def _joined(run: Iterable[Said], counts: Counter[str]) -> str:
    """Messages of one role, a paragraph each. A stream's chunks may part in mid-word."""
    written, paragraphs = [said for said in run if said.text], []
    for are_chunks, group in groupby(written, lambda said: said.is_chunk):
        texts = [said.text for said in group]
        paragraphs += ["".join(texts)] if are_chunks else texts
    counts["chat_joined"] += max(sum(not said.text.isspace() for said in written) - 1, 0)
    return as_valid_unicode(tidied("\n\n".join(filter(None, map(str.strip, paragraphs)))))


def _title(text: str) -> str:
    words = " ".join(as_valid_unicode(text[:1000]).split())
    if len(words) <= LONGEST_NAME:
        return words
    return words[: LONGEST_NAME - 1].rsplit(" ", 1)[0] + "…"
