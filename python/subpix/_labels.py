"""What describes an image besides its samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

COLOURS = ("Red", "Green", "Blue", "Alpha")


class Band(NamedTuple):
    """One band's label. A sample means ``sample * scale + offset``."""

    name: str = ""
    unit: str = ""
    scale: float = 1.0
    offset: float = 0.0
    colour: str = ""


class Georeference(NamedTuple):
    """Where an image lies on the map.

    Attributes
    ----------
    transform
        GDAL's geotransform, from the outer corner of the first pixel. For rasterio's, pass ``.to_gdal()``.
    crs
        WKT, or a name such as ``"EPSG:32607"``.
    control_points
        In place of a transform: (column, row, x, y, z) for each.
    """

    transform: Sequence[float] | None = None
    crs: str = ""
    control_points: Sequence[Sequence[float]] = ()

    @property
    def on_map(self) -> bool:
        """Whether it has a transform that is not GDAL's placeholder."""
        return self.transform is not None and tuple(self.transform) != (0, 1, 0, 0, 0, 1)


def georeference_of(labelled: Any) -> Georeference:
    """Read an xarray's place from its x and y. A stored transform would be stale after slicing."""
    if labelled.dims[-2:] != ("y", "x") or not {"x", "y"} <= set(labelled.coords):
        return Georeference()
    x, y = (np.asarray(labelled.coords[axis], float) for axis in "xy")
    if min(len(x), len(y)) < 2:
        return Georeference()
    dx, dy = ((at[-1] - at[0]) / (len(at) - 1) for at in (x, y))
    if not (
        np.allclose(np.diff(x), dx, rtol=0.01, atol=0) and np.allclose(np.diff(y), dy, rtol=0.01, atol=0)
    ):
        return Georeference()
    systems = [one.attrs["crs_wkt"] for one in labelled.coords.values() if "crs_wkt" in one.attrs]
    return Georeference((x[0] - dx / 2, dx, 0, y[0] - dy / 2, 0, dy), systems[0] if systems else "")
