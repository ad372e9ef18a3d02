"""Reads the command's mosaics with tifffile and zarr, which share no code with it.

SUBPIX=build/release/bin/subpix pytest tests/mosaic
"""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import zarr

TILE = (300, 620)
PLACES = [(0, 0), (0, 501), (251, 0), (251, 501)]
SIZE = (551, 1121)
LEVELS = [SIZE, (276, 561), (138, 281)]
FORMATS = ["m.ome.tif", "m.ome.zarr"]
OME = {"": "http://www.openmicroscopy.org/Schemas/OME/2016-06"}


def make_scene(dtype: str, channels: int = 1) -> np.ndarray:
    """Noise, indexed by channel, row and column."""
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if "int" in dtype else (-1e6, 1e6)
    return np.random.default_rng(1).uniform(low, high, (channels, *SIZE)).astype(dtype)


def cut(scene: np.ndarray) -> list[np.ndarray]:
    return [scene[:, y : y + TILE[0], x : x + TILE[1]] for y, x in PLACES]


def write_scan(folder: Path, tiles: list[np.ndarray], rgb: bool = False) -> None:
    for k, tile in enumerate(tiles):
        if rgb:
            tifffile.imwrite(folder / f"{k}.tif", np.moveaxis(tile, 0, -1), photometric="rgb")
        else:
            tifffile.imwrite(folder / f"{k}.tif", tile.squeeze(), photometric="minisblack")
    lines = [f"{k}.tif,{x},{y}\n" for k, (y, x) in enumerate(PLACES)]
    (folder / "tiles.csv").write_text("file,x,y\n" + "".join(lines))


def attempt(folder: Path, name: str, *flags: str | bytes) -> subprocess.CompletedProcess[bytes]:
    command = [Path(os.environ["SUBPIX"]).resolve(), "stitch", "tiles.csv", "--reuse", "tiles.csv"]
    return subprocess.run([*command, "-o", name, *flags], cwd=folder, capture_output=True, check=False)


def stitch(folder: Path, name: str, *flags: str | bytes) -> Path:
    result = attempt(folder, name, *flags)
    assert result.returncode == 0, result.stderr
    return folder / name


def read_levels(path: Path) -> list[np.ndarray]:
    """Each indexed by channel, row and column."""
    if path.suffix == ".zarr":
        group = zarr.open_group(path, mode="r")
        return [group[level["path"]][:] for level in group.attrs["multiscales"][0]["datasets"]]
    with tifffile.TiffFile(path) as tiff:
        (series,) = tiff.series
        assert series.kind == "ome"
        levels = [level.asarray() for level in series.levels]
    if series.axes == "YXS":
        return [np.moveaxis(level, -1, 0) for level in levels]
    return [level.reshape(-1, *level.shape[-2:]) for level in levels]


def ome_pixels(path: Path) -> ElementTree.Element:
    pixels = ElementTree.fromstring(tifffile.tiffcomment(path)).find("Image/Pixels", OME)
    assert pixels is not None
    return pixels


def channel_names(path: Path) -> list[str]:
    if path.suffix == ".zarr":
        return [channel["label"] for channel in zarr.open_group(path, mode="r").attrs["omero"]["channels"]]
    return [channel.attrib["Name"] for channel in ome_pixels(path).findall("Channel", OME)]


def halved(image: np.ndarray) -> np.ndarray:
    even = np.pad(image.astype(float), [(0, 0), (0, image.shape[1] % 2), (0, image.shape[2] % 2)], "edge")
    return (even[:, ::2, ::2] + even[:, ::2, 1::2] + even[:, 1::2, ::2] + even[:, 1::2, 1::2]) / 4


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("dtype", "channels", "compression"),
    [
        ("uint8", 1, "deflate"),
        ("uint16", 3, "deflate"),
        ("uint16", 1, "none"),
        ("int16", 1, "deflate"),
        ("uint32", 1, "deflate"),
        ("int32", 1, "none"),
        ("float32", 2, "deflate"),
        ("float64", 1, "deflate"),
    ],
)
def test_every_level(tmp_path: Path, name: str, dtype: str, channels: int, compression: str) -> None:
    scene = make_scene(dtype, channels)
    write_scan(tmp_path, cut(scene))
    levels = read_levels(stitch(tmp_path, name, "--compression", compression))
    assert [level.shape[1:] for level in levels] == LEVELS
    np.testing.assert_array_equal(levels[0], scene, strict=True)
    for k in (1, 2):
        np.testing.assert_allclose(levels[k], halved(levels[k - 1]), rtol=0, atol=0.5)


@pytest.mark.parametrize(("dtype", "predictor"), [("uint16", 2), ("float32", 1)])
def test_tiff_structure(tmp_path: Path, dtype: str, predictor: int) -> None:
    write_scan(tmp_path, cut(make_scene(dtype, 2)))
    path = stitch(tmp_path, "m.ome.tif", "--pixel-size", "0.65")
    with tifffile.TiffFile(path) as tiff:
        assert not tiff.is_bigtiff
        assert len(tiff.pages) == 2
        for page in tiff.pages:
            assert (page.tile, page.compression, page.predictor) == ((512, 512), 8, predictor)
            assert [level.is_reduced for level in (page, *page.pages)] == [False, True, True]
    pixels = ome_pixels(path).attrib
    assert [pixels[f"PhysicalSize{key}"] for key in ("X", "Y", "XUnit")] == ["0.65", "0.65", "\u00b5m"]


def test_zarr_metadata(tmp_path: Path) -> None:
    scene = np.full((2, *SIZE), 100, "uint16")
    scene[0, :100] = 900
    scene[1, :, :600] = 0  # Whole chunks are empty.
    write_scan(tmp_path, cut(scene))
    group = zarr.open_group(stitch(tmp_path, "m.ome.zarr", "--pixel-size", "0.5"), mode="r")
    np.testing.assert_array_equal(group["0"][:], scene)
    (image,) = group.attrs["multiscales"]
    assert image["version"] == "0.4"
    assert group["0"].metadata.compressor.codec_id == "gzip"  # Not every reader of OME-Zarr knows zlib.
    axes = [(axis["name"], axis.get("unit")) for axis in image["axes"]]
    assert axes == [("c", None), ("y", "micrometer"), ("x", "micrometer")]
    assert image["datasets"][2]["coordinateTransformations"] == [
        {"type": "scale", "scale": [1, 2, 2]},
        {"type": "translation", "translation": [0, 0.75, 0.75]},
    ]
    first, second = group.attrs["omero"]["channels"]
    assert first["window"] == {"min": 0, "max": 65535, "start": 100, "end": 900}
    assert first["color"] != second["color"]


@pytest.mark.parametrize("name", FORMATS)
def test_labels_are_never_mixed(tmp_path: Path, name: str) -> None:
    scene = make_scene("uint32")[:, ::8, ::8].repeat(8, 1).repeat(8, 2)[:, : SIZE[0], : SIZE[1]]
    write_scan(tmp_path, cut(scene))
    layout = tmp_path / "tiles.csv"
    layout.write_text(layout.read_text().replace(",501,", ",501.3,"))
    summary = json.loads(attempt(tmp_path, name, "--json").stdout)["mosaic"]
    assert (summary["labels"], summary["integers"]) == (True, "uint32")
    for k, level in enumerate(read_levels(tmp_path / name)):
        np.testing.assert_array_equal(level, scene[:, :: 2**k, :: 2**k], strict=True)


@pytest.mark.parametrize("flags", [[], ["--blend", "average"], ["--memory", "19M"]])
def test_a_rim_of_zeros_does_not_darken_the_mosaic(tmp_path: Path, flags: list[str]) -> None:
    tile = np.full((1, *TILE), 1000, "uint16")
    tile[:, :, -9] = 400  # A correction mixes the last pixel with the padding.
    tile[:, :6] = tile[:, :, -8:] = 0
    write_scan(tmp_path, [tile] * 4)
    mosaic = read_levels(stitch(tmp_path, "m.tif", *flags))[0][0]
    assert np.unique(mosaic[9:, :-9]).tolist() == [1000]
    assert np.unique(mosaic[6:, -9]).tolist() == [400]


@pytest.mark.parametrize("blend", ["linear", "overlay"])
@pytest.mark.parametrize("value", [1000, 65535])
def test_a_rim_of_any_value_yields_to_pictures_and_is_kept_elsewhere(
    tmp_path: Path, value: int, blend: str
) -> None:
    tile = np.random.default_rng(1).integers(2000, 2100, (1, *TILE)).astype("uint16")
    tile[:, :6] = tile[:, :, -8:] = value
    write_scan(tmp_path, [tile] * 4)
    mosaic = read_levels(stitch(tmp_path, "m.tif", "--blend", blend))[0][0]
    assert 2000 <= mosaic[6:, :-8].min() <= mosaic[6:, :-8].max() < 2100
    assert np.unique(mosaic[:6]).tolist() == np.unique(mosaic[:, -8:]).tolist() == [value]


def test_true_zeros_are_blended(tmp_path: Path) -> None:
    counts = np.random.default_rng(1).poisson(0.5, (4, 1, *TILE)).astype("float32")
    write_scan(tmp_path, list(counts))
    mosaic = read_levels(stitch(tmp_path, "m.tif", "--blend", "average"))[0][0]
    np.testing.assert_array_equal(
        mosaic[:251, 501:620], (counts[0, 0, :251, 501:] + counts[1, 0, :251, :119]) / 2
    )


def test_rgb_stays_colour(tmp_path: Path) -> None:
    scene = make_scene("uint8", 3)
    write_scan(tmp_path, cut(scene), rgb=True)
    tiff, store = (stitch(tmp_path, name) for name in FORMATS)
    for path in (tiff, store):
        np.testing.assert_array_equal(read_levels(path)[0], scene)
    with tifffile.TiffFile(tiff) as file:
        assert (file.series[0].axes, file.pages[0].photometric) == ("YXS", tifffile.PHOTOMETRIC.RGB)
    assert "PhysicalSizeX" not in ome_pixels(tiff).attrib
    channels = zarr.open_group(store, mode="r").attrs["omero"]["channels"]
    assert [channel["color"] for channel in channels] == ["FF0000", "00FF00", "0000FF"]


@pytest.mark.parametrize("name", FORMATS)
def test_names_stay_text(tmp_path: Path, name: str) -> None:
    write_scan(tmp_path, cut(make_scene("uint8", 3)))
    names = ['<a b="c">&amp;\'\\\n', "\u03b2-tubulin \U0001f52c"]
    path = stitch(tmp_path, name, "--channel-names", ",".join(names).encode() + b",\xb5m\x01\xef\xbf\xbf")
    assert channel_names(path) == [*names, "\ufffdm\ufffd\ufffd"]


@pytest.mark.parametrize("layout", ["pages", "bands"])
def test_profiles_undo_shading(tmp_path: Path, layout: str) -> None:
    rng = np.random.default_rng(2)
    scene = make_scene("uint8", 2).astype("float32")
    flat = rng.uniform(0.6, 1.3, (2, *TILE)).astype("float32")
    dark = rng.integers(90, 110, TILE).astype("uint16")
    write_scan(tmp_path, [tile * flat + dark for tile in cut(scene)])
    planes = "separate" if layout == "bands" else None
    tifffile.imwrite(tmp_path / "flat.tif", flat, photometric="minisblack", planarconfig=planes)
    tifffile.imwrite(tmp_path / "dark.tif", dark)
    path = stitch(tmp_path, "m.ome.tif", "--flat", "flat.tif", "--dark", "dark.tif")
    np.testing.assert_allclose(read_levels(path)[0], scene, atol=1e-3)


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ([], 1000 + 1000 * 30**1.5 / (30**1.5 + 90**1.5)),
        (["--alpha", "1"], 1250),
        (["--blend", "average"], 1500),
        (["--whole-pixels"], 2000),
        (["--whole-pixels", "--blend", "average"], 1500),
    ],
)
def test_blend_flags(tmp_path: Path, flags: list[str], value: float) -> None:
    write_scan(tmp_path, [np.full((1, *TILE), 1000 * k, "uint16") for k in (1, 2, 3, 4)])
    # 90 pixels from the first tile's right edge, and 30 from the second's left.
    assert read_levels(stitch(tmp_path, "m.tif", *flags))[0][0, 100, 530] == round(value)


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("m.png", [], b"must end in"),
        ("m.zarr", ["--channel-names", "a,b"], b"channel-names"),
        ("m.zarr", ["--flat", "absent.tif"], b"absent.tif"),
        ("m.tif", ["--blend", "median"], b"overlay|average|linear"),
        ("dark.tif", ["--dark", "dark.tif", "--overwrite"], b"also an input"),
    ],
)
def test_refusals_leave_nothing(tmp_path: Path, name: str, flags: list[str], words: bytes) -> None:
    write_scan(tmp_path, cut(make_scene("uint8")))
    tifffile.imwrite(tmp_path / "dark.tif", np.zeros(TILE, "uint8"))
    before = sorted(tmp_path.iterdir())
    result = attempt(tmp_path, name, *flags)
    assert result.returncode == 2
    assert words in result.stderr
    assert sorted(tmp_path.iterdir()) == before
