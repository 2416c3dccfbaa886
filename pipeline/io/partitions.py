"""Hive partitions: folders such as year=2020, which hold a column that their files leave out."""

import re
from pathlib import Path
from urllib.parse import unquote

from narrows.io.options import ReadOptions

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def named_partitions(path: Path, options: ReadOptions) -> dict[str, str]:
    """Return the value of each partition above a file that a setting names as a column."""
    named = options.id_column, options.label_column, options.group_column, options.feature_column
    wanted = {name.casefold() for name in named if name}
    folders = (re.fullmatch(r"([^=]+)=(.*)", folder) for folder in path.parent.parts)
    values = {unquote(match[1]): unquote(match[2]) for match in folders if match}
    return {
        name: "" if value == _MISSING else value
        for name, value in values.items()
        if name.casefold() in wanted
    }
