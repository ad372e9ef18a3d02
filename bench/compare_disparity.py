"""Measures `subpix disparity` beside OpenCV's SGBM on a stereo pair with known disparity, on the same cores.

Middlebury's scenes suit it: https://vision.middlebury.edu/stereo/data/
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from compare import run
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]
STRIDE = 8  # Pixels between tiles.
SGBM_STEPS = 16  # In a pixel. Its range must be a multiple of this many pixels too.


def around_centres(image: Array, side: int) -> Array:
    """For each whole tile, the side x side pixels around its centre."""
    rows, cols = image.shape[0] // STRIDE, image.shape[1] // STRIDE
    first = STRIDE + (STRIDE - side) // 2
    windows = sliding_window_view(np.pad(image, STRIDE, "edge"), (side, side))
    return windows[first::STRIDE, first::STRIDE][:rows, :cols].reshape(rows, cols, -1)


class Truth:
    def __init__(self, path: Path, scale: float, left: Path) -> None:
        dense = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., 0] * scale
        dense = np.where(np.isfinite(dense) & (dense > 0), dense, np.nan)
        # The right camera sees a pixel if nothing to its right lands further left.
        lands = np.arange(dense.shape[1]) - dense
        leftmost = np.fmin.accumulate(lands[:, ::-1], axis=1)[:, ::-1]
        seen = (lands >= 0) & (lands <= leftmost + 0.5)
        slope = np.gradient(cv2.imread(str(left), cv2.IMREAD_GRAYSCALE).astype(float), axis=1)

        self.centre = around_centres(dense, 2)[..., -1]
        self.seen = around_centres(seen, 2)[..., -1]
        self.mean = around_centres(dense, STRIDE).mean(axis=-1)
        self.smooth = (
            around_centres(seen, 16).all(axis=-1)
            & (np.ptp(around_centres(dense, 16), axis=-1) <= 2)
            & (around_centres(slope**2, 16).mean(axis=-1) >= 3**2)
        )

    def score(self, centre: Array, mean: Array) -> str:
        """A map of tiles serves as both its value at the centre and its mean over the cell."""
        rows, cols = self.centre.shape
        error = abs(centre[:rows, :cols] - self.centre)[self.seen]
        fine = np.nan_to_num(abs(mean[:rows, :cols] - self.mean), nan=np.inf)[self.smooth]
        return f"{100 * np.mean(error > 1):.1f} | {100 * np.isnan(error).mean():.1f} | {np.median(fine):.3f}"


@dataclass(frozen=True)
class Pair:
    left: Path
    right: Path
    reach: int  # Pixels.

    def sgbm(self, mode: int, out: Path) -> tuple[float, float]:
        """Returns the seconds from files to file, and those of matching alone."""
        start = time.perf_counter()
        reach = -(-self.reach // SGBM_STEPS) * SGBM_STEPS
        # Without padding it gives up on the first `reach` columns.
        left, right = (
            cv2.copyMakeBorder(cv2.imread(str(path)), 0, 0, reach, 0, cv2.BORDER_REPLICATE)
            for path in (self.left, self.right)
        )
        matcher = cv2.StereoSGBM.create(0, reach, 5, P1=600, P2=2400, uniquenessRatio=10, mode=mode)
        read = time.perf_counter()
        steps = matcher.compute(left, right)[:, reach:]
        matched = time.perf_counter()
        tifffile.imwrite(out, np.where(steps < 0, np.nan, steps / SGBM_STEPS).astype(np.float32))
        return time.perf_counter() - start, matched - read

    def subpix(self, command: Path, out: Path, *flags: object) -> tuple[float, float]:
        """Returns the seconds of the whole process, and those from files to file."""
        words = [self.left, self.right, "--range", f"0:{self.reach}", "-o", out, "--device", "cpu", *flags]
        start = time.perf_counter()
        summary = json.loads(run(command, "disparity", *words, "--json", "--quiet", "--overwrite"))
        return time.perf_counter() - start, summary["seconds"]


def tiles_of(path: Path) -> Array:
    with tifffile.TiffFile(path) as file:
        return np.asarray(np.take(file.asarray(), 0, axis=file.series[0].axes.index("S")))


def report(pair: Pair, truth: Truth, folder: Path, args: argparse.Namespace) -> None:
    modes = {"SGBM": cv2.STEREO_SGBM_MODE_SGBM, "SGBM 3-way": cv2.STEREO_SGBM_MODE_SGBM_3WAY}
    maps = {name: folder / f"{name}.tif" for name in [*modes, "subpix", "subpix --init from SGBM"]}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in maps}
    # In turns, so that a busy spell slows all alike.
    for _ in range(args.repeats):
        for name, out in maps.items():
            flags = ["--init", maps["SGBM"]] if "--init" in name else []
            times[name].append(
                pair.sgbm(modes[name], out) if name in modes else pair.subpix(args.subpix, out, *flags)
            )

    print("| Method | Off by over 1 px, % | No match, % | Median error, px | Files to file, ms | Also |")
    print("|---|---|---|---|---|---|")
    for name, out in maps.items():
        longer, shorter = (1000 * statistics.median(each) for each in zip(*times[name], strict=True))
        if name in modes:
            dense = tifffile.imread(out)
            cells = np.ma.masked_invalid(around_centres(dense, STRIDE)).mean(axis=-1).filled(np.nan)
            score = truth.score(around_centres(dense, 2)[..., -1], cells)
            print(f"| {name} | {score} | {longer:.0f} | {shorter:.0f} ms matching alone |")
        else:
            score = truth.score(tiles_of(out), tiles_of(out))
            print(f"| {name} | {score} | {shorter:.0f} | {longer:.0f} ms whole process |")


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("left", type=Path)
    parser.add_argument("right", type=Path)
    parser.add_argument("truth", type=Path, help="the left image's disparity; 0 or infinite where unknown")
    parser.add_argument("--scale", type=float, default=1, help="from the truth's values to pixels")
    parser.add_argument("--range", type=int, default=64, help="the largest disparity, in pixels")
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--threads", type=int, default=len(cores), help="both programs get this many cores")
    parser.add_argument("--repeats", type=int, default=11)
    args = parser.parse_args()
    if not 1 <= args.threads <= len(cores):
        parser.error(f"--threads must be between 1 and {len(cores)}")

    os.sched_setaffinity(0, cores[: args.threads])  # Children inherit it.
    cv2.setNumThreads(args.threads)
    print(f"OpenCV {cv2.__version__}, {args.threads} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        truth = Truth(args.truth, args.scale, args.left)
        report(Pair(args.left, args.right, args.range), truth, Path(folder), args)


if __name__ == "__main__":
    main()
