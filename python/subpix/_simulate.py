"""Inputs whose truth is known, and the error against it."""

from pathlib import Path
from typing import Any, NamedTuple, Unpack

from ._call import Command, FilePath, Progress
from ._field import Field
from ._flags import documented, flags_of
from ._image import Image
from ._keywords import SimulateOptions, SimulateScanOptions
from ._types import ImageLike, Size


def _flags_for(kind: str) -> list[str]:
    return [flag.keyword for flag in flags_of(Command("simulate").job).values() if kind in flag.group]


class SimulatedPair(NamedTuple):
    """Two images, and each reference pixel's offset as the bands `down` and `across`."""

    reference: Image
    secondary: Image
    truth: Image


@documented(lambda: Command("simulate").job, without=[*_flags_for("scan"), "truth", "overwrite", "device"])
def simulate(*, progress: Progress = False, **options: Unpack[SimulateOptions]) -> SimulatedPair:
    """Make a pair of images whose motion is known to 0.001 px. The same options give the same pixels."""
    call = Command("simulate")
    outputs = ("REF", "SEC", "truth")
    for output in outputs:
        call.output(output, None)
    call.update(options)
    call.run(progress)
    return SimulatedPair(*(Image._from(call, output) for output in outputs))


@documented(lambda: Command("simulate").job, without=[*_flags_for("pair"), "device"])
def simulate_scan(
    folder: FilePath, tiles: Size, *, progress: Progress = False, **options: Unpack[SimulateScanOptions]
) -> Path:
    """Write a scan of `tiles` into a folder, with their true positions in truth.csv. Return its layout."""
    call = Command("simulate")
    call.update({"REF": folder, "tiles": tiles, **options})
    call.run(progress)
    return Path(folder, "tiles.csv")


def compare(field: Field | FilePath, truth: Field | ImageLike) -> dict[str, Any]:
    """Give the error of a field against another, or against a raster of down and across, in pixels."""
    call = Command("compare")
    call.give("FIELD", field, "field")
    call.give("TRUTH", truth, "truth")
    return call.run()
