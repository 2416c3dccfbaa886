"""All the workers of a cluster, for one fit that the command itself leads."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from narrows.flows.clusters.cluster import Cluster
from narrows.flows.worker import Site, with_matrix


class ClusterCrew:
    def __init__(self, cluster: Cluster, site: Site) -> None:
        self._cluster, self._site, self._slots = cluster, site, [""]

    def size(self) -> int:
        """Workers come and go, so each pass asks anew."""
        self._slots = self._cluster.backend.slots() or [""]
        return len(self._slots)

    def run(
        self, function: Callable[..., Any], calls: Mapping[int, tuple[Any, ...]], parts: int
    ) -> list[Any]:
        # One task for each thread: Dask would let an idle worker steal from a queue of several.
        shares: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
        for part in sorted(calls):
            shares[part * len(self._slots) // parts].append(calls[part])
        futures = [
            self._cluster.backend.submit(
                with_matrix, (self._site, function, share), home=self._slots[slot]
            )
            for slot, share in shares.items()
        ]
        return [result for future in futures for result in self._cluster.result(future)]
