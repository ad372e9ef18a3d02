"""Works out an array's axes and labels."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arrays
from ._errors import InputError, ResultWarning
from ._labels import COLOURS, Band, Georeference, MetadataItem

_MAP_AXES = (("y", "x"), ("lat", "lon"), ("latitude", "longitude"), ("northing", "easting"))


class Contents(NamedTuple):
    planes: Any  # (bands, rows, columns)
    bands: Sequence[Band]
    no_data: float | None = None
    georeference: Georeference = Georeference()
    metadata: Sequence[MetadataItem] = ()

    @property
    def is_colour(self) -> bool:
        return self.bands[0].colour == "Red" and 3 <= len(self.bands) <= len(COLOURS)


def contents_of(image: Any, name: str) -> Contents:
    """`name` is what messages call it."""
    return _labelled(image, name) if _arrays.is_xarray(image) else _bare(_arrays.plain(image), name)


def _bare(array: Any, name: str, bands_first: bool = False) -> Contents:
    if array.ndim not in (2, 3) or 0 in array.shape:
        raise InputError(
            f"{name}: an image must have 2 or 3 axes, and pixels, not the shape {tuple(array.shape)}"
        )
    if array.ndim == 2:
        return Contents(array[None], [Band()])
    count = array.shape[2]
    if bands_first or not count <= len(COLOURS) < array.shape[0]:
        return Contents(array, [Band()] * len(array))
    # In any type but bytes, a fourth band is more often infrared than alpha.
    named = 0 if count < 3 else 4 if _arrays.dtype_name(array) == "uint8" else 3
    return Contents(
        _arrays.move_axis(array, 2, 0), [Band(colour=COLOURS[k] if k < named else "") for k in range(count)]
    )


def _labelled(image: Any, name: str) -> Contents:
    dims = {str(dim).lower(): dim for dim in image.dims}
    known = [axes for axes in (*_MAP_AXES, ("row", "col")) if set(axes) <= set(dims)]
    if known:
        image = image.transpose(..., *(dims[axis] for axis in known[0]))
    planes, bands, *_ = _bare(_arrays.plain(image.data), name, bands_first=bool(known))
    if known and image.ndim == 3 and image.dims[0] in image.coords:
        names = [str(label) for label in image.coords[image.dims[0]].values]
        bands = [Band(colour=label) if label in COLOURS else Band(label) for label in names]
    attrs = image.attrs
    meaning = {
        "unit": str(attrs.get("units", "")),
        "scale": attrs.get("scale_factor", 1),
        "offset": attrs.get("add_offset", 0),
    }
    place = _place(image, name) if known and known[0] in _MAP_AXES else Georeference()
    return Contents(planes, [band._replace(**meaning) for band in bands], attrs.get("_FillValue"), place)


def _place(image: Any, name: str) -> Georeference:
    """From the coordinates. A stored transform would be stale after slicing."""
    if not set(image.dims[-2:]) <= set(image.coords) or min(image.shape[-2:]) < 2:
        return Georeference()
    y, x = (np.asarray(image.coords[dim], float) for dim in image.dims[-2:])
    dx, dy = ((at[-1] - at[0]) / (len(at) - 1) for at in (x, y))
    if not all(np.allclose(np.diff(at), step, rtol=0.01, atol=0) for at, step in ((x, dx), (y, dy))):
        warnings.warn(
            f"{name}: its coordinates are not evenly spaced, so it is not on a map",
            ResultWarning,
            stacklevel=2,
        )
        return Georeference()
    systems = [one.attrs["crs_wkt"] for one in image.coords.values() if "crs_wkt" in one.attrs]
    return Georeference((x[0] - dx / 2, dx, 0, y[0] - dy / 2, 0, dy), systems[0] if systems else "")
