"""Matrix Market files."""

import io
import re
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
_WHOLE = rb"[+-]?\d++"
_REAL = rb"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|(?i:nan|inf|infinity))"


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
    rows, columns, entries, layout, field, _ = mminfo(plain)
    check_shape((rows, columns), str(path))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{path} declares {entries:,} entries; the limit is {MAX_ENTRIES:,}. Check its header."
        )
    _check_entries(plain, path, layout, field)
    return mmread(plain, spmatrix=False)


def _check_entries(plain: Path, path: Path, layout: str, field: str) -> None:
    """scipy ignores whatever follows a number, so it would read 1,5 as 1."""
    values = {"pattern": [], "real": [_REAL], "double": [_REAL], "complex": [_REAL, _REAL]}
    numbers = [_WHOLE] * (2 if layout == "coordinate" else 0) + values.get(field, [_WHOLE])
    good_lines = re.compile(rb"(?:[ \t]*+(?:%b[ \t]*+)?\n)*+" % rb"[ \t]++".join(numbers))
    with plain.open("rb") as stream:
        done = next(n for n, line in enumerate(stream, 1) if line.strip()[:1] not in b"%")
        while lines := stream.read(2**20) + stream.readline():
            match = good_lines.match(lines)
            assert match
            done += lines.count(b"\n", 0, match.end())
            if rest := lines[match.end() :]:
                shown = rest.partition(b"\n")[0][:60].decode(errors="replace")
                raise InputError(
                    f"{path}, line {done + 1}: {shown!r} is not an entry of a {layout} {field} "
                    f"matrix, which is what the header declares. Give {len(numbers)} numbers a "
                    "line, with a point for decimals and no thousands separator."
                )
