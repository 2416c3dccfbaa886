"""Collecting the outputs of the jobs that count a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from narrows.io.annotations import Annotations
from narrows.io.cleaning.notes import SetAside
from narrows.io.text.documents import Corpus
from narrows.io.text.vocabulary import CountedBatch
from narrows.kernels.arrays import SKETCH_BYTES
from narrows.matrix.cleaning import Fingerprints
from narrows.matrix.coo import entries_of
from narrows.matrix.scratch.columns import Column
from narrows.matrix.scratch.staging import Output
from narrows.wording import counted


class Tally:
    """The outputs of `Counting`, in the order of their rows. It holds only their loaders."""

    def __init__(self) -> None:
        self.rows = Annotations()
        self.batches: list[CountedBatch] = []
        self.set_aside = SetAside()
        self.ungrouped = 0  # the texts whose contexts were left out, since they have no group
        self._missing = Counter[str]()
        self._fingerprints = Fingerprints(Column(), Column())

    def noting(self, outputs: Iterable[Output], notes: list[str]) -> Iterator[Output]:
        """Pass on the outputs of `Counting.run`, and add their readers' notes to a list."""
        for output in outputs:
            self._missing.update(dict(output.facts["missing"]))
            notes += [note for note in output.facts["notes"] if note not in notes]
            yield output

    def add(self, output: Output, batch: dict[str, Any], finished: Output | None = None) -> None:
        """Add a batch of an output. If it was cleaned, `Counting.finish` has `finished` it."""
        start = len(self.rows)
        further = finished and Output(finished.facts["columns"], finished.groups)
        self.rows.add(Output(batch["rows"], output.groups), further)
        count = len(self.rows) - start
        if finished:
            facts, groups = finished
            self._fingerprints.sketches.append(groups[facts["sketches"]], count * SKETCH_BYTES)
            self._fingerprints.keys.append(groups[facts["keys"]], count)
            self.set_aside.add(batch["removed"])
            self.set_aside.add(facts["removed"])
        for counts in (finished.facts if finished else batch)["counts"]:
            self._add_counts(finished or output, counts, slice(start, start + count))

    def _add_counts(self, output: Output, counts: dict[str, Any], rows: slice) -> None:
        if counts["group"] == "":
            self.ungrouped += counts["texts"]
            return
        batch = CountedBatch(
            words=output.groups[counts["words"]],
            word_count=counts["word_count"],
            dropped=output.groups[counts["dropped"]] if "dropped" in counts else None,
            entries=entries_of(output, counts["entries"]),
            rows=rows,
            group=counts["group"],
        )
        self.batches.append(batch)

    def fingerprints(self) -> Fingerprints | None:
        return self._fingerprints if len(self._fingerprints.keys) else None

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
