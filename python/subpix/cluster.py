"""Jobs on a Dask cluster. Install it with ``pip install subpix[dask]``.

Workers open the files themselves, so all must see them at the same paths.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Unpack

import dask
import distributed

from . import devices
from ._call import Workflow, is_path, is_raster, reporter, run_interruptibly
from ._errors import InputError
from ._field import Field
from ._keyword_types import OffsetsOptions, StitchOptions
from ._names import name_from, names_a_file
from ._offsets import OffsetsPlan, offsets_call
from ._options import documented
from ._pair_files import PairFiles, PairLister, refuse_clashes
from ._pair_record import PairRecord
from ._stitched import Stitched
from ._types import FilePath, Progress

__all__ = ["Outcome", "Pair", "local_client", "offsets", "run_pairs", "stitch"]

ClientLike = distributed.Client | str | None
Job = Literal["offsets", "coregister"]

_THREADS = "SUBPIX_WORKER_THREADS"
_CORES_PER_WORKER = 4  # Few enough that small pairs keep them busy.
# Dask's watch on itself would take a share of the cores that the jobs want.
_QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
# A worker that dies is restarted. Dask would give it up for good if that took 15 s, as on a busy machine.
_PATIENT = {"distributed.deploy.lost-worker-timeout": "24h"}
_POLL_SECONDS = 0.1
_kept = threading.local()


@contextmanager
def local_client(workers: int | None = None, threads: int | None = None) -> Iterator[distributed.Client]:
    """Start a cluster of processes on this machine, for a ``with`` block.

    Parameters
    ----------
    workers
        By default one for each GPU, or with none, one for every four cores.
    threads
        For each worker; by default its share of the cores.
    """
    found = devices()
    gpus = [str(index) for index in range(len(found["gpus"]))]
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        gpus = visible.split(",")[: len(gpus)]
    cores = found["cpu"]["threads"]
    workers = workers or len(gpus) or max(cores // _CORES_PER_WORKER, 1)
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    specs = {}
    for number in range(workers):
        env = {_THREADS: str(threads or max(cores // workers, 1))}
        if gpus:
            env["CUDA_VISIBLE_DEVICES"] = gpus[number % len(gpus)]
        specs[number] = {
            "cls": distributed.Nanny,
            "options": {
                **private,
                "nthreads": 1,
                "memory_limit": 0,
                "silence_logs": logging.WARNING,
                "env": env,
            },
        }
    scheduler = {"cls": distributed.Scheduler, "options": private}
    with (
        dask.config.set(_QUIET | _PATIENT),
        distributed.SpecCluster(specs, scheduler, silence_logs=logging.WARNING) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def _connected(client: ClientLike) -> Iterator[distributed.Client]:
    if isinstance(client, distributed.Client):
        yield client
    else:
        with local_client() if client is None else distributed.Client(client, set_as_default=False) as own:
            yield own


def _for_workers(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Make the names of files absolute, since workers have another working folder."""
    known = Workflow(name).options
    sent = dict(options)
    for keyword, value in options.items():
        if (option := known.get(keyword)) is None:
            continue
        if option.takes("raster") and (is_raster(value) or names_a_file(option, value)):
            sent[keyword] = _require_file(keyword, value)
        elif names_a_file(option, value):
            sent[keyword] = os.fspath(Path(os.fsdecode(value)).absolute())
    return sent


def _require_file(name: str, value: Any) -> str:
    if not is_path(value):
        raise InputError(f"{name}: must be a file, which the workers can read")
    return name_from(Path.cwd(), value)


def _on_worker(
    name: str, reference: str, secondary: str, output: str | None, options: Mapping[str, Any]
) -> Workflow:
    options = {"threads": os.environ.get(_THREADS), **options}
    call = Workflow(name).set_up(output, options, reference=reference, secondary=secondary)
    if name == "offsets":
        call.job.use_plan(vars(_kept).setdefault("plan", OffsetsPlan())._kept)
    return call


def _task_watch() -> Callable[[float], None]:
    """Give a progress function that stops a job once its task is cancelled, which Dask itself cannot do."""
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def watch(_: float) -> None:
        if task.state == "cancelled" or worker.status == distributed.Status.closing:
            raise distributed.Reschedule

    return watch


def _answer_offsets(request: bytes, reference: str, secondary: str, options: Mapping[str, Any]) -> bytes:
    return _answer(_on_worker("offsets", reference, secondary, None, options), request)


def _answer_stitch(request: bytes, layout: str, options: Mapping[str, Any]) -> bytes:
    call = Workflow("stitch")
    call.give("layout", layout)
    call.update({"threads": os.environ.get(_THREADS), **options})
    return _answer(call, request)


def _answer(call: Workflow, request: bytes) -> bytes:
    return run_interruptibly(call.job, lambda: call.job.answer(request), _task_watch())


class _Carrier:
    """Takes a run's requests to the workers. Dask repeats those of a worker that dies."""

    def __init__(
        self, client: distributed.Client, answer: Callable[..., bytes], arguments: tuple[Any, ...]
    ) -> None:
        self.size = max(sum(client.nthreads().values()), 1)
        self.parts = 0
        self.open: deque[distributed.Future[bytes]] = deque()
        self._client = client
        self._submit = lambda request: client.submit(answer, request, *arguments, pure=False)
        self._fetching: concurrent.futures.Future[bytes] | None = None

    def send(self, requests: list[bytes]) -> None:
        self.parts += len(requests)
        self.open.extend(map(self._submit, requests))

    def receive(self) -> bytes | None:
        """Give the next reply, or None if it is not here yet, so that the run can be cancelled meanwhile.

        Dask's result(timeout=...) will not do. When the time runs out, it cancels a transfer that the whole
        client shares, on which later calls then fail; and a transfer slower than the timeout never ends.
        """
        if self._fetching is None:
            loop: Any = self._client.loop
            self._fetching = asyncio.run_coroutine_threadsafe(self._fetch(self.open[0]), loop.asyncio_loop)
        if concurrent.futures.wait([self._fetching], _POLL_SECONDS).not_done:
            return None
        reply, self._fetching = self._fetching.result(), None
        self.open.popleft()
        return reply

    async def _fetch(self, future: distributed.Future[bytes]) -> bytes:
        reply: bytes = await self._client.gather(future, asynchronous=True)
        return reply


def _lead(
    call: Workflow, client: ClientLike, progress: Progress, answer: Callable[..., bytes], *arguments: Any
) -> None:
    call.give("device", "cpu")  # The one asked for is the workers'.
    with _connected(client) as cluster:
        carrier = _Carrier(cluster, answer, arguments)
        call.job.share_with(carrier)
        try:
            call.run(progress)
        finally:
            cluster.cancel(list(carrier.open))
    call.summary.update(device="cluster", workers=carrier.size, parts=carrier.parts)


@documented(OffsetsOptions)
def offsets(
    reference: FilePath,
    secondary: FilePath,
    output: FilePath | None = None,
    *,
    client: ClientLike = None,
    progress: Progress = False,
    **options: Unpack[OffsetsOptions],
) -> Field:
    """Like `subpix.offsets`, with strips of one pair's grid measured by the workers.

    `client` is a Dask client or a scheduler's address; with none, a local cluster is started. This process
    must see the files too. It joins the strips, and does all that needs neighbours.
    """
    images = _require_file("reference", reference), _require_file("secondary", secondary)
    # The requests carry what was sampled from these.
    local = [name for name in ("prior", "search", "stable") if is_raster(options.get(name))]
    sent = _for_workers("offsets", {name: value for name, value in options.items() if name not in local})
    call = offsets_call(reference, secondary, output, None, options)
    _lead(call, client, progress, _answer_offsets, *images, sent)
    return Field._from(call)


@documented(StitchOptions)
def stitch(
    layout: FilePath,
    output: FilePath | None = None,
    *,
    client: ClientLike = None,
    progress: Progress = False,
    **options: Unpack[StitchOptions],
) -> Stitched:
    """Like `subpix.stitch`, with the seams searched by the workers.

    `client` is a Dask client or a scheduler's address; with none, a local cluster is started. This process
    must see the files too. It solves for the positions, and writes any mosaic.
    """
    where = Path(_require_file("layout", layout)).absolute()  # A pattern names no file.
    sent = _for_workers(
        "stitch", {name: value for name, value in options.items() if name not in ("flat", "dark")}
    )
    call = Workflow("stitch")
    call.give("layout", layout)
    call.update({"output": output, **options})
    _lead(call, client, progress, _answer_stitch, os.fspath(where), sent)
    return Stitched(call, options)


@dataclass(frozen=True)
class Pair:
    """Two images, the file to write, and any options for this pair alone."""

    reference: FilePath
    secondary: FilePath
    output: FilePath
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """What became of a pair: its summary if it is "done", and the cause if it "failed".

    If it was done again because its job, an option or an input had changed, `change` says which.
    """

    pair: Pair
    status: Literal["done", "skipped", "failed"]
    summary: Mapping[str, Any] = field(default_factory=dict)
    error: str = ""
    change: str = ""


def _run_pair(
    job: Job, reference: str, secondary: str, options: Mapping[str, Any], files: PairFiles
) -> tuple[Any, ...]:
    try:
        overwrite = options.get("overwrite")
        call = _on_worker(job, reference, secondary, files.outputs[0], options)
        record = PairRecord(job, call.job, files)
        change = record.change()
        if not overwrite:
            if record.is_up_to_date():
                return ("skipped",)
            record.require_replaceable()
            call.update({"overwrite": True, "resume": not change and "resume" not in options})
        for output in files.outputs:
            Path(output).parent.mkdir(parents=True, exist_ok=True)
        with record.running():
            summary = call.run(_task_watch(), warn=False)
    except distributed.Reschedule:
        raise
    except Exception as error:  # Returned, or Dask would print a traceback for each.
        return "failed", {}, str(error) or type(error).__name__
    return "done", summary, "", change


def run_pairs(
    pairs: Iterable[Pair | tuple[FilePath, FilePath, FilePath]],
    *,
    job: Job = "offsets",
    client: ClientLike = None,
    progress: Progress = False,
    on_outcome: Callable[[Outcome], object] | None = None,
    protect: Iterable[FilePath] = (),
    **options: Any,
) -> list[Outcome]:
    """Run a job on each pair, and give the outcomes in the pairs' order. One that fails stops no other.

    Parameters
    ----------
    pairs
        Each is a `Pair`, or (reference, secondary, output). One whose outputs are up to date is skipped,
        unless `overwrite` is set. No output may be an input of any pair.
    job
        "offsets" or "coregister".
    client
        A Dask client or a scheduler's address; with none, a local cluster is started.
    progress
        True for a bar, or a function that is given the share done.
    on_outcome
        Is given each outcome as it comes.
    protect
        More files that no output may replace, such as the table of the pairs.
    **options
        Those of the job, for every pair.
    """
    if job not in ("offsets", "coregister"):
        raise InputError(f"job: {job!r} is not offsets or coregister")
    listed = [pair if isinstance(pair, Pair) else Pair(*pair) for pair in pairs]
    Workflow(job).update(options)  # A mistake here would fail every pair.
    if options.get("unmerged"):
        raise InputError("unmerged: a pair of a batch has one output")
    lister, tasks = PairLister(job, Workflow(job).options), []
    for pair in listed:
        images = _require_file("reference", pair.reference), _require_file("secondary", pair.secondary)
        own = _for_workers(job, {**options, **pair.options})
        tasks.append((job, *images, own, lister.files(*images, os.fspath(Path(pair.output).resolve()), own)))
    refuse_clashes([task[-1] for task in tasks], protect)

    outcomes: dict[int, Outcome] = {}
    with _connected(client) as cluster, reporter(progress) as advance:
        futures = {cluster.submit(_run_pair, *task, pure=False): number for number, task in enumerate(tasks)}
        try:
            for future in distributed.as_completed(list(futures), loop=cluster.loop):
                number = futures.pop(future)  # Once it is released, Dask will not compute it again.
                try:
                    result = future.result()
                except Exception as error:  # Such as a pair that killed several workers.
                    result = "failed", {}, str(error) or type(error).__name__
                outcomes[number] = Outcome(listed[number], *result)
                advance(len(outcomes) / len(listed))
                if on_outcome is not None:
                    on_outcome(outcomes[number])
        finally:
            cluster.cancel(list(futures))
    return [outcomes[number] for number in range(len(listed))]
