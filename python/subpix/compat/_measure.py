"""Offsets as Ampcor defines them: between pixels whatever the maps say, and never NaN."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import ResultWarning
from .._field import Field, Status
from .._offsets import offsets_call
from ._failed import Box, boxes_around, nearest
from ._grid import Grid

# What marks a failed window. Ampcor itself marks an unknown variance with 99.
_FAILED = {"snr": 0, "peak": 0, "var_down": 99, "var_across": 99, "covariance": 0}
# Windows of these kinds have a highest peak, which these options accept whatever it is worth.
_UNCONVINCING = (Status.NO_PEAK, Status.AMBIGUOUS, Status.UNCERTAIN)
_ANY_PEAK = {"min_significance": 0, "min_margin": 0, "max_sigma": 0, "no_second_search": True, "warn": False}

# Ampcor matches each rigid window on its own, by its plain amplitudes, and leaves culling to its callers.
_AS_AMPCOR = {
    "ignore_georeferencing": True,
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

    def reference_shape(self) -> tuple[int, int]:
        """Match one small window, to learn the reference's size."""
        field = self.offsets(warn=False, window=8, search=1, start=(0, 0), count=1, device="cpu")
        return field.reference_shape


def size_of(image: str) -> tuple[int, int]:
    return Pair(image, image).reference_shape()


class _Matcher(NamedTuple):
    pair: Pair
    grid: Grid
    gross: NDArray[Any]
    reference_shape: tuple[int, int]
    device: str

    def match(self, box: Box, **options: Any) -> tuple[Field, NDArray[Any]]:
        """Match a part of the grid. Give its field, and its offsets from the gross ones: NaN if failed."""
        down, across = (axis.part(windows) for axis, windows in zip(self.grid, box, strict=True))
        layout: dict[str, Any] = {
            "start": (down.start, across.start),
            "step": (down.step, across.step),
            "window": (down.window, across.window),
        }
        expected = self.gross[:, *box]
        prior = (
            expected[:, 0, 0].tolist()
            if (expected == expected[:, :1, :1]).all()
            else Field.from_offsets(expected[0], expected[1], reference_shape=self.reference_shape, **layout)
        )
        options |= {"search": (down.search, across.search), "prior": prior, "device": self.device}
        field = self.pair.offsets(count=expected.shape[1:], **layout, **options)
        return field, np.stack([field.down, field.across]) - expected

    def stand_in_for_failed(self, offsets: NDArray[Any], unconvincing: NDArray[np.bool_]) -> NDArray[Any]:
        """Replace NaN with what Ampcor's callers cope with.

        NISAR culls by the scatter among neighbours and never reads the SNR, so it would trust any constant. A
        patch of failed windows gets its best peaks, which scatter as the original's do, and is then filled
        from a layer of larger windows. Beside a measured window, or with no peak, the nearest offset serves.
        """
        filled, steps = nearest(offsets, np.isfinite(offsets[0]))
        wanted = unconvincing & (steps > 1)
        for box in boxes_around(wanted):
            peaks = self.match(box, **_ANY_PEAK)[1]
            np.copyto(filled[:, *box], peaks, where=wanted[box] & np.isfinite(peaks))
        return filled


def measure(pair: Pair, grid: Grid, gross: NDArray[Any], merge: bool, device: str) -> dict[str, NDArray[Any]]:
    """Give a field's bands by name, each of the grid's shape. `gross` holds two such: down and across."""
    bands = {name: np.full(gross.shape[1:], value, np.float32) for name, value in _FAILED.items()}
    offsets, unconvincing = np.full(gross.shape, np.nan), np.zeros(gross.shape[1:], bool)
    matcher = _Matcher(pair, grid, gross, pair.reference_shape(), device)
    rows, cols = (axis.within(size) for axis, size in zip(grid, matcher.reference_shape, strict=True))
    inside = gross[0, rows, cols].size
    if outside := gross[0].size - inside:
        message = f"{outside} of {gross[0].size} windows leave {pair.reference}, and count as failed"
        warnings.warn(message, ResultWarning, stacklevel=3)
    if inside:
        field, offsets[:, rows, cols] = matcher.match((rows, cols))
        unconvincing[rows, cols] = np.isin(field.status, _UNCONVINCING)
        for name, values in bands.items():
            np.copyto(values[rows, cols], field[name], where=field.measured & np.isfinite(field[name]))
    bands["down"], bands["across"] = matcher.stand_in_for_failed(offsets, unconvincing) + (
        gross if merge else 0
    )
    return bands
