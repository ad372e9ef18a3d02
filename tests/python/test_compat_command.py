"""cuDenseOffsets.py."""

import shutil
import subprocess
import sysconfig
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
import subpix
from numpy.testing import assert_allclose, assert_array_equal
from subpix.compat.dense_offsets import main

SHIFT = (3.3, -2.6)
SHAPE = (256, 320)
PAIR = ["-r", "a.slc", "-s", "b.slc", "--op", "out/p"]
GEOMETRY = ["--full-geom", "full", "--out-geom", "geom"]


def save_like_isce2(path, image):
    """A flat file of (rows, columns) or (rows, bands, columns), with its XML."""
    types = {"complex64": "CFLOAT", "float32": "FLOAT", "float64": "DOUBLE", "uint8": "BYTE"}
    values = {
        "WIDTH": image.shape[-1],
        "LENGTH": len(image),
        "NUMBER_BANDS": image[0].size // image.shape[-1],
    }
    values |= {"DATA_TYPE": types[image.dtype.name], "SCHEME": "BIL", "BYTE_ORDER": "l"}
    values |= {"FILE_NAME": "/elsewhere/old.slc", "DESCRIPTION": "Kept"}
    properties = (
        f'<property name="{name}"><value>{value}</value></property>' for name, value in values.items()
    )
    Path(path).parent.mkdir(exist_ok=True)
    Path(f"{path}.xml").write_text(f"<imageFile>{''.join(properties)}</imageFile>")
    image.tofile(path)


def xml_values(path):
    return {one.get("name").lower(): one.findtext("value") for one in ET.parse(path).findall("property")}


def read(path):
    return subpix.read_image(path).data


def assert_offsets(path, expected, shape):
    offsets = np.moveaxis(read(path), 0, -1)
    assert_allclose(offsets, np.broadcast_to(expected, (*shape, 2)), atol=0.05)


@pytest.fixture(autouse=True)
def pair(in_empty_folder, speckle):
    save_like_isce2("a.slc", speckle[0])
    save_like_isce2("b.slc", speckle[1])


@pytest.fixture
def geometry():
    """Each pixel's latitude is its row, and its longitude is its column, in hundredths."""
    rows, cols = np.indices(SHAPE)
    save_like_isce2("full/lat.rdr.full", 60 + rows / 100)
    save_like_isce2("full/lon.rdr.full", -140 + cols / 100)
    save_like_isce2("full/los.rdr.full", np.stack([rows, cols], axis=1).astype(np.float32))
    save_like_isce2("full/shadowMask.rdr.full", ((rows + cols) % 2 * 255).astype(np.uint8))


def test_the_installed_command_writes_the_files_and_sidecars():
    command = Path(sysconfig.get_path("scripts"), "cuDenseOffsets.py")
    tuning = ["--oo", "32", "--nwac", "100", "--nwdc", "1", "--drmp", "0", "--gpuid", "0"]
    subprocess.run([command, *PAIR, "--os", "_x", "--kh", "40", *tuning], check=True)
    bands = {"p_x.bip": 2, "p_x_gross.bip": 2, "p_x_snr.bip": 1, "p_x_cov.bip": 3, "p_x_peak.bip": 1}
    written = {path.name for path in Path("out").iterdir()}
    assert written == {name + ending for name in bands for ending in ("", ".xml", ".vrt")}
    for name, count in bands.items():
        values = np.fromfile(f"out/{name}", np.float32).reshape(3, 3, count).transpose(2, 0, 1).squeeze()
        assert_array_equal(read(f"out/{name}"), values)  # GDAL reads this one by its XML.
        assert_array_equal(read(f"out/{name}.vrt"), values)
    assert_offsets("out/p_x.bip", SHIFT, (3, 3))


def test_odd_names_stay_text(speckle):
    folder = 'a & b\'s <"é">'
    save_like_isce2(f"{folder}/{folder}.slc", speckle[0])
    prefix = f"{folder}/{folder}"
    assert main(["-r", f"{prefix}.slc", "-s", "b.slc", "--op", prefix, "--fix-xml", "--fix-vrt"]) == 0
    assert xml_values(f"{prefix}.bip.xml")["file_name"] == f"{prefix}.bip"
    assert_offsets(f"{prefix}.bip.vrt", SHIFT, (2, 3))


@pytest.mark.parametrize(
    ("flags", "rows", "cols"),
    [
        ("--kh 50 --kw 100", [51.5, 101.5, 151.5], [51.5, 151.5]),
        ("--wh 33 --ww 48 --sh 8 --sw 10 --mm 30", [54, 118], [63.5, 127.5, 191.5]),
        ("--aa 3 --rr -10 --nwd 1 --nwa 2 --startpixeldw -1", [61.5], [61.5, 125.5]),
        ("--startpixeldw 90 --startpixelac 10 --endpixelac 210", [121.5], [41.5, 105.5]),
        ("--use-center 1 --wh 65 --startpixeldw 70 --endpixeldw 200 --startpixelac 150", [70, 134], [149.5]),
    ],
)
def test_geometry_lies_on_the_windows_centres(flags, rows, cols, geometry):
    assert main([*PAIR, *GEOMETRY, *flags.split()]) == 0
    rows, cols = np.meshgrid(rows, cols, indexing="ij")
    assert read("out/p.bip").shape[1:] == rows.shape
    assert_allclose(np.fromfile("geom/lat.rdr", np.float64), 60 + rows.ravel() / 100, rtol=1e-14)
    assert_allclose(read("geom/lon.rdr.vrt"), -140 + cols / 100, rtol=1e-14)
    assert_array_equal(read("geom/los.rdr.vrt"), [rows, cols])
    mask = read("geom/shadowMask.rdr.vrt")
    assert mask.dtype == np.uint8
    assert_array_equal(mask, (np.ceil(rows) + np.ceil(cols)) % 2 * 255)

    Path("geom/los.rdr.xml").unlink()
    assert_array_equal(read("geom/los.rdr"), [rows, cols])  # Now by its ENVI header.


def test_geometry_is_not_averaged_with_fill_or_across_the_date_line(geometry):
    rows, cols = np.indices(SHAPE)
    save_like_isce2("full/lat.rdr.full", np.where(rows < 52, 0.0, 60.0))
    save_like_isce2("full/lon.rdr.full", np.where(cols < 52, 179.9, -179.7))
    assert main([*PAIR, *GEOMETRY, "--nwd", "5", "--nwa", "1"]) == 0
    assert_array_equal(read("geom/lat.rdr").ravel(), [0, 60, 60, 60, 0])  # The last lies outside.
    assert_allclose(read("geom/lon.rdr")[0], -179.9)


def test_a_rerun_keeps_the_offsets_unless_told(geometry, capsys):
    assert main(PAIR) == 0
    shutil.copy("a.slc", "b.slc")
    assert main([*PAIR, *GEOMETRY]) == 0
    assert_offsets("out/p.bip", SHIFT, (2, 3))
    assert read("geom/lat.rdr").shape == (2, 3)

    assert main([*PAIR, *GEOMETRY, "--kh", "40"]) == 2
    assert "--redo" in capsys.readouterr().err
    assert main([*PAIR, *GEOMETRY, "--kh", "40", "--redo"]) == 0
    assert_offsets("out/p.bip", (0, 0), (3, 3))


def test_gross_offsets():
    assert main([*PAIR, "--aa", "4", "--rr", "-2", "--sh", "2", "--sw", "2", "--nwd", "2"]) == 0
    assert_offsets("out/p.bip", (-0.7, -0.6), (2, 3))
    gross = np.arange(12, dtype=np.int32).reshape(2, 3, 2) - 5
    gross.tofile("gross")
    assert main([*PAIR, "-g", "1", "--gf", "gross", "--mg", "1", "--redo"]) == 0
    assert_offsets("out/p.bip", SHIFT, (2, 3))
    assert_offsets("out/p_gross.bip", gross, (2, 3))


def test_fixes_the_sidecars_of_moved_inputs(capsys):
    Path("a.slc.vrt").write_text(
        '<VRTDataset rasterXSize="320" rasterYSize="256"><VRTRasterBand dataType="CFloat32" band="1">'
        "<SimpleSource><SourceFilename>burst_01.slc</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    assert main(PAIR) == 2
    assert "burst_01.slc" in capsys.readouterr().err
    before = xml_values("a.slc.xml")
    assert main([*PAIR, "--fix-vrt", "--fix-xml"]) == 0
    assert_offsets("out/p.bip", SHIFT, (2, 3))
    assert xml_values("a.slc.xml") == before | {"file_name": str(Path("a.slc").absolute())}

    Path("a.slc").rename("elsewhere")
    vrt = Path("a.slc.vrt").read_text()
    assert main([*PAIR, "--fix-vrt"]) == 2
    assert Path("a.slc.vrt").read_text() == vrt


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-s absent.slc", "absent.slc"),
        ("--wh 250", "no room for a window of 250"),
        ("--kw 0", "--kw"),
        ("-g 1", "--gross-file"),
        ("-g 1 --gf a.slc", "2x3 windows take 48"),
        ("-g 1 --gf absent", "absent"),
        ("--full-geom . --out-geom geom", "no lat.rdr.full or lat.rdr"),
        ("--full-geom looked --out-geom geom", "is 64x80, but the reference is 256x320"),
    ],
)
def test_bad_input_gives_one_line_and_no_files(flags, cause, capsys):
    save_like_isce2("looked/lat.rdr", np.ones((64, 80)))
    assert main([*PAIR, *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(Path().glob("out/*"))
