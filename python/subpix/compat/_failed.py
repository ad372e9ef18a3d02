"""Offsets for windows that failed, since Ampcor's callers expect one in every window."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, slice]


def nearest(values: NDArray[Any], known: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Give each window the values of the nearest known one, and the steps down and across that lead there.

    `values` has the shape (bands, rows, columns). If no window is known, all get zero.
    """
    filled = np.where(known, values, 0)
    steps = np.where(known, 0, np.iinfo(np.int32).max)
    # A sweep each way along each axis carries every value to all the windows that it is nearest to.
    for axis in (0, 1):
        for way in (1, -1):
            lines, distances = np.moveaxis(filled, axis + 1, 0)[::way], np.moveaxis(steps, axis, 0)[::way]
            for k in range(1, len(lines)):
                np.copyto(lines[k], lines[k - 1], where=distances[k - 1] + 1 < distances[k])
                np.minimum(distances[k], distances[k - 1] + 1, out=distances[k])
    return filled, steps


def boxes_around(wanted: NDArray[np.bool_]) -> Iterator[Box]:
    """Cover the wanted windows with boxes that hold few others. Each box is a run, so they are few too."""
    smallest = max(wanted.size // 64, 1024)  # Windows.
    boxes = [(slice(0, wanted.shape[0]), slice(0, wanted.shape[1]))]
    while boxes:
        rows, cols = boxes.pop()
        down, across = (np.flatnonzero(wanted[rows, cols].any(axis)) for axis in (1, 0))
        if down.size == 0:
            continue
        top, bottom = rows.start + int(down[0]), rows.start + int(down[-1]) + 1
        left, right = cols.start + int(across[0]), cols.start + int(across[-1]) + 1
        rows, cols = slice(top, bottom), slice(left, right)
        if wanted[rows, cols].size <= smallest or wanted[rows, cols].mean() >= 0.5:
            yield rows, cols
        elif bottom - top > right - left:
            middle = (top + bottom) // 2
            boxes += [(slice(top, middle), cols), (slice(middle, bottom), cols)]
        else:
            middle = (left + right) // 2
            boxes += [(rows, slice(left, middle)), (rows, slice(middle, right))]
