"""Times a call from Python beside the same from C++, and a batch on two workers beside one."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import subpix


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def from_cpp(bench: Path, name: str) -> float:
    words = [str(bench), f"--benchmark_filter={name}", "--benchmark_format=json"]
    found = json.loads(subprocess.run(words, check=True, capture_output=True).stdout)
    return float(found["benchmarks"][0]["real_time"]) / 1000


def call(bench: Path, gpu: bool, turns: int) -> None:
    """Both sides reuse a plan, on the scene and options of one of subpix_bench's cases."""
    if gpu:
        import cupy

        name, pair = "standard/cuda/resident", subpix.simulate(size=7752, shift=(3.3, -2.6))
        images = [cupy.asarray(image.data) for image in pair[:2]]
    else:
        name, pair = "mode/cpu/plain", subpix.simulate(size=3072, shift=(3.3, -2.6), flow=8)
        images = [image.data for image in pair[:2]]
    plan = subpix.OffsetsPlan()

    def measure() -> None:
        subpix.offsets(
            images[0],
            images[1],
            window=64,
            search=20,
            passes=1,
            method="amplitude",
            prefilter="none",
            plan=plan,
            device="cuda" if gpu else "cpu",
            threads=int(not gpu),
        )

    measure()
    cpp, python = [], []
    for _ in range(turns):
        cpp.append(from_cpp(bench, name))
        python.append(statistics.mean(seconds_of(measure) for _ in range(30 if gpu else 1)))
    ours, theirs = statistics.median(python), statistics.median(cpp)
    print(f"{name}: C++ {1000 * theirs:.1f} ms, Python {1000 * ours:.1f} ms, {ours / theirs - 1:+.1%}")


def batch(turns: int, count: int = 16) -> None:
    """The cluster's start is left out."""
    from subpix import cluster

    def timed(pairs: list[tuple[Path, Path, Path]], workers: int) -> float:
        with cluster.local_client(workers, threads=1) as client:
            run = partial(cluster.run_pairs, client=client, overwrite=True, device="cpu")
            run(pairs[: 2 * workers])  # Each worker imports the package.
            return seconds_of(partial(run, pairs))

    with tempfile.TemporaryDirectory() as folder:
        images = Path(folder, "a.tif"), Path(folder, "b.tif")
        for image, path in zip(subpix.simulate(size=2048, flow=8), images, strict=False):
            image.save(path)
        pairs = [(*images, Path(folder, f"{number}.tif")) for number in range(count)]
        times = [[timed(pairs, workers) for workers in (1, 2)] for _ in range(turns)]
    slow, fast = map(statistics.median, zip(*times, strict=True))
    print(f"{count} pairs: one worker {slow:.2f} s, two {fast:.2f} s, {slow / fast:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, default=Path("build/release/bin/subpix_bench"))
    parser.add_argument("--gpu", action="store_true", help="time a call on CuPy's arrays, and no batch")
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    call(args.bench, args.gpu, args.turns)
    if not args.gpu:
        batch(args.turns)


if __name__ == "__main__":
    main()
