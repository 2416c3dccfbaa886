"""The default model, all-MiniLM-L6-v2, on ONNX Runtime. It needs no PyTorch."""

import os
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings.hub import download, loading_error
from narrows.kernels.arrays import Float32Array
from narrows.model.landmarks import Precision

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # of that repository, for a new store
FILES = {"float32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
WIDTH = 384
MOST_TOKENS = 256  # of a passage, with the marks of its start and end
# The int8 model scales its activations by their range over the whole batch. So each passage runs
# alone there, or else its vector would depend on its neighbours.
BATCH_TOKENS = {"float32": 512, "int8": 1}


def _batches(lengths: list[int], tokens: int) -> Iterator[list[int]]:
    """Yield the numbers of some passages of one length, which therefore need no padding."""
    by_length = sorted(range(len(lengths)), key=lengths.__getitem__)
    for length, group in groupby(by_length, key=lengths.__getitem__):
        numbers = list(group)
        size = max(1, tokens // length)
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size]


class OnnxModel:
    """A `LoadedModel` that computes on the thread that calls it."""

    width = WIDTH
    prompt = ""
    room: int | None = MOST_TOKENS - 2
    is_batch_invariant = True

    def __init__(self, precision: Precision, revision: str) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # This is read at the import.
        try:
            import huggingface_hub  # noqa: F401
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise InputError(
                "`embed` needs packages that are not installed. Install narrows with its extra "
                "'embed', or: pip install onnxruntime 'tokenizers<1' huggingface-hub"
            ) from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(download(REPOSITORY, "tokenizer.json", revision))
            weights = download(REPOSITORY, FILES[precision], revision)
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # The Hub and the loaders raise many kinds.
            raise loading_error(REPOSITORY, error) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._batch_tokens = BATCH_TOKENS[precision]

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def _tokens(self, passage: str) -> list[int]:
        *tokens, end = self._tokenizer.encode(passage).ids
        return [*tokens[: MOST_TOKENS - 1], end]

    def vectors(self, passages: list[str], prompt: str | None) -> Float32Array:
        """Return the mean of each passage's last hidden states, with the length 1."""
        tokens = [self._tokens((prompt or "") + passage) for passage in passages]
        means = np.empty((len(passages), WIDTH), np.float32)
        for batch in _batches([*map(len, tokens)], self._batch_tokens):
            ids = np.array([tokens[number] for number in batch], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            [states] = self._session.run(["last_hidden_state"], inputs)
            means[batch] = states.mean(axis=1)
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        return means
