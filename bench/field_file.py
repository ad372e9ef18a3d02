"""Reads the fields that `subpix offsets` writes, without the Python package."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile


@dataclass(frozen=True)
class Offsets:
    """Each array has the axes down and across first, and then those of the grid. Its unit is the pixel."""

    centres: np.ndarray
    offsets: np.ndarray
    sigmas: np.ndarray | None = None


def read_offsets(path: Path) -> Offsets:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        bands = np.moveaxis(page.asarray(), page.axes.index("S"), 0)
        items = {
            item.get("name"): item.text for item in ElementTree.fromstring(page.tags["GDAL_METADATA"].value)
        }
    first, step = (np.array(str(items[name]).split(","), float) for name in ("FIRST_CENTRE", "STEP"))
    centres = first[:, None, None] + step[:, None, None] * np.indices(bands.shape[1:])
    return Offsets(centres, bands[:2], np.sqrt(bands[4:6]))
