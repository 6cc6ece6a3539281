"""What the prompt that a pane shows holds: its lines, its exchanges and the tracked facts."""

from dataclasses import dataclass
from typing import NamedTuple

from demo.analysis.cost.caching import shared_prefix
from demo.analysis.exchanges import Cell, Column, Mark, column_of
from demo.analysis.facts.questions import asks_for
from demo.analysis.facts.whereabouts import AS_TOLD, Whereabouts, sentence_stating, whereabouts_of
from demo.analysis.outline import Line, lines_of
from demo.lab.events import Fact
from demo.lab.prompts import Prompt
from demo.models.messages import texts_of
from demo.ui.shown import Shown, previous_prompt
from demo.ui.tab import Tab

MOST_MARKED = 3  # with more facts than this, no list of exchanges marks where each was said


class Tracked(NamedTuple):
    number: int
    fact: Fact
    place: Whereabouts
    evidence: str  # the prompt's sentence that has its words
    asked: bool  # by this turn's question

    @property
    def was_sent(self) -> bool:
        """Whether the message that told it is in the prompt, and not only its words."""
        return self.place in AS_TOLD


@dataclass(frozen=True, eq=False)
class Contents:
    prompt: Prompt
    context_window: int | None
    lines: list[Line]
    tracked: list[Tracked]
    has_state: bool  # its memory has the model write for it, as a summary does

    @property
    def overflows(self) -> bool:
        return self.context_window is not None and self.prompt.tokens > self.context_window

    @property
    def in_focus(self) -> list[Tracked]:
        """The facts that the question asks for, or all of them if it asks for none."""
        return [one for one in self.tracked if one.asked] or self.tracked

    @property
    def marked(self) -> list[int]:
        return [one.number for one in self.in_focus] if len(self.in_focus) <= MOST_MARKED else []


def contents_of(tab: Tab, shown: Shown) -> Contents | None:
    """It is most of the work of a redraw, and the same from Send until the next turn."""
    prompt, facts = shown.prompt, tab.experiment.settings.facts
    if not isinstance(prompt, Prompt):
        return None
    conversation, context_window = prompt.conversation, _limit(tab, shown, prompt)
    has_state = bool(shown.strategy and shown.strategy.needs_model)

    def read() -> Contents:
        lines, tracked = lines_of(prompt, facts), []
        for number, fact in enumerate(facts):
            place, is_asked = whereabouts_of(fact, prompt), asks_for(conversation.question, fact)
            tracked.append(Tracked(number, fact, place, sentence_stating(fact, prompt), is_asked))
        return Contents(prompt, context_window, lines, tracked, has_state)

    texts = texts_of(prompt.messages)
    built = texts, prompt.sources, prompt.scores, prompt.tokens, prompt.estimated
    state = built, conversation.history, conversation.system, facts, context_window, has_state
    return tab.reused(f"contents {shown.pane.id}", state, read)


def column_in(tab: Tab, shown: Shown) -> Column:
    """The pane's column of the Overview. A prompt that overflows sends nothing."""
    if (contents := contents_of(tab, shown)) is None:
        return {}

    def read() -> Column:
        prompt, lines = contents.prompt, contents.lines
        column = column_of(tab.experiment, shown.pane, prompt, lines, contents.has_state)
        if contents.overflows:
            return {turn: _unsent(cell) for turn, cell in column.items()}
        return column

    return tab.reused(f"column {shown.pane.id}", contents, read)


def _unsent(cell: Cell) -> Cell:
    return Cell("out", tuple(Mark(mark.fact, sent=False) for mark in cell.marks))


def cached_prefix(tab: Tab, shown: Shown, number: int) -> int:
    """The tokens that its prompt shares with the previous one. One that overflows is not sent."""
    contents = contents_of(tab, shown)
    if contents is None or contents.overflows:
        return 0
    prompt, previous = contents.prompt, previous_prompt(tab, shown, number)
    return shared_prefix(previous, prompt.messages, prompt.message_tokens).shared


def _limit(tab: Tab, shown: Shown, prompt: Prompt) -> int | None:
    """The simulated limit, or the model's own once it is near enough to draw."""
    if shown.previous is not None:  # it is a replay
        simulated, own = tab.experiment.settings.context_limit, tab.models_window
    else:
        simulated = (shown.answer or tab.experiment.settings).context_limit
        own = shown.call.context if shown.call else tab.chat.model.context_window
    near = own if own and own < 2 * prompt.tokens else None
    return min(filter(None, [simulated, near]), default=None)
