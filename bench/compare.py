"""Times the standard case from cached files to the written field, beside whichever peers are named.

The standard case is a complex64 pair of 7752 x 7752 pixels, window 64, search 20 and step 32.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SIDE, GRID = 7752, 240
SHIFT = (3.3, -2.6)
CUAMPCOR_BATCHES = [(1, 10, 1), (8, 120, 2), (16, 120, 2), (8, 240, 2), (16, 120, 4), (30, 120, 2)]


@dataclass(frozen=True)
class Row:
    name: str
    windows: int
    seconds: list[float]
    rmse: float

    def __str__(self) -> str:
        median = statistics.median(self.seconds)
        spread = f"{min(self.seconds):.3f} to {max(self.seconds):.3f}"
        return f"| {self.name} | {median:.3f} | {spread} | {self.windows / median:,.0f} | {self.rmse:.4f} |"


def run(*words: object) -> str:
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE, text=True).stdout


class StandardCase:
    def __init__(self, subpix: Path, folder: Path, repeats: int) -> None:
        self.subpix, self.folder, self.repeats = subpix, folder, repeats
        self.pair = [folder / "reference.slc", folder / "secondary.slc"]
        self.truth = folder / "truth.tif"
        shift = f"--shift={SHIFT[0]},{SHIFT[1]}"
        run(subpix, "simulate", *self.pair, "--truth", self.truth, "--size", SIDE, shift, "--quiet")

    def ours(self, *flags: object) -> tuple[list[float], list[dict[str, Any]], float]:
        """Each whole process's seconds and summary, and the error."""
        field = self.folder / "field.tif"
        command = [
            self.subpix,
            "offsets",
            *self.pair,
            "-o",
            field,
            "--json",
            "--quiet",
            "--overwrite",
            *flags,
        ]
        seconds, summaries = [], []
        for _ in range(self.repeats):
            start = time.perf_counter()
            summaries.append(json.loads(run(*command)))
            seconds.append(time.perf_counter() - start)
        rms = json.loads(run(self.subpix, "compare", field, self.truth, "--json"))["rms"]
        return seconds, summaries, float(np.hypot(rms["down"], rms["across"]) / np.sqrt(2))

    def cpu(self, threads: int) -> Row:
        seconds, _, rmse = self.ours("--device", "cpu", "--threads", threads)
        return Row(f"subpix, --threads {threads}, whole process", GRID**2, seconds, rmse)

    def gpu(self) -> Iterator[Row]:
        seconds, summaries, rmse = self.ours("--device", "cuda")
        warm = [summary["seconds"] - summary["start_up_seconds"] for summary in summaries]
        yield Row("subpix, GPU, less CUDA's start", GRID**2, warm, rmse)
        yield Row("subpix, GPU, whole process", GRID**2, seconds, rmse)

    def peer(self, name: str, python: Path, peer: str, rows: int, *flags: object) -> Row:
        offsets = self.folder / "peer.offsets"
        script = Path(__file__).with_name("ampcor.py")
        text = run(python, script, peer, *self.pair, offsets, "--side", SIDE, "--grid", rows, GRID, *flags)
        seconds = next(json.loads(line) for line in text.splitlines() if line.startswith("{"))["seconds"]
        error = np.fromfile(offsets, "float32").reshape(rows, GRID, 2) - SHIFT
        return Row(name, rows * GRID, seconds, float(np.sqrt(np.mean(error**2))))


def rows_of(case: StandardCase, args: argparse.Namespace) -> Iterator[Row]:
    yield from map(case.cpu, args.threads)
    if args.isce3:
        yield case.peer("ISCE3 CPU Ampcor, NISAR's settings", args.isce3, "isce3", args.isce3_rows)
    if args.gpu:
        yield from case.gpu()
    for down, across, streams in CUAMPCOR_BATCHES if args.cuampcor else []:
        flags = ["--batch", down, across, "--streams", streams, "--repeats", 1 if down == 1 else 3]
        name = f"cuAmpcor, batch {down}x{across}, streams {streams}"
        yield case.peer(name, args.cuampcor, "cuampcor", GRID, *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="thread counts to time")
    parser.add_argument("--gpu", action="store_true", help="time the GPU too")
    parser.add_argument("--isce3", type=Path, metavar="PYTHON", help="a Python that imports isce3")
    parser.add_argument("--isce3-rows", type=int, default=GRID, help="rows of the grid that ISCE3 measures")
    parser.add_argument("--cuampcor", type=Path, metavar="PYTHON", help="a Python that imports pycuampcor")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    print("| Run | Median, s | Range, s | Windows a second | RMSE, px |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for row in rows_of(StandardCase(args.subpix, Path(folder), args.repeats), args):
            print(row, flush=True)


if __name__ == "__main__":
    main()
