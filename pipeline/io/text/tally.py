"""Adding up the outputs of the jobs that count a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from narrows.io.annotations import Annotations
from narrows.io.cleaning.notes import SetAside
from narrows.io.text.contexts import Contexts
from narrows.io.text.documents import Corpus
from narrows.io.text.vocabulary import Vocabulary
from narrows.io.words.spelling import Spelling
from narrows.matrix.cleaning import Fingerprints
from narrows.matrix.coo import CooPart, entries_of
from narrows.matrix.scratch.files import ScratchFile
from narrows.matrix.scratch.staging import Load, Output
from narrows.matrix.scratch.strings import unpack_strings
from narrows.wording import counted


class Tally:
    """The sum of the outputs of `Counting`, over one vocabulary. It holds no nonzeros."""

    def __init__(self, by_word: bool) -> None:
        self.vocabulary = Vocabulary()
        self.rows = Annotations()
        self.contexts = Contexts()
        self.parts: list[CooPart] = []  # of texts by words
        self.spelling = Spelling()
        self.set_aside = SetAside()
        self._missing = Counter[str]()
        self._sketches: list[Load] = []
        self._keys: list[Load] = []
        self._by_word = by_word
        self._scratch = ScratchFile()

    def noting(self, outputs: Iterable[Output], notes: list[str]) -> Iterator[Output]:
        """Pass on the outputs of `Counting.run`, and add their readers' notes to a list."""
        for output in outputs:
            self._missing.update(dict(output.facts["missing"]))
            notes += [note for note in output.facts["notes"] if note not in notes]
            yield output

    def add(self, output: Output, batch: dict[str, Any], finished: Output | None = None) -> None:
        """Add a batch of an output. If it was cleaned, `Counting.finish` has `finished` it."""
        columns = {name: output.groups[group]() for name, group in batch["columns"]}
        if finished:
            columns |= {name: finished.groups[g]() for name, g in finished.facts["columns"]}
            self._sketches.append(finished.groups[finished.facts["sketches"]])
            self._keys.append(finished.groups[finished.facts["keys"]])
            self.set_aside.add(batch["removed"])
            self.set_aside.add(finished.facts["removed"])
        for counts in (finished.facts if finished else batch)["counts"]:
            self._add_counts(finished or output, counts)
        files = [(Path(name), count) for name, count in batch["files"]]
        self.rows.add(files, output.groups[batch["lines"]]()[0], columns)

    def _add_counts(self, output: Output, counts: dict[str, Any]) -> None:
        if counts["group"] == "":
            self.contexts.ungrouped += counts["texts"]
            return
        content, lengths, totals, frequency = output.groups[counts["words"]]()
        numbers = self.vocabulary.add(unpack_strings(content, lengths), totals, frequency)
        if "spellings" in counts:
            content, lengths, times = output.groups[counts["spellings"]]()
            self.spelling.add(unpack_strings(content, lengths), times, counts["dropped"])
        places = self._scratch.keep([numbers])
        part = entries_of(output, counts["entries"]).with_columns(places)
        if self._by_word:
            self.contexts.add(counts["group"], part.with_rows(places), numbers, totals)
        else:
            self.parts.append(part.below(len(self.rows)))

    def fingerprints(self) -> Fingerprints | None:
        if not self._keys:
            return None
        return Fingerprints(self._sketches, np.concatenate([load()[0] for load in self._keys]))

    def notes(self, corpus: Corpus) -> Iterator[str]:
        if corpus.skips_blank_lines and (skipped := self.rows.skipped_lines()):
            yield (
                f"Skipped {counted(skipped, 'blank line')}; ids count the others from 0. "
                "If blank lines separate the documents, add `paragraphs=True`."
            )
        if found := self._missing:
            yield (
                f"Read {counted(found.total(), 'text')} of only {' or '.join(map(repr, found))} as "
                "missing. To count them as words, give `missing_text='none'`."
            )
