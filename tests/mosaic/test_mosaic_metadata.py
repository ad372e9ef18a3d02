"""Finds every kind of tile metadata kept in the mosaic, or left out as docs/mosaics.md says.

SUBPIX=build/release/bin/subpix pytest tests/mosaic
"""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile

SUBPIX = Path(os.environ["SUBPIX"]).resolve()
TILE = np.full((20, 30), 100, "uint16")
GDAL_METADATA = 42112


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def stitch(*tiles: str) -> tuple[list[dict[str, str]], dict[str, Any]]:
    """Writes m.tif and m.zarr. Gives the attributes of Pixels and each Channel, and the Zarr's."""
    Path("t.csv").write_text("file,x,y\n" + "".join(f"{name},{20 * k},0\n" for k, name in enumerate(tiles)))
    for name in ("m.tif", "m.zarr"):
        subprocess.run([SUBPIX, "stitch", "t.csv", "--reuse", "t.csv", "-o", name, "--overwrite"], check=True)
    root = ElementTree.fromstring(tifffile.tiffcomment("m.tif"))
    nodes = [*root.findall(".//{*}Pixels"), *root.findall(".//{*}Channel")]
    return [node.attrib for node in nodes], json.loads(Path("m.zarr/.zattrs").read_text())


def colours(attributes: dict[str, Any]) -> list[str]:
    return [channel["color"] for channel in attributes["omero"]["channels"]]


def gdal_tag(**roles: object) -> list[tuple[int, str, int, str]]:
    items = "".join(f'<Item name="{k.upper()}" sample="0" role="{k}">{v}</Item>' for k, v in roles.items())
    return [(GDAL_METADATA, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>")]


def test_ome_channels_and_pixel_size_are_kept() -> None:
    stated = {
        "Name": ["Nuclei", "Actin"],
        "Fluor": ["DAPI", "Alexa 488"],
        "Color": ["-16711681", "12648447"],
        "ExcitationWavelength": ["405", "488"],
        "EmissionWavelength": ["461", "519.5"],
    }
    metadata = {"axes": "CYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "Channel": stated}
    tifffile.imwrite("a.tif", np.stack([TILE, TILE]), ome=True, metadata=metadata)
    # The mosaic, read again as a tile, gives the same.
    for tile in ("a.tif", "again.tif"):
        (pixels, *channels), attributes = stitch(tile)
        assert {key: [channel[key] for channel in channels] for key in stated} == stated
        assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeY"]) == ("0.5", "0.25")
        assert colours(attributes) == ["FF00FF", "00C0FF"]
        assert attributes["subpix"]["channels"][1] == {
            "fluorophore": "Alexa 488",
            "excitation_nm": 488,
            "emission_nm": 519.5,
        }
        with tifffile.TiffFile("m.tif") as tiff:
            assert tiff.pages[0].get_resolution(tifffile.RESUNIT.MICROMETER) == pytest.approx((2, 4))
        Path("m.tif").rename("again.tif")


def test_channels_with_no_colour_take_that_of_their_light() -> None:
    stated = {"EmissionWavelength": [0.67, 0.46], "EmissionWavelengthUnit": ["\u00b5m"] * 2}
    tifffile.imwrite("a.tif", np.stack([TILE, TILE]), ome=True, metadata={"axes": "CYX", "Channel": stated})
    assert colours(stitch("a.tif")[1]) == ["FF00FF", "0000FF"]


@pytest.mark.parametrize("order", "<>")
def test_imagej_colours_are_kept(order: Any) -> None:
    tables = [np.outer(tint, np.arange(256)).astype("uint8") for tint in ([1, 0, 1], [0, 1, 1])]
    metadata = {"axes": "CYX", "Info": "notes", "LUTs": tables}
    tifffile.imwrite("a.tif", np.stack([TILE, TILE]), imagej=True, byteorder=order, metadata=metadata)
    assert colours(stitch("a.tif")[1]) == ["FF00FF", "00FFFF"]


def test_the_tint_of_a_palette_is_kept() -> None:
    table = np.outer([0, 1, 0], np.arange(65536)).astype("uint16")
    tifffile.imwrite("a.tif", TILE, photometric="palette", colormap=table)
    assert colours(stitch("a.tif")[1]) == ["00FF00"]


def test_envi_names_and_wavelengths_are_kept() -> None:
    TILE.astype("<u2").tofile("a.dat")
    Path("a.hdr").write_text(
        "ENVI\nsamples = 30\nlines = 20\nbands = 1\ndata type = 12\ninterleave = bsq\nbyte order = 0\n"
        "band names = {near}\nwavelength = {0.85}\nwavelength units = Micrometers\n"
    )
    channel = stitch("a.dat")[0][1]
    assert channel["Name"].startswith("near")
    assert channel["EmissionWavelength"] == "850"


@pytest.mark.parametrize(
    ("dots", "unit", "size"),
    [
        (20000, "CENTIMETER", "0.5"),
        (2540, "INCH", "10"),
        (96, "INCH", None),
        (28, "CENTIMETER", None),
        (5, "NONE", None),
        (2, "MICROMETER", None),  # This unit is not in the TIFF standard, and must not pass for inches.
    ],
)
def test_a_resolution_is_a_pixel_size_unless_it_is_a_default(dots: int, unit: str, size: str | None) -> None:
    tifffile.imwrite("a.tif", TILE, resolution=(dots, dots), resolutionunit=unit)
    assert stitch("a.tif")[0][0].get("PhysicalSizeX") == size


def test_scale_offset_unit_and_band_name_are_kept() -> None:
    tags = gdal_tag(scale=0.04, offset=-273.15, unittype="&amp;lt;C&amp;gt;", description="Heat")
    tifffile.imwrite("a.tif", TILE, extratags=tags)
    for tile in ("a.tif", "again.tif"):
        (_, channel), attributes = stitch(tile)
        assert channel["Name"] == "Heat"
        assert attributes["subpix"]["channels"] == [{"unit": "<C>", "scale": 0.04, "offset": -273.15}]
        np.testing.assert_array_equal(tifffile.imread("m.tif"), TILE, strict=True)
        Path("m.tif").rename("again.tif")


def test_scales_that_differ_are_applied() -> None:
    tifffile.imwrite("a.tif", TILE, extratags=gdal_tag(scale=0.5, offset=1))
    tifffile.imwrite("b.tif", TILE // 2, extratags=gdal_tag(scale=1, offset=1))
    assert "subpix" not in stitch("a.tif", "b.tif")[1]
    np.testing.assert_array_equal(tifffile.imread("m.tif"), np.full((20, 50), 51, "float32"), strict=True)


def test_what_describes_one_exposure_is_left_out() -> None:
    own = [
        (271, "s", 0, "Maker"),
        (274, "H", 1, 3),  # Orientation, which is applied.
        (306, "s", 0, "2020:01:02 03:04:05"),
        (33550, "d", 3, (30, 30, 0)),  # A place on the map.
        (33922, "d", 6, (0, 0, 0, 500_000, 4_000_000, 0)),
        (42113, "s", 0, "7"),  # No-data, which is applied.
    ]
    plane = {"PositionX": [5], "PositionY": [6], "ExposureTime": [0.1]}
    metadata = {"AcquisitionDate": "2020-01-02T03:04:05", "Description": "notes", "Plane": plane}
    tifffile.imwrite("a.tif", TILE, ome=True, metadata=metadata, extratags=own)
    assert set(stitch("a.tif")[1]) == {"multiscales", "omero"}
    with tifffile.TiffFile("m.tif") as tiff:
        assert not [code for code, *_ in own if code in tiff.pages[0].tags]
        elements = {node.tag.split("}")[1] for node in ElementTree.fromstring(tiff.ome_metadata).iter()}
    assert elements == {"OME", "Image", "Pixels", "Channel", "TiffData"}
