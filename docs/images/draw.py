"""Draws the manual's pictures. Needs matplotlib and tifffile, and `subpix` on the PATH.

Run `make demo` first. The walk-throughs' commands are taken from their page.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import tifffile

HERE = Path(__file__).parent
DEMO = Path("build/demo")


class Field:
    def __init__(self, path: Path) -> None:
        with tifffile.TiffFile(path) as file:
            items = list(ElementTree.fromstring(file.pages.first.tags["GDAL_METADATA"].value))
            values = file.asarray()
        self.bands = {
            item.text: values[int(item.attrib["sample"])]
            for item in items
            if item.get("role") == "description"
        }
        text = {item.attrib["name"]: item.text or "" for item in items}
        first, step = (float(text[name].split(",")[0]) for name in ("FIRST_CENTRE", "STEP"))
        self.centres = first + step * np.arange(values.shape[1])
        low, high = self.centres[0] - step / 2, self.centres[-1] + step / 2
        self.extent = (low, high, high, low)

    def show(self, axes: Any, values: Any, title: str, unit: str, **style: Any) -> None:
        axes.figure.colorbar(axes.imshow(values, extent=self.extent, **style), label=unit)
        axes.set_title(title)

    def arrows(self, axes: Any, scale: float) -> None:
        few, at = np.s_[3::6, 3::6], self.centres[3::6]
        axes.quiver(
            at,
            at,
            self.bands["across"][few],
            self.bands["down"][few],
            angles="xy",
            color="white",
            scale=scale,
        )


def panels() -> Any:
    _, row = plt.subplots(1, 3, figsize=(13, 3.9), layout="constrained")
    for axes in row:
        axes.set_axis_off()
    return row


def draw_demo() -> None:
    field, (image, motion, error) = Field(DEMO / "field.tif"), panels()
    bands = field.bands
    image.imshow(np.abs(tifffile.imread(DEMO / "before.tif")[:128, :128]), cmap="gray")
    image.set_title("Input: pure radar speckle (detail)")
    field.show(motion, np.hypot(bands["down"], bands["across"]), "Measured motion", "px")
    field.arrows(motion, 65)
    sigma = np.sqrt((bands["var_down"] + bands["var_across"]) / 2)
    field.show(error, sigma, "Reported standard error", "px", cmap="magma", vmin=0)
    plt.savefig(HERE / "demo.png", dpi=80)


def draw_velocity(folder: Path) -> None:
    field, (image, speed, error) = Field(folder / "velocity.tif"), panels()
    image.imshow(tifffile.imread(folder / "july.tif")[:128, :128], cmap="gray")
    image.set_title("july.tif (detail)")
    field.show(speed, field.bands["speed"], "speed, and the stable ground", "m/d")
    field.arrows(speed, 260)
    speed.contour(tifffile.imread(folder / "rock.tif"), [0.5], colors="orange")
    field.show(error, field.bands["sigma_speed"], "sigma_speed", "m/d", cmap="magma", vmin=0, vmax=0.15)
    plt.savefig(HERE / "velocity.png", dpi=80)


def draw_strain(folder: Path) -> None:
    field, (shear, truth, stretch) = Field(folder / "strain.tif"), panels()
    (down_row, down_col), (across_row, across_col) = map(np.gradient, tifffile.imread(folder / "truth.tif"))
    exact = (down_col + across_row + down_row * down_col + across_row * across_col) / 2
    at = field.centres.astype(int)
    style = {"cmap": "RdBu_r", "vmin": -0.06, "vmax": 0.06}
    field.show(shear, field.bands["strain_shear"], "strain_shear", "", **style)
    field.show(truth, exact[np.ix_(at, at)], "The true shear strain", "", **style)
    field.show(stretch, field.bands["strain_down"], "strain_down", "", **style)
    plt.savefig(HERE / "strain.png", dpi=80)


def main() -> None:
    draw_demo()
    commands = re.findall(r"```sh\n(.*?)```", (HERE.parent / "walk-throughs.md").read_text(), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "-ec", "".join(commands)], cwd=folder, check=True)
        draw_velocity(Path(folder))
        draw_strain(Path(folder))


if __name__ == "__main__":
    main()
