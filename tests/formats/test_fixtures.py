"""Opens the files that each release wrote, and checks that this build still writes their like.

`make`, beside this file, says how each fixture came about: b.tif is a.tif moved 2 pixels to the left.
"""

import re
import shutil
import subprocess
from pathlib import Path

import command
import numpy as np
import pytest
import tifffile
import zarr
from command import SUBPIX, read_field, run, table
from numpy.testing import assert_allclose, assert_array_equal

HERE = Path(__file__).parent
RELEASES = sorted(path.name for path in HERE.glob("[0-9]*"))


def succeed(words):
    return command.succeed(*words.split())


def positions(path):
    """x and y, by the tile's base name."""
    return {Path(row["file"]).name: np.array([row["x"], row["y"]], float) for row in table(path)}


def pasted_tiles():
    """What the mosaics hold: each tile at its whole position, over those before it."""
    mosaic = np.zeros((67, 79), np.uint16)
    for name, place in positions("scan/truth.csv").items():
        x, y = place.round().astype(int)
        mosaic[y : y + 40, x : x + 48] = tifffile.imread(f"scan/{name}")
    return mosaic


@pytest.fixture(scope="module", params=[*RELEASES, "this build"])
def fixtures(request, tmp_path_factory):
    if request.param in RELEASES:
        return HERE / request.param
    folder = tmp_path_factory.mktemp("formats")
    subprocess.run([shutil.copy(HERE / "make", folder), SUBPIX], check=True)
    return next(folder.glob("[0-9]*"))


@pytest.fixture(autouse=True)
def in_a_copy(fixtures, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fixtures, tmp_path / "copy"))


def test_field():
    bands, _, items = read_field("field.tif")
    assert " ".join(bands) == "down across peak snr var_down var_across covariance status"
    stated = {"FORMAT_VERSION": "1", "FIRST_CENTRE": "11.5,11.5", "STEP": "12,8", "WINDOW": "16,16"}
    assert stated.items() <= items.items()
    for name, value in {"down": 0, "across": -2, "peak": 1, "covariance": 0, "status": 0}.items():
        assert_allclose(bands[name], np.full((2, 4), value), atol=0.005)

    # Against offsets that say where they are, the errors show each cell's value and its centre.
    rows, cols = np.indices((40, 48), np.float32)
    tifffile.imwrite("ramp.tif", np.stack([rows, cols]), planarconfig="separate", photometric="minisblack")
    found = succeed("compare field.tif ramp.tif")
    errors = bands["down"] - [[11.5], [23.5]], bands["across"] - [11.5, 19.5, 27.5, 35.5]
    assert [found["bias"]["down"], found["bias"]["across"]] == pytest.approx(
        np.mean(errors, (1, 2)), abs=1e-5
    )
    assert found["largest"] == pytest.approx(np.hypot(*errors).max(), abs=1e-5)


@pytest.mark.parametrize("name", ["resampled.tif", "resampled.img"])
def test_resampled_image(name):
    succeed(f"resample {name} -o read.tif --shift 0,0 --kernel nearest")
    expected = np.full((40, 48), np.nan, np.float32)
    expected[:, 2:] = tifffile.imread("b.tif")[:, :-2]
    assert_array_equal(tifffile.imread("read.tif"), expected)


def test_disparity():
    succeed("resample disparity.tif -o read.tif --shift 0,0 --kernel nearest")
    assert_array_equal(tifffile.imread("read.tif"), tifffile.imread("disparity.tif"))
    bands = read_field("read.tif")[0]
    assert list(bands) == ["disparity", "confidence"]
    assert_allclose(bands["disparity"][:, 1:-1], np.full((5, 4), 2), atol=0.005)
    assert_allclose(bands["confidence"][:, 1:-1], 0.8, atol=0.1)
    succeed("disparity a.tif b.tif -o refined.tif --init disparity.tif")
    assert_allclose(read_field("refined.tif")[0]["disparity"][:, 1:-1], 2, atol=0.005)


@pytest.mark.parametrize("name", ["positions.csv", "fiji.txt", "mist.txt"])
def test_positions(name):
    saved = positions("positions.csv")
    expected = np.array(list(saved.values()))
    assert_allclose(expected, list(positions("scan/truth.csv").values()), atol=0.1)
    for layout in (name, "scan/tiles.csv"):
        succeed(f"stitch {layout} --reuse {name} --positions read.csv --overwrite")
        read = positions("read.csv")
        assert list(read) == list(saved)
        assert_array_equal(list(read.values()), expected.round() if name == "mist.txt" else expected)
        if layout != "fiji.txt":
            assert [row["row"] + row["col"] for row in table("read.csv")] == ["00", "01", "10", "11"]


def test_seams():
    seams = table("seams.csv")
    columns = "first,second,status,shift_x,shift_y,score,significance,sigma,residual_x,residual_y"
    assert ",".join(seams[0]).startswith(columns)
    assert [seam["status"] for seam in seams] == ["measured"] * 4
    saved = positions("positions.csv")
    for seam in seams:
        shift, residual = (
            np.array([seam[f"{of}_x"], seam[f"{of}_y"]], float) for of in ("shift", "residual")
        )
        apart = saved[Path(seam["second"]).name] - saved[Path(seam["first"]).name]
        assert_allclose(shift - residual, apart, atol=3e-4)
        assert 0.9 < float(seam["score"]) <= 1
        assert 0 < float(seam["sigma"]) < 0.1


def test_ome_tiff():
    Path("one.csv").write_text("file,x,y\nmosaic.ome.tif,0,0\n")
    succeed("stitch one.csv --reuse one.csv -o read.ome.tif")
    assert_array_equal(tifffile.imread("read.ome.tif"), pasted_tiles())
    xml = tifffile.tiffcomment("read.ome.tif")
    for item in ("Schemas/OME/2016-06", 'Name="DAPI"', 'PhysicalSizeX="0.5"', 'PhysicalSizeY="0.5"'):
        assert item in xml


def test_ome_zarr():
    group = zarr.open_group("mosaic.ome.zarr", mode="r")
    (scales,) = group.attrs["multiscales"]
    assert scales["version"] == "0.4"
    assert scales["datasets"][0]["coordinateTransformations"][0]["scale"] == [1, 0.5, 0.5]
    assert group.attrs["omero"]["channels"][0]["label"] == "DAPI"
    assert_array_equal(group["0"][:], [pasted_tiles()])


@pytest.mark.parametrize(
    ("name", "stated", "newer", "words"),
    [
        (
            "field.tif",
            b'"FORMAT_VERSION">1',
            b'"FORMAT_VERSION">3',
            "resample b.tif -o r.tif --offsets field.tif",
        ),
        (
            "field.tif",
            b'"FORMAT_VERSION">1',
            b'"FORMAT_VERSION">3',
            "offsets a.tif b.tif -o f.tif --window 16 --search 4 --prior field.tif",
        ),
        ("mosaic.ome.tif", b"OME/2016-06", b"OME/2031-01", "stitch mosaic.ome.tif"),
        ("mosaic.ome.tif", b"OME/2016-06", b"OME/2031-01", "report mosaic.ome.tif"),
        ("mosaic.ome.zarr/.zattrs", b'"0.4"', b'"2"', "report mosaic.ome.zarr"),
        (
            "disparity.tif",
            b'VERSION">1',
            b'VERSION">2',
            "disparity a.tif b.tif -o d.tif --init disparity.tif",
        ),
    ],
    ids=["offsets", "prior", "OME", "OME shown", "Zarr shown", "image"],
)
def test_a_newer_version_is_refused(name, stated, newer, words):
    Path(name).write_bytes(Path(name).read_bytes().replace(stated, newer))
    done = run(*words.split())
    assert done.returncode == 2
    assert re.search(f"{Path(name).parts[0]}: is in version (2|3|2031-01) of .* reads up to", done.stderr)
