"""Making a memory's own calls with a LangChain model."""

import json
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig

from memory_strategies.adapters.refusals import SCHEMA, refuses
from memory_strategies.messages import tool_calls
from memory_strategies.strategy import Job

UNSEEN: RunnableConfig = {"tags": ["nostream"]}  # or a graph would stream a summary to the user


class JobRunner:
    def __init__(self, llm: Runnable) -> None:
        self.llm = llm
        # with_structured_output would drop whatever was set with llm.bind(...).
        bound = isinstance(llm, RunnableBinding) and llm.kwargs
        self.takes_schemas = hasattr(llm, "with_structured_output") and not bound

    def reply_to(self, job: Job) -> BaseMessage:
        if not (job.json_schema and self.takes_schemas):
            return self._plain(job)
        try:
            return self._held_to_schema(job)
        except Exception as error:
            is_unknown = isinstance(error, NotImplementedError)
            if not (is_unknown or getattr(error, "status_code", None) in (400, 422)):
                raise
            # Any other refusal is of this one request, and the next may have its schema.
            if is_unknown or refuses(error, SCHEMA):
                self.takes_schemas = False
        return self._plain(job)

    def _plain(self, job: Job) -> BaseMessage:
        reply = self.llm.invoke(job.messages, UNSEEN)
        return AIMessage(reply) if isinstance(reply, str) else reply

    def _held_to_schema(self, job: Job) -> BaseMessage:
        llm: Any = self.llm
        schema = {"title": job.purpose, **(job.json_schema or {})}
        held = llm.with_structured_output(schema, include_raw=True)
        if isinstance(llm, RunnableBinding):
            held = held.with_config(llm.config)
        reply = held.invoke(job.messages, UNSEEN)["raw"]
        calls = tool_calls(reply)  # some models take a schema as a tool, and answer by calling it
        return AIMessage(json.dumps(calls[0]["args"])) if calls else reply


def answer_in(reply: BaseMessage) -> str:
    """Some servers leave a model's thinking in its reply, where it would pass for the summary.

    >>> answer_in(AIMessage("<think>Who is she?</think>She is Ana."))
    'She is Ana.'
    >>> answer_in(AIMessage("<think>Who is"))
    ''
    """
    return reply.text.rpartition("</think>")[2].partition("<think>")[0]
