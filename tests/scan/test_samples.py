"""What becomes of samples as other programs save them: palettes, alpha, no-data and inverted greys.

SUBPIX=build/release/bin/subpix pytest tests/scan
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

SUBPIX = Path(os.environ["SUBPIX"]).resolve()
SIZE = (40, 60)
RAMP = np.arange(256)
NO_DATA_TAG = 42113


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[None, "zlib"])
def save(request):
    """Uncompressed and compressed files take different readers."""

    def write(name, pixels, no_data=None, **options):
        tags = [] if no_data is None else [(NO_DATA_TAG, "s", 0, str(no_data))]
        tifffile.imwrite(name, pixels, compression=request.param, extratags=tags, **options)

    return write


def noise(dtype, *channels):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, (*SIZE, *channels), dtype)


def assemble(*flags, tiles=("a.tif",)):
    """The mosaic of tiles that each lie 10 pixels right of the last, and the summary."""
    Path("t.csv").write_text("file,x,y\n" + "".join(f"{name},{10 * k},0\n" for k, name in enumerate(tiles)))
    command = [SUBPIX, "stitch", "t.csv", "--reuse", "t.csv", "-o", "m.tif", "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return tifffile.imread("m.tif"), json.loads(done.stdout)


def green_table(count):
    return np.outer([0, 1, 0], np.linspace(0, 65535, count)).astype("uint16")


@pytest.mark.parametrize(
    ("dtype", "table"),
    [
        ("uint16", green_table(65536)),
        ("uint8", green_table(256)),
        ("uint8", np.tile(RAMP * 256, (3, 1))),
        ("uint8", np.clip([3 * RAMP, 3 * RAMP - 255, 3 * RAMP - 510], 0, 255) * 257),
    ],
    ids=["green16", "green8", "grey", "heat"],
)
def test_a_display_table_leaves_values_alone(save, dtype, table):
    save("a.tif", noise(dtype), photometric="palette", colormap=table.astype("uint16"))
    np.testing.assert_array_equal(assemble()[0], noise(dtype), strict=True)


def test_indexed_colour_becomes_rgb(save):
    colours = np.random.default_rng(2).integers(0, 256, (256, 3), "uint16")
    save("a.tif", noise("uint8"), photometric="palette", colormap=colours.T * 257)
    np.testing.assert_array_equal(assemble()[0], colours[noise("uint8")])


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
def test_four_deep_channels_tagged_rgba_are_all_kept(save, dtype):
    save("a.tif", noise(dtype, 4), photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(assemble()[0], np.moveaxis(noise(dtype, 4), -1, 0))


def test_a_fourth_band_of_bytes_is_kept_unless_it_is_a_mask(save):
    save("a.tif", noise("uint8", 4), photometric="rgb", extrasamples=["unassalpha"])
    mosaic, summary = assemble()
    np.testing.assert_array_equal(mosaic, np.moveaxis(noise("uint8", 4), -1, 0))
    assert summary["warnings"] == []


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_transparent_pixels_are_not_blended(suffix):
    tile = np.full((*SIZE, 4), [10, 20, 30, 255], "uint8")
    Image.fromarray(tile).save("a" + suffix)
    tile[10:20, :50] = [200, 200, 200, 0]
    Image.fromarray(tile).save("b" + suffix)
    mosaic, summary = assemble(tiles=("a" + suffix, "b" + suffix))
    np.testing.assert_array_equal(mosaic, np.broadcast_to([10, 20, 30], (40, 70, 3)))
    assert summary["warnings"] == []


@pytest.mark.parametrize("orientation", range(2, 9))
def test_tiles_are_turned_as_they_are_displayed(orientation):
    image = Image.fromarray(noise("uint8"))
    image.getexif()[274] = orientation
    shown = np.asarray(ImageOps.exif_transpose(image))
    tifffile.imwrite("a.tif", noise("uint8"), extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(assemble()[0], shown)
    image.save("a.jpg", exif=image.getexif(), quality=100)
    np.testing.assert_allclose(assemble("--overwrite", tiles=["a.jpg"])[0], shown.astype(int), atol=2)


@pytest.mark.parametrize("form", [{"imagej": True}, {"imagej": True, "byteorder": ">"}, {}])
def test_a_stack_with_one_directory_keeps_every_plane(form):
    stack = np.moveaxis(noise("uint16", 5), -1, 0)
    tifffile.imwrite(
        "a.tif", stack, truncate=True, photometric="minisblack", metadata={"axes": "CYX"}, **form
    )
    np.testing.assert_array_equal(assemble()[0], stack)
    os.truncate("a.tif", Path("a.tif").stat().st_size - 1000)
    done = subprocess.run([SUBPIX, "stitch", "t.csv"], capture_output=True, text=True, check=False)
    assert "a.tif: truncated: the file holds 4 of its 5 planes" in done.stderr


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_min_is_white_keeps_its_look(save, dtype):
    save("a.tif", noise(dtype), photometric="miniswhite")
    mosaic, summary = assemble()
    np.testing.assert_array_equal(mosaic, ~noise(dtype), strict=True)
    assert "inverted" in summary["warnings"][0]


def test_min_is_white_floats_are_kept_with_a_warning(save):
    save("a.tif", noise("uint8").astype("float32"), photometric="miniswhite")
    mosaic, summary = assemble()
    np.testing.assert_array_equal(mosaic, noise("uint8"))
    assert "negative" in summary["warnings"][0]


@pytest.mark.parametrize(
    ("dtype", "no_data", "channels", "photometric"),
    [
        ("uint16", 65535, (), "minisblack"),
        ("float32", -9999, (), "minisblack"),
        ("uint8", 0, (), "miniswhite"),
        ("uint8", 0, (3,), "rgb"),
    ],
)
def test_no_data_is_not_blended(save, dtype, no_data, channels, photometric):
    tile = np.full((*SIZE, *channels), 100, dtype)
    save("a.tif", tile, photometric=photometric)
    tile[10:20, :50] = no_data
    save("b.tif", tile, no_data, photometric=photometric)
    mosaic, _ = assemble(tiles=("a.tif", "b.tif"))
    assert np.unique(mosaic).tolist() == [155 if photometric == "miniswhite" else 100]


def test_a_saturated_colour_is_not_taken_for_no_data(save):
    tile = np.full((*SIZE, 3), [255, 10, 20], "uint8")
    save("a.tif", tile, 255, photometric="rgb")
    mosaic, summary = assemble()
    np.testing.assert_array_equal(mosaic, tile)
    assert "no-data" in summary["warnings"][0]


def test_profiles_are_read_as_tiles_are(save):
    dark = noise("uint8").astype("uint16") % 3
    flat = 1000 + noise("uint8").astype("uint16")
    save("a.tif", flat + dark)
    save("dark.tif", dark, 0)
    save("flat.tif", flat + dark, photometric="palette", colormap=green_table(65536))
    mosaic, _ = assemble("--flat", "flat.tif", "--dark", "dark.tif")
    np.testing.assert_allclose(mosaic, flat.mean(), atol=0.51)


def test_an_imagej_stack_gives_a_flat_for_each_channel():
    tifffile.imwrite("a.tif", np.full((2, *SIZE), 300, "uint16"), photometric="minisblack")
    flats = np.stack([np.full(SIZE, level, "float32") for level in (1.5, 900)])
    tifffile.imwrite("flat.tif", flats, imagej=True, metadata={"axes": "ZYX"})
    mosaic, summary = assemble("--flat", "flat.tif")
    assert mosaic[:, 0, 0].tolist() == [200, 300]
    assert summary["mosaic"]["flats"] == ["ratio", "raw"]
