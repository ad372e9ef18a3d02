"""Runs the benchmarks beside whichever peers are named, and prints Markdown.

It leaves out those that need outside data, and scaling.py's full-size pair.
"""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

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

    subpix, bench = f"--subpix={args.bin / 'subpix'}", args.bin / "subpix_bench"
    cores = len(os.sched_getaffinity(0))
    yield script("startup.py", subpix)
    yield script("compare.py", subpix, "--threads", 1, cores, peers=("isce3",))
    yield script("compare_resample.py", f"--bench={bench}", peers=("isce3",))
    yield script("compare_stitch.py", subpix, "--tiles=10x10", peers=("ashlar",))
    if args.pyvale:
        yield [args.pyvale, Path(__file__).with_name("compare_precision.py"), subpix]
    if args.gpu:
        yield script("compare.py", subpix, "--cases=all", "--threads", "--gpu", peers=("cuampcor",))
        yield script("compare_resample.py", f"--bench={bench}", "--device=cuda", peers=("torch",))
        yield script("compare_stitch.py", subpix, "--tiles=42x59", "--device=cuda", "--mosaic")
    yield [bench, "--benchmark_filter=-^resample/"]
    if args.gpu and args.cupy:
        yield [args.cupy, Path(__file__).with_name("cupy_pairs.py")]
    yield script("compare_python.py", f"--bench={bench}")
    yield script("scaling.py", subpix)
    yield script("text_scaling.py", args.bin / "subpix")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"), help="holds our two programs")
    parser.add_argument("--gpu", action="store_true", help="also the GPU's runs from files")
    for peer, module in PEERS.items():
        parser.add_argument(f"--{peer}", type=Path, metavar="PYTHON", help=f"a Python that imports {module}")
    for command in commands(parser.parse_args()):
        words = [str(word) for word in command]
        print(f"\n## `{shlex.join(words)}`\n", flush=True)
        subprocess.run(words, check=True)


if __name__ == "__main__":
    main()
