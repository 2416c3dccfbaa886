"""`narrows.Themes`: the command `narrows themes` as a scikit-learn estimator."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from narrows.errors import InputError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.config.themes import themes_config
from narrows.flows.executors.executor import Executor
from narrows.flows.executors.progress import SHOWS_BAR
from narrows.flows.library.cells import write_themes
from narrows.flows.library.sweep import prepare
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.update import require_themes, update_themes
from narrows.flows.stages.workspace import Workspace
from narrows.io.in_memory import is_anndata
from narrows.io.options import ReadOptions
from narrows.io.tables.frames import is_table
from narrows.io.usual_columns import ID_NAMES
from narrows.kernels.arrays import Labels
from narrows.model.summary import only
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.trends import TrendOptions, trends
from narrows.report.notebook import tree_html
from narrows.report.page import render_report
from narrows.results import Results
from narrows.store.revisions import Change, revise, undo
from narrows.store.root import Store
from narrows.store.storage.memory import Memory
from narrows.store.summaries import find_report, save_report
from narrows.store.sweeps import set_latest
from narrows.store.upkeep.copying import copy_revisions, copy_store
from narrows.themes import edits
from narrows.wording import log_notes

log = logging.getLogger(__name__)

# These parameters have the names of settings, and are passed on as they are.
_SETTINGS = "language", "embed", "min_size", "keep_words", "drop_words", "text_column"


@contextmanager
def _quietly() -> Iterator[None]:
    token = SHOWS_BAR.set(False)
    try:
        yield
    finally:
        SHOWS_BAR.reset(token)


def _rows(X: Any) -> tuple[Any, dict[str, Any]]:
    """Return the rows with any settings that they need. Ids that repeat are not used."""
    if isinstance(X, Iterator):
        return [*X], {}
    if is_anndata(X):
        return X, {} if X.obs_names.is_unique else {"id_column": "none"}
    is_repeated = isinstance(X, pd.Series | pd.DataFrame) and not X.index.is_unique
    return X.reset_index(drop=True) if is_repeated else X, {}


def _has_no_ids(X: Any) -> bool:
    """Say whether texts in memory have only their positions for ids, which old rows have too."""
    if isinstance(X, pd.DataFrame):
        names = {re.sub(r"[\W_]", "", str(name).casefold()) for name in X.columns}
        has_texts = any(kind.kind not in "biuf" for kind in X.dtypes)
        return (
            has_texts and isinstance(X.index, pd.RangeIndex) and names.isdisjoint({"id", *ID_NAMES})
        )
    if isinstance(X, pd.Series):
        return isinstance(X.index, pd.RangeIndex)
    return is_table(X, ReadOptions.parse({}))


@dataclass(eq=False, repr=False)
class Themes(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Find the themes of texts, a table, a matrix of counts or single cells, and name them.

    It gives the answer of `narrows themes`, in this process and with its store in memory.

    Parameters
    ----------
    n_themes : int, optional
        The number of themes at the bottom of the tree. By default it is found.
    language : str
        The language of the texts, which sets their function words and stems.
    embed : bool or str, optional
        A sentence-transformers model, by its name or folder, whose embeddings are used beside the
        words. True takes all-MiniLM-L6-v2. Without this, nothing is downloaded.
    random_state : int, RandomState or None
        The seed. The same whole number gives the same themes, for any `n_jobs`.
    min_size : int, optional
        The fewest rows in a theme.
    keep_words, drop_words : sequence of str
        Words to count although they are function words, and further words to leave out.
    text_column : str, optional
        The column of a table that holds the texts. By default it is found by its name.
    n_jobs : int or None
        The number of threads. -1 is one for each CPU.
    settings : dict, optional
        Any further keys of the config, such as `restarts` or `layer`.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        Each row's theme, or -1 for a row with nothing to place it by.
    themes_ : DataFrame
        A row for each theme: `theme`, `parent`, `name`, `size`, `terms` and `support`.
    """

    n_themes: int | None = None
    language: str = "english"
    embed: bool | str | os.PathLike[str] | None = None
    random_state: Any = 0
    min_size: int | None = None
    keep_words: Sequence[str] = ()
    drop_words: Sequence[str] = ()
    text_column: str | None = None
    n_jobs: int | None = -1
    settings: Mapping[str, Any] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None, embeddings: Any = None) -> Self:
        """Find the themes of X, which may also be a path. `y` is ignored.

        `embeddings` are the rows' own vectors, as an array, a file or the name of a column.
        """
        if not isinstance(self.n_themes, Integral | None):
            raise InputError(f"n_themes = {self.n_themes!r}: give a whole number, or None.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        memory, (X, given) = Memory(), _rows(X)
        given |= {name: getattr(self, name) for name in _SETTINGS} | dict(self.settings or {})
        given |= {"k": self.n_themes, "seed": int(seed), "output": memory.url}
        given |= {"cluster": "none", "threads": effective_n_jobs(self.n_jobs)}
        if embeddings is not None:
            given["embeddings"] = embeddings
        workspace = Workspace(*prepare(X, given, themes_config))
        with _quietly():
            return self._take(workspace.reader(run_sweep(workspace)))

    def _take(self, reader: SweepReader) -> Self:
        self._reader, results = reader, Results(reader)
        self.labels_ = results.labels()
        self.themes_ = results.table("themes").astype({"parent": "Int64"})
        return self

    def terms(self, theme: int | str) -> pd.DataFrame:
        """Return the terms of a theme, given by its id or its name, from the highest score down."""
        check_is_fitted(self)
        tables = self._reader.themes
        terms = only(tables.terms, tables.terms["theme"] == tables.find(theme))
        return pd.DataFrame(terms).drop(columns="theme").infer_objects()

    def predict(self, X: Any, embeddings: Any = None) -> Labels:
        """Return the theme of each new row, or -1. The other rows make no difference to it."""
        check_is_fitted(self)
        if isinstance(X, str) and not os.path.exists(X) and "://" not in X:  # noqa: PTH110  It may be long.
            raise InputError(f"There is no file {X[:60]!r}. If that is a text, put it in a list.")
        X, given = _rows(X)
        if embeddings is not None:
            given["embeddings"] = embeddings
        return np.array(Results(self._reader).assign(X, **given)["cluster"], np.int32)

    def _revised(self, change: Change | None = None) -> Self:
        """Apply a change, or with none undo the last, and take the themes that result."""
        check_is_fitted(self)
        store, sweep = self._reader.store, self._reader.sweep
        require_themes(self._reader)
        log.info("%s", revise(store, sweep, change) if change else undo(store, sweep))
        return self._take(SweepReader(store, sweep.id))

    def rename(self, theme: int | str, name: str) -> Self:
        """Give a theme another name. Every edit of a loaded model is written to its store."""
        return self._revised(lambda state: edits.rename(state, theme, name))

    def merge(self, *themes: int | str) -> Self:
        """Make one theme of several, under the id and the name of the first."""
        return self._revised(lambda state: edits.merge(self._reader.store, state, themes))

    def split(self, theme: int | str, k: int | None = None) -> Self:
        """Divide a theme's rows among k new themes below it. By default, k is found."""
        return self._revised(lambda state: edits.split(self._reader.store, state, theme, k))

    def drop(self, theme: int | str) -> Self:
        """Remove a theme. Its rows get -1, and so do new rows that are like them."""
        return self._revised(lambda state: edits.drop(state, theme))

    def undo(self) -> Self:
        """Take back the last edit or update that still stands."""
        return self._revised()

    def update(self, X: Any, embeddings: Any = None) -> Self:
        """Add new rows after the old ones, and new themes for those that fit nowhere."""
        check_is_fitted(self)
        X, given = _rows(X)
        if embeddings is not None:
            given["embeddings"] = embeddings
        if _has_no_ids(X):
            given["id_column"] = "none"
        options = ExecutorOptions.parse(
            {"cluster": "none", "threads": effective_n_jobs(self.n_jobs)}
        )
        with _quietly(), Executor(options) as executor:
            log_notes(log, update_themes(self._reader, X, given, executor))
        return self._take(SweepReader(self._reader.store, self._reader.sweep.id))

    def log(self) -> pd.DataFrame:
        """Return the revisions, each with its time and what changed."""
        check_is_fitted(self)
        return Results(self._reader).table("log")

    def rows(self) -> pd.DataFrame:
        """Return each row's theme, name, fit, runner-up and outlier flag, and its own columns."""
        check_is_fitted(self)
        return Results(self._reader).table("rows")

    def trends(
        self,
        time: str | None = None,
        every: str | None = None,
        by: str | None = None,
        date_order: str | None = None,
    ) -> pd.DataFrame:
        """Return each theme's share by the periods of a column of dates, or by any column."""
        check_is_fitted(self)
        found = trends(ThemeRows(self._reader), TrendOptions(time, every, by, date_order))
        return pd.DataFrame(found.table).infer_objects()

    def plot(self, what: str = "tree", themes: Sequence[int | str] = (), **options: str) -> Any:
        """Return a matplotlib figure: tree, terms, trends or flow. `options` are for trends."""
        from narrows.report.figures import draw

        check_is_fitted(self)
        return draw(self._reader, what, None, themes, TrendOptions(**options))

    def annotate(self, adata: Any, key: str = "theme") -> Self:
        """Write the themes into AnnData. An estimator that is not fitted is first fitted to it.

        `obs[key]` gets each cell's theme, and `obs[key + "_name"]` its name. The marker genes go to
        `uns[key + "_markers"]`, which scanpy's `rank_genes_groups` plots take as their `key`. Cells
        other than the fitted ones are labelled by `predict`.
        """
        if not is_anndata(adata):
            raise InputError(f"annotate takes AnnData, and not {type(adata).__name__}.")
        is_fitted_to_it = not hasattr(self, "labels_")
        if is_fitted_to_it:
            self.fit(adata)
        is_fitted_to_it |= Results(self._reader).ids.tolist() == [*adata.obs_names]
        labels = self.labels_ if is_fitted_to_it else self.predict(adata)
        write_themes(adata, key, labels, self._reader.themes)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a store, with its report. An existing store keeps its own sweeps."""
        check_is_fitted(self)
        reader, target = self._reader, Store(os.fspath(path))
        if target.format < reader.store.format:
            raise InputError(f"{target.url} is a store of an older format. Name a new folder.")
        with target.writing():
            copy_store(reader.store, target)
            copy_revisions(reader.store, target, reader.sweep)
            if not find_report(target, reader.sweep):
                save_report(target, reader.sweep, render_report(reader.as_found()))
            set_latest(target, reader.sweep.id)

    @classmethod
    def load(cls, path: str | os.PathLike[str], sweep: str | None = None) -> Self:
        """Open what `save` or `narrows themes` wrote. The store must stay where it is."""
        reader = SweepReader(os.fspath(path), sweep)
        config, finds_k = reader.provenance["config"], reader.sweep.configs[0].finds_k
        known = {
            name: config[name] for name in _SETTINGS if config.get(name) not in (None, [], "text")
        }
        model = cls(None if finds_k else reader.sweep.ks[-1], random_state=config["seed"], **known)
        return model._take(reader)

    def __getstate__(self) -> dict[str, Any]:
        """Return the state for pickle. A store in memory is copied, and any other is named."""
        state = dict(super().__getstate__())
        if reader := state.pop("_reader", None):
            objects = reader.store.objects
            state["_store"] = (
                objects if isinstance(objects, Memory) else objects.url,
                reader.sweep.id,
            )
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_store" in state:
            place, sweep = state.pop("_store")
            state["_reader"] = SweepReader(getattr(place, "url", place), sweep)
        super().__setstate__(state)

    def _repr_html_(self) -> str:
        return tree_html(self._reader) if hasattr(self, "labels_") else str(super()._repr_html_())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
