"""What a very large upload costs the lab, and how long it keeps other visitors waiting.

Run it on Linux with `python -m benchmarks.uploads [FILE...]`. Chromium gives each file to a lab
that has just started. The lab may take only CAP times the file's size in further memory.
"""

import json
import resource
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import Page, sync_playwright

from tests.browser import NO_MODEL, Lab, go_to, launch_chromium

CAP = 10
SPARE_BYTES = 200_000_000  # for the stacks of new threads, which count before they are used
REPLY = "Tome paracetamol cada ocho horas y vuelva si la fiebre continúa. 🙂 " * 8


def write_reports(path: Path) -> Path:
    """Just past the page's limit."""
    path.write_text("Informe\n" + "Tos y fiebre\n" * 808_000, encoding="utf-8")
    return path


def write_chats(path: Path, escaped: bool) -> Path:
    """In ChatGPT's form. Unless it is escaped, an emoji makes Python's text four times as large."""
    nodes = {}
    for number in range(40):
        role, text = ("assistant", REPLY) if number % 2 else ("user", f"¿Y el día {number}?")
        message = {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}}
        nodes[str(number)] = {"parent": str(number - 1) if number else None, "message": message}
    chat = json.dumps({"mapping": nodes, "current_node": "39"}, ensure_ascii=escaped).encode()
    path.write_bytes(b"[" + b",".join([chat] * (99_000_000 // (len(chat) + 1))) + b"]")
    return path


def upload(page: Page, path: Path) -> str:
    """Give the page a file, and return what it then says."""
    is_chat = path.suffix.startswith(".json")
    action = "upload_chat" if is_chat else "upload_reports"
    page.locator(f'[data-action="{action}"]').set_input_files(path)
    done = '#warnings p, [data-action="choose_chat"], [data-action="choose_column"]'
    said = page.locator(done).first
    said.wait_for(timeout=120_000)
    return said.inner_text()[:60] if page.locator("#warnings p").count() else "Read"


def measure(page: Page, lab: Lab, path: Path) -> None:
    size, process = path.stat().st_size, psutil.Process(lab.process.pid)
    page.goto(lab.url)
    go_to(page, "Experiment" if path.suffix.startswith(".json") else "Patient")
    while process.cpu_percent(5) > 30:  # it is still warming up
        pass
    before = process.memory_info()
    cap = before.data + int(CAP * size) + SPARE_BYTES
    process.rlimit(resource.RLIMIT_DATA, (cap, cap))
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # the peak starts again from here

    waits, done = [0.0], threading.Event()

    def be_another_visitor() -> None:
        with httpx.Client(trust_env=False, timeout=120) as client:
            while not done.wait(0.02):
                waits.append(client.get(f"{lab.url}/robots.txt").elapsed.total_seconds())

    (visitor := threading.Thread(target=be_another_visitor, daemon=True)).start()
    start = time.perf_counter()
    said = upload(page, path)
    seconds = time.perf_counter() - start
    done.set()
    visitor.join()
    status = Path(f"/proc/{process.pid}/status").read_text()
    more = max(int(status.partition("VmHWM:")[2].split()[0]) * 1024 - before.rss, 0)
    memory = f"{more / 1e6:.0f} MB, {more / size:.1f} times the file"
    print(f"| {path.name}, {size / 1e6:.1f} MB | {seconds:.1f} s | {memory} ", end="")
    print(f"| {max(waits):.2f} s | {said} |", flush=True)


def main() -> None:
    print("| File | Time | Further memory | Longest stall | Outcome |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        paths = [Path(name) for name in sys.argv[1:]] or [
            write_reports(Path(folder, "reports.csv")),
            write_chats(Path(folder, "escaped.json"), escaped=True),
            write_chats(Path(folder, "unescaped.json"), escaped=False),
        ]
        for path in paths:
            lab = Lab(folder, "--store", "sqlite:///lab.db", **NO_MODEL)
            try:
                measure(launch_chromium(playwright).new_page(locale="en-GB"), lab, path)
            finally:
                lab.kill()


if __name__ == "__main__":
    main()
