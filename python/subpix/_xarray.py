"""Results as xarray's objects, with coordinates as the CF conventions and rioxarray expect them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._labels import Band, Georeference

if TYPE_CHECKING:
    import xarray
    from numpy.typing import NDArray


class Variable(NamedTuple):
    values: NDArray[Any]
    unit: str
    meaning: str


def _axes(
    centres: Sequence[NDArray[np.float64]], place: Georeference
) -> tuple[tuple[str, str], dict[str, Any]]:
    rows, cols = centres
    if place.transform is None or not place.on_map:
        return ("row", "col"), {"row": rows, "col": cols}
    x0, x_per_col, x_per_row, y0, y_per_col, y_per_row = place.transform
    i, j = np.arange(len(rows)) + 0.5, np.arange(len(cols)) + 0.5
    mapping = {"GeoTransform": " ".join(str(term) for term in place.transform)}
    if place.crs:
        mapping["crs_wkt"] = _core.projection_of(place.crs)
    coords: dict[str, Any] = {"spatial_ref": ((), 0, mapping)}
    if x_per_row == 0 and y_per_col == 0:
        coords |= {"y": y0 + y_per_row * i, "x": x0 + x_per_col * j, "row": ("y", rows), "col": ("x", cols)}
        return ("y", "x"), coords
    dims = ("row", "col")
    x, y = x0 + x_per_row * i[:, None] + x_per_col * j, y0 + y_per_row * i[:, None] + y_per_col * j
    return dims, coords | {"row": rows, "col": cols, "x": (dims, x), "y": (dims, y)}


def _labelled(values: Any, dims: Sequence[str], coords: Mapping[str, Any], **attrs: Any) -> xarray.DataArray:
    import xarray

    array = xarray.DataArray(
        values, coords, dims, attrs={key: value for key, value in attrs.items() if value not in ("", None)}
    )
    if "spatial_ref" in coords:
        array.encoding["grid_mapping"] = "spatial_ref"
    return array


def field(
    bands: Mapping[str, Variable],
    centres: Sequence[NDArray[np.float64]],
    place: Georeference,
    attributes: Mapping[str, Any],
) -> xarray.Dataset:
    import xarray

    dims, coords = _axes(centres, place)
    variables = {
        name: _labelled(band.values.copy(), dims, coords, units=band.unit, long_name=band.meaning)
        for name, band in bands.items()
    }
    names = _core.status_names()
    variables["status"].attrs = {
        "flag_values": np.arange(len(names), dtype="u1"),
        "flag_meanings": " ".join(names),
    }
    return xarray.Dataset(variables, attrs=attributes)


def image(
    planes: NDArray[Any],
    bands: Sequence[Band],
    no_data: float | None,
    centres: Sequence[NDArray[np.float64]],
    place: Georeference,
) -> xarray.DataArray:
    dims, coords = _axes(centres, place)
    attrs: dict[str, Any] = {"_FillValue": no_data}
    if len({band.unit for band in bands}) == 1:
        attrs["units"] = bands[0].unit
    if len({(band.scale, band.offset) for band in bands}) == 1 and (bands[0].scale, bands[0].offset) != (
        1,
        0,
    ):
        attrs |= {"scale_factor": bands[0].scale, "add_offset": bands[0].offset}
    if len(bands) == 1:
        return _labelled(planes[0], dims, coords, long_name=bands[0].name, **attrs)
    names = [band.name or band.colour or str(number) for number, band in enumerate(bands, 1)]
    return _labelled(planes, ("band", *dims), coords | {"band": names}, **attrs)
