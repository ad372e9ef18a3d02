"""What describes an image besides its samples."""

from collections.abc import Sequence
from typing import NamedTuple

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
