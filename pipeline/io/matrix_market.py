"""Matrix Market files."""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.io import mminfo, mmread

from narrows.io.corpus import Mapper
from narrows.io.files import open_bytes
from narrows.io.options import ReadOptions
from narrows.model.dataset import Reading
from narrows.model.errors import InputError
from narrows.model.gate import check_shape

MAX_ENTRIES = 10**10


def read_matrix_market(path: Path, options: ReadOptions, mapper: Mapper) -> Reading:
    # scipy gets a plain file that ends in a newline: given a stream, it can abort the process.
    with TemporaryDirectory() as folder:
        plain = Path(folder, "matrix.mtx")
        try:
            with plain.open("w", encoding="utf-8") as copy, open_bytes(path) as stream:
                text = io.TextIOWrapper(stream, options.encoding, errors="replace")
                copy.write(text.read(1).removeprefix("\ufeff"))
                shutil.copyfileobj(text, copy)
                copy.write("\n")
            return Reading(_parse(plain, path))
        except InputError:
            raise
        except (ValueError, OverflowError, MemoryError) as error:
            raise InputError(
                f"{path} is not valid Matrix Market: {str(error).rstrip('.')}. Check --encoding, "
                "or write it again with scipy.io.mmwrite."
            ) from None


def _parse(plain: Path, path: Path) -> Any:
    rows, columns, entries, *_ = mminfo(plain)
    check_shape((rows, columns), str(path))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{path} declares {entries:,} entries; the limit is {MAX_ENTRIES:,}. Check its header."
        )
    return mmread(plain, spmatrix=False)
