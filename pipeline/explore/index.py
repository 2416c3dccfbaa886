"""What no edit changes of a store's rows: their ids, texts, other columns, dates and words.

A row is known here by its *place*, which counts through the blocks of all the inputs.
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from narrows.errors import InputError
from narrows.explore.postings import Postings, postings_of
from narrows.explore.shelf import Shelf
from narrows.io.other_columns import column_key
from narrows.kernels.arrays import Labels, Mask
from narrows.matrix.kinds import FULL_TEXT
from narrows.query.theme_rows import BATCH, ThemeRows, beside
from narrows.query.trends import TrendOptions, find_column
from narrows.taxonomy.dates import date_column
from narrows.taxonomy.periods.column import periods_of, same_day_key
from narrows.taxonomy.steering.texts import column_words, tokeniser_of
from narrows.taxonomy.taxonomy import Taxonomy

FIELD = "field:"  # starts the name of each of an input's own columns in a block's table


def _rows_table(rows: ThemeRows, block: int) -> pa.Table:
    [dataset] = rows.taxonomy.datasets
    span = dataset.spans[block]
    texts = dataset.annotation_in(FULL_TEXT, span) or dataset.annotation_in("snippet", span)
    strings = {"id": rows.ids_in(0, block), "text": texts or [""] * (span.stop - span.start)}
    for name, values in rows.fields_in(0, block).items():
        strings[FIELD + name] = [value.strip() for value in values]  # as `trends` reads them
    numbers = {"position": dataset.position_in(span), "original": dataset.originals(span)}
    return pa.table(
        {name: pa.array(values, pa.large_string()) for name, values in strings.items()}
        | {name: pa.array(values, pa.int64()) for name, values in numbers.items()}
    )


def _postings_table(taxonomy: Taxonomy, part: int, block: int) -> pa.Table:
    """Without whole texts, the counts are searched."""
    dataset = taxonomy.datasets[part]
    texts = dataset.annotation_in(FULL_TEXT, dataset.spans[block])
    if texts is None:
        own = slice(dataset.own_columns)
        words = column_words(taxonomy.fitted, dataset.columns[own])
        return postings_of(dataset.block(block)[:, own], words)
    batch = tokeniser_of(taxonomy.fitted).count_words(texts)
    return postings_of(batch.counts.tocsr(), batch.words)


def _one_to_a_column(tables: list[pa.Table]) -> dict[str, pa.ChunkedArray]:
    """Join the blocks' own columns. Names that differ only in case or spacing are one."""
    chunks: dict[str, dict[int, pa.Array]] = {}
    for number, table in enumerate(tables):
        names = [name for name in table.column_names if name.startswith(FIELD)]
        free = {column_key(name): name for name in chunks if name not in names}
        for name in names:
            joined = name if name in chunks else free.pop(column_key(name), name)
            chunks.setdefault(joined, {})[number] = table[name].chunk(0)
    return {
        name.removeprefix(FIELD): pa.chunked_array(
            [own.get(n) or _repeated("", len(table)) for n, table in enumerate(tables)]
        )
        for name, own in chunks.items()
    }


def _repeated(value: str, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(value, pa.large_string()), count)


class Periods(NamedTuple):
    names: list[str]  # in the order of time
    of_row: Labels  # -1 for a row with no date


class Dates(NamedTuple):
    column: str
    every: str
    finest: Periods  # days, if the dates are that precise
    of_trends: Periods


def _coded(names: list[str], of_row: np.ndarray) -> pa.DictionaryArray:
    """Return each row's period, given that of each distinct value. "" is the first."""
    distinct, codes = np.unique(["", *names], return_inverse=True)
    return pa.DictionaryArray.from_arrays(codes[1:].astype(np.int32)[of_row], distinct.tolist())


def _periods(column: pa.ChunkedArray) -> Periods:
    coded = column.chunk(0)
    return Periods(coded.dictionary.to_pylist()[1:], coded.indices.to_numpy() - 1)


class Index:
    def __init__(self, taxonomy: Taxonomy, shelf: Shelf, options: TrendOptions) -> None:
        self._taxonomy = taxonomy
        self._shelf = shelf
        self._options = options
        self.blocks = taxonomy.blocks()
        # Each input is read as if it were the only one, so that no later one changes its tables.
        states = (replace(taxonomy.state, parts=(part,)) for part in taxonomy.state.parts)
        self._inputs = [ThemeRows(Taxonomy(taxonomy.store, state)) for state in states]
        shelf.keep_only(taxonomy.datasets)
        tables, postings = map(list, zip(*starmap(self._open, self.blocks), strict=True))
        self.starts = [0, *accumulate(map(len, tables))]
        self.postings = Postings(postings, self.starts, tokeniser_of(taxonomy.fitted))
        common = pa.concat_tables(t.select(["id", "text", "position", "original"]) for t in tables)
        self.ids, self.texts = common["id"], common["text"]
        self.originals = common["original"].to_numpy()
        self.parts = np.repeat([part for part, _ in self.blocks], np.diff(self.starts))
        self.numbers = common["position"].to_numpy() + np.array(taxonomy.starts)[self.parts]
        self.fields = _one_to_a_column(tables)
        if len(taxonomy.state.parts) > 1:
            names = ThemeRows(taxonomy).batches
            pairs = zip(self.blocks, tables, strict=True)
            batch = pa.chunked_array([_repeated(names[part], len(t)) for (part, _), t in pairs])
            self.fields = beside({BATCH: batch}, self.fields)
        self.dates = self._dates()

    def _open(self, part: int, block: int) -> tuple[pa.Table, pa.Table]:
        taxonomy = self._taxonomy
        basis = taxonomy.fitted.key, taxonomy.state.parts[part].first_id
        table = partial(self._shelf.table, taxonomy.datasets[part], basis=basis)
        return (
            table(f"rows{block}", build=partial(_rows_table, self._inputs[part], block)),
            table(f"words{block}", build=partial(_postings_table, taxonomy, part, block)),
        )

    @cached_property
    def is_there(self) -> Mask:
        """Mark the rows that are not forgotten."""
        is_there = np.ones(self.starts[-1], bool)
        for start, dataset in zip(self._taxonomy.starts, self._taxonomy.datasets, strict=False):
            is_there[start + np.array(dataset.forgotten, int)] = False
        return is_there

    def column(self, name: str) -> pa.ChunkedArray:
        columns = self.fields | {"id": self.ids}
        return columns[find_column(list(columns), name)]

    def _dates_table(self, column: str) -> pa.Table:
        values = self.column(column)
        distinct = pc.unique(values)
        first_of: dict[object, str] = {}
        days = [first_of.setdefault(same_day_key(one), one) for one in map(str, distinct)]
        of_row = pc.index_in(values, distinct).to_numpy()
        rows = Counter[str]()
        for day, count in zip(days, np.bincount(of_row).tolist(), strict=True):
            rows[day] += count
        language = (self._taxonomy.fitted.tokeniser or {}).get("language")
        read = partial(periods_of, rows, column, order=self._options.date_order, language=language)
        of_trends = read(every=self._options.every)
        try:
            finest = read(every="day")
        except InputError:
            finest = read()
        columns = {"finest": finest, "of_trends": of_trends}
        coded = {n: _coded([own.of_value[d] for d in days], of_row) for n, own in columns.items()}
        return pa.table(coded, metadata={"every": of_trends.every})

    def _dates(self) -> Dates | str:
        """Return the rows' dates, or else why they have none."""
        column = self._options.time or date_column(self.fields)
        if column is None:
            return "No column has a usual name for dates."
        basis = self._taxonomy.dataset_paths, column, self._options
        try:
            building = partial(self._dates_table, column)
            table = self._shelf.table(self._taxonomy.fitted, "dates", basis, building)
        except InputError as error:
            if self._options.time or self._options.every:
                raise
            return str(error)
        every = table.schema.metadata[b"every"].decode()
        return Dates(column, every, _periods(table["finest"]), _periods(table["of_trends"]))
