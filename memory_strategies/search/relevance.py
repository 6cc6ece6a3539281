"""How relevant each piece of a chat is to a question: by its words, its meaning and its neighbours.

Words find names, drugs and numbers. Meaning finds "painkiller" in "ibuprofen". Neighbours find
"yes, since Monday", which says nothing without the exchange before it. Words and meaning weigh the
same. It is kept this simple because centring the vectors, searching again from the best hits,
favouring first mentions and matching word vectors each add less than a point of recall.
"""

import math
from collections import Counter
from functools import lru_cache
from itertools import pairwise

import numpy as np
import snowballstemmer
from numpy.typing import ArrayLike

from memory_strategies.search.vectors import similarities
from memory_strategies.search.words import plain_words

# BM25's usual constants: how soon repeats stop counting, and how much a text's length counts.
K1, B = 1.2, 0.75
PREFIX = 4  # letters; joins "alergia" and "alérgica", whose stems differ
SHARE = 0.6  # a piece passes this much of its score to its neighbour, and so on outwards
OWN = 0.4  # the weight of a text's own meaning, which tells a piece's two sides apart
REACH = 8  # pieces; farther away than this, the share is too small to matter

FILLER = """
    a about an and are as at be been by did do does for from had has have he her him his how i in
    is it its me my of on or s she t that the their them they this to was we were what when where
    which who why with would you your
    al como con cual cuales cuando de del donde el ella en es esta este fue ha la las le lo los mi
    mis para por que quien se su sus te tu un una y yo
"""
STOP_WORDS = frozenset(FILLER.split())


def relevance(
    question: str, pieces: list[list[str]], thread_id: str, by_meaning: bool = True
) -> list[float]:
    """A score for each text of each piece: that of its piece, and a little for its own meaning."""
    texts = [text for piece in pieces for text in piece]
    if not texts or not question.strip():
        return [0.0] * len(texts)
    lengths = [len(piece) for piece in pieces]
    words = bm25(question, tuple(" ".join(piece) for piece in pieces))
    own = similarities(question, texts, thread_id) if by_meaning else [0.0] * len(texts)
    meaning = np.maximum.reduceat(own, np.cumsum([0, *lengths[:-1]]))  # of its closest text
    of_piece = with_neighbours(standardised(standardised(words) + standardised(meaning)))
    return (np.repeat(of_piece, lengths) + OWN * standardised(own)).tolist()


@lru_cache(maxsize=32)  # a slider asks the same at every budget
def bm25(question: str, texts: tuple[str, ...]) -> list[float]:
    """A text scores for each term it shares with the question, and more for a rare one.

    >>> [score > 0 for score in bm25("¿Que alergias tiene?", ("Es alérgica", "Vive en Cali"))]
    [True, False]
    """
    counts = [terms(text) for text in texts]
    lengths = [count.total() for count in counts]
    usual_length = sum(lengths) / len(lengths)
    places: dict[str, dict[int, int]] = {term: {} for term in terms(question)}
    for place, count in enumerate(counts):
        for term in places.keys() & count.keys():
            places[term][place] = count[term]
    scores = [0.0] * len(texts)
    for found in places.values():
        rarity = math.log(1 + (len(texts) - len(found) + 0.5) / (len(found) + 0.5))
        for place, times in found.items():
            damping = K1 * (1 - B + B * lengths[place] / usual_length)
            scores[place] += rarity * times * (K1 + 1) / (times + damping)
    return scores


@lru_cache(maxsize=8192)
def terms(text: str) -> Counter[str]:
    """Each word as an English stem, a Spanish stem and a prefix, so no language is guessed.

    Each two words in a row count too, which favours a text that has the question's own phrase.

    >>> list(terms("los Médicos de guardia"))
    ['en:medico', 'es:medic', 'medi-', 'en:guardia', 'es:guardi', 'guar-', 'medi- guar-']
    """
    found: Counter[str] = Counter()
    prefixes = []
    for word in plain_words(text):
        if word not in STOP_WORDS:
            english, spanish = stem(word, "english"), stem(word, "spanish")
            prefixes.append(f"{english[:PREFIX]}-")
            found.update([f"en:{english}", f"es:{spanish}", prefixes[-1]])
    found.update(map(" ".join, pairwise(prefixes)))
    return found


@lru_cache(maxsize=65_536)
def stem(word: str, language: str) -> str:
    """A stemmer holds the word that it is working on, so threads cannot share one."""
    return str(snowballstemmer.stemmer(language).stemWord(word))


def standardised(scores: ArrayLike) -> np.ndarray:
    """In standard deviations from the mean, so that scores of different kinds can be added.

    >>> standardised([10, 30]).tolist()
    [-1.0, 1.0]
    """
    values = np.asarray(scores, dtype=float)
    spread = values.std()
    return (values - values.mean()) / spread if spread > 1e-6 else np.zeros_like(values)


def with_neighbours(scores: np.ndarray) -> np.ndarray:
    """Each score, plus the largest share that reaches it from a piece nearby.

    >>> with_neighbours(np.array([0.0, 1.0, 0.0, 0.0])).tolist()
    [0.6, 1.0, 0.6, 0.36]
    """
    best = np.zeros_like(scores)
    for distance in range(1, REACH + 1):
        shares = scores * SHARE**distance
        best[distance:] = np.maximum(best[distance:], shares[:-distance])
        best[:-distance] = np.maximum(best[:-distance], shares[distance:])
    return scores + best
