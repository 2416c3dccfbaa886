"""The sample in which boilerplate is sought: the distinct texts that have the lowest checksums.

So neither the order of the rows, nor their copies, nor the cut into jobs makes a difference.
"""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import compress

import numpy as np

from narrows.io.cleaning.boilerplate import boilerplate_words, find_boilerplate
from narrows.io.cleaning.cleaner import Cleaner
from narrows.io.cleaning.originals import find_originals
from narrows.io.cleaning.passages import HashedTexts, is_among
from narrows.io.cleaning.repeats import sketched
from narrows.kernels.arrays import Hashes, Ints
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import HERE, Load, Put, Staging
from narrows.matrix.scratch.strings import pack_strings, unpack_strings

SAMPLE_ROWS = 20_000
SAMPLE_CHARACTERS = 6_000_000
MOSTLY_DISTINCT = 0.9  # Otherwise boilerplate is sought again without the near repeats.
END_CHARACTERS = 8000  # Of a longer text, so much of its start and of its end is taken.


def _ends(text: str) -> str:
    if len(text) <= 2 * END_CHARACTERS:
        return text
    return f"{text[:END_CHARACTERS]}\n{text[-END_CHARACTERS:]}"


def _lowest(checksums: Ints, lengths: Ints) -> Ints:
    """Return the places of the texts that a sample has room for, by rising checksum."""
    places = np.unique(checksums, return_index=True)[1][:SAMPLE_ROWS]
    characters = np.cumsum(lengths[places].clip(max=2 * END_CHARACTERS))
    return np.asarray(places[characters <= SAMPLE_CHARACTERS])


def put_sample(texts: Sequence[str], put: Put) -> int:
    """In a job, keep the checksum, length, place and copies of each text that may be drawn."""
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    checksums = np.fromiter(map(zlib.crc32, encoded), np.int64, len(texts))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    places = _lowest(checksums, lengths)
    copies = np.unique(checksums, return_counts=True)[1][: len(places)]
    return put([checksums[places], lengths[places], places, copies])


def _highest_checksum(candidates: Iterable[Load]) -> int:
    checksums = lengths = np.empty(0, np.int64)
    for load in candidates:
        further, further_lengths, *_ = load()
        checksums = np.append(checksums, further)
        lengths = np.append(lengths, further_lengths)
        kept = _lowest(checksums, lengths)
        checksums, lengths = checksums[kept], lengths[kept]
    return int(checksums[-1])


def _drawn(texts: Load, candidates: Load, highest: int, put: Put) -> None:
    checksums, _, places, copies = candidates()
    every = unpack_strings(*texts())
    drawn = np.flatnonzero(checksums <= highest)
    drawn = drawn[np.argsort(places[drawn])]
    put([copies[drawn], *pack_strings([_ends(every[i]) for i in places[drawn].tolist()])])


def _without_repeats(sample: Counter[str], boilerplate: Hashes) -> dict[str, int]:
    hashed = HashedTexts.of(list(sample))
    hashed = hashed.without(boilerplate_words(hashed, boilerplate))
    sketches, _ = sketched(hashed, is_left_out=np.zeros(len(sample), bool))
    originals = find_originals(Column.of(sketches.ravel()), HERE)[:]
    return dict(compress(sample.items(), originals < 0))


def _learn(
    drawn: Sequence[Load], cleaner: Cleaner, earlier: Sequence[str], stop_words: Collection[str]
) -> Hashes:
    sample = Counter[str]()
    for load in drawn:
        copies, *packed = load()
        texts = unpack_strings(*packed)
        if len(cleaner.boilerplate):
            texts = cleaner.finish(texts, []).texts
        for text, count in zip(texts, copies.tolist(), strict=True):
            sample[text] += count
    earlier = cleaner.clean([*map(_ends, earlier)]) if earlier else ()
    found = find_boilerplate(sample, earlier, stop_words, cleaner.keep_words)
    # Near repeats make their own sentences recur, but texts under one long notice are alike too.
    distinct = _without_repeats(sample, found)
    if len(distinct) < MOSTLY_DISTINCT * len(sample):
        # What only the repeats have, such as the footer of a second channel, is boilerplate still.
        passages = HashedTexts.of(list(distinct)).passages().hashes
        only_in_repeats = found[~is_among(found, np.unique(passages))]
        found = find_boilerplate(distinct, earlier, stop_words, cleaner.keep_words)
        found = np.union1d(found, only_in_repeats)
    return np.union1d(cleaner.boilerplate, found)


def with_boilerplate(
    cleaner: Cleaner,
    batches: Sequence[tuple[Load, Load]],
    earlier: Sequence[str],
    stop_words: Collection[str],
    staging: Staging,
) -> Cleaner:
    """Return a cleaner that also knows the boilerplate of some batches of tidied texts.

    Each batch has a loader of its texts, and one of what `put_sample` kept.
    """
    choosing = partial(_highest_checksum, [candidates for _, candidates in batches])
    [highest] = staging.map("Choosing a sample", [choosing])
    jobs = [partial(_drawn, *batch, highest) for batch in batches]
    drawn = [output.groups[0] for output in staging.run("Drawing a sample", jobs, len(jobs))]
    learning = partial(_learn, drawn, cleaner, earlier, stop_words)
    [boilerplate] = staging.map("Finding boilerplate", [learning])
    return cleaner._replace(boilerplate=boilerplate)
