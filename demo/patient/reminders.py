"""Sentences that the embedded model needs at the end of two prompts. A hosted model gets none.

They are no part of the exercise. Each is added only when the text calls for it: asked about
allergies that a text does not mention, a small model invents some.
"""

import re
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from demo.patient.allergies import allergens

ALLERGY = re.compile(r"allerg|hypersensitiv|intoleran", re.I)
MEDICINE = re.compile(r"medication|treatment with|\d ?(mg|mcg|µg|g|ml|IU)\b(?!/d?l)", re.I)
# In a long summary the worked examples are not enough, and the fields have to be spelled out. In a
# short one, spelling them out makes the model drop whatever fits no definition.
LONG_SUMMARY_WORDS = 50


def with_reminders(
    step: str, prompt: list[BaseMessage], results: dict[str, Any]
) -> list[BaseMessage]:
    *start, last = prompt
    if step == "summary":
        text, closing, _ = last.text.rpartition("Write only the summary.")
        return [*start, HumanMessage(text + _for_the_summary(text) + closing)]
    if step == "indicators":
        return [*start, HumanMessage(last.text + _for_the_indicators(results))]
    return prompt


def _for_the_summary(text: str) -> str:
    reminders = {
        "Include what it says about allergies. ": ALLERGY.search(text),
        # Asked for doses, it makes up those that the text lacks. Asked to include the medicines as
        # well, it tacks them on to the allergies in one list.
        "Copy the medicines that the patient takes as they are written. ": MEDICINE.search(text),
    }
    return "".join(reminder for reminder, needed in reminders.items() if needed)


def _for_the_indicators(results: dict[str, Any]) -> str:
    if len(results["summary"].split()) <= LONG_SUMMARY_WORDS:
        return ""
    definitions = (
        " Conditions are all the diseases and lesions that this text names. Duration is a length "
        "of time in this text, or null. "
    )
    if allergens(results["summary"]) or allergens(results["translation"]):
        return definitions + "List every allergen that it names under allergies."
    return definitions + "Allergies stay empty unless this text says allergic or allergy."
