"""Times offsets from cached files to the written field, beside whichever peers are named.

The standard case is a complex64 pair of 7752 x 7752 pixels, window 64, search 20 and step 32; cases.py has
the others.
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
from cases import CASES, FLOW, SHIFT, SIDE

# Pixels that a batch spans, down and across, and its streams. The first is NISAR's in the standard case.
CUAMPCOR_BATCHES = [
    (32, 320, 1),
    (256, 3840, 2),
    (512, 3840, 2),
    (256, 7680, 2),
    (512, 3840, 4),
    (960, 3840, 2),
]
CUAMPCOR_MOST_WINDOWS = 7680  # On all streams. With twice as many it runs out of 80 GB.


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


def simulate(subpix: Path, folder: Path, scene: str) -> None:
    """Write a.raw and b.raw for the peers, and the same or 16-bit copies for us."""
    folder.mkdir()
    flags = {"radar": [], "glacier": ["--flow", str(FLOW)], "optical": ["--pattern", "texture"]}[scene]
    files = [folder / "a.raw", folder / "b.raw", "--truth", folder / "truth.raw"]
    run(subpix, "simulate", *files, "--size", SIDE, f"--shift={SHIFT[0]},{SHIFT[1]}", *flags, "--quiet")
    for name in "ab" if scene == "optical" else "":
        counts = np.rint(20000 + 2000 * np.fromfile(folder / f"{name}.raw", "float32"))
        counts.tofile(folder / f"{name}.raw")
        counts.astype("uint16").tofile(folder / f"{name}-counts.u16")


class Trial:
    """One case, on a scene that is made when first needed."""

    def __init__(self, subpix: Path, folder: Path, name: str, repeats: int) -> None:
        self.subpix, self.name, self.case, self.repeats = subpix, name, CASES[name], repeats
        self.folder = folder / self.case.scene
        if not self.folder.exists():
            simulate(subpix, self.folder, self.case.scene)
        self.pair = [self.folder / "a.raw", self.folder / "b.raw"]
        self.windows = self.case.count[0] * self.case.count[1]

        axes = zip(self.case.start, self.case.window, self.case.step, self.case.count, strict=True)
        rows, cols = (start + window // 2 + step * np.arange(count) for start, window, step, count in axes)
        truth = np.memmap(self.folder / "truth.raw", "float32", "r", shape=(2, SIDE, SIDE))
        self.truth = np.moveaxis(truth[:, rows[:, None], cols], 0, -1)

        self.words: list[object] = [subpix, "offsets", "--json", "--quiet", "--overwrite"]
        self.words += ["--passes=1", "--method=amplitude", "--prefilter=none"]  # The work that the peers do.
        for flag in ("window", "search", "step", "start", "count"):
            self.words += [
                f"--{flag}",
                ("," if flag == "start" else "x").join(map(str, getattr(self.case, flag))),
            ]
        self.inputs: list[object] = [*self.pair]
        if self.case.scene == "optical":
            self.inputs = [*sorted(self.folder.glob("*.u16")), "--shape", SIDE, "--dtype", "uint16"]
        self.words += self.inputs
        if self.case.scene == "glacier":
            run(*self.words, "-o", self.folder / "prior.tif")
            self.words += ["--prior", self.folder / "prior.tif"]

    def ours(
        self, *flags: object, words: list[object] | None = None
    ) -> tuple[list[float], list[dict[str, Any]], float]:
        """Each whole process's seconds and summary, and the error."""
        field = self.folder / "field.tif"
        seconds, summaries = [], []
        for _ in range(self.repeats):
            field.unlink(missing_ok=True)  # Some file systems flush a file that replaces another.
            start = time.perf_counter()
            summaries.append(json.loads(run(*(words or self.words), "-o", field, *flags)))
            seconds.append(time.perf_counter() - start)
        rms = json.loads(run(self.subpix, "compare", field, self.folder / "truth.raw", "--json"))["rms"]
        return seconds, summaries, float(np.hypot(rms["down"], rms["across"]) / np.sqrt(2))

    def cpu(self, threads: int) -> Iterator[Row]:
        seconds, summaries, rmse = self.ours("--device", "cpu", "--threads", threads)
        loaded = [summary["seconds"] for summary in summaries]
        yield Row(f"subpix, --threads {threads}, less loading its libraries", self.windows, loaded, rmse)
        yield Row(f"subpix, --threads {threads}, whole process", self.windows, seconds, rmse)

    def gpu(self) -> Iterator[Row]:
        seconds, summaries, rmse = self.ours("--device", "cuda")
        warm = [summary["seconds"] - summary["start_up_seconds"] for summary in summaries]
        yield Row("subpix, GPU, less CUDA's start", self.windows, warm, rmse)
        yield Row("subpix, GPU, whole process", self.windows, seconds, rmse)

    def defaults(self, *flags: object) -> Row:
        """The same pair with no flag but those that say where to run. Its grid is its own."""
        words = [self.subpix, "offsets", "--json", "--quiet", "--overwrite", *self.inputs]
        _, summaries, rmse = self.ours(*flags, words=words)
        warm = [summary["seconds"] - summary["start_up_seconds"] for summary in summaries]
        name = f"subpix, no flags but {' '.join(map(str, flags))}, less any start"
        return Row(name, summaries[0]["windows"], warm, rmse)

    def peer(self, name: str, python: Path, peer: str, rows: int | None, *flags: object) -> Row:
        truth = self.truth[:rows]
        offsets, gross = self.folder / "peer.offsets", self.folder / "gross.json"
        if self.case.scene == "glacier":
            gross.write_text(json.dumps(np.rint(truth).astype(int).reshape(-1, 2).T.tolist()))
            flags = (*flags, "--gross", gross)
        script = Path(__file__).with_name("ampcor.py")
        text = run(python, script, peer, self.name, *self.pair, offsets, "--rows", len(truth), *flags)
        seconds = next(json.loads(line) for line in text.splitlines() if line.startswith("{"))["seconds"]
        error = np.fromfile(offsets, "float32").reshape(truth.shape) - truth
        return Row(name, truth[..., 0].size, seconds, float(np.sqrt(np.mean(error**2))))


def cuampcor_batches(trial: Trial) -> list[tuple[int, int, int]]:
    batches = set()
    for *pixels, streams in CUAMPCOR_BATCHES[trial.name != "standard" :]:
        down, across = (max(span // step, 1) for span, step in zip(pixels, trial.case.step, strict=True))
        batches.add((min(down, CUAMPCOR_MOST_WINDOWS // (across * streams)), across, streams))
    return sorted(batches)


def rows_of(trial: Trial, args: argparse.Namespace) -> Iterator[Row]:
    for threads in args.threads:
        yield from trial.cpu(threads)
        if args.defaults:
            yield trial.defaults("--device=cpu", f"--threads={threads}")
    if args.isce3 and trial.case.scene != "optical":  # Which it refuses.
        yield trial.peer("ISCE3 CPU Ampcor, NISAR's settings", args.isce3, "isce3", args.isce3_rows)
    if args.gpu:
        yield from trial.gpu()
        if args.defaults:
            yield trial.defaults("--device=cuda")
    for down, across, streams in cuampcor_batches(trial) if args.cuampcor else []:
        flags = ["--batch", down, across, "--streams", streams, "--repeats", 1 if streams == 1 else 3]
        name = f"cuAmpcor, batch {down}x{across}, streams {streams}"
        yield trial.peer(name, args.cuampcor, "cuampcor", None, *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--cases", nargs="+", choices=[*CASES, "all"], default=["standard"])
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2], help="thread counts to time")
    parser.add_argument("--gpu", action="store_true", help="time the GPU too")
    parser.add_argument("--defaults", action="store_true", help="also time a run that pins nothing")
    parser.add_argument("--isce3", type=Path, metavar="PYTHON", help="a Python that imports isce3")
    parser.add_argument("--isce3-rows", type=int, help="rows of the grid that ISCE3 measures, if not all")
    parser.add_argument("--cuampcor", type=Path, metavar="PYTHON", help="a Python that imports pycuampcor")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    print("| Case | Run | Median, s | Range, s | Windows a second | RMSE, px |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in CASES if "all" in args.cases else args.cases:
            for row in rows_of(Trial(args.subpix, Path(folder), name, args.repeats), args):
                print(f"| {name} {row}", flush=True)


if __name__ == "__main__":
    main()
