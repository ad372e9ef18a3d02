"""Files that are easy to misread: turned, inverted, stacked, faint or mislabelled."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX, read_field, run, succeed
from PIL import Image, ImageOps
from scipy import ndimage
from scipy.io import netcdf_file

ORIENTATION, NO_DATA = 274, 42113
SHIFT = (1.3, -2.4)
QUICK = ["--window=32", "--step=32", "--search=4", "--passes=1"]
RNG = np.random.default_rng


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy(name, *flags):
    succeed("resample", name, "--shift=0,0", "-o", "copy.tif", "--overwrite", *flags)
    return tifffile.imread("copy.tif")


def refusal(name):
    done = run("resample", name, "--shift=0,0", "-o", "refused.tif")
    assert done.returncode == 2
    return done.stderr


def gdal(*words):
    subprocess.run(["gdal_translate", "-q", *map(str, words)], check=True)


def noise(*shape, top=256, dtype="uint8"):
    return RNG(1).integers(1, top, shape).astype(dtype)


def offsets_of(first, second):
    succeed("offsets", first, second, "-o", "field.tif", "--overwrite", *QUICK)
    bands = read_field("field.tif")[0]
    return np.stack([bands["down"].ravel(), bands["across"].ravel()], axis=-1)


def exif(orientation):
    tags = Image.Exif()
    tags[ORIENTATION] = orientation
    return tags


def save_turned(name, pixels, orientation, **options):
    tifffile.imwrite(name, pixels, extratags=[(ORIENTATION, "H", 1, orientation)], **options)


def displayed(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[ORIENTATION] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_read_as_it_is_displayed(orientation):
    pixels = noise(21, 34)
    save_turned("a.tif", pixels, orientation, byteorder="<>"[orientation % 2], bigtiff=orientation > 5)
    np.testing.assert_array_equal(copy("a.tif"), displayed(pixels, orientation))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_a_photograph_is_read_as_it_is_displayed_and_the_run_says_so(name):
    Image.fromarray(noise(21, 34, 3)).save(name, exif=exif(6), lossless=True, subsampling=0)
    shown = np.moveaxis(np.asarray(ImageOps.exif_transpose(Image.open(name))), -1, 0)
    np.testing.assert_allclose(copy(name), shown, atol=4)  # JPEG decoders round differently.
    assert b"Orientation" not in Path("copy.tif").read_bytes()
    assert succeed("resample", name, "--shift=0,0", "-o", "b.tif")["orientation"] == {name: 6}


def test_a_pair_may_be_stored_differently():
    scene = noise(100, 140)
    tifffile.imwrite("a.tif", scene)
    save_turned("b.tif", np.rot90(np.roll(scene, (1, -2), (0, 1))), 6)
    np.testing.assert_allclose(np.median(offsets_of("a.tif", "b.tif"), axis=0), (1, -2), atol=0.01)
    assert "as displayed" in run("offsets", "a.tif", "b.tif", "-o", "f.tif", *QUICK).stdout


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_sensors_mosaic_and_blur_are_turned_with_its_image(orientation):
    raw = (np.tile([[90, 40], [40, 0]], (32, 40)) + 2 * np.arange(80)).astype("uint8")
    psf = np.zeros((15, 15), "float32")
    psf[7, 9] = 1
    tifffile.imwrite("psf.tif", psf)
    results = []
    for tag in 1, orientation:
        save_turned("raw.tif", raw, tag)
        succeed("correct", "raw.tif", "--bayer=RGGB", "--psf=psf.tif", "--noise=0.001", "-o", f"{tag}.tif")
        results.append(tifffile.imread(f"{tag}.tif"))
    expected = np.stack([displayed(band, orientation) for band in results[0]])
    np.testing.assert_allclose(results[1][:, 16:-16, 16:-16], expected[:, 16:-16, 16:-16], atol=1)


def test_a_map_outranks_an_orientation():
    place = [(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0, 0, 0, 5, 5, 0)), (ORIENTATION, "H", 1, 6)]
    tifffile.imwrite("a.tif", noise(21, 34), extratags=place)
    np.testing.assert_array_equal(copy("a.tif"), noise(21, 34))


def test_netcdf_without_a_map_begins_at_its_first_row_unless_gdal_wrote_it():
    pixels = noise(20, 30, dtype="float32")
    with netcdf_file("a.nc", "w") as file:
        file.createDimension("row", 20)
        file.createDimension("col", 30)
        file.createVariable("image", "f", ("row", "col"))[:] = pixels
    np.testing.assert_array_equal(copy("a.nc"), pixels)
    Path("views").mkdir()
    for source in "a.nc", "NETCDF:a.nc:image", 'NETCDF:"a.nc":image':
        gdal("-of", "VRT", source, "a.vrt")
        Path("views/b.vrt").write_text(
            Path("a.vrt").read_text().replace("a.nc", "../a.nc").replace(str(Path.cwd()) + "/", "")
        )
        for name in "a.vrt", "views/b.vrt":
            np.testing.assert_array_equal(copy(name), pixels)
    # Whoever chose rows or a map for a VRT saw them as GDAL shows them.
    for words, rows in (["-srcwin", 0, 0, 30, 8], 8), (["-a_ullr", 0, 20, 30, 0], 20):
        gdal("-of", "VRT", *words, "a.nc", "a.vrt")
        np.testing.assert_array_equal(copy("a.vrt"), pixels[::-1][:rows])
    tifffile.imwrite("a.tif", pixels)
    for place in [], ["-a_srs", "EPSG:4326", "-a_ullr", 0, 20, 30, 0]:
        gdal(*place, "a.tif", "b.nc")
        np.testing.assert_array_equal(copy("b.nc"), pixels)


@pytest.mark.parametrize(
    ("line", "changed", "words"),
    [
        ("samples = 30", "samples = 29", ["too long", "2400", "2320"]),
        ("lines = 20", "lines = 19", ["too long", "2400", "2280"]),
        ("data type = 4", "data type = 2", ["too long", "2400", "1200"]),
        ("data type = 4", "", ["too long", "2400", "600"]),
        ("data type = 4", "data type = 4x", ["data type", "4x"]),
        ("byte order = 1", "byte order = big", ["byte order", "big", "2400"]),
        ("byte order = 1", "byte order = 2", ["byte order"]),
    ],
)
def test_an_envi_header_that_does_not_fit_is_refused(line, changed, words):
    noise(20, 30, dtype=">f4").tofile("a.img")
    header = "ENVI\nsamples = 30\nlines = 20\nbands = 1\ndata type = 4\nbyte order = 1\n"
    Path("a.hdr").write_text(header)
    np.testing.assert_array_equal(copy("a.img"), noise(20, 30))
    Path("a.hdr").write_text(header.replace(line, changed))
    message = refusal("a.img")
    assert all(word in message for word in words), message


def test_a_missing_driver_is_named_despite_the_header_of_a_namesake(monkeypatch):
    tifffile.imwrite("a.tif", noise(20, 30))
    gdal("a.tif", "a.nc")
    gdal("-of", "ENVI", "a.tif", "a.img")
    monkeypatch.setenv("GDAL_SKIP", "netCDF")
    assert "netCDF driver is not installed" in refusal("a.nc")


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
def test_min_is_white_is_inverted_around_its_no_data(dtype):
    pixels = noise(20, 30, dtype=dtype)
    tifffile.imwrite("a.tif", pixels, photometric="miniswhite", extratags=[(NO_DATA, "s", 0, "7")])
    expected = np.where(pixels == 7, np.nan, np.iinfo(dtype).max - pixels)
    np.testing.assert_array_equal(copy("a.tif"), expected)


def pixel_size(name):
    """Down and across, in micrometres."""
    with tifffile.TiffFile(name) as file:
        assert file.pages[0].resolutionunit == tifffile.RESUNIT.CENTIMETER
        return 1e4 / np.array(file.pages[0].resolution[::-1])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (0.001, 0.004), "metadata": {"unit": "nm"}},
        {"imagej": True, "resolution": (1, 4), "metadata": {"unit": "\\u00B5m"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 1, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}},
    ],
)
def test_a_microscopes_pixel_size_is_kept(options):
    tifffile.imwrite("a.tif", noise(96, 96), **options)
    tifffile.imwrite("two.tif", noise(2, 96, 96), **options)
    tifffile.imwrite("psf.tif", np.pad(np.ones((1, 1), "float32"), 7))
    succeed("offsets", "a.tif", "a.tif", "-o", "field.tif", *QUICK)
    for words in [
        ["resample", "GTIFF_DIR:2:two.tif", "--shift=0,0", "-o"],
        ["resample", "a.tif", "--offsets=field.tif", "-o"],
        ["correct", "a.tif", "--psf=psf.tif", "-o"],
    ]:
        succeed(*words, "out.tif", "--overwrite")
        np.testing.assert_allclose(pixel_size("out.tif"), (0.25, 1), rtol=1e-6)


def test_each_series_of_an_ome_tiff_has_its_own_pixel_size():
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for size in 0.5, 2:
            file.write(noise(20, 30), metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    for page, size in (1, 0.5), (2, 2):
        copy(f"GTIFF_DIR:{page}:a.tif")
        np.testing.assert_allclose(pixel_size("copy.tif"), size)


def test_wide_samples_keep_their_levels_under_a_table():
    pixels = noise(20, 30, top=400, dtype="uint16")
    tifffile.imwrite("white.tif", pixels, photometric="miniswhite")
    np.testing.assert_array_equal(copy("white.tif"), 65535 - pixels)
    np.testing.assert_array_equal(copy("white.tif", "--band=1"), pixels)
    tifffile.imwrite("table.tif", pixels, colormap=np.tile(np.arange(65536, dtype="uint16"), (3, 1)))
    np.testing.assert_array_equal(copy("table.tif"), pixels)


@pytest.mark.parametrize("options", [{"imagej": True, "byteorder": ">"}, {"photometric": "minisblack"}])
def test_the_planes_of_a_stack_with_one_directory_are_its_bands(options):
    stack = noise(5, 20, 30, top=4000, dtype="uint16")
    tifffile.imwrite("a.tif", stack, truncate=True, **options)
    np.testing.assert_array_equal(copy("a.tif"), stack)
    np.testing.assert_array_equal(copy("a.tif", "--band=4"), stack[3])
    gdal("a.tif", "first.tif")  # It copies the description.
    np.testing.assert_array_equal(copy("first.tif"), stack[0])
    os.truncate("a.tif", Path("a.tif").stat().st_size - 1000)
    assert "truncated" in refusal("a.tif")


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_band_tagged_as_alpha_is_kept_unless_it_is_opacity(name):
    pixels = noise(40, 50, 4)
    pixels[:5, :, 3] = 0
    Image.fromarray(pixels).save(name)
    np.testing.assert_array_equal(copy(name), np.moveaxis(pixels, -1, 0))
    tifffile.imwrite("psf.tif", np.pad(np.ones((1, 1), "float32"), 7))
    succeed("correct", name, "--psf=psf.tif", "--noise=0.01", "-o", "sharp.tif")
    np.testing.assert_array_equal(tifffile.imread("sharp.tif")[3], pixels[..., 3])

    pixels[12:, :, 3] = 255  # A soft edge remains.
    Image.fromarray(pixels).save(name)
    np.testing.assert_array_equal(np.isnan(copy(name)), [pixels[..., 3] == 0] * 3)


@pytest.mark.parametrize(("dtype", "no_data"), [("uint8", 0), ("float32", -9999)])
def test_a_colour_is_missing_as_a_whole_unless_no_data_cannot_be_a_level(dtype, no_data):
    pixels = noise(20, 30, 3, dtype=dtype)
    pixels[3, 4] = pixels[5, 6, 2] = no_data
    tifffile.imwrite("a.tif", pixels, photometric="rgb", extratags=[(NO_DATA, "s", 0, str(no_data))])
    expected = np.moveaxis(pixels, -1, 0).astype("float32")
    expected[:, 3, 4] = np.nan
    expected[2, 5, 6] = 0 if no_data == 0 else np.nan
    np.testing.assert_array_equal(copy("a.tif"), expected)
    np.testing.assert_array_equal(copy("a.tif", "--band=3"), expected[2])


@pytest.mark.parametrize(
    ("pattern", "dtype", "gain", "pedestal"),
    [
        ("texture", "float64", 0.02, 1e6),
        ("texture", "float64", 1, -1e10),
        ("texture", "float32", 1e-25, 0),
        ("texture", "float64", 1e60, 0),
        ("speckle", "complex64", 1e-20, 0),
        ("speckle", "complex64", 1e20, 0),
        ("speckle", "complex128", 1e-60, 0),
    ],
)
def test_the_scale_of_the_samples_changes_no_result(pattern, dtype, gain, pedestal):
    carrier = ["--doppler=0.3"] if pattern == "speckle" else []
    scene = [f"--pattern={pattern}", "--coherence=0.99", "--size=128", f"--shift={SHIFT[0]},{SHIFT[1]}"]
    succeed("simulate", "a.tif", "b.tif", *scene, *carrier)
    for name in "ab":
        tifffile.imwrite(f"{name}2.tif", tifffile.imread(f"{name}.tif").astype(dtype) * gain + pedestal)
    np.testing.assert_allclose(offsets_of("a2.tif", "b2.tif"), offsets_of("a.tif", "b.tif"), atol=0.003)
    for job in ["resample", "b{}.tif", "--shift=0.5,0.3"], ["coregister", "a{}.tif", "b{}.tif", *QUICK]:
        for kind in "", "2":
            succeed(*(word.format(kind) for word in job), "-o", f"out{kind}.tif", "--overwrite")
        plain = tifffile.imread("out.tif")
        np.testing.assert_allclose(
            (tifffile.imread("out2.tif") - pedestal) / gain, plain, atol=0.01 * np.nanstd(plain)
        )


@pytest.mark.parametrize(("gain", "pedestal"), [(0.1, 1e6), (1e-20, 0)])
def test_the_scale_of_the_samples_changes_no_disparity(gain, pedestal):
    scene = ndimage.gaussian_filter(RNG(1).random((64, 99)), 1)
    tifffile.imwrite("a.tif", scene[:, :96] * gain + pedestal)
    tifffile.imwrite("b.tif", scene[:, 3:] * gain + pedestal)
    succeed("disparity", "a.tif", "b.tif", "--range=0:6", "-o", "d.tif", "--fused=fused.tif")
    np.testing.assert_allclose(tifffile.imread("d.tif")[0, 2:-2, 2:-2], 3, atol=0.05)
    fused = (tifffile.imread("fused.tif") - pedestal) / gain
    np.testing.assert_allclose(fused[8:-8, 8:-8], scene[8:-8, 8:88], atol=0.01)


@pytest.mark.parametrize(("gain", "pedestal"), [(0.1, 1e6), (1e-25, 0), (1e60, 0)])
@pytest.mark.parametrize("flags", [[], ["--bayer=RGGB"]])
def test_the_scale_of_the_samples_changes_no_correction(gain, pedestal, flags):
    scene = ndimage.gaussian_filter(RNG(1).random((64, 96)), 1)
    tifffile.imwrite("psf.tif", ndimage.gaussian_filter(np.pad(np.ones((1, 1), "float32"), 7), 1))
    for name, pixels in ("a", scene), ("b", scene * gain + pedestal):
        tifffile.imwrite(f"{name}.tif", pixels)
        succeed("correct", f"{name}.tif", "--psf=psf.tif", *flags, "-o", f"{name}2.tif")
    plain = tifffile.imread("a2.tif")
    assert plain.dtype == "float32"
    np.testing.assert_allclose((tifffile.imread("b2.tif") - pedestal) / gain, plain, atol=0.002)


@pytest.mark.parametrize(
    ("offsets", "bands"), [((0, 1), (4, 4)), ((-0.5, 0.5), (4, 4)), ((-0.5, 0.5), (4, 3))]
)
def test_a_fused_image_has_every_band_from_its_viewpoint(offsets, bands):
    scene = ndimage.gaussian_filter(RNG(1).random((64, 104, 4), "float32"), (1, 1, 0))
    for name, offset, count in zip("ab", offsets, bands, strict=True):
        tifffile.imwrite(f"{name}.tif", scene[:, 4 + int(4 * offset) :, :count][:, :96], photometric="rgb")
    Path("rig.json").write_text(
        json.dumps({"cameras": [{"offset": {"down": 0, "across": offset}} for offset in offsets]})
    )
    succeed(
        "disparity", "a.tif", "b.tif", "--rig=rig.json", "--range=0:6", "-o", "d.tif", "--fused=fused.tif"
    )
    expected = np.moveaxis(scene[:, 4:100], -1, 0)
    np.testing.assert_allclose(
        tifffile.imread("fused.tif")[:, 8:-8, 8:-8], expected[:, 8:-8, 8:-8], atol=0.01
    )


def test_a_report_judges_a_faint_texture_on_a_pedestal():
    scene = ndimage.gaussian_filter(RNG(1).random((128, 128)), 1) / 10 + 1e6
    tifffile.imwrite("a.tif", scene)
    tifffile.imwrite("b.tif", ndimage.shift(scene - 1e6, (0.5, 2.5), mode="wrap") + 1e6)
    succeed("resample", "b.tif", "--like=a.tif", "--shift=0.5,2.5", "-o", "c.tif", "--report=c.html")
    assert "before and 1.00 after" in Path("c.html").read_text()


@pytest.mark.parametrize(
    ("first", "second", "false_origin"),
    [
        ("EPSG:32634", "EPSG:32734", 10_000_000),
        ("EPSG:31467", "EPSG:5677", 0),  # Northing first, and easting first.
        ("EPSG:32634", "EPSG:32635", None),
        ("EPSG:32634", "EPSG:23034", None),  # Another datum.
    ],
)
def test_one_grid_may_have_two_names(first, second, false_origin):
    scene = ndimage.gaussian_filter(RNG(1).random((110, 110), "float32"), 1)
    for name, system, (row, col), north in ("a", first, (0, 0), 0), ("b", second, (5, 3), false_origin or 0):
        tifffile.imwrite("plain.tif", scene[row : row + 100, col : col + 100])
        x, y = (3.5e6 if "31467" in first else 3e5) + 30 * col, north - 3.7e6 - 30 * row
        gdal("-a_srs", system, "-a_ullr", x, y, x + 3000, y - 3000, "plain.tif", f"{name}.tif")
    if false_origin is None:
        assert ("shows no part" if second == "EPSG:32635" else "different datums") in run(
            "offsets", "a.tif", "b.tif", "-o", "field.tif"
        ).stderr
        return
    np.testing.assert_allclose(np.nanmedian(offsets_of("a.tif", "b.tif"), axis=0), 0, atol=0.01)
    assert read_field("field.tif")[2]["ORIGIN_SHIFT"] == "-5,-3"


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_cube_may_have_more_bands_than_the_process_has_file_handles(planar, compression):
    cube = noise(100, 20, 40)
    stored = np.moveaxis(cube, 0, -1) if planar == "contig" else cube
    options = {"planarconfig": planar, "compression": compression, "tile": (16, 32)}
    tifffile.imwrite("a.tif", stored, photometric="minisblack", **options)
    subprocess.run(
        [SUBPIX, "resample", "a.tif", "--shift=0,0", "--kernel=nearest", "-o", "b.tif", "--threads=2"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)),
        check=True,
    )
    np.testing.assert_array_equal(tifffile.imread("b.tif"), cube)


def test_a_vrt_may_stack_many_files():
    stack = noise(40, 20, 30)
    names = [f"{k}.tif" for k in range(len(stack))]
    for name, plane in zip(names, stack, strict=True):
        tifffile.imwrite(name, plane)
    subprocess.run(["gdalbuildvrt", "-q", "-separate", "a.vrt", *names], check=True)
    np.testing.assert_array_equal(copy("a.vrt"), stack)
    assert "also an input" in run("resample", "a.vrt", "--shift=0,0", "-o", names[-1], "--overwrite").stderr
