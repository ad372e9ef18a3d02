"""Times the whole process on a pair of 512 x 512 pixels, with the device left to choose itself."""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from compare import run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    subpix = parser.parse_args().subpix
    with tempfile.TemporaryDirectory() as folder:
        *pair, field = (Path(folder, f"{name}.tif") for name in "abf")
        run(subpix, "simulate", *pair, "--size", 512, "--quiet")
        seconds = []
        for _ in range(11):
            start = time.perf_counter()
            summary = json.loads(
                run(subpix, "offsets", *pair, "-o", field, "--json", "--quiet", "--overwrite")
            )
            seconds.append(time.perf_counter() - start)
    print(f"{statistics.median(seconds):.3f} s on {summary['device']}")


if __name__ == "__main__":
    main()
