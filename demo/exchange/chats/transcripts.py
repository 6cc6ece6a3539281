"""Chats that are text, in which a label, a heading or LangChain's banner begins each message."""

import re
from contextlib import suppress
from typing import Any

from demo.exchange.chats.draft import LABELS, Draft, role_called, tidied
from demo.exchange.chats.printed import printed_values
from demo.texts import Problem

FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
NAME = rf"(?P<name>{'|'.join(map(re.escape, LABELS))})"
TIME = r"(?:\[[\d\ \u202f,./:APMTZ-]++\] | \d[\d\ \u202f,./:APM]{4,30}+-) [ ]*+"
OPENING = rf"^(?:[\#>\u200e]|[^\S\n])*+ (?:{TIME})?"  # an indent, a heading's marks or a time
LABEL = rf"{OPENING} (?P<bold>[*_]{{0,3}}) {NAME} [^\S\n]? (?:(?P=bold): | :(?P=bold)?)"
HEADING = rf"^(?:\#++[ ]|\*\*) [^\w\n]*+ _*+ {NAME} [*_]*+ $"
BANNER = r"^={3,}+ [ ] (?P<name>\w++) [ ]Message[ ] =++ $ (?:\nName:[ ].*+)?"  # of pretty_print
LISTED = rf"^(?:[-*•]|\d++[.)]) [ ]++ [*_]*+ {NAME} [*_]*+ :[*_]*+"
ANY_SPEAKER = re.compile(rf"{OPENING} [*_]*+ (?P<name>[^\W\d_][\w .-]{{0,29}}+) [*_]*+ :", FLAGS)
# Code is matched only to step over it: the `user: admin` of a settings file is no label.
CODE = r"(?<!\S)```\w*+\n(?:[^`]++|`(?!``))*+```$"

RULE = re.compile(r"\n[-*_=─ ]{3,}+\Z")  # Markdown's line between two turns
TOOL_CALLS = re.compile(r"^(?:Invalid )?Tool Calls:\n  ", re.MULTILINE)
STRING = r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\""""
PRINTED_MESSAGE = re.compile(
    rf"""(?:\w++\()?content=({STRING}|\[(?:{STRING}|[^'"\n])*?\])(?:\)|,? \w++=.*+)?"""
)
PRINTED_BLOCKS = re.compile(r"(?=.*'type': 'text')(\[\{'.*\}\])")


def from_transcript(text: str) -> Draft:
    text, draft = tidied(text), Draft()
    labels = _labels(text)
    if len({role_called(label["name"]) for label in labels}) < 2:
        draft.strangers = [found["name"].strip() for found in ANY_SPEAKER.finditer(text)]
    if not labels:
        return draft
    before = text[: labels[0].start()].splitlines()
    draft.counts["chat_skipped_lines"] = sum(bool(line.strip()) for line in before)
    ends = [label.start() for label in labels[1:]] + [len(text)]
    bodies = [text[label.end() : end].strip() for label, end in zip(labels, ends, strict=True)]
    roles = [role_called(label["name"]) for label in labels]
    replies = [body for role, body in zip(roles, bodies[:-1], strict=False) if role == "assistant"]
    if all(map(RULE.search, replies)):  # if only some end so, the line is their own
        bodies = [RULE.sub("", body).rstrip() for body in bodies]
    for label, body in zip(labels, bodies, strict=True):
        said, *calls = TOOL_CALLS.split(body) if label[0].startswith("=") else [body]
        draft.add(label["name"], _content(said.strip()), len(calls))
    return draft


def outside_code(pattern: str, text: str) -> list[re.Match[str]]:
    return [found for found in re.finditer(f"{CODE} | {pattern}", text, FLAGS) if found["name"]]


def _labels(text: str) -> list[re.Match[str]]:
    """A message may quote labels of another style, so the style that the user opens with wins."""
    styles = [_without_quoted_yo(outside_code(style, text)) for style in (BANNER, LABEL, HEADING)]
    whole = [labels for labels in styles if _start(labels, "assistant") and _start(labels, "user")]
    if whole:
        return min(whole, key=lambda labels: _start(labels, "user"))
    return outside_code(LISTED, text) or max(styles, key=len)


def _start(labels: list[re.Match[str]], role: str) -> int:
    """Where that role first speaks, or 0."""
    return next((label.end() for label in labels if role_called(label["name"]) == role), 0)


def _without_quoted_yo(labels: list[re.Match[str]]) -> list[re.Match[str]]:
    """It is a common word, so it is no label where the user has another."""
    others = [label for label in labels if label["name"].lower() != "yo"]
    return others if _start(others, "user") else labels


def _content(said: str) -> Any:
    """A program may have printed the whole message object, or its list of content blocks."""
    if printed := PRINTED_MESSAGE.fullmatch(said) or PRINTED_BLOCKS.fullmatch(said):
        with suppress(Problem):
            return printed_values(printed[1])[0]
    return said
