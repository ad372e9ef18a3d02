"""Times the reading of layouts and position files, at two sizes a factor of ten apart.

python bench/text_scaling.py build/release/bin/subpix
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile

LISTS = {
    "CSV": ("file,x,y\n", "Pos{0}/a.tif,{0}.5,0\n"),
    "MIST": ("", "file: Pos{0}/a.tif; corr: 0.9; position: ({0}, 0); grid: ({0}, 0);\n"),
    "Fiji": ("dim = 2\n", "Pos{0}/a.tif; ; ({0}.5, 0)\n"),
}
IMAGE = (
    '<Image><Pixels DimensionOrder="XYZCT" PhysicalSizeX="1"><TiffData><UUID FileName="Pos{0}/a.tif"/>'
    '</TiffData><Plane PositionX="{0}" PositionY="0"/></Pixels></Image>'
)


def write(name: str, start: str, line: str, count: int, end: str = "") -> str:
    Path(name).write_text(start + "".join(map(line.format, range(count))) + end)
    return name


def report(program: Path, title: str, count: int, words: Callable[[int], list[str]]) -> None:
    seconds = []
    for lines in (count, 10 * count):
        child = subprocess.Popen([program, "stitch", *words(lines), "--quiet"], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, title
        seconds.append(usage.ru_utime + usage.ru_stime)
    print(
        f"{title:16}{count:7} lines {seconds[0]:5.2f} s of CPU; ten times as many {seconds[1]:5.2f} s, "
        f"{usage.ru_maxrss >> 10} MiB"
    )


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    tiles = 2000
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        tifffile.imwrite("a.tif", np.zeros((8, 8), np.uint8))
        for k in range(10 * tiles):
            Path(f"Pos{k}").mkdir()
            os.link("a.tif", f"Pos{k}/a.tif")
        first_of_two = [write("two.csv", "file,row,col\n", "Pos{0}/a.tif,0,{0}\n", 2), "--sub-grid=0,0,1x1"]
        for name, form in LISTS.items():

            def listed(count: int, form: tuple[str, str] = form) -> str:
                return write("list.txt", *form, count)

            report(program, f"{name} positions", 50_000, lambda n: [*first_of_two, "--reuse", listed(n)])
        csv = LISTS["CSV"]
        report(program, "CSV scan", tiles, lambda n: [write("a", *csv, n), "--reuse", write("b", *csv, n)])
        report(
            program,
            "OME scan",
            tiles,
            lambda n: [write("a.ome", "<OME>", IMAGE, n, "</OME>"), "--reuse=a.ome"],
        )


if __name__ == "__main__":
    main()
