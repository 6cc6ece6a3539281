"""The worked example on which the page opens: the first sample, and the suggested questions."""

from collections.abc import Sequence

from demo.analysis.facts.patient_facts import track_the_essentials
from demo.analysis.stops import distinct_values
from demo.lab import asides
from demo.lab.chat import Chat
from demo.lab.conversations import conversation_at
from demo.lab.events import PaneSetting
from demo.lab.patient_memory import load_patient
from demo.lab.specs import kind_of
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.texts import Problem, say

NAME = "sample"
ABOUT_A_PATIENT = ["plan", "sleep", "water", "allergies"]  # lab.toml has each as ask_…
FOLLOW_UPS = ["amoxicillin", "medication", "appointment"]  # offered after the example
HINTED_WINDOW = "window:k=4"  # where the page asks a newcomer to drag the slider
ABOUT_THE_USER = ["hello", "sum", "capital", "name"]


def take_in(chat: Chat, results: dict, pinned: bool, language: str) -> None:
    """Load a patient into an empty chat."""
    load_patient(chat.experiment, results, pinned, chat.counter, language)
    track_the_essentials(chat.experiment, language)
    chat.start_memory_updates(chat.experiment.panes)


async def run(chat: Chat, language: str) -> None:
    """Do as a user who clicks through the page, so that their requests are the recorded ones."""
    experiment, patient = chat.experiment, Run(samples().reports[0])
    await patient.complete(chat.model, recordings=chat.playable)
    if patient.error:
        raise Problem(patient.error.key, **patient.error.values)
    experiment.change(system=say("system_prompt", language))
    take_in(chat, patient.results, False, language)
    for key in ABOUT_A_PATIENT:
        await chat.send(say(f"ask_{key}", language))
    await chat.settle()


async def try_the_sliders(chat: Chat) -> None:
    """Ask the last question again wherever a slider changes its prompt."""
    experiment = chat.experiment
    last = len(experiment.turns) - 1
    for pane in experiment.panes:
        strategy = pane.strategy
        said = conversation_at(experiment, pane, last, strategy, chat.counter)
        if slider := strategy.slider_range(said):
            for value in distinct_values(strategy, slider, said):
                moved = strategy.model_copy(update={slider.setting: value})
                await asides.ask_again(chat, last, {pane: moved})


async def follow_up(chat: Chat, language: str, questions: Sequence[str]) -> None:
    """A fifth pane is the window of a newcomer who has followed the hint."""
    panes = chat.experiment.settings.panes
    window = next(pane for pane in panes if kind_of(pane.memory) == kind_of(HINTED_WINDOW))
    hinted = PaneSetting(id="hinted", memory=HINTED_WINDOW, copy_of=window.id)
    chat.experiment.change(panes=[*panes, hinted])
    for key in questions:
        await chat.send(say(f"ask_{key}", language))
    await chat.settle()
