"""Two teacher's tabs and three browsers, on two processes, click what they see in any order.

Some of their screens are out of date. The test keeps its own list of what each student was told.
"""

import os
import random
from itertools import count

import pytest

from demo.lessons.recorded import shipped
from demo.models.model import Status
from demo.texts import notice
from tests.classroom.people import code_of, register, state_of
from tests.screens import Window

MORE_SEEDS = int(os.environ.get("MORE_SEEDS", 0))
TEACHERS = (
    "open_vote", "close_vote", "vote_again", "reveal", "play_turn", "play_all", "next_part",
    "score_unseen",
)  # fmt: skip


class Class:
    def __init__(self, teacher, other, seed):
        self.random, self.code, self.names = random.Random(seed), code_of(teacher), count()
        self.processes, self.run = [teacher.process, other], teacher.run
        self.teachers = [teacher, Window(other, self.run)]
        self.phones = [Window(self.processes[n % 2], self.run, f"{n:-<20}") for n in range(3)]
        self.at, self.last_at = {}, {}  # by browser: who sits at it, and who joined there last
        self.told = {}  # by nickname, activity, number and round: the answer that was taken
        self.answer_count = 0  # that `check` has compared, so that it cannot pass on nothing
        self.closed = set()  # the ballots that the teacher has closed
        for process in self.processes:
            process.model.status = Status("failed", reason=notice("call_unreachable"))
            process.visitor.recordings = shipped()

    def teacher_acts(self):
        tab, choose = self.random.choice(self.teachers), self.random.choice
        actions = [c for action in TEACHERS for c in tab.controls(action)]
        if actions and self.random.random() < 0.6:
            tab.press(control := choose(actions))
            if control["action"] in ("close_vote", "reveal") and not tab.warning:
                self.closed.add(control["ballot"])
            return
        action, values = choose([
            ("open_lesson", {"name": choose(["name", "allergy", "cost"])}),
            ("open_lesson", {"name": "name"}),
            ("go_to", {"section": choose(["class", "compare"])}),
            ("set_challenge", {"chat": "twins", "budget": "500"}),
            ("delete_thread", {"thread": tab.thread}),
            ("clear", {}),
            ("redraw", {}),
        ])  # fmt: skip
        tab.act(action, **values)
        if action == "redraw":  # the page is reloaded too
            self.teachers[self.teachers.index(tab)] = Window(tab.process, self.run)

    def student_acts(self):
        phone, chance = self.random.choice(self.phones), self.random.random()
        if phone not in self.at or chance < 0.05:  # a form that was left open in another tab
            phone.act("join_class", code=self.code, nickname=(name := f"S{next(self.names)}"))
            assert not phone.warning
            self.at[phone] = self.last_at[phone] = name
        elif chance < 0.15:
            phone.act("leave_class")
            del self.at[phone]
        elif chance < 0.2:
            phone.act("delete_everything")
            del self.at[phone]
            self.told = {k: v for k, v in self.told.items() if k[0] != self.last_at[phone]}
        else:
            if chance < 0.8:
                self.run(phone.process.page.lobby.visitor(phone.token).room.sync())
                phone.go_to("class")
            self.answer(phone)

    def answer(self, phone):
        name = self.at[phone]
        if ticks := phone.controls("tick"):
            [button] = phone.controls("vote")
            phone.press(self.random.choice(ticks))
            [button] = phone.controls("vote") or [button]
            phone.press(button)
            if not phone.warning:
                key = name, "prediction", *button["ballot"].split(".")
                letters = "".join("ABCD"[int(place)] for place in button["ticks"].split())
                assert button["ballot"] not in self.closed or self.told[key] == letters
                self.told[key] = letters
        elif buttons := phone.controls("submit_rules"):
            number, k = buttons[0]["challenge"], str(self.random.choice([0, 1, 3]))
            phone.act("try_rule", challenge=number, setting="k", value=k)
            phone.press(buttons[0])
            if not phone.warning:
                self.told[name, "challenge", number, number] = k

    def check(self):
        teacher, found = self.teachers[0], {}
        for row in register(teacher):
            if row["activity"] == "prediction":
                key = row["nickname"], "prediction", row["about"].partition(".")[0], row["round"]
                options = [] if row["answer"] == "none" else row["answer"].split(" + ")
                found[key] = "".join(option[0] for option in options)
            elif row["activity"] == "challenge":
                found[row["nickname"], "challenge", row["round"], row["round"]] = row["answer"][-1]
        assert found == self.told
        self.answer_count += len(found)
        polls = state_of(teacher).polls
        assert all(poll.is_open or poll.ballot in self.closed for poll in polls)
        assert all(poll.right is not None for poll in polls[:-1])


@pytest.mark.parametrize("seed", [0, 26, 51, 143, *range(200, 200 + MORE_SEEDS)])
def test_no_answer_is_lost_or_given_to_another_and_no_vote_is_stranded(seed, teacher, window):
    class_ = Class(teacher, window().process, seed)
    teacher.act("open_lesson", name="allergy")
    teacher.click("open_vote")
    for step in range(1, 81):
        class_.teacher_acts() if class_.random.random() < 0.4 else class_.student_acts()
        if step % 10 == 0:
            class_.check()

    teacher = class_.teachers[0].go_to("class")
    for action in ("close_vote", "reveal"):
        for control in teacher.controls(action, ballot=state_of(teacher).poll.ballot)[:1]:
            teacher.press(control)
            class_.closed.add(control["ballot"])
    class_.check()
    assert all(poll.right is not None for poll in state_of(teacher).polls)
    assert class_.answer_count > 0
