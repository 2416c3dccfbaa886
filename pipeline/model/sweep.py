"""A sweep is a data set, a config and the versions of the code that fits it. It never changes.

Its runs and their keys follow from its own fields, so any later release can find them.
"""

from collections.abc import Iterator
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

from narrows.model.keys import content_key, derive_seed
from narrows.wording import k_ranges

RECOMBINE = 8  # the default number of restarts that are recombined
MOST_CODES = 1000  # in a codebook
REFIT = -1  # the restart number of a held-out refit
BEST, CONSENSUS, STABLE = "best", "consensus", "stable"
K_COLUMNS = "k_columns"  # the parameter of `KColumnsParams`


@dataclass(frozen=True)
class MethodConfig:
    """A method with its settings, complete enough to key a run without the method's code.

    `stage_versions` holds the versions of the other stages that its results depend on.
    """

    method: str
    version: int
    params: dict[str, Any]
    path: bool = False  # whether one restart serves every k
    seeded: bool = True
    inputs: dict[str, str] = field(default_factory=dict)  # the digest of each further input
    finds_k: bool = False
    variant: str = ""  # what sets it apart from other configs of its method in the sweep
    stage_versions: dict[str, int] = field(default_factory=dict)
    is_tree: bool = False  # whether it is fitted only at the largest k, and cut at the others

    @property
    def name(self) -> str:
        return f"{self.method}@{self.variant}" if self.variant else self.method

    @property
    def has_refits(self) -> bool:
        """Whether each k can be scored on held-out rows, by fitting it again without them."""
        return not (self.finds_k or self.is_tree)

    def identity(self, restarts_only: bool = False) -> list[Any]:
        """Return what goes into a key. Of the other stages, a restart depends only on the graph."""
        stages = self.stage_versions.items()
        versions = {stage: v for stage, v in stages if stage == "graph" or not restarts_only}
        parts = [self.method, self.version, self.params, self.inputs, versions]
        while len(parts) > 3 and not parts[-1]:  # Stored keys have no empty parts at the end.
            parts.pop()
        return parts

    def record(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Run:
    """One restart or held-out refit of one method, at one k."""

    fingerprint: str
    config: MethodConfig
    k: int
    restart: int
    seed: int

    @cached_property
    def key(self) -> str:
        return self._key(self.k)

    @cached_property
    def task(self) -> str:
        """Return the key of the fit that yields this run, which runs at other k may share."""
        return self._key()

    def _key(self, *k: int) -> str:
        identity = self.config.identity(restarts_only=not self.is_refit)
        return content_key(self.fingerprint, *identity, *k, self.seed)

    @property
    def is_refit(self) -> bool:
        return self.restart == REFIT

    def __str__(self) -> str:
        which = "held-out refit" if self.is_refit else f"restart {self.restart}"
        at = f" k={self.k}" if self.k else ""
        return f"{self.config.name}{at} {which}"


def restart_seed(seed: int, method: str, k: int, restart: int, path: bool) -> int:
    """Derive a restart's own seed. A method that fits a whole path uses one seed for every k."""
    return derive_seed(seed, method, None if path else k, restart)


class Ladder(TypedDict):
    """The k that a search tried for one method, and the one that it chose, if any."""

    tried: list[int]
    chosen: int | None


class Sampling(TypedDict):
    """The sample on which the themes of a large data set are found."""

    rows: int  # the first of the stored rows
    among: int  # the distinct rows of the data set
    min_size: int  # as it was asked for. The method's own is scaled to the sample.


class Code(TypedDict):
    """One line of a codebook."""

    name: str
    description: str
    parent: str  # the name of another line, or ""
    examples: list[str]


class Codebook(TypedDict):
    """The themes that a team already has: some codes, or else the labels of a column."""

    codes: list[Code]
    column: str
    discovers: bool  # whether the clusters that it does not cover stay beside its own themes


@dataclass(frozen=True)
class Sweep:
    """The methods, k values and restarts to run on one data set.

    Give any new field a default, so that stored sweeps keep their ids. See `added_settings`.
    """

    dataset: str
    fingerprint: str
    configs: tuple[MethodConfig, ...]
    ks: tuple[int, ...]
    restarts: int
    seed: int
    recombine: int
    held_out: bool
    select: str | None = None  # BEST, CONSENSUS or STABLE, if that is not every method's default
    ladders: dict[str, Ladder] | None = None  # With `k="auto"`, for those that do not find k.
    themes: bool = False  # whether the clusters of its one tree are grouped and named
    sample: Sampling | None = None  # If there is one, the runs and the summary have only its rows.
    codebook: Codebook | None = None  # It changes the themes, and none of the runs.

    @property
    def sample_rows(self) -> int | None:
        return self.sample["rows"] if self.sample else None

    @cached_property
    def id(self) -> str:
        methods = [config.identity() for config in self.configs]
        settings = self.ks, self.restarts, self.seed, self.recombine, self.held_out
        added = [self.added_settings] if self.added_settings else []
        return content_key(self.dataset, methods, *settings, *added)[:12]

    @property
    def added_settings(self) -> dict[str, Any]:
        """The fields that have a default and differ from it.

        Only then does such a field go into the id, the stored record and descriptions of the sweep.
        """
        defaults = {f.name: f.default for f in fields(self) if f.default is not MISSING}
        return {n: getattr(self, n) for n in defaults if getattr(self, n) != defaults[n]}

    @property
    def shown_settings(self) -> dict[str, Any]:
        """The settings besides methods and k that tell one sweep from another, for the user."""
        usual = {"restarts": self.restarts, "seed": self.seed, "recombine": self.recombine}
        added = self.added_settings.items()
        hidden = "ladders", "sample", "codebook"
        return usual | {name: value for name, value in added if name not in hidden}

    @property
    def shown_k(self) -> str:
        """The setting `k` as the user may have written it."""
        return k_ranges(self.ks) if self.ladders is None else "auto"

    def record(self) -> dict[str, Any]:
        """Return the fields as the store records them, where `configs` is named "recipes"."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.default is MISSING}
        values["recipes"] = [config.record() for config in values.pop("configs")]
        return values | self.added_settings

    def takes_consensus(self, config: MethodConfig) -> bool:
        """Say whether a method keeps the consensus of its restarts, and not the best of them."""
        by_default = not self.select and config.is_tree and config.finds_k
        wanted = self.select in (CONSENSUS, STABLE) or by_default
        return wanted and config.seeded and self.restarts > 1

    def takes_stable_cut(self, config: MethodConfig) -> bool:
        """Say whether that consensus is of the level at which the restarts' trees agree best."""
        is_wanted = self.select == STABLE and config.is_tree and config.finds_k
        return is_wanted and self.takes_consensus(config)

    def ks_of(self, config: MethodConfig) -> list[int]:
        """Return the k at which a method is fitted, where 0 stands for the k that it finds."""
        if config.finds_k:
            return [0]
        if self.ladders:
            return self.ladders[config.name]["tried"]
        return [*(self.ks[-1:] if config.is_tree else self.ks)]

    def _restarts(self, config: MethodConfig, k: int) -> int:
        """Count the restarts at a k. Those numbered from `restarts` on are witnesses.

        A witness has no vote in a consensus, so it can show whether that is found again.
        """
        ladder = (self.ladders or {}).get(config.name)
        if not config.seeded or (ladder and k != ladder["chosen"]):
            return min(1, self.restarts)
        return self.restarts + self.takes_consensus(config) * max(2, self.restarts // 2)

    def _run(self, config: MethodConfig, k: int, number: int) -> Run:
        seed = restart_seed(self.seed * config.seeded, config.method, k, number, config.path)
        return Run(self.fingerprint, config, k, number, seed)

    def _fits(self) -> Iterator[tuple[MethodConfig, int]]:
        return ((config, k) for config in self.configs for k in self.ks_of(config))

    @cached_property
    def runs(self) -> list[Run]:
        """Return the restarts of every method at every k."""
        return [self._run(*fit, n) for fit in self._fits() for n in range(self._restarts(*fit))]

    @cached_property
    def planned(self) -> list[Run]:
        """Return the restarts, followed by the held-out refits."""
        scored = (fit for fit in self._fits() if self.held_out and fit[0].has_refits)
        return [*self.runs, *(self._run(*fit, REFIT) for fit in scored)]

    def config_of(self, method: str) -> MethodConfig:
        return self.configs[self.methods.index(method)]

    @property
    def methods(self) -> list[str]:
        """Return the names of the method configs, such as `sib` or `two-way@20`."""
        return [config.name for config in self.configs]


class Selection(NamedTuple):
    """The keys of the runs that a sweep keeps, and of those that recombination made."""

    kept: dict[str, dict[int, str]]  # the key of the kept run, by method and k
    steps: list[str]  # the keys of all the derived runs that were made on the way
