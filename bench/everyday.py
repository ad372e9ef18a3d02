"""The jobs that people run every day, each timed from cached files to the result, beside a baseline."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from workloads import Workloads, chunk_extents, inflating_seconds

PINNED = ("--window=64", "--search=20", "--step=32", "--passes=1", "--method=amplitude")
PINNED_REAL = (*PINNED, "--prefilter=none")
ISCE3_ROWS = 15  # ISCE3 measures this many of the grid's 240 rows, which takes it about 15 s.


@dataclass(frozen=True)
class Timing:
    """The medians of several runs."""

    work: float  # This leaves out loading the libraries and starting CUDA.
    process: float | None = None
    output_bytes: int = 0


@dataclass(frozen=True)
class Line:
    timing: Timing
    baseline: str = ""
    baseline_seconds: float | None = None

    def __str__(self) -> str:
        seconds = [self.timing.work, self.timing.process, self.baseline_seconds]
        work, process, baseline = ("" if value is None else f"{value:.4g}" for value in seconds)
        ratio = f"{self.timing.work / self.baseline_seconds:.3g}" if self.baseline_seconds else ""
        return " | ".join([work, process, self.baseline, baseline, ratio])


def output_of(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True).stdout


def devices_present(subpix: Path) -> list[str]:
    return ["cuda", "cpu"] if json.loads(output_of(subpix, "devices", "--json"))["gpus"] else ["cpu"]


class Jobs:
    """One command on one device. Each method in ROWS gives the lines of one row of the table."""

    def __init__(self, subpix: Path, device: str, files: Workloads, repeats: int, isce3: Path | None) -> None:
        self.subpix, self.device, self.files, self.repeats, self.isce3 = subpix, device, files, repeats, isce3
        self._time = cache(self._measure)

    def pinned(self) -> Iterator[Line]:
        yield Line(self._offsets(self.files.radar(), *PINNED))

    def nisar(self) -> Iterator[Line]:
        yield self._beside_libdeflate(self.files.nisar(), *PINNED)

    def deflate(self) -> Iterator[Line]:
        yield self._beside_libdeflate(self.files.deflate(), *PINNED_REAL)

    def radar_defaults(self) -> Iterator[Line]:
        pair = self.files.radar()
        yield Line(self._offsets(pair), "The pinned run", self._offsets(pair, *PINNED).work)

    def optical_defaults(self) -> Iterator[Line]:
        pair = self.files.optical()
        yield Line(self._offsets(pair), "The pinned run", self._offsets(pair, *PINNED_REAL).work)

    def resample(self) -> Iterator[Line]:
        yield Line(self._resample(), "`cp`", self._median(self._copy))
        yield Line(self._resample(), "`cp`, flushed as our output is", self._median(lambda: self._copy(True)))

    def coregister(self) -> Iterator[Line]:
        pair = self.files.radar()
        apart = self._offsets(pair).work + self._resample().work
        yield Line(self._time("aligned.tif", "coregister", *pair), "`offsets` and `resample`", apart)

    def stitch(self) -> Iterator[Line]:
        packed = self._time("mosaic.ome.tif", "stitch", self.files.scan())
        plain = self._time("mosaic.ome.tif", "stitch", self.files.scan(), "--compression=none")
        sizes = f"{plain.output_bytes / 1e6:,.0f} MB against our {packed.output_bytes / 1e6:,.0f}"
        yield Line(packed, f"Uncompressed, {sizes}", plain.work)

    def resident(self) -> Iterator[Line]:
        if self.device != "cuda":
            return
        flags = ["--benchmark_filter=standard/cuda/resident", "--benchmark_format=json"]
        result = json.loads(output_of(self.subpix.with_name("subpix_bench"), *flags))["benchmarks"][0]
        unit = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[result["time_unit"]]
        yield Line(Timing(result["real_time"] * unit))

    def one_thread(self) -> Iterator[Line]:
        if self.device != "cpu":
            return
        pair = self.files.radar()
        ours = self._time("field.tif", "offsets", *pair, *PINNED, "--threads=1", repeats=1)
        if not self.isce3:
            yield Line(ours)
            return
        words = [Path(__file__).with_name("ampcor.py"), "isce3", "standard", *pair]
        text = output_of(self.isce3, *words, self.files.folder / "peer.offsets", "--rows", ISCE3_ROWS)
        seconds = next(json.loads(line) for line in text.splitlines() if line.startswith("{"))["seconds"]
        yield Line(ours, "ISCE3, scaled to the whole grid", statistics.median(seconds) * 240 / ISCE3_ROWS)

    def _offsets(self, pair: list[Path], *flags: str) -> Timing:
        return self._time("field.tif", "offsets", *pair, *flags)

    def _resample(self) -> Timing:
        return self._time("aligned.tif", "resample", self.files.radar()[1], "--offsets", self.files.field())

    def _beside_libdeflate(self, pair: list[Path], *flags: str) -> Line:
        extents = [extent for path in pair for extent in chunk_extents(path)]
        inflating = self._median(lambda: inflating_seconds(extents))
        return Line(self._offsets(pair, *flags), "libdeflate on every core", inflating)

    def _median(self, seconds: Callable[[], float]) -> float:
        return statistics.median(seconds() for _ in range(self.repeats))

    def _copy(self, flush: bool = False) -> float:
        copy = self._cleared("copy.raw")
        start = time.perf_counter()
        output_of("cp", "--reflink=never", self.files.radar()[1], copy)
        if flush:
            output_of("sync", copy)
        seconds = time.perf_counter() - start
        copy.unlink()
        return seconds

    def _cleared(self, name: str) -> Path:
        """Removes an earlier output, and waits for the disk, so that no run pays for the one before."""
        path = self.files.folder / name
        path.unlink(missing_ok=True)
        os.sync()
        return path

    def _measure(self, name: str, *words: object, repeats: int | None = None) -> Timing:
        work, process = [], []
        for _ in range(repeats or self.repeats):
            output = self._cleared(name)
            start = time.perf_counter()
            text = output_of(self.subpix, *words, "-o", output, "--device", self.device, "--json", "--quiet")
            process.append(time.perf_counter() - start)
            summary = json.loads(text)
            work.append(summary["seconds"] - summary.get("start_up_seconds", 0))
        return Timing(statistics.median(work), statistics.median(process), output.stat().st_size)


ROWS: dict[str, Callable[[Jobs], Iterator[Line]]] = {
    "pinned": Jobs.pinned,
    "nisar": Jobs.nisar,
    "deflate": Jobs.deflate,
    "radar-defaults": Jobs.radar_defaults,
    "optical-defaults": Jobs.optical_defaults,
    "resample": Jobs.resample,
    "coregister": Jobs.coregister,
    "stitch": Jobs.stitch,
    "resident": Jobs.resident,
    "one-thread": Jobs.one_thread,
}


def print_table(rows: list[str], all_jobs: list[Jobs]) -> bool:
    """Goes on after a row fails, and returns whether none did."""
    print("| Row | Command | Device | Without CUDA's start, s | Whole process, s ", end="")
    print("| Baseline | Baseline, s | Ratio |\n" + "|---" * 8 + "|")
    complete = True
    for row in rows:
        for jobs in all_jobs:
            try:
                for line in ROWS[row](jobs):
                    print(f"| {row} | {jobs.subpix} | {jobs.device} | {line} |", flush=True)
            except (subprocess.CalledProcessError, OSError, ImportError) as error:
                cause = (getattr(error, "stderr", None) or str(error)).strip()
                print(f"{row} failed for {jobs.subpix} on {jobs.device}: {cause}", file=sys.stderr)
                complete = False
    return complete
