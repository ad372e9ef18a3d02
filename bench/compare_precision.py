"""Measures known motions with subpix, pyvale and OpenCV's DIS, each on one thread, and prints Markdown.

Run it with a Python that has pyvale and opencv-python-headless. subpix is given only the window and the step.
Each peer is run in several modes, and a row shows its best.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import deforming_scenes as scenes
import numpy as np
import tifffile
from compare import run
from deforming_scenes import Scene
from field_file import Offsets, read_offsets
from scipy import ndimage

# A mode gives its offsets, and the seconds that they took.
Mode = Callable[[Scene], tuple[Offsets, float]]


def with_subpix(subpix: Path, scene: Scene) -> tuple[Offsets, float]:
    with tempfile.TemporaryDirectory() as folder:
        first, second, field = (Path(folder) / name for name in ("a.tif", "b.tif", "field.tif"))
        tifffile.imwrite(first, scene.reference)
        tifffile.imwrite(second, scene.secondary)
        flags = [
            "--window",
            scene.window,
            "--step",
            scene.step,
            "--threads=1",
            "--device=cpu",
            "--json",
            "--quiet",
        ]
        summary = json.loads(run(subpix, "offsets", first, second, "-o", field, *flags))
        return read_offsets(field), summary["seconds"]


def with_pyvale(scene: Scene, **options: Any) -> tuple[Offsets, float]:
    seed = [side // 2 // scene.step * scene.step for side in reversed(scene.reference.shape)]
    # Importing pyvale writes a log into the current folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        from pyvale import dic

        start = time.perf_counter()
        try:
            dic.calculate_2d(
                scene.reference,
                scene.secondary,
                np.ones(scene.reference.shape, bool),
                seed,
                subset_size=scene.window,
                subset_step=scene.step,
                threshold=0.6,  # Its default of 0.9 turns down the noisy sample.
                max_displacement=16,
                num_threads=1,
                output_basepath=folder,
                output_binary=True,
                print_level=0,
                **options,
            )
        except RuntimeError:  # It could not match its seed.
            centres = np.indices(scene.reference.shape)[:, :: scene.step, :: scene.step].astype(float)
            return Offsets(centres, np.nan * centres), np.nan
        seconds = time.perf_counter() - start
        found = dic.import_2d(Path(folder) / "*.dic2d", delimiter=",", binary=True, print_level=0)
    offsets = np.where(found.converged[0], [found.v_px[0], found.u_px[0]], np.nan)
    return Offsets(np.stack([found.ss_y, found.ss_x]).astype(float), offsets), seconds


def with_dis(scene: Scene, patch: int) -> tuple[Offsets, float]:
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(0)
    dis.setPatchSize(patch)
    start = time.perf_counter()
    flow = dis.calc(scene.reference, scene.secondary, np.empty(0))
    seconds = time.perf_counter() - start
    grid = np.s_[:, :: scene.step, :: scene.step]
    return Offsets(
        np.indices(flow.shape[:2]).astype(float)[grid], np.moveaxis(flow, -1, 0)[::-1][grid]
    ), seconds


@dataclass(frozen=True)
class Score:
    error: float
    measured: float
    honesty: float | None
    milliseconds: float

    def rank(self) -> tuple[bool, float]:
        """A mode that leaves out over a tenth of the places has left out the hard ones."""
        return self.measured < 0.9, np.nan_to_num(self.error, nan=np.inf)

    def __str__(self) -> str:
        if self.measured == 0:
            return "nothing"
        return f"{self.error:#.2g}" + (f" ({self.measured:.0%})" if self.measured < 0.995 else "")


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else np.nan


def counted(scene: Scene, found: Offsets) -> np.ndarray:
    """The places that count: their windows lie well inside both images."""
    margin = scene.window + 3
    ends = np.array(scene.reference.shape)[:, None, None] - margin
    both = np.stack([found.centres, found.centres + scene.motion(found.centres)])
    inside = ((both >= margin) & (both < ends)).all(axis=(0, 1))
    return np.asarray(inside & scene.judged(found.centres) if scene.judged else inside)


def score(scene: Scene, mode: Mode, bias: bool = False) -> Score:
    found, seconds = mode(scene)
    wanted = counted(scene, found)
    measured = wanted & np.isfinite(found.offsets[0])
    errors = (found.offsets - scene.motion(found.centres))[:, measured]
    return Score(
        abs(errors.mean(axis=1)).max() if bias and errors.size else rms(errors),
        measured.sum() / wanted.sum(),
        None if found.sigmas is None else rms(errors) / rms(found.sigmas[:, measured]),
        1000 * seconds / wanted.size,
    )


def score_star(moving: Scene, at_rest: Scene, mode: Mode) -> Score:
    """The scatter at rest, times the wavelength beyond which a crest keeps 90% of its height."""
    still = score(at_rest, mode)
    found, seconds = mode(moving)
    row = abs(found.centres[0, :, 0] - scenes.STAR_SHAPE[0] // 2).argmin()
    places = found.centres[:, row]
    kept = found.offsets[0, row] / scenes.STAR_AMPLITUDE
    # The mean over 100 px evens out the noise. A window that was not measured keeps nothing.
    kept = ndimage.uniform_filter1d(np.nan_to_num(kept), 100 // moving.step)
    short = np.flatnonzero(kept[: -moving.window] < 0.9).max(initial=0)
    resolution = scenes.star_wavelength(places[1, short])
    return Score(
        still.error * resolution, still.measured, still.honesty, 1000 * seconds / found.offsets[0].size
    )


def rows(challenge: Path | None, rng: scenes.Rng) -> Iterator[tuple[str, Callable[[Mode], Score]]]:
    for sample, shift, down in ((2, 0.25, -1), (3, 0.3, 1), (6, 0.2, 1)):
        if challenge is None:
            break
        first, second = (tifffile.imread(challenge / f"sample{sample}_{at:.2f}.tif") for at in (0, shift))
        scene = Scene(first, second, scenes.steady(down * shift, shift))
        yield f"DIC Challenge {sample}", partial(score, scene)
        if sample == 6:
            yield "DIC Challenge 6, bias", partial(score, scene, bias=True)
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    yield "20% strain", partial(score, scenes.linear(rng, [[0.92, 0], [0, 1.2]]))
    yield "A turn of 30°", partial(score, scenes.linear(rng, [[cos, -sin], [sin, cos]]))
    yield "Waves", partial(score, scenes.waves(rng))
    yield "Waves, on 1536 px", partial(score, scenes.waves(rng, 1536))
    yield "2 to 8 px from a fault", partial(score, scenes.fault(rng))
    yield "Star: noise times resolution", partial(score_star, *scenes.star(rng))
    yield "Turbulence", partial(score, scenes.turbulence(rng))
    yield "20% strain, on 1536 px", partial(score, scenes.linear(rng, [[0.92, 0], [0, 1.2]], 1536))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    parser.add_argument(
        "--challenge",
        type=Path,
        help="a folder with the 2D DIC Challenge's samples 2, 3 and 6, named as sample2_0.25.tif is",
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    pyvale = {
        f"{shape.lower()}{'' if kernel > 1 else ', unblurred'}": partial(
            with_pyvale, shape_function=shape, image_filter_kernel=kernel
        )
        for shape in ("AFFINE", "QUAD")
        for kernel in (5, 1)
    }
    dis = {f"patch {patch}": partial(with_dis, patch=patch) for patch in (8, 16, 32)}

    print(
        "| Case | subpix | Error over error bar | pyvale | DIS | subpix, ms | pyvale, ms |\n"
        + 7 * "|---"
        + "|"
    )
    for name, scored in rows(args.challenge, np.random.default_rng(args.seed)):
        ours = scored(partial(with_subpix, args.subpix))
        best = [
            min(((scored(mode), label) for label, mode in modes.items()), key=lambda pair: pair[0].rank())
            for modes in (pyvale, dis)
        ]
        cells = [name, ours, f"{ours.honesty:.2f}", *(f"{own}, {label}" for own, label in best)]
        cells += [f"{own.milliseconds:.2f}" for own in (ours, best[0][0])]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
