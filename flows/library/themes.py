"""`narrows.Themes`: the command `narrows themes` as a scikit-learn estimator."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Literal, Self, overload

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from narrows.errors import InputError
from narrows.flows.config.compute import ExecutorOptions
from narrows.flows.config.sweep import PATHS, SweepOptions
from narrows.flows.config.themes import themes_config
from narrows.flows.executors.executor import Executor
from narrows.flows.executors.progress import SHOWS_BAR
from narrows.flows.library.cells import layer_to_read, write_themes
from narrows.flows.library.fitted_cells import are_fitted_cells
from narrows.flows.library.inputs import has_no_ids, refuse_vectors_as_y, rows_and_settings
from narrows.flows.library.row_index import index_in_input, index_of_new, with_index
from narrows.flows.library.sweep import prepare
from narrows.flows.stages.keeping.forgetting import forget_rows
from narrows.flows.stages.keeping.naming import Request, language_model, name_themes, plan_naming
from narrows.flows.stages.keeping.revising import require_head, restore, revise, undo
from narrows.flows.stages.keeping.update import update_themes
from narrows.flows.stages.order import run_sweep
from narrows.flows.stages.workspace import Workspace
from narrows.io.in_memory import is_anndata
from narrows.io.options import AUTO, TextOptions
from narrows.kernels.arrays import Labels
from narrows.model.summary import Columns
from narrows.query.assign import assign_now
from narrows.query.reader import SweepReader
from narrows.query.theme_rows import ThemeRows
from narrows.query.themes import term_table
from narrows.query.trends import TrendOptions, trends
from narrows.report.notebook import tree_html
from narrows.report.page import render_report
from narrows.report.text import result_warnings
from narrows.results import Results
from narrows.store.legacy import read_history, upgrade, upgraded
from narrows.store.root import Store
from narrows.store.storage.memory import Memory
from narrows.store.summaries import save_report
from narrows.store.sweeps import set_latest
from narrows.store.taxonomy.history import History, Revision
from narrows.store.upkeep.copying import copy_themes
from narrows.taxonomy.changes import edits
from narrows.taxonomy.changes.split import split
from narrows.taxonomy.language_model.settings import NamingOptions
from narrows.taxonomy.steering import adding, arranging, moving
from narrows.wording import log_notes

log = logging.getLogger(__name__)

# These parameters have the names of settings, and are passed on as they are.
_SETTINGS = (
    *("language", "embed", "min_size", "keep_words", "drop_words", "text_column"),
    *("codebook", "discover", "across"),
)


@contextmanager
def _quietly() -> Iterator[None]:
    token = SHOWS_BAR.set(False)
    try:
        yield
    finally:
        SHOWS_BAR.reset(token)


def _flat(arguments: Sequence[Any]) -> list[Any]:
    """Return some ids that are given one by one, or as a list."""
    lists = ([one] if isinstance(one, str | Integral) else one for one in arguments)
    return [value for values in lists for value in values]


def _further_settings(recorded: Mapping[str, Any], k: int | None) -> dict[str, Any]:
    """Return the settings of a fit that are not the preset's, and that suit any other input."""
    preset = themes_config({"input": "any", "output": "any", "k": k}).recorded()
    names = {*SweepOptions.model_fields, *TextOptions.model_fields, "layer"}
    names -= {*_SETTINGS, *PATHS, "k", "seed"} - {"stop_words"}
    shared = names & recorded.keys() & preset.keys()
    return {name: recorded[name] for name in sorted(shared) if recorded[name] != preset[name]}


@dataclass(eq=False, repr=False)
class Themes(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Find the themes of texts, a table, a matrix of counts or single cells, and name them.

    It gives the answer of `narrows themes`, in this process and with its store in memory.

    Parameters
    ----------
    n_themes : int, optional
        The number of themes at the bottom of the tree. By default it is found.
    language : str or list of str, optional
        The language of the texts, which sets their function words and stems, or several, or "auto"
        to find them. By default it is English, or with `embed` auto.
    embed : bool or str, optional
        A sentence-transformers model, by its name or folder, whose embeddings are used beside the
        words. It needs the extra `models`. True takes all-MiniLM-L6-v2, which needs only the extra
        `embed`. Without this, nothing is downloaded.
    random_state : int, RandomState or None
        The seed. The same whole number gives the same themes, for any `n_jobs`.
    min_size : int, optional
        The fewest rows in a theme. By default it is 5.
    keep_words, drop_words : sequence of str
        Words to count although they are function words, and further words to leave out.
    text_column : str, optional
        The column of a table that holds the texts. By default it is found by its name.
    n_jobs : int or None
        The number of threads. -1 is one for each CPU.
    settings : dict, optional
        Any further keys of the config, such as `restarts` or `layer`.
    codebook : path, DataFrame, list of names or str, optional
        The themes that you already have: a table of `name`, and optionally `description`, `parent`
        and `examples`. It may also be a column of X in which some rows are labelled.
    discover : bool
        Whether further themes are found beside those of the codebook.
    across : str, optional
        A column of batches, sources, eras or languages, across which the themes are to run.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        Each row's theme, or -1 for a row with nothing to place it by.
    themes_ : DataFrame
        A row for each theme: `theme`, `parent`, `name`, `size`, `terms`, `support`,
        `distinctness`, `level`, `description`, `example` and `named_by`.
    """

    n_themes: int | None = None
    language: str | Sequence[str] | None = None
    embed: bool | str | os.PathLike[str] | None = None
    random_state: Any = 0
    min_size: int | None = None
    keep_words: Sequence[str] = ()
    drop_words: Sequence[str] = ()
    text_column: str | None = None
    n_jobs: int | None = -1
    settings: Mapping[str, Any] | None = None
    codebook: Any = None
    discover: bool = True
    across: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any = None, embeddings: Any = None) -> Self:
        """Find the themes of X, which may also be a path. `y` is ignored.

        `embeddings` are the rows' own vectors, as an array, a file or the name of a column.
        """
        refuse_vectors_as_y(y)
        memory = Memory()
        return self._fit(X, embeddings, {"output": memory.url})

    def fit_predict(self, X: Any, y: Any = None, embeddings: Any = None) -> Labels:
        """Find the themes of X as `fit` does, and return `labels_`."""
        return self.fit(X, y, embeddings).labels_

    def refit(self, X: Any, embeddings: Any = None) -> Self:
        """Fit again on X. The themes that match keep their ids, and any names that were given."""
        store, sweep = self._place
        history = read_history(store)
        if require_head(history, sweep) != history.head():
            raise InputError(
                f"{store.url} has newer themes than these. Save these elsewhere first."
            )
        self._fit(X, embeddings, {"output": store.url, "refit": True})
        if revision := self._reader.revision:
            log_notes(log, [revision.change, *revision.details])
        return self

    def _fit(self, X: Any, embeddings: Any, target: dict[str, Any]) -> Self:
        if not isinstance(self.n_themes, Integral | None):
            raise InputError(f"n_themes = {self.n_themes!r}: give a whole number, or None.")
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(np.iinfo(np.int32).max)
        rows, given = rows_and_settings(X, embeddings)
        given |= {name: getattr(self, name) for name in _SETTINGS} | dict(self.settings or {})
        given |= {"k": self.n_themes, "seed": int(seed)} | target | self._threads()
        workspace = Workspace(*prepare(rows, given, themes_config))
        with _quietly():
            self._take(workspace.reader(run_sweep(workspace)))
        log_notes(log, result_warnings(self._reader))
        if not target.get("refit"):
            self._indexes: dict[str, Any] = {}  # of the frames that were read, by data set
        self._keep_index(X, part=0)
        return self

    def _keep_index(self, X: Any, part: int) -> None:
        taxonomy = self._reader.taxonomy()
        dataset = taxonomy.datasets[part]
        self._indexes[dataset.key] = index_in_input(X, dataset, is_fitted=part == 0)

    def _threads(self) -> dict[str, Any]:
        return {"cluster": "none", "threads": effective_n_jobs(self.n_jobs)}

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        with _quietly(), Executor(ExecutorOptions.parse(self._threads())) as executor:
            yield executor

    def _take(self, reader: SweepReader) -> Self:
        """Read another revision. Its labels and themes are read when they are asked for."""
        self._reader = reader
        for name in "labels_", "themes_":
            self.__dict__.pop(name, None)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_reader")

    @cached_property
    def labels_(self) -> Labels:
        check_is_fitted(self)
        return Results(self._reader).labels()

    @cached_property
    def themes_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return Results(self._reader).table("themes").astype({"parent": "Int64"})

    def terms(self, theme: int | str) -> pd.DataFrame:
        """Return the terms of a theme, given by its id or its name, from the highest score down."""
        check_is_fitted(self)
        taxonomy = self._reader.taxonomy()
        terms = term_table(taxonomy, [taxonomy.state.find(theme)])
        return pd.DataFrame(terms).drop(columns="theme").infer_objects()

    def predict(self, X: Any, embeddings: Any = None, layer: str | None = None) -> Labels:
        """Return the theme of each new row, or -1. The other rows make no difference to it.

        `layer` is the matrix of AnnData to read: by default the fit's if X has it, and else X.
        """
        return np.array(self._assigned(X, embeddings, layer, "labels")["cluster"], np.int32)

    def _assigned(self, X: Any, embeddings: Any, layer: str | None, what: str) -> Columns:
        check_is_fitted(self)
        if isinstance(X, str) and not os.path.exists(X) and "://" not in X:  # noqa: PTH110  It may be long.
            raise InputError(f"There is no file {X[:60]!r}. If that is a text, put it in a list.")
        table, notes = assign_now(self._reader, *rows_and_settings(X, embeddings, layer), what)
        log_notes(log, notes)
        return table

    def assign(self, X: Any, embeddings: Any = None, layer: str | None = None) -> pd.DataFrame:
        """Return each new row's `theme`, `name`, `fit` and `outlier` flag, under X's own index.

        Nothing is written, and the other rows make no difference to any.
        """
        kinds = {"theme": np.int32, "name": object, "fit": float, "outlier": bool}
        if isinstance(X, list | tuple | pd.Series | pd.DataFrame) and len(X) == 0:
            return pd.DataFrame(columns=list(kinds)).astype(kinds)
        table = self._assigned(X, embeddings, layer, "placed")
        columns = {name: table[name] for name in kinds}
        return pd.DataFrame(columns, index=index_of_new(X, table["id"]))

    def tags(self, X: Any = None, embeddings: Any = None) -> pd.DataFrame:
        """Return a line for each theme that a row is about, with its weight and its passage.

        They are of the model's own rows, or else of the new rows X.
        """
        if X is not None:
            return pd.DataFrame(self._assigned(X, embeddings, None, "tags")).infer_objects()
        check_is_fitted(self)
        return Results(self._reader).table("tags")

    def review(self) -> pd.DataFrame:
        """Return the rows that are most worth checking. `move` takes the table back."""
        check_is_fitted(self)
        return Results(self._reader).table("review")

    @property
    def _place(self) -> tuple[Store, str]:
        """The store, and a sweep by which the model's themes are found there."""
        check_is_fitted(self)
        return self._reader.store, self._reader.sweep.id

    def _latest(self, revision: Revision | None = None) -> Self:
        """Take the latest revision of the model's themes, and log any that was just made."""
        store, sweep = self._place
        if revision:
            log.info("%s", revision.change)
        return self._take(SweepReader(store, require_head(read_history(store), sweep).sweep))

    def rename(self, theme: int | str, name: str) -> Self:
        """Give a theme another name. Every edit of a loaded model is written to its store."""
        return self._latest(revise(*self._place, partial(edits.rename, wanted=theme, name=name)))

    @overload
    def name(
        self,
        llm: str | Callable[[str], str],
        llm_model: str | None = None,
        *,
        dry_run: Literal[False] = False,
        **settings: Any,
    ) -> Self: ...

    @overload
    def name(
        self,
        llm: str | Callable[[str], str],
        llm_model: str | None = None,
        *,
        dry_run: Literal[True],
        **settings: Any,
    ) -> list[str]: ...

    def name(
        self,
        llm: str | Callable[[str], str],
        llm_model: str | None = None,
        *,
        dry_run: bool = False,
        **settings: Any,
    ) -> Self | list[str]:
        """Name and describe the themes with a language model. A person's names stay.

        `llm` is the URL of an OpenAI-compatible server that has `llm_model`, or a function from a
        prompt to an answer. `settings` are the other flags of `narrows name`, such as `llm_rate`.
        With `dry_run`, nothing is sent, and the result is the prompt of each call.
        """
        options = NamingOptions.parse(settings)
        request = Request(*self._place, language_model(llm, llm_model, options), options)
        with self._executor() as executor:
            if dry_run:
                return plan_naming(request, executor).prompts
            return self._latest(name_themes(request, executor).revision)

    def merge(self, *themes: int | str) -> Self:
        """Make one theme of several, under the id and the name of the first."""
        return self._latest(revise(*self._place, partial(edits.merge, wanted=themes)))

    def split(self, theme: int | str, k: int | None = None) -> Self:
        """Divide a theme's rows among k new themes below it. By default, k is found."""
        with self._executor() as executor:
            change = partial(split, wanted=theme, k=k, tasks=executor.each)
            return self._latest(revise(*self._place, change))

    def drop(self, theme: int | str) -> Self:
        """Remove a theme. Its rows get -1, and so do new rows that are like them."""
        return self._latest(revise(*self._place, partial(edits.drop, wanted=theme)))

    def move(self, theme: Any, *ids: Any) -> Self:
        """Move rows to a theme, by their ids or a list of those. Later rows like them follow.

        In place of both, give a corrected table of `rows` or `review`, or the path of one.
        """
        is_file = isinstance(theme, os.PathLike) or "." in str(theme)
        if not ids and (hasattr(theme, "columns") or is_file):
            return self._latest(revise(*self._place, partial(moving.move_as_listed, table=theme)))
        change = partial(moving.move, wanted=theme, ids=[*map(str, _flat(ids))])
        return self._latest(revise(*self._place, change))

    def add(self, name: str, description: str | None = None) -> Self:
        """Add a theme, which takes the rows that match its name or its description."""
        with self._executor() as executor:
            change = partial(adding.add, name=name, description=description or "")
            return self._latest(revise(*self._place, partial(change, tasks=executor.each)))

    def group(self, name: str, *themes: Any) -> Self:
        """Put some themes, or a list of them, into a new group."""
        change = partial(arranging.group, name=name, wanted=_flat(themes))
        return self._latest(revise(*self._place, change))

    def parent(self, theme: int | str, parent: int | str | None) -> Self:
        """Hang a theme in another group, or with None at the top."""
        change = partial(arranging.set_parent, wanted=theme, parent=parent)
        return self._latest(revise(*self._place, change))

    def undo(self) -> Self:
        """Take back the last edit, update, refit or naming that still stands."""
        return self._latest(undo(*self._place))

    def restore(self, revision: int) -> Self:
        """Make an earlier revision the current one. `undo` takes that back."""
        return self._latest(restore(*self._place, revision))

    def update(self, X: Any, embeddings: Any = None, layer: str | None = None) -> Self:
        """Add the rows that are new, and new themes for those that fit nowhere."""
        rows, given = rows_and_settings(X, embeddings, layer)
        if has_no_ids(rows):
            given["id_column"] = "none"
        store, sweep = self._place
        history = read_history(store)
        old_parts = history.state(require_head(history, sweep)).parts
        with self._executor() as executor:
            log_notes(log, update_themes(store, sweep, rows, given, executor))
        if self._latest()._reader.taxonomy().state.parts != old_parts:
            self._keep_index(X, part=-1)
        return self

    def forget(self, ids: Any) -> Self:
        """Delete the rows with one id or several for good, from every revision."""
        ids = [ids] if isinstance(ids, str | Integral) else ids
        log_notes(log, forget_rows(self._place[0], [*map(str, ids)], removes=True))
        return self._latest()

    def log(self) -> pd.DataFrame:
        """Return the revisions, each with its time and what changed."""
        check_is_fitted(self)
        return Results(self._reader).table("log")

    def rows(self) -> pd.DataFrame:
        """Return each row's theme, name, fit, runner-up and outlier flag, and its own columns.

        Rows that came in a DataFrame, a Series or AnnData have its index.
        """
        check_is_fitted(self)
        table = Results(self._reader).table("rows")
        return with_index(table, ThemeRows(self._reader.placed()), self._indexes)

    def trends(
        self,
        time: str | None = None,
        every: str | None = None,
        by: str | None = None,
        date_order: str | None = None,
        tags: bool = False,
    ) -> pd.DataFrame:
        """Return each theme's share by the periods of a column of dates, or by any column.

        With `tags`, a row counts for every theme that it is about.
        """
        check_is_fitted(self)
        options = TrendOptions(time, every, by, date_order)
        found = trends(ThemeRows(self._reader.placed()), options, by_tags=tags)
        return pd.DataFrame(found.table).infer_objects()

    def plot(self, what: str = "tree", themes: Sequence[int | str] = (), **options: str) -> Any:
        """Return a matplotlib figure: tree, terms, trends or flow. `options` are for trends."""
        from narrows.report.figures import draw

        check_is_fitted(self)
        return draw(self._reader, what, None, themes, TrendOptions(**options))

    def annotate(self, adata: Any, key: str = "theme", layer: str | None = None) -> Self:
        """Write the themes into AnnData. An estimator that is not fitted is first fitted to it.

        `obs[key]` gets each cell's theme, and `obs[key + "_name"]` its name. The marker genes go to
        `uns[key + "_markers"]`, which scanpy's `rank_genes_groups` plots take as their `key`. Cells
        other than the fitted ones are labelled by `predict`, from its `layer`.
        """
        if not is_anndata(adata):
            raise InputError(f"annotate takes AnnData, and not {type(adata).__name__}.")
        if not self.__sklearn_is_fitted__():
            memory = Memory()
            self._fit(adata, None, {"output": memory.url} | ({"layer": layer} if layer else {}))
        taxonomy = self._reader.taxonomy()
        layer = layer_to_read(adata, layer, self._reader.provenance["config"]["layer"])
        is_fitted_to_it = are_fitted_cells(adata, taxonomy)
        labels = self.labels_ if is_fitted_to_it else self.predict(adata, layer=layer)
        write_themes(adata, key, layer, labels, taxonomy)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a store, with its report. An existing store keeps its own sweeps."""
        check_is_fitted(self)
        store, sweep = self._place
        source = History(upgraded(store, in_place=False))
        head = require_head(source, sweep)
        if shown := self._reader.revision:
            head = source.numbered(head, shown.number)
        target = Store(os.fspath(path))
        with target.writing():
            upgrade(target)
            copy_themes(source, head, target)
            set_latest(target, head.sweep)
            saved = SweepReader(target)
            if not saved.report:
                save_report(target, saved.sweep, head.made, render_report(saved))

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], sweep: str | None = None, revision: int | None = None
    ) -> Self:
        """Open what `save` or `narrows themes` wrote. The store must stay where it is."""
        reader = SweepReader(os.fspath(path), sweep, revision=revision, of_themes=True)
        config, finds_k = reader.provenance["config"], reader.sweep.configs[0].finds_k
        known = {
            name: config[name] for name in _SETTINGS if config.get(name) not in (None, [], "text")
        }
        if known.get("language") == (AUTO if config.get("embed") else "english"):
            del known["language"]
        model = cls(None if finds_k else reader.sweep.ks[-1], random_state=config["seed"], **known)
        if reader.sweep.codebook and reader.sweep.codebook["codes"]:  # Its file may be gone.
            model.codebook = reader.sweep.codebook["codes"]
        model.settings = _further_settings(config, model.n_themes) or None
        model._indexes = {}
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
            state.setdefault("_indexes", {})
            state["_reader"] = SweepReader(getattr(place, "url", place), sweep)
        super().__setstate__(state)

    def _repr_html_(self) -> str:
        return (
            tree_html(self._reader) if self.__sklearn_is_fitted__() else str(super()._repr_html_())
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
