"""Stand-ins for PyCuAmpcor.

`isce2`, `isce3` and `pycuampcor` each hold that variant's class. The two here are ISCE3's. `switch` makes
ISCE's own applications use them.
"""

from . import isce2, isce3, pycuampcor
from ._switch import switch
from .isce3 import PyCPUAmpcor, PyCuAmpcor

__all__ = ["PyCPUAmpcor", "PyCuAmpcor", "isce2", "isce3", "pycuampcor", "switch"]
