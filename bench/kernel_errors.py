"""Prints each kernel's error with default flags, in dB of the signal, against exact Fourier shifts."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from compare import run
from numpy.typing import NDArray

SIDE, FRACTIONS = 1024, 32
KERNELS = [("nearest", 1), ("bilinear", 2), ("bicubic", 4), ("spline", 6), ("sinc", 8)]
KERNELS += [("optimal", taps) for taps in (4, 8, 16, 32)]
DOWN, ACROSS = np.fft.fftfreq(SIDE)[:, None], np.fft.fftfreq(SIDE)[None, :]


def make_case(envelope: NDArray[np.float64], folder: Path) -> NDArray[np.complex128]:
    """Writes noise with this spectrum, and offsets with another fraction in each band of rows."""
    rng = np.random.default_rng(1)
    spectrum = envelope * (rng.standard_normal((SIDE, SIDE)) + 1j * rng.standard_normal((SIDE, SIDE)))
    offsets, truth = np.zeros((2, SIDE, SIDE), "float32"), np.zeros((SIDE, SIDE), "complex128")
    for k, rows in enumerate(np.array_split(np.arange(16, SIDE - 16), FRACTIONS)):
        down, across = (k + 0.5) / FRACTIONS, (13 * k % FRACTIONS + 0.5) / FRACTIONS
        offsets[0, rows], offsets[1, rows] = down, across
        truth[rows] = np.fft.ifft2(spectrum * np.exp(2j * np.pi * (DOWN * down + ACROSS * across)))[rows]
    tifffile.imwrite(folder / "in.tif", np.fft.ifft2(spectrum).astype("complex64"))
    tifffile.imwrite(folder / "offsets.tif", offsets, photometric="minisblack", planarconfig="separate")
    return truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subpix", type=Path, default=Path("build/release/bin/subpix"))
    subpix = parser.parse_args().subpix.resolve()
    envelopes = [1.0 * (np.maximum(abs(DOWN), abs(ACROSS)) < share / 2) for share in (0.8, 0.9)]
    envelopes.append(np.exp(-2 * np.pi**2 * (DOWN**2 + ACROSS**2)))

    rows = {kernel: f"| `{kernel[0]}` | {kernel[1]} |" for kernel in KERNELS}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / "in.tif", "--offsets", folder / "offsets.tif", "-o", folder / "out.tif"]
        for envelope in envelopes:
            truth = make_case(envelope, folder)[16:-16, 16:-16]
            for kernel, taps in KERNELS:
                run(subpix, "resample", *files, "--kernel", kernel, "--taps", taps, "--overwrite")
                error = tifffile.imread(folder / "out.tif")[16:-16, 16:-16] - truth
                rows[kernel, taps] += f" {20 * np.log10(np.linalg.norm(error) / np.linalg.norm(truth)):.1f} |"
    print("| Kernel | Taps | Flat to 0.8 | Flat to 0.9 | Smooth |\n|---|---|---|---|---|")
    print("\n".join(rows.values()))


if __name__ == "__main__":
    main()
