"""Each job gives what the command gives, and saves the same files."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import subpix
import tifffile
from command import read_field, run

SHIFT = (3.3, -2.6)
PLACE = subpix.Georeference((400000, 15, 0, 6700000, 0, -15), "EPSG:32607")


def command(*words):
    done = run(*words)
    assert done.returncode == 0, done.stderr


def same_file(a, b):
    return Path(a).read_bytes() == Path(b).read_bytes()


def same_content(a, b, but=()):
    """In samples and in all that GDAL says of them, but for the metadata whose names start so."""

    def told(name):
        info = json.loads(subprocess.check_output(["gdalinfo", "-json", name]))
        info["metadata"][""] = {k: v for k, v in info["metadata"][""].items() if not k.startswith(but)}
        return info | {"description": None, "files": None}

    return told(a) == told(b) and np.array_equal(tifffile.imread(a), tifffile.imread(b), equal_nan=True)


def same_image(a, b):
    """But for the record of how they were made."""
    return same_content(a, b, "SETTING_")


@pytest.fixture
def files(texture):
    for name, image in zip(("a.tif", "b.tif"), texture, strict=True):
        subpix.Image(image, georeference=PLACE).save(name)
    return "a.tif", "b.tif"


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--window", "32x48", "--step", 16, "--fill"], {"window": (32, 48), "step": 16, "fill": True}),
        (
            ["--window", "16,32,64", "--prefilter", "log,wallis"],
            {"window": [16, 32, 64], "prefilter": ["log", "wallis"]},
        ),
        (
            ["--prior=3,-3", "--search", "4x6", "--count", "3x2"],
            {"prior": (3, -3), "search": (4, 6), "count": (3, 2)},
        ),
        (
            ["--dates", "2016-07-18,2016-08-03", "--strain"],
            {"dates": ("2016-07-18", np.datetime64("2016-08-03")), "strain": True},
        ),
    ],
)
def test_offsets_write_the_commands_file(files, flags, options):
    command("offsets", *files, "-o", "command.tif", *flags)
    subpix.offsets(*files, **options).save("saved.tif")
    written = subpix.offsets(*files, "written.tif", **options)
    assert same_content("saved.tif", "command.tif")
    assert same_file("written.tif", "command.tif")
    bands = read_field("command.tif")[0]
    assert written.bands == list(bands)
    assert all(np.array_equal(written[name], values, equal_nan=True) for name, values in bands.items())


def test_a_field_survives_reading_and_pickling(files):
    field = subpix.offsets(*files, "f.tif", interval="16d")
    pickle.loads(pickle.dumps(subpix.read_field("f.tif"))).save("again.tif")
    assert same_content("again.tif", "f.tif")
    with pytest.raises(subpix.InputError, match="exists"):
        field.save("f.tif")
    with pytest.raises(ValueError, match="read-only"):
        field.down[0, 0] = 1


def test_a_field_keeps_the_surface_from_stable_ground(texture):
    image = texture[0].astype("f4")
    tilt = np.tile(0.1 * np.arange(5), (4, 1))
    warp = subpix.Field.from_offsets(tilt, 0 * tilt, reference_shape=image.shape, start=0, step=64, window=64)
    pair = subpix.resample(image, offsets=warp).data, image
    plain = subpix.offsets(*pair, window=32, search=4)
    field = subpix.offsets(*pair, window=32, search=4, stable=np.ones(image.shape, "u1"))
    assert not np.any(plain.surface)
    assert np.ptp(field.surface[0]) > 0.3
    for kept in (field, pickle.loads(pickle.dumps(field)), field.with_offsets(field.down, field.across)):
        np.testing.assert_allclose(kept.down + kept.surface[0] + kept.origin_shift[0], plain.down, atol=1e-5)
        assert subpix.compare(plain, kept)["largest"] < 1e-5


def test_unmerged_sizes_share_their_centres(speckle):
    small, large = subpix.unmerged_offsets(*speckle, window="32,64")
    assert (small.window, large.window) == ((32, 32), (64, 64))
    assert np.array_equal(small.rows, large.rows)
    assert np.nanmedian(large.var_down) < np.nanmedian(small.var_down) / 2


def test_own_offsets_move_an_image(texture):
    down = np.full((4, 5), 2.0)
    field = subpix.Field.from_offsets(down, -down, reference_shape=(256, 320), start=0, step=64, window=64)
    moved = subpix.resample(texture[0].astype("f4"), offsets=field, kernel="bilinear").data
    np.testing.assert_allclose(moved[10:-10, 10:-10], texture[0][12:-8, 8:-12], rtol=1e-5)


def test_a_plan_follows_its_options(speckle):
    plan = subpix.OffsetsPlan()
    for options in ({}, {}, {"window": 32}, {"step": 16}):
        assert np.array_equal(
            subpix.offsets(*speckle, plan=plan, **options).down, subpix.offsets(*speckle, **options).down
        )


@pytest.mark.parametrize("name", ["out.tif", "out.img"])
def test_resample_saves_the_commands_file(files, name):
    command("resample", files[1], "-o", f"command-{name}", "--shift=3.3,-2.6")
    subpix.resample(files[1], shift=SHIFT).save(name)
    assert (same_image if name.endswith(".tif") else same_file)(name, f"command-{name}")
    streamed = subpix.resample(files[1], f"streamed-{name}", shift=SHIFT)
    assert np.array_equal(streamed.data, subpix.read_image(name).data, equal_nan=True)


def test_metadata_survives_a_job_in_memory(texture):
    item = subpix.MetadataItem
    image = subpix.Image(
        texture[0],
        bands=[subpix.Band("red", metadata=[item("wavelength", "655")])],
        georeference=PLACE,
        metadata=[item("SENSOR", "Caméra"), item("CLOUDCOVER", "3", "IMAGERY")],
    )
    subpix.resample(image, shift=(0, 0)).save("out.tif")
    saved = subpix.read_image("out.tif")
    assert set(image.metadata) <= set(saved.metadata)
    assert item("wavelength", "655") in saved.bands[0].metadata


def test_a_camera_model_survives_a_job_in_memory(texture):
    axes = "LINE", "SAMP", "LAT", "LONG", "HEIGHT"
    terms = {f"{axis}_{kind}": "8" for axis in axes for kind in ("OFF", "SCALE")}
    terms |= {f"{axis}_{kind}_COEFF": "1" + " 0" * 19 for axis in axes[:2] for kind in ("NUM", "DEN")}
    rpc = [subpix.MetadataItem(name, value, "RPC") for name, value in terms.items()]
    image = subpix.Image(texture[0], georeference=subpix.Georeference(rpc=rpc))
    subpix.resample(image, shift=(0, 0)).save("out.tif")
    assert set(rpc) <= set(subpix.read_image("out.tif").georeference.rpc)


def test_coregister_aligns_and_gives_its_model(speckle):
    aligned = subpix.coregister(*speckle)
    a, b = (np.asarray(image)[20:-20, 20:-20] for image in (speckle[0], aligned))
    assert abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b) > 0.88
    assert np.nanmedian(aligned.field.down) == pytest.approx(SHIFT[0], abs=0.02)
    np.testing.assert_allclose(
        subpix.resample(speckle[1], offsets=aligned.model).data, aligned.data, atol=0.02 * np.abs(b).mean()
    )


def test_unrelated_images_warn_or_raise(speckle):
    unrelated = speckle[0], speckle[1][::-1]
    with pytest.warns(subpix.ResultWarning) as caught:
        assert not subpix.offsets(*unrelated).measured.any()
    assert caught[0].filename == __file__
    with pytest.raises(subpix.NoAlignment):
        subpix.coregister(*unrelated)


def test_stitch_saves_the_commands_files():
    layout = subpix.simulate_scan("scan", (2, 3), size=(200, 240), overlap=25)
    command("stitch", layout, "-o", "command.ome.tif", "--positions", "command.csv")
    scan = subpix.stitch(layout)
    scan.save("saved.ome.tif", positions="saved.csv")
    assert same_file("saved.csv", "command.csv")
    assert np.array_equal(tifffile.imread("saved.ome.tif"), tifffile.imread("command.ome.tif"))
    assert np.array_equal(scan.mosaic().data, tifffile.imread("command.ome.tif"))
    assert np.array_equal(pickle.loads(pickle.dumps(scan)).positions, scan.positions)
    truth = np.loadtxt("scan/truth.csv", delimiter=",", skiprows=1, usecols=(2, 1))
    np.testing.assert_allclose(scan.positions, truth, atol=0.1)

    tiles = [tifffile.imread(Path("scan", name)) for name in scan.names]
    np.testing.assert_allclose(subpix.stitch([tiles[:3], tiles[3:]]).positions, scan.positions, atol=1e-6)
    np.testing.assert_allclose(subpix.stitch(tiles, stage=truth.round(-1)).positions, truth, atol=0.1)


def test_disparity_saves_the_commands_file(texture):
    left, right = texture[0][:, :-8], texture[0][:, 5:-3]
    for name, image in (("l.tif", left), ("r.tif", right)):
        tifffile.imwrite(name, image)
    command("disparity", "l.tif", "r.tif", "-o", "command.tif", "--range", "0:12")
    result = subpix.disparity([left, right], range=(0, 12), rig=[(0, 0), (0, 1)], fused=True)
    assert np.nanmedian(result.disparity) == pytest.approx(5, abs=0.02)
    assert result.fused.data.shape == left.shape
    result.save("saved.tif")
    assert same_image("saved.tif", "command.tif")


def test_disparity_gives_each_pixel_a_depth(texture):
    left, right = texture[0][:, :-8], texture[0][:, 5:-3]
    rig = {
        "cameras": [{"offset": {"down": 0, "across": k}} for k in (0, 1)],
        "focal_length": 500,
        "baseline": 2,
    }
    result = subpix.disparity([left, right], rig=rig, step=1, fill=True)
    assert result.depth.shape == left.shape
    assert np.median(result.depth) == pytest.approx(200, rel=0.005)
    assert result.summary["filled"] == np.sum(result.confidence == 0) > 0


def test_correct_demosaics_a_flat_colour():
    mosaic = np.tile(np.float32([[200, 100], [100, 50]]), (32, 32))
    colour = subpix.correct(mosaic, bayer="RGGB").data
    np.testing.assert_allclose(
        colour[16:-16, 16:-16], np.broadcast_to([200, 100, 50], (32, 32, 3)), rtol=0.01
    )


def test_compare_finds_the_error_against_the_truth():
    pair = subpix.simulate(size=256, shift=SHIFT)
    field = subpix.offsets(pair.reference, pair.secondary)
    wrong = field.with_offsets(field.down + 0.5, field.across)
    assert subpix.compare(field, pair.truth)["rms"]["down"] < 0.02
    assert subpix.compare(wrong, pair.truth)["rms"]["down"] == pytest.approx(0.5, abs=0.02)


def test_xarray_lies_on_the_map(files):
    field = subpix.offsets(*files, interval="16d")
    labelled = field.to_xarray()
    np.testing.assert_allclose(labelled.x, 400000 + 15 * (field.cols + 0.5))
    np.testing.assert_allclose(labelled.y, 6700000 - 15 * (field.rows + 0.5))
    assert (labelled.row[0], labelled.down.attrs["units"]) == (31.5, "pixel")
    assert "32607" in labelled.spatial_ref.attrs["crs_wkt"]
    assert labelled.status.attrs["flag_meanings"].split() == [status.name.lower() for status in subpix.Status]

    # A crop keeps its place, so the offsets are still ground motion.
    reference, secondary = (subpix.read_image(name).to_xarray() for name in files)
    cropped = subpix.offsets(reference[40:, 30:], secondary)
    assert cropped.origin_shift == pytest.approx((40, 30))
    assert np.nanmedian(cropped.down) == pytest.approx(SHIFT[0], abs=0.02)
    for change in (
        subpix.Image,
        lambda a: a.T,
        lambda a: a.rename(x="lon", y="lat"),
        lambda a: a.expand_dims("band", -1),
    ):
        again = subpix.offsets(change(reference[40:, 30:]), change(secondary))
        assert np.array_equal(again.down, cropped.down, equal_nan=True)


def test_a_replaced_file_is_not_taken_for_an_earlier_result(texture):
    first = subpix.resample(texture[0], "out.tif", shift=(1, 0))
    subpix.resample(texture[0], "out.tif", shift=(2, 0), overwrite=True)
    with pytest.raises(subpix.InputError, match="replaced"):
        np.asarray(first)


def test_results_draw_themselves(speckle, texture):
    field = subpix.offsets(*speckle)
    figure = field.plot()
    assert np.array_equal(figure.axes[0].images[0].get_array(), field.down)
    halves = [texture[0][:, :200], texture[0][:, 120:]]
    for result in (
        field,
        subpix.Image(speckle[0]),
        subpix.Image(np.dstack([texture[0]] * 3)),
        subpix.stitch([halves]),
    ):
        assert result._repr_png_().startswith(b"\x89PNG")


def test_results_in_memory_have_reports_too(speckle, texture):
    field = subpix.offsets(*speckle, report="field.html")
    aligned = subpix.coregister(*speckle, report="aligned.html", preview="aligned.png")
    assert np.array_equal(aligned.field.down, field.down, equal_nan=True)
    subpix.resample(speckle[1], offsets=field, report="resampled.html")
    subpix.stitch([[texture[0][:, :200], texture[0][:, 120:]]]).save(report="scan.html")
    for name, words in {
        "field": f"All {field.down.size} windows",
        "aligned": "Model residuals",
        "resampled": "Before and after",
        "scan": "The worst seams",
    }.items():
        assert words in Path(f"{name}.html").read_text()
