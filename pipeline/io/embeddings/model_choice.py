"""Recording the model of a store's embeddings, and embedding new rows with that very model."""

import numpy as np

from narrows.errors import InputError
from narrows.io.embeddings.embedder import Embedder
from narrows.io.embeddings.encoder import DEFAULT, Model, model_identity
from narrows.io.options import MULTILINGUAL_MODEL
from narrows.model.landmarks import Landmarks

# Stores hold the start of this text's vector, so neither the text nor the length may change.
PROBE = "Seven ships left the harbour at dawn, and the bank refused my card."
PROBE_LENGTH = 64
# The relative distance from a stored probe that rounding can explain, by the store's precision.
SAME_MODEL = {"float32": 0.01, "int8": 0.2}


def _probe(model: Model, embedder: Embedder) -> tuple[float, ...]:
    [part] = embedder.embed(model, iter([[PROBE]]), expected=1)
    return tuple(part.read()[0, :PROBE_LENGTH].tolist())


def _gives_probe(model: Model, landmarks: Landmarks, embedder: Embedder) -> bool:
    probe = _probe(model, embedder)
    if len(probe) != len(landmarks.probe):
        return False
    distance = np.linalg.norm(np.subtract(probe, landmarks.probe))
    return bool(distance <= SAME_MODEL[landmarks.precision] * np.linalg.norm(landmarks.probe))


def with_model(landmarks: Landmarks, model: Model, embedder: Embedder) -> Landmarks:
    """Record with new landmarks how their embeddings were computed."""
    return landmarks._replace(
        model=model.identity,
        revision=model.revision,
        way=model.way,
        precision=model.precision,
        probe=_probe(model, embedder),
    )


def is_verified(landmarks: Landmarks) -> bool:
    """Say whether a model that `choose_model` accepts is certain to be that of the landmarks."""
    return bool(landmarks.probe)


def _default_for(landmarks: Landmarks, embedder: Embedder) -> Model | None:
    """Return the ONNX copy of the default model that gives the landmarks' vectors, if one does."""
    if landmarks.precision == "int8":
        return DEFAULT._replace(revision=landmarks.revision, way=landmarks.way)
    model = DEFAULT._replace(way=landmarks.way, precision="float32")
    if not landmarks.probe:
        return model if landmarks.model == DEFAULT.identity else None
    return model if _gives_probe(model, landmarks, embedder) else None


def choose_model(name: str, landmarks: Landmarks | None, embedder: Embedder) -> Model:
    """Return the model to embed with. Refuse it if the landmarks are from another."""
    if name == DEFAULT.name and landmarks and landmarks.model == MULTILINGUAL_MODEL:
        name = MULTILINGUAL_MODEL  # It was the default for the store's languages.
    identity = model_identity(name)
    is_default = identity == DEFAULT.identity
    if landmarks is None or landmarks.model is None:
        return DEFAULT if is_default else Model(name, identity, embedder.revision(name))
    if is_default and (copy := _default_for(landmarks, embedder)):
        return copy
    is_same_name = identity == landmarks.model
    if is_same_name and landmarks.revision:
        return Model(name, identity, landmarks.revision, landmarks.way)
    if not is_default:
        model = Model(name, identity, embedder.revision(name), landmarks.way)
        if is_same_name or (landmarks.probe and _gives_probe(model, landmarks, embedder)):
            return model
    revision = f" at the revision {landmarks.revision}" if landmarks.revision else ""
    raise InputError(
        f"The store's embeddings are from {landmarks.model}{revision}, and `embed` names another "
        f"model, {name}. Their vectors cannot be compared. Give the same model, or fit all the "
        "rows again with the new one and `refit=True`."
    )
