"""A sweep is a data set and a config, and never changes. Its runs follow from it alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from narrows.model.keys import content_key, derive_seed

RECOMBINE = 8  # restarts that are crossed, by default
REFIT = -1  # the restart number of a held-out refit


@dataclass(frozen=True)
class Recipe:
    """A method with its settings, complete enough to key a run without the method's code."""

    method: str
    version: int
    params: dict[str, Any]
    path: bool = False  # Does one restart serve every k?
    seeded: bool = True
    inputs: dict[str, str] = field(default_factory=dict)  # besides the matrix: their digests
    finds_k: bool = False
    variant: str = ""  # what sets it apart from other recipes of its method in the sweep

    @property
    def name(self) -> str:
        return f"{self.method}@{self.variant}" if self.variant else self.method

    @property
    def identity(self) -> list[Any]:
        return [self.method, self.version, self.params, *filter(None, [self.inputs])]


@dataclass(frozen=True)
class Run:
    fingerprint: str
    recipe: Recipe
    k: int
    restart: int
    seed: int

    @cached_property
    def key(self) -> str:
        return content_key(self.fingerprint, *self.recipe.identity, self.k, self.seed)

    @cached_property
    def task(self) -> str:
        """The same for the runs that one fit yields."""
        return content_key(self.fingerprint, *self.recipe.identity, self.seed)

    @property
    def is_refit(self) -> bool:
        return self.restart < 0

    def __str__(self) -> str:
        which = "held-out refit" if self.is_refit else f"restart {self.restart}"
        return f"{self.recipe.name}{f' k={self.k}' * bool(self.k)} {which}"


def restart_seed(seed: int, method: str, k: int, restart: int, path: bool) -> int:
    return derive_seed(seed, method, None if path else k, restart)


@dataclass(frozen=True)
class Sweep:
    dataset: str
    fingerprint: str
    recipes: tuple[Recipe, ...]
    ks: tuple[int, ...]
    restarts: int
    seed: int
    recombine: int
    held_out: bool

    @cached_property
    def id(self) -> str:
        recipes = [recipe.identity for recipe in self.recipes]
        return content_key(
            self.dataset, recipes, self.ks, self.restarts, self.seed, self.recombine, self.held_out
        )[:12]

    @cached_property
    def runs(self) -> list[Run]:
        """The restarts."""
        return self._runs(range(self.restarts))

    @cached_property
    def planned(self) -> list[Run]:
        """The restarts, and then the held-out refits."""
        return self.runs + self._runs([REFIT] * self.held_out)

    def _runs(self, restarts: Sequence[int]) -> list[Run]:
        return [
            Run(
                self.fingerprint,
                recipe,
                k,
                r,
                restart_seed(self.seed * recipe.seeded, recipe.method, k, r, recipe.path),
            )
            for recipe in self.recipes
            for k in ((0,) if recipe.finds_k else self.ks)
            for r in (restarts if recipe.seeded else restarts[:1])
            if r != REFIT or not recipe.finds_k
        ]

    def recipe(self, method: str) -> Recipe:
        return self.recipes[self.methods.index(method)]

    @property
    def methods(self) -> list[str]:
        """The recipes' names."""
        return [recipe.name for recipe in self.recipes]
