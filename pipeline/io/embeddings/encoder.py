"""Computing embeddings with sentence-transformers, which is an optional extra."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from narrows.errors import InputError
from narrows.io.locate.files import file_digest
from narrows.kernels.arrays import Float32Array
from narrows.model.keys import content_key

PART = 512  # the texts that one task encodes
BATCH = 16  # the texts that the model takes at once
MOST_CHARACTERS = 40_000  # No model reads this far, and tokenising the rest would take time.

_loading, _own = threading.Lock(), threading.local()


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
    return model if "/" in model else f"sentence-transformers/{model}"


def _load(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError(
            "`embed` needs a package that is not installed. Install it with: pip install "
            "sentence-transformers  (or narrows with its extra 'embed')"
        ) from None
    disable_progress_bar()
    folder = Path(model).expanduser()
    try:
        return SentenceTransformer(str(folder) if folder.is_dir() else model)
    except Exception as error:  # The hub and the loaders raise many kinds.
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the model {model}: {reason} Give `embed` the name of a model on the "
            "Hugging Face Hub, or a folder that holds one."
        ) from None


def encode(model: str, texts: list[str]) -> Float32Array:
    """Return a vector for each text, or zeros for a blank one.

    Each thread has its own copy of the model, since a tokeniser cannot be shared. It computes
    alone, so that the sums do not depend on the number of cores.
    """
    if getattr(_own, "name", None) != model:
        with _loading:
            _own.model, _own.name = _load(model), model
    import torch

    torch.get_num_threads()  # PyTorch sets a thread's limit on first use, which would undo ours.
    with threadpool_limits(1, "openmp"):
        cut = [text[:MOST_CHARACTERS] for text in texts]
        vectors = np.array(_own.model.encode(cut, batch_size=BATCH, show_progress_bar=False), "f4")
    vectors[[not text.strip() for text in texts]] = 0
    return vectors
