"""Runs one of the Ampcor peers on the standard case, in the peer's own Python, and prints its time as JSON.

The time leaves out Python's start, the import and CUDA's start.
"""

from __future__ import annotations

import argparse
import importlib
import json
import time
from pathlib import Path
from typing import Any

WINDOW, SEARCH, STEP = 64, 20, 32


def isce3_at_nisar_settings() -> tuple[Any, dict[str, object]]:
    ampcor = importlib.import_module("isce3").matchtemplate.PyCPUAmpcor()
    return ampcor, {
        "derampMethod": 1,
        "derampAxis": 0,
        "corrSurfaceZoomInWindow": 8,
        "corrSurfaceOverSamplingFactor": 64,
        "corrSurfaceOverSamplingMethod": 0,
    }


def cuampcor_at_its_fastest() -> tuple[Any, dict[str, object]]:
    ampcor = importlib.import_module("pycuampcor").PyCuAmpcor()
    ampcor.device_init(0)
    return ampcor, {
        "derampMethod": 1,
        "corrSurfaceZoomInWindow": 16,
        "corrSurfaceOverSamplingFactor": 32,
        "corrSurfaceOverSamplingMethod": 1,
    }


PEERS = {"isce3": isce3_at_nisar_settings, "cuampcor": cuampcor_at_its_fastest}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("reference")
    parser.add_argument("secondary")
    parser.add_argument("offsets", type=Path, help="written as float32 pairs; other outputs go beside it")
    parser.add_argument("--side", type=int, required=True, help="of the images, in pixels")
    parser.add_argument("--grid", type=int, nargs=2, required=True, metavar=("ROWS", "COLS"))
    parser.add_argument("--batch", type=int, nargs=2, default=(1, 10), metavar=("ROWS", "COLS"))
    parser.add_argument("--streams", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()

    seconds = []
    for _ in range(args.repeats):
        ampcor, settings = PEERS[args.peer]()
        for image in ("reference", "secondary"):
            settings[f"{image}ImageName"] = getattr(args, image)
            settings[f"{image}ImageHeight"] = settings[f"{image}ImageWidth"] = args.side
        settings["windowSizeHeight"] = settings["windowSizeWidth"] = WINDOW
        for axis, count, batch in zip(("Down", "Across"), args.grid, args.batch, strict=True):
            settings[f"halfSearchRange{axis}"] = settings[f"referenceStartPixel{axis}Static"] = SEARCH
            settings[f"skipSample{axis}"] = STEP
            settings[f"numberWindow{axis}"] = count
            settings[f"numberWindow{axis}InChunk"] = batch
        settings["nStreams"] = args.streams
        settings["offsetImageName"] = str(args.offsets)
        for output in ("grossOffset", "snr", "cov", "corr" if args.peer == "isce3" else "peakValue"):
            settings[f"{output}ImageName"] = str(args.offsets.with_suffix(f".{output}"))
        for name, value in settings.items():
            setattr(ampcor, name, value)

        start = time.perf_counter()
        ampcor.setupParams()
        ampcor.setConstantGrossOffset(0, 0)
        ampcor.runAmpcor()
        seconds.append(time.perf_counter() - start)
    print("\n" + json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
