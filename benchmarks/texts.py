"""The time and peak memory of `narrows themes` and `export` on generated texts, at two sizes."""

from argparse import ArgumentParser, Namespace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.process import Usage, watch

THEMES = 200
RARE_THEME = "rare"  # the label of one row in `RARE_ONE_IN`
RARE_ONE_IN = 10_000
THEME_WORDS = 20  # that only one theme uses
TAIL_WORDS = 20_000_000
REPEATED = 0.05
BATCH = 50_000  # rows
# A text has so many words of each sort, less up to three.
FUNCTION_TOKENS, THEME_TOKENS, COMMON_TOKENS = 4, 6, 6

_FUNCTION_WORDS = "the of and to in is that it for was on with as at by this from or but not"
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtvz", "aiou")]
_HALVES = np.array(["".join(some) for n in (1, 2, 3) for some in product(_SYLLABLES, repeat=n)])
_ENDINGS = np.array(["".join(pair) + "k" for pair in product(_SYLLABLES, repeat=2)], object)


def made_up_words(numbers: np.ndarray) -> np.ndarray:
    """Return a made-up word for each number, which no stemmer shortens."""
    half, ending = np.divmod(numbers, len(_ENDINGS))
    return _HALVES[half].astype(object) + _ENDINGS[ending]


def theme_words(theme: int) -> list[str]:
    """Return the words of a theme, from its commonest down. The rare theme is number `THEMES`."""
    return made_up_words(theme * THEME_WORDS + np.arange(THEME_WORDS)).tolist()


def _zipf(rng: np.random.Generator, ranks: int, offset: int, shape: object) -> np.ndarray:
    """Draw ranks from 0, each with a chance of about 1 / (rank + offset)."""
    drawn = offset * ((ranks + offset) / offset) ** rng.random(shape) - offset
    return drawn.astype(np.int64).clip(max=ranks - 1)


def _common_ranks(rng: np.random.Generator, rows: int) -> np.ndarray:
    """Draw ranks by Zipf's law, whose exponent rises from 1 to 1.7 in the tail, as in English."""
    shape = rows, COMMON_TOKENS
    head = _zipf(rng, 10_000, 10, shape)
    tail = (10_000 * (1 + rng.pareto(0.7, shape))).clip(max=1e15).astype(np.int64) % TAIL_WORDS
    return np.where(rng.random(shape) < 0.17, tail, head)


def _new_texts(rng: np.random.Generator, first: int, rows: int) -> tuple[list[str], np.ndarray]:
    themes = _zipf(rng, THEMES, 3, rows)
    themes[np.arange(first, first + rows) % RARE_ONE_IN == RARE_ONE_IN // 2] = THEMES
    of_theme = themes[:, None] * THEME_WORDS + _zipf(rng, THEME_WORDS, 8, (rows, THEME_TOKENS))
    common = (THEMES + 1) * THEME_WORDS + _common_ranks(rng, rows)
    function_words = rng.choice(np.array(_FUNCTION_WORDS.split(), object), (rows, FUNCTION_TOKENS))
    distinct, numbers = np.unique(np.hstack([of_theme, common]), return_inverse=True)
    tokens = np.hstack([function_words, made_up_words(distinct)[numbers.reshape(rows, -1)]])
    tokens = np.take_along_axis(tokens, rng.random(tokens.shape).argsort(axis=1), axis=1)
    lengths = tokens.shape[1] - rng.integers(4, size=rows)
    pairs = zip(tokens.tolist(), lengths.tolist(), strict=True)
    return [" ".join(words[:length]) for words, length in pairs], themes


def write_texts(path: Path, rows: int, seed: int = 0) -> Path:
    """Write short texts as JSON Lines, with the fields id, date, label and text.

    The themes' sizes follow Zipf's law. A repeat copies a row of its own batch or of a pool of
    earlier ones, and every other repeat has one more word.
    """
    rng = np.random.default_rng(seed)
    labels = [*(f"theme {number}" for number in range(THEMES)), RARE_THEME]
    days = np.arange("2024-01-01", "2026-01-01", dtype="datetime64[D]").astype(str).tolist()
    pool: list[tuple[str, int]] = []
    with path.open("w") as lines:
        for first in range(0, rows, BATCH):
            texts, themes = _new_texts(rng, first, min(BATCH, rows - first))
            batch = list(zip(texts, themes.tolist(), strict=True))
            sources = pool + batch
            repeats = np.flatnonzero((rng.random(len(batch)) < REPEATED) & (themes != THEMES))
            originals = rng.integers(len(sources), size=len(repeats))
            for row, original in zip(repeats.tolist(), originals.tolist(), strict=True):
                text, theme = sources[original]
                batch[row] = text + " again" * (row % 2), theme
            pool += batch[: BATCH // 50]
            lines.writelines(
                f'{{"id": "t{row}", "date": "{days[row * len(days) // rows]}", '
                f'"label": "{labels[theme]}", "text": "{text}"}}\n'
                for row, (text, theme) in enumerate(batch, first)
            )
    return path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, nargs=2, default=[2_000_000, 20_000_000])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory-limit", default="1GB")
    parser.add_argument("--prepare-only", action="store_true", help="only read the texts")
    parser.add_argument("--folder", type=Path, help="where to keep the texts for the next run")


def _usages(texts: Path, folder: Path, arguments: Namespace) -> dict[str, Usage]:
    store = folder / f"store-{texts.stem}"
    themes = ["themes", texts, "-o", store, "--label-column", "label"]
    themes += ["--workers", arguments.workers, "--memory-limit", arguments.memory_limit]
    if arguments.prepare_only:
        return {"themes --prepare-only": watch(*themes, "--prepare-only", quiet=True)}
    export = "export", store, "--what", "rows", "-o", folder / f"rows-{texts.stem}.csv"
    return {"themes": watch(*themes, quiet=True), "export": watch(*export, quiet=True)}


def _print_table(sizes: list[int], small: dict[str, Usage], large: dict[str, Usage]) -> None:
    print("| Command | Rows | Exit | Seconds | MB in the command | MB in a worker |")
    print("|---" * 6 + "|")
    for command in small:
        pair = small[command], large[command]
        figures = np.array([(use.seconds, use.command / 1e6, use.worker / 1e6) for use in pair])
        for rows, usage, measured in zip(sizes, pair, figures, strict=True):
            cells = " | ".join(f"{figure:.0f}" for figure in measured)
            print(f"| `{command}` | {rows:,} | {usage.code} | {cells} |")
        ratios = " | ".join(f"{b / a:.2f}" if a else "" for a, b in figures.T)
        print(f"| Ratio | {sizes[1] / sizes[0]:g} | | {ratios} |")


def measure(arguments: Namespace) -> None:
    usages = []
    for rows in arguments.rows:
        with TemporaryDirectory(dir=arguments.folder) as name:
            texts = (arguments.folder or Path(name)) / f"{rows}.jsonl"
            if not texts.exists():
                write_texts(Path(name, "written"), rows).rename(texts)
            usages.append(_usages(texts, Path(name), arguments))
            for command, usage in usages[-1].items():
                print(f"{command}, {rows:,} rows: {usage}", flush=True)
    _print_table(arguments.rows, *usages)
