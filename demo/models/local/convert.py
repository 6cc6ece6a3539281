"""Turning a publisher's safetensors weights into the GGUF file that llama.cpp runs.

It knows the SmolLM family only, and is used when the ready GGUF cannot be downloaded.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (importing it teaches numpy bfloat16)
import numpy as np
from safetensors import safe_open

from demo.texts import Problem

PRE_TOKENIZERS = {"smollm3": "smaug-bpe", "llama": "smollm"}
SMALL_HIDDEN_SIZE = 1024  # a model this narrow falls apart at 4 bits a weight, so it gets 8


def check_convertible(config: dict[str, Any], name: str) -> None:
    is_smollm2 = config.get("model_type") == "llama" and config.get("vocab_size") == 49152
    if not (is_smollm2 or config.get("model_type") == "smollm3"):
        raise Problem("model_not_convertible", model=name)


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    writer = gguf.GGUFWriter(target, config["model_type"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = [safe_open(path, "numpy") for path in sorted(folder.glob("*.safetensors"))]
    tensors = [(shard, name) for shard in shards for name in shard.keys()]  # noqa: SIM118
    for done, (shard, name) in enumerate(tensors):
        progress(done / len(tensors))
        weights = shard.get_tensor(name)
        if "q_proj" in name:
            weights = _interleave(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = _interleave(weights, config["num_key_value_heads"])
        kind = gguf.GGMLQuantizationType.Q4_0  # Q4_K, IQ4_NL, Q8_0: no faster on one AVX2 CPU
        if weights.ndim == 1:
            kind = gguf.GGMLQuantizationType.F32
        elif "layers" not in name or config["hidden_size"] <= SMALL_HIDDEN_SIZE:
            kind = gguf.GGMLQuantizationType.Q8_0
        packed = gguf.quantize(weights.astype(np.float32), kind)
        writer.add_tensor(str(names.get_name(name, (".weight",))), packed, raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """The publisher keeps each head's rotary pairs in two halves; llama.cpp, side by side."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    writer.add_add_bos_token(False)
