"""What arguments may be."""

import datetime
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._call import FilePath, Result


class Array(Protocol):
    """NumPy's, CuPy's, PyTorch's or xarray's, or any other that NumPy can view."""

    @property
    def shape(self) -> Sequence[int]: ...


ImageLike: TypeAlias = FilePath | Array | Result
#: One number for both axes, or (rows, columns).
Size: TypeAlias = int | tuple[int, int] | str
Numbers: TypeAlias = Sequence[float] | np.ndarray[Any, Any] | str
Date: TypeAlias = str | datetime.date | np.datetime64
Duration: TypeAlias = str | datetime.timedelta | np.timedelta64
