"""Depth for each pixel, the inputs that used to mislead `disparity`, calibrations, and raw files.

SUBPIX=build/release/bin/subpix pytest tests/cli
"""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import peak_of, read_field, run, succeed
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

SHAPE = (128, 192)
ROWS, COLS = np.indices(SHAPE)
OPENCV = Path(__file__).parents[1] / "formats/opencv/stereo.yml"
MIDDLEBURY = """cam0=[ 400 0 90 ; 0 400 64 ; 0 0 1 ]\r
 cam1=[400 0 102.5; 0 400 64; 0 0 1]
doffs= 12.5 \nbaseline=150\n width=192\nheight=128\nndisp=24\nisint=0\n"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paint(rows, cols, seed=1):
    """A texture that repeats only after 512 pixels."""
    noise = np.random.default_rng(seed).standard_normal((512, 512))
    texture = (
        128
        + 70 * ndimage.gaussian_filter(noise, 1, mode="wrap")
        + 200 * ndimage.gaussian_filter(noise, 4, mode="wrap")
    )
    return ndimage.map_coordinates(texture, [rows, cols], mode="grid-wrap").astype("float32")


def wall(disparity=7.3, places=((0, 0), (0, 1))):
    return [paint(ROWS + disparity * down, COLS + disparity * across) for down, across in places]


def save(images):
    names = [f"{k}.tif" for k in range(len(images))]
    for name, image in zip(names, images, strict=True):
        tifffile.imwrite(name, image)
    return names


def measure(images, *flags):
    summary = succeed("disparity", *save(images), "-o", "d.tif", "--overwrite", *flags)
    return read_field("d.tif")[0], summary


def assert_wall(found, disparity=7.3, share=0.85):
    assert np.mean(abs(found - disparity) < 0.3) > share
    assert np.mean(abs(found - disparity) > 1) < 0.005


def write_rig(places, **more):
    cameras = [{"offset": {"down": down, "across": across}} for down, across in places]
    Path("rig.json").write_text(json.dumps({"cameras": cameras, **more}))
    return "--rig=rig.json"


def read_cloud(path):
    header, body = Path(path).read_bytes().split(b"end_header\n")
    fields = [line.split()[1:] for line in header.decode().splitlines() if line.startswith("property")]
    points = np.frombuffer(body, [(name, {"float": "<f4", "uchar": "u1"}[kind]) for kind, name in fields])
    assert f"element vertex {len(points)}\n".encode() in header
    return points


def with_box(near):
    left, right = wall(-4.2)
    left[40:80, 120:160] = paint(ROWS, COLS, 2)[40:80, 120:160]
    right[40:80, 120 - near : 160 - near] = left[40:80, 120:160]
    return left, right


def test_the_range_is_found_and_a_small_near_object_is_in_it():
    bands, summary = measure(with_box(45), "--step=1")
    assert_wall(bands["disparity"][42:78, 122:158], 45)
    assert_wall(bands["disparity"][:36], -4.2)
    assert summary["survey"]["searched"]["most"] < 70


def test_what_lies_beyond_the_range_is_no_match_within_it():
    bands, summary = measure(with_box(45), "--range=-8:30", "--step=1")
    assert np.isnan(bands["disparity"][42:78, 122:158]).all()
    assert "too narrow" in summary["warnings"][0]


def before_a_sky(noise):
    """A pole and a house stand on a ground that runs to the horizon."""
    rows, cols = np.indices((160, 320))
    images = []
    for across in (1, 0):
        truth = np.maximum(0.25 * (rows - 96), 0)
        image = np.where(rows > 96, paint(rows, cols + across * truth) - 30, 235 - 0.1 * rows)
        for left, right, foot in ((200, 280, 128), (110, 118, 152)):
            near = (foot - 96) // 4
            cover = (cols + across * near >= left) & (cols + across * near < right) & (rows < foot)
            image = np.where(cover, paint(rows, cols + across * near, 2) - 40, image)
            truth[cover] = near
        images.insert(
            0, (image + np.random.default_rng(across).normal(0, noise, image.shape)).astype("uint8")
        )
    return images, truth


@pytest.mark.parametrize("noise", [0, 1.5])
def test_a_blank_sky_widens_nothing_and_is_filled_as_the_furthest(noise):
    images, truth = before_a_sky(noise)
    bands, summary = measure(images, "--step=1", "--fill")
    sky, measured = truth == 0, bands["confidence"] > 0
    assert np.mean(measured[:90, np.r_[100:110, 118:128]]) < 0.02
    assert np.mean(measured[sky]) < 0.01
    assert np.mean(bands["disparity"][sky] < 1.5) > 0.99
    assert_wall(np.where(measured, bands["disparity"], np.nan)[:90, 111:117], 14)
    assert summary["blank"] == pytest.approx(sky.sum(), rel=0.05)
    assert not summary["warnings"]


def test_a_blank_board_that_leaves_the_frame_is_not_taken_for_a_sky():
    rows, cols = np.indices((128, 320))
    noise = np.random.default_rng(1).normal(0, 1.5, (2, *rows.shape)).astype("float32")
    images = [
        np.where(abs(cols + 15 * k - 170) < 70, 230, paint(rows, cols + 4 * k) - 30) + noise[k]
        for k in (0, 1)
    ]
    bands, summary = measure(images, "--step=1", "--fill")
    assert summary["blank"] == 0
    assert np.median(bands["disparity"][:, 105:235]) == pytest.approx(15, abs=1)


def test_a_jpegs_blocks_are_no_match_and_the_summary_warns_of_them():
    rows, cols = np.indices((160, 320))
    for k in (0, 1):
        contrast = np.where(rows < 50, 1, 0.15)
        Image.fromarray((128 + contrast * (paint(rows, cols + 11.3 * k) - 128)).astype("uint8")).save(
            f"{k}.jpg", quality=40
        )
    summary = succeed("disparity", "0.jpg", "1.jpg", "--step=1", "-o", "d.tif")
    found = read_field("d.tif")[0]["disparity"]
    assert np.mean(abs(found[np.isfinite(found)] - 11.3) > 2) < 0.01
    assert_wall(found[:44, 16:], 11.3)
    assert "heavily compressed" in summary["warnings"][0]
    assert measure(wall())[1]["survey"]["blocking"] == 0


def test_a_jpegs_blocks_are_found_in_a_frame_that_is_matched_at_half_its_size():
    for k, image in enumerate(large_pair(0, 21.3)):
        Image.fromarray(image.clip(0, 255).astype("uint8")).save(f"{k}.jpg", quality=25)
    summary = succeed("disparity", "0.jpg", "1.jpg", "--memory=40M", "-o", "d.tif")
    assert summary["survey"]["reduction"] == 2
    assert "heavily compressed" in summary["warnings"][0]
    assert_wall(read_field("d.tif")[0]["disparity"], 21.3, 0.6)


def test_nine_cameras_keep_a_step_of_two_pixels_sharp():
    places = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    images = [
        np.where(abs(COLS + 3.2 * place[1] - 96) < 30, near[::-1] - 50, far)
        for place, far, near in zip(
            places, wall(1.2, places), wall(3.2, [(-down, across) for down, across in places]), strict=True
        )
    ]
    found = measure(images, write_rig(places), "--step=1", "--fill")[0]["disparity"]
    truth = np.where(abs(COLS - 96) < 30, 3.2, 1.2)
    assert np.mean(abs(found - truth)[8:-8, 8:-8] > 0.07) < 0.03


def test_swapped_images_get_a_warning():
    assert "swapped" in measure(wall()[::-1])[1]["warnings"][0]


def test_shared_hot_pixels_are_mended():
    hot = np.random.default_rng(3).random(SHAPE) < 0.004
    bands, summary = measure([np.where(hot, 4095, image) for image in wall()])
    assert_wall(bands["disparity"])
    assert summary["survey"]["hot_pixels"] == pytest.approx(2 * hot.sum(), rel=0.1)


def test_a_fixed_pattern_attracts_nothing_and_a_far_wall_is_none():
    pattern = np.random.default_rng(3).normal(0, 8, SHAPE).astype("float32")
    bands, summary = measure([image + pattern for image in wall()])
    assert_wall(bands["disparity"], share=0.75)
    assert summary["survey"]["fixed_pattern"]
    bands, summary = measure(wall(0))
    assert_wall(bands["disparity"], 0)
    assert not summary["survey"]["fixed_pattern"]


def test_black_margins_get_no_disparity():
    margin = np.hypot(ROWS - 64, (COLS - 96) / 1.5) > 66
    found = measure([np.where(margin, 0, image) for image in wall()], "--step=1")[0]["disparity"]
    assert np.isnan(found[margin]).all()
    assert_wall(found[~margin], share=0.8)


def test_a_projectors_dots_on_black_are_neither_margins_nor_hot_pixels():
    dots = 255 * (np.random.default_rng(3).random((128, 199)) < 0.03).astype("uint8")
    assert_wall(measure([dots[:, :-7], dots[:, 7:]], "--step=1")[0]["disparity"], 7)


def test_an_undeclared_mosaic_is_matched_as_one():
    gains = np.array([[1, 2.0], [2, 0.6]], "float32")[ROWS % 2, COLS % 2]
    bands, summary = measure([gains * image for image in wall()])
    assert_wall(bands["disparity"])
    assert summary["survey"]["mosaic"]


def test_a_repeating_pattern_needs_a_narrow_range():
    noise = np.random.default_rng(3).standard_normal((2, *SHAPE))
    checks = [
        60 * np.tanh(3 * np.sin(np.pi * ROWS / 8) * np.sin(np.pi * (COLS + shift) / 8)) + own
        for shift, own in zip((0, 21.3), noise, strict=True)
    ]
    bands, summary = measure(checks, "--range=0:48")
    assert np.isnan(bands["disparity"]).all()
    assert "repeating" in summary["warnings"][0]
    assert_wall(measure(checks, "--range=16:26")[0]["disparity"], 21.3, 0.75)


def test_unrelated_images_match_next_to_nothing():
    _, summary = measure([paint(ROWS, COLS, seed) for seed in (1, 2)], "--range=0:8", "--step=1")
    assert summary["matched"] < 0.02 * ROWS.size


def test_a_rig_with_a_flipped_axis_is_refused():
    places = [(0, 0), (0, 1), (1, 0)]
    done = run("disparity", *save(wall(places=places)), write_rig([(0, 0), (0, 1), (-1, 0)]), "-o", "d.tif")
    assert done.returncode == 2
    assert 'negate every "down"' in done.stderr
    assert_wall(measure(wall(places=places), write_rig(places), "--step=1")[0]["disparity"])


def test_a_pfm_holds_the_map_from_the_bottom_up():
    found = measure(with_box(12), "--step=1")[0]["disparity"]
    succeed("disparity", "0.tif", "1.tif", "-o", "d.pfm", "--report=d.html")
    *header, body = Path("d.pfm").read_bytes().split(b"\n", 3)
    assert header == [b"Pf", b"192 128", b"-1"]
    np.testing.assert_array_equal(
        np.frombuffer(body, "<f4").reshape(SHAPE)[::-1], np.nan_to_num(found, nan=np.inf)
    )
    assert "One value for each pixel" in Path("d.html").read_text()


@pytest.mark.parametrize("ending", ["\n", "\r"])
def test_middleburys_depth_allows_for_the_principal_points(ending):
    Path("calib.txt").write_text(MIDDLEBURY.replace("\n", ending))
    bands, _ = measure(wall(), "--calibration=calib.txt")
    np.testing.assert_allclose(bands["depth"], 400 * 150 / (bands["disparity"] + 12.5), rtol=1e-6)
    assert_wall(bands["disparity"])


def rays(fx, fy, cx, cy, k1, k2, p1, p2):
    x, y = u, v = (COLS - cx) / fx, (ROWS - cy) / fy
    for _ in range(30):
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * k2)
        x, y = (
            (u - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial,
            (v - p1 * (r2 + 2 * y * y) - 2 * p2 * x * y) / radial,
        )
    return np.dstack([x, y, np.ones(SHAPE)])


def test_opencvs_own_file_gives_depth_and_points_in_the_left_cameras_frame():
    # These are the cameras whose views OpenCV calibrated.
    rotation = Rotation.from_rotvec([0.015, 0.04, -0.02]).as_matrix()
    looks = (
        rays(210, 209, 97, 62, -0.25, 0.09, 0.002, -0.001),
        rays(215, 214, 92, 66, -0.19, 0.04, -0.001, 0.002) @ rotation,
    )
    origins, normal = (np.zeros(3), np.array([100, -3, 6]) @ rotation), np.array([0.3, -0.2, 1])
    walls = [
        at + look * ((1200 - at @ normal) / (look @ normal))[..., None]
        for at, look in zip(origins, looks, strict=True)
    ]
    images = [paint(own[..., 1] / 7, own[..., 0] / 7).round().clip(1, 255).astype("uint8") for own in walls]
    bands, _ = measure(images, f"--calibration={OPENCV}", "--step=1", "--fused=fused.tif")
    error = np.nan_to_num(abs(bands["depth"] / walls[0][..., 2] - 1), nan=1)
    assert np.median(error) < 0.001
    assert np.std((tifffile.imread("fused.tif") - images[0])[16:-16, 32:-16]) < 1.5

    succeed("disparity", "0.tif", "1.tif", f"--calibration={OPENCV}", "-o", "cloud.ply")
    points, measured = read_cloud("cloud.ply"), np.isfinite(bands["depth"])
    assert np.median(abs(np.stack([points[axis] for axis in "xyz"], -1) - walls[0][measured])) < 0.5
    np.testing.assert_array_equal(points["green"], images[0][measured])


def test_older_files_of_opencv_may_be_joined_and_matrices_may_be_plain_lists():
    first, second = OPENCV.read_text().replace("%YAML 1.2", "%YAML:1.0").split("R:")
    Path("joined.yml").write_text(f"{first}%YAML:1.0\n---\nR:{second}")
    expected = measure(wall(), f"--calibration={OPENCV}")[0]["depth"]
    np.testing.assert_array_equal(measure(wall(), "--calibration=joined.yml")[0]["depth"], expected)

    lens, none = [[400, 0, 96], [0, 400, 64], [0, 0, 1]], [0] * 5
    rig = {"K1": lens, "K2": lens, "D1": none, "D2": none, "R": np.eye(3).tolist(), "T": [-150, 0, 0]}
    Path("lists.json").write_text(json.dumps(rig))
    assert np.nanmedian(measure(wall(), "--calibration=lists.json")[0]["depth"]) == pytest.approx(
        400 * 150 / 7.3, rel=0.002
    )


def test_a_rigs_cloud_is_centred_and_tells_filled_points_apart():
    rig = write_rig([(0, 0), (0, 1)], focal_length=365, baseline=0.1)
    summary = succeed("disparity", *save(wall()), rig, "--fill", "-o", "cloud.ply")
    points = read_cloud("cloud.ply")
    assert [np.median(points[axis]) for axis in "xyz"] == pytest.approx([0, 0, 5], abs=0.02)
    assert np.sum(points["confidence"] == 0) == summary["filled"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MIDDLEBURY.replace("192", "768"), "is for images of 128x768"),
        (MIDDLEBURY.replace("=150", "=wide"), "a value of baseline is 'wide'"),
        (OPENCV.read_text().replace(" 96.9", " 396.9"), "seems to be for images of about"),
        (OPENCV.read_text().replace("0., 0. ]", "0.1, 0. ]"), "D1 has the terms of a tilted sensor"),
        (OPENCV.read_text().split("R:")[0], "has no R"),
        ('<?xml version="1.0"?>\n<opencv_storage>\n', "is XML"),
        ("%YAML:1.0\nM1: [1, 2\nD1: }\n", "is neither Middlebury's calib.txt nor YAML; at line 3"),
        ("M1: &loop [*loop]\n", "M1 is not a number or a small matrix"),
        (OPENCV.read_text() + "distortion_model: fisheye\n", "is for fisheye"),
    ],
    ids=lambda value: value[:12],
)
def test_a_calibration_that_does_not_fit_is_refused_by_name(text, cause):
    Path("lab.txt").write_text(text)
    done = run("disparity", *save(wall()), "--calibration=lab.txt", "-o", "d.tif")
    assert done.returncode == 2
    assert f"lab.txt: {cause}" in done.stderr
    assert not Path("d.tif").exists()


def test_a_cloud_needs_a_scale():
    done = run("disparity", *save(wall()), "-o", "cloud.ply")
    assert done.returncode == 2
    assert "cloud.ply: a .ply needs a scale" in done.stderr


def test_the_costs_of_a_wide_range_take_little_memory_and_a_limit_changes_nothing():
    dots = ndimage.gaussian_filter(np.random.default_rng(1).random((400, 1000), "float32"), 1)
    dots[100:300, 300:800] = np.random.default_rng(2).normal(0.5, 0.001, (200, 500))
    words = ["disparity", *save([dots[:, :-100], dots[:, 100:]]), "--step=1", "--fill", "--device=cpu"]
    narrow = peak_of(*words, "--range=90:110", "-o", "narrow.tif")
    # All the costs and their sums would take 370 MB.
    assert peak_of(*words, "--range=0:500", "-o", "free.tif") < narrow + 100e6
    succeed(*words, "--range=0:500", "--memory=150M", "--threads=1", "-o", "held.tif")
    free, held = (read_field(name)[0]["disparity"] for name in ("free.tif", "held.tif"))
    np.testing.assert_array_equal(held, free)
    assert_wall(free[:90, 110:], 100)


def large_pair(down, across, shape=(700, 1000)):
    """Returns a pair that is too large to be held whole within `--memory 40M`."""
    noise = np.random.default_rng(1).standard_normal(shape)
    spectrum = sum(ndimage.fourier_gaussian(np.fft.fft2(noise), sigma) * sigma for sigma in (1, 4))
    moved = (ndimage.fourier_shift(spectrum, (-k * down, -k * across)) for k in (0, 1))
    return [(128 + 60 * np.fft.ifft2(own).real).astype("float32") for own in moved]


@pytest.mark.parametrize("fault", ["none", "rows", "hot", "mosaic", "vertical", "init"])
def test_tiles_of_images_that_pass_the_memory_allowed_keep_their_precision(fault):
    images = large_pair(*{"rows": (1.5, 21.3), "vertical": (21.3, 0)}.get(fault, (0, 21.3)))
    rows, cols = np.indices(images[0].shape)
    flags = ["--memory=40M"]
    if fault == "hot":
        hot = np.random.default_rng(3).random(rows.shape) < 0.004
        images = [np.where(hot, 4095, image) for image in images]
    if fault == "mosaic":
        images = [np.array([[1, 2.0], [2, 0.6]], "float32")[rows % 2, cols % 2] * image for image in images]
    if fault == "vertical":
        flags.append(write_rig([(0, 0), (1, 0)]))
    if fault == "init":
        tifffile.imwrite("init.tif", np.full(rows.shape, 21, "float32"))
        flags.append("--init=init.tif")
    bands, summary = measure(images, *flags)
    assert_wall(bands["disparity"], 21.3, 0.9)
    assert np.nanmedian(abs(bands["disparity"] - 21.3)) < 0.02
    survey = summary["survey"]
    assert (survey["reduction"] > 1) == (fault != "init")
    assert survey["mosaic"] == (fault == "mosaic")
    assert survey["hot_pixels"] == (pytest.approx(2 * hot.sum(), rel=0.05) if fault == "hot" else 0)
    if fault == "rows":
        assert survey["misalignment"]["most"] == pytest.approx(-1.5, abs=0.1)


def test_tiles_that_start_from_a_quarter_of_the_size_keep_their_precision():
    bands, summary = measure(large_pair(0, 21.3, (1080, 1080)), "--memory=20M")
    assert summary["survey"]["reduction"] == 4
    assert_wall(bands["disparity"], 21.3, 0.9)
    assert np.nanmedian(abs(bands["disparity"] - 21.3)) < 0.02


def tall(images):
    """Repeats a pair downward until it has over 2.1 megapixels."""
    return [np.tile(image, (2**21 // image.size + 1, 1)) for image in images]


def test_a_large_sharp_pair_keeps_its_thin_objects():
    def bars(cols):
        return (cols % 40 >= 9) & (cols % 40 < 15) & (cols > 40)

    near = [paint(ROWS, COLS + shift, seed=2) for shift in (0, 12)]
    images = [np.where(bars(COLS + 12 * k), near[k], far) for k, far in enumerate(wall(4))]
    bands, summary = measure(tall(images), "--range=0:16")
    assert summary["survey"]["reduction"] == 1
    assert_wall(bands["disparity"][:, 6::5], 12, 0.95)


def test_the_tiles_of_a_large_soft_pair_start_from_half_its_size():
    noise = np.random.default_rng(3).normal(0, 8, (2, *SHAPE)).astype("float32")
    images = [ndimage.gaussian_filter(image, 3) + own for image, own in zip(wall(), noise, strict=True)]
    for image, sharp in zip(images, wall(), strict=True):
        image[:64] = sharp[:64]
    bands, summary = measure(tall(images), "--range=0:16")
    assert summary["survey"]["reduction"] == 2
    assert np.mean(abs(bands["disparity"][:, 1:] - 7.3) < 1) > 0.9


def test_a_range_may_be_wider_than_the_images():
    assert_wall(measure(wall(), "--range=-8192:8192")[0]["disparity"])


def test_a_range_may_have_more_levels_than_the_matcher():
    texture = ndimage.gaussian_filter(np.random.default_rng(1).random((8, 8500), "float32"), 1.5)
    found = measure([texture[:, :-4200], texture[:, 4200:]], "--range=0:16384", "--step=1")[0]["disparity"]
    assert_wall(found[:, 4216:], 4200)


def lossless_jpeg(samples):
    """Two components, predicted from the left. The code of each size of difference is that size in 5 bits."""
    pairs = samples.astype(int).reshape(len(samples), -1, 2)
    guesses = np.roll(pairs, 1, axis=1)
    guesses[1:, 0], guesses[0, 0] = pairs[:-1, 0], 1 << 15
    bits = ""
    for difference in (pairs - guesses).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:05b}" + (
            f"{difference + (difference < 0) * ((1 << size) - 1):0{size}b}" if size else ""
        )
    bits += "1" * (-len(bits) % 8)
    segments = {
        0xC3: struct.pack(">BHHB", 16, *pairs.shape) + bytes([0, 0x11, 0, 1, 0x11, 0]),
        0xC4: bytes([0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)]),
        0xDA: bytes([2, 0, 0, 1, 0, 1, 0, 0]),
    }
    header = b"".join(
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments.items()
    )
    return (
        b"\xff\xd8" + header + int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0") + b"\xff\xd9"
    )


@pytest.mark.parametrize("packed", [False, True])
def test_a_dng_gives_its_raw_frame_its_pattern_and_its_levels(packed):
    stored = np.random.default_rng(1).integers(100, 1000, (32, 64), "uint16")
    table = np.arange(1024, dtype="uint16") * 3
    sensor = [
        (33422, "B", 4, (1, 2, 0, 1)),
        (50712, "H", 1024, table.tolist()),
        (50713, "H", 2, (2, 2)),
        (50714, "2I", 4, (200, 1, 421, 2, 220, 1, 230, 1)),
        (50717, "H", 1, 2900),
        (50829, "I", 4, (1, 3, 31, 63)),
    ]
    with tifffile.TiffWriter("raw.dng") as tiff:
        version = [(50706, "B", 4, (1, 4, 0, 0))]
        tiff.write(np.zeros((8, 8, 3), "uint8"), subfiletype=1, subifds=1, extratags=version, metadata=None)
        # tifffile takes tiles that are ready only for a compression that it has, so the tag changes below.
        tiles = {"shape": stored.shape, "dtype": "uint16", "tile": (32, 32), "compression": "zlib"}
        data = (lossless_jpeg(half) for half in np.hsplit(stored, 2)) if packed else stored
        tiff.write(data, photometric="cfa", extratags=sensor, metadata=None, **(tiles if packed else {}))
    if packed:
        with tifffile.TiffFile("raw.dng", mode="r+") as tiff:
            tiff.pages[0].pages[0].tags["Compression"].overwrite(7)
    black = np.tile([[200, 210.5], [220, 230]], (15, 30))
    tifffile.imwrite("bare.tif", (table[stored[1:31, 3:63]].clip(0, 2900) - black).astype("float32"))
    succeed("correct", "bare.tif", "--bayer=GBRG", "-o", "expected.tif")
    assert not succeed("correct", "raw.dng", "-o", "found.tif")["warnings"]
    np.testing.assert_array_equal(tifffile.imread("found.tif"), tifffile.imread("expected.tif"))
    assert "GBRG" in succeed("correct", "raw.dng", "--bayer=RGGB", "-o", "other.tif")["warnings"][0]

    Path("cut.dng").write_bytes(Path("raw.dng").read_bytes()[:-900])
    assert run("correct", "cut.dng", "-o", "cut.tif").returncode == 2


def test_a_jpeg_is_sharpened_and_its_blocks_are_not():
    sharp = paint(ROWS, COLS)
    Image.fromarray(ndimage.gaussian_filter(sharp, 1.2).round().clip(0, 255).astype("uint8")).save(
        "a.jpg", quality=50
    )
    tifffile.imwrite("psf.tif", ndimage.gaussian_filter(np.pad(np.ones((1, 1), "float32"), 7), 1.2))
    succeed("correct", "a.jpg", "--psf=psf.tif", "-o", "c.tif")
    before, after = (
        np.std((image - sharp)[8:-8, 8:-8])
        for image in (np.asarray(Image.open("a.jpg")), tifffile.imread("c.tif"))
    )
    assert after < 0.8 * before
