"""Stands in for ISCE2's `contrib.PyCuAmpcor`."""

from typing import ClassVar

from ._ampcor import Ampcor

__all__ = ["PyCuAmpcor"]


class PyCuAmpcor(Ampcor):
    """Dense offsets between the first bands of two rasters that GDAL opens."""

    __slots__ = ()

    # ISCE2 gives this name to a module and to the class in it, and callers import either.
    PyCuAmpcor: ClassVar[type[Ampcor]]


PyCuAmpcor.PyCuAmpcor = PyCuAmpcor
