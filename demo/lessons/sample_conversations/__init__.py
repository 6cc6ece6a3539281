"""Long chats to experiment on, written for the lab: a transcript a language, and their facts."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from demo.formats.chats import read_chats
from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.lab.imported import add_exchanges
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

    def exchanges(self, language: str) -> list[tuple[str, str]]:
        [chat] = read_chats((HERE / f"{self.id}.{language}.txt").read_text(encoding="utf-8"))
        return chat.exchanges

    def as_experiment(self, language: str, counter: TokenCounter) -> Experiment:
        experiment = Experiment()
        experiment.change(
            name=self.title[language],
            system=say("system_prompt", language),
            facts=self.facts[language],
            consultation=self.id,
        )
        add_exchanges(experiment, self.exchanges(language), counter)
        return experiment


@cache
def all_samples() -> dict[str, SampleConversation]:
    written = tomllib.loads((HERE / "conversations.toml").read_text(encoding="utf-8"))
    return {name: SampleConversation(id=name, **fields) for name, fields in written.items()}
