"""A text's words, as a search compares them."""

import re
import unicodedata

# Letters whose words no space marks off: Thai and Lao, Burmese, Khmer, Japanese and Chinese, and
# Korean, which joins its particles to them.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\u1100-\u11ff\uac00-\ud7af"


def plain_words(text: str) -> list[str]:
    """Each unspaced letter counts as a word.

    >>> plain_words("¡LÁTEX, látex (.*)!"), plain_words("我叫Ana。")
    (['latex', 'latex'], ['我', '叫', 'ana'])
    """
    spaced = re.sub(f"[{UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text.casefold()))
    return re.findall(r"\w+", unaccented(spaced))


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
