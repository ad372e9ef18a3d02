"""The cuDenseOffsets.py command."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._errors import Error, InputError
from .._staging import staged
from . import _geometry, _sidecars
from ._dense_flags import make_parser
from ._grid import Axis, Grid
from ._measure import size_of
from .isce3 import PyCuAmpcor

_PAIR_BYTES = 8  # Down and across, as int32 or float32.


def _source(name: str) -> str:
    """An image merged from bursts may be only a VRT."""
    return f"{name}.vrt" if Path(f"{name}.vrt").is_file() else name


def _lay_axis(flags: Namespace, length: int, given: Axis, end: int | None) -> Axis:
    """Fill in the start and the count, where they are automatic."""
    if given.step < 1:
        raise InputError(f"--kh and --kw must be from 1 up, not {given.step}")
    border = max(flags.mm, abs(flags.aa), abs(flags.rr)) + given.search
    half = given.window // 2 if flags.use_center else 0
    start = border if given.start == -1 else given.start - half
    end = length - border if end is None else end + half
    # One fewer than would fit, as in the original, so that the files keep their shape.
    windows = given.windows if given.windows > 0 else (end - start - given.window) // given.step
    if windows < 1:
        raise InputError(
            f"pixels {start} to {end} leave no room for a window of {given.window} and a step of {given.step}"
        )
    return given._replace(start=start, windows=windows)


def _lay_grid(flags: Namespace, size: tuple[int, int]) -> Grid:
    down = Axis(flags.startpixeldw, flags.kh, flags.nwd, flags.wh, flags.sh)
    across = Axis(flags.startpixelac, flags.kw, flags.nwa, flags.ww, flags.sw)
    return _lay_axis(flags, size[0], down, flags.endpixeldw), _lay_axis(
        flags, size[1], across, flags.endpixelac
    )


def _require_pair_for_each_window(path: Path, grid: Grid, advice: str) -> None:
    rows, cols = (axis.windows for axis in grid)
    if (size := path.stat().st_size) != (needed := rows * cols * _PAIR_BYTES):
        raise InputError(f"{path}: has {size} bytes, but {rows}x{cols} windows take {needed}; {advice}")


def _configure(flags: Namespace, grid: Grid) -> PyCuAmpcor:
    # ISCE3's class reads through GDAL as ISCE2's does, and writes the peak as the standalone one does.
    ampcor = PyCuAmpcor()
    ampcor.referenceImageName, ampcor.secondaryImageName = _source(flags.reference), _source(flags.secondary)
    down, across = grid
    ampcor.referenceStartPixelDownStatic, ampcor.referenceStartPixelAcrossStatic = down.start, across.start
    ampcor.skipSampleDown, ampcor.skipSampleAcross = down.step, across.step
    ampcor.numberWindowDown, ampcor.numberWindowAcross = down.windows, across.windows
    ampcor.windowSizeHeight, ampcor.windowSizeWidth = down.window, across.window
    ampcor.halfSearchRangeDown, ampcor.halfSearchRangeAcross = down.search, across.search
    ampcor.mergeGrossOffset, ampcor.deviceID = flags.mg, flags.gpuid
    prefix = flags.op + flags.os
    ampcor.offsetImageName = f"{prefix}.bip"
    ampcor.grossOffsetImageName = f"{prefix}_gross.bip"
    ampcor.snrImageName = f"{prefix}_snr.bip"
    ampcor.covImageName = f"{prefix}_cov.bip"
    ampcor.corrImageName = f"{prefix}_peak.bip"
    ampcor.setupParams()
    if flags.gross:
        _require_pair_for_each_window(flags.gf, grid, "it must hold two int32 for each")
        ampcor.setVaryingGrossOffset(*np.fromfile(flags.gf, np.int32).reshape(-1, 2).T)
    else:
        ampcor.setConstantGrossOffset(flags.aa, flags.rr)
    return ampcor


def _measure(ampcor: PyCuAmpcor) -> None:
    rows, cols = ampcor.numberWindowDown, ampcor.numberWindowAcross
    sidecars: dict[Path, bytes] = {}
    for name, bands in ampcor._outputs():
        sidecars |= _sidecars.Raster(Path(name), rows, cols, len(bands)).sidecars()
    Path(ampcor.offsetImageName).parent.mkdir(parents=True, exist_ok=True)
    # Sidecars are ready first, since a rerun takes the offsets' file to mean that all is there.
    with staged(sidecars) as files:
        for file, text in zip(files, sidecars.values(), strict=True):
            file.write(text)
            file.flush()
        ampcor.runAmpcor()
    print(f"{ampcor.offsetImageName}: {rows}x{cols} windows")


def _run(flags: Namespace) -> None:
    if flags.gross and flags.gf is None:
        raise InputError("--gross needs --gross-file")
    if (flags.full_geom is None) != (flags.out_geom is None):
        warnings.warn("no geometry is written without both --full-geom and --out-geom", stacklevel=1)
    for image in (Path(flags.reference), Path(flags.secondary)):
        if flags.fix_xml:
            _sidecars.fix_xml(image)
        if flags.fix_vrt:
            _sidecars.fix_vrt(image)
    size = size_of(_source(flags.reference))
    grid = _lay_grid(flags, size)
    ampcor = _configure(flags, grid)
    layers = (
        _geometry.find_layers(flags.full_geom, flags.out_geom, size)
        if flags.full_geom and flags.out_geom
        else {}
    )

    offsets = Path(ampcor.offsetImageName)
    if flags.redo or not offsets.exists():
        _measure(ampcor)
    else:
        print(f"{offsets}: kept; --redo measures it again")
    if layers:
        _require_pair_for_each_window(offsets, grid, "the geometry would not fit it, so give --redo")
        _geometry.write_layers(layers, flags.out_geom, grid)
        print(f"{flags.out_geom}: {', '.join(layers)}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status: 0 done, 2 bad usage or input, 1 any other failure."""
    parser = make_parser()
    flags = parser.parse_args(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: print(
            f"{parser.prog}: warning: {message}", file=sys.stderr
        )
        try:
            _run(flags)
        except (Error, OSError) as error:
            print(f"{parser.prog}: {error}", file=sys.stderr)
            return 2 if isinstance(error, InputError | FileNotFoundError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
