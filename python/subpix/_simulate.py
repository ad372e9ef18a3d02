"""Inputs whose truth is known, and the error against it."""

from pathlib import Path
from typing import Any, NamedTuple, Unpack

from ._call import Workflow
from ._field import Field
from ._image import Image
from ._keyword_types import SimulateOptions, SimulateScanOptions
from ._options import documented
from ._types import FilePath, ImageLike, Progress, Size


class SimulatedPair(NamedTuple):
    """Two images, and each reference pixel's offset as the bands `down` and `across`."""

    reference: Image
    secondary: Image
    truth: Image


@documented(SimulateOptions)
def simulate(*, progress: Progress = False, **options: Unpack[SimulateOptions]) -> SimulatedPair:
    """Make a pair of images whose motion is known to 0.001 px. The same options give the same pixels."""
    call = Workflow("simulate")
    outputs = ("reference", "secondary", "truth")
    for output in outputs:
        call.output(output, None)
    call.update(options)
    call.run(progress)
    return SimulatedPair(*(Image._from(call, output) for output in outputs))


@documented(SimulateScanOptions)
def simulate_scan(
    folder: FilePath, tiles: Size, *, progress: Progress = False, **options: Unpack[SimulateScanOptions]
) -> Path:
    """Write a scan of `tiles` into a folder, with their true positions in truth.csv. Return its layout."""
    call = Workflow("simulate_scan")
    call.give("folder", folder)
    call.update({"tiles": tiles, **options})
    call.run(progress)
    return Path(folder, "tiles.csv")


def compare(field: Field | FilePath, truth: Field | ImageLike) -> dict[str, Any]:
    """Give the error of a field against another, or against a raster of down and across, in pixels."""
    call = Workflow("compare")
    call.give("field", field)
    call.give("truth", truth)
    return call.run()
