"""Jobs on a Dask cluster. Install it with ``pip install subpix[dask]``.

Workers open the files themselves, so all must see them at the same paths.
"""

from __future__ import annotations

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Unpack

import dask
import distributed

from . import OffsetsPlan, devices
from ._call import Command, FilePath, Progress, is_path, is_raster, reporter
from ._errors import InputError
from ._field import Field
from ._flags import documented
from ._keywords import OffsetsOptions, StitchOptions
from ._offsets import offsets_call, pair_call
from ._stitched import Stitched

__all__ = ["Outcome", "Pair", "local_client", "offsets", "run_pairs", "stitch"]

ClientLike = distributed.Client | str | None
Job = Literal["offsets", "coregister"]

_MORE_OUTPUTS = ("report", "preview", "save_field", "save_model")
_THREADS = "SUBPIX_WORKER_THREADS"
_CORES_PER_WORKER = 4  # Few enough that small pairs keep them busy.
# Dask's watch on itself would take a share of the cores that the jobs want.
_QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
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
        dask.config.set(_QUIET),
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


def _portable(value: Any) -> Any:
    """Make a file's name absolute, since workers have another working folder."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value and Path(value).exists()):
        return os.fspath(Path(value).absolute())
    return value


def _for_workers(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    flags = Command(name).flags
    sent = dict(options)
    for keyword, value in options.items():
        if keyword in flags and (flags[keyword].takes_arrays or flags[keyword].form in ("FILE", "FOLDER")):
            if is_raster(value):
                raise InputError(f"{keyword}: must be a file, which the workers can read")
            if is_path(value) and not flags[keyword].takes_arrays:  # It may be an output, and not exist yet.
                value = Path(value)
            sent[keyword] = value if isinstance(value, str) and value == "auto" else _portable(value)
    return sent


def _require_file(name: str, value: object) -> Any:
    if not is_path(value):
        raise InputError(f"{name}: must be a file, which the workers can read")
    return _portable(value)


def _on_worker(
    name: str, reference: str, secondary: str, output: str | None, options: Mapping[str, Any]
) -> Command:
    call = pair_call(name, reference, secondary, output, {"threads": os.environ.get(_THREADS), **options})
    call.job.use_plan(vars(_kept).setdefault("plan", OffsetsPlan())._kept)
    return call


def _run_task(call: Command) -> dict[str, Any]:
    """Dask cannot interrupt a task, so the job watches for its being cancelled."""
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def watch(_: float) -> None:
        if task.state == "cancelled" or worker.status == distributed.Status.closing:
            raise distributed.Reschedule

    return call.run(watch, warn=False)


def _answer_offsets(request: bytes, reference: str, secondary: str, options: Mapping[str, Any]) -> bytes:
    return _answer(_on_worker("offsets", reference, secondary, None, options), request)


def _answer_stitch(request: bytes, options: Mapping[str, Any]) -> bytes:
    call = Command("stitch")
    call.update({"threads": os.environ.get(_THREADS), **options})
    return _answer(call, request)


def _answer(call: Command, request: bytes) -> bytes:
    call.job.only_answer(request)
    _run_task(call)
    return call.job.reply


class _Carrier:
    """Takes a run's requests to the workers. Dask repeats those of a worker that dies."""

    def __init__(
        self, client: distributed.Client, answer: Callable[..., bytes], arguments: tuple[Any, ...]
    ) -> None:
        self.size = max(sum(client.nthreads().values()), 1)
        self.parts = 0
        self.open: deque[distributed.Future[bytes]] = deque()
        self._submit = lambda request: client.submit(answer, request, *arguments, pure=False)

    def send(self, requests: list[bytes]) -> None:
        self.parts += len(requests)
        self.open.extend(map(self._submit, requests))

    def receive(self) -> bytes | None:
        with suppress(TimeoutError):
            reply: bytes = self.open[0].result(timeout=0.1)
            self.open.popleft()
            return reply
        return None


def _lead(
    call: Command, client: ClientLike, progress: Progress, answer: Callable[..., bytes], *arguments: Any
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


@documented(lambda: Command("offsets").job, without=["unmerged"])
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


@documented(lambda: Command("stitch").job)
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
    call = Command("stitch")
    call.update({"LAYOUT": layout, "output": output, **options})
    _lead(call, client, progress, _answer_stitch, {"LAYOUT": os.fspath(where), **sent})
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
    """What became of a pair: its summary if it is "done", and the cause if it "failed"."""

    pair: Pair
    status: Literal["done", "skipped", "failed"]
    summary: Mapping[str, Any] = field(default_factory=dict)
    error: str = ""


def _run_pair(
    job: Job, reference: str, secondary: str, output: str, options: Mapping[str, Any]
) -> tuple[Any, ...]:
    target = Path(output)
    # An output takes its name only when it is complete.
    is_input = any(Path(image).resolve() == target for image in (reference, secondary))
    if target.is_file() and not (is_input or options.get("overwrite")):
        return ("skipped",)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        summary = _run_task(
            _on_worker(job, reference, secondary, output, {"resume": not options.get("overwrite"), **options})
        )
    except distributed.Reschedule:
        raise
    except Exception as error:  # Returned, or Dask would print a traceback for each.
        return "failed", {}, str(error) or type(error).__name__
    return "done", summary


def run_pairs(
    pairs: Iterable[Pair | tuple[FilePath, FilePath, FilePath]],
    *,
    job: Job = "offsets",
    client: ClientLike = None,
    progress: Progress = False,
    on_outcome: Callable[[Outcome], object] | None = None,
    **options: Any,
) -> list[Outcome]:
    """Run a job on each pair, and give the outcomes in the pairs' order. One that fails stops no other.

    Parameters
    ----------
    pairs
        Each is a `Pair`, or (reference, secondary, output). One whose output exists is skipped, unless
        `overwrite` is set.
    job
        "offsets" or "coregister".
    client
        A Dask client or a scheduler's address; with none, a local cluster is started.
    progress
        True for a bar, or a function that is given the share done.
    on_outcome
        Is given each outcome as it comes.
    **options
        Those of the job, for every pair.
    """
    if job not in ("offsets", "coregister"):
        raise InputError(f"job: {job!r} is not offsets or coregister")
    listed = [pair if isinstance(pair, Pair) else Pair(*pair) for pair in pairs]
    Command(job).update(options)  # A mistake here would fail every pair.
    if options.get("unmerged"):
        raise InputError("unmerged: a pair of a batch has one output")
    tasks, outputs = [], set()
    for pair in listed:
        output = os.fspath(Path(pair.output).resolve())
        own = {**options, **pair.options}
        for name in filter(None, (pair.output, *map(own.get, _MORE_OUTPUTS))):
            if Path(name).resolve() in outputs:
                raise InputError(f"{name}: is the output of two pairs")
            outputs.add(Path(name).resolve())
        images = _require_file("reference", pair.reference), _require_file("secondary", pair.secondary)
        tasks.append((job, *images, output, _for_workers(job, own)))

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
