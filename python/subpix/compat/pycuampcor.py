"""Stands in for the standalone `pycuampcor`, version 2."""

from typing import Any

from .. import devices
from .._errors import OptionError
from ._ampcor import Ampcor
from ._attributes import FileName, Integer
from ._measure import Pair

__all__ = ["PyCuAmpcor"]

_SAMPLE_TYPES = {1: "float32", 2: "complex64"}


def _gpu(device: int) -> Any:
    """Its description, or None on a machine with no GPU."""
    gpus = {gpu["device"]: gpu for gpu in devices()["gpus"]}
    if gpus and f"cuda:{device}" not in gpus:
        raise OptionError(f"device: {device} is not one of {', '.join(gpus)}")
    return gpus.get(f"cuda:{device}")


class PyCuAmpcor(Ampcor):
    """Dense offsets between two files with no header."""

    __slots__ = ()

    referenceImageDataType = Integer(2)
    secondaryImageDataType = Integer(2)
    offsetImageName = FileName("DenseOffset.bip")
    grossOffsetImageName = FileName("GrossOffset.bip")
    snrImageName = FileName("snr.bip")
    covImageName = FileName("cov.bip")
    peakValueImageName = FileName("peakValue.bip")

    # No effect.
    derampMethod = Integer(0)
    workflow = Integer(0)

    def checkPixelInImageRange(self) -> None:
        """Do nothing: this variant lets the grid overhang the images."""

    def isDoublePrecision(self) -> bool:
        """Whether the files hold float64, which they never do."""
        return False

    @staticmethod
    def device_list() -> None:
        """Print the GPUs."""
        print("\n".join(f"{gpu['device']}: {gpu['name']}" for gpu in devices()["gpus"]) or "no GPU")

    @staticmethod
    def device_init(device: int = 0) -> int:
        """Check the number of a GPU, and return it for `deviceID`."""
        _gpu(device)
        return device

    @staticmethod
    def get_sm_count(device: int = 0) -> int:
        """Count the GPU's multiprocessors, or with no GPU the CPU's threads. Callers size batches by it."""
        gpu = _gpu(device)
        return int(gpu["multiprocessors"] if gpu else devices()["cpu"]["threads"])

    def _pair(self) -> Pair:
        reading: dict[str, object] = {}
        for image in ("reference", "secondary"):
            height, width, code = (
                getattr(self, f"{image}Image{part}") for part in ("Height", "Width", "DataType")
            )
            if code not in _SAMPLE_TYPES:
                raise OptionError(f"{image}ImageDataType: {code} is not 1 (float32) or 2 (complex64)")
            reading |= {f"{image}_shape": (height, width), f"{image}_dtype": _SAMPLE_TYPES[code]}
        return Pair(self.referenceImageName, self.secondaryImageName, reading)

    def _outputs(self) -> list[tuple[str, list[str]]]:
        return [*super()._outputs(), (self.peakValueImageName, ["peak"])]
