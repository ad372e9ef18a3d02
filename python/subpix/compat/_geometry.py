"""ISCE2's geometry rasters, decimated to the centres of a grid's windows."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import resample
from .._errors import InputError
from ._grid import Axis, Grid
from ._measure import size_of
from ._sidecars import Raster, write_all
from ._stale import remove_stale_sidecars

_ANGLES = ("lon", "los")  # In degrees, which wrap around.
_MASKS = ("shadowMask", "waterMask")
_LAYERS = ("lat", *_ANGLES, "hgt", "z", *_MASKS)
_DATA_TYPES = {"uint8": "BYTE", "float32": "FLOAT", "float64": "DOUBLE"}
_NO_DATA = 0


def find_layers(full: Path, out: Path, size: tuple[int, int]) -> dict[str, Path]:
    """The full-resolution file of each layer that has one. A layer merged from bursts may be only a VRT."""
    # In one folder, NAME.rdr is the output.
    endings = [".rdr.full"] if full.resolve() == out.resolve() else [".rdr.full", ".rdr"]
    for ending in endings:
        files = ((layer, full / f"{layer}{ending}{more}") for more in (".vrt", "") for layer in _LAYERS)
        layers = {layer: path for layer, path in files if path.is_file()}
        if "lat" in layers:
            break
    else:
        raise InputError(f"{full}: holds no {' or '.join('lat' + ending for ending in endings)}")
    for path in layers.values():
        if (own := size_of(str(path))) != size:
            raise InputError(f"{path}: is {own[0]}x{own[1]}, but the reference is {size[0]}x{size[1]}")
    return layers


def _to_centres(axis: Axis) -> NDArray[np.float64]:
    """Offsets that take pixels 2i and 2i + 1 to either side of centre i, or both onto it if it is whole."""
    sides = np.add.outer(axis.corners, [(axis.window - 1) // 2, axis.window // 2]).ravel()
    return np.asarray(sides - np.arange(sides.size), np.float64)


def _decimate(layer: str, path: Path, grid: Grid) -> NDArray[Any]:
    """Give (bands, windows down, windows across)."""
    down, across = grid
    offsets = np.stack(np.meshgrid(_to_centres(down), _to_centres(across), indexing="ij"))
    # The resampler holds a block at a time. It only picks samples, since it knows nothing of wrapping.
    picked = resample(
        path, offsets=offsets, like=offsets[0], kernel="nearest", no_data=_NO_DATA, device="cpu"
    )
    around = np.reshape(picked.data, (-1, down.windows, 2, across.windows, 2))
    last = around[:, :, 1:, :, 1:]
    if layer in _MASKS:
        # Through a signed type, since masks may hold -1.
        return np.asarray(np.nan_to_num(last[:, :, 0, :, 0], nan=_NO_DATA).astype(np.int16), np.uint8)
    steps = around - last
    if layer in _ANGLES:
        steps -= 360 * np.round(steps / 360)
    return np.asarray(np.nan_to_num(last[:, :, 0, :, 0] + steps.mean(axis=(2, 4)), nan=_NO_DATA))


def write_layers(layers: dict[str, Path], out: Path, grid: Grid) -> None:
    """Write each layer as NAME.rdr, with its sidecars."""
    contents: dict[Path, bytes] = {}
    rasters = []
    for layer, path in layers.items():
        values = _decimate(layer, path, grid)
        bands, rows, cols = values.shape
        raster = Raster(
            out / f"{layer}.rdr", rows, cols, bands, _DATA_TYPES[values.dtype.name], "BSQ", no_data=_NO_DATA
        )
        rasters.append(raster)
        contents |= {
            raster.path: values.tobytes(),
            out / f"{layer}.hdr": raster.envi_header(),
            **raster.sidecars(),
        }
    out.mkdir(parents=True, exist_ok=True)
    write_all(contents)
    for raster in rasters:
        remove_stale_sidecars(raster)
