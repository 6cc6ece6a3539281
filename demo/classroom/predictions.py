"""What a lesson gives a class to predict, and the right answer, read from its records."""

from contextlib import suppress

from demo.analysis.context_window import context_window_of
from demo.analysis.cost.figures import total_tokens
from demo.analysis.cost.prices import Prices, prices_of
from demo.analysis.facts.questions import asks_for
from demo.analysis.facts.statements import states
from demo.analysis.scoreboard.scorer import Scorer
from demo.classroom.events import Asked, Moved, Result
from demo.lab.chat import Chat
from demo.lab.conversations import conversation_at
from demo.lab.events import Fact
from demo.lab.experiment import Experiment
from demo.lab.pane import Pane
from demo.lab.pane_turns import PaneTurns
from demo.lab.prompts import Prompt
from demo.lab.specs import parse_memory
from demo.lessons.files import taught_in
from demo.lessons.lessons import lesson_of
from demo.lessons.player import lines_left, next_part
from demo.models.messages import texts_of
from demo.texts import Problem

LONGEST_TEXT = 500  # of a question or a reply on a phone


def has_a_prediction(experiment: Experiment) -> bool:
    lesson = lesson_of(experiment)
    is_on_cost = lesson and (lesson.shows_totals or lesson.shows_prices_and_limit)
    return bool(lines_left(experiment) and (is_on_cost or _questions_left(experiment)))


def next_prediction(experiment: Experiment) -> Asked | None:
    """About the cost at the end, in a lesson on cost. In any other, about the next fact asked."""
    lesson, left = lesson_of(experiment), lines_left(experiment)
    if not (lesson and has_a_prediction(experiment)):
        return None
    if lesson.shows_totals or lesson.shows_prices_and_limit:
        ahead, about = len(left) - 1, {"kind": "tokens" if lesson.shows_totals else "dollars"}
    else:
        ahead, fact = _questions_left(experiment)[0]
        about = {"kind": "fact", "fact": fact.name}
    turn, memories = played(experiment) + ahead + 1, [pane.memory for pane in experiment.panes]
    if lesson.log:  # a teacher may have changed the panes on the way
        memories = [a.memory for a in taught_in({"log": lesson.log}).turns[turn - 1].answers]
    options = {place: memories[place] for place in lesson.compares or range(len(memories))}
    where = {"thread": experiment.journal.name, "title": experiment.settings.name, "turn": turn}
    return Asked.model_validate(
        about | where | {"question": _short(left[ahead]), "options": options}
    )


def _questions_left(experiment: Experiment) -> list[tuple[int, Fact]]:
    """Each line to come that asks for a fact: how far ahead it is, and the fact."""
    lines, facts = lines_left(experiment), experiment.settings.facts
    return [(n, fact) for n, line in enumerate(lines) for fact in facts if asks_for(line, fact)]


def played(experiment: Experiment) -> int:
    """How many of its script's lines. One that failed does not count."""
    lesson, place = lesson_of(experiment), experiment.settings.lesson
    if not (lesson and place):
        return 0
    return len(lesson.parts[place.part].script[place.language]) - len(lines_left(experiment))


def right_answer(chat: Chat, asked: Asked) -> list[int] | None:
    """None until its turn has been played."""
    experiment = chat.experiment
    if experiment.journal.name != asked.thread or played(experiment) < asked.turn:
        return None
    answers = experiment.turns[asked.turn - 1].answers
    panes = {place: experiment.panes_by_id[answers[place].pane] for place in asked.options}
    if asked.kind == "fact":
        facts = [fact for fact in experiment.settings.facts if fact.name == asked.fact]
        results = {n: _result(chat, pane, asked.turn - 1, facts) for n, pane in panes.items()}
        return [place for place, result in results.items() if result.facts.get(asked.fact)]
    spent = {place: _spent(chat, pane, asked) for place, pane in panes.items()}
    return [place for place, cost in spent.items() if cost == min(spent.values())]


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
    if answer and answer.call:
        prompt = Prompt.sent(answer.call, conversation_at(chat.experiment, pane, number), {})
    elif answer and answer.imported:
        with suppress(Problem):
            turns, window = (
                PaneTurns(chat.experiment, pane, chat.counter),
                context_window_of(chat.experiment),
            )
            call = turns.call_on(number, parse_memory(answer.memory), window)
            prompt = call.prompt() if call.fits else None
    sent = texts_of(prompt.messages) if prompt else []
    return Result(
        memory=answer.memory if answer else pane.memory,
        tokens=prompt.tokens if prompt else None,
        estimated=bool(prompt and prompt.estimated),
        previewed=bool(answer and answer.imported),
        facts={fact.name: any(states(text, fact) for text in sent) for fact in facts},
        reply=_short(answer.reply.text) if answer and answer.reply and answer.call else "",
    )


def _short(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
