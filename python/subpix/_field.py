"""An offset field."""

from __future__ import annotations

import json
import os
import tempfile
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _core, _plots, _xarray
from ._call import Workflow
from ._labels import Georeference, georeference_of
from ._types import FilePath, Size

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike, NDArray


class Status(IntEnum):
    """Why a window has no offset. The manual's page on errors explains each."""

    MEASURED = 0
    MASKED = 1
    OUTSIDE = 2
    NO_DATA = 3
    NO_TEXTURE = 4
    NO_PEAK = 5
    EDGE = 6
    AMBIGUOUS = 7
    WEAK = 8
    UNCERTAIN = 9
    OUTLIER = 10


def _pair(size: Size) -> tuple[int, int]:
    rows, cols = np.broadcast_to(size, 2).tolist()
    return rows, cols


class _Band:
    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, field: Field, owner: type) -> NDArray[Any]:
        return field[self._name] if field is not None else self

    def __set__(self, field: Field, value: object) -> None:
        raise AttributeError("a field cannot be changed; with_offsets() makes another")


class Field(_plots.Plottable):
    """One measurement for each window of a regular grid.

    Reference pixel p lies at p + (down, across) + `surface` + `origin_shift` in the secondary. The bands are
    read-only arrays; those that options add are found by name, as in ``field["speed"]``.

    Attributes
    ----------
    summary
        From the job that made it: what the command prints with ``--json``.
    """

    down = _Band("The offset toward higher rows, in pixels; NaN unless measured or filled.")
    across = _Band("The offset toward higher columns, likewise.")
    peak = _Band("The normalised correlation at the peak.")
    snr = _Band("The squared peak over the mean square around it.")
    var_down = _Band("The variance of `down`, in square pixels.")
    var_across = _Band("The variance of `across`.")
    covariance = _Band("Of `down` and `across`.")
    status = _Band("A `Status` for each window.")

    def __init__(self, data: _core.Field, summary: dict[str, Any] | None = None) -> None:
        self._data = data
        self.summary = summary or {}

    @classmethod
    def _from(cls, call: Workflow, keyword: str = "output") -> Field:
        path = call.paths.get(keyword)
        return cls(
            _core.Field.read(os.fsencode(path)) if path else call.job.fields[f"<{keyword}>"], call.summary
        )

    @classmethod
    def from_offsets(
        cls,
        down: ArrayLike,
        across: ArrayLike,
        *,
        reference_shape: tuple[int, int],
        start: Size,
        step: Size,
        window: Size,
        georeference: Georeference | None = None,
    ) -> Field:
        """Make a field of your own offsets, as a prior or to resample by. NaN marks holes.

        Window (i, j) has its top-left pixel at ``start + (i, j) * step`` in a reference of `reference_shape`,
        which lies at `georeference`.
        """
        grid = (_pair(size) for size in (reference_shape, np.shape(down), start, step, window))
        return cls(_core.Field.blank(list(grid), georeference or Georeference())).with_offsets(down, across)

    def with_offsets(self, down: ArrayLike, across: ArrayLike) -> Field:
        """Make a field on this grid with other offsets.

        Windows whose offset changes lose their peak, SNR and covariance, and those set to NaN become masked.
        Velocities and strain are left out. `origin_shift` and `surface` stay, and apply to the new offsets.
        """
        return Field(
            self._data.with_offsets(
                _arrays.packed(_arrays.to_host(down), "float32"),
                _arrays.packed(_arrays.to_host(across), "float32"),
            )
        )

    @cached_property
    def _header(self) -> Any:
        return json.loads(self._data.describe())

    @cached_property
    def _bands(self) -> dict[str, _xarray.Variable]:
        bands = {}
        for name, unit, meaning, values in self._data.bands():
            kind = {"status": np.uint8, "filled": np.bool_, "coherent": np.bool_}.get(name, np.float32)
            bands[name] = _xarray.Variable(values.astype(kind, copy=False), unit, meaning)
            bands[name].values.flags.writeable = False
        return bands

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Give the band of this name."""
        return self._bands[name].values

    @property
    def bands(self) -> list[str]:
        """The bands' names, in the file's order."""
        return list(self._bands)

    @property
    def measured(self) -> NDArray[np.bool_]:
        """Whether each window was measured."""
        return np.asarray(self.status == Status.MEASURED)

    @property
    def shape(self) -> tuple[int, int]:
        """Windows down and across."""
        return _pair(self._header["shape"])

    @property
    def window(self) -> tuple[int, int]:
        """In pixels; the smallest, if several sizes were merged."""
        return _pair(self._header["window"])

    @property
    def step(self) -> tuple[int, int]:
        """Pixels between windows."""
        return _pair(self._header["step"])

    @property
    def reference_shape(self) -> tuple[int, int]:
        """The reference's size in pixels."""
        return _pair(self._header["reference_shape"])

    @property
    def origin_shift(self) -> tuple[float, float]:
        """What the offsets leave out: the difference of the maps' origins, and any shift of stable ground."""
        down, across = self._header["origin_shift"]
        return down, across

    @property
    def surface(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """What stable ground took out of `down` and `across` besides a shift, in pixels; zero if nothing."""
        if "surface_down" in self._bands:
            return self["surface_down"], self["surface_across"]
        return np.zeros(self.shape, np.float32), np.zeros(self.shape, np.float32)

    def _centres(self, axis: int) -> NDArray[np.float64]:
        first = float(self._header["start"][axis] + (self.window[axis] - 1) / 2)
        return first + self.step[axis] * np.arange(self.shape[axis], dtype=np.float64)

    @property
    def rows(self) -> NDArray[np.float64]:
        """The reference's row on which each row of windows is centred."""
        return self._centres(0)

    @property
    def cols(self) -> NDArray[np.float64]:
        """Likewise for columns."""
        return self._centres(1)

    @property
    def georeference(self) -> Georeference:
        """Where the cells lie, each centred on its window."""
        return georeference_of(self._data.place())

    @property
    def settings(self) -> dict[str, str]:
        """The inputs and options that made it, as the command line spells them."""
        return dict(self._header["settings"])

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the GeoTIFF that the command would."""
        self._data.save(os.fsencode(path), overwrite)

    def to_xarray(self) -> xarray.Dataset:
        """Give a Dataset of the bands, with `row` and `col`, and with `x` and `y` if it is on a map."""
        attributes = {"origin_shift": self.origin_shift, **dict(self._header["notes"]), **self.settings}
        return _xarray.field(self._bands, [self.rows, self.cols], self.georeference, attributes)

    def _draw(self, figure: Figure) -> None:
        (down, across), rows, cols = self.step, self.rows, self.cols
        extent = (cols[0] - across / 2, cols[-1] + across / 2, rows[-1] + down / 2, rows[0] - down / 2)
        bands = {name: self[name] for name in self.bands}
        _plots.draw_field(figure, bands, extent, [status.name.lower() for status in Status])

    def _as_input(self) -> _core.Field:
        return self._data

    def __repr__(self) -> str:
        return (
            f"<subpix.Field of {self.shape[0]}x{self.shape[1]} windows, {self.measured.mean():.1%} measured>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # As its file, which later versions are bound to open.
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "field.tif"))
            return _unpickle, (path.read_bytes(), self.summary)


def _unpickle(file: bytes, summary: dict[str, Any]) -> Field:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "field.tif")).write_bytes(file)
        return Field(_core.Field.read(os.fsencode(path)), summary)


def read_field(path: FilePath) -> Field:
    """Read a field that `offsets` or the command wrote."""
    return Field(_core.Field.read(os.fsencode(path)))
