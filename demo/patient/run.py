"""One report's way through the chain: what each step gave, and the calls that it took."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableLambda

from demo.models.call import Call, Request
from demo.models.model import Model
from demo.models.recordings import Recordings
from demo.patient import chain
from demo.patient.checks import check
from demo.patient.reminders import with_reminders
from demo.reports.reading import Report, check_report
from demo.texts import Notice, Problem, notice

STEPS = [step.__name__ for step in chain.STEPS]
REPLY_LIMITS = {
    "translation": 600,
    "summary": 320,
    "indicators": 1200,
    "plan": 200,
    "recommendation": 200,
}
PARTS_AT_ONCE = 4


@dataclass
class Run:
    report: Report
    chosen_language: str | None = None
    results: dict[str, Any] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    error: Notice | None = None
    failed_step: str | None = None

    @property
    def finished(self) -> bool:
        return len(self.results) == len(STEPS)

    def calls_of(self, step: str) -> list[Call]:
        return [call for call in self.calls if call.purpose == step]

    def flags(self) -> list[Notice]:
        cut = dict.fromkeys(call.purpose for call in self.calls if call.cut and not call.error)
        return [*(notice("check_cut", step=step) for step in cut), *check(self.results)]

    def set_language(self, code: str | None) -> None:
        """Drops only the results that the language decides."""
        was_english = self.results.get("language") == "en"
        self.chosen_language = code
        now = chain.language_of({"chosen_language": code, "report": self.report.text})
        stale = STEPS[1:] if was_english != (now == "en") else ["language", "recommendation"]
        self.results = {step: value for step, value in self.results.items() if step not in stale}

    async def complete(
        self,
        model: Model,
        visitor: str = "",
        recordings: Recordings | None = None,
        after_step: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
    ) -> None:
        """Run the steps that have no result yet. A failure is left in `error`."""
        self.error = self.failed_step = None
        recorded = recordings or Recordings()
        try:
            check_report(self.report.text)
            whole = chain.build_chain(
                lambda make: self._step(make, model, visitor, recorded, after_step)
            )
            inputs = {"row": {"text": self.report.text}, "chosen_language": self.chosen_language}
            await whole.ainvoke(inputs, {"max_concurrency": PARTS_AT_ONCE})
        except Problem as problem:
            self.error, self.failed_step = problem.notice, self.failed_step or "report"
        except asyncio.CancelledError:
            self.error = notice("call_stopped")
            raise

    def _step(
        self,
        make: Callable[[Runnable], Runnable],
        model: Model,
        visitor: str,
        recordings: Recordings,
        after_step: Callable[[], Awaitable[None]],
    ) -> Runnable:
        name = make.__name__
        asking: list[asyncio.Task[Call]] = []

        async def ask(prompt: PromptValue, response_format: Any = None) -> AIMessage:
            json_schema = response_format and response_format["json_schema"]["schema"]
            messages = prompt.to_messages()
            if model.embedded or recordings.embedded:
                messages = with_reminders(name, messages, self.results)
            for call in self.calls_of(name):  # a retry does not pay again for a finished part
                if not call.error and call.messages == messages:
                    return AIMessage(call.reply)
            if self.failed_step:
                raise Problem("call_stopped")
            request = Request(name, messages, REPLY_LIMITS[name], 0, json_schema, visitor)
            asking.append(task := asyncio.create_task(recordings.ask(model, request, self.calls)))
            call = await task
            if call.error:
                raise Problem(call.error.key, **call.error.values)
            return AIMessage(call.reply)

        async def run(inputs: dict[str, Any]) -> Any:
            if name in self.results:
                return self.results[name]
            self.running = self.running | {name}
            try:
                result = await make(RunnableLambda(ask)).ainvoke(inputs)
            except BaseException as error:
                self.failed_step = name
                await asyncio.gather(*asking, return_exceptions=True)  # no call is left unrecorded
                if isinstance(error, OutputParserException):
                    problem = Problem("call_unusable", reason="JSON")
                    self.calls_of(name)[-1].error = problem.notice
                    raise problem from error
                raise
            finally:
                self.running = self.running - {name}
            self.results = self.results | {name: result}
            await after_step()
            return result

        return RunnableLambda(run, name=name)

    def exported(self) -> dict[str, Any]:
        return {
            **{step: self.results.get(step) for step in STEPS},
            "report": self.report.text,
            "row": self.report.row,
            "fields": self.report.fields,
            "checks": [
                {"check": flag.key.removeprefix("check_"), "text": flag.text(), **flag.values}
                for flag in self.flags()
            ],
            "error": self.error.text() if self.error else None,
            "calls": [call.exported() for call in self.calls],
        }
