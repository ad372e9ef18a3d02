"""Time and peak memory of each job as its input grows tenfold, or on a full-size radar scene."""

from __future__ import annotations

import argparse
import filecmp
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


class Runner:
    def __init__(self, subpix: Path, device: str) -> None:
        self._words = [str(subpix.resolve())]
        self._flags = ["--quiet", "--overwrite", "--device", device]

    def __call__(self, *words: object) -> tuple[float, float]:
        """The whole process's seconds and peak MiB."""
        start = time.perf_counter()
        child = subprocess.Popen([*self._words, *map(str, words), *self._flags])
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            raise RuntimeError(f"{words} failed")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def jobs(run: Runner, scale: int) -> Iterator[tuple[str, tuple[float, float]]]:
    size = f"{2048 * scale}x4096"
    run("simulate", "a.tif", "b.tif", "--size", size, "--flow", 3)
    yield "offsets", run("offsets", "a.tif", "b.tif", "-o", "f.tif")
    yield "resample", run("resample", "b.tif", "--offsets", "f.tif", "-o", "out.tif")
    yield "coregister", run("coregister", "a.tif", "b.tif", "-o", "out.tif")
    run("simulate", "a.tif", "b.tif", "--size", size, "--pattern", "texture", "--shift=0,-5")
    yield "disparity", run("disparity", "a.tif", "b.tif", "--range", "0:32", "-o", "out.tif")
    yield "correct", run("correct", "a.tif", "--bayer", "RGGB", "-o", "out.tif")
    run("simulate", "scan", "--tiles", f"{10 * scale}x10", "--size", 768)
    yield "stitch", run("stitch", "scan/tiles.csv", "-o", "out.ome.tif")


def tenfold(run: Runner) -> None:
    print("| Job | Seconds | At ten times | Ratio | MiB | At ten times |\n|---|---|---|---|---|---|")
    for (name, small), (_, large) in zip(list(jobs(run, 1)), jobs(run, 10), strict=True):
        times = f"{small[0]:.2f} | {large[0]:.2f} | {large[0] / small[0]:.1f}"
        print(f"| {name} | {times} | {small[1]:.0f} | {large[1]:.0f} |", flush=True)


def full_size(run: Runner, size: str) -> None:
    if not Path("a.slc").exists():
        run("simulate", "a.slc", "b.slc", "--size", size, "--shift=3.3,-2.6")
    print("| Job | Seconds | MiB | With 1G: seconds | MiB | Same file |\n|---|---|---|---|---|---|")
    for job in ("offsets", "coregister"):
        ample = run(job, "a.slc", "b.slc", "-o", "ample.tif")
        tight = run(job, "a.slc", "b.slc", "-o", "tight.tif", "--memory", "1G")
        figures = " | ".join(f"{seconds:.1f} | {peak:.0f}" for seconds, peak in (ample, tight))
        print(f"| {job} | {figures} | {filecmp.cmp('ample.tif', 'tight.tif', shallow=False)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--device", nargs="+", default=["cpu"])
    parser.add_argument("--full", metavar="SIZE", help="such as 13000x68000, which needs 28 GB of disk")
    args = parser.parse_args()
    runners = [Runner(args.subpix, device) for device in args.device]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for run in runners:
            full_size(run, args.full) if args.full else tenfold(run)


if __name__ == "__main__":
    main()
