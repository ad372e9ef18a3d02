"""The flags of cuDenseOffsets.py: those of ISCE2's and of the standalone one together."""

import argparse
from pathlib import Path

_NO_EFFECT = (
    ("--wf", "--workflow"),
    ("--alg", "--algorithm"),
    ("--drmp", "--deramp"),
    ("--raw-osf", "--raw-over-samp-factor"),
    ("--corr-stat-size",),
    ("--corr-srch-size",),
    ("--corr-osf", "--oo", "--corr-over-samp-factor"),
    ("--corr-osm", "--corr-over-samp-method"),
    ("--nstreams",),
    ("--usemmap",),
    ("--mmapsize",),
    ("--nwac",),
    ("--nwdc",),
)


def _add_number(group: argparse._ArgumentGroup, *names: str, default: int | None = 0, help: str) -> None:
    shown = "" if default is None else f" [{default}]"
    group.add_argument(*names, type=int, default=default, metavar="N", help=help + shown)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cuDenseOffsets.py", description="Measure dense offsets with subpix, into ISCE2's files."
    )

    group = parser.add_argument_group("files")
    group.add_argument(
        "-r", "--reference", required=True, metavar="NAME", help="read through NAME.vrt, if there is one"
    )
    group.add_argument("-s", "--secondary", required=True, metavar="NAME", help="likewise")
    group.add_argument(
        "--op",
        "--outprefix",
        "--output-prefix",
        required=True,
        metavar="PREFIX",
        help="begins the outputs' names",
    )
    group.add_argument("--os", "--outsuffix", default="", metavar="SUFFIX", help="follows the prefix")
    group.add_argument("--redo", action="store_true", help="measure even if the offsets' file exists")
    group.add_argument(
        "--fix-xml", "--fix-image-xml", action="store_true", help="update the paths in the inputs' XML"
    )
    group.add_argument(
        "--fix-vrt", "--fix-image-vrt", action="store_true", help="write the inputs' VRTs anew from their XML"
    )
    group.add_argument(
        "--full-geom", type=Path, metavar="FOLDER", help="holds lat.rdr.full or lat.rdr, and the like"
    )
    group.add_argument(
        "--out-geom", type=Path, metavar="FOLDER", help="receives their values at the windows' centres"
    )

    group = parser.add_argument_group("grid, in pixels")
    for axis, side, short, count in (("down", "h", "dw", "d"), ("across", "w", "ac", "a")):
        _add_number(group, f"--w{side}", default=64, help=f"the window's size {axis}")
        _add_number(group, f"--s{side}", default=20, help=f"the search's reach {axis}")
        _add_number(group, f"--k{side}", default=64, help=f"the step {axis}")
        _add_number(group, f"--nw{count}", default=-1, help=f"windows {axis}; automatic unless positive")
        _add_number(
            group, f"--startpixel{short}", default=-1, help="where the first begins; -1 is margin + reach"
        )
        _add_number(group, f"--endpixel{short}", default=None, help="bounds the automatic count")
    _add_number(group, "--mm", help="the margin, which is at least the constant gross offset")
    _add_number(group, "--use-center", help="1: the start and end pixels given are windows' centres")

    group = parser.add_argument_group("gross offset, in pixels")
    _add_number(group, "--aa", help="constant, down")
    _add_number(group, "--rr", help="constant, across")
    _add_number(group, "-g", "--gross", help="1: take them from the file")
    group.add_argument(
        "--gf", "--gross-file", type=Path, metavar="FILE", help="int32 (down, across) for each window"
    )
    _add_number(group, "--mg", "--merge-gross-offset", help="1: include them in the offsets")

    group = parser.add_argument_group("device")
    _add_number(group, "--gpuid", "--gid", "--gpu-id", help="which GPU, if there is any")

    group = parser.add_argument_group("accepted, with no effect")
    for names in _NO_EFFECT:
        group.add_argument(*names, type=int, metavar="N")
    return parser
