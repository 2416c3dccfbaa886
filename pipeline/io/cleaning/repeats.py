"""Finding the texts that repeat an earlier one, wholly or nearly, in a time linear in the rows.

Each text has a MinHash sketch of its words and its triples of words. The share of the bytes in
which two sketches agree estimates the texts' Jaccard index. A row is compared only with the first
rows that have the same four bytes in one of 16 bands (locality-sensitive hashing).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from narrows.io.cleaning.passages import HashedTexts, Hashes, Mask
from narrows.kernels.arrays import SKETCH_BYTES, Ints, Labels
from narrows.kernels.draws import uniforms
from narrows.kernels.passages import first_with_key, sketch_texts
from narrows.matrix.cleaning import Fingerprints, Repeats
from narrows.matrix.kinds import SEED
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import Load, Put, Staging
from narrows.model.dataset import InputData
from narrows.wording import counted

ALIKE = 0.7  # the least Jaccard index of a repeat
FEWEST_WORDS = 4  # Many people give the same shorter answer, and each of them counts.
FEWEST_DISTINCT = 50  # Fewer texts are categories rather than prose, so a fit takes every row.
BANDS = SKETCH_BYTES // 4
BANDS_PER_JOB = 4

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


def _pieces(loads: Sequence[Load]) -> Iterator[tuple[int, Sketches]]:
    """Yield each piece of the sketches, after the number of its first row."""
    start = 0
    for load in loads:
        sketches = load()[0].reshape(-1, SKETCH_BYTES)
        yield start, sketches
        start += len(sketches)


def _first_rows(keys: NDArray[np.uint32]) -> Labels:
    table = np.full(2 ** int(2 * len(keys)).bit_length(), -1, np.int32)
    first = np.empty(len(keys), np.int32)
    first_with_key(np.ascontiguousarray(keys), table, first)
    return first


def _match_bands(loads: Sequence[Load], bands: slice, put: Put) -> None:
    """Keep the pairs of a row and an earlier one that share one of some bands, and are alike.

    The sketches are read twice, so that only those of the earlier rows need to be held.
    """
    keys = np.vstack([sketches.view("<u4")[:, bands].copy() for _, sketches in _pieces(loads)])
    candidates = [_first_rows(band) for band in keys.T]
    numbers = np.arange(len(keys), dtype=np.int32)
    is_held = np.zeros(len(keys), bool)
    for first in candidates:
        is_held[first[first != numbers]] = True
    place = np.cumsum(is_held, dtype=np.int32) - 1
    held = np.empty((np.count_nonzero(is_held), SKETCH_BYTES), np.uint8)
    earliest = numbers.copy()
    for start, sketches in _pieces(loads) if len(held) else ():
        span = slice(start, start + len(sketches))
        held[place[span][is_held[span]]] = sketches[is_held[span]]
        for first in candidates:
            rows = np.flatnonzero(first[span] < earliest[span])
            others = first[span][rows]
            agreement = np.count_nonzero(sketches[rows] == held[place[others]], axis=1)
            is_alike = agreement >= ALIKE * SKETCH_BYTES
            earliest[rows[is_alike] + start] = others[is_alike]
    repeats = np.flatnonzero(earliest != numbers)
    put([repeats, earliest[repeats]])


def find_originals(loads: Sequence[Load], rows: int, staging: Staging) -> Ints:
    """Return the row that each row repeats, or -1. That row repeats no other."""
    firsts = range(0, BANDS, BANDS_PER_JOB)
    jobs = [partial(_match_bands, loads, slice(first, first + BANDS_PER_JOB)) for first in firsts]
    numbers = np.arange(rows)
    earliest = numbers.copy()
    for output in staging.run("Finding repeats", jobs, len(jobs)):
        repeats, others = output.groups[0]()
        earliest[repeats] = np.minimum(earliest[repeats], others)
    while not np.array_equal(earliest, earliest[earliest]):
        earliest = earliest[earliest]
    return np.where(earliest == numbers, -1, earliest)


def _scrambled(values: Any) -> Hashes:
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed ^ mixed >> np.uint64(29))


def _order_by_content(keys: Hashes, is_fitted: Mask) -> Ints:
    """Return an order of the rows that looks random, and has those that are fitted first.

    It follows from their words, so neither the input's order nor its other rows change the fit.
    """
    fitted = np.flatnonzero(is_fitted)
    fitted = fitted[np.argsort(keys[fitted], kind="stable")]
    ordered = keys[fitted]
    earlier_copies = np.arange(len(fitted)) - np.searchsorted(ordered, ordered)
    if earlier_copies.any():  # Equal short answers must not lie together.
        fitted = fitted[np.argsort(ordered ^ _scrambled(earlier_copies), kind="stable")]
    return np.append(fitted, np.flatnonzero(~is_fitted))


def _arranged(originals: Ints, keys: Hashes, is_fitted: Mask) -> Repeats:
    return Repeats(originals, _order_by_content(keys, is_fitted), int(is_fitted.sum()))


def find_repeats(
    fingerprints: Fingerprints, staging: Staging, earlier: Sequence[Load] = (), first: int = 0
) -> Repeats:
    """Find the repeats in an input. If it follows `first` rows, `earlier` gives their sketches."""
    keys = fingerprints.keys
    sketches = [*earlier, *fingerprints.sketches]
    originals = find_originals(sketches, first + len(keys), staging)[first:]
    is_fitted = (keys != 0) & (originals < 0)
    if not first and np.count_nonzero(is_fitted) < FEWEST_DISTINCT:
        is_fitted = keys != 0
    return _arranged(originals, keys, is_fitted)


def with_repeats_found(reading: InputData, staging: Staging) -> InputData:
    """Return an input whose repeats are known and noted. A row under a constraint is fitted."""
    if reading.fingerprints is None:
        return reading
    keys = reading.fingerprints.keys
    repeats = reading.repeats or find_repeats(reading.fingerprints, staging)
    if reading.links is not None or SEED in reading.rows:
        is_fitted = np.array([seed != "" for seed in reading.rows.get(SEED, [""] * len(keys))])
        is_fitted[repeats.order[: repeats.distinct]] = True
        if reading.links is not None:
            is_fitted[np.concatenate(reading.links.nonzero())] = True
        repeats = _arranged(repeats.originals, keys, is_fitted & (keys != 0))
    return replace(reading, repeats=repeats, notes=[*reading.notes, *_notes(repeats)])


def _notes(repeats: Repeats) -> Iterator[str]:
    count = np.count_nonzero(repeats.left_out())
    if count:
        yield (
            f"Found {counted(count, 'repeat')} of other rows. A text counts once while themes are "
            "found, and every row counts in sizes and trends."
        )


def only_fingerprints(fingerprints: Fingerprints, is_kept: Mask) -> Fingerprints:
    scratch = ScratchFile()
    pieces = _pieces(fingerprints.sketches)
    kept = (sketches[is_kept[start : start + len(sketches)]] for start, sketches in pieces)
    return Fingerprints([scratch.keep([some.ravel()]) for some in kept], fingerprints.keys[is_kept])
