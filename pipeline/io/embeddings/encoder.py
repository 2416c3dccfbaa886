"""Computing the embeddings of texts, with a model that each process loads once."""

import hashlib
import threading
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings import onnx_model
from narrows.io.embeddings.hub import full_name
from narrows.io.embeddings.passages import passages
from narrows.io.embeddings.torch_model import TorchModel
from narrows.io.locate.files import file_digest
from narrows.io.options import DEFAULT_MODEL
from narrows.kernels.arrays import Float32Array
from narrows.model.keys import content_key
from narrows.model.landmarks import Precision, Way

PART = 512  # the texts that one task encodes
MOST_CHARACTERS = 40_000  # of a text. This bounds the time that one row can take.
REMEMBERED = 2**15  # the latest texts whose vectors a process keeps, in about 60 MB

_loading = threading.Lock()


class Model(NamedTuple):
    """All that determines the vector of a text."""

    name: str  # on the Hub, or a folder
    identity: str  # from `model_identity`
    revision: str | None = None
    way: Way = "whole"
    precision: Precision = "float32"
    runtime: Literal["onnx", "torch"] = "torch"


DEFAULT = Model(DEFAULT_MODEL, DEFAULT_MODEL, onnx_model.REVISION, precision="int8", runtime="onnx")


class LoadedModel(Protocol):
    """A model in memory, which threads may share."""

    width: int
    prompt: str  # what it wants before each text that is to be clustered
    room: int | None  # the tokens that it reads after the prompt, if there is a limit
    is_batch_invariant: bool  # whether other passages leave even a vector's last digits alone

    def count_tokens(self, text: str) -> int: ...

    def vectors(self, passages: list[str], prompt: str | None) -> Float32Array:
        """Return a vector for each passage, from as much of it as there is room for."""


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


def _whole_vectors(loaded: LoadedModel, texts: list[str]) -> Float32Array:
    """Return the mean of the vectors of each text's passages, weighted by their tokens."""
    prompt = loaded.prompt or None
    if loaded.room is None:
        return loaded.vectors(texts, prompt)
    by_text = [passages(text, loaded.count_tokens, loaded.room) for text in texts]
    in_order = [passage for of_text in by_text for passage in of_text]
    vectors = loaded.vectors([passage.text for passage in in_order], prompt)
    weights = np.array([[max(1, passage.tokens)] for passage in in_order], np.float64)
    starts = np.cumsum([0, *map(len, by_text[:-1])])
    means = np.add.reduceat(vectors * weights, starts) / np.add.reduceat(weights, starts)
    return np.asarray(means, np.float32)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


class Encoder:
    """Embeds each distinct text of a call once, and remembers the latest for later calls.

    It remembers none if the model is not batch-invariant, since the vectors would then depend on
    which tasks a worker had run before.
    """

    def __init__(self, loaded: LoadedModel, way: Way) -> None:
        self._loaded = loaded
        self._way = way
        self._latest: OrderedDict[bytes, Float32Array] = OrderedDict()
        self._lock = threading.Lock()

    def _compute(self, texts: list[str]) -> Float32Array:
        shortened = [text[:MOST_CHARACTERS] for text in texts]
        if self._way == "start":
            return self._loaded.vectors(shortened, prompt=None)
        return _whole_vectors(self._loaded, shortened)

    def _remember(self, vectors: dict[bytes, Float32Array]) -> None:
        with self._lock:
            for digest, vector in vectors.items():
                self._latest[digest] = vector.copy()  # A view would keep its whole batch.
                self._latest.move_to_end(digest)
            while len(self._latest) > REMEMBERED:
                self._latest.popitem(last=False)

    def encode(self, texts: list[str]) -> Float32Array:
        digests = [*map(_digest, texts)]
        distinct = {key: text for key, text in zip(digests, texts, strict=True) if text.strip()}
        with self._lock:
            vectors = {key: self._latest[key] for key in distinct if key in self._latest}
        missing = [key for key in distinct if key not in vectors]
        if missing:
            computed = self._compute([distinct[key] for key in missing])
            vectors.update(zip(missing, computed, strict=True))
        if self._loaded.is_batch_invariant:
            self._remember(vectors)
        blank = np.zeros(self._loaded.width, np.float32)
        return np.array([vectors.get(key, blank) for key in digests])


@lru_cache(maxsize=2)  # A refit may go from one model to another.
def _encoder(model: Model) -> Encoder:
    if model.runtime == "torch":
        return Encoder(TorchModel(model.name, model.revision), model.way)
    assert model.revision
    return Encoder(onnx_model.OnnxModel(model.precision, model.revision), model.way)


def encode(model: Model, texts: list[str]) -> Float32Array:
    """Return a vector for each text, or zeros for a blank one."""
    with _loading:
        encoder = _encoder(model)
    return encoder.encode(texts)
