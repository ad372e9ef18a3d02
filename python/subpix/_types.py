"""What arguments may be."""

import datetime
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from . import _core


class Result(Protocol):
    """An image or a field that a job gave, and that another job can take."""

    def _as_input(self) -> "_core.Array | _core.Field | Path": ...


class Array(Protocol):
    """NumPy's, CuPy's, PyTorch's or xarray's, or any other that NumPy can view."""

    @property
    def shape(self) -> Sequence[int]: ...


FilePath: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = bool | Callable[[float], object]
ImageLike: TypeAlias = FilePath | Array | Result
#: One number for both axes, or (rows, columns).
Size: TypeAlias = int | tuple[int, int] | str
Numbers: TypeAlias = Sequence[float] | np.ndarray[Any, Any] | str
Date: TypeAlias = str | datetime.date | np.datetime64
Duration: TypeAlias = str | datetime.timedelta | np.timedelta64
