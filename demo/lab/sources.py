"""Where each message of a prompt came from. It is traced as the prompt is built, and recorded.

Every message in a history has an id, which a copy of it keeps, even a shortened one. So a strategy
has nothing to declare. A message with no such id is the memory's own note, unless it quotes the
history: a strategy may well write `HumanMessage(message.content[:50])`. Such a quotation is
placed by its words. An agent's scratchpad has the places that it will have in the history.
"""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from demo.models.call import Source
from demo.models.messages import as_pairs, common_prefix_length
from memory_strategies import Conversation

Said = tuple[str, str]  # a role and a text


def trace(prompt: Sequence[BaseMessage], conversation: Conversation) -> list[Source]:
    """
    >>> from langchain_core.messages import AIMessage, HumanMessage
    >>> from memory_strategies import Window
    >>> talk = Conversation([HumanMessage("Hi"), AIMessage("Ok"), HumanMessage("Hi")], "Bye")
    >>> [(source.kind, source.place) for source in trace(Window(k=1).prompt(talk), talk)]
    [('history', 2), ('question', None)]
    """
    places = {message.id: place for place, message in enumerate(conversation.messages)}
    del places[conversation.question_message.id]  # it is no part of the history yet
    sent_places = [places.get(message.id) for message in prompt]
    history = as_pairs(conversation.messages)
    history[len(conversation.history)] = "", ""  # nor is any note a quotation of it
    sent = as_pairs(prompt)
    return _sources(sent, sent_places, history, conversation.system, conversation.question)


def sources_by_words(
    prompt: Sequence[BaseMessage], history: Sequence[BaseMessage], system: str, question: str
) -> list[Source]:
    """As `trace`, for a prompt that was sent with no record of where its messages came from."""
    return _sources(as_pairs(prompt), [None] * len(prompt), as_pairs(history), system, question)


def in_runs(sources: Sequence[Source]) -> list[Source]:
    """Consecutive messages of the history as one source, so that a buffer's record stays short."""
    runs: list[list[Source]] = []
    for source in sources:
        if runs and _continues(runs[-1][-1], source):
            runs[-1].append(source)
        else:
            runs.append([source])
    return [run[0].model_copy(update={"messages": len(run)}) for run in runs]


def _continues(before: Source, source: Source) -> bool:
    alike = before.kind == source.kind == "history" and before.by_words == source.by_words
    return alike and source.place == (before.place or 0) + 1


def _sources(
    sent: list[Said], places: list[int | None], history: list[Said], system: str, question: str
) -> list[Source]:
    new = [n for n, (role, _) in enumerate(sent) if role == "user" and places[n] is None]
    asked = max((n for n in new if question in sent[n][1]), default=None)
    sources: list[Source] = []
    for n, ((role, text), place) in enumerate(zip(sent, places, strict=True)):
        before = sources[-1] if sources else Source(kind="system")
        if place is not None:
            source = _from_history(text, history, place)
        elif n == asked:
            source = Source(kind="question", with_note=text != question)
        elif role not in ("user", "assistant") and system and (text in system or system in text):
            source = Source(kind="system", with_note=text not in system)
        elif role == "assistant" and before.kind == "note" and sent[n - 1][0] == "user":
            source = Source(kind="note")  # a note's reply, even if the history has the same words
        elif (place := _quoted_from(sent, n, history, before.place)) is not None:
            source = _from_history(text, history, place, by_words=True)
        else:
            source = Source(kind="note")
        sources.append(source)
    return sources


def _from_history(text: str, history: list[Said], place: int, by_words: bool = False) -> Source:
    whole, part = history[place][1], _without_ellipsis(text)
    if text == whole:
        return Source(kind="history", place=place, by_words=by_words)
    part = text if text in whole else part
    start = len(whole) - len(part) if whole.endswith(part) else whole.find(part)
    span = (start, start + len(part)) if start >= 0 else None
    return Source(kind="part", place=place, span=span, by_words=by_words)


def _quoted_from(sent: list[Said], n: int, history: list[Said], before: int | None) -> int | None:
    """The place of the message that `sent[n]` repeats, whole or in part."""
    following = None if before is None else before + 1
    if following is not None and history[following : following + 1] == [sent[n]]:
        return following
    role, part = sent[n][0], _without_ellipsis(sent[n][1])
    holding = [p for p, said in enumerate(history) if said[0] == role and part and part in said[1]]

    def fit(place: int) -> tuple[object, ...]:
        """Where the same was said twice, the neighbours decide, and failing them the later wins."""
        next_in_line = common_prefix_length(sent[n + 1 :], history[place + 1 :])
        return history[place] == sent[n], place == following, next_in_line, place

    return max(holding, key=fit, default=None)


def _without_ellipsis(text: str) -> str:
    return text.strip(" …").removeprefix("...").removesuffix("...").strip()
