"""Warnings that an input may be interpreted differently than the user intends."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from narrows.errors import InputError
from narrows.flows.config.sweep import Config
from narrows.matrix.blocked import Matrix
from narrows.matrix.kinds import MAIN
from narrows.matrix.statistics import has_whole_counts, is_dense
from narrows.methods.registry import find_method
from narrows.metrics.diagnostics import too_few_distinct_rows
from narrows.model.dataset import AnyDataset
from narrows.model.latent import DIMENSIONS, latent_dimensions
from narrows.model.sweep import Sweep
from narrows.wording import parameter

log = logging.getLogger(__name__)


def _warnings(config: Config, data: AnyDataset) -> Iterator[str]:
    matrix, methods = data.matrix(MAIN), [find_method(name) for name in config.methods]
    if matrix.kind == "counts" and "kind" not in config.model_fields_set:
        # A table of measurements passes for counts if none of them is negative.
        reweighting = [method.name for method in methods if "vectors" in method.inputs.kinds]
        if reweighting and not has_whole_counts(matrix):
            raise InputError(
                "The input is a dense table of numbers, which could be counts or measurements, and "
                "those are clustered differently. Give `kind='counts'` for counts or weights, or "
                "`kind='vectors'` for measurements."
            )
        if len(reweighting) == len(methods) or not has_whole_counts(matrix):
            how = f", which {reweighting[0]} reweighs and scales" if reweighting else ""
            yield (
                f"the numbers are taken for counts{how}. If they are measurements, give "
                "`kind='vectors'`. Otherwise, give `kind='counts'`."
            )
            return
    for warn in filter(None, dict.fromkeys(method.inputs.warnings for method in methods)):
        sharing = [method for method in methods if method.inputs.warnings is warn]
        params = {m.name: m.params.parse(config.params.get(m.name, {})) for m in sharing}
        yield from warn(params, matrix, data.columns)


def warn_about_input(config: Config, data: AnyDataset, largest_k: int) -> None:
    """Log the warnings, most of which are about a dense table of counts or vectors."""
    matrix = data.matrix(MAIN)
    if few := too_few_distinct_rows(matrix, largest_k):
        log.warning("Warning: %s", few)
    # Counts that are corrected across groups are no longer whole.
    if not (data.tokeniser or config.across) and is_dense(matrix) and matrix.kind != "similarities":
        for warning in _warnings(config, data):
            log.warning("Warning: %s", warning)


def note_reduction(sweep: Sweep, matrix: Matrix) -> None:
    """Log which methods reduce the columns first, and how to stop them."""
    by_rank = defaultdict(list)
    for config in sweep.configs:
        params = find_method(config.method).params.parse(config.params)
        by_rank[latent_dimensions(params, matrix, config.inputs)].append(config.name)
    by_rank.pop(0, None)
    for rank, names in by_rank.items():
        log.info(
            f"For {', '.join(names)}, the {matrix.shape[1]:,} columns are first reduced to {rank} "
            f"latent dimensions. To keep them, give {parameter(names[0], DIMENSIONS, 0)}."
        )
