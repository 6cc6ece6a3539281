"""What a lesson gives a class to predict, and the right answer, read from its records."""

from contextlib import suppress

from demo.analysis.context_window import context_window_of
from demo.analysis.cost.figures import total_tokens
from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.facts.questions import asks_for
from demo.analysis.facts.whereabouts import KEPT, ONLY_WORDS, whereabouts_of
from demo.analysis.scoreboard.scorer import Scorer
from demo.classroom.events import Asked, Moved, Result
from demo.lab.chat import Chat
from demo.lab.conversations import conversation_at
from demo.lab.events import Fact, Vote
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.lab.specs import parse_memory
from demo.lessons.files import taught_in
from demo.lessons.lessons import lesson_of
from demo.lessons.playback import panes_on
from demo.lessons.player import lines_left, next_part
from demo.lessons.votes import suggested_votes
from demo.texts import Problem

LONGEST_TEXT = 500  # of a question or a reply on a phone


def next_vote(experiment: Experiment) -> Vote | None:
    """The lesson's first that is about a turn which has not been played."""
    lesson, place = lesson_of(experiment), experiment.settings.lesson
    if not (lesson and place):
        return None
    votes = lesson.parts[place.part].votes.get(place.language, [])
    if attached := experiment.state.lesson:
        votes = attached.votes or []
        if attached.votes is None:
            votes = suggested_votes(taught_in({"log": attached.log}))
    ahead = [vote for vote in votes if vote.turn > played(experiment)]
    return min(ahead, key=lambda vote: vote.turn, default=None)


def ballot_for(vote: Vote, experiment: Experiment) -> Asked:
    """Its options are the panes that are on screen."""
    lesson, panes = lesson_of(experiment), experiment.panes
    assert lesson is not None
    return Asked(
        thread=experiment.journal.name,
        title=experiment.settings.name,
        lesson=lesson.id,
        kind=vote.kind,
        turn=vote.turn,
        question=_short(lines_left(experiment)[vote.turn - played(experiment) - 1]),
        fact=vote.fact,
        options={place: panes[place].memory for place in lesson.compares or range(len(panes))},
        stays_open=True,
    )


def played(experiment: Experiment) -> int:
    """How many of its script's lines. One that failed does not count."""
    lesson, place = lesson_of(experiment), experiment.settings.lesson
    if not (lesson and place):
        return 0
    return len(lesson.parts[place.part].script[place.language]) - len(lines_left(experiment))


def right_answer(chat: Chat, asked: Asked) -> list[int] | None:
    """None until its turn has been played."""
    experiment = chat.experiment
    lesson, place = lesson_of(experiment), experiment.settings.lesson
    if not (lesson and place) or (played(experiment) < asked.turn and lines_left(experiment)):
        return None
    number = min(asked.turn, played(experiment)) - 1  # an earlier release's script was longer
    # The thread's own facts and panes may have changed since the vote was opened.
    facts = lesson.facts.get(place.language, [])
    pane_ids = [answer.pane for answer in experiment.turns[number].answers]
    if lesson.log:
        taught = taught_in({"log": lesson.log})
        facts = taught.settings.facts
        if asked.stays_open:  # an earlier release's options were the turn's answers
            pane_ids = list(panes_on(taught, number))
    panes = {n: experiment.panes_by_id[pane_ids[n]] for n in asked.options}

    if asked.kind in ("tokens", "dollars"):
        spent = {n: _spent(chat, pane, asked) for n, pane in panes.items()}
        return [n for n, cost in spent.items() if cost == min(spent.values())]
    results = {n: _result(chat, pane, number, facts) for n, pane in panes.items()}
    if asked.kind == "fits":
        return [n for n, result in results.items() if result.tokens is not None]
    return [n for n, result in results.items() if result.facts.get(asked.fact)]


def _spent(chat: Chat, pane: Pane, asked: Asked) -> float:
    if asked.kind == "tokens":
        return total_tokens(chat.experiment, pane, asked.turn)
    [row] = Scorer(chat.experiment, pane, chat.counter).rows([pane.strategy])
    return row.bill(Prices(prices_of(chat.experiment).model)).usd


def place_in(chat: Chat, number: int) -> Moved | None:
    """A lesson on one of its turns, from 0. No other thread is ever shown to a class."""
    experiment, place = chat.experiment, chat.experiment.settings.lesson
    lesson = lesson_of(experiment)
    if not (lesson and place):
        return None
    is_over = not (lines_left(experiment) or next_part(experiment))
    turn = next(iter(experiment.turns[number : number + 1]), None)
    question, facts = turn.question if turn else "", experiment.settings.facts
    facts = [fact for fact in facts if asks_for(question, fact)] or facts
    return Moved(
        thread=experiment.journal.name,
        title=experiment.settings.name,
        text=(lesson.explain if is_over else lesson.predict)[place.language],
        turn=number + 1 if turn else 0,
        question=_short(question),
        recorded=bool(turn and turn.recorded),
        results=[_result(chat, pane, number, facts) for pane in experiment.panes if turn],
    )


def _result(chat: Chat, pane: Pane, number: int, facts: list[Fact]) -> Result:
    answer, prompt = pane.answers.get(chat.experiment.turns[number].turn), None
    memory = answer.memory if answer and not answer.imported else pane.memory  # as its pane shows
    if answer and answer.call:
        prompt = Prompt.sent(answer.call, conversation_at(chat.experiment, pane, number), {})
    elif answer and answer.imported:
        with suppress(Problem):
            turns, window = (
                PaneTurns(chat.experiment, pane, chat.counter),
                context_window_of(chat.experiment),
            )
            call = turns.call_on(number, parse_memory(memory), window)
            prompt = call.prompt() if call.fits else None
    places = {fact.name: whereabouts_of(fact, prompt) if prompt else "unsent" for fact in facts}
    return Result(
        memory=memory,
        tokens=prompt.tokens if prompt else None,
        estimated=bool(prompt and prompt.estimated),
        previewed=bool(answer and answer.imported),
        facts={name: place in KEPT for name, place in places.items()},
        only_words=[name for name, place in places.items() if place in ONLY_WORDS],
        reply=_short(answer.reply.text) if answer and answer.reply and answer.call else "",
    )


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
