"""Runs autoRIFT on the centres of a subpix field. compare_velocity.py calls it in autoRIFT's own Python."""

import argparse
import json
import time
from typing import Any

import cv2
import numpy as np
from autoRIFT import autoRIFT
from osgeo import gdal


def track(args: argparse.Namespace) -> Any:
    job = autoRIFT()
    job.I1, job.I2 = (
        gdal.Open(name).ReadAsArray().astype("float32") for name in (args.reference, args.secondary)
    )
    grid = np.load(args.centres)
    # It rounds these and adds a half, which gives back the centres of even windows.
    job.xGrid, job.yGrid = (np.floor(grid[axis]).astype("float32") for axis in ("cols", "rows"))
    job.ChipSize0X = job.ChipSizeMinX = min(args.windows)
    job.ChipSizeMaxX = max(args.windows)
    job.GridSpacingX = job.SkipSampleX = job.SkipSampleY = args.step
    job.SearchLimitX = job.SearchLimitY = args.search
    job.OverSampleRatio = {16: 16, 32: 32, 64: 64, 128: 64}  # As ITS_LIVE has it for optical images.
    job.sparseSearchSampleRate = 2  # At its default of 4 it gives up on a scene this small.
    job.MultiThread = args.processes
    job.preprocess_filt_hps()
    job.uniform_data_type()
    job.runAutorift()
    return job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("reference", "secondary", "centres", "output"):
        parser.add_argument(name)
    parser.add_argument("--windows", type=int, nargs="+", required=True)
    for name in ("--step", "--search", "--processes", "--threads"):
        parser.add_argument(name, type=int, required=True)
    args = parser.parse_args()
    cv2.setNumThreads(args.threads)

    start = time.perf_counter()
    job = track(args)
    seconds = time.perf_counter() - start
    np.savez(args.output, down=-job.Dy, across=job.Dx, filled=job.InterpMask)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
