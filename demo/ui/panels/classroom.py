"""The Class section: open a class or join one, and see who is in it."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr
import segno
from markupsafe import Markup

from demo.classroom import limits, register
from demo.classroom.events import Closed, Removed
from demo.classroom.room import as_nickname
from demo.classroom.rooms import as_code
from demo.formats.spreadsheets import to_csv
from demo.models.call import new_id
from demo.texts import Problem
from demo.ui.bridge.files import download
from demo.ui.bridge.guard import OWN_ADDRESSES
from demo.ui.bridge.page import Page
from demo.ui.following import find_the_room
from demo.ui.panels import challenge, votes
from demo.ui.render import render
from demo.ui.roles import class_counter, handle_of, is_teaching, taught
from demo.ui.tab import InClass, Tab


def add(page: Page) -> None:
    page.html(votes.draw_for_the_teacher, "class-vote")
    page.html(draw, "class")
    page.html(votes.draw_for_a_student, "ballot")
    challenge.add(page)
    page.actions(open_class, follow_class_link, join_class, leave_class, on_thread=False)
    page.actions(choose_address, on_thread=False)
    page.actions(remove_student, download_register, close_class, delete_class, on_thread=False)


def draw(tab: Tab) -> str:
    room, invited = tab.visitor.room, tab.in_class.invited_to
    if room is None or invited not in ("", room.state.code):
        practice = tab.visitor.practice
        is_practising = not invited and practice is not None and practice.state.challenge
        longest = limits.LONGEST_NICKNAME
        return render("class_start.html", tab, code=invited, longest=longest, folded=is_practising)
    if room.teacher == tab.visitor.id:
        offered = tab.reused("class addresses", tab.address, lambda: _addresses(tab))
        chosen = tab.in_class.address
        address = chosen if chosen in offered else next(iter(offered), "")
        return render(
            "class_teacher.html",
            tab,
            room=room,
            handle_of=handle_of,
            address=address,
            addresses=offered,
            qr=_qr_code(f"{address}?class={room.state.code}") if address else "",
        )
    return render("class_student.html", tab, room=room)


def _addresses(tab: Tab) -> list[str]:
    """Where students may reach the lab: as the teacher does, or on one of its networks."""
    page = urlsplit(tab.address)
    if page.hostname not in OWN_ADDRESSES:
        return [tab.address]
    adapters = ifaddr.get_adapters() if tab.lobby.shared else []
    own = [ip_address(str(one.ip)) for adapter in adapters for one in adapter.ips if one.is_IPv4]
    hosts = [str(one) for one in own if not (one.is_loopback or one.is_link_local)]
    hosts.sort(key=lambda host: host.startswith("172."))  # most often Docker's or WSL's
    return [page._replace(netloc=f"{host}:{page.port or 80}").geturl() for host in hosts]


@lru_cache(maxsize=64)
def _qr_code(link: str) -> Markup:
    return Markup(segno.make_qr(link).svg_inline(omitsize=True, light="#fff", border=3))


async def open_class(tab: Tab) -> None:
    if not _addresses(tab):
        raise Problem("class_no_network" if tab.lobby.shared else "class_only_here")
    tab.visitor.enter(await tab.lobby.rooms.open(tab.visitor.id))


def choose_address(tab: Tab, value: str) -> None:
    tab.in_class.address = value


def follow_class_link(tab: Tab, code: str) -> None:
    tab.in_class.invited_to = as_code(code)
    tab.go_to("class")


async def join_class(tab: Tab, code: str, nickname: str) -> None:
    """Another nickname is another student: a computer room's browser is used by many."""
    visitor = tab.visitor
    async with tab.in_order:  # a second click waits, and then finds them in the class
        await visitor.catch_up()
        await find_the_room(tab)
        room, before = await tab.lobby.rooms.with_code(code, visitor.id), visitor.room
        if room.teacher == visitor.id or (is_teaching(tab) and taught(tab).state.present):
            raise Problem("class_has_own")
        if visitor.last_students().get(room.teacher) in room.state.barred:
            raise Problem("class_removed")
        earlier, student = visitor.student, new_id()
        if before is not room or room.state.students.get(earlier) != as_nickname(nickname):
            await room.join(student, nickname)
            visitor.enter(room, student)
            if before:
                await before.leave(earlier)
        tab.in_class = InClass()


async def leave_class(tab: Tab) -> None:
    room, student = tab.visitor.room, tab.visitor.student
    tab.in_class = InClass()
    if room and room.teacher != tab.visitor.id:
        tab.visitor.enter(None)
        await room.leave(student)


async def remove_student(tab: Tab, student: str) -> None:
    room = taught(tab, even_if_closed=True)
    for id_ in room.state.students:
        if handle_of(id_) == student:
            await room.add(Removed(student=id_))


async def download_register(tab: Tab) -> None:
    state = taught(tab, even_if_closed=True).state

    def write() -> str:
        records = register.records(state, class_counter(tab))
        return to_csv(records or [dict.fromkeys(register.COLUMNS)], tab.language)

    await download(tab.screen, f"class-{state.code}.csv", write)


async def close_class(tab: Tab) -> None:
    await taught(tab).add(Closed())


async def delete_class(tab: Tab) -> None:
    await tab.lobby.rooms.delete(taught(tab, even_if_closed=True))
