"""A sweep is a data set and a config, and never changes. Its runs follow from it alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from narrows.model.keys import content_key, derive_seed

RECOMBINE = 8  # restarts that are crossed, by default


@dataclass(frozen=True)
class Recipe:
    """A method with its settings, complete enough to key a run without the method's code."""

    method: str
    version: int
    params: dict[str, Any]
    path: bool = False  # Does one restart serve every k?


@dataclass(frozen=True)
class Run:
    fingerprint: str
    recipe: Recipe
    k: int
    restart: int
    seed: int

    @cached_property
    def key(self) -> str:
        recipe = self.recipe
        return content_key(
            self.fingerprint, recipe.method, recipe.version, recipe.params, self.k, self.seed
        )

    def __str__(self) -> str:
        return f"{self.recipe.method} k={self.k} restart {self.restart}"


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

    @cached_property
    def id(self) -> str:
        recipes = [(r.method, r.version, r.params) for r in self.recipes]
        return content_key(
            self.dataset, recipes, self.ks, self.restarts, self.seed, self.recombine
        )[:12]

    @cached_property
    def runs(self) -> list[Run]:
        return [
            Run(
                self.fingerprint,
                recipe,
                k,
                r,
                restart_seed(self.seed, recipe.method, k, r, recipe.path),
            )
            for recipe in self.recipes
            for k in self.ks
            for r in range(self.restarts)
        ]

    @property
    def methods(self) -> list[str]:
        return [recipe.method for recipe in self.recipes]
