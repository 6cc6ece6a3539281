"""Which thread a tab opens: on a first visit, in another language, and for a new chat."""

from demo.lab.events import LessonAttached, LessonPart
from demo.lessons import player
from demo.lessons.recorded import worked_example
from demo.models.call import new_id
from demo.texts import LANGUAGES
from demo.ui.roles import vote_waiting_on
from demo.ui.tab import SECTIONS, Tab
from demo.visitors.preferences import is_default_system


def open_example(tab: Tab) -> None:
    tab.open(tab.visitor.import_thread(worked_example(tab.language)))


def begin_lesson(tab: Tab, place: LessonPart, profile: str) -> None:
    tab.visitor.check_room()
    tab.open(tab.visitor.new_thread())
    player.begin(tab.chat, place, profile)
    tab.go_to("compare")


def open_teachers(tab: Tab, lesson: LessonAttached) -> None:
    tab.visitor.check_room(2 * len(lesson.model_dump_json()))  # as it came, and as it is played
    tab.open(tab.visitor.new_thread())
    player.begin_teachers(tab.chat, lesson)
    tab.go_to("compare")


def open_where_it_left_off(tab: Tab, section: str, thread: str) -> None:
    """What the browser says that it showed, or else what the visitor saw last, or the example."""
    sections = (one for one in (section, tab.visitor.last_section()) if one and one in SECTIONS)
    tab.section = next(sections, tab.section)
    if thread in tab.visitor.chats:
        tab.open(thread)
    elif not (tab.visitor.chats or thread):
        open_example(tab)
    tab.ensure_thread()


async def follow_the_language(tab: Tab) -> None:
    """A thread in which the user has done nothing yet is put into the page's language."""
    experiment, settings, thread = tab.experiment, tab.experiment.settings, tab.thread
    tab.lobby.model.likely_language = tab.language
    if tab.in_lesson:
        _restart_the_lesson(tab)
        return
    if settings.system == tab.t("system_prompt") or not is_default_system(settings.system):
        return
    if not (experiment.turns or settings.lesson):
        experiment.change(system=tab.t("system_prompt"))
    elif settings.example and tab.chat not in tab.visitor.work:
        for example in map(worked_example, LANGUAGES):
            unused = experiment.turns == example.turns and not experiment.asides
            if unused and settings.changed(panes=example.settings.panes) == example.settings:
                open_example(tab)
                if [pane.id for pane in settings.panes] == [p.id for p in example.panes]:
                    tab.experiment.change(panes=settings.panes)  # as the sliders were left
                await tab.visitor.delete_thread(thread)


def _restart_the_lesson(tab: Tab) -> None:
    """In the page's language, if it was written in that too. A class's open vote holds it."""
    place, attached = tab.experiment.settings.lesson, tab.experiment.state.lesson
    is_voted_on = vote_waiting_on(tab, tab.thread) is not None
    if place is None or place.language == tab.language or tab.section != "compare" or is_voted_on:
        return
    if attached is None:
        anew = place.model_copy(update={"language": tab.language, "part": 0})
        begin_lesson(tab, anew, profile=new_id())
        return
    for versions in tab.lobby.lessons.values():
        own = versions.get(attached.language)
        if own and own.title == attached.title and tab.language in versions:
            open_teachers(tab, versions[tab.language])
            return


def open_an_empty_thread(tab: Tab) -> None:
    """This one will do if it is just as a new one would be, but for its name and panes."""
    experiment, new = tab.experiment, tab.new_settings
    is_used = experiment.turns or experiment.patient or tab.chat in tab.visitor.work
    if is_used or experiment.settings.changed(name="", panes=new.panes) != new:
        tab.open_new_thread()
