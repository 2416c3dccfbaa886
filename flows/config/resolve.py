"""The resolution of a config and a data set into a sweep."""

import logging
from dataclasses import replace

from narrows.errors import InputError
from narrows.flows.config.input_warnings import note_reduction, warn_about_input
from narrows.flows.config.methods import method_configs, wanted_graphs
from narrows.flows.config.sampling import for_sample
from narrows.flows.config.sweep import DEFAULT_K, Config
from narrows.io.annotate.codebook import is_codebook_file, read_codebook
from narrows.io.options import AUTO
from narrows.matrix.kinds import GROUP, LABEL, MAIN, SECOND
from narrows.methods.registry import find_method
from narrows.model.dataset import AnyDataset
from narrows.model.problem import Problem, check_k, rows_to_cluster
from narrows.model.sweep import BEST, Codebook, Ladder, MethodConfig, Sampling, Sweep
from narrows.model.versions import VERSIONS
from narrows.selection.ladder import LOWEST

log = logging.getLogger(__name__)

_HINTS = {
    LABEL: "a label for each row (`label_column` or `labels`)",
    GROUP: "a group for each row (`group_column`, or one input for each group)",
    SECOND: "a second view of the rows (`second_view`)",
}


def _with_inputs(config: MethodConfig, data: AnyDataset, ks: tuple[int, ...]) -> MethodConfig:
    """Add the digests of a method's further inputs, after the method has validated them."""
    method = find_method(config.method)
    params, inputs = method.params.parse(config.params), method.inputs
    names = [name for name in inputs.required if name in data.digests][:1]
    if inputs.required and not names:
        raise InputError(f"{method.name} needs {' or '.join(_HINTS[n] for n in inputs.required)}.")
    names += [n for n in inputs.optional if n in data.digests and n not in inputs.unused(params)]
    matrices = {name: data.matrix(name) for name in (MAIN, *names)}
    for k in {0} if config.is_tree and config.finds_k else {ks[0], ks[-1]}:
        inputs.check(Problem(matrices, params, k, 0))
    return replace(config, inputs={name: data.digests[name] for name in names})


def _with_versions(config: MethodConfig, has_graph: bool, held_out: bool) -> MethodConfig:
    """Add the versions of the other stages that a method's results depend on."""
    depends_on = {
        "graph": has_graph,
        "recombination": find_method(config.method).recombines(config.inputs),
        "held_out": held_out and config.has_refits,
    }
    versions = {stage: VERSIONS[stage] for stage, depends in depends_on.items() if depends}
    return replace(config, stage_versions=versions)


def _with_selection(sweep: Sweep, select: str | None) -> Sweep:
    """Add the way to select, unless it is the default, and the version of any consensus."""
    if select != BEST or any(map(sweep.takes_consensus, sweep.configs)):
        sweep = replace(sweep, select=select)
    configs = (
        replace(config, stage_versions=config.stage_versions | {"consensus": VERSIONS["consensus"]})
        if sweep.takes_consensus(config)
        else config
        for config in sweep.configs
    )
    return replace(sweep, configs=tuple(configs))


def _only_one_row(data: AnyDataset) -> str:
    """Say that one row cannot be divided, and how the input may have been meant."""
    is_alone = data.matrix(MAIN).shape[0] == 1
    cause = "The input has only one row" if is_alone else "Only one row of the input is not empty"
    if data.tokeniser:
        remedy = "Give more texts, or cut this one at its blank lines with `paragraphs=True`."
    else:
        remedy = "Give more rows or, if the columns are to be clustered, `transpose=True`."
    return f"{cause}, so there is nothing to divide into themes. {remedy}"


def codebook_of(config: Config) -> Codebook | None:
    """Read the codebook that a config names, if it names one."""
    given = config.codebook
    if given is None:
        return None
    if isinstance(given, str) and not is_codebook_file(given):
        return Codebook(codes=[], column=given, discovers=config.discover)
    return Codebook(codes=read_codebook(given, config), column="", discovers=config.discover)


def sweep_of(config: Config, data: AnyDataset, sampling: Sampling | None = None) -> Sweep:
    """Fill in the defaults that depend on the data. Raise InputError if the data does not suit.

    With `k="auto"`, the sweep has only the lowest rung of each ladder, which the search extends.
    With `sampling`, the data are the sample.
    """
    rows, configs = rows_to_cluster(data.matrix(MAIN)), method_configs(config)
    if sampling:
        most = max(config.given_ks, default=0)
        configs = tuple(for_sample(method, sampling, most) for method in configs)
    ks = config.given_ks or tuple(k for k in DEFAULT_K if k <= max(rows, DEFAULT_K[0]))
    is_auto = config.k == AUTO or all(method.is_tree and method.finds_k for method in configs)
    if is_auto:
        ks = (LOWEST,)
    if rows == 1 and ks[-1] > 1:
        raise InputError(_only_one_row(data))
    check_k(ks[-1], rows)
    held_out = is_auto or (len(ks) > 1 if config.held_out is None else config.held_out)
    graphs = wanted_graphs(config)
    methods = tuple(
        _with_versions(_with_inputs(method, data, ks), method.method in graphs, held_out)
        for method in configs
    )
    if SECOND in data.digests and not any(SECOND in method.inputs for method in methods):
        log.warning("None of these methods uses the second view.")
    warn_about_input(config, data, ks[-1])
    settings = config.restarts, config.seed, config.recombine, held_out
    sweep = Sweep(
        data.key, data.fingerprint, methods, ks, *settings, themes=config.themes, sample=sampling
    )
    sweep = replace(sweep, codebook=codebook_of(config))
    note_reduction(sweep, data.matrix(MAIN))
    if is_auto:
        searching = [method.name for method in methods if method.has_refits]
        sweep = with_ladders(sweep, dict.fromkeys(searching, Ladder(tried=[*ks], chosen=None)))
    return _with_selection(sweep, config.select)


def with_ladders(sweep: Sweep, ladders: dict[str, Ladder]) -> Sweep:
    """Return a sweep whose methods are fitted at the k of their ladders."""
    ks = {LOWEST, *(k for ladder in ladders.values() for k in ladder["tried"])}
    return replace(sweep, ks=tuple(sorted(ks)), ladders=ladders)
