"""Offsets as Ampcor defines them: between pixels whatever the maps say, and never NaN."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import ResultWarning
from .._field import Field
from .._offsets import offsets_call
from ._grid import Grid

# What a failed window holds. Ampcor itself marks an unknown variance with 99.
_FAILED = {"down": 0, "across": 0, "snr": 0, "peak": 0, "var_down": 99, "var_across": 99, "covariance": 0}


# Ampcor matches each rigid window on its own, by its plain amplitudes, and leaves culling to its callers.
_AS_AMPCOR = {
    "passes": 1,
    "method": "amplitude",
    "prefilter": "none",
    "same_contrast": True,
    "no_static_layer": True,
    "constant_run": 32,
    "outlier_threshold": 0,
    "max_sigma": 1,
}


class Pair(NamedTuple):
    """Two files, and the options of `subpix.offsets` that say how to read them."""

    reference: str
    secondary: str
    reading: Mapping[str, object] = {}

    def offsets(self, *, warn: bool = True, **options: object) -> Field:
        call = offsets_call(
            self.reference, self.secondary, None, None, {**_AS_AMPCOR, **self.reading, **options}
        )
        call.run(warn=warn)
        return Field._from(call)

    def glance(self) -> Field:
        """Match one small window, to learn the reference's size and the difference of the maps' origins."""
        return self.offsets(warn=False, window=8, search=1, start=(0, 0), count=1, device="cpu")


def size_of(image: str) -> tuple[int, int]:
    return Pair(image, image).glance().reference_shape


def measure(pair: Pair, grid: Grid, gross: NDArray[Any], merge: bool, device: str) -> dict[str, NDArray[Any]]:
    """Give a field's bands by name, each of the grid's shape. `gross` holds two such: down and across."""
    bands = {name: np.full(gross.shape[1:], value, np.float32) for name, value in _FAILED.items()}
    known = pair.glance()
    rows, cols = (axis.within(length) for axis, length in zip(grid, known.reference_shape, strict=True))
    inside = gross[:, rows, cols]
    if outside := gross[0].size - inside[0].size:
        message = f"{outside} of {gross[0].size} windows leave {pair.reference}, and count as failed"
        warnings.warn(message, ResultWarning, stacklevel=3)
    if inside.size == 0:
        return bands

    down, across = grid
    layout: dict[str, Any] = {
        "start": (int(down.corners[rows.start]), int(across.corners[cols.start])),
        "step": (down.step, across.step),
        "window": (down.window, across.window),
    }
    # subpix adds the difference of the origins to a prior, and leaves it out of the result.
    origins = np.reshape(known.origin_shift, (2, 1, 1))
    expected = inside - origins
    prior = (
        expected[:, 0, 0].tolist()
        if (inside == inside[:, :1, :1]).all()
        else Field.from_offsets(expected[0], expected[1], reference_shape=known.reference_shape, **layout)
    )
    search = (down.search, across.search)
    field = pair.offsets(count=inside.shape[1:], search=search, prior=prior, device=device, **layout)

    found = {name: field[name] for name in bands}
    found["down"], found["across"] = np.stack([field.down, field.across]) + origins - (0 if merge else inside)
    for name, values in found.items():
        np.copyto(bands[name][rows, cols], values, where=field.measured & np.isfinite(values))
    return bands
