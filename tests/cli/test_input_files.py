"""Gives the commands images as other programs leave them."""

import os
import shlex
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import read_field, run, succeed
from scipy.io import netcdf_file

PAIRS = Path(__file__).parents[3] / "shared/data/pairs"
ALOS = PAIRS / "sar-alos-complex32/calib_RSLC_ALPSRP025826990_RIO_BRANCO_CR.h5"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(*words):
    done = run(*words)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    return done.stderr


def save_gamma(image):
    image.astype(">c8").tofile("a.slc")
    rows, cols = image.shape
    Path("a.slc.par").write_text(f"range_samples: {cols}\nazimuth_lines: {rows}\nimage_format: FCOMPLEX\n")


def save_snap(image):
    Path("b.data").mkdir()
    Path("b.dim").write_text("<Dimap_Document/>")
    rows, cols = image.shape
    for name, part in ("i_VV", image.real), ("q_VV", image.imag):
        part.astype(">f4").tofile(f"b.data/{name}.img")
        Path(f"b.data/{name}.hdr").write_text(
            f"ENVI\nsamples = {cols}\nlines = {rows}\nbands = 1\ndata type = 4\nbyte order = 1\n"
        )


@pytest.fixture
def images():
    """a.slc from GAMMA, and b.dim from SNAP, moved by (3, -2)."""
    succeed("simulate", "a.tif", "b.tif", "--size", 200, "--shift", "3,-2")
    save_gamma(tifffile.imread("a.tif"))
    save_snap(tifffile.imread("b.tif"))


@pytest.mark.usefixtures("images")
def test_gamma_and_snap_give_what_their_tiffs_give():
    succeed("offsets", "a.tif", "b.tif", "-o", "plain.tif")
    succeed("offsets", "a.slc.par", "b.dim", "-o", "radar.tif")
    np.testing.assert_allclose(read_field("radar.tif")[0]["down"], 3, atol=0.05)
    np.testing.assert_array_equal(tifffile.imread("radar.tif"), tifffile.imread("plain.tif"))

    succeed("resample", "b.tif", "--offsets", "plain.tif", "-o", "from_tiff.tif")
    succeed("resample", "b.data/i_VV.img", "--offsets", "plain.tif", "--like", "a.slc", "-o", "from_snap.tif")
    np.testing.assert_array_equal(tifffile.imread("from_snap.tif"), tifffile.imread("from_tiff.tif"))


@pytest.mark.usefixtures("images")
@pytest.mark.parametrize("output", ["a.slc", "b.data/q_VV.img", "b.data/i_VV.hdr"])
def test_no_file_behind_a_name_is_overwritten(output):
    assert "also an input" in refusal("offsets", "a.slc.par", "b.dim", "-o", output, "--overwrite")


@pytest.mark.skipif(not ALOS.exists(), reason="no sample data")
def test_each_image_has_its_own_polarisation_and_the_field_says_which():
    command = ["offsets", ALOS, ALOS, "-o", "f.tif", "--window", 16, "--search", 4]
    assert "--polarisation HV" in refusal(*command)
    succeed(*command, "--frequency", "A", "--polarisation", "HH", "--secondary-polarisation", "VV")
    bands, _, metadata = read_field("f.tif")
    assert np.nanmax(bands["peak"][0]) < 0.99
    assert metadata["SETTING_reference-polarisation"] == "HH"
    assert metadata["SETTING_secondary-polarisation"] == "VV"
    assert metadata["SETTING_secondary-frequency"] == "A"


def test_a_stack_is_not_taken_for_its_first_page():
    pages = np.arange(3 * 20 * 30, dtype=np.float32).reshape(3, 20, 30)
    tifffile.imwrite("stack.tif", pages, photometric="minisblack")
    copy = ["--shift", "0,0", "-o", "out.tif", "--overwrite"]
    assert "holds 3 pages; open one as GTIFF_DIR:N:stack.tif" in refusal("resample", "stack.tif", *copy)
    for page in 1, 2:
        succeed("resample", f"GTIFF_DIR:{page}:stack.tif", *copy)
        np.testing.assert_array_equal(tifffile.imread("out.tif"), pages[page - 1])

    tifffile.imwrite("thumbnail.tif", pages[0])
    tifffile.imwrite("thumbnail.tif", pages[0, ::4, ::4], append=True)
    succeed("resample", "thumbnail.tif", *copy)


@pytest.mark.parametrize(
    ("skipped", "name", "start", "words"),
    [
        ("HDF5 HDF5Image", "a.h5", b"\x89HDF\r\n\x1a\n", "is HDF5, but GDAL's HDF5 driver"),
        ("HDF5 HDF5Image", 'HDF5:"a.h5"://HH', None, "HDF5 driver"),
        ("netCDF", "a.nc", b"CDF\x01", "netCDF driver"),
        ("netCDF", "NETCDF:a.nc:height", None, "netCDF driver"),
        ("JP2OpenJPEG JP2KAK JP2ECW JP2MrSID", "a.jp2", b"\0\0\0\x0cjP  \r\n\x87\n", "JPEG 2000"),
        ("PNG", "a.png", b"\x89PNG\r\n\x1a\n", "PNG driver"),
    ],
)
def test_a_missing_driver_is_named(monkeypatch, skipped, name, start, words):
    names = [name]
    if start:
        Path(name).write_bytes(start + bytes(100))
        Path("over.vrt").write_text(
            '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand band="1"><SimpleSource>'
            f"<SourceFilename>{name}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )
        names.append("over.vrt")
    monkeypatch.setenv("GDAL_SKIP", skipped)
    for image in names:
        assert words in refusal("resample", image, "--shift", "0,0", "-o", "out.tif")


@pytest.mark.skipif(not ALOS.exists(), reason="no sample data")
def test_netcdf_does_not_stand_in_for_hdf5(monkeypatch):
    monkeypatch.setenv("GDAL_SKIP", "HDF5 HDF5Image")
    assert "HDF5 driver" in refusal(
        "resample", ALOS, "--polarisation", "HH", "--shift", "0,0", "-o", "out.tif"
    )


def gdal(line):
    subprocess.run(shlex.split(line), check=True, capture_output=True)


def refuses_when_cut(name, file):
    succeed("resample", name, "--shift=0,0", "-o", "whole.tif")
    os.truncate(file, Path(file).stat().st_size - 4)
    return "truncated" in refusal("resample", name, "--shift=0,0", "-o", "cut.tif")


@pytest.fixture
def flat():
    succeed("simulate", "a.tif", "b.tif", "--size", "45x63", "--pattern", "texture")
    gdal("gdal_translate -of ENVI -a_srs EPSG:32633 -a_ullr 0 45 63 0 a.tif a.img")
    gdal("gdalwarp -of VRT a.img warped.vrt")


@pytest.mark.usefixtures("flat")
@pytest.mark.parametrize("name", ["warped.vrt", "DERIVED_SUBDATASET:AMPLITUDE:a.img"])
def test_the_files_behind_a_computed_image_are_guarded(name):
    assert "also an input" in refusal("resample", name, "--shift=0,0", "-o", "a.hdr", "--overwrite")
    assert refuses_when_cut(name, "a.img")


@pytest.mark.usefixtures("flat")
@pytest.mark.parametrize("flags", ["", "-co FORMAT=NC2", "-ot Byte"])
def test_a_classic_netcdf_file_that_is_cut_short_is_refused(flags):
    gdal(f"gdal_translate -of netCDF {flags} a.img a.nc")
    assert refuses_when_cut("a.nc", "a.nc")


@pytest.mark.parametrize("variables", ["a", "ab"])
def test_a_netcdf_file_of_records_is_refused_only_when_cut_short(variables):
    with netcdf_file("a.nc", "w") as file:
        file.createDimension("y", None)
        file.createDimension("x", 33)  # Odd, so that records of two variables are padded.
        for name in variables:
            file.createVariable(name, "h", ("y", "x"))[:] = np.ones((20, 33))
    assert refuses_when_cut('NETCDF:"a.nc":a', "a.nc")


@pytest.mark.usefixtures("flat")
@pytest.mark.parametrize("name", ["/vsizip/in.zip/a.tif", "/vsizip/{in.zip}/a.tif"])
def test_an_archive_that_holds_an_input_is_not_replaced(name):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write("a.tif")
    assert "also an input" in refusal("resample", name, "--shift=0,0", "-o", "in.zip", "--overwrite")
