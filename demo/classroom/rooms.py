"""Finding a class: by its teacher, or by the code that is on the projector."""

import asyncio
import secrets
import time
from contextlib import suppress
from weakref import WeakValueDictionary

from demo.classroom import limits
from demo.classroom.events import Opened
from demo.classroom.limits import Rate
from demo.classroom.room import Room
from demo.storage import Store
from demo.storage.journal import Journal
from demo.texts import Problem

LETTERS = "ACDEFHJKMNPRTUVWXY34679"  # no two are easily taken for each other
CODE_LENGTH = 6
RELIST_SECONDS = 1800  # a code's own entry would expire before a teacher who is still here
CLASS, PRACTICE = "class", "challenge"  # the logs' names. The second is of a student who is alone


class Rooms:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.clicks = Rate(limits.CLICKS_A_MINUTE, "class_too_fast")
        self._wrong_codes = Rate(limits.WRONG_CODES_A_MINUTE, "class_many_codes")
        self._all_wrong_codes = Rate(limits.ALL_WRONG_CODES_A_MINUTE, "class_many_codes")
        # A room stays in memory for as long as a visitor is in it.
        self._rooms: WeakValueDictionary[tuple[str, str], Room] = WeakValueDictionary()

    async def of(self, teacher: str, log: str = CLASS) -> Room:
        """It is empty, with no code, if they have none."""
        if room := self._rooms.get((teacher, log)):
            await room.sync()
        if room is None or room.journal.deleted:
            self._rooms[teacher, log] = room = Room(Journal(self.store, teacher, log))
            await room.sync()
        if room.journal.trouble and not room.journal.entries:
            raise Problem(room.journal.trouble.key, **room.journal.trouble.values)
        return room

    async def open(self, teacher: str) -> Room:
        room = await self.of(teacher)
        while not room.state.code:
            code = "".join(secrets.choice(LETTERS) for _ in range(CODE_LENGTH))
            if not await self._teacher_of(code) and not room.state.code:
                await room.add(Opened(code=code))
        await self.keep_listed(room)
        return room

    async def keep_listed(self, room: Room) -> None:
        if room.listed_at is None or time.monotonic() - room.listed_at > RELIST_SECONDS:
            listing = f"class {room.state.code}", "teacher", {"teacher": room.teacher}
            with suppress(Problem):  # the room's own log tells of it, and this is tried again
                await asyncio.to_thread(self.store.append, *listing)
                room.listed_at = time.monotonic()

    async def with_code(self, typed: str, visitor: str) -> Room:
        self._wrong_codes.check(visitor)
        self._all_wrong_codes.check()
        code = as_code(typed)
        if teacher := await self._teacher_of(code):
            room = await self.of(teacher)
            if room.state.code == code:
                return room
        self._wrong_codes.count(visitor)
        self._all_wrong_codes.count()
        raise Problem("class_no_such_code")

    async def delete(self, room: Room) -> None:
        await room.journal.delete()
        if room.state.code:
            await asyncio.to_thread(self.store.delete, f"class {room.state.code}")

    async def _teacher_of(self, code: str) -> str:
        listed = await asyncio.to_thread(self.store.read, f"class {code}", "teacher")
        return next((str(entry["teacher"]) for entry in reversed(listed) if "teacher" in entry), "")


def as_code(typed: str) -> str:
    """
    >>> as_code(" kd7-3px ")
    'KD73PX'
    """
    return "".join(filter(str.isalnum, typed[:40].upper()))
