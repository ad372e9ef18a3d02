"""What the variants of PyCuAmpcor share."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _arrays, _core, devices
from .._errors import InputError, OptionError
from .._pair_files import files_behind, identity
from .._staging import staged
from ._attributes import FileName, HasAttributes, Integer
from ._grid import Axis, Grid
from ._measure import Pair, measure
from ._sidecars import Raster
from ._stale import remove_stale_sidecars


def _whole_pixels(down: ArrayLike, across: ArrayLike) -> NDArray[np.int64]:
    if np.size(down) != np.size(across):
        raise InputError(f"there are {np.size(down)} gross offsets down, but {np.size(across)} across")
    given = np.stack([_arrays.to_host(down).ravel(), _arrays.to_host(across).ravel()])
    if given.dtype.kind not in "iuf" or not np.isfinite(given).all() or (given % 1).any():
        raise TypeError("gross offsets must be whole numbers")
    return given.astype(np.int64)


class Ampcor(HasAttributes):
    """Sizes and positions are in pixels. The manual's page on PyCuAmpcor says what each attribute does."""

    __slots__ = ("_gross",)

    referenceImageName = FileName("reference.slc")
    referenceImageHeight = Integer(1000)
    referenceImageWidth = Integer(1000)
    secondaryImageName = FileName("secondary.slc")
    secondaryImageHeight = Integer(1000)
    secondaryImageWidth = Integer(1000)

    windowSizeHeight = Integer(64)
    windowSizeWidth = Integer(64)
    halfSearchRangeDown = Integer(20)
    halfSearchRangeAcross = Integer(20)
    skipSampleDown = Integer(64)
    skipSampleAcross = Integer(64)
    numberWindowDown = Integer(1)
    numberWindowAcross = Integer(1)
    referenceStartPixelDownStatic = Integer(0)
    referenceStartPixelAcrossStatic = Integer(0)

    offsetImageName = FileName("DenseOffset.off")
    grossOffsetImageName = FileName("GrossOffset.off")
    snrImageName = FileName("snr.snr")
    covImageName = FileName("cov.cov")
    mergeGrossOffset = Integer(0)
    deviceID = Integer(0)

    # The rest keep their values and have no effect.
    algorithm = Integer(0)
    derampMethod = Integer(1)
    rawDataOversamplingFactor = Integer(2)
    corrStatWindowSize = Integer(21)
    corrSurfaceZoomInWindow = Integer(16)
    corrSurfaceOverSamplingFactor = Integer(16)
    corrSurfaceOverSamplingMethod = Integer(0)
    nStreams = Integer(1)
    useMmap = Integer(1)
    mmapSize = Integer(1)
    numberWindowDownInChunk = Integer(1)
    numberWindowAcrossInChunk = Integer(1)
    grossOffsetDownStatic = Integer(0)
    grossOffsetAcrossStatic = Integer(0)

    def __init__(self) -> None:
        super().__init__()
        self._gross = _whole_pixels(0, 0)  # Down and across, for all windows or for each.

    def setupParams(self) -> None:
        """Check the grid's sizes."""
        for name in (
            *("numberWindowDown", "numberWindowAcross", "skipSampleDown", "skipSampleAcross"),
            *("windowSizeHeight", "windowSizeWidth", "halfSearchRangeDown", "halfSearchRangeAcross"),
        ):
            if getattr(self, name) < 1:
                raise OptionError(f"{name}: {getattr(self, name)} is not from 1 up")

    def setConstantGrossOffset(self, down: int, across: int, /) -> None:
        """Centre every window's search on this offset."""
        self._gross = _whole_pixels(down, across)

    def setVaryingGrossOffset(self, downs: ArrayLike, acrosses: ArrayLike, /) -> None:
        """Centre each window's search on its own offset. They are listed row by row."""
        gross = _whole_pixels(downs, acrosses)
        self._on_grid(gross)
        self._gross = gross

    def checkPixelInImageRange(self) -> None:
        """Raise `subpix.InputError` if a window leaves the reference, or its search leaves the secondary."""
        down, across = self._grid()
        gross = self._gross_offsets()
        rows, cols = np.meshgrid(down.corners, across.corners, indexing="ij")
        for attribute, axis, first, reach in (
            ("referenceImageHeight", down, rows, 0),
            ("referenceImageWidth", across, cols, 0),
            ("secondaryImageHeight", down, rows + gross[0], down.search),
            ("secondaryImageWidth", across, cols + gross[1], across.search),
        ):
            low, high, length = first - reach, first + axis.window + reach - 1, getattr(self, attribute)
            if len(outside := np.argwhere((low < 0) | (high >= length))):
                i, j = outside[0]
                raise InputError(
                    f"window ({i}, {j}) needs pixels {low[i, j]} to {high[i, j]}, but {attribute} is {length}"
                )

    def runAmpcor(self) -> None:
        """Measure the offsets and write the files. If it raises, earlier files are as they were."""
        grid, gross, pair = self._grid(), self._gross_offsets(), self._pair()
        outputs = [(name, bands) for name, bands in self._outputs() if name]
        inputs = {
            identity(file)
            for name in (pair.reference, pair.secondary)
            for file in files_behind(name, {"band": 1})
        }
        for name, _ in outputs:
            if identity(name) in inputs:
                raise InputError(f"{name}: the output is also an input")
        with staged(name for name, _ in outputs) as files:
            found = measure(pair, grid, gross, bool(self.mergeGrossOffset), self._device())
            found["gross_down"], found["gross_across"] = gross
            for file, (_, bands) in zip(files, outputs, strict=True):
                file.write(np.stack([found[band] for band in bands], axis=-1, dtype=np.float32).tobytes())
        for name, bands in outputs:
            for path in {Path(name).absolute(), Path(name).resolve()}:
                remove_stale_sidecars(
                    Raster(path, self.numberWindowDown, self.numberWindowAcross, len(bands))
                )

    def _grid(self) -> Grid:
        self.setupParams()
        down = Axis(
            self.referenceStartPixelDownStatic,
            self.skipSampleDown,
            self.numberWindowDown,
            self.windowSizeHeight,
            self.halfSearchRangeDown,
        )
        across = Axis(
            self.referenceStartPixelAcrossStatic,
            self.skipSampleAcross,
            self.numberWindowAcross,
            self.windowSizeWidth,
            self.halfSearchRangeAcross,
        )
        return down, across

    def _on_grid(self, gross: NDArray[Any]) -> NDArray[Any]:
        rows, cols = self.numberWindowDown, self.numberWindowAcross
        if gross.shape[1] != rows * cols:
            raise InputError(f"there are {gross.shape[1]} gross offsets for {rows}x{cols} windows")
        return gross.reshape(2, rows, cols)

    def _gross_offsets(self) -> NDArray[Any]:
        copies = self.numberWindowDown * self.numberWindowAcross if self._gross.shape[1] == 1 else 1
        return self._on_grid(self._gross.repeat(copies, axis=1))

    def _pair(self) -> Pair:
        return Pair(self.referenceImageName, self.secondaryImageName, {"band": 1})

    def _device(self) -> str:
        """The CPU stands in for a GPU that this build cannot use. A number that no GPU has is an error."""
        count = len(devices()["gpus"])
        if count == 0 or (self.deviceID in range(count) and not _core.gpu_is_usable(self.deviceID)):
            return "cpu"
        return f"cuda:{self.deviceID}"

    def _outputs(self) -> list[tuple[str, list[str]]]:
        """Each file's name and bands. One with no name is not written."""
        return [
            (self.offsetImageName, ["down", "across"]),
            (self.grossOffsetImageName, ["gross_down", "gross_across"]),
            (self.snrImageName, ["snr"]),
            (self.covImageName, ["var_down", "var_across", "covariance"]),
        ]
