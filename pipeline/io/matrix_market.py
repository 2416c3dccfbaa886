"""Matrix Market files."""

from pathlib import Path
from typing import Any

from scipy.io import mminfo, mmread

from narrows.io.corpus import Mapper
from narrows.io.files import open_bytes
from narrows.io.options import ReadOptions
from narrows.model.dataset import Reading
from narrows.model.errors import InputError
from narrows.model.gate import check_shape

MAX_ENTRIES = 10**10


def load_matrix_market(path: Path) -> Any:
    try:
        with open_bytes(path) as stream:
            rows, columns, entries, *_ = mminfo(stream)
        check_shape((rows, columns), str(path))
        if entries > MAX_ENTRIES:
            raise InputError(
                f"{path} declares {entries:,} entries; the limit is {MAX_ENTRIES:,}. "
                "Check its header."
            )
        with open_bytes(path) as stream:
            return mmread(stream, spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(
            f"{path} is not valid Matrix Market: {str(error).rstrip('.')}. Mend it, or write it "
            "again with scipy.io.mmwrite."
        ) from None


def read_matrix_market(path: Path, options: ReadOptions, mapper: Mapper) -> Reading:
    return Reading(load_matrix_market(path))
