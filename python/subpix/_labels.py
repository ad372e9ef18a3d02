"""What describes an image besides its samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

COLOURS = ("Red", "Green", "Blue", "Alpha")


class MetadataItem(NamedTuple):
    """An item of metadata, as GDAL names it. The default domain is the empty one."""

    name: str
    value: str
    domain: str = ""


class Band(NamedTuple):
    """One band's label. A sample means ``sample * scale + offset``."""

    name: str = ""
    unit: str = ""
    scale: float = 1.0
    offset: float = 0.0
    colour: str = ""
    metadata: Sequence[MetadataItem] = ()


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
    rpc
        A satellite's camera model, as the items of GDAL's RPC domain.
    """

    transform: Sequence[float] | None = None
    crs: str = ""
    control_points: Sequence[Sequence[float]] = ()
    rpc: Sequence[MetadataItem] = ()

    @property
    def on_map(self) -> bool:
        """Whether it has a transform that is not GDAL's placeholder."""
        return self.transform is not None and tuple(self.transform) != (0, 1, 0, 0, 0, 1)


def metadata_of(items: Sequence[Sequence[str]]) -> tuple[MetadataItem, ...]:
    """From the plain tuples that the compiled module gives."""
    return tuple(MetadataItem(*item) for item in items)


def band_of(label: Sequence[Any]) -> Band:
    """From the plain tuple that the compiled module gives."""
    return Band(*label)._replace(metadata=metadata_of(label[-1]))


def georeference_of(place: Sequence[Any]) -> Georeference:
    """From the plain tuple that the compiled module gives."""
    return Georeference(*place)._replace(rpc=metadata_of(place[-1]))
