"""The objects that the stages of one sweep share. Everything else passes between them as keys."""

from collections.abc import Mapping

from narrows.flows.config.methods import wanted_graphs
from narrows.flows.config.rerun import StoredInput
from narrows.flows.config.resolve import codebook_of
from narrows.flows.config.sweep import Config
from narrows.flows.executors.executor import Executor
from narrows.flows.resources.memory import memory_for
from narrows.flows.stages.context import Host, TaskContext
from narrows.flows.stages.selector import Selector
from narrows.io.source import Source
from narrows.model.sweep import Sweep
from narrows.query.reader import SweepReader
from narrows.store.datasets import StoredDataset
from narrows.store.root import Store
from narrows.store.storage.memory import Memory


class Workspace:
    """A config with its store, input and executor.

    The constructor raises for every mistake that can be found without reading the input. It starts
    nothing and writes nothing. `source` replaces the config's input with data in memory or in
    another store.
    """

    def __init__(self, config: Config, source: Source | StoredInput | None = None) -> None:
        self.config, self.graphs = config, wanted_graphs(config)
        self.codebook = codebook_of(config)
        self.store = Store(config.output)
        self.source = source or Source(config.input, config)
        self.executor = Executor(config, config.split_fits)
        self.has_report = not isinstance(self.store.objects, Memory)  # Nobody could open it there.
        self._readers: dict[str, SweepReader] = {}
        self._selectors: dict[str, Selector] = {}

    def reader(self, sweep: str) -> SweepReader:
        """Open a sweep. Later stages get the same reader, so its runs are checked only once."""
        if sweep not in self._readers:
            self._readers[sweep] = SweepReader(self.store, sweep)
        return self._readers[sweep]

    def reopen(self) -> None:
        """Let later stages see the revision that one has added."""
        self._readers.clear()

    def selector(self, sweep: str, graphs: Mapping[str, str]) -> Selector:
        """Return a sweep's selector. Later stages get the same one, with its steps under way."""
        if sweep not in self._selectors:
            reader = self.reader(sweep)
            context = self.task_context(reader.dataset, reader.sweep, graphs)
            self._selectors[sweep] = Selector(
                self.store, self.executor, context, reader.sweep, reader.dataset
            )
        return self._selectors[sweep]

    def task_context(
        self, dataset: StoredDataset, sweep: Sweep, graphs: Mapping[str, str]
    ) -> TaskContext:
        """Return the context for a sweep's tasks. `graphs` maps methods to their graphs' keys."""
        config = self.config
        return TaskContext(
            self.store.url,
            dataset.artifact.path,
            {name: self.store.require_artifact("graphs", key).path for name, key in graphs.items()},
            memory_for(config, dataset, sweep, self.executor),
            config.checkpoint_seconds,
            Host.of(self.store, self.executor),
            sample_rows=sweep.sample_rows,
        )
