"""Stands in for ISCE3's `cuda.matchtemplate.PyCuAmpcor` and `matchtemplate.PyCPUAmpcor`."""

from types import SimpleNamespace

from ._ampcor import Ampcor
from ._attributes import FileName, Integer

__all__ = ["PyCPUAmpcor", "PyCuAmpcor", "cuda", "matchtemplate"]


class PyCuAmpcor(Ampcor):
    """Dense offsets between the first bands of two rasters that GDAL opens, on a GPU if there is one."""

    __slots__ = ()

    corrImageName = FileName("")
    derampAxis = Integer(2)  # No effect.

    def _outputs(self) -> list[tuple[str, list[str]]]:
        return [*super()._outputs(), (self.corrImageName, ["peak"])]


class PyCPUAmpcor(PyCuAmpcor):
    """The same, always on the CPU."""

    __slots__ = ()

    def _device(self) -> str:
        return "cpu"


# For callers that spell out the whole path after `import isce3`.
matchtemplate = SimpleNamespace(PyCPUAmpcor=PyCPUAmpcor)
cuda = SimpleNamespace(matchtemplate=SimpleNamespace(PyCuAmpcor=PyCuAmpcor))
