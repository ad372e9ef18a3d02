"""Simulates a road for two cameras, and a still life for nine, and measures the second.

The road is written as a folder that compare_disparity.py takes. The still life is scored as the HCI light
fields are: by the share of pixels that are off by over 0.07 px, leaving out 15 at each edge.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from compare import run
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[Any]
Field = Callable[[Array, Array], Array]  # Its arguments are rows and columns, as seen from (0, 0).
RAYS = 3  # A pixel is the mean of this many rays on each axis.


@dataclass
class Surface:
    disparity: Field
    covers: Field
    paint: Field


def texture(rng: np.random.Generator, grey: float, contrast: float) -> Field:
    """Has equal power in each octave, as photographs do."""
    side = 512
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side)))
    noise = np.fft.ifft2(np.fft.fft2(rng.standard_normal((side, side))) / (frequency + 0.02)).real
    values = (grey + contrast * noise / noise.std()).astype(np.float32)
    return lambda y, x: ndimage.map_coordinates(values, [y, x], order=1, mode="grid-wrap")


def plane(level: float, down: float = 0, across: float = 0) -> Field:
    return lambda y, x: level + down * y + across * x


def box(top: float, bottom: float, left: float, right: float) -> Field:
    return lambda y, x: (y >= top) & (y < bottom) & (x >= left) & (x < right)


def everywhere(y: Array, _x: Array) -> Array:
    return np.ones(y.shape, bool)


def render(
    surfaces: list[Surface], shape: tuple[int, int], down: float, across: float
) -> tuple[Array, Array]:
    """Returns what a camera at this offset sees, and the disparity at each pixel's centre."""
    rows, cols = (np.indices((RAYS * shape[0], RAYS * shape[1]), np.float32) - RAYS // 2) / RAYS
    nearest, image = np.full(rows.shape, -np.inf, np.float32), np.zeros(rows.shape, np.float32)
    for surface in surfaces:
        y, x = rows, cols
        for _ in range(5):
            disparity = surface.disparity(y, x)
            y, x = rows + disparity * down, cols + disparity * across
        seen = surface.covers(y, x) & (disparity > nearest)
        nearest[seen], image[seen] = disparity[seen], surface.paint(y[seen], x[seen])
    pixels = image.reshape(shape[0], RAYS, shape[1], RAYS).mean(axis=(1, 3))
    return pixels, nearest[RAYS // 2 :: RAYS, RAYS // 2 :: RAYS]


def exposed(rng: np.random.Generator, image: Array, gain: float, noise: float) -> Array:
    return np.asarray((gain * image + rng.normal(0, noise, image.shape)).round().clip(0, 255), np.uint8)


def write_road(rng: np.random.Generator, folder: Path) -> None:
    """Has the size and the geometry of KITTI's frames, with a blank sky and cars whose paint is nearly so."""
    shape, horizon, slope = (375, 1242), 172, 0.32
    asphalt, treeline = texture(rng, 90, 9), texture(rng, horizon - 45, 14)

    def ground(y: Array, x: Array) -> Array:
        sideways = (x - 620) / np.maximum(y - horizon, 1)
        return np.where(abs(abs(sideways) - 1.1) < 0.04, 200, asphalt(1.5 * y, x))

    def standing(foot: float, height: float, left: float, width: float, paint: Field) -> Surface:
        return Surface(plane(slope * (foot - horizon)), box(foot - height, foot, left, left + width), paint)

    surfaces = [
        Surface(plane(0.01), everywhere, lambda y, x: 200 + 0.15 * y + 0.005 * x),
        Surface(plane(-slope * horizon, slope), everywhere, ground),
        Surface(plane(3), lambda y, x: y > treeline(0 * y, x / 4), texture(rng, 55, 18)),
        Surface(plane(34, 0, -0.08), box(20, 300, -100, 300), texture(rng, 130, 20)),
    ]
    for foot, left in ((205, 560), (240, 690), (300, 330), (330, 880)):
        size = foot - horizon
        surfaces.append(standing(foot, 0.9 * size, left, 1.3 * size, texture(rng, rng.uniform(40, 200), 4)))
        surfaces.append(standing(foot + 1, 0.25 * size, left, 1.3 * size, texture(rng, 40, 15)))
    for foot, left in ((200, 480), (215, 820), (250, 1130), (280, 250), (230, 650)):
        size = foot - horizon
        surfaces.append(standing(foot, 3.5 * size, left, size / 8, texture(rng, 110, 12)))
    folder.mkdir(parents=True, exist_ok=True)
    for across, name in enumerate(("left", "right")):
        image, truth = render(surfaces, shape, 0, across)
        cv2.imwrite(str(folder / f"{name}.png"), exposed(rng, image, 1 - 0.04 * across, 1.5))
        if across == 0:
            cv2.imwrite(str(folder / "disp_left.pfm"), truth)


def still_life(rng: np.random.Generator) -> list[Surface]:
    """A faint wall, a floor, a lobed dome, a ring and thin bars, at disparities from -3 to 3."""

    def dome(y: Array, x: Array) -> Array:
        bulge = np.exp(-((y - 200) ** 2 + (x - 170) ** 2) / 80**2)
        return np.asarray(0.6 + 1.6 * bulge + 0.1 * np.sin(x / 9) * np.sin(y / 11))

    def lobes(y: Array, x: Array) -> Array:
        return np.asarray(np.hypot(y - 200, x - 170) < 100 + 10 * np.sin(9 * np.arctan2(y - 200, x - 170)))

    return [
        Surface(plane(-3, 0.001, 0.002), everywhere, texture(rng, 150, 8)),
        Surface(plane(-12, 0.035), everywhere, texture(rng, 100, 20)),
        Surface(dome, lobes, texture(rng, 170, 12)),
        Surface(plane(-0.5), lambda y, x: abs(np.hypot(y - 90, x - 290) - 50) < 10, texture(rng, 70, 20)),
        Surface(
            plane(2.8), lambda y, x: ((x + 0.2 * y) % 30 < 5) & (x > 270) & (y > 170), texture(rng, 60, 15)
        ),
    ]


def measure_still_life(rng: np.random.Generator, command: Path, folder: Path, spacing: int) -> Array:
    """Returns the errors of 3x3 cameras that are `spacing` baselines apart."""
    folder.mkdir(parents=True, exist_ok=True)
    surfaces = still_life(rng)
    offsets = [(spacing * down, spacing * across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    views = [render(surfaces, (384, 384), *offset) for offset in offsets]
    names = [folder / f"{k}.png" for k in range(len(views))]
    for name, (image, _) in zip(names, views, strict=True):
        cv2.imwrite(str(name), exposed(rng, image, rng.uniform(0.98, 1.02), 1))
    rig, out = folder / "rig.json", folder / "map.tif"
    rig.write_text(json.dumps({"cameras": [{"offset": {"down": y, "across": x}} for y, x in offsets]}))
    run(
        command,
        "disparity",
        *names,
        f"--rig={rig}",
        "--step=1",
        "--fill",
        "--overwrite",
        "--quiet",
        "-o",
        out,
    )
    return np.asarray(abs(tifffile.imread(out)[0] - views[len(views) // 2][1])[15:-15, 15:-15])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the scenes are written here")
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    write_road(rng, args.folder / "road")
    print("| Spacing | Off by over 0.07 px, % | Median error, px |\n|---|---|---|")
    for spacing in (1, 4):
        errors = measure_still_life(rng, args.subpix, args.folder / f"nine-{spacing}", spacing)
        print(f"| {spacing} | {100 * np.mean(errors > 0.07):.1f} | {np.median(errors):.4f} |")


if __name__ == "__main__":
    main()
