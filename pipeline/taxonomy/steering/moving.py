"""Moving rows to the theme that a person gives. They become lessons, which later rows follow."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import vstack

from narrows.errors import InputError
from narrows.io.export.corrections import Line, read_moves
from narrows.kernels.arrays import Ints, Labels
from narrows.model.taxonomy import MOVED, Layer, Placement, State
from narrows.store.taxonomy import layers
from narrows.store.taxonomy.layers import Lessons
from narrows.taxonomy.changes.change import Change, new_layer_key
from narrows.taxonomy.digests import rows_named
from narrows.taxonomy.mixture import distributions
from narrows.taxonomy.placing import Rows
from narrows.taxonomy.steering.taking import store_layer, without_examples
from narrows.taxonomy.tasks import Tasks, in_this_thread
from narrows.taxonomy.taxonomy import Taxonomy
from narrows.wording import counted

log = logging.getLogger(__name__)

MOST_MOVED = 50_000  # rows in one edit
LINES_AT_ONCE = 500_000  # of a table, whose ids are looked up together

Moves = dict[tuple[int, int], dict[int, int]]  # the new theme by part and block, and by row there


class _Found(NamedTuple):
    part: int
    block: int
    row: int  # in that block
    theme: int  # where it is
    former: frozenset[int]  # where it has been, if a person has moved it


def _former_themes(taxonomy: Taxonomy, part: int, block: int) -> dict[int, set[int]]:
    """Return every theme that each moved row of a block has had."""
    moved = np.flatnonzero(taxonomy.moved_in(part, block))
    former: dict[int, set[int]] = {row: set() for row in moved.tolist()}
    for layer in taxonomy.state.layers if former else ():
        if layer.places(part, block):
            rows, placed = taxonomy.placed_by(layer, part, block)
            is_moved = np.isin(rows, moved)
            themes = taxonomy.state.current_ids(layer, placed.theme[is_moved])
            for row, theme in zip(rows[is_moved].tolist(), themes.tolist(), strict=True):
                former[row].add(theme)
    return former


def _found(taxonomy: Taxonomy, ids: Iterable[str]) -> dict[str, list[_Found]]:
    """Return the row that has each of some ids, or the passages of that document."""
    wanted = set(ids)
    found: dict[str, list[_Found]] = {}
    for part, block in taxonomy.blocks():
        dataset = taxonomy.datasets[part]
        named = rows_named(dataset, block, taxonomy.state.parts[part], wanted)
        if named:
            themes = taxonomy.state.live(taxonomy.placement(part, block).theme)
            former = _former_themes(taxonomy, part, block)
            for stored, id in named.items():
                row = stored - dataset.spans[block].start
                place = _Found(part, block, row, int(themes[row]), frozenset(former.get(row, ())))
                found.setdefault(id, []).append(place)
    return found


def _leaf(state: State, wanted: int | str) -> int:
    theme = state.find(wanted)
    if theme in state.children:
        raise InputError(f"Theme {state.title(theme)} has others below it. Name one of those.")
    return theme


def _take_moved(
    moves: Moves, before: Taxonomy, after: Taxonomy, part: int, block: int, rows: Rows
) -> tuple[Ints, Placement, Labels]:
    themes = moves.get((part, block), {})
    moved = np.array(sorted(themes), np.int64)
    into = np.array([themes[row] for row in moved.tolist()], np.int32)
    holders = before.holders(part, block)[moved]
    placement = after.placer.place(rows.only(moved), holders, into=into)
    return moved, placement, np.full(len(moved), -1, np.int32)


def _lessons(taxonomy: Taxonomy, moves: Moves) -> Lessons:
    themes: list[int] = []
    counts = []
    numbers = []
    for (part, block), of_block in sorted(moves.items()):
        rows = list(of_block)
        themes += of_block.values()
        counts.append(taxonomy.alignment(part).rows(block).counts[rows])
        numbers.append(taxonomy.numbers_in(part, block)[rows])
    shares = distributions(vstack(counts, format="csr"))
    return Lessons(np.array(themes, np.int32), shares, np.concatenate(numbers))


def with_moves(taxonomy: Taxonomy, moves: Moves, tasks: Tasks = in_this_thread) -> State:
    """Store a layer that moves some rows, and return the state that has it."""
    if sum(map(len, moves.values())) > MOST_MOVED:
        raise InputError(
            f"That would move more than {MOST_MOVED:,} rows, which is the limit. Merge themes, or "
            "fit again with the labels as the column of a `codebook`."
        )
    parts, blocks = (tuple(sorted(set(numbers))) for numbers in zip(*moves, strict=True))
    layer = Layer(new_layer_key(), parts, founders="", lessons=new_layer_key())
    layer = layer._replace(blocks=blocks, takes=MOVED)
    lessons = _lessons(taxonomy, moves)
    layers.save_lessons(taxonomy.store, layer.lessons, lessons)
    state = replace(taxonomy.state, layers=(*taxonomy.state.layers, layer))
    store_layer(taxonomy, state, partial(_take_moved, moves, taxonomy), tasks)
    state = without_examples(state, lessons.numbers)
    themes = dict(state.themes)
    for theme in np.unique(lessons.themes).tolist():
        if not themes[theme].examples:
            first = lessons.numbers[lessons.themes == theme][:3]
            themes[theme] = themes[theme]._replace(examples=tuple(first.tolist()))
    return replace(state, themes=themes)


def _add_moves(moves: Moves, rows: list[_Found], theme: int) -> None:
    for part, block, row, *_ in rows:
        moves.setdefault((part, block), {})[row] = theme


def move(taxonomy: Taxonomy, wanted: int | str, ids: Iterable[str]) -> Change:
    """Move some rows to a leaf. One that is there already is confirmed, and teaches as well."""
    theme = _leaf(taxonomy.state, wanted)
    ids = list(dict.fromkeys(ids))
    if not ids:
        raise InputError("Name the rows to move, by their ids.")
    found = _found(taxonomy, ids)
    if unknown := [id for id in ids if id not in found]:
        others = f", nor with {len(unknown) - 1:,} of the others" if len(unknown) > 1 else ""
        raise InputError(
            f"The themes have no row with the id {unknown[0]!r}{others}. Nothing was changed."
        )
    moves: Moves = {}
    for rows in found.values():
        _add_moves(moves, rows, theme)
    sentence = f"Moved {counted(len(ids), 'row')} to {taxonomy.state.title(theme)}."
    return Change(with_moves(taxonomy, moves), sentence)


def _changed_theme(state: State, known: dict[str, int], line: Line, now: set[int]) -> int | None:
    """Return the theme that a line asks for, if it is not one of the row's themes `now`.

    An export has the theme by id and by name, and a person may have changed either.
    """
    for written in line.themes:
        if written not in known:
            try:
                known[written] = -1 if written == "-1" else _leaf(state, written)
            except InputError as error:
                raise InputError(f"{line.place}: {error} Nothing was changed.") from None
    changed = sorted({known[written] for written in line.themes} - now)
    if changed[:1] == [-1]:
        raise InputError(f"{line.place} takes a row out of all themes. Give it one, or a blank.")
    if len(changed) > 1:
        both = " and ".join(map(state.title, changed))
        raise InputError(f"{line.place} gives the row two new themes, {both}. Keep one.")
    return changed[0] if changed else None


def _commonest(rows: list[_Found]) -> set[int]:
    """Return a row's theme, or those that most passages of a document have."""
    themes = [found.theme for found in rows if found.theme >= 0] or [-1]
    most = max(map(themes.count, set(themes)))
    return {theme for theme in set(themes) if themes.count(theme) == most}


def _changes(taxonomy: Taxonomy, lines: Iterator[Line]) -> Iterator[tuple[Line, list[_Found], int]]:
    known: dict[str, int] = {}
    applied = 0
    while some := list(islice(lines, LINES_AT_ONCE)):
        found = _found(taxonomy, (line.id for line in some))
        for line in some:
            if line.id not in found:
                raise InputError(
                    f"{line.place}: the themes have no row with the id {line.id!r}. A spreadsheet "
                    "may have changed it, if it looks like a number. Nothing was changed."
                )
            rows = found[line.id]
            now = _commonest(rows)
            theme = _changed_theme(taxonomy.state, known, line, now)
            # A line in which only the id or only the name was corrected still has the old theme.
            if theme in rows[0].former and any(known[written] in now for written in line.themes):
                applied += 1
            elif theme is not None:
                yield line, rows, theme
            elif line.is_checked and not rows[0].former and min(now) >= 0:
                yield line, rows, min(now)
    if applied:
        log.info(
            "Skipped %s that an earlier move has applied. To move such a row back, change both its "
            "theme and its name.",
            counted(applied, "line"),
        )


def move_as_listed(taxonomy: Taxonomy, table: Any) -> Change | None:
    """Move each row whose theme in a file or a DataFrame is not the one that it has, if any is.

    One that is marked as checked is confirmed where it is.
    """
    source = PurePath(table).name if isinstance(table, str | PathLike) else "a table"
    moves: Moves = {}
    theme_of: dict[str, int] = {}
    for line, rows, theme in _changes(taxonomy, read_moves(table)):
        if theme_of.setdefault(line.id, theme) != theme:
            raise InputError(f"{line.place} gives {line.id!r} a second new theme. Keep one.")
        _add_moves(moves, rows, theme)
        if len(theme_of) > MOST_MOVED:
            break  # `with_moves` refuses so many.
    if not moves:
        return None
    rows_moved = counted(len(theme_of), "row")
    themes = counted(len(set(theme_of.values())), "theme")
    return Change(with_moves(taxonomy, moves), f"Moved {rows_moved} to {themes}, as in {source}.")


def moved_rows(taxonomy: Taxonomy) -> Mapping[tuple[int, int], Ints]:
    """Return the rows that people have moved, in each block that has any."""
    marks = {block: taxonomy.moved_in(*block) for block in taxonomy.blocks()}
    return {block: np.flatnonzero(is_moved) for block, is_moved in marks.items() if is_moved.any()}
