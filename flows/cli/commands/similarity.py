"""`narrows similarity`: compute and export a neighbour graph, without clustering."""

import io
from argparse import Namespace
from pathlib import Path

import numpy as np
from scipy.io import mmwrite
from scipy.sparse import csr_array, save_npz

from narrows.errors import InputError
from narrows.flows.cli.output import write_table
from narrows.flows.cli.settings import given_settings
from narrows.flows.config.sweep import SimilarityConfig
from narrows.flows.executors.executor import Executor
from narrows.flows.stages.ingest import store_input
from narrows.flows.stages.similarity import store_graph
from narrows.io.export.tables import ENCODERS, suffix_of, write_file
from narrows.io.source import Source
from narrows.matrix.kinds import stored_kind
from narrows.matrix.square import in_input_order
from narrows.store.datasets import open_dataset
from narrows.store.legacy import upgrade
from narrows.store.matrices import read_square
from narrows.store.root import Store

MATRIX_WRITERS = {"npz": save_npz, "mtx": mmwrite}
ENDINGS = [*ENCODERS, *MATRIX_WRITERS]


def execute(arguments: Namespace) -> None:
    config = SimilarityConfig.parse(given_settings(arguments, SimilarityConfig))
    if suffix_of(config.output) in ENDINGS:
        remedy = f"To write a file, add --export {config.output}."
        raise InputError(f"-o names the store, a folder. {remedy}")
    ending = suffix_of(arguments.export) if arguments.export else "csv"
    if ending not in ENDINGS:
        raise InputError(f"--export {arguments.export}: end it in one of .{', .'.join(ENDINGS)}.")
    spec = config.graph(stored_kind(config.kind))
    store = Store(config.output)
    source = Source(config.input, config)
    with store.writing(), Executor(config) as executor:
        upgrade(store)
        dataset = open_dataset(store, store_input(store, source, executor)[0])
        artifact = store_graph(store, dataset, spec, executor)
    graph: csr_array = in_input_order(read_square(artifact).whole(), dataset.position)

    if ending in MATRIX_WRITERS:
        content = io.BytesIO()
        MATRIX_WRITERS[ending](content, graph)
        write_file(Path(arguments.export), content.getvalue(), arguments.overwrite)
        return
    edges = graph.tocoo()
    order = np.lexsort((-edges.data, edges.row))
    columns = {"id": dataset.ids[edges.row[order]], "neighbour": dataset.ids[edges.col[order]]}
    columns["similarity"] = edges.data[order]
    write_table(columns, arguments.export, ending, arguments.overwrite)
