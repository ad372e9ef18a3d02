"""Times resampling of complex64 arrays at 8 taps under a smooth field, beside whichever peers are named.

The CPU has one thread and 4096 x 4096 pixels; the GPU has 8192 x 8192, resident.
"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

from compare import run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, default=Path("build/release/bin/subpix_bench"))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--isce3", type=Path, metavar="PYTHON", help="a Python that imports isce3")
    parser.add_argument("--torch", type=Path, metavar="PYTHON", help="a Python that imports torch")
    args = parser.parse_args()

    flags = [
        f"--benchmark_filter=resample/{args.device}",
        "--benchmark_format=json",
        "--benchmark_repetitions=3",
    ]
    results = json.loads(run(args.bench, *flags))["benchmarks"]
    rates = {
        f"subpix, {r['run_name'].split('/')[2]}": r["pixels"] for r in results if r["name"].endswith("median")
    }
    os.environ["OMP_NUM_THREADS"] = "1"
    for peer, python in (("isce3", args.isce3), ("torch", args.torch)):
        if python:
            rates |= json.loads(run(python, Path(__file__).with_name("resamplers.py"), peer))

    print("| Run | Megapixels a second |\n|---|---|")
    for name, pixels in rates.items():
        print(f"| {name} | {pixels / 1e6:,.1f} |")


if __name__ == "__main__":
    main()
