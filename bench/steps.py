"""Counts the windows that `subpix offsets` gets wrong on stereo pairs, which are full of steps in the motion.

Middlebury's scenes suit it: https://vision.middlebury.edu/stereo/data/
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from compare import run
from field_file import read_offsets


def score(
    subpix: Path, left: Path, right: Path, truth: Path, scale: float, flags: list[str]
) -> tuple[int, int, int]:
    """The windows, those measured, and those over a pixel from every true disparity at their centres."""
    disparity = np.atleast_3d(cv2.imread(str(truth), cv2.IMREAD_UNCHANGED))[..., 0] * scale
    with tempfile.TemporaryDirectory() as folder:
        field = Path(folder) / "field.tif"
        run(subpix, "offsets", left, right, "-o", field, *flags)
        found = read_offsets(field)
    across = found.offsets[1]
    wrong = 0
    for cell in np.argwhere(np.isfinite(across)):
        centre = found.centres[:, cell[0], cell[1]]
        known = disparity[tuple(slice(int(np.floor(place)), int(np.ceil(place)) + 1) for place in centre)]
        known = known[np.isfinite(known) & (known > 0)]
        wrong += bool(known.size and np.abs(known + across[tuple(cell)]).min() > 1)
    return across.size, int(np.isfinite(across).sum()), wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `subpix offsets`.")
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument(
        "--scene",
        nargs=4,
        action="append",
        required=True,
        metavar=("LEFT", "RIGHT", "TRUTH", "SCALE"),
        help="SCALE turns TRUTH's values into pixels of disparity",
    )
    parser.add_argument(
        "--starts",
        nargs="+",
        default=["0,0", "16,16", "7,21", "23,5", "11,27", "28,13"],
        metavar="ROW,COL",
        help="each scene is measured on a grid from each of these pixels",
    )
    args, flags = parser.parse_known_args()
    print("| Scene | Windows | Measured | Wrong |\n|---|---|---|---|")
    totals = np.zeros(3, int)
    for left, right, truth, scale in args.scene:
        scene = (Path(left), Path(right), Path(truth), float(scale))
        counts = np.sum([score(args.subpix, *scene, [*flags, f"--start={at}"]) for at in args.starts], axis=0)
        totals += counts
        print("|", Path(left).parent.name, *(f"| {count}" for count in counts), "|", flush=True)
    print("| All", *(f"| {count}" for count in totals), "|")


if __name__ == "__main__":
    main()
