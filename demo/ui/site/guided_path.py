"""Walking the guided path in one language, and keeping what the page shows on the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any

from demo.analysis.scoreboard.contenders import CHARTED
from demo.analysis.scoreboard.rows import Row
from demo.formats.code.assignment import FILE_NAMES, Reports, assignment
from demo.formats.code.chatbot import chatbot
from demo.formats.code.steps import INPUTS
from demo.lab.experiment import Experiment
from demo.lessons import player
from demo.lessons.lessons import all_lessons
from demo.lessons.sample_conversations import all_samples
from demo.models.choice import DEFAULT_HOSTED
from demo.texts import Problem, say
from demo.ui.panels import chats, cost, header, lesson, patient, reports, scoreboard
from demo.ui.render import render
from demo.ui.site.chats import ChatScreens
from demo.ui.site.drawing import finished, new_tab
from demo.ui.site.pack import Pack
from demo.ui.tab import OpenedRow, Tab
from demo.visitors.lobby import Lobby
from demo.visitors.tables import SAMPLES, sample_table
from memory_strategies.registry import strategies

LIMITS = [None, 1000]  # of the context, on a scoreboard. The teacher's guide tries this one


@dataclass
class GuidedPath:
    lobby: Lobby
    language: str
    tell: Callable[[str], None]
    files: dict[str, str] = field(default_factory=dict)  # by their paths in the site
    # What site.js needs to find a screen: each chat's pack, and the turns that it has.
    chats: list[dict[str, Any]] = field(default_factory=list)

    async def walk(self) -> None:
        await self._example()
        for name in [*all_lessons(), *self.lobby.lessons]:
            await self._lesson(name)
        for name in all_samples(with_tools=True):
            await self._sample(name)
        await self._samples()
        await self._downloads()

    async def _tab_for(self, what: str) -> Tab:
        self.tell(f"{what} ({self.language})")
        return await new_tab(self.lobby, self.language)

    async def _example(self) -> None:
        lesson.open_example(tab := await self._tab_for("example"))
        screens = ChatScreens(tab)
        for number in range(1, len(tab.experiment.turns) + 1):
            screens.add_turn(number)
        self._keep_chat(screens, opens_on=screens.turns[-1])

    async def _lesson(self, name: str) -> None:
        """A turn is drawn as it looks when it has just been played."""
        lesson.open_lesson(tab := await self._tab_for(name), name)
        for part in count(1):
            screens = ChatScreens(tab)
            screens.add_turn(len(tab.experiment.turns))
            for _ in player.lines_left(tab.experiment):
                await player.play(tab.chat, lines=1)
                await tab.chat.settle()
                if player.stuck(tab.experiment):
                    raise Problem("site_not_recorded", name=name)
                screens.add_turn(len(tab.experiment.turns))
            self._keep_chat(screens, opens_on=screens.turns[0], lesson=name, part=part)
            if not player.next_part(tab.experiment):
                return
            await lesson.next_part(tab)

    async def _sample(self, name: str) -> None:
        """The turns that ask for a fact, and each memory at its best setting."""
        await chats.open_sample(tab := await self._tab_for(name), name)
        board, screens, rows = scoreboard.board_for(tab), ChatScreens(tab), {}
        assert board is not None
        scorer, turn_count = board.scorer, len(tab.experiment.turns)
        asking = [n + 1 for n, facts in zip(scorer.turns, scorer.asked, strict=True) if facts]
        for number in asking:
            screens.add_turn(number, with_sliders=False)
        for row in board.memories:
            pane = scoreboard.pane_for(tab, row.strategy, scorer)
            rows[row.strategy.spec] = asking if row is board.best else _telling_turns(row)
            for number in rows[row.strategy.spec]:
                screens.add_row(number, OpenedRow(row, pane, turn_count, scorer.facts))
        self._keep_chat(screens, opens_on=asking[-1], chat=name, rows=rows)

        pack = Pack()
        for limit, prices in product(LIMITS, ("cached", "listed")):
            tab.experiment.change(context_limit=limit, list_prices=prices == "listed")
            for tab.charted in (strategy.name for strategy in CHARTED):
                drawn = {"scoreboard": finished(tab, scoreboard.draw), "chats": chats.draw(tab)}
                drawn |= {"cost": finished(tab, cost.draw)} | _in_experiment(tab)
                pack.add(f"prices={prices}&limit={limit or ''}&chart={tab.charted}", drawn)
        self._keep(f"board-{name}", pack)

    async def _samples(self) -> None:
        tab, rows = await self._tab_for("samples"), sample_table().rows
        visitor, tab.section = tab.visitor, "patient"
        await visitor.patients.run(SAMPLES, rows, visitor.model, visitor.id, visitor.recordings)
        for number, row in enumerate(rows, 1):
            await reports.choose_report(tab, SAMPLES, row.key)
            pack = Pack()
            for step in ["", *INPUTS]:
                tab.source_of = step
                drawn = {"reports": reports.draw(tab), "chain": patient.draw(tab)}
                pack.add(f"source={step}", {"header": header.draw(tab)} | drawn)
            self._keep(f"sample-{number}", pack)

    async def _downloads(self) -> None:
        tab, language, experiment = await self._tab_for("downloads"), self.language, Experiment()
        experiment.change(system=say("system_prompt", language))
        samples = Reports([row.report.text for row in sample_table().rows])
        notebooks = {
            form: assignment(samples, language, form == "scaffold", "buffer")
            for form in (["scaffold"] if self.lobby.scaffold_only else ["scaffold", "worked"])
        }
        kinds = strategies().values()
        chatbots = {kind: chatbot(experiment, kind(), DEFAULT_HOSTED, language) for kind in kinds}
        files = {"notebooks": notebooks, "file_name": FILE_NAMES[language], "chatbots": chatbots}
        tab.section, tab.tool, pack = "experiment", "export", Pack()
        pack.add("", _in_experiment(tab) | {"export": render("downloads.html", tab, **files)})
        self._keep("downloads", pack)

    def _keep(self, name: str, pack: Pack) -> None:
        name = f"{self.language}-{name}"
        self.files[f"screens/{name}.js"] = pack.as_script(name)

    def _keep_chat(self, screens: ChatScreens, **about: Any) -> None:
        name = f"chat-{len(self.chats)}"  # a teacher's own id might not make a safe file name
        self.chats.append({"pack": name, "turns": screens.turns, **about})
        for pack, script in screens.scripts(f"{self.language}-{name}"):
            self.files[f"screens/{pack}.js"] = script


def _telling_turns(row: Row) -> list[int]:
    """The first on which it lacks the fact that is asked for, and the last that asks for one."""
    asked = [(one.turn + 1, one.found) for one in row.outcomes if one.turn is not None]
    lacking = [number for number, found in asked if found != "present"]
    return sorted({*lacking[:1], asked[-1][0]})


def _in_experiment(tab: Tab) -> dict[str, str]:
    tools = render("tools.html", tab, tools=["scoreboard", "export"])
    return {"header": header.draw(tab), "tools": tools}
