"""Pairs of 8-bit images under a known motion, for compare_precision.py."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

# A motion takes places in the reference, and gives their offsets. Both have the axes down and across first.
Motion = Callable[[np.ndarray], np.ndarray]
Rng = np.random.Generator

SIDE = 512
STAR_SHAPE = (129, 2000)
STAR_AMPLITUDE = 0.5


@dataclass(frozen=True)
class Scene:
    reference: np.ndarray
    secondary: np.ndarray
    motion: Motion
    window: int = 33
    step: int = 16
    # This says which places count, if not all that lie well inside both images do.
    judged: Callable[[np.ndarray], np.ndarray] | None = None


def steady(down: float, across: float) -> Motion:
    return lambda places: np.stack([np.full(places.shape[1:], down), np.full(places.shape[1:], across)])


def counts(image: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(np.rint(image), 0, 255), np.uint8)


def textured(rng: Rng, motion: Motion, side: int = SIDE) -> tuple[np.ndarray, np.ndarray]:
    """Smooth random texture, with noise of 3% of its contrast."""
    ground = ndimage.gaussian_filter(rng.normal(size=(2 * side, 2 * side)), 1.2, mode="wrap")
    places = np.indices((side, side)).astype(float)
    moved = ndimage.map_coordinates(ground, places + motion(places), order=5, mode="grid-wrap")
    first, second = (
        counts(128 + 32 * (image / ground.std() + rng.normal(0, 0.03, image.shape)))
        for image in (moved, ground[:side, :side])
    )
    return first, second


def linear(rng: Rng, matrix: list[list[float]], side: int = SIDE) -> Scene:
    def motion(places: np.ndarray) -> np.ndarray:
        return np.tensordot(np.array(matrix) - np.eye(2), places - side / 2, 1)

    return Scene(*textured(rng, motion, side), motion)


def waves(rng: Rng, side: int = SIDE) -> Scene:
    """The waves are three and four windows long."""

    def motion(places: np.ndarray) -> np.ndarray:
        rows, cols = 2 * np.pi * places
        return np.stack([0.5 * np.cos(rows / 100), np.sin((0.6 * rows + 0.8 * cols) / 132)])

    return Scene(*textured(rng, motion, side), motion)


def fault(rng: Rng) -> Scene:
    """Two sides slip 3 px past each other. Only places from 2 to 8 px from the fault count."""
    cos, sin = np.cos(0.4), np.sin(0.4)

    def distance(places: np.ndarray) -> np.ndarray:
        return np.tensordot([cos, sin], places - SIDE / 2, 1)

    def motion(places: np.ndarray) -> np.ndarray:
        return np.asarray(np.multiply.outer([-1.5 * sin, 1.5 * cos], np.sign(distance(places))))

    return Scene(
        *textured(rng, motion), motion, step=8, judged=lambda places: abs(abs(distance(places)) - 5) <= 3
    )


def star_wavelength(cols: np.ndarray) -> np.ndarray:
    return np.asarray(10 + 140 * cols / STAR_SHAPE[1])


def star(rng: Rng) -> tuple[Scene, Scene]:
    """A pair under a wave whose length grows across the image, and a pair at rest.

    They follow the description of Star 5 in Reu et al. 2022, Experimental Mechanics 62, 639: fine black
    dots, and a camera whose noise grows with the light. The wave has a crest along the middle row.
    """
    fine = 4  # A pixel is the mean of this many samples on each axis.
    size = (fine * STAR_SHAPE[0], fine * STAR_SHAPE[1])
    dots = ndimage.distance_transform_edt(rng.random(size) > 0.014) > fine
    ground = ndimage.gaussian_filter(30 + 190.0 * dots, 0.4 * fine)

    def motion(places: np.ndarray) -> np.ndarray:
        phase = 2 * np.pi * (places[0] - STAR_SHAPE[0] // 2) / star_wavelength(places[1])
        return np.stack([STAR_AMPLITUDE * np.cos(phase), 0 * phase])

    def seen(samples: np.ndarray) -> np.ndarray:
        light = samples.reshape(STAR_SHAPE[0], fine, STAR_SHAPE[1], fine).mean(axis=(1, 3))
        return counts(rng.normal(light, np.sqrt(0.0342 * light + 0.2679)))

    samples = np.indices(size).astype(float)
    moved = ndimage.map_coordinates(
        ground, samples + fine * motion((samples + 0.5) / fine - 0.5), mode="mirror"
    )
    return (
        Scene(seen(moved), seen(ground), motion, 25, 4),
        Scene(seen(ground), seen(ground), steady(0, 0), 25, 4),
    )


def turbulence(rng: Rng) -> Scene:
    """One particle of 2.5 px to 10 pixels, in a flow with Kolmogorov's spectrum down to eddies of 30 px."""
    side = SIDE // 2
    down, across = np.meshgrid(*2 * [np.fft.fftfreq(side)], indexing="ij")
    frequency = np.maximum(np.hypot(down, across), 2 / side)
    stream = (
        np.fft.fft2(rng.normal(size=down.shape)) * frequency ** (-7 / 3) * np.exp(-((30 * frequency) ** 2))
    )
    flow = np.fft.ifft2(1j * np.stack([across, -down]) * stream).real
    flow /= flow.std()

    def motion(places: np.ndarray) -> np.ndarray:
        return np.stack([ndimage.map_coordinates(axis, places, mode="grid-wrap") for axis in flow])

    places = rng.uniform(0, side, (2, side * side // 10))
    brightness = rng.uniform(120, 200, places.shape[1])

    def seen(at: np.ndarray) -> np.ndarray:
        rows, cols = np.exp(-8 * (np.arange(side) - at[..., None] % side) ** 2 / 2.5**2)
        return counts(5 + (brightness * rows.T) @ cols + rng.normal(0, 1.5, (side, side)))

    return Scene(seen(places), seen(places + motion(places)), motion, 13, 4)
