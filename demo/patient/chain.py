"""The exercise, answered: seven steps in LCEL, in sequence and with one branch.

    1 report ─┬─ 2 translation ─ 3 summary ─ 4 indicators ─ 5 plan ─┬─ 7 recommendation
              └─ 6 language ────────────────────────────────────────┘

Each step takes a dict of the results so far. `llm` is any chat model.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from langchain_core.output_parsers import PydanticOutputParser, StrOutputParser
from langchain_core.runnables import Runnable, RunnableBranch, RunnableLambda, RunnablePassthrough
from langchain_text_splitters import RecursiveCharacterTextSplitter

from demo.patient.prompts import CAUTION, EXTRACT, PLAN, RECOMMEND, SUMMARISE, TRANSLATE, Indicators
from memory_strategies.search.language import detect_language, language_name

Results = dict[str, Any]
assign = RunnablePassthrough.assign


def report(llm: Runnable) -> Runnable:
    return RunnableLambda(lambda results: results["row"]["text"])


def translation(llm: Runnable) -> Runnable:
    translate = TRANSLATE | llm | StrOutputParser()
    return RunnableBranch(
        (lambda results: language_of(results) == "en", itemgetter("report")),
        itemgetter("report") | split(characters=700) | translate.map() | join,
    )


def summary(llm: Runnable) -> Runnable:
    summarise = assign(words=summary_length) | SUMMARISE | llm | StrOutputParser()
    return itemgetter("translation") | split(characters=3000) | summarise.map() | join


def indicators(llm: Runnable) -> Runnable:
    schema = {"name": "indicators", "schema": Indicators.model_json_schema(), "strict": True}
    as_json = llm.bind(response_format={"type": "json_schema", "json_schema": schema})
    validate = PydanticOutputParser(pydantic_object=Indicators)
    return EXTRACT | as_json | validate | Indicators.model_dump


def plan(llm: Runnable) -> Runnable:
    inputs = assign(
        indicator_lines=lambda results: as_lines(results["indicators"]) or results["summary"],
        caution=lambda results: CAUTION if results["indicators"]["allergies"] else "",
    )
    return inputs | PLAN | llm | StrOutputParser()


def language(llm: Runnable) -> Runnable:
    return RunnableLambda(language_of)  # a local detector: no model call


def recommendation(llm: Runnable) -> Runnable:
    return assign(language_name=name_the_language) | RECOMMEND | llm | StrOutputParser()


STEPS = [report, translation, summary, indicators, plan, language, recommendation]


def build_chain(step: Callable[[Callable[[Runnable], Runnable]], Runnable]) -> Runnable:
    """`step` hands each step its model: `lambda make: make(llm)` is all that it takes."""
    clinical = (
        assign(translation=step(translation))
        | assign(summary=step(summary))
        | assign(indicators=step(indicators))
        | assign(plan=step(plan))
    )
    return (
        assign(report=step(report))
        | {"clinical": clinical, "language": step(language)}  # a dict runs its branches together
        | RunnableLambda(lambda both: {**both["clinical"], "language": both["language"]})
        | assign(recommendation=step(recommendation))
    )


def language_of(results: Results) -> str | None:
    return results.get("chosen_language") or detect_language(results["report"])


def name_the_language(results: Results) -> str:
    if results["language"]:
        return language_name(results["language"])
    return f'the language of the words "{results["report"][:100]}"'


def split(characters: int) -> Runnable:
    """A small model skips sentences in a long text, so it gets the text in parts."""
    splitter = RecursiveCharacterTextSplitter(
        separators=["\n\n", "\n", ". ", "; ", " ", ""],
        keep_separator="end",
        chunk_size=characters,
        chunk_overlap=0,
    )
    return RunnableLambda(lambda text: [{"text": part} for part in splitter.split_text(text)])


def join(parts: list[str]) -> str:
    return "\n".join(parts)


def summary_length(part: Results) -> int:
    words = len(part["text"].split())
    return min(words, max(words // 3, 45), 90)  # given more words, a model invents facts


def as_lines(found: Results) -> str:
    return "\n".join(
        f"{name}: {', '.join(value) if isinstance(value, list) else value}"
        for name, value in found.items()
        if value
    )
