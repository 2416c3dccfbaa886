"""The settings that say how to read an input."""

import codecs
import io
import os
import re
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from narrows.matrix.kinds import InputKind
from narrows.model.settings import Scale, Settings

MAX_NGRAM = 10
MAX_WINDOW = 100
# Version 2 counts a single Chinese character, segments Chinese and Japanese in any language, knows
# the Turkish I and the stand-ins for Romanian and Hungarian letters, and drops stop phrases.
FIRST_WORD_RULES = 1
LATEST_WORD_RULES = 2
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_VECTOR_FILE = re.compile(r"(?i).*\.(?:npy|parquet|pq)(?:\?.*)?")
_OTHER_FILE = re.compile(r"(?i).*\.(?:npz|csv|tsv|txt|jsonl?|pt|pkl|pickle|h5|safetensors|gz|zip)")

AUTO: Final = "auto"
LANGUAGE_CODES = {  # ISO 639-1
    "english": "en", "catalan": "ca", "chinese": "zh", "czech": "cs", "danish": "da", "dutch": "nl",
    "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hungarian": "hu",
    "italian": "it", "japanese": "ja", "norwegian": "no", "polish": "pl", "portuguese": "pt",
    "romanian": "ro", "russian": "ru", "spanish": "es", "swedish": "sv", "turkish": "tr",
}  # fmt: skip

# An int is a number of documents, and a float is a fraction of all documents.
Documents = Annotated[int, Field(ge=1)] | Annotated[float, Field(ge=0, le=1)]


def _listed(value: Any) -> Any:
    """Split a string at its commas, and return anything else as it is."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: _listed(value) or (), json_schema_input_type=str | list[str]),
]


def is_vector_file(embeddings: str | None) -> bool:
    """Say whether the setting `embeddings` names a file, and not a column."""
    return bool(_VECTOR_FILE.fullmatch(embeddings or ""))


class FileOptions(Settings):
    """The settings that say which files to read and where the data is in them."""

    format: str | None = Field(
        None, description="the input's format; by default it follows from the file's name"
    )
    encoding: str = Field("utf-8", description="the encoding of the text files that are read")
    text_column: str = Field(
        "text", description="the field that holds the text, or a path such as data.text"
    )
    id_column: str | None = Field(
        None,
        description="the field that holds each row's id, or none; by default id, else the first "
        "column of a table of counts, else the row number",
    )
    find_columns: bool = Field(
        False, description="whether other usual names, such as body and doc_id, serve for those two"
    )
    label_column: str | None = Field(
        None, description="the field that holds true labels, for scoring and for discriminative"
    )
    labels: str | None = Field(
        None,
        description="a file of true labels: one a line, or a .csv or .tsv table of ids in which "
        "label_column, by default the second, has the labels",
    )
    group_column: str | None = Field(None, description="the field that holds each row's group")
    group_by: Literal["input", "file"] | None = Field(
        None, description="whether each input or each file is a group, if no field gives the groups"
    )
    more_inputs: tuple[str, ...] = Field((), description="further inputs of the same format")
    constraints: str | None = Field(
        None, description="a table of rows that must or cannot be together, and of seed labels"
    )
    ignore_columns: Names = Field(
        (), description="the fields of a wide table to leave out, as in date,notes"
    )
    second_view: str | None = Field(
        None, description="a second input about the same rows, which is read as the first is"
    )
    row_names: str | None = Field(None, description="a file of a matrix's row ids, one a line")
    column_names: str | None = Field(
        None, description="a file of a matrix's column names, one a line"
    )
    layout: Literal["auto", "text", "long", "wide"] = Field(
        "auto",
        description="what a table's lines are: texts, (row, column, count), or whole rows; auto "
        "goes by the header",
    )
    feature_column: str | None = Field(
        None, description="the field of a long table that names the column; by default the second"
    )
    count_column: str | None = Field(
        None, description="the field of a long table that holds the count; by default the third"
    )
    delimiter: str | None = Field(
        None,
        description="the character between a table's fields, or tab; by default the header "
        "settles it",
    )
    quote_char: str | None = Field(
        None, description="the character that quotes a table's fields; by default the double quote"
    )
    escape_char: str | None = Field(
        None, description="the character that escapes a quote in a table, as Spark's backslash does"
    )
    decimal: Literal["auto", "point", "comma"] = Field(
        "auto", description="the decimal mark of a table; the other may then group thousands"
    )
    quotes: bool | None = Field(
        None,
        description="whether a table's fields may be quoted; by default they may, unless a TSV "
        "is ambiguous",
    )
    header_line: int | None = Field(
        None,
        ge=0,
        description="the line of a table's header, from 1, or 0 for none; by default the first "
        "below any title",
    )
    skip_rows: int | None = Field(
        None,
        ge=0,
        description="the lines below a table's header to leave out; by default none, but for the "
        "further header lines of Qualtrics",
    )
    sheet: str | None = Field(
        None, description="the name or number of a workbook's sheet; by default the first with data"
    )
    layer: str | None = Field(
        None, description="the matrix of an AnnData file: a layer's name, or raw; by default X"
    )
    genome: str | None = Field(
        None, description="the genome to read, if 10x output has one matrix for each of several"
    )
    variable: str | None = Field(
        None, description="the matrix of a MATLAB file; needed if the file has several"
    )
    index_base: int | None = Field(
        None,
        ge=0,
        le=1,
        description="the number of an svmlight file's first column, 0 or 1; by default 1, unless "
        "the file has a 0",
    )
    anonymous: bool = Field(
        False, description="whether to read the input from a public bucket, with no credentials"
    )
    input_sweep: str | None = Field(
        None, description="if the input is a store, the sweep whose data to take"
    )
    embeddings: str | None = Field(
        None,
        description="a vector for each row, to use beside its words: a .npy or Parquet file, "
        "or a column of the input",
    )
    embed: str | None = Field(
        None,
        description="the model that computes such vectors, by its name on the Hugging Face "
        "Hub or its folder; if it is given no name, all-MiniLM-L6-v2, or a multilingual model "
        "for texts in other languages",
    )

    @property
    def vector_column(self) -> str | None:
        """The column that holds the embeddings, if one does."""
        return None if is_vector_file(self.embeddings) else self.embeddings

    @field_validator("embed", mode="before", json_schema_input_type=bool | str | None)
    @classmethod
    def _model_name(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return DEFAULT_MODEL if value else None
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @field_validator("embeddings", mode="before")
    @classmethod
    def _vector_place(cls, value: Any) -> Any:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(value, str) and _OTHER_FILE.fullmatch(value):
            raise ValueError("save the vectors with numpy.save or as Parquet")
        return value

    @field_validator("sheet", mode="before", json_schema_input_type=str | int | None)
    @classmethod
    def _name_or_number(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int) else value

    @field_validator("quote_char", "escape_char")
    @classmethod
    def _one_mark(cls, value: str | None) -> str | None:
        if value is not None and (len(value) != 1 or value.isspace()):
            raise ValueError("give one character that is not a space")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError("there is no such encoding; try utf-8, cp1252 or utf-16") from None
        return codecs.lookup(name).name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = "\t" if value in ("tab", "\\t") else value
        if value is not None and (len(value) != 1 or value in '"\r\n'):
            raise ValueError("give one character, such as ';', or the word tab")
        return value


class MatrixOptions(Settings):
    """The settings that say how to interpret and transform a matrix."""

    kind: InputKind = Field("counts", description="what the numbers of a matrix are")
    distance_scale: Scale = Field(
        "auto",
        description="the t of exp(-d/t), which turns the input's distances into similarities; auto "
        "is the mean distance to the 10 nearest neighbours",
    )
    transpose: bool = Field(False, description="whether to cluster the columns")
    across: str | None = Field(
        None,
        description="a column of batches, sources, eras or languages, whose marks are taken out "
        "of the counts so that the clusters run across them",
    )
    reduce: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="the dimensions to which PCA, or for counts the SVD of log-tf-idf rows, "
        "reduces the rows for the methods that take points",
    )
    word_classes: str | None = Field(
        None, description="a store in which words were clustered; its clusters replace the words"
    )
    word_classes_k: int | None = Field(
        None, description="the k of that clustering; by default its only or recommended one"
    )
    word_classes_method: str | None = Field(
        None, description="the method of that clustering, if the store has several"
    )
    landmarks: str | None = Field(
        None,
        description="a store whose landmarks the embeddings are measured against; by default "
        "new ones are drawn",
    )
    landmarks_sweep: str | None = Field(
        None, description="the sweep of that store; by default the one last asked for"
    )


class TextOptions(Settings):
    """The settings that say how text is tokenised and counted."""

    rows: Literal["documents", "words"] = Field(
        "documents", description="what to cluster: documents by their words, or words by context"
    )
    paragraphs: bool = Field(False, description="whether to cut texts at their blank lines")
    passages: bool | Literal["auto"] = Field(
        False,
        description="whether the themes are found among passages of the texts; by default they "
        "are if most texts have over about 1,000 words",
    )
    clean: bool = Field(
        False,
        description="whether markup, addresses, quoted replies, boilerplate and non-answers are "
        "set aside, and repeated texts count once while clusters are found",
    )
    missing_text: tuple[str, ...] | None = Field(
        None,
        description="the texts that stand for a missing one, as in NA,-99, or none; by default NA, "
        "NULL, NaN and the like",
    )
    token_pattern: str | None = Field(
        None,
        description="a regular expression for a word; by default two or more word characters, or "
        "one or more if the rows are words",
    )
    language: str | None = Field(
        None,
        description="the language, which sets the function words to drop and the stemmer, and "
        "keeps contractions whole; or several, as in en,de; or auto to find them",
    )
    stem: bool = Field(
        True, description="whether, with a language, all the forms of a word count as one"
    )
    function_words: bool = Field(
        True, description="whether, with a language, its function words are added to the stop words"
    )
    keep_words: Names = Field(
        (), description="words to count even if they are stop words, short or rare, as in not,up"
    )
    drop_words: Names = Field(
        (), description="further words to drop, in all their forms, as in please,thanks"
    )
    word_rules: int | None = Field(
        None,
        ge=FIRST_WORD_RULES,
        le=LATEST_WORD_RULES,
        description="the version of the rules for words, which new rows inherit from their store; "
        "by default the latest, and only then are the text's language and spacing checked",
    )
    lowercase: bool = Field(True, description="whether letter case is ignored")
    stop_words: str | tuple[str, ...] | None = Field(
        None,
        description="the words to drop: english, none, a file with one a line or, in a config, a "
        "list; by default english, or none besides a language's own, or none if the rows are words",
    )
    ngrams: tuple[int, int] = Field(
        (1, 1), description="the lengths of the word sequences to count, as in 1..2"
    )
    min_count: int | None = Field(
        None,
        ge=1,
        description="the fewest times that a word must occur; by default 1, or 10 if the rows are "
        "words",
    )
    min_df: Documents = Field(
        1, description="the fewest documents that must have a word; with a decimal point, a share"
    )
    max_df: Documents = Field(
        1.0, description="the most documents that may have a word; with a decimal point, a share"
    )
    max_features: int | None = Field(
        None,
        ge=0,
        description="the number of most frequent words to keep as columns, or 0 for all; by "
        "default 10,000, and more for over 200,000 texts",
    )
    window: int = Field(
        1, ge=1, le=MAX_WINDOW, description="the words on each side that are a word's context"
    )
    contexts: Literal["apart", "pooled"] = Field(
        "apart", description="whether a context on the left differs from the same on the right"
    )
    snippets: bool = Field(True, description="whether to store the start of each text")
    keep_text: bool = Field(
        False, description="whether to store each whole text, from which themes get their phrases"
    )
    keep_columns: bool = Field(
        False, description="whether to store the other columns of a table of texts"
    )

    @property
    def languages(self) -> list[str]:
        """The main language, and then any others."""
        return self.language.split(",") if self.language else []

    @field_validator("language", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _language_names(cls, value: Any) -> Any:
        if not isinstance(value, str | list | tuple):
            return value
        name_of = {code: name for name, code in LANGUAGE_CODES.items()}
        written = [str(one).strip().lower() for one in _listed(value)]
        names = list(dict.fromkeys(name_of.get(one, one) for one in written))
        if names != [AUTO] and not (names and set(names) <= LANGUAGE_CODES.keys()):
            raise ValueError(f"give auto, or one or more of {', '.join(LANGUAGE_CODES)}")
        return ",".join(names)

    @field_validator("missing_text", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _split_texts(cls, value: Any) -> Any:
        return () if value == "none" else _listed(value)

    @field_validator("ngrams", mode="before")
    @classmethod
    def _parse_ngram_range(cls, value: Any) -> tuple[int, int]:
        written = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        match = re.fullmatch(r"\s*(?:(\d{1,9})\s*(?:\.\.|-|,)\s*)?(\d{1,9})\s*", written)
        if not match or not 1 <= int(match[1] or 1) <= int(match[2]) <= MAX_NGRAM:
            raise ValueError(f"give a range within 1..{MAX_NGRAM}; 2 is short for 1..2")
        return int(match[1] or 1), int(match[2])

    @field_validator("min_df", "max_df", mode="before")
    @classmethod
    def _count_or_fraction(cls, value: Any) -> Any:
        """Parse a string with a decimal point as a float: "1" is one document, "1.0" is all."""
        if isinstance(value, str) and re.fullmatch(r"\d+\.\d*|\.\d+", value.strip()):
            return float(value)
        return value

    @field_validator("token_pattern")
    @classmethod
    def _valid_pattern(cls, pattern: str | None) -> str | None:
        import regex

        try:
            if pattern is not None and regex.compile(pattern).groups > 1:
                raise ValueError("it may have one group at most; write the others as (?:...)")
        except regex.error as error:
            raise ValueError(f"that is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _settings_fit_rows(self) -> Self:
        if self.rows == "documents" and (self.window, self.contexts) != (1, "apart"):
            raise ValueError("`window` and `contexts` apply only with `rows='words'`")
        if self.rows == "words" and self.ngrams != (1, 1):
            raise ValueError("`ngrams` does not apply with `rows='words'`")
        return self


class ReadOptions(TextOptions, MatrixOptions, FileOptions):
    """All the settings for reading an input."""

    @model_validator(mode="before")
    @classmethod
    def _across_gives_the_groups(cls, values: Any) -> Any:
        if not (isinstance(values, dict) and values.get("across")) or values.get("group_by"):
            return values
        if values.get("group_column") not in (None, values["across"]):
            raise ValueError("`across` names the column of groups. Leave out `group_column`")
        return values | {"group_column": values["across"]}

    @model_validator(mode="after")
    def _rows_suit(self) -> Self:
        is_plain = self.rows == "documents" and not self.transpose
        if self.across and not (is_plain and self.kind == "counts"):
            raise ValueError("`across` goes only with rows that are documents or cells, as counts")
        if self.passages is True and (self.paragraphs or not is_plain):
            raise ValueError("`passages` goes only with whole documents as rows")
        if len(self.languages) > 1 and not is_plain:
            raise ValueError("a list for `language` goes only with rows that are documents")
        return self

    @model_validator(mode="after")
    def _one_grouping(self) -> Self:
        if self.group_by and (self.group_column or self.transpose):
            raise ValueError("`group_by` does not go with `group_column` or `transpose`")
        return self

    @model_validator(mode="after")
    def _cleans_documents(self) -> Self:
        if self.clean and (self.rows == "words" or self.transpose):
            raise ValueError("`clean` goes only with rows that are documents")
        return self

    @model_validator(mode="after")
    def _one_embedding(self) -> Self:
        if self.embed and self.embeddings:
            raise ValueError("`embed` computes the vectors that `embeddings` supplies. Give one")
        if self.embed or self.embeddings:
            if self.rows == "words" or self.transpose or self.kind != "counts":
                raise ValueError("embeddings go only with rows that are documents, as counts")
            if self.paragraphs and self.vector_column:
                raise ValueError("a column of `embeddings` has no vectors for `paragraphs`")
            if self.passages is True and self.embeddings:
                raise ValueError("`embeddings` have no vectors for `passages`. Give `embed`")
        return self

    def side_files(self) -> dict[str, str]:
        """Return the path that each file-valued setting names, by setting.

        The identity of an input depends on the content of these files, not on their paths.
        """
        named = {"row_names": self.row_names, "column_names": self.column_names}
        named |= {"labels": self.labels, "constraints": self.constraints}
        if isinstance(self.stop_words, str) and self.stop_words not in ("english", "none"):
            named["stop_words"] = self.stop_words
        if is_vector_file(self.embeddings):
            named["embeddings"] = self.embeddings
        return {setting: path for setting, path in named.items() if path}

    def changed(self) -> set[str]:
        """Return the names of the settings that differ from their defaults."""
        fields = ReadOptions.model_fields
        return {name for name in fields if repr(getattr(self, name)) != repr(fields[name].default)}


INPUT_GROUPS: dict[str, type[Settings]] = {
    "file": FileOptions,
    "matrix": MatrixOptions,
    "text": TextOptions,
}
