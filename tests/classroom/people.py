"""A teacher and students. Each browser clicks only what it is sent."""

import csv
import io

import pytest

from demo.lessons.recorded import shipped
from demo.models.model import Status
from demo.texts import notice
from tests.screens import Window

HERE = "http://lab.example/"


@pytest.fixture
def teacher(window):
    teacher = window().go_to("class")
    teacher.address = HERE
    teacher.click("open_class")
    return teacher


def code_of(teacher):
    return teacher.process.visitor.room.state.code


def student(teacher, nickname, process=None, token=""):
    phone = Window(process or teacher.process, teacher.run, (token or nickname).ljust(20, "-"))
    phone.go_to("class").act("join_class", code=code_of(teacher), nickname=nickname)
    return phone


def ask(teacher, lesson="allergy", press="open_vote"):
    """With no model, so that the recordings answer."""
    teacher.process.model.status = Status("failed", reason=notice("call_unreachable"))
    teacher.process.visitor.recordings = shipped()
    teacher.act("open_lesson", name=lesson)
    teacher.click(press)


def vote(phone, *places):
    phone.act("redraw")
    for place in places:
        phone.click("tick", value=str(place))
    phone.click("vote")


def register(teacher):
    teacher.act("download_register")
    return list(csv.DictReader(io.StringIO(teacher.downloaded.lstrip("\ufeff"))))


def state_of(teacher):
    return teacher.process.visitor.room.state
