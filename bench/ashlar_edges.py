"""Runs ASHLAR's registration on a scan, in the peer's own Python, and prints its time as JSON.

The time leaves out Python's start, the import, Java's start, reading the tiles and the thumbnail.
"""

from __future__ import annotations

import argparse
import csv
import importlib
import json
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray


def reader_of(tiles: list[NDArray[Any]], stage: NDArray[np.float64]) -> SimpleNamespace:
    """What EdgeAligner needs of a reader. `stage` holds (y, x), and a pixel is one micrometre."""
    metadata = SimpleNamespace(
        num_images=len(tiles), pixel_size=1.0, positions=stage, size=np.array(tiles[0].shape)
    )
    return SimpleNamespace(metadata=metadata, read=lambda series, c: tiles[series])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", type=Path, help="a CSV with the header file,row,col")
    parser.add_argument("positions", type=Path, help="written as file,x,y")
    parser.add_argument("--overlap", type=float, required=True, help="nominal, in percent")
    parser.add_argument("--maximum-shift", type=float, required=True, help="in pixels")
    args = parser.parse_args()

    with args.layout.open(newline="") as file:
        layout = list(csv.DictReader(file))
    tiles = [tifffile.imread(args.layout.parent / line["file"]) for line in layout]
    # In whole pixels: ASHLAR crops at whole pixels, and a step's fraction would add to its error.
    step = np.round(np.array(tiles[0].shape) * (1 - args.overlap / 100))
    stage = np.array([(int(line["row"]), int(line["col"])) for line in layout]) * step
    aligner = importlib.import_module("ashlar.reg").EdgeAligner(
        reader_of(tiles, stage), max_shift=args.maximum_shift, do_make_thumbnail=False
    )

    start = time.perf_counter()
    aligner.run()
    seconds = time.perf_counter() - start

    with args.positions.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "x", "y"])
        writer.writerows([line["file"], x, y] for line, (y, x) in zip(layout, aligner.positions, strict=True))
    print("\n" + json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
