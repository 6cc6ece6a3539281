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
from memory_strategies import Summary, SummaryBuffer
from memory_strategies.tokens import TokenCounter

HERE = Path(__file__).parent
RECORDED_MEMORIES = [Summary(), SummaryBuffer()]  # `memory-lab record` records their updates


class SampleConversation(BaseModel):
    id: str
    title: dict[str, str]
    about: dict[str, str]
    facts: dict[str, list[Fact]]
    records_answers: bool = False  # the model's own, on the turns that ask for a fact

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
