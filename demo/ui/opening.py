"""Which thread a tab opens: on a first visit, in another language, and for a new chat."""

from typing import Any

from demo.lab.events import Settings
from demo.lab.specs import kind_of
from demo.lessons import recorder
from demo.texts import LANGUAGES, say
from demo.ui.tab import SECTIONS, Tab


def open_example(tab: Tab) -> None:
    tab.open(tab.visitor.import_thread(recorder.worked_example(tab.language)))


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
    usual = [say("system_prompt", language) for language in LANGUAGES]
    if settings.system == tab.t("system_prompt") or settings.system not in usual:
        return
    if not (experiment.turns or settings.lesson):
        experiment.change(system=tab.t("system_prompt"))
    elif settings.example and tab.chat not in tab.visitor.work:
        for example in map(recorder.worked_example, LANGUAGES):
            unused = experiment.turns == example.turns and not experiment.asides
            if unused and settings.changed(panes=example.settings.panes) == example.settings:
                open_example(tab)
                if [pane.id for pane in settings.panes] == [p.id for p in example.panes]:
                    tab.experiment.change(panes=settings.panes)  # as the sliders were left
                await tab.visitor.delete_thread(thread)


def open_new_thread(tab: Tab, **settings: Any) -> None:
    """Start a thread with this one's panes and settings, or reuse this one if it is empty."""
    old, usual = tab.experiment, Settings()
    if old.settings.system in [say("system_prompt", language) for language in LANGUAGES]:
        settings = {"system": tab.t("system_prompt")} | settings
    if old.settings.example and _kinds(old.settings) == _kinds(usual):
        settings = {"panes": usual.panes} | settings  # its sliders were only being tried
    if old.settings.lesson or old.settings.branch_of:  # those panes were for that lesson alone
        settings = {"system": tab.t("system_prompt")} | settings
        tab.open(tab.visitor.new_thread(**settings))
    elif old.turns or old.patient or tab.chat in tab.visitor.work:
        tab.open(tab.visitor.new_thread(old, **settings))
    else:
        old.change(**settings)


def _kinds(settings: Settings) -> list[str]:
    return [kind_of(pane.memory) for pane in settings.panes]
