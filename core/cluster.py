"""Running shards on the workers of a Dask scheduler that someone else has started."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from phraseloom import registry, workers
from phraseloom.console import log
from phraseloom.errors import PhraseloomError, PipelineError
from phraseloom.fingerprint import class_digest
from phraseloom.hooks import Plugin
from phraseloom.places import cache_folder
from phraseloom.scratch import scratch_folder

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
        raise PhraseloomError("A cluster needs Dask: install phraseloom with the extra 'cluster'.") from None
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
        self._checked: set[str] = set()
        if not client.nthreads():
            log.info("Waiting for a worker to join the cluster.")
            client.wait_for_workers(1)

    @property
    def threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def require(self, plugins: Mapping[str, Plugin]) -> None:
        """Refuse a cluster on which some worker would fail, or would give another result."""
        if plugins.keys() <= self._checked:
            return
        code = {name: class_digest(type(plugin)) for name, plugin in plugins.items()}
        try:
            faults = self._client.run(_fault, self.folder, code)
        except Exception as error:
            raise PipelineError(f"The cluster can't run phraseloom. Is it installed there? {error}") from None
        for worker, fault in faults.items():
            if fault:
                raise PipelineError(f"The worker {worker} {fault}")
        self._checked |= plugins.keys()

    def map(self, work: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        """The result of each shard, in order."""
        from distributed import KilledWorker

        parcel, executor = self._depot.pack(work), self._client.get_executor(pure=False)
        submit = partial(executor.submit, _work_on, parcel.path)
        try:
            yield from map(parcel.unseal, workers.in_order(submit, map(parcel.seal, shards), self.threads))
        except KilledWorker:
            raise PhraseloomError("A shard ended each worker that tried it. They may lack memory.") from None


def _work_on(path: Path, shard: bytes) -> bytes:
    from phraseloom.parcels import open_parcel

    with _opening:
        work, parcel = open_parcel(path)
    return parcel.seal(work(parcel.unseal(shard)))


def _fault(folder: Path, code: Mapping[str, str | None]) -> str | None:
    """On a worker: why it can't take part, if it can't."""
    if missing := sorted(code.keys() - registry.names()):
        return f"lacks the plugin '{missing[0]}'. Install its package there."
    for name, digest in code.items():
        if class_digest(registry.load(name)) != digest:
            return f"has another version of the plugin '{name}' or of phraseloom. Install the same one."
    if not folder.is_dir():
        return f"can't see {folder.parent}. Set PHRASELOOM_CACHE to a folder on a shared disk."
    return None
