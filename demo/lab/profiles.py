"""A visitor's profile facts. The log keeps them; a LangGraph store is rebuilt from it."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from demo.lab import upgrade
from demo.lab.events import ProfileFact
from demo.lab.experiment import Experiment
from demo.storage.journal import Entry, Journal, replay
from memory_strategies.facts.extraction import words
from memory_strategies.facts.store import patient_namespace

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore, Item


class Noted(ProfileFact, frozen=True):
    """An entry of the log: a fact's value from then on."""

    id: str = ""
    profile: str
    said: float  # when the message that told it was written, however much later it was read

    @property
    def slot(self) -> tuple[object, ...]:
        return self.profile, self.namespace, self.key


class Deletion(BaseModel, frozen=True):
    """An entry of the log that holds nothing of the deleted fact, not even its key."""

    profile: str
    namespace: tuple[str, ...]
    said: float
    erases: list[str]  # the ids of the entries that held it
    # When the messages that tell it were written. None stands for every earlier message.
    told_at: list[float] | None = None

    def silences(self, profile: str, fact: ProfileFact, said: float) -> bool:
        tells_it = said < self.said if self.told_at is None else said in self.told_at
        return tells_it and (self.profile, self.namespace) == (profile, fact.namespace)


class Profiles:
    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal or Journal()
        self.damaged: list[int] = []
        self._read: dict[str, Noted | Deletion] = {}

    def facts(self, profile: str) -> list[ProfileFact]:
        latest = {noted.slot: noted for noted in self._noted() if noted.profile == profile}
        return [ProfileFact(**dict(noted)) for noted in latest.values() if noted.value]

    def facts_for(self, experiment: Experiment) -> list[ProfileFact]:
        """Those that a profile in this thread may be sent."""
        return within_sight(self.facts(experiment.settings.profile), experiment.subject)

    def learn(
        self, profile: str, facts: list[ProfileFact], said: float = upgrade.LONG_AGO
    ) -> list[ProfileFact]:
        """Return those that it takes. An older message undoes no correction and no deletion."""
        corrected = {noted.slot for noted in self._noted() if noted.said > said}
        deletions = self._deletions()
        taken = [
            fact
            for fact in facts
            if (profile, fact.namespace, fact.key) not in corrected
            and not any(one.silences(profile, fact, said) for one in deletions)
        ]
        for fact in taken:
            self._append(Noted(**dict(fact), profile=profile, said=said))
        return taken

    def forget(
        self, profile: str, fact: ProfileFact, messages: Iterable[tuple[float, str]] = ()
    ) -> None:
        """Of the user's dated `messages`, those that name the fact must not bring it back."""
        told = [n for n in self._noted() if n.slot == (profile, fact.namespace, fact.key)]
        its_words = {word for noted in told for word in _telling_words(noted.value)}
        times = {at for at, text in messages if its_words.intersection(words(text))}
        if told:
            deletion = Deletion(
                profile=profile,
                namespace=fact.namespace,
                said=time.time(),
                erases=[noted.id for noted in told],
                told_at=sorted(times | {noted.said for noted in told}),
            )
            self._append(deletion)
        self.erase_the_deleted()

    def erase_the_deleted(self) -> None:
        """Take deleted facts out of the store, also those that another process deleted."""
        noted = self._noted()
        for deletion in upgrade.deletions_of_blanked_facts([dict(one) for one in noted]):
            self._append(Deletion.model_validate(deletion))
        erased = {id_ for deletion in self._deletions() for id_ in deletion.erases}
        self.journal.erase({one.id for one in noted if one.id in erased})

    def erase(self, profile: str) -> None:
        self.journal.erase({noted.id for noted in self._noted() if noted.profile == profile})

    def _append(self, entry: Noted | Deletion) -> None:
        self.journal.append(entry.model_dump(mode="json", exclude_defaults=True))

    def _noted(self) -> list[Noted]:
        """In the order in which they were said."""
        found = (entry for entry in self._entries() if isinstance(entry, Noted))
        return sorted(found, key=lambda noted: noted.said)

    def _deletions(self) -> list[Deletion]:
        return [entry for entry in self._entries() if isinstance(entry, Deletion)]

    def _entries(self) -> list[Noted | Deletion]:
        found: dict[str, Noted | Deletion] = {}

        def take(entry: Entry) -> None:
            if entry.keys() != {"id"}:  # or else it has been erased
                found[entry["id"]] = self._read.get(entry["id"]) or _parsed(entry)

        self.damaged, self._read = replay(list(self.journal.entries), take), found
        return list(found.values())


def _parsed(entry: Entry) -> Noted | Deletion:
    if "erases" in entry:
        return Deletion.model_validate(entry)
    return Noted.model_validate(upgrade.dated_fact(entry))


def _telling_words(value: str) -> list[str]:
    """Short words such as "de" are in every message, so they count only if there is no other."""
    return [word for word in words(value) if len(word) > 3] or words(value)


def within_sight(facts: list[ProfileFact], subject: str) -> list[ProfileFact]:
    """All but the facts about other patients, of which a thread must hold no copy."""
    own = patient_namespace(subject)
    return [fact for fact in facts if fact.namespace[0] != "patient" or fact.namespace == own]


def store_of(facts: Iterable[ProfileFact]) -> "BaseStore":
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore()
    for fact in facts:
        store.put(fact.namespace, fact.key, {"value": fact.value})
    return store


def items_in(store: "BaseStore | None") -> "list[Item]":
    return list(store.search((), limit=100_000)) if store else []


def as_fact(item: "Item") -> ProfileFact:
    return ProfileFact(
        namespace=item.namespace, key=item.key, value=str(item.value.get("value", ""))
    )
