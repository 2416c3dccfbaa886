"""The root of a store, with its format version and its collections of artifacts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from narrows import __version__
from narrows.errors import DamageError, InputError, StoreAccessError, TransientError
from narrows.store.artifacts import METADATA, Artifact, ArtifactCollection, Draft, group_metadata
from narrows.store.leases import Holder, Lease, live_holders
from narrows.store.storage.bucket import Bucket
from narrows.store.storage.memory import IN_MEMORY, Overlay
from narrows.store.storage.objects import Folder, Objects

FORMAT = 3
# On S3, this holds copies of the small objects that the last sweep used. See `KnownObjects`.
BUNDLE = "checkpoints/recent.zip"
INDEX = "checkpoints/index"  # the explorer's, which is no Zarr and can be built again
# A folder with only these counts as empty: a root that is being written, or system files.
_IGNORED = ("zarr.*.partial", ".DS_Store", ".gitkeep", "lost+found")
# These collections get their group on first use, since many stores have no use for them.
_OPTIONAL = "embeddings", "placements", "digests", "answers", "maps"
_PACKING = "runs", "derived", "sums", "placements", "digests"  # See `packed`.
# For each collection, the manual shows what its keys depend on and what its artifacts hold.
COLLECTIONS = {
    "sources": (
        "The input's bytes, or its ETags on S3, and the reader's settings",
        "Which data set they became",
    ),
    "datasets": (
        "The matrices, names, annotations and tokeniser",
        "`X` as CSR, `obs`, `var`; a second view and the reduction in `obsm`, constraints and "
        "directed ties in `obsp`, word classes, landmarks, boilerplate and repeats in `uns`",
    ),
    "embeddings": ("The model and 512 texts", "`vectors`, in input order"),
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
        "A long fit's state, or a part of a large input, until the result is stored",
    ),
    "failures": ("The run's key", "The error"),
    "selections": ("The sweep", "The keys of the kept runs, and of every step of recombination"),
    "summaries": ("The sweep and the summary's version", "A group per method"),
    "taxonomies": ("The summary, the method and the taxonomy's version", "The themes as fitted"),
    "sums": (
        "The same, or for an update or a split a random number",
        "A layer's sums for each theme as CSR, and the columns that it adds",
    ),
    "placements": (
        "The layer, the data set and the block",
        "`rows`, their `themes`, `fit` and `holders`",
    ),
    "digests": ("The data set and the block", "Hashes of each row's id and content, for `update`"),
    "answers": (
        "The language model and the prompt",
        "Its answer; or the names and descriptions that one `narrows name` gave",
    ),
    "maps": ("The fitted data set", "`points`: the places of its first rows on the map"),
    "reports": ("The sweep, the revision and the report's version", "`report.html`"),
}


def _objects_at(url: str) -> Objects:
    scheme, is_url, _ = url.partition("://")
    if url.lower().startswith("s3:/") and not is_url:
        raise InputError("Name a store on S3 with two slashes, as s3://BUCKET/PATH.")
    if url in IN_MEMORY:
        return IN_MEMORY[url]
    if not is_url or scheme == "file":
        return Folder(url.removeprefix("file://"))
    if scheme.lower() != "s3":
        raise InputError(f"A store is a folder or s3://BUCKET/PATH; {scheme}:// is not supported.")
    return Bucket(url)


class Store:
    """A store, or an empty location for one. Any other location is refused.

    Opening a store writes nothing.
    """

    def __init__(self, url: str | Path) -> None:
        self.objects = _objects_at(str(url))
        self.url = self.objects.url
        children = self.objects.children("")
        names = [name for name in children if not any(fnmatch(name, glob) for glob in _IGNORED)]
        self.exists = bool(names)
        self._deferred = set(COLLECTIONS if names else _OPTIONAL) - set(names)
        self._lease: Lease | None = None
        self.format = FORMAT
        if self.exists:
            self._check_format(sorted(names))

    def __getstate__(self) -> dict[str, Any]:
        """Travel to a worker without the lease."""
        return vars(self) | {"_lease": None}

    def overlay(self) -> "Store":
        """Return a view of the store in which all that is written stays in memory."""
        view = copy(self)
        view.objects = Overlay(self.objects)
        return view

    @property
    def is_overlay(self) -> bool:
        return isinstance(self.objects, Overlay)

    def write_format(self) -> None:
        self.objects.put(METADATA, group_metadata({"narrows_format": FORMAT}))
        self.format = FORMAT

    def _check_format(self, names: list[str]) -> None:
        version = self.attributes("").get("narrows_format")
        if not isinstance(version, int) and {"datasets", "sweeps", "runs"} <= set(names):
            raise DamageError(
                f"{self.url}/{METADATA} is missing or damaged, so the store's format is unknown. "
                "Copy that file from another store made by the same version of narrows."
            )
        if not isinstance(version, int):
            listed = ", ".join(names[:3]) + (" and more" if len(names) > 3 else "")
            raise InputError(
                f"{self.url} is not a narrows store: it holds {listed}. Nothing was changed. "
                "Name a store, or a new or empty folder for one."
            )
        if version > FORMAT:
            raise InputError(
                f"{self.url} has format version {version}, but narrows {__version__} reads up to "
                f"version {FORMAT}. Upgrade narrows."
            )
        self.format = version

    def require(self) -> None:
        """Raise `InputError` if the store does not exist."""
        if not self.exists:
            raise InputError(f"There is no store at {self.url}. `narrows run` makes one.")

    def _metadata(self, group: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self.objects.get(f"{group}/{METADATA}".lstrip("/")) or b""))
        except (ValueError, TypeError):
            return {}

    def attributes(self, group: str) -> dict[str, Any]:
        """Return the attributes of the root ("") or a collection, or {} if they cannot be read."""
        attributes = self._metadata(group).get("attributes")
        return attributes if isinstance(attributes, dict) else {}

    def is_group(self, name: str) -> bool:
        """Return whether a name has the metadata that Zarr needs to open it as a group."""
        return bool(self._metadata(name) == json.loads(group_metadata(self.attributes(name))))

    def create(self) -> None:
        """Create any groups that are missing. Several processes may safely do so at once."""
        try:
            if not self.exists:
                self.write_format()
            for collection in COLLECTIONS.keys() - self._deferred:
                self._create_group(collection)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"Cannot write a store at {self.url}: {error.strerror}. Name another place."
            ) from None
        self.exists = True
        self._take_lease()

    def _take_lease(self) -> None:
        if self._lease and self.exists:
            try:
                self._lease.take()
            except (OSError, StoreAccessError) as error:
                # A store that cannot be written can still serve a sweep that is finished.
                if isinstance(error, TransientError):
                    raise

    @contextmanager
    def writing(self) -> Iterator[Lease]:
        """Keep `prune` away during a block, from the moment that the store exists."""
        if self._lease:
            yield self._lease
            return
        self._lease = lease = Lease(self.objects, "writer")
        try:
            self._take_lease()
            yield lease
        finally:
            self._lease = None
            lease.release()

    @contextmanager
    def pruning(self, removes: bool) -> Iterator[list[Holder]]:
        """Yield the commands that are writing. With `removes`, new ones wait during the block."""
        lease = Lease(self.objects, "pruner")
        try:
            if removes:
                lease.take()
            holders = live_holders(self.objects, tidy=removes)
            yield [holder for holder in holders if holder.role == "writer"]
        finally:
            lease.release()

    def is_being_filled(self) -> bool:
        """Return whether another command may still be reading an input into the store."""
        writers = (self._lease or Lease(self.objects, "writer")).others("writer")
        return any(writer.sweep is None for writer in writers)

    @contextmanager
    def bundling(self) -> Iterator[None]:
        """On S3, start a block from the copies that the last one saved, and then save its own."""
        if not isinstance(self.objects, Bucket):
            yield
            return
        if self.exists and (bundle := self.objects.get(BUNDLE)):
            self.objects.known.load(bundle)
        yield
        if bundle := self.objects.known.bundle():
            with suppress(OSError, StoreAccessError):  # It only saves requests.
                self.objects.put(BUNDLE, bundle)

    def _create_group(self, name: str) -> None:
        if not self.is_group(name):
            self.objects.put(f"{name}/{METADATA}", group_metadata({}))

    def create_collection(self, name: str) -> None:
        """Create a collection's group, if `create` has left that for its first use."""
        if name in self._deferred:
            self._create_group(name)

    def collection(self, name: str) -> ArtifactCollection:
        """List a collection. The result does not see artifacts that are added later."""
        return ArtifactCollection(self.objects, name)

    def require_artifact(self, collection: str, key: str) -> Artifact:
        """Open an artifact that must exist. Its objects are checked as they are read."""
        return self.collection(collection).require(key)

    def draft(self, collection: str, key: str) -> Draft:
        """Start writing a new artifact."""
        self.create_collection(collection)
        return Draft(self.objects, collection, key, packs=collection in _PACKING)
