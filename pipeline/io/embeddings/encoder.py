"""Computing embeddings with sentence-transformers, which is an optional extra."""

import re
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from narrows.errors import InputError
from narrows.io.embeddings.hub import fetch_optional_configs, full_name, loading_error
from narrows.io.embeddings.passages import passages
from narrows.io.locate.files import file_digest
from narrows.kernels.arrays import Float32Array
from narrows.model.keys import content_key
from narrows.model.landmarks import Way

PART = 512  # the texts that one task encodes
BATCH = 16  # the passages that the model takes at once
MOST_CHARACTERS = 40_000  # of a text. This bounds the time that one row can take.

_PROMPT_NAMES = "clustering", "document", "passage"  # in the order of preference
# The e5 models do not declare a prompt. Their model cards ask for this one in clustering.
_E5_PROMPT = "query: "
_E5_NAME = re.compile(r"(?i)(?<![a-z0-9])e5[-_](?:small|base|large)(?!.*instruct)")

_loading = threading.Lock()
_of_thread = threading.local()


class Model(NamedTuple):
    """All that determines the vector of a text."""

    name: str  # on the Hub, or a folder
    identity: str  # from `model_identity`
    revision: str | None = None
    way: Way = "whole"


def model_identity(model: str) -> str:
    """Return a model's full name on the hub, or else a digest of its folder."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        names = [file.relative_to(folder).as_posix() for file in files]
        shown = [(n, file_digest(f)) for n, f in zip(names, files, strict=True) if n[0] != "."]
        return f"a folder with the digest {content_key(shown)}"
    if folder.exists() or model.startswith((".", "/", "~")) or model.count("/") > 1:
        raise InputError(
            f"`embed` names {model}, which is not a model's folder. For a file of vectors, give "
            "`embeddings`. Put the input before `embed`, or else it is taken for the model."
        )
    return full_name(model)


def _load(model: Model) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError(
            "`embed` needs a package that is not installed. Install it with: pip install "
            "sentence-transformers  (or narrows with its extra 'embed')"
        ) from None
    disable_progress_bar()
    folder = Path(model.name).expanduser()
    try:
        if folder.is_dir():
            return SentenceTransformer(str(folder))
        fetch_optional_configs(model.name, model.revision)
        return SentenceTransformer(model.name, revision=model.revision)
    except Exception as error:  # The hub and the loaders raise many kinds.
        raise loading_error(model.name, error) from None


def _is_e5(name: str) -> bool:
    """Go by the model's name, or by the title of the model card in its folder."""
    folder = Path(name).expanduser()
    titles = [folder.name]
    card = folder / "README.md"
    if card.is_file():
        lines = card.read_text(encoding="utf-8", errors="replace").splitlines()
        titles += [line for line in lines if line.startswith("#")][:1]
    return any(map(_E5_NAME.search, titles))


def prompt_for(name: str, transformer: Any) -> str:
    """Return what a model wants before each text that is to be clustered."""
    declared = {key.lower(): prompt for key, prompt in transformer.prompts.items() if prompt}
    default = (transformer.default_prompt_name or "").lower()
    for key in default, *_PROMPT_NAMES:
        if key in declared:
            return str(declared[key])
    return _E5_PROMPT if _is_e5(name) else ""


def _vectors(transformer: Any, texts: list[str], prompt: str | None) -> Float32Array:
    vectors = transformer.encode(texts, prompt=prompt, batch_size=BATCH, show_progress_bar=False)
    return np.array(vectors, np.float32)


def _whole_vectors(transformer: Any, texts: list[str], prompt: str) -> Float32Array:
    """Return the mean of the vectors of each text's passages, weighted by their tokens."""
    tokenizer = transformer.tokenizer
    limit = transformer.max_seq_length
    if not (limit and np.isfinite(limit) and hasattr(tokenizer, "num_special_tokens_to_add")):
        return _vectors(transformer, texts, prompt or None)  # Static embeddings read any length.

    def count_tokens(text: str) -> int:
        return len(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    room = max(1, limit - tokenizer.num_special_tokens_to_add() - count_tokens(prompt))
    by_text = [passages(text, count_tokens, room) for text in texts]
    in_order = [passage for of_text in by_text for passage in of_text]
    vectors = _vectors(transformer, [passage.text for passage in in_order], prompt or None)
    weights = np.array([[max(1, passage.tokens)] for passage in in_order], np.float64)
    starts = np.cumsum([0, *map(len, by_text[:-1])])
    means = np.add.reduceat(vectors * weights, starts) / np.add.reduceat(weights, starts)
    return np.asarray(means, np.float32)


def encode(model: Model, texts: list[str]) -> Float32Array:
    """Return a vector for each text, or zeros for a blank one.

    Each thread has its own copy of the model, since a tokeniser cannot be shared. It computes
    alone, so that the sums do not depend on the number of cores.
    """
    wanted = model.identity, model.revision
    if getattr(_of_thread, "loaded", None) != wanted:
        with _loading:
            _of_thread.transformer = _load(model)
            _of_thread.loaded = wanted
    import torch

    transformer = _of_thread.transformer
    shortened = [text[:MOST_CHARACTERS] for text in texts]
    torch.get_num_threads()  # PyTorch sets a thread's limit on first use, which would undo ours.
    with threadpool_limits(1, "openmp"):
        if model.way == "start":
            vectors = _vectors(transformer, shortened, prompt=None)
        else:
            vectors = _whole_vectors(transformer, shortened, prompt_for(model.name, transformer))
    vectors[[not text.strip() for text in texts]] = 0
    return vectors
