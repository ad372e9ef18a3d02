"""Runs a peer's resampler on arrays in memory, in the peer's own Python, and prints its rates as JSON."""

from __future__ import annotations

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray


def scene(side: int) -> tuple[NDArray[np.complex64], NDArray[np.float64], NDArray[np.float64]]:
    """Noise, and the source row and column of each pixel under resample_bench.cpp's field."""
    image = np.random.default_rng(1).standard_normal((side, 2 * side), np.float32).view(np.complex64)
    rows, cols = np.indices((side, side), np.float64)
    down = 3.3 + 2 * np.sin(rows / 900 + cols / 700)
    across = -2.6 + 2 * np.sin(rows / 800 + cols / 500)
    return image, rows + down, cols + across


def rate(pixels: int, repeats: int, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return pixels / statistics.median(seconds)


def isce3_rates() -> dict[str, float]:
    isce3 = importlib.import_module("isce3")
    resample = importlib.import_module("isce3.ext.isce3.image.v2")._resample_to_coords
    side, line_rate = 4096, 1650.0
    image, rows, cols = scene(side)
    out = np.empty_like(image)
    epoch = isce3.core.DateTime(2020, 1, 1)
    grid = isce3.product.RadarGridParameters(0.0, 0.24, line_rate, 8e5, 5.0, "right", side, side, epoch)
    ranges, times = np.linspace(7e5, 9e5, 8), np.linspace(-1.0, 4.0, 8)
    table = isce3.core.LUT2d(ranges, times, np.full((8, 8), 0.3 * line_rate))

    def timed(doppler: object) -> float:
        return rate(image.size, 3, lambda: resample(out, image, cols, rows, grid, doppler))

    return {"ISCE3, baseband": timed(isce3.core.LUT2d()), "ISCE3, Doppler table": timed(table)}


def torch_rates() -> dict[str, float]:
    torch = importlib.import_module("torch")
    side = 8192
    image, rows, cols = scene(side)
    planes = torch.from_numpy(np.stack([image.real, image.imag]))[None].cuda()
    grid = torch.from_numpy(np.stack([cols, rows], axis=-1) * 2 / (side - 1) - 1)[None].float().cuda()

    def timed(mode: str) -> float:
        def work() -> None:
            torch.nn.functional.grid_sample(planes, grid, mode=mode, align_corners=True)
            torch.cuda.synchronize()

        return rate(image.size, 21, work)

    return {f"PyTorch grid_sample, {mode}": timed(mode) for mode in ("bicubic", "bilinear")}


def main() -> None:
    peers = {"isce3": isce3_rates, "torch": torch_rates}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    print(json.dumps(peers[parser.parse_args().peer]()))


if __name__ == "__main__":
    main()
