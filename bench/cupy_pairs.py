"""Prints how many pairs a second CuPy's whole-tile phase correlation does, with the tiles on the GPU.

A pair is two float32 tiles of 1040 x 1392 pixels. Both are transformed, and the highest peak is found. The
figure is that of the best batch size.
"""

from __future__ import annotations

import argparse
import statistics
import time
from typing import Any

import cupy as cp

TILE = (1040, 1392)
SHIFT = (7, 1253)  # Pixels, with wrap-around.
BATCHES = [1, 2, 4, 8, 16, 32, 64]
PAIRS = 1024  # In one timing.

# One kernel, where array expressions would make five passes over the spectra.
cross_power = cp.ElementwiseKernel(
    "complex64 a, complex64 b",
    "complex64 unit",
    "const complex<float> c = a * conj(b); unit = c / fmaxf(abs(c), 1e-20f);",
    "cross_power",
)


def peaks(first: Any, second: Any) -> Any:
    """For each pair of the batch, the flat index of the peak."""
    surface = cp.fft.irfft2(cross_power(cp.fft.rfft2(first), cp.fft.rfft2(second)), s=TILE)
    # In two steps, since CuPy gives each result of a reduction only one block of threads.
    rows = surface.max(axis=2).argmax(axis=1)
    return rows * TILE[1] + surface[cp.arange(len(surface)), rows].argmax(axis=1)


def pairs_a_second(batch: int, repeats: int) -> float:
    second = cp.random.default_rng(1).standard_normal((batch, *TILE), dtype=cp.float32)
    first = cp.roll(second, SHIFT, axis=(1, 2))
    # This also compiles the kernels and makes the plans.
    if not bool((peaks(first, second) == SHIFT[0] * TILE[1] + SHIFT[1]).all()):
        raise RuntimeError(f"batch {batch}: the peak is not at the known shift")

    seconds = []
    for _ in range(repeats):
        cp.cuda.Device().synchronize()
        start = time.perf_counter()
        for _ in range(PAIRS // batch):
            peaks(first, second)
        cp.cuda.Device().synchronize()
        seconds.append(time.perf_counter() - start)
    return PAIRS / statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    rate, batch = max((pairs_a_second(batch, args.repeats), batch) for batch in BATCHES)
    print(f"{rate:.0f} pairs a second, CuPy {cp.__version__}, batch {batch}")


if __name__ == "__main__":
    main()
