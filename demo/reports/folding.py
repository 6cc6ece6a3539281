"""Text without its case and accents, so that two spellings of a word compare as equal."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.replace("²", " ²").replace("³", " ³")).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
