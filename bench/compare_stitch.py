"""Times `subpix stitch` on a simulated scan, from cached files to positions, beside ASHLAR if it is named.

MIST's published case is --tiles 42x59: 16-bit tiles of 1040 x 1392 pixels that overlap by 10%. It takes
7.2 GB in the temporary folder, and its mosaic up to 8 GB more.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from compare import run

OVERLAP = 10  # Percent.
MAXIMUM_SHIFT = 30  # Pixels. The simulated stage is never more than 18 off between neighbours.


@dataclass(frozen=True)
class Row:
    name: str
    seconds: list[float]
    rmse: float
    peak_bytes: int | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def __str__(self) -> str:
        spread = f"{min(self.seconds):.3f} to {max(self.seconds):.3f}"
        memory = "" if self.peak_bytes is None else f"{self.peak_bytes / 1e6:,.0f}"
        return f"| {self.name} | {self.median:.3f} | {spread} | {self.rmse:.4f} | {memory} |"


@dataclass(frozen=True)
class Process:
    seconds: float
    peak_bytes: int
    summary: dict[str, Any]


def measure(*words: object) -> Process:
    """Runs a command that prints JSON."""
    command = [str(word) for word in words]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)  # Only this gives the memory of one child alone.
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Process(seconds, usage.ru_maxrss * 1024, json.loads(text))


def read_positions(path: Path) -> dict[str, tuple[float, float]]:
    with path.open(newline="") as file:
        return {
            Path(line["file"]).name: (float(line["x"]), float(line["y"])) for line in csv.DictReader(file)
        }


class Scan:
    def __init__(self, subpix: Path, folder: Path, tiles: str) -> None:
        self.subpix, self.folder = subpix, folder
        self.layout = folder / "tiles.csv"
        run(subpix, "simulate", folder, "--tiles", tiles, "--overlap", OVERLAP, "--quiet")
        os.sync()  # Or writing the tiles back to disk would compete with the first runs.

    def rmse(self, positions: Path) -> float:
        """On one axis, in pixels, after taking out the shift of the whole mosaic."""
        found, truth = read_positions(positions), read_positions(self.folder / "truth.csv")
        error = np.array([found[name] for name in truth]) - np.array(list(truth.values()))
        return float(np.sqrt(np.mean((error - error.mean(axis=0)) ** 2)))

    def ours(self, name: str, repeats: int, *flags: object) -> Iterator[Row]:
        """The whole process, and then the same less CUDA's start if there was one."""
        positions = self.folder / "positions.csv"
        command = [self.subpix, "stitch", self.layout, "--positions", positions, *flags]
        runs = [measure(*command, "--json", "--quiet", "--overwrite") for _ in range(repeats)]
        rmse, peak_bytes = self.rmse(positions), max(one.peak_bytes for one in runs)
        yield Row(f"{name}, whole process", [one.seconds for one in runs], rmse, peak_bytes)
        if "cuda" in flags:
            warm = [one.summary["seconds"] - one.summary["start_up_seconds"] for one in runs]
            yield Row(f"{name}, less CUDA's start", warm, rmse)

    def ashlar(self, python: Path) -> Row:
        positions = self.folder / "ashlar.csv"
        script = Path(__file__).with_name("ashlar_edges.py")
        flags = ["--overlap", OVERLAP, "--maximum-shift", MAXIMUM_SHIFT]
        seconds = json.loads(run(python, script, self.layout, positions, *flags).splitlines()[-1])["seconds"]
        return Row("ASHLAR, registration alone, tiles in memory", [seconds], self.rmse(positions))


def report(scan: Scan, args: argparse.Namespace) -> None:
    name = f"subpix, {args.device}, --threads {args.threads}"
    flags = ["--device", args.device, "--threads", args.threads]
    print("| Run | Median, s | Range, s | RMSE, px | Peak memory, MB |\n|---|---|---|---|---|")
    ours = list(scan.ours(name, args.repeats, *flags))
    print(*ours, sep="\n", flush=True)
    if args.mosaic:
        mosaic = scan.folder / "mosaic.ome.tif"
        print(*scan.ours(f"{name}, with the mosaic", 1, *flags, "-o", mosaic), sep="\n", flush=True)
    if args.ashlar:
        peer = scan.ashlar(args.ashlar)
        print(
            f"{peer}\n\nASHLAR takes {peer.median / ours[0].median:.1f} times as long as our whole process."
        )


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--tiles", default="8x8", metavar="ROWSxCOLS", help="the grid")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(cores), help="both programs get this many cores")
    parser.add_argument("--ashlar", type=Path, metavar="PYTHON", help="a Python that imports ashlar")
    parser.add_argument("--mosaic", action="store_true", help="also time one run that writes the mosaic")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    if not 1 <= args.threads <= len(cores):
        parser.error(f"--threads must be between 1 and {len(cores)}")

    with tempfile.TemporaryDirectory() as folder:
        scan = Scan(args.subpix, Path(folder), args.tiles)
        os.sched_setaffinity(0, cores[: args.threads])  # Children inherit it.
        report(scan, args)


if __name__ == "__main__":
    main()
