"""Images in memory or in files, with their labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from . import _arrays, _core, _plots, _xarray
from ._call import Workflow
from ._contents import Contents, contents_of
from ._errors import InputError
from ._keyword_types import ReadImageOptions
from ._labels import Band, Georeference, MetadataItem
from ._options import documented
from ._types import FilePath, Progress

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure
    from numpy.typing import DTypeLike, NDArray


def _version_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _read(path: FilePath, progress: Progress, options: ReadImageOptions) -> Contents:
    call = Workflow("copy").set_up(None, options, image=path)
    call.run(progress)
    contents = call.images["<output>"]
    if contents.planes.dtype != _arrays.COMPLEX_INT16:
        return contents
    return contents._replace(planes=contents.planes.view(np.int16).astype(np.float32).view(np.complex64))


class Image(_plots.Plottable):
    """An array with a no-data value, band labels and a place on the map. Any job takes one as an input.

    Parameters
    ----------
    data
        (rows, columns), (bands, rows, columns), or (rows, columns, 3 or 4) for colour. It is not copied.
    bands
        A label for each.
    no_data
        Marks missing samples, as NaN always does.
    georeference
        Where it lies.
    metadata
        What describes the whole picture, such as its sensor and date.

    Attributes
    ----------
    summary
        From the job that made it: what the command prints with ``--json``.
    path
        The file that the job wrote, if any. It is read when `data` is first used.
    """

    path: Path | None = None
    _written: tuple[int, int]
    _cell = 1  # Input pixels to each of its own.

    def __init__(
        self,
        data: Any,
        *,
        bands: Sequence[Band] | None = None,
        no_data: float | None = None,
        georeference: Georeference | None = None,
        metadata: Sequence[MetadataItem] = (),
    ) -> None:
        own = contents_of(data, "data")
        if bands is not None and len(bands) != len(own.bands):
            raise InputError(f"bands: there are {len(bands)} labels for {len(own.bands)} bands")
        no_data = own.no_data if no_data is None else no_data
        self._contents = Contents(
            own.planes,
            bands or own.bands,
            no_data,
            georeference or own.georeference,
            metadata or own.metadata,
        )
        self.summary: dict[str, Any] = {}

    @classmethod
    def _from(cls, call: Workflow, keyword: str = "output") -> Self:
        image = cls.__new__(cls)
        image.summary = call.summary
        image.path = call.paths.get(keyword)
        if image.path is None:
            image._contents = call.images[f"<{keyword}>"]
        else:
            image._written = _version_of(image.path)
        return image

    def _file(self) -> Path:
        assert self.path is not None
        if _version_of(self.path) != self._written:
            raise InputError(f"{self.path}: has been replaced since this result was written to it")
        return self.path

    @cached_property
    def _contents(self) -> Contents:
        return _read(self._file(), False, {})

    @property
    def data(self) -> Any:
        """The samples: (rows, columns), (bands, rows, columns), or (rows, columns, 3) for colour."""
        planes = self._contents.planes
        if len(planes) == 1:
            return planes[0]
        return _arrays.move_axis(planes, 0, 2) if self._contents.is_colour else planes

    @property
    def bands(self) -> Sequence[Band]:
        """A label for each band."""
        return self._contents.bands

    @property
    def no_data(self) -> float | None:
        """The value that marks missing samples, besides NaN."""
        return self._contents.no_data

    @property
    def georeference(self) -> Georeference:
        """Where the image lies on the map."""
        return self._contents.georeference

    @property
    def metadata(self) -> Sequence[MetadataItem]:
        """What describes the whole picture. Each band's label has its own too."""
        return self._contents.metadata

    def __getitem__(self, name: str) -> Any:
        """Give the band of this name."""
        return {band.name: plane for band, plane in zip(self.bands, self._contents.planes, strict=True)}[name]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return (np.array if copy else np.asarray)(_arrays.to_host(self.data), dtype)

    def __repr__(self) -> str:
        if self.path is not None:
            return f"<subpix.{type(self).__name__} in {self.path}>"
        return f"<subpix.{type(self).__name__} of {tuple(self.data.shape)} {_arrays.dtype_name(self.data)}>"

    def _as_input(self) -> _core.Array | Path:
        if "_contents" not in vars(self) and self.path is not None:
            return self._file()
        return _arrays.lend(*self._contents)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the file that the command would: GeoTIFF for a .tif, and otherwise ENVI.

        It does not record the job and its inputs, as a file that the job itself writes does.
        """
        Workflow("copy").set_up(path, {"overwrite": overwrite}, image=self).run()

    def _centres(self) -> list[NDArray[np.float64]]:
        return [(np.arange(count) + 0.5) * self._cell - 0.5 for count in self._contents.planes.shape[1:]]

    def to_xarray(self) -> xarray.DataArray:
        """Give a DataArray on the host, with `row` and `col`, and with `x` and `y` if it is on a map."""
        planes = _arrays.to_host(self._contents.planes)
        return _xarray.image(planes, self.bands, self.no_data, self._centres(), self.georeference)

    def _draw(self, figure: Figure) -> None:
        _plots.draw_image(figure, self._contents.planes, self.bands, self.no_data, self._cell)


@documented(ReadImageOptions)
def read_image(path: FilePath, *, progress: Progress = False, **options: Unpack[ReadImageOptions]) -> Image:
    """Read every band of anything that GDAL opens, or of a file with no header.

    Jobs take paths too, and then hold only a block at a time.
    """
    image = Image.__new__(Image)
    image._contents, image.summary = _read(path, progress, options), {}
    return image
