"""Labels and groups that stand for a missing value."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from narrows.errors import InputError
from narrows.io.options import ReadOptions
from narrows.io.text.corpus import MISSING
from narrows.matrix.kinds import GROUP
from narrows.matrix.scratch.columns import spans_of
from narrows.matrix.scratch.staging import Staging
from narrows.matrix.scratch.strings import StringColumn
from narrows.model.dataset import InputData
from narrows.wording import counted

_ALSO_NAMES = "NA", "null"  # of North America, and of a genotype


def _count_marks(values: Iterable[str], marks: frozenset[str]) -> Counter[str]:
    return Counter(filter(marks.__contains__, values))


def _marks_in(values: Sequence[str], marks: frozenset[str], staging: Staging) -> Counter[str]:
    if not isinstance(values, StringColumn) or values.is_local:
        return _count_marks(values, marks)
    calls = [partial(_count_marks, values.part(span), marks) for span in spans_of(len(values))]
    return sum(staging.map("Checking labels", calls), Counter[str]())


def blank_missing_labels(reading: InputData, options: ReadOptions, staging: Staging) -> None:
    """Empty the labels and groups such as N/A, in place. Refuse one that may be a name."""
    marks = frozenset(MISSING if options.missing_text is None else options.missing_text)
    for role in "label", GROUP:
        rows_of = _marks_in(reading.rows.get(role, ()), marks, staging)
        if not rows_of:
            continue
        doubtful = [mark for mark in rows_of if mark in _ALSO_NAMES]
        if doubtful and options.missing_text is None:
            raise InputError(
                f"The {role} of {counted(rows_of[doubtful[0]], 'row')} is {doubtful[0]!r}. Give "
                f"`missing_text={','.join(rows_of)!r}` if that means missing, or "
                "`missing_text='none'` if it is a name."
            )
        reading.rows[role] = StringColumn(
            "" if value in marks else value for value in reading.rows[role]
        )
        listed = " or ".join(map(repr, rows_of))
        reading.notes.append(
            f"Read the {role} {listed} of {counted(rows_of.total(), 'row')} as missing."
        )
