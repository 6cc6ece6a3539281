"""Long chats to experiment on, written for the lab: a transcript a language, and their facts."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from demo.formats.chats import OtherChat, read_chats
from demo.formats.importing import from_chat
from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.texts import say
from memory_strategies.tokens import TokenCounter

HERE = Path(__file__).parent
# `memory-lab record` records the updates of these, and the model's answers under the next ones.
RECORDED_MEMORIES = ["summary", "summary_buffer:batch=4", "summary_buffer:max_tokens=1000"]
ANSWERED_MEMORIES = [
    "buffer",
    "window:k=2",
    "trim:max_tokens=450",
    "summary",
    "summary_buffer:max_tokens=1000",
    "retrieval:max_tokens=1000,whole_prompt=true,by_meaning=false",
]


class SampleConversation(BaseModel):
    id: str
    title: dict[str, str]
    about: dict[str, str]
    facts: dict[str, list[Fact]]
    also_recorded: list[str] = []  # memories that a lesson needs, with their answers
    has_tools: bool = False  # it is then a request to a chat API, and not a transcript

    def chat(self, language: str) -> OtherChat:
        name = f"{self.id}.{language}.{'json' if self.has_tools else 'txt'}"
        [chat] = read_chats((HERE / name).read_text(encoding="utf-8"))
        return chat

    def exchanges(self, language: str) -> list[tuple[str, str]]:
        return self.chat(language).exchanges

    def as_experiment(self, language: str, counter: TokenCounter) -> Experiment:
        chat = replace(self.chat(language), title=self.title[language])
        own = {"facts": self.facts[language], "consultation": self.id}
        return from_chat(chat, counter, system=say("system_prompt", language), **own)


@cache
def all_samples(with_tools: bool = False) -> dict[str, SampleConversation]:
    """The held-out figures and the challenge use only those without tools."""
    written = tomllib.loads((HERE / "conversations.toml").read_text(encoding="utf-8"))
    samples = [SampleConversation(id=name, **fields) for name, fields in written.items()]
    return {sample.id: sample for sample in samples if with_tools or not sample.has_tools}
