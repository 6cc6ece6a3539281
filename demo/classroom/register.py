"""What the teacher keeps: a record for each answer of each student."""

from collections.abc import Iterable, Iterator
from typing import Any

from demo.analysis.colours import letter
from demo.classroom.scores import standings
from demo.classroom.state import Challenge, ClassState, Poll
from demo.lessons.sample_conversations import all_samples
from memory_strategies.tokens import TokenCounter

COLUMNS = (
    "nickname", "activity", "about", "round", "answer", "right_answer", "is_right",
    "facts_kept", "facts_asked", "usd_per_1000_chats", "rank",
)  # fmt: skip
Answers = Iterator[tuple[str, dict[str, Any]]]  # each with its student


def records(state: ClassState, counter: TokenCounter) -> list[dict[str, Any]]:
    """A student who has answered nothing still has one."""
    answers = [answer for poll in state.polls for answer in _predictions(poll)]
    answers += [answer for one in state.challenges for answer in _scores(one, counter)]
    return [
        dict.fromkeys(COLUMNS) | {"nickname": nickname} | answer
        for student, nickname in state.students.items()
        for answer in [answer for whose, answer in answers if whose == student] or [{}]
    ]


def _predictions(poll: Poll) -> Answers:
    asked = poll.asked

    def named(places: Iterable[int]) -> str:
        return " + ".join(f"{letter(n)} {asked.options[n]}" for n in sorted(places)) or "none"

    for number, votes in enumerate(poll.rounds, 1):
        for student, ticks in votes.items():
            about = f"{poll.number}. {asked.title}: {asked.fact or asked.kind}"
            answer = {"activity": "prediction", "about": about, "round": number}
            if poll.right is not None:
                answer |= {"right_answer": named(poll.right), "is_right": poll.is_right(ticks)}
            yield student, answer | {"answer": named(ticks)}


def _scores(challenge: Challenge, counter: TokenCounter) -> Answers:
    chats = {"challenge": challenge.set_as.chat, "unseen chat": challenge.tested_on}
    for activity, chat in chats.items():
        for rank, student, memory, score in standings(challenge, counter, chat) if chat else []:
            title = all_samples()[chat].title[challenge.set_as.language]
            about = f"{title}: {challenge.set_as.budget} tokens"
            answer = {"activity": activity, "about": about, "round": challenge.number}
            figures = {"facts_kept": score.kept, "facts_asked": score.asked, "rank": rank}
            cost = {"usd_per_1000_chats": round(score.dollars, 2)}
            yield student, answer | {"answer": memory} | figures | cost
