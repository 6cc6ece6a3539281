"""Telling a text's language, locally. A small model told "use the same language" often does not."""

from functools import cache, lru_cache
from typing import Any

NAMES = {
    "es": "Spanish", "en": "English", "pt": "Portuguese", "fr": "French", "it": "Italian",
    "de": "German", "ca": "Catalan", "nl": "Dutch", "ro": "Romanian", "pl": "Polish",
    "tr": "Turkish", "ru": "Russian", "ar": "Arabic", "zh": "Chinese", "ja": "Japanese",
}  # fmt: skip
BEYOND_DOUBT = 0.95


@lru_cache(maxsize=256)
def detect_language(text: str, least_chance: float = 0) -> str | None:
    """The ISO 639-1 code, or None when the text is too short to tell.

    >>> detect_language("Dolor de cabeza severo y mareos"), detect_language("Tos")
    ('es', None)
    """
    ranking = _identifier().rank(text.lower())
    code, chance = ranking[0]
    if chance >= BEYOND_DOUBT and len(code) == 2:
        return str(code)
    # A few words can look like Latin or Galician, so with less evidence only common ones compete.
    (code, best), (_, second), *_ = [(code, chance) for code, chance in ranking if code in NAMES]
    lead_needed = 1.4 if len(text.split()) >= 3 else 5
    return str(code) if best >= max(lead_needed * second, least_chance) else None


def language_name(code: str) -> str:
    return NAMES.get(code, f'the language whose ISO 639-1 code is "{code}"')


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
