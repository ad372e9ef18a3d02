"""Runs one of the Ampcor peers on one case, in the peer's own Python, and prints its time as JSON.

The time leaves out Python's start, the import and CUDA's start.
"""

from __future__ import annotations

import argparse
import importlib
import json
import time
from pathlib import Path
from typing import Any

from cases import CASES, SIDE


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
    parser.add_argument("case", choices=CASES)
    parser.add_argument("reference")
    parser.add_argument("secondary")
    parser.add_argument("offsets", type=Path, help="written as float32 pairs; other outputs go beside it")
    parser.add_argument("--rows", type=int, required=True, help="of the grid")
    parser.add_argument("--gross", type=Path, help="each window's prior, as JSON lists of down and across")
    parser.add_argument("--batch", type=int, nargs=2, default=(1, 10), metavar=("ROWS", "COLS"))
    parser.add_argument("--streams", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()

    case = CASES[args.case]
    gross = args.gross and json.loads(args.gross.read_text())
    seconds = []
    for _ in range(args.repeats):
        ampcor, settings = PEERS[args.peer]()
        for image in ("reference", "secondary"):
            settings[f"{image}ImageName"] = getattr(args, image)
            settings[f"{image}ImageHeight"] = settings[f"{image}ImageWidth"] = SIDE
            if case.scene == "optical":
                settings |= {f"{image}ImageDataType": 1, "derampMethod": 0}  # Float32; it reads no integers.
        settings["windowSizeHeight"], settings["windowSizeWidth"] = case.window
        for k, axis in enumerate(("Down", "Across")):
            settings[f"halfSearchRange{axis}"] = case.search[k]
            settings[f"referenceStartPixel{axis}Static"] = case.start[k]
            settings[f"skipSample{axis}"] = case.step[k]
            settings[f"numberWindow{axis}"] = (args.rows, case.count[1])[k]
            settings[f"numberWindow{axis}InChunk"] = args.batch[k]
        settings["mergeGrossOffset"] = 1
        settings["nStreams"] = args.streams
        outputs = {"offset": args.offsets}
        for output in ("grossOffset", "snr", "cov", "corr" if args.peer == "isce3" else "peakValue"):
            outputs[output] = args.offsets.with_suffix(f".{output}")
        for output, path in outputs.items():
            path.unlink(missing_ok=True)  # Some file systems flush a file that replaces another.
            settings[f"{output}ImageName"] = str(path)
        for name, value in settings.items():
            setattr(ampcor, name, value)

        start = time.perf_counter()
        ampcor.setupParams()
        if gross:
            ampcor.setVaryingGrossOffset(*gross)
        else:
            ampcor.setConstantGrossOffset(0, 0)
        ampcor.runAmpcor()
        seconds.append(time.perf_counter() - start)
    print("\n" + json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
