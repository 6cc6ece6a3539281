"""A damaged store or file: the rest opens, or it is refused by name with nothing stored."""

import json
import random
from contextlib import closing

import pytest

from demo.formats import importing
from demo.formats.document import to_document, to_json
from demo.formats.importing import from_json
from demo.storage import open_store
from demo.storage.store import key_of
from demo.ui.panels.experiment import TOOLS
from demo.ui.tab import LAYOUTS
from tests.screens import chatting

TALK = ["One", "Two", "Three"]


def damage(url, owner, log, is_it, line="garbage"):
    """Overwrite the first entry that `is_it`, and return its number."""
    with closing(open_store(url)) as store:
        number = next(n for n, entry in enumerate(store.read(owner, log)) if is_it(entry))
        old = store._read(key_of(owner), key_of(log), number)[0]
        old = old if isinstance(old, str) else old.decode()
        new = line if isinstance(line, str) else json.dumps(json.loads(old) | {"event": line})
        store._replace(key_of(owner), key_of(log), old, new)
    return number + 1


def look_everywhere(tab):
    tab.act("set_one_text", value="true")
    tab.act("set_one_text", value="false")
    for layout in reversed(LAYOUTS):
        tab.act("set_layout", value=layout)
    tab.act("choose_turn", value="1")
    for tool in TOOLS:
        tab.go_to("experiment").act("set_tool", value=tool)
    for form in ("csv", "html", "json"):
        tab.act("export", form=form)
    tab.go_to("settings").go_to("compare")


def is_turn(text):
    return lambda entry: entry["event"] == "turn" and f"'{text}'" in str(entry)


@pytest.mark.parametrize(
    ("is_it", "line", "left"),
    [
        (lambda entry: True, "garbage", TALK),
        (is_turn("One"), "garbage", ["Two", "Three"]),
        (is_turn("Three"), {"id": "1", "event": "turn"}, ["One", "Two"]),
    ],
)
def test_the_rest_of_a_thread_opens_and_goes_on(is_it, line, left, server, window, store_url):
    system = chatting(tab := window(url=store_url), *TALK).system
    number = damage(store_url, tab.process.visitor.id, tab.thread, is_it, line)
    tab.process.restart()
    tab.act("send", text="Four")
    assert f"entry {number} of this thread" in tab.panels["header"]
    assert len(tab.process.visitor.chats) == 2
    asked = [r["messages"] for r in server.requests if r["messages"][-1]["content"] == "Four"]
    sent = max(asked, key=len)
    assert [m["content"] for m in sent if m["role"] != "assistant"] == [system, *left, "Four"]
    assert "Four" in str(server.requests[-1]["messages"])  # the summary reads it
    tab.process.restart()
    look_everywhere(tab)
    assert [turn.user.content for turn in from_json(tab.downloaded).turns] == [*left, "Four"]


def test_a_thread_that_is_damaged_while_open_is_not_taken_for_deleted(window):
    chatting(tab := window(), "One", memories=["buffer"])
    damage("sqlite:///a.db", tab.process.visitor.id, tab.thread, is_turn("One"))
    tab.act("send", text="Two")
    assert not tab.warning and "Two" in window().panels["turn"]


@pytest.mark.parametrize("line", ["garbage", {"id": "1", "row": 5}])
def test_the_other_logs_open_too(window, line):
    (tab := window().go_to("patient")).click("run_sample")
    visitor = tab.process.visitor
    visitor.profiles.journal.append(
        {"profile": "", "namespace": ["user"], "key": "a", "value": "b"}
    )
    tab.go_to("settings")
    for log in ("patients", "profiles", "opened"):
        damage("sqlite:///a.db", visitor.id, log, lambda entry: True, line)
    tab = window()
    assert "entry 1 of this list" in tab.panels["data"] or "every entry is damaged: 1" in tab.text
    assert tab.go_to("patient").controls("take_to_chat") and "entry 1 of" in tab.panels["reports"]


def test_half_an_emoji_is_mended_in_a_file_and_in_the_store(window):
    turns = r'[{"user":"Hola \ud83d","panes":[{"memory":"buffer","answer":"Hola"}]}]'
    (tab := window()).upload("import_experiment", "e.json", f'{{"format":1,"turns":{turns}}}')
    renamed = {"id": "1", "event": "amended", "changes": {"name": "Adiós \ud83d"}}
    tab.process.page.lobby.store.append(tab.process.visitor.id, tab.thread, renamed)
    assert "Hola ?" in (text := window().text) and "Adiós ?" in text


def learned(**given):
    fact = {"namespace": ["user"], "key": "a", "value": "b"} | given
    return {"log": [{"event": "memory", "pane": "0", "key": "profile", "learned": [fact]}]}


def called(**given):
    call = {
        "purpose": "answer",
        "messages": [{"role": "user", "content": "Hi"}],
        "prompt_tokens": 1,
    }
    return {"turns": [{"user": "Hi", "panes": [{"memory": "none", "calls": [call | given]}]}]}


def settings(**given):
    return {"log": [{"event": "settings", "settings": given}]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (settings(panes=[{"id": str(n), "memory": "buffer"} for n in range(60)]), "60 panes"),
        (settings(panes=[{"id": "1", "memory": "buffer"}] * 2), "log[0]"),
        (settings(system="x" * 20_001), "“system” in the file has 20001"),
        (settings(facts=[{"name": "a", "question": "b", "wordings": ["c"]}] * 21), "21 facts"),
        ({"log": [{"event": "patient", "label": "A", "messages": []}]}, "log[0]"),
        (learned(namespace=[]), "log[0]"),
        (learned(namespace=["a.b"]), "log[0]"),
        (learned(value="x" * 20_001), "“profile”"),
        (called(prompt_tokens=-5), "calls[0].prompt_tokens"),
        (called(usage={"input_tokens": 10**400, "output_tokens": 1}), "usage.input_tokens"),
        ({"log": 5}, "damaged: log is"),
        ({"turns": [{"user": "Hi", "panes": [{"answer": "Hi"}]}]}, "turns[0].panes[0].memory"),
        ({"turns": [{"user": "x" * 20_001, "panes": [{"memory": "none"}]}]}, "“user”"),
    ],
)
def test_a_file_past_the_pages_limits_is_refused_by_name(window, content, words):
    (tab := window()).upload("import_experiment", "e.json", json.dumps({"format": 1} | content))
    assert words in tab.warning and len(window().process.visitor.chats) == 1


def leaves(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@pytest.mark.parametrize("seed", [0])
def test_a_file_with_any_value_changed_is_refused_or_works(window, seed):
    chatting(tab := window(), "One", "Two", memories=["buffer", "summary", "retrieval"])
    tab.act("export", form="json")
    chance, log = random.Random(seed), json.dumps(json.loads(tab.downloaded)["log"])
    for _ in range(40):
        holder, key = chance.choice(list(leaves(changed := json.loads(log))))
        holder[key] = chance.choice([None, -1, 0, 99, 1e99, 10**30, "", "x", [], {}, [0], True])
        print(key, holder[key])
        tab.upload("import_experiment", "e.json", json.dumps({"format": 1, "log": changed}))
        if not tab.warning:
            tab.act("set_layout", value="prompts")
            tab.act("set_layout", value="chats")
            tab.act("choose_turn", value="1")
            tab.act("send", text="Three")
            assert "Three" in tab.panels["panes-0"] and not tab.warning


def test_an_export_over_the_limit_imports_by_its_log(chat, say, monkeypatch):
    say(*(f'{n} ], "log": [ {"x" * 999}' for n in range(12)))
    written = to_json(chat.experiment)
    assert written == json.dumps(to_document(chat.experiment), ensure_ascii=False)
    monkeypatch.setattr(importing, "MAX_BYTES", len(written) // 2)
    assert to_json(from_json(written)) == to_json(from_json(written.encode())) == written
