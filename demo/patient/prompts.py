"""The pipeline's prompts, and the schema of the indicators.

A small model follows an instruction best when it comes after the text, in the same message, with a
length limit. The text goes in as a variable, so braces in a report are only text.
"""

from typing import Annotated

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def tidy(items: list[str]) -> list[str]:
    """A small model repeats itself, and writes "none" where it should write nothing."""
    return [item for item in dict.fromkeys(items) if item.lower() not in ("", "none")]


def without_denials(items: list[str]) -> list[str]:
    """A symptom may be "no appetite", but "no medicines" is no medicine and no allergy."""
    return [item for item in items if not item.lower().startswith("no ")]


# A small model can repeat an item without end. With `maxItems`, the server closes the list.
MOST_ITEMS = 30
BOUNDED = Field(json_schema_extra={"maxItems": MOST_ITEMS})
Items = Annotated[list[str], BOUNDED, AfterValidator(tidy)]
Substances = Annotated[Items, AfterValidator(without_denials)]


class Indicators(BaseModel):
    """Key indicators of a health report."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    symptoms: Items
    conditions: Items
    duration: str | None
    medication: Substances
    allergies: Substances


TRANSLATE = ChatPromptTemplate.from_template(
    "{text}\n\n"
    "Translate the text above into English. Keep every number. Write only the translation."
)

SUMMARISE = ChatPromptTemplate.from_template(
    "Text: {text}\n\n"
    "Summarise the text in at most {words} words, keeping all of its facts and adding none. "
    "Write only the summary."
)

# Two worked examples teach the form, and that a list may stay empty, better than any description.
# Here the instruction can come first, where it is read once for all reports. The model copies the
# examples' spacing too, and JSON without spaces has a fifth fewer tokens. With no example the
# model invents findings. On a long note it may copy from these, which the checks flag.
EXTRACT = ChatPromptTemplate(
    [
        SystemMessage(
            "Extract the key indicators of each text as JSON, in the text's own words. "
            "Keep every finding and add none."
        ),
        HumanMessage(
            "Text: Man with asthma, allergic to latex. Swollen left toe and chills, no pain. "
            "Gout diagnosed and treated with colchicine 1 mg."
        ),
        AIMessage(
            '{"symptoms":["swollen left toe","chills"],"conditions":["asthma","gout"],'
            '"duration":null,"medication":["colchicine 1 mg"],"allergies":["latex"]}'
        ),
        HumanMessage("Text: Patient has not improved after 5 days of care. No rash, no allergies."),
        AIMessage(
            '{"symptoms":["not improved after care"],"conditions":[],"duration":"5 days",'
            '"medication":[],"allergies":[]}'
        ),
        ("user", "Text: {summary}"),
    ]
)

PLAN = ChatPromptTemplate.from_template(
    "Patient indicators:\n{indicator_lines}\n\n"
    "For a teaching exercise, propose a treatment plan for this patient: three short numbered "
    "steps, at most 50 words in all. {caution}Write only the steps, in plain text."
)
CAUTION = "Use no medicine that the patient is allergic to. "

RECOMMEND = ChatPromptTemplate.from_template(
    "Summary: {summary}\n\nTreatment plan:\n{plan}\n\n"
    "Write a follow-up recommendation for this patient in {language_name}, in at most 40 words. "
    "Write only the recommendation, in {language_name}."
)
