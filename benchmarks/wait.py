"""The wait on the embedded model, in the lab and the course's way (course.py).

    python -m benchmarks.wait [--model HUB_ID_OR_GGUF] [--save FOLDER]

It plays what users play: the first sample through the pipeline, then six questions about her, with
the default panes and reply limit. Neither side's first summary, of the patient, is timed. The
course and the lab with a pause take turns on the cores (slices.py), and together hold 14 GB. On two
cores of an AMD EPYC it takes 12 minutes. With --save, finished plays are kept, and a run that was
stopped goes on from them.

With the pause, most of the wait is the writing of the answers, whose lengths differ with the
processor and the engine's settings even at temperature 0. Two words in a prompt can move the ratio
between 3 and 4, so measure again after any change to a prompt or to the engine. Token counts hardly
drift, so trust them over the seconds.
"""

import argparse
import asyncio
import json
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.course import play_as_the_course_does
from benchmarks.slices import Play, clock, in_slices, sleep
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.forecast import fixed_prefixes
from demo.lab.patient_memory import load_patient
from demo.lessons.example import ABOUT_A_PATIENT
from demo.models.local.embedded import DEFAULT, EmbeddedModel
from demo.models.local.engine import Engine
from demo.models.local.weights import find_gguf
from demo.patient.run import Run
from demo.patient.samples import samples
from demo.texts import say
from memory_strategies import counter_for

PAUSE_IN_TOKENS = 480  # the pause is the time that the engine takes to read so many
TOKENS_TIMED = 64
QUESTIONS = [
    *(say(f"ask_{key}", "es") for key in ABOUT_A_PATIENT),
    "¿Qué medicamento toma a diario?",
    "¿Puede salir a caminar?",
]
Results = dict[str, Any]


def with_the_patient(results: Results, model: EmbeddedModel | None = None) -> Experiment:
    experiment = Experiment()
    experiment.change(system=say("system_prompt", "es"))
    load_patient(experiment, results, False, model.counter if model else counter_for())
    return experiment


class Pauses:
    """The machine's speed drifts, so before each pause an engine of its own reads a little."""

    def __init__(self, source: str) -> None:
        self._engine = Engine(find_gguf(source, lambda stage, share: None), 2 * TOKENS_TIMED)
        self._engine.read(list(range(TOKENS_TIMED)), slot=0)  # the first reading is slower
        self._timed: list[float] = []

    def next(self) -> float:
        """It blocks the event loop, so that the lab gets no work done meanwhile."""
        first, started = len(self._timed) + 1, clock()  # another first token, so nothing is cached
        self._engine.read(list(range(first, first + TOKENS_TIMED)), slot=0)
        self._timed.append(clock() - started)
        return mean(self._timed) * PAUSE_IN_TOKENS / TOKENS_TIMED


async def prepare(source: str) -> Results:
    await (run := Run(samples().reports[0])).complete(EmbeddedModel(source))
    return {"results": run.results}


def course(source: str, results: Results) -> Results:
    return play_as_the_course_does(source, with_the_patient(results), QUESTIONS)


async def lab(source: str, results: Results, paused: bool) -> Results:
    next_pause = Pauses(source).next if paused else lambda: 0.0
    model = EmbeddedModel(source)
    model.fixed_prefixes = {"": fixed_prefixes}
    await model.ready()
    chat = Chat(with_the_patient(results, model), model)
    chat.start_memory_updates(chat.experiment.panes)
    while chat.updater.busy:  # the course's first summary is not timed either
        await asyncio.sleep(0.01)

    pauses, waits = [], []
    for question in QUESTIONS:
        pauses.append(next_pause())
        await sleep(pauses[-1])
        started = clock()
        await chat.send(question)
        waits.append(clock() - started)
    chat.updater.cancel()
    await chat.settle()
    model.expect(list)

    sent = [a.call for turn in chat.experiment.turns for a in turn.answers if a.call]
    notes = [call for update in chat.experiment.updates[1:] for call in update.calls]
    calls = [call for call in [*sent, *notes] if not call.shared and not call.error]
    return {
        "pauses": pauses,
        "waits": waits,
        "read": sum(call.prompt_tokens - call.cached_tokens for call in calls),
        "written": sum(call.reply_tokens for call in calls),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT)
    parser.add_argument("--save", type=Path, metavar="FOLDER")
    options = parser.parse_args()

    def played(name: str, *plays: Play) -> list[Results]:
        path = options.save and options.save / f"{name}.json"
        if path and path.exists():
            return list(json.loads(path.read_text(encoding="utf-8")))
        results = in_slices(*plays)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(results), encoding="utf-8")
        return results

    def report(name: str, play: Results, baseline: Results) -> None:
        total, turns = sum(play["waits"]), " ".join(f"{wait:.0f}" for wait in play["waits"])
        print(f"{name}: {total:.0f} s ({turns}), ratio {sum(baseline['waits']) / total:.2f}")
        print(f"  tokens read on request: {play['read']}; written: {play['written']}", flush=True)

    source = options.model
    [sample] = played("sample", partial(prepare, source))
    results = sample["results"]
    # The course does nothing between turns, so a pause would not change its wait.
    rivals = partial(course, source, results), partial(lab, source, results, paused=True)
    baseline, paused = played("paused", *rivals)
    pause = mean(paused["pauses"])
    print(f"the pause is {pause:.0f} s: {PAUSE_IN_TOKENS / pause:.1f} tokens read a second")
    report("the course", baseline, baseline)
    report("the lab, with the pause", paused, baseline)
    [hurried] = played("hurried", partial(lab, source, results, paused=False))
    report("the lab, no pause", hurried, baseline)


if __name__ == "__main__":
    main()
