"""What a student is kept from seeing until the teacher reveals it."""

from demo.classroom.state import ClassState
from demo.lessons.lessons import all_lessons
from demo.lessons.sample_conversations import all_samples


def unseen_chats(state: ClassState) -> set[str]:
    """The sample conversations that are in no lesson, and in none of this class's challenges."""
    in_lessons = {lesson.sample for lesson in all_lessons().values()}
    return set(all_samples()) - state.chats_played - in_lessons


def held_chats(state: ClassState) -> set[str]:
    """Those that an open challenge may be scored on, and the one that a vote's lesson plays."""
    held = unseen_chats(state) if state.open_challenge and not state.is_closed else set()
    lesson = all_lessons().get(held_lesson(state))
    return held | {lesson.sample} if lesson and lesson.sample else held


def held_lesson(state: ClassState) -> str:
    """Its id, which all of a teacher's own lessons share."""
    return state.waiting_poll.asked.lesson if state.waiting_poll else ""
