"""Running shards on the workers of a Dask scheduler that someone else has started."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

from phraseloom import registry, workers
from phraseloom.console import log
from phraseloom.errors import PhraseloomError, PipelineError
from phraseloom.fingerprint import class_digest
from phraseloom.hooks import Plugin
from phraseloom.places import cache_folder
from phraseloom.scratch import scratch_folder

_Code: TypeAlias = tuple[tuple[str, str | None], ...]
"""The name and the digest of each plugin."""

_CONNECT_SECONDS = 10
_opening = threading.Lock()


@contextmanager
def use_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, work that can leave this machine goes to the Dask scheduler at an address.

    The workers must see the cache's folder under the same path, and have the same phraseloom and plugins.
    """
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise PhraseloomError(
            "A cluster needs the extra `cluster`. In a clone of phraseloom, run pip install '.[cluster]'"
        ) from None
    if not address.strip():  # Dask would start a cluster of its own, which listens on ports.
        raise PhraseloomError("The cluster's address is empty.")
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise PhraseloomError(f"No Dask scheduler answers at {address}: {error}") from None
        cache_folder().mkdir(parents=True, exist_ok=True)
        folder = stack.enter_context(scratch_folder(cache_folder().resolve()))
        workers.clusters.append(Cluster(client, folder))
        stack.callback(workers.clusters.pop)
        yield


class Cluster:
    """A scheduler's workers. One that dies only costs time, since Dask gives its shards to another."""

    def __init__(self, client: Any, folder: Path) -> None:
        from phraseloom.parcels import Depot

        self._client, self.folder, self._depot = client, folder, Depot(folder)
        self._checked: dict[str, str | None] = {}
        with self._connection():
            if not client.nthreads():
                log.info("Waiting for a worker to join the cluster.")
                client.wait_for_workers(1)

    @property
    def threads(self) -> int:
        with self._connection():
            return max(sum(self._client.nthreads().values()), 1)

    def require(self, plugins: Mapping[str, Plugin]) -> None:
        """Refuse a cluster on which some worker would fail, or would give another result."""
        if plugins.keys() <= self._checked.keys():
            return
        code = {name: class_digest(type(plugin)) for name, plugin in plugins.items()}
        try:
            with self._connection():
                faults = self._client.run(_fault, self.folder, tuple(code.items()))
        except PhraseloomError:
            raise
        except Exception as error:
            raise PipelineError(f"The cluster can't run phraseloom. Is it installed there? {error}") from None
        for worker, fault in faults.items():
            if fault:
                raise PipelineError(f"The worker {worker} {fault}")
        self._checked |= code

    def map(self, work: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        """The result of each shard, in order."""
        from distributed import KilledWorker

        parcel, code, width = self._depot.pack(work), tuple(self._checked.items()), self.threads

        def submit(shard: Any) -> Any:
            # Dask's executor hangs if the scheduler is lost, and `cancel` fails after the client closes.
            future = self._client.submit(_work_on, parcel.path, code, parcel.seal(shard), pure=False)
            return SimpleNamespace(result=future.result, cancel=future.release)

        try:
            with self._connection():
                yield from map(parcel.unseal, workers.in_order(submit, shards, width))
        except KilledWorker:
            raise PhraseloomError("A shard ended each worker that tried it. They may lack memory.") from None

    @contextmanager
    def _connection(self) -> Iterator[None]:
        """Report the loss of the scheduler, which Dask raises in several ways."""
        from distributed.comm import CommClosedError

        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
                raise PhraseloomError("The connection to the cluster's scheduler was lost.") from error
            raise


def _work_on(path: Path, code: _Code, shard: bytes) -> bytes:
    from phraseloom.parcels import open_parcel

    with _opening:
        if fault := _fault(path.parent, code):
            raise PipelineError(f"A worker that joined late {fault}")
        work, parcel = open_parcel(path)
    return parcel.seal(work(parcel.unseal(shard)))


@lru_cache(maxsize=8)
def _fault(folder: Path, code: _Code) -> str | None:
    """On a worker: why it can't take part, if it can't."""
    if missing := sorted(dict(code).keys() - registry.names()):
        return f"lacks the plugin '{missing[0]}'. Install its package there."
    for name, digest in code:
        if class_digest(registry.load(name)) != digest:
            return f"has another version of the plugin '{name}' or of phraseloom. Install the same one."
    if not folder.is_dir():
        return f"can't see {folder.parent}. Set PHRASELOOM_CACHE to a folder on a shared disk."
    return None
