"""The texts that repeat an earlier one, wholly or nearly, and the rows that are fitted.

Each text has a MinHash sketch of its words and its triples of words. The share of the bytes in
which two sketches agree estimates the texts' Jaccard index.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from narrows.io.cleaning.content_order import order_by_content
from narrows.io.cleaning.originals import TITLE, find_originals
from narrows.io.cleaning.passages import HashedTexts
from narrows.kernels.arrays import SKETCH_BYTES, Hashes, Mask
from narrows.kernels.draws import uniforms
from narrows.kernels.passages import sketch_texts
from narrows.matrix.cleaning import Fingerprints, Repeats
from narrows.matrix.kinds import SEED
from narrows.matrix.scratch.columns import Column, of_spans, spans_of
from narrows.matrix.scratch.exchange import by_bucket
from narrows.matrix.scratch.staging import Load, Output, Put, Staging
from narrows.model.dataset import InputData
from narrows.wording import counted

FEWEST_WORDS = 4  # Many people give the same shorter answer, and each of them counts.
FEWEST_DISTINCT = 50  # Fewer texts are categories rather than prose, so a fit takes every row.

Sketches = NDArray[np.uint8]  # (rows, SKETCH_BYTES). A row of zeros matches no other.


def sketched(texts: HashedTexts, is_left_out: Mask) -> tuple[Sketches, Hashes]:
    """Return each text's sketch, and a hash of all its words. Both are 0 if it is left out."""
    factors = (uniforms(SKETCH_BYTES, seed=0) * 2**32).astype(np.uint32) | np.uint32(1)
    sketches = np.empty((len(texts), SKETCH_BYTES), np.uint8)
    keys = np.empty(len(texts), np.uint64)
    sketch_texts(texts.words.hashes, texts.cuts, factors, np.empty_like(factors), sketches, keys)
    sketches[is_left_out | (np.diff(texts.cuts) < FEWEST_WORDS)] = 0
    keys[is_left_out] = 0
    return sketches, keys


def _mark(keys: Column, originals: Column, is_required: Column | None, put: Put) -> list[int]:
    """Keep the keys of the fitted rows, and mark the repeats that are left out. Count both."""
    is_left_out = originals[:] >= 0
    if is_required is not None:
        is_left_out &= ~is_required[:].astype(bool)
    fitted_keys = np.where(is_left_out, np.uint64(0), keys[:])
    put([fitted_keys])
    put([is_left_out])
    return [int(np.count_nonzero(fitted_keys)), int(np.count_nonzero(is_left_out))]


def _marked(
    originals: Column, keys: Column, staging: Staging, is_required: Column | None = None
) -> list[Output]:
    jobs = [
        partial(_mark, keys.part(s), originals.part(s), is_required and is_required.part(s))
        for s in spans_of(len(keys))
    ]
    return [*staging.run(TITLE, jobs, len(jobs))]


def repeat_marks(fingerprints: Fingerprints, staging: Staging) -> Column:
    """Mark the rows that repeat an earlier row of the same input."""
    originals = find_originals(fingerprints.sketches, staging)
    _, marks = by_bucket(_marked(originals, fingerprints.keys, staging))
    return of_spans(marks, spans_of(len(originals)))


def _arranged(
    originals: Column, keys: Column, staging: Staging, is_required: Column | None = None
) -> Repeats:
    """Order the rows. A repeat is fitted only if `is_required` is not zero for it."""
    outputs = _marked(originals, keys, staging, is_required)
    fitted_keys, left_out = (of_spans(loads, spans_of(len(keys))) for loads in by_bucket(outputs))
    distinct, left_out_count = np.sum([output.facts for output in outputs], axis=0).tolist()
    order = order_by_content(fitted_keys, staging)
    return Repeats(originals, order.positions, order.places, distinct, left_out, left_out_count)


def find_repeats(
    fingerprints: Fingerprints, staging: Staging, earlier: Sequence[Load] = (), first: int = 0
) -> Repeats:
    """Find the repeats in an input. If it follows `first` rows, `earlier` gives their sketches."""
    sketches = Column.measured(earlier, staging)
    sketches.append_column(fingerprints.sketches)
    originals = find_originals(sketches, staging).part(slice(first, None))
    keys = fingerprints.keys
    repeats = _arranged(originals, keys, staging)
    if not first and repeats.distinct < FEWEST_DISTINCT and repeats.left_out_count:
        return _arranged(originals, keys, staging, is_required=keys)
    return repeats


def with_repeats_found(reading: InputData, staging: Staging) -> InputData:
    """Return an input whose repeats are known and noted. A row under a constraint is fitted."""
    if reading.fingerprints is None:
        return reading
    repeats = reading.repeats or find_repeats(reading.fingerprints, staging)
    if reading.links is not None or SEED in reading.rows:
        is_required = ~repeats.left_out[:]
        if SEED in reading.rows:
            is_required |= np.array([seed != "" for seed in reading.rows[SEED]])
        if reading.links is not None:
            is_required[np.concatenate(reading.links.nonzero())] = True
        keys = reading.fingerprints.keys
        repeats = _arranged(repeats.originals, keys, staging, Column.of(is_required))
    return replace(reading, repeats=repeats, notes=[*reading.notes, *_notes(repeats)])


def _notes(repeats: Repeats) -> Iterator[str]:
    if count := repeats.left_out_count:
        yield (
            f"Found {counted(count, 'repeat')} of other rows. A text counts once while themes are "
            "found, and every row counts in sizes and trends."
        )


def only_fingerprints(fingerprints: Fingerprints, is_kept: Mask) -> Fingerprints:
    kept = Fingerprints(Column(), Column())
    for span in fingerprints.keys.spans():
        sketches = fingerprints.sketches[span.start * SKETCH_BYTES : span.stop * SKETCH_BYTES]
        kept.sketches.keep(sketches.reshape(-1, SKETCH_BYTES)[is_kept[span]].ravel())
        kept.keys.keep(fingerprints.keys[span][is_kept[span]])
    return kept
