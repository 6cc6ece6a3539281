"""Chats that are text, in which a label, a heading or LangChain's banner begins each message.

In the patterns, `*+` and `++` never give back what they took, which keeps a hostile text quick.
"""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

from demo.formats.chats.draft import LABELS, Draft, Said, role_called
from demo.formats.chats.printed import printed_values
from demo.reports.decoding import tidied
from demo.texts import Problem

Label = re.Match[str]
FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
NAME = rf"(?P<name>{'|'.join(map(re.escape, LABELS))})"
TIME = r"(?:\[[\d\ \u202f,./:APMTZ-]++\] | \d[\d\ \u202f,./:APM]{4,30}+-) [ ]*+"
MARKS = r"[\#>\u200d\u200e\ufe0f\U0001f300-\U0001faff]"  # of a heading, a quote or an emoji
OPENING = rf"^(?:{MARKS}|[^\S\n])*+ (?:{TIME})?"

# Human:   **AI:**   [10:32] User:
WITH_COLON = rf"{OPENING} (?P<bold>[*_]{{0,3}}) {NAME} [^\S\n]? (?:(?P=bold): | :(?P=bold)?)"
# ## User   **Assistant**
HEADING = rf"^(?:\#++[ ]|\*\*) [^\w\n]*+ _*+ {NAME} [*_]*+ $"
# ===== Human Message =====   which may follow whatever a notebook printed with no line end
BANNER = r"(?<!=)={3,}+ [ ] (?P<name>\w++) [ ]Message[ ] =++ $ (?:\nName:[ ].*+)?"
# - User:   1. AI:
LISTED = rf"^(?:[-*•]|\d++[.)]) [ ]++ [*_]*+ {NAME} [*_]*+ :[*_]*+"
# Irene:
ANY_SPEAKER = re.compile(rf"{OPENING} [*_]*+ (?P<name>[^\W\d_][\w .-]{{0,29}}+) [*_]*+ :", FLAGS)
# Code is matched only to step over it: the `user: admin` of a settings file is no label.
CODE = r"(?<!\S)```[\w+\#.-]*+\n(?:[^`]++|`(?!``))*+```$"

RULE = re.compile(r"\n[-*_=─ ]{3,}+\Z")  # Markdown's line between two turns
TOOL_CALLS = re.compile(r"^(?:Invalid )?Tool Calls:\n  ", re.MULTILINE)  # under a banner
#   dose (1)
#  Call ID: 1
#   Args:
#     kg: 20
ONE_CALL = re.compile(
    r"^ *(\S++) \((.*)\)\n Call ID: .*+\n(?:  Error: .*+\n)?  Args:", re.MULTILINE
)
ARGUMENT = re.compile(r"\n    (\w++): ?")
PRINTED_CALLS = re.compile(r" tool_calls=(\[\{'name'.*?'type': 'tool_call'\}\])")
STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
# content='Hi' additional_kwargs={}   AIMessage(content=[...], id=None)
PRINTED_MESSAGE = re.compile(
    rf"""(?:\w++\()?content=({STRING}|\[(?:{STRING}|[^'"\n])*?\])(?:\)|,? \w++=.*+)?"""
)
# [{'type': 'text', 'text': 'Hi'}]
PRINTED_BLOCKS = re.compile(r"(?=.*'type': 'text')(\[\{'.*\}\])")


def from_transcript(text: str, is_prompt: bool = False) -> Draft:
    """In a prompt, the template and the memory may each have names of their own for the sides."""
    text, draft = tidied(text), Draft()
    every_label = _labels(text)
    labels = every_label if is_prompt else _of_the_speakers(every_label)
    draft.counts["chat_quoted_labels"] = len(every_label) - len(labels)
    roles = _roles(labels)
    if not {"user", "assistant"} <= set(roles):
        draft.strangers = [found["name"].strip() for found in ANY_SPEAKER.finditer(text)]
    if not labels:
        return draft
    before = text[: labels[0].start()].splitlines()
    draft.counts["chat_skipped_lines"] = sum(bool(line.strip()) for line in before)
    ends = [label.start() for label in labels[1:]] + [len(text)]
    bodies = [text[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]
    replies = [body for role, body in zip(roles, bodies[:-1], strict=False) if role == "assistant"]
    if all(map(RULE.search, replies)):  # if only some end so, the line is their own
        bodies = [RULE.sub("", body).rstrip() for body in bodies]
    for label, body in zip(labels, bodies, strict=True):
        written, *listed = TOOL_CALLS.split(body) if label[0].startswith("=") else [body]
        if role_called(label["name"]) == "tool":
            draft.add_result({"content": _content(body)})
        else:
            calls = _calls_listed("".join(listed)) or _calls_printed(written)
            draft.add(label["name"], _content(written.strip()), calls)
    if repeated := _repeated(draft.messages):
        draft.messages, draft.counts["chat_skipped_repeats"] = draft.messages[repeated:], repeated
    return draft


def outside_code(pattern: str, text: str) -> list[Label]:
    return [found for found in re.finditer(f"{CODE} | {pattern}", text, FLAGS) if found["name"]]


def _labels(text: str) -> list[Label]:
    """A message may quote labels of another style, so the style that the user opens with wins."""
    styles = [outside_code(style, text) for style in (BANNER, WITH_COLON, HEADING)]
    whole = [labels for labels in styles if {"user", "assistant"} <= set(_roles(labels))]
    if not whole:
        return outside_code(LISTED, text) or max(styles, key=len)
    return min(whole, key=lambda labels: labels[_roles(labels).index("user")].start())


def _of_the_speakers(labels: list[Label]) -> list[Label]:
    """A chat has one name for each side. Labels with other names are a dialogue that it quotes."""
    roles, names = _roles(labels), [label["name"].lower() for label in labels]
    if not {"user", "assistant"} <= set(roles):
        return labels
    user = names[roles.index("user")]
    # The user's first message may quote one too, so the assistant is who answers no other user.
    answering = [
        names[place]
        for place in range(1, len(labels))
        if roles[place] == "assistant" and (roles[place - 1] != "user" or names[place - 1] == user)
    ]
    assistant = answering[0] if answering else names[roles.index("assistant")]
    own = [
        place
        for place, role in enumerate(roles)
        if names[place] in (user, assistant) or role in ("system", "tool")
    ]
    # A quoted dialogue may share the user's name. Its lines are answered only by the other name.
    quoted = {
        place
        for place, following in pairwise([*own, len(labels)])
        if names[place] == user
        and "assistant" in roles[place:following]
        and names[following : following + 1] != [assistant]
    }
    return [labels[place] for place in own if place not in quoted]


def _roles(labels: list[Label]) -> list[str | None]:
    return [role_called(label["name"]) for label in labels]


def _content(written: str) -> Any:
    """A program may have printed the whole message object, or its list of content blocks."""
    if printed := PRINTED_MESSAGE.fullmatch(written) or PRINTED_BLOCKS.fullmatch(written):
        with suppress(Problem):
            return printed_values(printed[1])[0]
    return written


def _calls_listed(text: str) -> list[dict[str, Any]]:
    """As `pretty_print` lists them. It writes every argument as text."""
    _, *pieces = ONE_CALL.split(text)
    calls = []
    for name, call_id, listed in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        unnamed, *named = ARGUMENT.split(listed.rstrip())
        arguments = dict(zip(named[::2], named[1::2], strict=True)) or unnamed.strip()
        calls.append({"name": name, "id": call_id, "args": arguments})
    return calls


def _calls_printed(written: str) -> Any:
    if (message := PRINTED_MESSAGE.fullmatch(written)) and (
        found := PRINTED_CALLS.search(written, message.end(1))
    ):
        with suppress(Problem):
            return printed_values(found[1])[0]
    return None


def _repeated(messages: list[Said]) -> int:
    """How many come before the last copy, if the whole chat was printed after each of its turns."""
    starts = [place for place, said in enumerate(messages) if said == messages[0]]
    copies = [messages[start:end] for start, end in pairwise([*starts, len(messages)])]
    grows = all(
        len(one) < len(later) and one == later[: len(one)] for one, later in pairwise(copies)
    )
    return starts[-1] if grows and len(copies) > 2 else 0  # twice may be a question asked again
