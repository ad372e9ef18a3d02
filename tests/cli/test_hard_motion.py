"""The flags of `subpix offsets` for hard motion, and the files that they write."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import read_field, run

SHIFT = (31.3, -22.6)


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        run("simulate", "a.tif", "b.tif", "--size", 320, "--shift=31.3,-22.6", "--coherence", 0.5).returncode
        == 0
    )


def offsets(*flags):
    done = run("offsets", "a.tif", "b.tif", "-o", "f.tif", "--json", "--overwrite", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_bands_say_which_window_and_method_measured():
    summary = offsets("--window", "64,16", "--search", "auto", "--method", "coherent", "--passes", 2)
    bands, _, metadata = read_field("f.tif")
    measured = bands["status"] == 0
    assert list(bands)[8:] == ["coherent", "window"]
    assert np.abs(bands["down"][measured] - SHIFT[0]).max() < 0.4
    assert [size["measured"] for size in summary["by_window"]] == [
        np.sum(bands["window"] == n) for n in (16, 64)
    ]
    assert min(size["measured"] for size in summary["by_window"]) > 0
    assert summary["coherent"] == bands["coherent"].sum() > 0.8 * measured.sum()
    assert (metadata["SETTING_search"], metadata["SETTING_window"]) == ("auto", "16x16,64x64")


def test_unmerged_sizes_have_a_file_each_on_the_same_centres():
    offsets("--window", "32,64,128", "--unmerged", "--prior=31,-23", "--search", 4)
    assert not Path("f.tif").exists()
    fields = [read_field(f"f-{size}.tif") for size in (32, 64, 128)]
    assert {metadata["FIRST_CENTRE"] for _, _, metadata in fields} == {"19.5,19.5"}
    assert [metadata["WINDOW"] for _, _, metadata in fields] == ["32,32", "64,64", "128,128"]
    # Many of the largest windows overhang the image, and fall back on amplitudes.
    sigmas = [np.sqrt(np.median(bands["var_down"][bands["coherent"] == 1])) for bands, _, _ in fields]
    assert sigmas == pytest.approx([0.032, 0.016, 0.008], rel=0.25)
    # A file whose first windows overhang the image still serves as a prior.
    assert offsets("--prior", "f-128.tif", "--search", 2)["median"]["down"] == pytest.approx(
        SHIFT[0], abs=0.02
    )


def test_a_raster_gives_the_reaches():
    reaches = np.full((320, 320), 40, "uint8")
    reaches[:, :160] = 0
    tifffile.imwrite("reach.tif", reaches)
    summary = offsets("--search", "reach.tif")
    bands, _, _ = read_field("f.tif")
    assert (bands["status"][:, :4] == 1).all()
    assert summary["median"]["across"] == pytest.approx(SHIFT[1], abs=0.03)


def test_coregister_takes_the_same_flags():
    done = run("coregister", "a.tif", "b.tif", "-o", "c.tif", "--search", "auto", "--method", "coherent")
    assert done.returncode == 0, done.stderr
    first, second = (tifffile.imread(name)[50:250, 50:250] for name in ("a.tif", "c.tif"))
    assert abs(np.vdot(first, second)) / np.vdot(first, first).real > 0.47


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--prefilter", "wallis"], "--prefilter: it is for real images"),
        (["--prefilter", "sobel"], "destripe|highpass|wallis|smooth"),
        (["--window", "32,65"], "cannot share a centre"),
        (["--search", "20,8"], "--search"),
        (["--search", "automatic"], "--search: automatic"),
        (["--search", "small.tif"], "is 8x8, but the reference is 320x320"),
        (["--search", "far.tif"], "not from 0 to 512"),
    ],
)
def test_bad_flags_are_refused_with_the_reason(flags, reason):
    tifffile.imwrite("small.tif", np.ones((8, 8), "float32"))
    tifffile.imwrite("far.tif", np.full((320, 320), 600, "float32"))
    done = run("offsets", "a.tif", "b.tif", "-o", "f.tif", *flags)
    assert (done.returncode, Path("f.tif").exists()) == (2, False)
    assert reason in done.stderr
