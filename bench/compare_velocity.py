"""Tracks an optical glacier pair with subpix and with autoRIFT, on the same centres, windows and cores.

Stable ground is where a third tracker's offsets, in a CSV, stay near their median. So it favours neither.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from compare import run
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[np.float64]


def stable_ground(table: Path, rows: Array, cols: Array) -> NDArray[np.bool_]:
    """Centres whose nearest window in the table, and all around it, moved under 0.5 px from the median."""
    peer = np.genfromtxt(table, delimiter=",", names=True)
    offsets = np.stack([peer["offset_down"], peer["offset_across"]], axis=-1)
    still = (np.linalg.norm(offsets - np.median(offsets, axis=0), axis=-1) < 0.5) & (peer["peak"] > 0.6)
    axes = [np.unique(peer[axis] + (peer["window"] - 1) / 2) for axis in ("row", "col")]
    inner = ndimage.binary_erosion(still.reshape(len(axes[0]), len(axes[1])), np.ones((3, 3)))
    nearest = [
        np.abs(at[..., None] - axis).argmin(axis=-1) for at, axis in zip((rows, cols), axes, strict=True)
    ]
    return np.asarray(inner[nearest[0], nearest[1]])


def report(name: str, seconds: float, offsets: Array, stable: NDArray[np.bool_]) -> None:
    valid = np.isfinite(offsets).all(axis=0)
    on_rock = offsets[:, valid & stable]
    deviation = on_rock - np.median(on_rock, axis=1, keepdims=True)
    mad, rms = 1.4826 * np.median(np.abs(deviation), axis=1), np.sqrt(np.mean(deviation**2, axis=1))
    scatter = " | ".join(f"{down:.3f}, {across:.3f}" for down, across in (mad, rms))
    print(f"| {name} | {seconds:.3f} | {valid.sum():,} | {scatter} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs=2, type=Path)
    parser.add_argument("table", type=Path, help="with row, col, window, offset_down, offset_across and peak")
    parser.add_argument("--autorift", required=True, help="a Python that has it")
    parser.add_argument("--subpix", default="build/release/bin/subpix")
    parser.add_argument(
        "--flags", default="--prefilter=destripe,wallis --outlier-threshold=3", help="more for subpix"
    )
    parser.add_argument("--windows", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--step", type=int, default=8)
    parser.add_argument("--search", type=int, default=25)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="an .npz file for both fields")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        field, centres, theirs = (Path(folder) / name for name in ("field.tif", "centres.npz", "theirs.npz"))
        grid = [f"--step={args.step}", f"--search={args.search}", f"--threads={args.cores}"]
        command = [
            args.subpix,
            "offsets",
            *args.images,
            "-o",
            field,
            "--overwrite",
            "--quiet",
            "--device=cpu",
        ]
        seconds = []
        for _ in range(args.repeats):
            start = time.perf_counter()
            run(*command, *grid, "--window=" + ",".join(map(str, args.windows)), *args.flags.split())
            seconds.append(time.perf_counter() - start)
        ours = tifffile.imread(field)[:2].astype(float)
        rows, cols = args.search + (min(args.windows) - 1) / 2 + args.step * np.indices(ours.shape[1:])
        np.savez(centres, rows=rows, cols=cols)

        # It can use the cores by OpenCV's threads, or by processes of its own. The faster way counts.
        peer = [args.autorift, Path(__file__).with_name("autorift_field.py"), *args.images, centres, theirs]
        peer += [*grid, "--windows", *args.windows]
        times = {
            processes: json.loads(run(*peer, f"--processes={processes}").splitlines()[-1])["seconds"]
            for processes in (args.cores, 0)
        }
        print(f"autoRIFT's seconds by its MultiThread setting: {times}", file=sys.stderr)
        found = np.load(theirs)
        filled = np.stack([found["down"], found["across"]]).astype(float)

    # autoRIFT drops a last row or column that its larger windows do not pair up.
    shared = np.s_[..., : filled.shape[1], : filled.shape[2]]
    ours, stable = ours[shared], stable_ground(args.table, rows, cols)[shared]
    print(f"{stable.size:,} centres, {stable.sum():,} on stable ground\n")
    print("| | Seconds | Valid | Scatter by MAD, px | RMS, px |\n|---|---|---|---|---|")
    report("subpix, whole process", statistics.median(seconds), ours, stable)
    report(
        "autoRIFT, without Python's start",
        min(times.values()),
        np.where(found["filled"], np.nan, filled),
        stable,
    )
    report("The same, with the points that it fills", min(times.values()), filled, stable)
    if args.keep:
        np.savez(args.keep, subpix=ours, autorift=filled, filled=found["filled"], stable=stable)


if __name__ == "__main__":
    main()
