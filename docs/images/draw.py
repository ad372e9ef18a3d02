"""Draws the README's picture from what `make demo` leaves in build/demo. Needs matplotlib and tifffile."""

from __future__ import annotations

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import tifffile

DEMO = Path("build/demo")
FIRST_CENTRE, STEP = 51.5, 32


def main() -> None:
    down, across, _, _, var_down, var_across, _, _ = tifffile.imread(DEMO / "field.tif")
    centres = FIRST_CENTRE + STEP * np.arange(len(down))
    low, high = centres[0] - STEP / 2, centres[-1] + STEP / 2
    extent = (low, high, high, low)

    figure, (image, motion, error) = plt.subplots(1, 3, figsize=(13, 3.9), layout="constrained")
    image.imshow(np.abs(tifffile.imread(DEMO / "before.tif")[:128, :128]), cmap="gray")
    image.set_title("Input: pure radar speckle (detail)")
    figure.colorbar(motion.imshow(np.hypot(down, across), extent=extent, cmap="viridis"), label="px")
    few = np.s_[3::6, 3::6]
    motion.quiver(centres[3::6], centres[3::6], across[few], down[few], angles="xy", color="white", scale=65)
    motion.set_title("Measured motion")
    sigma = np.sqrt((var_down + var_across) / 2)
    figure.colorbar(error.imshow(sigma, extent=extent, cmap="magma", vmin=0), label="px")
    error.set_title("Reported standard error")
    for axes in (image, motion, error):
        axes.set_axis_off()
    figure.savefig(Path(__file__).with_name("demo.png"), dpi=80)


if __name__ == "__main__":
    main()
