"""Measures `subpix disparity --step 1` beside OpenCV's SGBM on stereo pairs with known disparity.

Each scene is a folder with left.png, right.png, and the left image's truth as disp_left.pfm or disp_left.png,
in which 0 is unknown. It may have nonocc.png, which is 255 where both cameras see. Middlebury's scenes
suit it: https://vision.middlebury.edu/stereo/data/
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from compare import run
from numpy.typing import NDArray

Array = NDArray[Any]
SGBM_STEPS = 16  # In a pixel. Its range must be a multiple of this many pixels too.


class Scene:
    """`name` is FOLDER, or FOLDER:STEPS if the truth is a PNG that does not have 256 steps to a pixel."""

    def __init__(self, name: str) -> None:
        folder, _, steps = name.partition(":")
        self.folder = Path(folder)
        self.pair = [self.folder / "left.png", self.folder / "right.png"]
        path = min(self.folder.glob("disp_left.p*"))
        truth = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., 0]
        truth = truth / (1 if path.suffix == ".pfm" else float(steps or 256))
        self.truth = np.where(np.isfinite(truth) & (truth > 0), truth, np.nan)
        self.reach = int(np.nanmax(self.truth) // SGBM_STEPS + 1) * SGBM_STEPS
        if (mask := self.folder / "nonocc.png").exists():
            seen = cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE) == 255
        else:
            # The right camera sees a pixel if nothing to its right lands further left.
            lands = np.arange(self.truth.shape[1]) - self.truth
            seen = (lands >= 0) & (lands <= np.fmin.accumulate(lands[:, ::-1], axis=1)[:, ::-1] + 0.5)
        self.seen = seen & np.isfinite(self.truth)
        self.tolerance = 2

    def score_as_road(self) -> None:
        self.seen, self.tolerance = np.isfinite(self.truth), 3

    def score(self, filled: Array, measured: Array) -> list[float]:
        error = np.nan_to_num(abs(filled - self.truth), nan=np.inf)
        given = error[measured & np.isfinite(self.truth)]
        off, wrong = (100 * np.mean(own > self.tolerance) for own in (error[self.seen], given))
        return [off, np.median(error[self.seen]), wrong]


def from_background(found: Array) -> Array:
    """Gives each gap the lesser of the nearest values in its row."""

    def carried(values: Array) -> Array:
        places = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
        return np.take_along_axis(values, np.maximum.accumulate(places, axis=1), axis=1)

    return np.asarray(np.fmin(carried(found), carried(found[:, ::-1])[:, ::-1]))


def sgbm(mode: int, scene: Scene, out: Path) -> list[float]:
    """Returns the scores, and the milliseconds from files to file."""
    start = time.perf_counter()
    # Without padding it gives up on the first `reach` columns.
    left, right = (
        cv2.copyMakeBorder(cv2.imread(str(path)), 0, 0, scene.reach, 0, cv2.BORDER_REPLICATE)
        for path in scene.pair
    )
    matcher = cv2.StereoSGBM.create(0, scene.reach, 5, P1=600, P2=2400, uniquenessRatio=10, mode=mode)
    steps = matcher.compute(left, right)[:, scene.reach :]
    found = np.where(steps < 0, np.nan, steps / SGBM_STEPS).astype(np.float32)
    tifffile.imwrite(out, found)
    seconds = time.perf_counter() - start
    return [*scene.score(from_background(found), np.isfinite(found)), 1000 * seconds]


def subpix(command: Path, ranged: bool, scene: Scene, out: Path) -> list[float]:
    flags = ["--step=1", "--fill", "--device=cpu", *([f"--range=0:{scene.reach}"] if ranged else [])]
    summary = json.loads(run(command, "disparity", *scene.pair, "-o", out, *flags, "--json", "--quiet"))
    filled, confidence = tifffile.imread(out)
    return [*scene.score(filled, confidence > 0), 1000 * summary["seconds"]]


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Scene, metavar="FOLDER[:STEPS]", help=Scene.__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--threads", type=int, default=len(cores), help="both programs get this many cores")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--road", action="store_true", help="count errors over 3 px, occluded pixels too")
    args = parser.parse_args()
    for scene in args.scenes if args.road else []:
        scene.score_as_road()
    if not 1 <= args.threads <= len(cores):
        parser.error(f"--threads must be between 1 and {len(cores)}")

    os.sched_setaffinity(0, cores[: args.threads])  # Children inherit it.
    cv2.setNumThreads(args.threads)
    methods: dict[str, Callable[[Scene, Path], list[float]]] = {
        "SGBM": partial(sgbm, cv2.STEREO_SGBM_MODE_SGBM),
        "SGBM, 3-way": partial(sgbm, cv2.STEREO_SGBM_MODE_SGBM_3WAY),
        "subpix, with SGBM's range": partial(subpix, args.subpix, True),
        "subpix, with no range": partial(subpix, args.subpix, False),
    }
    print(f"OpenCV {cv2.__version__}, {args.threads} cores\n")
    limit = args.scenes[0].tolerance
    print(
        f"| Scene | Method | Off by over {limit} px, % | Median error, px | Wrong of the measured, % | ms |"
    )
    print("|---|---|---|---|---|---|")
    rows: dict[str, list[list[float]]] = {name: [] for name in methods}

    def show(title: str, name: str, row: list[float] | Array) -> None:
        print(f"| {title} | {name} | {row[0]:.1f} | {row[1]:.3f} | {row[2]:.1f} | {row[3]:.0f} |")

    for scene in args.scenes:
        runs: dict[str, list[list[float]]] = {name: [] for name in methods}
        # In turns, so that a busy spell slows all alike.
        for _ in range(args.repeats):
            for name, method in methods.items():
                with tempfile.TemporaryDirectory() as folder:
                    runs[name].append(method(scene, Path(folder, "map.tif")))
        for name, own in runs.items():
            rows[name].append([statistics.median(column) for column in zip(*own, strict=True)])
            show(scene.folder.name, name, rows[name][-1])
    for name, own in rows.items():
        show("Mean", name, np.mean(own, axis=0))


if __name__ == "__main__":
    main()
