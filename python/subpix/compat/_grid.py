"""A caller's grid of windows, which unlike subpix's own may overhang the image."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Axis(NamedTuple):
    """The grid down or across, in pixels. Window i begins at start + i * step."""

    start: int
    step: int
    windows: int
    window: int
    search: int

    @property
    def corners(self) -> NDArray[np.int64]:
        return self.start + self.step * np.arange(self.windows, dtype=np.int64)

    def within(self, length: int) -> slice:
        """The windows that lie wholly in an image of this length."""
        first, end = np.searchsorted(self.corners, [0, length - self.window + 1]).tolist()
        return slice(first, max(first, end))

    def part(self, windows: slice) -> "Axis":
        return self._replace(
            start=self.start + self.step * windows.start, windows=windows.stop - windows.start
        )


Grid = tuple[Axis, Axis]
