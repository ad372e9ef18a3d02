"""Takes every kind of metadata that GDAL reports through every command that writes a raster."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import run, succeed

MANUAL = Path(__file__).parents[2] / "docs/files.md"
QUICK = ["--window=32", "--step=16", "--search=3", "--passes=1"]
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +o_lon_p=0 +lon_0=10 +datum=WGS84"
RPC = {
    **{f"{axis}_OFF": 40.0 + k for k, axis in enumerate(["LINE", "SAMP", "LAT", "LONG", "HEIGHT"])},
    **{f"{axis}_SCALE": 8.0 for axis in ["LINE", "SAMP", "LAT", "LONG", "HEIGHT"]},
    **{
        f"{name}_COEFF": " ".join(map(str, np.eye(20)[term]))
        for name, term in {"LINE_NUM": 2, "LINE_DEN": 0, "SAMP_NUM": 1, "SAMP_DEN": 0}.items()
    },
}


def items(domain="", **values):
    listed = "".join(f'<MDI key="{key}">{value}</MDI>' for key, value in values.items())
    return f'<Metadata domain="{domain}">{listed}</Metadata>'


def grid(system, transform):
    return f"<SRS>{system}</SRS><GeoTransform>{transform}</GeoTransform>"


PLACES = {
    "map": grid("EPSG:32633", "500000,30,0,4000000,0,-30"),
    "shear": grid("EPSG:32633", "500000,30,4,4000000,1,-20"),
    "rotated pole": grid(ROTATED_POLE, "5,0.01,0,5,0,-0.01"),
    "control points": '<GCPList Projection="EPSG:32633">'
    + "".join(
        f'<GCP Pixel="{x}" Line="{y}" X="{9 * x}" Y="{x - 9 * y}" Z="7"/>'
        for x, y in [(0, 0), (96, 0), (8, 96)]
    )
    + "</GCPList>",
    "camera model": items("RPC", **RPC),
}
ON_DATASET = (
    items(SENSOR="Caméra &amp; co", TIFFTAG_COPYRIGHT="Us", TIFFTAG_IMAGEDESCRIPTION="96 bytes a row")
    + items(TIFFTAG_XRESOLUTION=300, TIFFTAG_YRESOLUTION=200, TIFFTAG_SOFTWARE="other", AREA_OR_POINT="Point")
    + items("IMAGERY", CLOUDCOVER=3)
    + items("ENVI", sensor_type="AVIRIS")
    + items("GEOLOCATION", X_DATASET="lon.tif")
    + items("COLOR_PROFILE", SOURCE_WHITEPOINT="0.3, 0.3, 1")
    + items("IMD", version="AA")
    + '<Metadata domain="xml:XMP" format="xml"><note/></Metadata>'
)
ON_BAND = (
    "<UnitType>K</UnitType><Scale>0.5</Scale><Offset>-3</Offset><NoDataValue>0</NoDataValue>"
    "<CategoryNames><Category>sea</Category></CategoryNames>"
    '<GDALRasterAttributeTable><FieldDefn index="0"><Name>n</Name><Type>0</Type><Usage>0</Usage></FieldDefn>'
    '<Row index="0"><F>1</F></Row></GDALRasterAttributeTable>'
)
# What an output must not inherit, with the words under which the manual lists it.
LEFT_OUT = {
    "TIFFTAG_IMAGEDESCRIPTION": "TIFFTAG_IMAGEDESCRIPTION",
    "TIFFTAG_SOFTWARE": "TIFFTAG_SOFTWARE",
    "GEOLOCATION": "GEOLOCATION",
    "COLOR_PROFILE": "COLOR_PROFILE",
    "IMD": "IMD",
    "xml:XMP": "xml:XMP",
    "STATISTICS_MEAN": "Statistics",
    "categories": "category names",
    "rat": "attribute table",
    "noDataValue": "no-data value",
}
# Each command, and whether its output is the picture itself.
JOBS = {
    "resample": (["resample", "in.vrt", "--shift=0,0", "--kernel=nearest"], True),
    "resample by a field": (["resample", "in.vrt", "--offsets=field.tif", "--kernel=nearest"], True),
    "coregister": (["coregister", "in.vrt", "in.vrt", *QUICK, "--model=shift"], True),
    "correct": (["correct", "in.vrt", "--psf=psf.tif", "--noise=0.01"], True),
    "fused": (
        ["disparity", "in.vrt", "in.vrt", "--range=0:2", "-o", "d.tif", "--overwrite", "--fused"],
        True,
    ),
    "disparity": (["disparity", "in.vrt", "in.vrt", "--range=0:2"], False),
    "offsets": (["offsets", "in.vrt", "in.vrt", *QUICK], False),
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("pixels.tif", np.random.default_rng(1).integers(1, 256, (96, 96), "uint8"))
    tifffile.imwrite("psf.tif", np.pad(np.ones((1, 1), "float32"), 7))


def gdal(line):
    return subprocess.run(shlex.split(line), check=True, capture_output=True, text=True).stdout


def describe(path):
    return json.loads(gdal(f"gdalinfo -json -mdd all -proj4 {path}"))


def write_input(place):
    bands = "".join(
        f'<VRTRasterBand dataType="Byte" band="{k}"><Description>b{k}</Description>{ON_BAND}'
        f"<ColorInterp>{colour}</ColorInterp>{items('IMAGERY', FWHM_UM=0.01)}"
        + items(wavelength=400.5 + k, wavelength_units="Nanometers", fwhm=k, gain="high", STATISTICS_MEAN=9)
        + '<SimpleSource><SourceFilename relativeToVRT="1">pixels.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand>"
        for k, colour in enumerate(["Red", "Green", "Blue"], 1)
    )
    text = f'<VRTDataset rasterXSize="96" rasterYSize="96">{PLACES[place]}{ON_DATASET}{bands}</VRTDataset>'
    Path("in.vrt").write_text(text, encoding="utf-8")


def facts(info):
    """All that gdalinfo says of the picture and its bands, less their storage and their place."""
    derived = {
        "band",
        "block",
        "type",
        "mask",
        "metadata",
        "min",
        "max",
        "mean",
        "minimum",
        "maximum",
        "stdDev",
    }
    elsewhere = {"RPC", "IMAGE_STRUCTURE", "DERIVED_SUBDATASETS", "xml:VRT"}
    found = {(0, "", "rat"): info["rat"]} if "rat" in info else {}
    for number, part in enumerate([info, *info["bands"]]):
        if number:
            found |= {(number, "", key): value for key, value in part.items() if key not in derived}
        for domain, values in part.get("metadata", {}).items():
            if domain not in elsewhere:
                pairs = values.items() if isinstance(values, dict) else [("", values)]
                found |= {(number, domain, key): value for key, value in pairs}
    return found


def ground(path, places, place):
    """Where GDAL puts these (x, y) of a raster: on the map, or for a camera model the other way."""
    flags = ["-rpc", "-i"] if place == "camera model" else []
    text = "".join(f"{x} {y}\n" for x, y in places)
    out = subprocess.check_output(["gdaltransform", *flags, path], input=text, text=True)
    return np.loadtxt(out.splitlines())[:, :2]


def projection(info):
    system = info.get("gcps", info).get("coordinateSystem")
    return system and gdal(f"gdalsrsinfo -o proj4 {shlex.quote(system['wkt'])}")


@pytest.mark.parametrize(
    ("job", "place", "output"),
    [
        *((job, "map", "out.tif") for job in JOBS),
        *((job, "map", "out.img") for job in ("resample", "correct")),
        *(
            (job, place, "out.tif")
            for job in ("resample by a field", "offsets")
            for place in list(PLACES)[1:]
        ),
        *(("resample", place, "out.img") for place in list(PLACES)[1:]),
        ("resample", "control points", "out.tif"),
        ("disparity", "camera model", "out.tif"),
        ("disparity", "shear", "out.img"),
    ],
)
def test_metadata_is_kept_or_documented_as_left_out(job, place, output):
    write_input(place)
    words, is_picture = JOBS[job]
    if "--offsets=field.tif" in words:
        succeed(*JOBS["offsets"][0], "-o", "field.tif")
    succeed(*words, *([] if job == "fused" else ["-o"]), output)
    before, after = describe("in.vrt"), describe(output)

    # The corner and the size of the output's cells, in the input's pixels.
    corner, cell = np.zeros(2), 8 if job == "disparity" else 1
    if job == "offsets":
        cell = 16
        corner = np.array(after["metadata"][""]["FIRST_CENTRE"].split(","), float)[::-1] + 0.5 - cell / 2
    if place == "camera model":
        points = [(43, 42), (44, 41)]
        np.testing.assert_allclose(
            corner + cell * ground(output, points, place), ground("in.vrt", points, place)
        )
    else:
        points = np.array([(0, 0), (3, 0), (1, 2)])
        np.testing.assert_allclose(
            ground(output, points, place), ground("in.vrt", corner + cell * points, place), atol=1e-6, rtol=0
        )
        assert projection(after) == projection(before)

    kept, manual = facts(after), MANUAL.read_text(encoding="utf-8").split("## Metadata")[1].split("\n## ")[0]
    for (number, domain, key), value in facts(before).items():
        found = kept.get((number, domain, key))
        if reason := LEFT_OUT.get(domain) or LEFT_OUT.get(key):
            assert found != value
            assert reason in manual
        elif key == "description" and is_picture and output == "out.img":
            assert found == f"{value} ({400.5 + number} Nanometers)"  # GDAL adds this on reading ENVI.
        elif key == "AREA_OR_POINT" and (job == "resample by a field" or place == "control points"):
            assert found != value
        elif is_picture:
            assert found == value, (number, domain, key)
    assert is_picture or "SENSOR" not in after["metadata"].get("", {})


@pytest.mark.parametrize("place", PLACES)
def test_a_place_comes_back_from_envi(place):
    write_input(place)
    succeed("resample", "in.vrt", "--shift=0,0", "-o", "direct.tif")
    succeed("resample", "in.vrt", "--shift=0,0", "-o", "a.img")
    succeed("resample", "a.img", "--shift=0,0", "-o", "b.img")
    succeed("resample", "b.img", "--shift=0,0", "-o", "back.tif")
    direct, back = describe("direct.tif"), describe("back.tif")
    assert back.get("geoTransform") == direct.get("geoTransform")
    assert back.get("gcps", {}).get("gcpList") == direct.get("gcps", {}).get("gcpList")
    assert back["metadata"].get("RPC") == direct["metadata"].get("RPC")
    assert projection(back) == projection(direct)
    assert back["bands"][0]["description"] == "b1 (401.5 Nanometers)"
    assert "fwhm = {1, 2, 3}" in Path("b.img.hdr").read_text()


def test_an_ordinary_map_needs_no_aux_file():
    gdal("gdal_translate -a_srs EPSG:32633 -a_ullr 0 96 96 0 pixels.tif a.tif")
    for name in "out.tif", "out.img":
        succeed("resample", "a.tif", "--shift=0,0", "-o", name)
    assert not list(Path().glob("*.aux.xml"))


def test_overwriting_removes_what_described_the_old_file_and_nothing_else():
    gdal(
        "gdal_translate -a_ullr 0 96 96 0 -co TFW=YES -mask 1"
        " --config GDAL_TIFF_INTERNAL_MASK NO pixels.tif out.tif"
    )
    gdal("gdal_translate -of VRT out.tif out.tif.vrt")
    gdal("gdal_translate -of PNG -co WORLDFILE=YES -a_ullr 0 96 96 0 pixels.tif out.png")
    gdal("gdal_translate -of ENVI pixels.tif out.img")
    gdal("gdal_translate -of VRT -srcwin 0 0 9 9 out.tif out.vrt")
    Path("out.tif.xml").write_text("<notes/>")
    before = set(Path().iterdir())
    assert (
        "also an input"
        in run("resample", "out.tif.msk", "--shift=0,0", "-o", "out.tif", "--overwrite").stderr
    )
    succeed("resample", "pixels.tif", "--shift=0,0", "-o", "out.tif", "--overwrite")
    assert {path.name for path in before - set(Path().iterdir())} == {"out.tif.msk", "out.tfw", "out.tif.vrt"}


def test_overwriting_spares_the_files_of_a_namesake():
    gdal("gdal_translate -of ENVI pixels.tif pair.img")
    gdal("gdal_translate -of GTiff pixels.tif pair.msk")
    for _ in range(2):
        succeed("offsets", "pixels.tif", "pixels.tif", *QUICK, "-o", "pair", "--overwrite")
        succeed("resample", "pixels.tif", "--shift=0,0", "-o", "a.img", "--report=a.img.html", "--overwrite")
        succeed("resample", "pixels.tif", "--shift=0,0", "-o", "a.img.bsq", "--overwrite")
        assert all(Path(name).exists() for name in ["pair.hdr", "pair.msk", "a.img.hdr"])


def test_an_output_does_not_take_the_header_of_another_image():
    gdal("gdal_translate -of ENVI pixels.tif a.slc.mli")
    header = Path("a.slc.hdr").read_bytes()
    done = run("resample", "pixels.tif", "--shift=0,0", "-o", "a.slc", "--overwrite")
    assert "describes a.slc.mli" in done.stderr
    assert Path("a.slc.hdr").read_bytes() == header
    gdal("gdal_translate -of ENVI pixels.tif b.tif.img")
    for _ in range(2):
        succeed("resample", "pixels.tif", "--shift=0,0", "-o", "b.tif", "--overwrite")
    assert Path("b.tif.hdr").exists()


@pytest.mark.parametrize("mean", [0, 0.3])
def test_a_fourth_channel_of_sparse_counts_is_no_alpha(mean):
    counts = np.random.default_rng(1).poisson([90, 70, 50, mean], (40, 40, 4)).astype("uint16")
    tifffile.imwrite("four.tif", counts, photometric="rgb")
    succeed("resample", "four.tif", "--shift=0,0", "--kernel=nearest", "-o", "a.tif")
    assert np.array_equal(tifffile.imread("a.tif"), np.moveaxis(counts, 2, 0))


def test_signed_samples_that_are_called_min_is_white_keep_their_values():
    values = np.random.default_rng(1).integers(-900, 900, (40, 40), "int16")
    tifffile.imwrite("white.tif", values, photometric="miniswhite")
    succeed("resample", "white.tif", "--shift=0,0", "--kernel=nearest", "-o", "a.tif")
    assert np.array_equal(tifffile.imread("a.tif"), values)


def test_a_world_file_that_the_old_file_overruled_does_not_place_the_new_one():
    gdal("gdal_translate -a_ullr 0 96 96 0 pixels.tif out.tif")
    Path("out.wld").write_text("2\n0\n0\n-2\n500\n900\n")
    succeed("resample", "pixels.tif", "--shift=0,0", "-o", "out.tif", "--overwrite")
    assert "geoTransform" not in describe("out.tif")


def test_a_plane_that_carries_its_stacks_description_is_one_plane():
    plane = np.random.default_rng(1).integers(1, 256, (36, 36), "uint8")
    described = {"description": "ImageJ=1.53\nimages=2", "metadata": None}
    tifffile.imwrite("tiled.tif", plane, tile=(32, 32), **described)
    tifffile.imwrite("plain.tif", plane, **described)
    for name in "tiled.tif", "plain.tif":
        succeed("resample", name, "--shift=0,0", "--kernel=nearest", "-o", "a.tif", "--overwrite")
        Path("tiles.csv").write_text(f"file,x,y\n{name},0,0\n")
        succeed("stitch", "tiles.csv", "-o", "m.ome.tif", "--overwrite")
        assert np.array_equal(tifffile.imread("a.tif"), plane)
        assert np.array_equal(tifffile.imread("m.ome.tif"), plane)


def test_overwriting_an_isce_image_removes_its_descriptions():
    gdal("gdal_translate -of ISCE -srcwin 0 0 48 96 pixels.tif out.slc")
    Path("out.vrt").write_text(
        '<VRTDataset rasterXSize="48" rasterYSize="96"><VRTRasterBand band="1" subClass="VRTRawRasterBand">'
        '<SourceFilename relativeToVRT="1">out.slc</SourceFilename></VRTRasterBand></VRTDataset>'
    )
    succeed("resample", "pixels.tif", "--shift=0,0", "-o", "out.slc", "--overwrite")
    assert sorted(path.name for path in Path().glob("out*")) == ["out.slc", "out.slc.hdr"]


@pytest.mark.parametrize("name", ["a.nc", "a.H5", "a.csv", "a.png", "a.npy", "a.zarr", "a.img.gz"])
def test_a_name_that_promises_another_format_is_refused(name):
    for words in [
        ["resample", "pixels.tif", "--shift=0,0", "-o", name],
        ["offsets", "pixels.tif", "pixels.tif", *QUICK, "-o", name],
        ["offsets", "pixels.tif", "pixels.tif", *QUICK, "--strain", "-o", name],
        ["coregister", "pixels.tif", "pixels.tif", *QUICK, "-o", "b.tif", "--save-model", name],
        ["simulate", name, "b.tif"],
    ]:
        done = run(*words)
        assert (done.returncode, "GeoTIFF" in done.stderr) == (2, True)
    assert len(list(Path().iterdir())) == 2
