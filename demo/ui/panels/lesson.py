"""The lesson card: a question to predict, the turns one by one, then the explanation."""

from demo.lab.events import LessonPart
from demo.lessons import lessons
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.page import Page
from demo.ui.render import render
from demo.ui.tab import Tab


def add(page: Page) -> None:
    def open_lesson(tab: Tab, name: str) -> None:
        place = {"lesson": lessons.lesson(name).id, "language": tab.language}
        _begin(tab, LessonPart.model_validate(place), profile=new_id())
        page.go_to(tab, "compare")

    page.html(draw, "lesson")
    page.actions(open_lesson, play_turn, play_all, run_turn, next_part)


def draw(tab: Tab) -> str:
    experiment = tab.experiment
    chosen, place = lessons.lesson_of(experiment), experiment.settings.lesson
    if chosen is None or place is None:
        return ""
    left = lessons.lines_left(experiment)
    recording = lessons.recording_for(experiment) or experiment
    played = [
        a.call
        for t in recording.turns
        if t.recorded or recording is not experiment
        for a in t.answers
    ]
    return render(
        "lesson.html",
        tab,
        lesson=chosen,
        part=chosen.parts[place.part],
        steps=len(chosen.parts[place.part].script[place.language]),
        left=left,
        playable=recording is not experiment,
        recorded_with=next((call.model for call in played if call), None),
        has_next=lessons.next_part(experiment) is not None,
        busy=tab.chat in tab.visitor.work,
    )


def play_turn(tab: Tab) -> None:
    if tab.chat in tab.visitor.work:
        raise Problem("visitor_busy")
    lessons.play_turn(tab.experiment, tab.visitor.profiles)
    tab.view.turn = None


def play_all(tab: Tab) -> None:
    play_turn(tab)
    while lessons.recording_for(tab.experiment):
        play_turn(tab)


def run_turn(tab: Tab) -> None:
    for line in lessons.lines_left(tab.experiment)[:1]:
        tab.visitor.start(tab.chat, tab.chat.send(line))
    tab.view.turn = None


async def next_part(tab: Tab) -> None:
    if place := lessons.next_part(tab.experiment):
        await tab.chat.settle()  # the new thread may need what a profile is still extracting
        _begin(tab, place, tab.experiment.settings.profile)


def _begin(tab: Tab, place: LessonPart, profile: str) -> None:
    tab.open(tab.visitor.new_thread())
    lessons.begin(tab.experiment, place, profile)
