"""A sentence-transformers MiniLM, run with NumPy from its publisher's own files.

It is a small BERT: look each token up, let the tokens attend to one another a few times, and
average them. That needs no PyTorch. Left out: training, padding and other architectures.
"""

import json
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings
from safetensors import safe_open

from memory_strategies.search.word_pieces import load_tokenizer

WORDS = "embeddings.word_embeddings.weight"
BATCH = 16


class MiniLM(Embeddings):
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.token_ids = load_tokenizer(folder / "tokenizer.json")
        self.path = folder / "model.safetensors"
        # The table of words is most of the file and little of it is used, so it stays on disk.
        with safe_open(self.path, framework="numpy") as file:
            self.weights = {name: file.get_tensor(name) for name in set(file.keys()) - {WORDS}}

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        return [vector.tolist() for batch in batches for vector in self._embed(batch)]

    def _embed(self, texts: list[str]) -> list[np.ndarray]:
        # The texts lie end to end, a row a token. Only attention must know where each one ends.
        tokens = [self.token_ids(text) for text in texts]
        ends = np.cumsum([len(ids) for ids in tokens])[:-1]
        positions = [place for ids in tokens for place in range(len(ids))]
        with safe_open(self.path, framework="numpy") as file:
            words = file.get_slice(WORDS)
            x = np.concatenate([words[token : token + 1] for ids in tokens for token in ids])
        x += self.weights["embeddings.position_embeddings.weight"][positions]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normalise(x, "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            x = self._layer(x, ends, f"encoder.layer.{number}")
        means = [rows.mean(axis=0) for rows in np.split(x, ends)]
        return [mean / np.linalg.norm(mean) for mean in means]

    def _layer(self, x: np.ndarray, ends: np.ndarray, layer: str) -> np.ndarray:
        queries, keys, values = (
            np.split(self._linear(x, f"{layer}.attention.self.{part}"), ends)
            for part in ("query", "key", "value")
        )
        attended = np.concatenate(list(map(self._attend, queries, keys, values)))
        x = x + self._linear(attended, f"{layer}.attention.output.dense")
        x = self._normalise(x, f"{layer}.attention.output")
        wide = self._linear(x, f"{layer}.intermediate.dense")
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
        return self._normalise(x + self._linear(wide, f"{layer}.output.dense"), f"{layer}.output")

    def _attend(self, *query_key_value: np.ndarray) -> np.ndarray:
        heads, length = self.config["num_attention_heads"], len(query_key_value[0])
        query, key, value = (x.reshape(length, heads, -1).swapaxes(0, 1) for x in query_key_value)
        match = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        attention = np.exp(match - match.max(axis=-1, keepdims=True))
        attention /= attention.sum(axis=-1, keepdims=True)
        return (attention @ value).swapaxes(0, 1).reshape(length, -1)

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _normalise(self, x: np.ndarray, name: str) -> np.ndarray:
        x = x - x.mean(axis=-1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=-1, keepdims=True) + self.config["layer_norm_eps"])
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]
