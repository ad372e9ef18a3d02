"""Stitching, and its result."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _arrays, _core, _plots
from ._call import Workflow, as_input, is_path
from ._errors import InputError, ResultWarning
from ._image import Image
from ._keyword_types import StitchedMosaicOptions, StitchedSaveOptions, StitchOptions
from ._options import documented
from ._types import FilePath, Progress

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike, NDArray

_NUMBERS = ("down", "across", "score", "significance", "sigma", "residual_down", "residual_across")
_SEAM = np.dtype([("first", "i8"), ("second", "i8"), ("status", "U8"), *((name, "f8") for name in _NUMBERS)])


_BLENDING = {*StitchedMosaicOptions.__annotations__, "compression"} - {"threads", "memory"}
_FILES = StitchedSaveOptions.__annotations__.keys() - _BLENDING - {"threads", "memory", "overwrite"}


class Stitched(_plots.Plottable):
    """Where the tiles of a scan lie. It keeps the scan, so it can assemble and save the mosaic later.

    Attributes
    ----------
    positions
        (row, column) of each tile's top-left pixel in the mosaic.
    names, sizes, cells
        Each tile's name, its size in pixels, and its (row, column) in the grid, if there is one.
    seams
        A structured array, with a record for each pair of neighbours; `first` and `second` count tiles.
    channels, pixel_size
        The channels' names, and the micrometres down and across, if known.
    summary
        What the command prints with ``--json``.
    """

    def __init__(self, call: Workflow, options: Mapping[str, Any]) -> None:
        self._scan = call.job.scan
        self._blending = {keyword: options[keyword] for keyword in _BLENDING if keyword in options}
        found = json.loads(self._scan.describe())
        self.summary = call.summary
        self.names: list[str] = found["names"]
        self.positions: NDArray[np.float64] = np.array(found["positions"], float)
        self.positions.flags.writeable = False
        self.sizes: NDArray[np.int64] = np.array(found["sizes"])
        self.cells: NDArray[np.int64] | None = np.array(found["cells"]) if "cells" in found else None
        self.seams: NDArray[np.void] = np.array([tuple(seam) for seam in found["seams"]], _SEAM)
        self.channels: list[str] = found["channels"]
        self.pixel_size: tuple[float, float] | None = found["pixel_size"] and tuple(found["pixel_size"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _again(self, blends: bool, options: Mapping[str, Any], level: int = 0) -> Workflow:
        if "_scan" not in vars(self):
            raise InputError("a pickled result has lost its tiles; save it first, or stitch them again")
        call = Workflow("stitch")
        call.job.use_scan(self._scan, level)
        call.update({**(self._blending if blends else {}), **options})
        return call

    @documented(StitchedMosaicOptions)
    def mosaic(
        self, level: int = 0, *, progress: Progress = False, **options: Unpack[StitchedMosaicOptions]
    ) -> Image:
        """Assemble the mosaic in memory. Each level of the pyramid halves its sides."""
        call = self._again(True, options, level)
        call.output("output", None)
        call.run(progress, warn=False)
        for message in set(call.summary["warnings"]) - set(self.summary["warnings"]):
            warnings.warn(message, ResultWarning, stacklevel=2)
        image = Image._from(call)
        image._cell = 1 << level
        # The engine holds 32-bit integers as doubles, which it has already rounded.
        if integers := call.summary["mosaic"].get("integers"):
            image._contents = image._contents._replace(planes=image._contents.planes.astype(integers))
        return image

    @documented(StitchedSaveOptions)
    def save(
        self,
        output: FilePath | None = None,
        *,
        progress: Progress = False,
        **options: Unpack[StitchedSaveOptions],
    ) -> None:
        """Write the files that the command would: the mosaic as `output`, and any of the tables."""
        if output is None and not _FILES & options.keys():
            raise InputError("name a file to write: output, positions or seams")
        self._again(output is not None, {"output": output, **options}).run(progress)

    def to_xarray(self) -> xarray.Dataset:
        """Give a Dataset of the positions along `tile`, and of the seams along `seam`."""
        import xarray

        variables: dict[str, Any] = {name: ("seam", self.seams[name]) for name in _SEAM.names or ()}
        variables |= {
            axis: ("tile", at, {"units": "pixel"}) for axis, at in zip("yx", self.positions.T, strict=True)
        }
        coords: dict[str, Any] = {"tile": self.names}
        if self.cells is not None:
            coords |= {"row": ("tile", self.cells[:, 0]), "col": ("tile", self.cells[:, 1])}
        return xarray.Dataset(variables, coords)

    def _draw(self, figure: Figure) -> None:
        level = _plots.level_for((self.positions + self.sizes).max())
        mosaic = self.mosaic(level)._contents
        _plots.draw_scan(
            figure, mosaic.planes, mosaic.bands, level, self.positions + self.sizes / 2, self.seams
        )

    def __repr__(self) -> str:
        matched = np.isin(self.seams["status"], ("measured", "guided")).sum()
        return (
            f"<subpix.Stitched of {len(self.names)} tiles, with {matched} of {len(self.seams)} seams matched>"
        )


def _scan_of(tiles: Any, cells: ArrayLike | None, stage: ArrayLike | None) -> _core.Scan:
    if cells is None and stage is None:
        if not all(isinstance(row, list | tuple) or len(getattr(row, "shape", ())) > 2 for row in tiles):
            raise InputError(
                "layout: give the tiles as rows of a grid, or give their cells or stage positions"
            )
        cells = [(i, j) for i, row in enumerate(tiles) for j in range(len(row))]
        tiles = [tile for row in tiles for tile in row]
    arrays = []
    for number, tile in enumerate(tiles):
        if is_path(tile) or not isinstance(array := as_input(tile, f"tile {number}"), _core.Array):
            raise InputError(f"tile {number}: is not an array; list files in a layout")
        arrays.append(array)
    places = []
    for name, values in (("cells", cells), ("stage", stage)):
        if values is not None and np.shape(values) != (len(arrays), 2):
            raise InputError(f"{name}: must hold a (row, column) for each of the {len(arrays)} tiles")
        places.append([] if values is None else _arrays.to_host(values).tolist())
    return _core.Scan(arrays, *places)


@documented(StitchOptions)
def stitch(
    layout: Any,
    output: FilePath | None = None,
    *,
    cells: ArrayLike | None = None,
    stage: ArrayLike | None = None,
    progress: Progress = False,
    **options: Unpack[StitchOptions],
) -> Stitched:
    """Find where the tiles of a scan lie, and write the mosaic if it is named.

    Parameters
    ----------
    layout
        A CSV, a file pattern or any other layout that the command takes, with one time slice chosen. Or the
        tiles as arrays: in rows of a grid, or in a list with `cells` or `stage`.
    output
        A mosaic to write, named .ome.tif or .ome.zarr.
    cells, stage
        For a list of arrays: each one's (row, column) in a grid, or roughly where it lies, in pixels.
    """
    call = Workflow("stitch")
    if not is_path(layout):
        call.job.use_scan(_scan_of(layout, cells, stage))
    elif cells is not None or stage is not None:
        raise InputError("cells and stage apply only to arrays; a layout places its own tiles")
    else:
        call.give("layout", Path(layout).absolute())  # The result reads the tiles again later.
    call.update({"output": output, **options})
    call.run(progress)
    return Stitched(call, options)
