"""A pane's conversation as the Chats view lists it, with what one prompt made of each message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from langchain_core.messages import BaseMessage, ToolMessage

from demo.analysis.exchanges import REPORT, turns_by_place
from demo.analysis.outline import Line, quoted_in
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.prompts import Prompt
from demo.texts import Notice
from demo.ui.contents import Contents
from demo.visitors.preferences import is_default_system
from memory_strategies import Conversation
from memory_strategies.messages import call_in_words, tool_calls
from memory_strategies.tokens import TokenCounter, role_of

# "unknown" is the fate of every message while there is no prompt to show.
Fate = Literal["sent", "part", "replaced", "out", "unknown", "failed"]


@dataclass
class Bubble:
    """A message. For a tool, it is a call and its result, which is the text."""

    role: str  # or "note", for what the memory wrote itself
    text: str
    fate: Fate
    key: str  # under which the browser remembers that it was opened
    turn: int = REPORT  # from 1
    span: tuple[int, int] | None = None  # the characters that were sent, of a part
    facts: list[int] = field(default_factory=list)  # the numbers of those that are marked here
    stays_in_sight: bool = False
    score: float | None = None
    passed_over: bool = False
    error: Notice | None = None
    places: list[int] = field(default_factory=list)  # of its messages, among those it was made from
    call: str = ""  # these four are a tool's
    tokens: int = 0
    sent_as: str = ""  # what the memory put in its result's place
    sent_tokens: int = 0


@dataclass(frozen=True)
class Stretch:
    """Consecutive messages that were all left out, or none of which was."""

    is_out: bool
    listed: list[Bubble | int]  # a number stands for so many that are not listed
    is_replaced: bool  # by the note that follows it


def stretches_of(
    experiment: Experiment,
    pane: Pane,
    number: int,
    conversation: Conversation,
    contents: Contents | None,
    listed_count: int,
) -> list[Stretch]:
    """All that was said before turn `number`. Its last `listed_count` messages are all listed."""
    bubbles = _history(experiment, pane, conversation, contents)
    if contents and not contents.overflows:
        # A summary stands where the messages that it replaces end.
        left_out = [place for place, bubble in enumerate(bubbles) if bubble.fate == "out"]
        place = left_out[-1] + 1 if left_out else 0
        bubbles[place:place] = _notes(contents)
    _add_failed_turns(bubbles, experiment, pane, number)
    bubbles = [*_system(experiment, conversation, contents), *bubbles]
    if marked := [bubble for bubble in bubbles if bubble.facts and bubble.role != "note"]:
        marked[0].stays_in_sight = True

    groups = [list(group) for _, group in groupby(bubbles, lambda bubble: bubble.fate == "out")]
    stretches, later_count = [], len(bubbles)
    for group, following in zip(groups, [*groups[1:], []], strict=False):
        later_count -= len(group)
        listed = _listed(group, recent_count=listed_count - later_count)
        is_replaced = bool(following) and following[0].role == "note"
        stretches.append(Stretch(group[0].fate == "out", listed, is_replaced))
    return stretches


def current_turn(
    conversation: Conversation, contents: Contents | None, number: int
) -> list[Bubble]:
    """The question, and then an agent's tool calls so far."""
    question = Bubble("user", conversation.question, "sent", f"question-{number}", number + 1)
    start = len(conversation.history) + 1
    bubbles = bubbles_of(conversation.scratchpad, conversation.counter, start=start)
    _take_prompt(bubbles, contents)
    return [question, *bubbles] if question.text else []


def bubbles_of(
    messages: Sequence[BaseMessage], counter: TokenCounter, key: str = "", start: int = 0
) -> list[Bubble]:
    """One for each message, except that a tool call joins its result."""
    bubbles, caller = [], None
    calls: dict[str, str] = {}  # by id
    for place, message in enumerate(messages, start):
        bubble = Bubble(role_of(message), str(message.content), "unknown", f"{key}{place}")
        bubble.places = [place]
        if isinstance(message, ToolMessage):
            bubble.call = calls.get(message.tool_call_id, "")
            if caller is not None:  # a message with several calls is counted with the first result
                bubble.places, caller = [caller, place], None
            bubble.tokens = counter.messages(messages[one - start] for one in bubble.places)
        elif tool_calls(message):
            calls = {call["id"]: call_in_words(call) for call in tool_calls(message)}
            caller = place
        if bubble.text or not tool_calls(message):
            bubbles.append(bubble)
    return bubbles


def _history(
    experiment: Experiment, pane: Pane, conversation: Conversation, contents: Contents | None
) -> list[Bubble]:
    turn_at = turns_by_place(experiment, pane)
    bubbles = bubbles_of(conversation.history, conversation.counter)
    for bubble in bubbles:
        bubble.turn = turn_at.get(bubble.places[0], REPORT)
    _take_prompt(bubbles, contents)
    return bubbles


def _take_prompt(bubbles: list[Bubble], contents: Contents | None) -> None:
    """Mark what the prompt made of each."""
    if contents is None:
        return
    prompt, line_at = contents.prompt, {line.place: line for line in contents.lines}
    places = (source.place for source in prompt.sources)
    tokens_at = dict(zip(places, prompt.message_tokens, strict=True))
    for bubble in bubbles:
        # A message that has no line is quoted whole in another, as retrieval does.
        bubble.fate = "sent"
        for line in filter(None, map(line_at.get, bubble.places)):
            _take_line(bubble, line, contents.marked)
        bubble.sent_tokens = sum(tokens_at.get(place, 0) for place in bubble.places)
        if contents.overflows:
            bubble.fate = "out"


def _take_line(bubble: Bubble, line: Line, marked: list[int]) -> None:
    if line.kind == "out":
        bubble.fate = "out"
    elif line.kind == "part" and line.message.type == "tool" and not line.span:
        bubble.fate, bubble.sent_as = "replaced", line.message.text
    elif line.kind == "part":
        bubble.fate, bubble.span = "part", line.span
    bubble.facts += [number for number in line.facts if number in marked]
    if line.score is not None:
        bubble.score, bubble.passed_over = line.score, line.passed_over


def _notes(contents: Contents) -> list[Bubble]:
    """What the memory wrote, without the filler that keeps the roles taking turns."""
    conversation, notes = contents.prompt.conversation, list[Bubble]()
    for line in contents.lines:
        text = str(line.message.content).removeprefix(conversation.system).strip()
        is_filler = line.message.type == "ai" or not re.search(r"\w", text)
        if line.kind != "note" or is_filler:
            continue
        # Retrieval and pinning only quote messages, which are then listed as sent.
        if contents.has_state or not _is_a_quotation(line, contents.prompt):
            facts = [number for number in line.facts if number in contents.marked]
            notes.append(Bubble("note", text, "sent", f"note-{len(notes)}", facts=facts))
    return notes


def _is_a_quotation(line: Line, prompt: Prompt) -> bool:
    return any(True for _ in quoted_in(line.message, prompt.conversation.history))


def _add_failed_turns(
    bubbles: list[Bubble], experiment: Experiment, pane: Pane, number: int
) -> None:
    """A question that got no reply is in no history, but the user did ask it."""
    for turn_number, turn in enumerate(experiment.turns[:number], 1):
        answer = pane.answers.get(turn.turn)
        if answer and not answer.reply:
            failed = Bubble("user", turn.question, "failed", f"failed-{turn_number}", turn_number)
            failed.error = answer.error
            later = (n for n, bubble in enumerate(bubbles) if bubble.turn > turn_number)
            bubbles.insert(next(later, len(bubbles)), failed)


def _system(
    experiment: Experiment, conversation: Conversation, contents: Contents | None
) -> list[Bubble]:
    """The lab's usual system prompt is listed only if the memory left it out."""
    system, fate = conversation.system, _fate_of_system(contents)
    if not system or (is_default_system(system) and (fate != "out" or _overflows(contents))):
        return []
    own = experiment.settings.system
    if experiment.patient and own and system != own and system.startswith(own):  # it is pinned
        system = f"… {system.removeprefix(own).strip()}"
    bubble = Bubble("system", system, fate, "system")
    if contents:
        in_system = [one.number for one in contents.tracked if one.place == "pinned"]
        bubble.facts = [number for number in in_system if number in contents.marked]
    return [bubble]


def _overflows(contents: Contents | None) -> bool:
    return contents is not None and contents.overflows


def _fate_of_system(contents: Contents | None) -> Fate:
    if contents is None:
        return "unknown"
    prompt = contents.prompt
    kinds = [source.kind for source in prompt.sources]
    if contents.overflows or "system" not in kinds:
        return "out"
    sent = prompt.messages[kinds.index("system")]
    return "sent" if prompt.conversation.system in sent.content else "part"


def _listed(bubbles: Sequence[Bubble], recent_count: int) -> list[Bubble | int]:
    """A long chat would be slow to redraw whole. Its recent end, edges and facts are listed."""
    listed: list[Bubble | int] = []
    for place, bubble in enumerate(bubbles):
        is_recent = place >= len(bubbles) - recent_count
        is_at_an_edge = place < 2 or place >= len(bubbles) - 2
        if is_recent or is_at_an_edge or bubble.facts or bubble.role == "note":
            listed.append(bubble)
        elif listed and isinstance(listed[-1], int):
            listed[-1] += len(bubble.places) or 1
        else:
            listed.append(len(bubble.places) or 1)
    return listed
