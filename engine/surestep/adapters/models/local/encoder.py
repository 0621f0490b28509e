"""A Sentence Transformers model on ONNX Runtime, with the pooling and the length that its files state."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from surestep.adapters.models.local.files import encoder_files
from surestep.errors import ModelError
from surestep.values import Json

_DEFAULT_LENGTH = 512
_TOKENS_AT_ONCE = 2_048
_POOLINGS = ("cls_token", "mean_tokens", "max_tokens", "lasttoken")


class Encoder:
    def __init__(self, source: str) -> None:
        folder, graph = encoder_files(source)
        try:
            self._load(folder, graph)
        except Exception as error:  # Neither library has a base for its errors.
            raise ModelError(f"local/{source} can't be used to embed: {error}", "bad_request") from None

    def _load(self, folder: Path, graph: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        outputs = [given.name for given in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        layers = [module["type"].rpartition(".")[2] for module in _settings(folder / "modules.json")]
        extra = [layer for layer in layers if layer not in ("Transformer", "Pooling", "Normalize")]
        if extra and self._output != "sentence_embedding":
            raise ValueError(f"its ONNX file lacks its {extra[0]} layer.")
        pooling = _settings(folder / "1_Pooling/config.json")
        modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on is True]
        self._pooling = next((mode for mode in modes if mode in _POOLINGS), "mean_tokens")
        sentence = _settings(folder / "sentence_bert_config.json")
        self._lowers = bool(sentence.get("do_lower_case"))
        length = sentence.get("max_seq_length") or min(
            _settings(folder / "tokenizer_config.json").get("model_max_length", _DEFAULT_LENGTH),
            _DEFAULT_LENGTH,
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(length)
        stat = graph.stat()
        self.identity = json.dumps(
            [str(graph.resolve()), stat.st_size, stat.st_mtime_ns, self._pooling, length, self._lowers]
        )

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Texts of one length go together: with no padding, a text's vector owes nothing to the others."""
        tokens = [self._tokenizer.encode(text.lower() if self._lowers else text).ids or [0] for text in texts]
        by_length: dict[int, list[int]] = {}
        for index, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(index)
        vectors: dict[int, NDArray[np.float32]] = {}
        for length, indexes in by_length.items():
            size = max(_TOKENS_AT_ONCE // length, 1)
            for batch in (indexes[start : start + size] for start in range(0, len(indexes), size)):
                given = np.array([tokens[index] for index in batch], np.int64)
                vectors.update(zip(batch, self._pooled(given), strict=True))
        return np.array([vectors[index] for index in range(len(texts))], np.float32)

    def _pooled(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        states: NDArray[np.float32]
        (states,) = self._session.run([self._output], {name: given[name] for name in self._inputs})
        if states.ndim == 2:
            return states
        if self._pooling in ("cls_token", "lasttoken"):
            return states[:, 0 if self._pooling == "cls_token" else -1]
        return np.asarray(states.max(axis=1) if self._pooling == "max_tokens" else states.mean(axis=1))


def _settings(path: Path) -> Json:
    return json.loads(path.read_bytes()) if path.is_file() else {}
