"""The settings that say how to read an input."""

import codecs
import io

from pydantic import Field, field_validator

from narrows.model.kinds import InputKind, Scale
from narrows.model.settings import Settings

# The settings that say where things are in a file. The others say what to make of them.
ABOUT_THE_FILE = (
    "format", "encoding", "text_column", "id_column", "label_column", "labels", "group_column",
    "row_names", "column_names",
)  # fmt: skip


class ReadOptions(Settings):
    format: str | None = Field(
        None, description="the input's format; by default it follows from the file's name"
    )
    kind: InputKind = Field("counts", description="what the numbers of a matrix are")
    distance_scale: Scale = Field(
        "auto",
        description="the t of exp(-d/t), which turns the input's distances into similarities; auto "
        "is the mean distance to the 10 nearest neighbours",
    )
    encoding: str = Field("utf-8", description="the encoding of the text files that are read")
    text_column: str = Field("text", description="the field that holds the text")
    id_column: str | None = Field(
        None, description="the field that holds each row's id; by default id, else the row number"
    )
    label_column: str | None = Field(
        None, description="the field that holds true labels, which are used only for scoring"
    )
    labels: str | None = Field(
        None,
        description="a file of true labels: one a line, or a .csv or .tsv table of ids in which "
        "label_column, by default the second, has the labels",
    )
    group_column: str | None = Field(None, description="the field that holds each row's group")
    max_features: int = Field(
        10_000, ge=0, description="the number of most frequent words to keep, or 0 for all"
    )
    stop_words: str | tuple[str, ...] = Field(
        "english",
        description="the words to drop: english, none, a file with one a line or, in a config, a "
        "list",
    )
    snippets: bool = Field(True, description="whether to store the start of each text")
    row_names: str | None = Field(None, description="a file of a matrix's row ids, one a line")
    column_names: str | None = Field(
        None, description="a file of a matrix's column names, one a line"
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError("there is no such encoding; try utf-8, cp1252 or utf-16") from None
        return codecs.lookup(name).name

    def side_files(self) -> dict[str, str]:
        """The settings that name a file. A reading depends on its content, not on its path."""
        named = {"row_names": self.row_names, "column_names": self.column_names}
        named["labels"] = self.labels
        if isinstance(self.stop_words, str) and self.stop_words not in ("english", "none"):
            named["stop_words"] = self.stop_words
        return {setting: path for setting, path in named.items() if path}
