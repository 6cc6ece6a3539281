"""What each command does. It returns its exit code: 0, or 1 when a model call failed."""

import asyncio
import json
import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from demo.analysis.cost.figures import by_turn
from demo.analysis.cost.prices import Prices, assumptions
from demo.analysis.scoreboard.scorer import Scorer
from demo.analysis.scoreboard.sweep import expand, sweep_lines
from demo.cli import printable
from demo.formats.chats import is_experiment, read_chats
from demo.formats.document import to_document
from demo.formats.importing import from_chat, from_json, read_file
from demo.lab.chat import Chat
from demo.lab.experiment import Experiment
from demo.lab.forecast import fixed_prefixes
from demo.lab.limits import check_length, check_message
from demo.lab.profiles import Profiles
from demo.lab.specs import parse_memory
from demo.models.call import Call, new_id
from demo.models.choice import DEFAULT_HOSTED, model_from_settings
from demo.models.model import Model
from demo.reports.decoding import decode, read_bytes
from demo.reports.limits import MAX_BYTES
from demo.reports.reading import Reading, Report, ReportFile, check_report, read_reports
from demo.settings import read_settings
from demo.storage import open_store
from demo.storage.journal import Journal, as_valid_unicode
from demo.texts import LANGUAGES, Notice, Problem, a_few, say
from memory_strategies import counter_for
from memory_strategies.search.language import detect_language

OWNER = "command line"
# What changes the reading that a remark tells of. The page has a control for each.
FLAG_FOR = {
    "file_one_report": " (--split paragraphs, --split lines)",
    "file_no_header": " (--header {row})",
    "file_header": " (--header 0)",
    "file_titles": " (--header 0)",
    "file_passed_over": " (--column NAME)",
}


async def reports(options: Namespace) -> int:
    found = _sendable(_reports_in(options).reports)
    lines = [
        {"report": report.text, "fields": report.fields, "row": report.row} for report in found
    ]
    _print(lines, options, ["row", "report", "fields"])
    return 0


async def pipeline(options: Namespace) -> int:
    from demo.patient.run import STEPS, Run

    if options.language and not re.fullmatch("[a-z]{2}", options.language):
        raise Problem("command_language", code=options.language)
    found = _reports_in(options).reports
    sendable = _sendable(found)
    model, failed = await _ready_model(), False
    for done, report in enumerate(sendable):
        _tell(f"report {done + 1} of {len(sendable)} (row {report.row})")
        run = Run(report, options.language)
        work, told = asyncio.create_task(run.complete(model)), 0
        try:
            while not work.done():
                await asyncio.wait([work], timeout=0.5)
                for call in run.calls[told:]:
                    _tell(f"  {call.purpose}")
                    told += 1
            work.result()
        finally:  # also on Ctrl-C: what was done is printed
            line = run.exported()
            if options.json:
                _print([line], options, [])
            else:
                line["checks"] = "\n".join(check["text"] for check in line["checks"])
                steps = [{"step": s, "result": line[s]} for s in [*STEPS, "checks"] if line[s]]
                _print(steps, options, ["step", "result"])
        _tell_what_was_dropped(run.calls)
        if run.error:
            failed = True
            _tell(f"row {report.row}, {run.failed_step}: {run.error.text()}")
    too_long = sum(bool(report.text.strip()) for report in found) > len(sendable)
    return 1 if failed else 2 * too_long


async def compare(options: Namespace) -> int:
    data = read_bytes(options.path, MAX_BYTES)
    script = [line.strip() for line in re.split(r"\r\n?|\n", decode(data))]
    script = [line for line in script if line]
    if not script:
        raise Problem("command_no_messages", path=str(options.path))
    for line in script:
        check_message(line)
    specs = [parse_memory(spec).spec for spec in options.memory or []]

    experiment, profiles = await _open_thread(options)
    if options.system is not None:
        experiment.change(system=options.system)
    elif not experiment.turns:
        language = "es" if detect_language("\n".join(script)[:2000]) == "es" else "en"
        experiment.change(system=say("system_prompt", language))
    if specs:
        experiment.set_memories(specs)

    chat = Chat(experiment, await _ready_model(), profiles)
    failed, earlier_updates = False, len(experiment.updates)
    try:
        for done, line in enumerate(script):
            _tell(f"turn {done + 1} of {len(script)}")
            await chat.send(line)
            for answer in experiment.turns[-1].answers:
                failed |= bool(answer.error)
                if told := answer.error or answer.warning:
                    _tell(f"  {answer.memory}: {told.text()}")
        await chat.settle()
    finally:
        await experiment.sync()
        if options.json:
            print(json.dumps(to_document(experiment), ensure_ascii=False))
        else:
            _print_turns(experiment, options)
    for update in experiment.updates[earlier_updates:]:
        _tell_what_was_dropped(update.calls)
    troubles = [update.error for update in experiment.updates[earlier_updates:]]
    for trouble in filter(None, [*troubles, experiment.journal.trouble]):
        failed = True
        _tell(trouble.text())
    return int(failed)


async def sweep(options: Namespace) -> int:
    settings = [strategy for spec in options.memory for strategy in expand(spec)]
    experiment = _experiment_in(options)
    panes = experiment.panes
    if not experiment.turns:
        raise Problem("command_no_turns")
    if options.pane is not None and not 1 <= options.pane <= len(panes):
        raise Problem("command_no_pane", count=len(panes))
    if options.context is not None:
        if not 1 <= options.context <= 10**9:
            raise Problem("command_context", given=options.context)
        experiment.change(context_limit=options.context)
    if options.prices:
        experiment.change(priced_as=options.prices)
    held = experiment.panes[options.pane - 1] if options.pane else None
    lines = sweep_lines(Scorer(experiment, held), settings, options.prices)
    if experiment.lacks_tool_definitions:
        _tell(say("tools_not_defined", "en"))
    if options.prices:
        _tell(assumptions(Prices(options.prices), "en"))
    _print(lines, options, list(lines[0]))
    return 0


async def recall(options: Namespace) -> int:
    from demo.analysis.recall import recall as score

    strategies = [parse_memory(spec) for spec in options.memory]
    lines = []
    for line in score(options.path, strategies):
        _tell(f"scored {line['memory']}")
        lines.append(line)
    _print(lines, options, list(lines[0]))
    return 0


async def record(options: Namespace) -> int:
    from demo.lessons import example, lessons, recorder, sample_conversations

    guided = [recorder.PIPELINE, example.NAME, *sample_conversations.all_samples(with_tools=True)]
    names = options.lesson or [*guided, *lessons.all_lessons()]
    names = [name if name in guided else lessons.lesson(name).id for name in names]
    languages = [options.language] if options.language else list(LANGUAGES)
    model = await _ready_model()
    options.path.mkdir(parents=True, exist_ok=True)
    async for news in recorder.record(options.path, model, names, languages):
        if isinstance(news, Notice):
            _tell(news.text())
            return 1
        _tell(news)
    return 0


async def site(options: Namespace) -> int:
    from demo.lessons import files, lessons
    from demo.ui.site.folder import write_site

    folder = options.lessons or read_settings().lessons
    offered = files.in_folder(folder, taken=list(lessons.all_lessons())) if folder else {}
    await write_site(options.path, offered, _tell)
    page = (options.path / "index.html").resolve()
    print(say("site_written", page=page, folder=shlex.quote(str(options.path))))
    return 0


async def code(options: Namespace) -> int:
    from demo.formats.code.chatbot import chatbot

    experiment, usual = Experiment(), say("system_prompt", options.language)
    check_length(system := usual if options.system is None else options.system)
    experiment.change(system=as_valid_unicode(system))
    model = read_settings().model or DEFAULT_HOSTED
    _write(chatbot(experiment, parse_memory(options.spec), model, options.language), options.output)
    return 0


async def notebook(options: Namespace) -> int:
    from demo.formats.code.assignment import Reports, assignment
    from demo.patient.samples import samples

    found = Reports([report.text for report in samples().reports])
    if options.path:
        if options.output and options.output.resolve() == options.path.resolve():
            raise Problem("command_same_file", path=str(options.path))
        file, data = _reports_in(options), read_bytes(options.path, MAX_BYTES)
        texts = [report.text for report in _sendable(file.reports)]
        found = Reports.of_file(options.path.name, data, file.reading.column, texts)
    written = assignment(found, options.language, options.scaffold, options.memory)
    _write(f"{written}\n", options.output)
    return 0


async def _open_thread(options: Namespace) -> tuple[Experiment, Profiles]:
    if options.thread is None and not options.store:
        return Experiment(), Profiles()
    store = open_store(options.store or read_settings().store)
    thread = options.thread
    if thread is None:
        _tell(f"stored as --thread {(thread := new_id())}")
    journals = Journal(store, OWNER, f"thread:{thread}"), Journal(store, OWNER, "profiles")
    for journal in journals:
        await journal.sync()
        if journal.trouble:
            raise Problem(journal.trouble.key, **journal.trouble.values)
    experiment = Experiment(journals[0])
    if damaged := experiment.state.damaged:
        _tell(say("damaged_thread", entries=", ".join(map(str, damaged))))
    return experiment, Profiles(journals[1])


async def _ready_model() -> Model:
    model, shown = model_from_settings(), ""
    model.fixed_prefixes = {"": fixed_prefixes}
    model.pause.announce = lambda waiting: _tell(f"  {waiting.text()}")
    if model.status.preparing:  # what is slow to load can do so while the model does
        await asyncio.to_thread(import_module, "langchain_openai")
        await asyncio.to_thread(detect_language, "")
    while model.status.preparing:
        status = model.status
        line = f"{model.name}: {status.stage}"
        if status.share:
            line += f" {int(status.share * 10) * 10}%"
        if line != shown:
            _tell(shown := line)
        await asyncio.sleep(0.1)
    await model.ready()
    return model


def _reports_in(options: Namespace) -> ReportFile:
    file = read_reports(options.path, Reading(options.column, options.header, options.split))
    if file.tied:
        raise Problem("command_tie", columns=a_few(file.tied))
    for remark in file.remarks:
        _tell(remark.text() + FLAG_FOR.get(remark.key, "").format(**remark.values))
    return file


def _sendable(reports: list[Report]) -> list[Report]:
    """A report that is empty or too long is named and skipped."""
    sendable = []
    for report in reports:
        try:
            check_report(report.text)
            sendable.append(report)
        except Problem as problem:
            _tell(f"row {report.row}: {problem}")
    if not sendable:
        raise Problem("command_no_reports")
    return sendable


def _experiment_in(options: Namespace) -> Experiment:
    if is_experiment(data := read_file(options.path)):
        return from_json(data)
    found = read_chats(data)
    chosen = 1 if options.chat is None and len(found) == 1 else options.chat or 0
    if not 1 <= chosen <= len(found):
        titles = a_few([f"{n}: {chat.title}" for n, chat in enumerate(found, 1)])
        raise Problem("command_which_chat", count=len(found), titles=titles)
    for remark in [found[chosen - 1].understood, *found[chosen - 1].remarks]:
        _tell(remark.text())
    return from_chat(found[chosen - 1], counter_for("any other"))


def _write(text: str, path: Path | None) -> None:
    """PowerShell's `>` would save it as UTF-16, which neither Python nor Jupyter opens."""
    if path is None:
        print(text, end="")
        return
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Problem("command_unwritable", path=str(path), reason=error.strerror) from None


def _print_turns(experiment: Experiment, options: Namespace) -> None:
    lines: list[dict[str, Any]] = []
    for pane in experiment.panes:
        for row in by_turn(experiment, pane):
            turn = experiment.turns[row.turn - 1]
            answer = pane.answers[turn.turn]
            said = answer.error.text() if answer.error else answer.call and answer.call.reply
            prompt = f"{row.prompt} (estimate)" if row.estimated else row.prompt
            lines.append(vars(row) | {"user": turn.question, "answer": said, "prompt": prompt})
    lines.sort(key=lambda line: line["turn"])
    _print(lines, options, ["turn", "user", "memory", "answer", "prompt", "total"])


def _print(lines: Iterable[dict[str, Any]], options: Namespace, columns: list[str]) -> None:
    if options.json:
        for line in lines:  # some programs take these for line ends, or for commands
            text = json.dumps(line, ensure_ascii=False)
            print(re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: json.dumps(found[0])[1:-1], text))
        return
    table = Table(*(Column(column, overflow="fold") for column in columns))
    for line in lines:
        table.add_row(*(Text(_shown(line[column])) for column in columns))
    Console().print(table)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{_shown(key)}: {_shown(inner)}" for key, inner in value.items())
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return "" if value is None else printable(str(value))


def _tell_what_was_dropped(calls: list[Call]) -> None:
    for call in calls:
        if call.drop_warning:
            _tell(f"  {call.purpose}: {call.drop_warning.text()}")


def _tell(progress: str) -> None:
    print(printable(progress), file=sys.stderr)
