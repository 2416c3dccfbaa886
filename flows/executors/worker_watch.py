"""A watch on a Dask cluster, which reports lost workers and takes tasks away from frozen ones.

Dask gives a silent worker 5 to 10 minutes, and its scheduler logs where the user does not look.
"""

import logging
import threading
from collections import Counter
from typing import Any

log = logging.getLogger(__name__)

POLL = 2  # seconds
PATIENCE = 36  # seconds without a heartbeat, after which a worker counts as frozen


class WorkerWatch:
    """A thread that watches the workers for as long as a `with` block lasts.

    `replaces` says that the cluster starts another worker when one is removed.
    """

    def __init__(self, client: Any, replaces: bool) -> None:
        self._client, self._replaces = client, replaces
        self._patience = PATIENCE
        self._heartbeats: dict[str, float] = {}
        self._silent_polls = Counter[str]()  # Polls are counted, since this process may freeze too.
        self._reported: set[str] = set()
        self._ended = threading.Event()

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self._ended.set()

    def _report_if_lost(self, address: str) -> None:
        """Report a worker that has gone, unless it was retired."""
        events = (news for _, news in self._client.get_events(address))
        if any(e.get("action") == "remove-worker" and not e.get("expected") for e in events):
            log.warning(
                "Lost the worker at %s, which was killed or ran out of memory or time. Its "
                "unfinished tasks run again.",
                address,
            )

    def _watch(self) -> None:
        while not self._ended.is_set():
            try:
                self._poll()
            except Exception as error:  # If the scheduler is lost, the main thread reports that.
                log.debug("Could not check the workers: %r", error)
            self._ended.wait(POLL)

    def _poll(self) -> None:
        workers = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
        for address in self._heartbeats.keys() - workers.keys():
            del self._heartbeats[address]
            if address not in self._reported and not self._ended.is_set():
                self._report_if_lost(address)
        for address, worker in workers.items():
            is_silent = self._heartbeats.get(address) == worker["last_seen"]
            # A worker that has paused for lack of memory holds on to its tasks just the same.
            is_stalled = is_silent or worker.get("status") == "paused"
            self._silent_polls[address] = self._silent_polls[address] + 1 if is_stalled else 0
            self._heartbeats[address] = worker["last_seen"]
        overdue = [a for a in workers if POLL * self._silent_polls[a] >= self._patience]
        if frozen := self._with_our_tasks([a for a in overdue if a not in self._reported]):
            can_move = self._replaces or len(workers) > len(frozen)
            self._remove([a for a in frozen if can_move or workers[a].get("nanny")], frozen)

    def _with_our_tasks(self, addresses: list[str]) -> list[str]:
        """Leave out the workers that serve only other clients of a shared scheduler."""
        if not addresses:
            return []
        ours = set(self._client.futures.copy())
        running, finished = self._client.processing(addresses), self._client.has_what(addresses)
        return [a for a in addresses if ours.intersection([*running[a], *finished[a]])]

    def _remove(self, removable: list[str], frozen: list[str]) -> None:
        for address in frozen:
            action = "Moving its tasks" if address in removable else "There is no other; waiting"
            log.warning(
                "The worker at %s has been frozen or paused for %d s. %s.",
                address,
                self._patience,
                action,
            )
        self._reported.update(removable)
        # A long call that holds the GIL silences a worker too, so its next try gets longer.
        self._patience *= 3
        if removable:
            # The client's own method refuses workers with no nanny. The scheduler removes those.
            restart = self._client.scheduler.restart_workers
            options = {"timeout": 30, "on_error": "return", "stimulus_id": "narrows-frozen-worker"}
            self._client.sync(restart, workers=removable, **options)
