"""One contract for the four stores, then what can go wrong with each."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from demo.settings import default_store
from demo.storage import open_store
from demo.texts import Problem
from tests.browser import ROOT
from tests.stores import ON_A_SERVER, PASSWORD, empty_server
from tests.waiting import wait_until

NAMES = [
    "",
    "a",
    "A",
    "a ",
    "a/b",
    "..",
    "a:b",
    "*",
    "%",
    "ñ",
    "n\u0303",
    "\0",
    "\ud800",
    "x" * 9999,
]
WRITER = """
import sys
from demo.storage import open_store
url, name, count, size = sys.argv[1:]
store = open_store(url)
print(flush=True)
input()
for n in range(int(count)):
    store.append("ana", "1", {"writer": name, "n": n, "text": "x" * int(size)})
    print(n, flush=True)
"""


@pytest.fixture
def store(store_url):  # noqa: F811
    with closing(open_store(store_url)) as store:
        store.url = store_url
        yield store


def start_writers(url, names, count, size=1):
    """Other processes, which all begin to append at the same moment."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "cwd": ROOT}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, url, name, str(count), str(size)], **pipes)
        for name in names
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    return writers


def problem_of(action, *arguments):
    with pytest.raises(Problem) as caught:
        action(*arguments)
    assert "\n" not in str(caught.value)
    assert PASSWORD not in str(caught.value) + caught.value.notice.text("es")
    return caught.value.notice.key


def test_a_new_store_is_empty(store):
    assert store.read("ana", "1") == store.logs("ana") == []
    store.delete("ana", "1")
    store.delete("ana")
    store.expire(0)
    assert PASSWORD not in store.address


def test_events_come_back_in_order_after_a_restart(store):
    events = [
        {"n": n, "text": "\0 🙂 \u2028 \r\n \ud800 <- torn\n", "x": [None]} for n in range(12)
    ]
    for event in events:
        store.append("ana", "1", event)
    with closing(open_store(store.url)) as again:
        for start in (0, 1, 11, 12, 99):
            assert again.read("ana", "1", start) == events[start:]


def test_any_two_names_are_kept_apart(store):
    for name in NAMES:
        store.append(name, "log", {"owner": name})
        store.append("owner", name, {"log": name})
    assert store.logs("owner") == NAMES
    for name in NAMES:
        assert store.read(name, "log") == [{"owner": name}]
        assert store.read("owner", name) == [{"log": name}]


def test_delete_takes_only_what_it_names(store):
    for owner, log in [("*", ""), ("*", "2"), ("ana", "")]:
        store.append(owner, log, {})
    store.delete("*", "")
    assert store.logs("*") == ["2"]
    store.delete("*")
    assert store.logs("*") == store.read("*", "2") == []
    assert store.logs("ana") == [""]
    store.append("*", "2", {"fresh": True})
    assert store.read("*", "2") == [{"fresh": True}]


def test_expire_goes_by_an_owners_newest_entry(store, monkeypatch):
    store.append("gone", "old", {})
    store.append("here", "old", {})
    between = time.time() + 0.05
    time.sleep(0.1)
    store.append("here", "new", {})
    monkeypatch.setattr(time, "time", lambda: between + 3600)
    store.expire(3600)
    assert store.logs("gone") == store.read("gone", "old") == []
    assert store.logs("here") == ["old", "new"]


def test_expire_spares_the_owner_that_it_is_told_to(store):
    for owner in ("gone", "spared"):
        store.append(owner, "1", {})
    store.expire(-60, but="spared")
    assert (store.logs("gone"), store.logs("spared")) == ([], ["1"])


def test_erase_leaves_an_id_in_its_place(store):
    for id_ in "abc":
        store.append("ana", "1", {"id": id_, "text": "secret"})
    store.erase("ana", "1", {"a", "c", "z"})
    store.erase("ana", "no such log", {"a"})
    assert store.read("ana", "1") == [{"id": "a"}, {"id": "b", "text": "secret"}, {"id": "c"}]
    assert store.logs("ana") == ["1"]


def test_threads_lose_nothing(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.append("ana", "1", {"n": n}), range(24)))
    assert sorted(event["n"] for event in store.read("ana", "1")) == list(range(24))


def test_a_polling_reader_sees_each_entry_of_two_processes_once(store):
    writers, seen = start_writers(store.url, "ab", count=25), []

    def read_until_both_end():
        seen.extend(store.read("ana", "1", len(seen)))
        return all(writer.poll() is not None for writer in writers)

    wait_until(read_until_both_end)
    seen += store.read("ana", "1", len(seen))
    assert seen == store.read("ana", "1")
    for name, writer in zip("ab", writers, strict=True):
        writer.communicate()
        assert [event["n"] for event in seen if event["writer"] == name] == list(range(25))


def test_a_killed_writer_leaves_every_finished_entry(store):
    [writer] = start_writers(store.url, "a", count=1000, size=300_000)
    for _ in range(3):
        writer.stdout.readline()
    writer.kill()
    finished = 3 + len(writer.communicate()[0].split())
    store.append("ana", "1", {"after": True})
    *before, after = store.read("ana", "1")
    assert [event["n"] for event in before] in (list(range(finished)), list(range(finished + 1)))
    assert after == {"after": True}


def test_a_newer_format_is_refused(store, monkeypatch):
    with monkeypatch.context() as newer_release:
        newer_release.setattr("demo.storage.store.FORMAT", 2)
        store.append("ana", "1", {})
    assert problem_of(store.read, "ana", "1") == "store_newer"


def test_a_line_torn_at_any_byte_spoils_no_other(tmp_path):
    store = open_store(tmp_path.as_uri())
    store.append("ana", "1", {"n": 0})
    [file] = tmp_path.glob("*/*.jsonl")
    line = file.read_bytes()
    for cut in range(len(line)):
        file.write_bytes(line + line[:cut])
        assert store.read("ana", "1") == [{"n": 0}]
        store.append("ana", "1", {"n": 1})
        assert store.read("ana", "1", 1) == [{"n": 1}]
        assert file.read_bytes().startswith(line + line[:cut])


def test_expire_leaves_other_files_in_the_folder(tmp_path):
    (tmp_path / "homework").mkdir()
    open_store(tmp_path.as_uri()).expire(0)
    assert (tmp_path / "homework").exists()


@pytest.mark.parametrize("damage", [b"\xff\xfe\xfd\n", b"[1]\n", b'{"format": 1}\n'])
def test_a_damaged_line_keeps_its_place(tmp_path, damage):
    store = open_store(tmp_path.as_uri())
    store.append("ana", "1", {})
    next(tmp_path.glob("*/*.jsonl")).write_bytes(damage)
    assert store.logs("ana") == ["unreadable"]
    store.append("ana", "1", {"n": 1})
    assert (store.logs("ana"), store.read("ana", "1")) == (["1"], [{}, {"n": 1}])


@pytest.mark.parametrize("url", ["sqlite:///{}", "sqlite:///{}/lab.sqlite", "file://{}"])
def test_something_else_in_the_stores_place_is_reported_and_left_alone(tmp_path, url):
    essay = tmp_path / "essay.txt"
    essay.write_text("Not a database. " * 100)
    store = open_store(url.format(essay))
    assert problem_of(store.append, "ana", "1", {}) == "store_failed"
    assert problem_of(store.logs, "ana") == "store_failed"
    assert essay.read_text() == "Not a database. " * 100


@pytest.mark.parametrize("kind", ON_A_SERVER)
def test_a_server_that_stops_or_hangs_is_reported_and_can_come_back(request, kind):
    server = empty_server(request.config, kind)
    with closing(open_store(server.url)) as store:
        store.append("ana", "1", {"n": 0})
        server.stop()
        try:
            assert problem_of(store.append, "ana", "1", {"lost": True}) == "store_failed"
        finally:
            server.start()
        assert store.read("ana", "1") == [{"n": 0}]
        server.process.send_signal(signal.SIGSTOP)
        try:
            assert problem_of(store.read, "ana", "1") == "store_failed"
        finally:
            server.process.send_signal(signal.SIGCONT)
        store.append("ana", "1", {"n": 1})
        server.stop()
        server.start()
        assert store.read("ana", "1") == [{"n": 0}, {"n": 1}]


@pytest.mark.parametrize("kind", ON_A_SERVER)
def test_a_wrong_password_is_reported_but_not_shown(request, kind):
    url = empty_server(request.config, kind).url.replace(PASSWORD, PASSWORD + "%40")
    with closing(open_store(url)) as store:
        assert problem_of(store.logs, "ana") == "store_failed"


@pytest.mark.parametrize(
    "url",
    ["", "lab.db", "sqlite://", "sqlite:///:memory:", "file://here", f"mysql://a:{PASSWORD}@db"],
)
def test_a_wrong_url_is_refused_at_once(url):
    assert problem_of(open_store, url) == "store_url"


@pytest.mark.parametrize("scheme", ["postgres", "rediss"])
@pytest.mark.parametrize("rest", ["a:{}", "a:x@{}@db", "a:1/{}@db", "a:1#{}@db", "[{}", "a..b"])
def test_a_garbled_server_url_is_refused_at_once(scheme, rest):
    assert problem_of(open_store, f"{scheme}://{rest.format(PASSWORD)}") == "store_server_url"


@pytest.mark.parametrize(("module", "extra"), [("psycopg", "postgres"), ("redis", "redis")])
def test_a_missing_extra_says_how_to_install_it(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Problem, match=rf'pip install "\.\[{extra}\]"'):
        open_store(f"{extra}://db")


def test_the_default_is_sqlite():
    assert open_store(default_store()).address.startswith("sqlite:///")


def test_importing_loads_no_backend():
    code = "import sys, demo.storage; assert not {'sqlalchemy', 'redis'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
