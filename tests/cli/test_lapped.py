"""Runs `subpix disparity` and `subpix correct` as a user would.

SUBPIX=build/release/bin/subpix pytest tests/cli
"""

import json
from pathlib import Path

import command
import numpy as np
import pytest
import tifffile
from command import run

SIZE = (96, 132)
DISPARITY = 5.3
SQUARE = [(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)]
PAIR = ["left.tif", "right.tif"]
INNER = np.s_[16:-16, 16:-16]


def succeed(*words):
    return command.succeed(*words, "--overwrite")


def bands(path):
    with tifffile.TiffFile(path) as file:
        return np.moveaxis(file.asarray(), file.series[0].axes.index("S"), 0)


def view(down=0.0, across=0.0, blur=0.0):
    """A periodic wall of texture, from a camera at this offset."""
    y, x = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(side) for side in SIZE), indexing="ij")
    spectrum = np.fft.fft2(np.random.default_rng(1).standard_normal(SIZE))
    spectrum *= np.exp(-(1 + blur**2) * (x**2 + y**2) / 2 + 1j * DISPARITY * (y * down + x * across))
    return (100 + 80 * np.fft.ifft2(spectrum).real).astype(np.float32)


def psf(sigma, across=0.0):
    y, x = np.mgrid[-7:8, -7:8]
    return np.exp(-(y**2 + (x - across) ** 2) / (2 * sigma**2)).astype(np.float32)


def write_rig(offsets, name="rig.json", **more):
    cameras = [{"offset": {"down": down, "across": across}} for down, across in offsets]
    Path(name).write_text(json.dumps({"cameras": cameras, **more}))


def assert_wall(path="d.tif", limit=0.02):
    assert np.median(abs(bands(path)[0, 2:-2, 2:-2] - DISPARITY)) < limit


def rms(difference):
    return np.sqrt(np.mean(difference[INNER] ** 2))


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("left.tif", view())
    tifffile.imwrite("right.tif", view(across=1))


def test_a_pair_needs_no_rig():
    summary = succeed("disparity", *PAIR, "--range", "0:12", "-o", "d.tif")
    assert bands("d.tif").shape == (2, 12, 17)
    assert_wall()
    assert summary["matched"] == np.isfinite(bands("d.tif")[0]).sum()
    assert summary["disparity"]["median"] == pytest.approx(DISPARITY, abs=0.01)
    assert summary["warnings"] == []


def test_a_range_may_begin_below_zero():
    summary = succeed("disparity", *reversed(PAIR), "--range", "-12:0", "-o", "d.tif")
    assert summary["disparity"]["median"] == pytest.approx(-DISPARITY, abs=0.01)


def test_swapped_images_and_a_narrow_range_get_a_warning():
    swapped = succeed("disparity", *reversed(PAIR), "--range", "0:12", "-o", "d.tif")
    assert "the left one comes first" in swapped["warnings"][0]
    narrow = succeed("disparity", *PAIR, "--range", "0:4.5", "-o", "d.tif")
    assert "too narrow" in narrow["warnings"][-1]


def test_an_array_gives_depth_a_fused_image_and_surfaces():
    names = [f"{k}.tif" for k in range(4)]
    for seed, (name, offset) in enumerate(zip(names, SQUARE, strict=True)):
        tifffile.imwrite(name, view(*offset) + np.random.default_rng(seed + 2).normal(0, 2, SIZE))
    write_rig(SQUARE, focal_length=530, baseline=0.1)
    more = ["--fused", "f.tif", "--surfaces", "s.tif", "--surface-radius", 3]
    succeed("disparity", *names, "--rig", "rig.json", "--range", "0:12", "-o", "d.tif", *more)
    assert_wall(limit=0.03)
    disparity, _, depth = bands("d.tif")
    np.testing.assert_allclose(depth, 53 / disparity, rtol=1e-6)
    assert rms(tifffile.imread("f.tif") - view()) < 1.2
    surfaces = bands("s.tif").reshape(4, 12, 7, 17, 7)[:, 2:-2, :, 2:-2].transpose(0, 1, 3, 2, 4)
    assert (surfaces.reshape(-1, 49).argmax(axis=1) == 24).all()


def test_colour_and_raw_images_give_a_colour_image():
    for name, across in zip(PAIR, (0, 1), strict=True):
        tifffile.imwrite(name, np.dstack([view(0, across)] * 3).astype(np.uint8), photometric="rgb")
        tifffile.imwrite(f"raw-{name}", (100 * view(0, across)).astype(np.uint16))
    for words, gain in ((PAIR, 1), ([*(f"raw-{name}" for name in PAIR), "--bayer", "grbg"], 100)):
        succeed("disparity", *words, "--range", "0:12", "-o", "d.tif", "--fused", "f.tif")
        assert_wall(limit=0.04)
        assert max(rms(band / gain - view()) for band in bands("f.tif")) < 4


def test_opencvs_integers_and_our_own_result_are_refined():
    tifffile.imwrite("sgbm.tif", np.full(SIZE, 16 * 5, np.int16))
    succeed("disparity", *PAIR, "--init", "sgbm.tif", "--init-scale", 1 / 16, "-o", "d.tif")
    assert_wall()
    succeed("disparity", *PAIR, "--init", "d.tif", "-o", "again.tif")
    assert_wall("again.tif")


def test_another_programs_mark_for_no_match_is_no_disparity():
    initial = np.full(SIZE, 16 * 5, np.int16)
    initial[:48] = -16
    tifffile.imwrite("sgbm.tif", initial)
    succeed("disparity", *PAIR, "--init", "sgbm.tif", "--init-scale", 1 / 16, "-o", "d.tif")
    assert not (bands("d.tif")[0] < 4).any()


def test_cameras_out_of_order_get_a_warning():
    for k, offset in enumerate(SQUARE):
        tifffile.imwrite(f"{k}.tif", view(*offset))
    write_rig(SQUARE)
    names = [f"{k}.tif" for k in (0, 1, 3, 2)]
    summary = succeed("disparity", *names, "--rig", "rig.json", "--range", "0:12", "-o", "d.tif")
    assert "order" in summary["warnings"][0]


def test_a_rigs_point_spread_functions_are_found_beside_it():
    tifffile.imwrite("right.tif", view(across=1 - 0.6 / DISPARITY, blur=1))
    Path("lab").mkdir()
    tifffile.imwrite("lab/lens ü.tif", psf(1, across=0.6))
    rig = [{"offset": {"down": 0, "across": 0}}, {"offset": {"down": 0, "across": 1}, "psf": "lens ü.tif"}]
    Path("lab/rig.json").write_text(json.dumps({"cameras": rig}, ensure_ascii=False), encoding="utf-8-sig")
    succeed("disparity", *PAIR, "--rig", "lab/rig.json", "--range", "0:12", "-o", "d.tif")
    assert_wall(limit=0.04)


def test_a_misspelt_key_gets_a_warning():
    write_rig([(0, 0), (0, 1)], focal_lenght=500)
    summary = succeed("disparity", *PAIR, "--rig", "rig.json", "--range", "0:12", "-o", "d.tif")
    assert "focal_lenght" in summary["warnings"][0]


def test_a_rig_may_be_saved_as_people_save_it():
    cameras = '[{"Offset": {"DOWN": 0, "Across": 0}},\r\n// right\r\n{"offset": {"across": 1.0, "down": 0}}]'
    Path("rig.json").write_bytes(f'\ufeff{{"Cameras": {cameras}}}\r\n'.encode())
    assert not succeed("disparity", *PAIR, "--rig", "rig.json", "--range", "0:9", "-o", "d.tif")["warnings"]
    assert_wall()


def test_blur_is_removed():
    tifffile.imwrite("blurred.tif", view(blur=1))
    tifffile.imwrite("psf.tif", np.tile(psf(1), (2, 3)))
    summary = succeed("correct", "blurred.tif", "--psf", "psf.tif", "-o", "c.tif")
    assert rms(tifffile.imread("c.tif") - view()) < rms(view(blur=1) - view()) / 3
    assert summary["missing"] == 0


def test_a_mosaic_gets_its_colours():
    tifffile.imwrite("raw.tif", np.tile(np.array([[30, 200], [200, 90]], np.uint16), (20, 30)))
    succeed("correct", "raw.tif", "--bayer", "BGGR", "-o", "c.tif")
    np.testing.assert_allclose(bands("c.tif").mean(axis=(1, 2)), [90, 200, 30], atol=0.01)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("disparity left.tif right.tif --step 4", "--step"),
        ("disparity left.tif right.tif --step 1 --init left.tif", "--init"),
        ("disparity left.tif right.tif --range 9:3", "empty"),
        ("disparity left.tif right.tif --range 9", "MIN:MAX"),
        ("disparity left.tif --range 0:9", "2 to 16"),
        ("disparity left.tif small.tif --range 0:9", "small.tif: is 20x30"),
        ("disparity left.tif right.tif left.tif --range 0:9", "--rig"),
        ("disparity left.tif right.tif --range 0:9 --rig rig.json", "4 cameras, but there are 2 images"),
        ("disparity left.tif right.tif --range 0:9 --rig broken.json", "line 2"),
        ("disparity left.tif right.tif --range 0:9 --rig half.json", "baseline"),
        ("disparity left.tif right.tif --range 0:9 --rig twice.json", '"Down" is there twice'),
        ("disparity left.tif right.tif --range 0:9 --psf small.tif", "15x15"),
        ("disparity left.tif right.tif --init small.tif", "the map is 20x30"),
        ("disparity left.tif right.tif --range 0:9 --fused right.tif --overwrite", "right.tif"),
        ("disparity left.tif right.tif --range 0:9 --fused out.tif", "out.tif"),
        ("correct left.tif", "--psf"),
        ("correct left.tif --psf small.tif", "small.tif"),
        ("correct left.tif --bayer RGBG", "RGGB"),
    ],
)
def test_bad_input_is_named_and_nothing_changes(words, cause):
    tifffile.imwrite("small.tif", view()[:20, :30])
    write_rig(SQUARE)
    write_rig([(0, 0), (0, 1)], "half.json", focal_length=500)
    Path("twice.json").write_text('{"cameras": [{"offset": {"down": 0, "across": 1, "Down": 1}}]}')
    Path("broken.json").write_text('{"cameras":\n[}')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(*words.split(), "-o", "out.tif")
    assert done.returncode == 2
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
