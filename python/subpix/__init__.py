"""Measure how images are displaced from each other, to a hundredth of a pixel, and undo it.

Pairs are (down, across), which is (row, column). Options have the names and defaults of the command's flags.
`subpix.compat` stands in for PyCuAmpcor, and `subpix.cluster` runs jobs on Dask.
"""

from typing import Any

from . import _core, lapped
from ._blocks import Peak, PhaseCorrelation, Reading, oversample, phase_correlation, sample
from ._call import Workflow as _Workflow
from ._cameras import Disparity, correct, disparity
from ._errors import Error, InputError, NoAlignment, OptionError, ResultWarning
from ._field import Field, Status, read_field
from ._image import Image, read_image
from ._labels import Band, Georeference, MetadataItem
from ._offsets import Coregistered, OffsetsPlan, coregister, offsets, resample, unmerged_offsets
from ._simulate import SimulatedPair, compare, simulate, simulate_scan
from ._stitched import Stitched, stitch

__version__: str = _core.version

__all__ = [
    "Band",
    "Coregistered",
    "Disparity",
    "Error",
    "Field",
    "Georeference",
    "Image",
    "InputError",
    "MetadataItem",
    "NoAlignment",
    "OffsetsPlan",
    "OptionError",
    "Peak",
    "PhaseCorrelation",
    "Reading",
    "ResultWarning",
    "SimulatedPair",
    "Status",
    "Stitched",
    "compare",
    "coregister",
    "correct",
    "devices",
    "disparity",
    "lapped",
    "offsets",
    "oversample",
    "phase_correlation",
    "read_field",
    "read_image",
    "resample",
    "sample",
    "simulate",
    "simulate_scan",
    "stitch",
    "unmerged_offsets",
]


def devices() -> dict[str, Any]:
    """Describe the CPU under ``"cpu"``, and list the GPUs under ``"gpus"``."""
    return _Workflow("devices").run()
