"""Where a profile keeps its facts: whose each one is, and which message of which thread told it.

A caller may edit a message, or give only an earlier part of a thread. What the missing messages
told is then not sent. It stays in the store, and counts again if they are given again.
"""

import hashlib
import secrets
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypedDict

from memory_strategies.adapters.edits import align
from memory_strategies.facts.extraction import Change, change_in, updated
from memory_strategies.messages import is_question
from memory_strategies.strategy import Conversation, MemoryState

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore, Item

THREADS = ("threads",)  # the namespace of each thread's user messages, as digests
REVISIONS = "tellings"  # the key under which an item of the store has them
MOST_FACTS = 1000  # about one person


class Revision(TypedDict):
    """What one message said of one fact. With no thread, it can never be edited away."""

    thread: str
    message: str  # its mark: a digest of it and of all that the user said before it
    added: list[str]
    taken_back: list[str]
    edited_away: bool


class FactStore:
    def __init__(self, store: "BaseStore", conversation: Conversation) -> None:
        self.store, self.conversation, self.thread = store, conversation, conversation.thread_id
        subject = conversation.subject or self.thread
        # With neither, the patient's name in the store is made up, and is as private as the notes.
        made_up = conversation.notes.get("patient") or secrets.token_hex(8)
        self.notes: MemoryState = {} if subject else {"patient": made_up}
        self.namespaces = {"user": ("user",), "patient": patient_namespace(subject or made_up)}

        record = store.get(THREADS, self.thread) if self.thread else None
        self.saved: list[str] = record.value["messages"] if record else []
        asked = [record.value["question"]] if record else []
        given = [digest(m.text) for m in conversation.history if is_question(m)]
        known = [*self.saved, *asked]
        found = align(known, given)
        self.digests = [*known[: found.left_out_count], *given] if found else given
        # A mark covers a message and all before it, so an edit changes every later mark.
        self.marks = list(accumulate(self.digests, lambda before, one: digest(before + one)))

    def facts(self) -> list[tuple[str, str, str]]:
        """Whose, which and what, as this conversation has them."""
        found = [(about, item.key, self._values(item.key, item)) for about, item in self._items()]
        return [(about, key, ", ".join(values)) for about, key, values in found if values]

    def tell(self, about: str, key: str, told: list[str], exchange: int) -> None:
        item, exchanges = self.store.get(self.namespaces[about], key), self.conversation.exchanges
        message, mark = exchanges[exchange][0].text, self.marks[exchange - len(exchanges)]
        revisions = revisions_of(item)
        if self.thread and any(
            (t["thread"], t["message"]) == (self.thread, mark) for t in revisions
        ):
            return  # it is being read again, and must not undo what was said since
        added, taken_back = change_in(message, about, key, self._values(key, item), told)
        if key and (added or taken_back):
            new = Revision(
                thread=self.thread,
                message=mark,
                added=added,
                taken_back=taken_back,
                edited_away=False,
            )
            self._put(about, key, [*revisions, new])

    def follow_the_thread(self) -> None:
        """Let the user's other threads know of an edit. A look at an earlier part is no edit."""
        count = len(self.digests)
        earlier_part = count < len(self.saved) and self.saved[:count] == self.digests
        if not self.thread or earlier_part:
            return
        record = {"messages": self.digests, "question": digest(self.conversation.question)}
        self.store.put(THREADS, self.thread, record, index=False)
        for about, item in list(self._items()):
            if (revisions := self._as_seen_here(item)) != revisions_of(item):
                self._put(about, item.key, revisions)

    def _items(self) -> Iterator[tuple[str, "Item"]]:
        for about, namespace in self.namespaces.items():
            for item in self.store.search(namespace, limit=MOST_FACTS):
                if item.namespace == namespace:  # a search is by prefix
                    yield about, item

    def _as_seen_here(self, item: "Item | None") -> list[Revision]:
        revisions = [revision.copy() for revision in revisions_of(item)]
        for revision in revisions:
            if self.thread and revision["thread"] == self.thread:
                revision["edited_away"] = revision["message"] not in self.marks
        return revisions

    def _values(self, key: str, item: "Item | None") -> list[str]:
        return values_after(key, self._as_seen_here(item))

    def _put(self, about: str, key: str, revisions: list[Revision]) -> None:
        fact: dict[str, Any] = {"value": ", ".join(values_after(key, revisions))}
        if any(revision["thread"] for revision in revisions):
            fact[REVISIONS] = revisions
        self.store.put(self.namespaces[about], key, fact)


def patient_namespace(subject: str) -> tuple[str, str]:
    return "patient", subject.replace(".", "%2E")  # LangGraph allows no dot in a namespace


def revisions_of(item: "Item | None") -> list[Revision]:
    if item is None:
        return []
    told = str(item.value["value"]).split(", ")
    plain = Revision(thread="", message="", added=told, taken_back=[], edited_away=False)
    return list(item.value.get(REVISIONS, [plain]))


def values_after(key: str, revisions: list[Revision]) -> list[str]:
    values: list[str] = []
    for revision in revisions:
        if not revision["edited_away"]:
            values = updated(key, values, Change(revision["added"], revision["taken_back"]))
    return values


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
