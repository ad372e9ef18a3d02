"""Times the everyday jobs on the devices present, and prints one table in Markdown.

With --all it then runs the other benchmarks, beside whichever peers are named. It leaves out those that need
outside data, and scaling.py's full-size pair.
"""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cases import SIDE
from everyday import ROWS, Jobs, devices_present, print_table
from workloads import Workloads

PEERS = {
    "isce3": "isce3",
    "cuampcor": "pycuampcor",
    "ashlar": "ashlar",
    "torch": "torch",
    "cupy": "cupy",
    "pyvale": "pyvale",
}


def commands(args: argparse.Namespace) -> Iterator[list[object]]:
    def script(name: str, *flags: object, peers: tuple[str, ...] = ()) -> list[object]:
        named = [f"--{peer}={python}" for peer in peers if (python := getattr(args, peer))]
        return [sys.executable, Path(__file__).with_name(name), *flags, *named]

    subpix, bench = f"--subpix={args.subpix[0]}", args.subpix[0].with_name("subpix_bench")
    gpu = "cuda" in args.devices
    cores = len(os.sched_getaffinity(0))
    yield script("startup.py", subpix)
    yield script("compare.py", subpix, "--threads", 1, cores, peers=("isce3",))
    yield script("compare_resample.py", f"--bench={bench}", peers=("isce3",))
    yield script("compare_stitch.py", subpix, "--tiles=10x10", peers=("ashlar",))
    if args.pyvale:
        yield [args.pyvale, Path(__file__).with_name("compare_precision.py"), subpix]
    if gpu:
        yield script("compare.py", subpix, "--cases=all", "--threads", "--gpu", peers=("cuampcor",))
        yield script("compare_resample.py", f"--bench={bench}", "--device=cuda", peers=("torch",))
        yield script("compare_stitch.py", subpix, "--tiles=42x59", "--device=cuda", "--mosaic")
    yield [bench, "--benchmark_filter=-^resample/"]
    if gpu and args.cupy:
        yield [args.cupy, Path(__file__).with_name("cupy_pairs.py")]
    yield script("compare_python.py", f"--bench={bench}")
    yield script("scaling.py", subpix)
    yield script("text_scaling.py", args.subpix[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--subpix",
        type=Path,
        nargs="+",
        default=[Path("build/release/bin/subpix")],
        help="the commands to time in turn; the first makes the inputs, and subpix_bench lies beside each",
    )
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="if not all")
    parser.add_argument("--devices", nargs="+", choices=["cuda", "cpu"], help="if not all that are present")
    parser.add_argument("--repeats", type=int, default=5, help="the runs of which each time is the median")
    parser.add_argument("--folder", type=Path, help="keeps the inputs, about 6 GB, for another run")
    parser.add_argument("--side", type=int, default=SIDE, help="of the pairs, in pixels")
    parser.add_argument("--tiles", default="20x30", metavar="ROWSxCOLS", help="the scan's grid")
    parser.add_argument("--all", action="store_true", help="also run the other benchmarks")
    for peer, module in PEERS.items():
        parser.add_argument(f"--{peer}", type=Path, metavar="PYTHON", help=f"a Python that imports {module}")
    args = parser.parse_args()
    args.subpix = [path.absolute() for path in args.subpix]
    args.devices = args.devices or devices_present(args.subpix[0])

    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)) / f"{args.side}_{args.tiles}"
        files = Workloads(args.subpix[0], folder, args.side, args.tiles)
        complete = print_table(
            args.rows,
            [Jobs(one, on, files, args.repeats, args.isce3) for on in args.devices for one in args.subpix],
        )
    for command in commands(args) if args.all else []:
        words = [str(word) for word in command]
        print(f"\n## `{shlex.join(words)}`\n", flush=True)
        subprocess.run(words, check=True)
    sys.exit(0 if complete else 1)


if __name__ == "__main__":
    main()
