"""A text's words, as a search compares them."""

import re
import unicodedata


def plain_words(text: str) -> list[str]:
    """
    >>> plain_words("¡LÁTEX, látex (.*)!")
    ['latex', 'latex']
    """
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"\w+", unaccented)
