"""The shelves of a store: what keys the entries of each, and what they hold."""

SHELVES = {
    "sources": ("The input's bytes and the reader's settings", "Which data set they became"),
    "datasets": (
        "The matrices, names, annotations and tokeniser",
        "`X` as CSR, `obs`, `var`; a second view and `--reduce` in `obsm`, constraints and "
        "directed ties in `obsp`, word classes in `uns`",
    ),
    "neighbours": (
        "Matrix, measure, weighting, limit, rows",
        "`X`: those rows' similarities or distances",
    ),
    "graphs": (
        "The same, scale, threshold and symmetry",
        "`X`: the graph, in stored order on both sides",
    ),
    "sweeps": (
        "Data set, methods, parameters, k, restarts, seed, recombine, held-out",
        "The config, package versions, input's hash",
    ),
    "runs": (
        "Matrix, further inputs, method, algorithm version, parameters, k, seed",
        "`rows`: labels in stored order; `rows_soft`: memberships; further partitions and "
        "arrays by name",
    ),
    "derived": ("Operation, k, parents' keys", "The same, for a step of recombination"),
    "refits": ("As for a run", "The held-out gains of up to 100 batches of rows"),
    "checkpoints": (
        "The task, and the loop within it",
        "A long fit's state, until its result is stored",
    ),
    "failures": ("The run's key", "The error"),
    "summaries": ("The sweep", "A group per method"),
    "reports": ("The sweep", "`report.html`"),
}
