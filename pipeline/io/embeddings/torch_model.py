"""Any sentence-transformers model, on PyTorch. It runs on a GPU if the machine has one."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from narrows.errors import InputError
from narrows.io.embeddings.hub import fetch_optional_configs, loading_error
from narrows.kernels.arrays import Float32Array

BATCH = 16  # the passages that the model takes at once. It sorts them by length itself.

_PROMPT_NAMES = "clustering", "document", "passage"  # in the order of preference
# The e5 models do not declare a prompt. Their model cards ask for this one in clustering.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"(?i)(?<![a-z0-9])e5[-_](?:small|base|large)(?!.*instruct)")


def _load(name: str, revision: str | None) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError(
            f"The model {name} needs a package that is not installed. Install narrows with its "
            "extra 'models', or: pip install sentence-transformers"
        ) from None
    disable_progress_bar()
    folder = Path(name).expanduser()
    try:
        if folder.is_dir():
            return SentenceTransformer(str(folder))
        fetch_optional_configs(name, revision)
        return SentenceTransformer(name, revision=revision)
    except Exception as error:  # The hub and the loaders raise many kinds.
        raise loading_error(name, error) from None


def _is_e5(name: str) -> bool:
    """Go by the model's name, or by the title of the model card in its folder."""
    folder = Path(name).expanduser()
    titles = [folder.name]
    card = folder / "README.md"
    if card.is_file():
        lines = card.read_text(encoding="utf-8", errors="replace").splitlines()
        titles += [line for line in lines if line.startswith("#")][:1]
    return any(map(_E5_NAME.search, titles))


def _prompt_for(name: str, transformer: Any) -> str:
    """Return what a model wants before each text that is to be clustered."""
    declared = {key.lower(): prompt for key, prompt in transformer.prompts.items() if prompt}
    default = (transformer.default_prompt_name or "").lower()
    for key in default, *_PROMPT_NAMES:
        if key in declared:
            return str(declared[key])
    return _E5_PROMPT if _is_e5(name) else ""


class TorchModel:
    """A `LoadedModel` that computes on the thread that calls it, or on a GPU.

    A tokeniser changes its own settings when a call asks for others, which is not safe among
    threads. So tokens are counted by a copy, and each of the two gets its first call here.
    """

    is_batch_invariant = False

    def __init__(self, name: str, revision: str | None) -> None:
        self._transformer = _load(name, revision)
        self._threads = ThreadpoolController().select(user_api="openmp")
        self._counter = deepcopy(self._transformer.tokenizer)
        self.prompt = _prompt_for(name, self._transformer)
        self.width = self.vectors(["width"], self.prompt or None).shape[1]
        self.room: int | None = None  # Static embeddings read any length.
        limit = self._transformer.max_seq_length
        if limit and np.isfinite(limit) and hasattr(self._counter, "num_special_tokens_to_add"):
            taken = self._counter.num_special_tokens_to_add() + self.count_tokens(self.prompt)
            self.room = max(1, limit - taken)

    def count_tokens(self, text: str) -> int:
        return len(self._counter(text, add_special_tokens=False, verbose=False)["input_ids"])

    def vectors(self, passages: list[str], prompt: str | None) -> Float32Array:
        import torch

        torch.get_num_threads()  # PyTorch sets a thread's limit on first use, which undoes ours.
        with self._threads.limit(limits=1):  # The sums must not depend on the number of cores.
            vectors = self._transformer.encode(
                passages, prompt=prompt, batch_size=BATCH, show_progress_bar=False
            )
        return np.array(vectors, np.float32)
