"""Cutting a text into an embedding model's tokens, with little memory.

The `tokenizers` library takes 300 MB to index a multilingual vocabulary of 250,000 pieces. Here
they lie in a sorted array, and for each text the library is given only the pieces that are in it.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram

MAX_TOKENS = 256


def load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """A function from a text to its token ids, with the marks that open and close it."""
    spec = json.loads(path.read_text(encoding="utf-8"))
    if spec["model"].get("type") == "Unigram":
        return LargeVocabulary(spec).ids
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return lambda text: tokenizer.encode(text).ids


class LargeVocabulary:
    def __init__(self, spec: dict) -> None:
        vocabulary = spec["model"]["vocab"]
        self.pieces = np.array([piece for piece, _ in vocabulary])
        self.scores = np.array([score for _, score in vocabulary])
        self.order = np.argsort(self.pieces)
        self.longest = max(len(piece) for piece, _ in vocabulary)
        # What an unknown character costs is worked out from the rarest piece.
        self.always = [spec["model"]["unk_id"], int(self.scores.argmin())]

        few = spec["model"] | {"vocab": vocabulary[: self.always[0] + 1]}
        self.rules = Tokenizer.from_str(json.dumps(spec | {"model": few, "padding": None}))
        self.opening, self.closing = self.rules.encode("").ids

    def ids(self, text: str) -> list[int]:
        text = self.rules.normalizer.normalize_str(text[: MAX_TOKENS * self.longest])
        words = [word for word, _ in self.rules.pre_tokenizer.pre_tokenize_str(text)][:MAX_TOKENS]
        known = list(dict.fromkeys([*self.always, *self._pieces_in(words)]))
        model = Unigram([(str(self.pieces[n]), self.scores[n]) for n in known], unk_id=0)
        ids = [known[token.id] for word in words for token in model.tokenize(word)]
        return [self.opening, *ids[: MAX_TOKENS - 2], self.closing]

    def _pieces_in(self, words: list[str]) -> list[int]:
        runs = {
            word[start : start + length]
            for word in words
            for start in range(len(word))
            for length in range(1, self.longest + 1)
        }
        wanted = np.array(list(runs), dtype=self.pieces.dtype)
        places = np.searchsorted(self.pieces, wanted, sorter=self.order)
        nearest = self.order[places % len(self.order)]
        return nearest[self.pieces[nearest] == wanted].tolist()
