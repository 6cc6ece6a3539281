"""The command line: its arguments and exit codes. `commands.py` does the work."""

import argparse
import asyncio
import io
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from demo.environment import drop_stray_variables, load_env_file, tracing_hosts
from demo.texts import LANGUAGES, Problem, say

BAD_INPUT = 2
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"memory-lab: {message}. See {self.prog} --help.\n")


def parser() -> Parser:
    # These two may stand before the command or after it.
    shared = Parser(add_help=False, argument_default=argparse.SUPPRESS)
    shared.add_argument(
        "--strategy", type=Path, action="append", metavar="FILE", help="load your own strategy"
    )
    shared.add_argument(
        "--store", metavar="URL", help="sqlite:///, file:///, postgresql://, redis://"
    )

    lab = Parser(
        prog="memory-lab", description="With no command, serve the page.", parents=[shared]
    )
    lab.add_argument("--port", type=int, help="default: the first free one from 7860")
    lab.add_argument("--classroom", action="store_true", help="share it with the local network")
    lab.add_argument("--lessons", type=Path, metavar="FOLDER", help="also offer its lesson files")
    commands = lab.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, does: str, path: str = "") -> argparse.ArgumentParser:
        one = commands.add_parser(name, help=does, description=does, parents=[shared])
        if path:
            one.add_argument("path", type=Path, metavar=path)
        if path and name not in ("record", "site"):
            one.add_argument("--json", action="store_true", help="print JSON in place of a table")
        return one

    reports = command("reports", "list the reports in a file", "FILE")
    pipeline = command("pipeline", "run each report through the seven steps", "FILE")
    compare = command("compare", "send each line to several memories", "SCRIPT")
    sweep = command("sweep", "count what other settings would have sent", "FILE")
    recall = command("recall", "score memories on a LoCoMo file", "LOCOMO_FILE")
    record = command("record", "run the samples and lessons, and save their recordings", "FOLDER")
    site = command("site", "write the guided path as a static site", "FOLDER")
    site.add_argument(
        "--lessons", type=Path, metavar="FOLDER", default=argparse.SUPPRESS, help="add its lessons"
    )
    code = command("code", "print a chatbot with that memory, in plain LangChain")
    code.add_argument("spec", metavar="SPEC", help="such as window:k=2")
    notebook = command("notebook", "print the assignment's notebook")
    notebook.add_argument("path", type=Path, nargs="?", metavar="REPORTS", help="default: samples")
    notebook.add_argument("--scaffold", action="store_true", help="with gaps and self-checks")
    notebook.add_argument(
        "--memory", choices=("buffer", "window", "summary", "trim"), default="buffer"
    )
    for one in (code, notebook):
        one.add_argument("--language", choices=LANGUAGES, default="en", help="of what it explains")
        one.add_argument("--output", type=Path, metavar="FILE", help="write it there, as UTF-8")
    for one in (reports, pipeline, notebook):
        one.add_argument("--column", metavar="NAME", help="the column that holds the reports")
        one.add_argument("--header", type=int, metavar="ROW", help="a table's header; 0 for none")
        one.add_argument(
            "--split", choices=("none", "paragraphs", "lines"), help="into reports, as plain text"
        )
    pipeline.add_argument("--language", metavar="CODE", help="ISO 639-1; default: detect it")
    for one in (compare, sweep, recall):
        one.add_argument(
            "--memory",
            action="extend",
            nargs="+" if one is recall else 1,
            required=one is not compare,
            metavar="SPEC",
            help="such as window:k=0..10"
            if one is sweep
            else "such as window:k=2; repeat for more",
        )
    for one in (compare, code):
        one.add_argument("--system", metavar="TEXT", help="replaces the system prompt")
    compare.add_argument("--thread", metavar="ID", help="store this thread, or continue it")
    sweep.add_argument("--pane", type=int, metavar="N", help="whose replies to hold fixed, from 1")
    sweep.add_argument("--chat", type=int, metavar="N", help="which of a file's chats, from 1")
    sweep.add_argument("--context", type=int, metavar="N", help="the most tokens in a prompt")
    sweep.add_argument("--prices", default="", metavar="MODEL", help="add what it would bill")
    record.add_argument(
        "--lesson",
        action="append",
        metavar="ID",
        help="also pipeline, sample or a sample conversation",
    )
    record.add_argument("--language", choices=LANGUAGES, help="default: both")
    return lab


def printable(text: str) -> str:
    r"""A file's words must not command the terminal.

    >>> printable("\x1b[2J\x9b\n")
    '\\x1b[2J\\x9b\n'
    """
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def main(argv: list[str] | None = None) -> int:
    options = parser().parse_args(argv, argparse.Namespace(strategy=[], store=None))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write its own code page to a pipe
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    try:
        load_env_file()
        drop_stray_variables()
        if hosts := tracing_hosts():
            print("memory-lab:", say("traced_to", hosts=", ".join(hosts)), file=sys.stderr)
        if options.command == "site":  # or retrieval, in a teacher's lesson, would fetch its model
            os.environ["HF_HUB_OFFLINE"] = "1"
        for path in options.strategy:
            from demo.cli.own_strategies import load_strategy_file

            load_strategy_file(path)
        if options.command is None:
            from demo.ui.app import serve

            serve(options.port, options.classroom, options.store, options.lessons)
            return 0
        from demo.cli import commands

        return asyncio.run(getattr(commands, options.command)(options))
    except Problem as problem:
        print("memory-lab:", *printable(str(problem)).split(), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `memory-lab reports FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
