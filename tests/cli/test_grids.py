"""Runs the command on pairs and masks that lie on different grids, and on images in a radar's geometry.

Scenes are sums of waves on the ground, so each image is exact on its own grid. GDAL's own tool carries
the pixels' centres from one projection to another.
"""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import read_field, run, succeed

SIZE = (160, 192)
SHIFT = np.array([1.3, -2.4])
GRID = ["--window", 32, "--search", 6, "--step", 16]
UTM = ("EPSG:32607", (660000, 15, 0, 6680000, 0, -15))
RADIUS, E2 = 6378137.0, 0.00669437999014  # WGS 84
MASKED = 1


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scene(rows, cols, band=1.3, seed=1):
    """The ground at any positions in the reference's pixels. `band` is in radians per pixel."""
    random = np.random.default_rng(seed)
    waves = zip(*random.uniform(-band, band, (2, 60)), random.uniform(0, 2 * np.pi, 60), strict=True)
    y, x = np.float32(rows), np.float32(cols)
    return sum(np.cos(float(u) * y + float(v) * x + float(phase)) for u, v, phase in waves)


def save(name, image, place=""):
    tifffile.imwrite(f"{name}.tif", image)
    kind = "CFloat32" if np.iscomplexobj(image) else "Float32"
    Path(f"{name}.vrt").write_text(
        f'<VRTDataset rasterXSize="{image.shape[1]}" rasterYSize="{image.shape[0]}">{place}'
        f'<VRTRasterBand dataType="{kind}" band="1"><SimpleSource><SourceFilename>{name}.tif'
        "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )


def on_map(crs, transform):
    return f"<SRS>{crs}</SRS><GeoTransform>{','.join(map(str, transform))}</GeoTransform>"


def converted(x, y, source, target):
    if source == target:
        return x, y
    text = "".join(f"{a:.12f} {b:.12f}\n" for a, b in zip(np.ravel(x), np.ravel(y), strict=True))
    out = subprocess.check_output(
        ["gdaltransform", "-s_srs", source, "-t_srs", target, "-output_xy"], input=text, text=True
    )
    return np.array(out.split(), float).reshape(-1, 2).T.reshape(2, *np.shape(x))


def centres(transform, rows, cols):
    t = transform
    return t[0] + (cols + 0.5) * t[1] + (rows + 0.5) * t[2], t[3] + (cols + 0.5) * t[4] + (rows + 0.5) * t[5]


def other_grid(crs, pixel, shape, reference=UTM):
    """A north-up grid around the reference's middle, and where its pixels lie in the reference."""
    x, y = converted(*centres(reference[1], SIZE[0] / 2, SIZE[1] / 2), reference[0], crs)
    transform = (x - pixel[1] * shape[1] / 2, pixel[1], 0, y + pixel[0] * shape[0] / 2, 0, -pixel[0])
    # A cubic through exact points is good to a millionth of a pixel over so small a scene.
    u, v = np.meshgrid(*[np.linspace(0, 1, 6)] * 2)
    x, y = converted(*centres(transform, u * shape[0], v * shape[1]), crs, reference[0])
    t = reference[1]
    exact = np.stack([(y - t[3]) / t[5] - 0.5, (x - t[0]) / t[1] - 0.5], axis=-1).reshape(-1, 2)
    terms = np.polynomial.polynomial.polyvander2d
    fit = np.linalg.lstsq(terms(u.ravel(), v.ravel(), [3, 3]), exact, rcond=None)[0]
    found = terms(*(np.indices(shape) / np.reshape(shape, (2, 1, 1))), [3, 3]) @ fit
    return on_map(crs, map(float, transform)), found[..., 0], found[..., 1]


def save_pair(*grid, reference=UTM, change=lambda image, rows, cols: image):
    save("a", scene(*np.indices(SIZE)), on_map(*reference))
    place, rows, cols = other_grid(*grid, reference)
    save("b", change(scene(rows - SHIFT[0], cols - SHIFT[1]), rows, cols), place)


def measure(*flags):
    summary = succeed("offsets", "a.vrt", "b.vrt", "-o", "f.tif", *GRID, "--overwrite", *flags)
    bands = read_field("f.tif")[0]
    return summary, bands, np.stack([bands["down"], bands["across"]], axis=-1)


def rms(values):
    return np.sqrt(np.mean(abs(values) ** 2))


def window_centres(bands):
    return 21.5 + 16 * np.indices(bands["down"].shape)


NEXT_ZONE = ("EPSG:32608", (15, 15), (220, 250))
FINER = (UTM[0], (5, 5), (560, 660))


@pytest.mark.parametrize(
    "grid",
    [
        NEXT_ZONE,
        FINER,
        (UTM[0], (20, 20), (140, 170)),
        (UTM[0], (-15, 15), (190, 220)),
        ("EPSG:3413", (10, 10), (440, 440)),
        ("EPSG:4326", (1e-4, 3e-4), (280, 230)),
    ],
)
def test_offsets_are_in_the_references_pixels(grid):
    save_pair(*grid)
    summary, _, offsets = measure()
    assert rms(offsets - SHIFT) < 0.004
    assert summary["origin_shift"] == {"down": 0, "across": 0}
    assert summary["regridded"]["secondary"] == read_field("f.tif")[2]["SECONDARY_GRID"]


def test_a_secondary_across_the_date_line():
    save_pair(
        "EPSG:4326", (1e-4, 2e-4), (280, 330), reference=("EPSG:32660", (664000, 15, 0, 6680000, 0, -15))
    )
    x = converted(np.array([664000, 666880]), np.full(2, 6680000), "EPSG:32660", "EPSG:4326")[0]
    assert x[0] > 0 > x[1]
    assert rms(measure()[2] - SHIFT) < 0.004


def test_detail_that_the_reference_cannot_hold_is_not_aliased():
    save_pair(*FINER, change=lambda image, rows, cols: image + 20 * np.cos(5.4 * rows + 0.7 * cols))
    assert np.min(measure()[1]["peak"]) > 0.99


def test_motion_may_leave_the_reference():
    save("a", scene(*np.indices(SIZE)), on_map(*UTM))
    place, rows, cols = other_grid(UTM[0], (10, 10), (400, 400))
    save("b", scene(rows - 36, cols), place)
    assert rms(measure("--prior=36,0")[2] - (36, 0)) < 0.004


def test_fill_around_the_secondary_takes_no_part():
    save_pair(*NEXT_ZONE, change=lambda image, rows, cols: np.where(rows + cols < 120, 0, image + 500))
    _, bands, offsets = measure()
    measured = bands["status"] == 0
    assert measured[sum(window_centres(bands)) > 135].all()
    assert abs(offsets - SHIFT)[measured].max() < 0.03


def test_threads_and_memory_change_nothing():
    save_pair(*FINER)
    np.testing.assert_allclose(measure("--threads=1", "--memory=48M")[2], measure()[2], atol=1e-4)


@pytest.mark.parametrize("grid", [NEXT_ZONE, FINER])
def test_coregister_and_resample_align_the_secondary(grid):
    save_pair(*grid)
    reference = scene(*np.indices(SIZE))
    flags = "--save-model", "model.tif", "--report", "page.html"
    assert "secondary" in succeed("coregister", "a.vrt", "b.vrt", "-o", "c.tif", *GRID, *flags)["regridded"]
    aligned = tifffile.imread("c.tif")
    assert rms(aligned - reference) < 0.01 * rms(reference)
    succeed("resample", "b.vrt", "--offsets", "model.tif", "-o", "r.tif")
    np.testing.assert_array_equal(tifffile.imread("r.tif"), aligned)
    succeed("resample", "b.vrt", "--like", "a.vrt", "--shift=1.3,-2.4", "-o", "s.tif")
    assert rms(tifffile.imread("s.tif") - reference) < 0.01 * rms(reference)
    succeed("report", "c.tif")
    assert "has no georeferencing" in run("resample", "b.tif", "--offsets", "model.tif", "-o", "x.tif").stderr


def test_a_field_tied_to_stable_ground_still_aligns():
    save_pair(*NEXT_ZONE)
    tifffile.imwrite("rock.tif", np.ones(SIZE, "uint8"))
    assert rms(measure("--stable", "rock.tif")[2]) < 0.004
    succeed("resample", "b.vrt", "--offsets", "f.tif", "-o", "r.tif")
    assert rms(tifffile.imread("r.tif") - scene(*np.indices(SIZE))) < 0.05


def test_the_nearest_kernel_keeps_labels():
    save_pair(*FINER, change=lambda image, rows, cols: np.float32(image > 0))
    succeed("resample", "b.vrt", "--like", "a.vrt", "--shift=0,0", "--kernel=nearest", "-o", "s.tif")
    assert set(np.unique(tifffile.imread("s.tif"))) == {0, 1}


def test_a_complex_secondary_keeps_its_carrier():
    def speckle(rows, cols):
        return np.complex64((scene(rows, cols, 2) + 1j * scene(rows, cols, 2, seed=2)) * np.exp(2.5j * rows))

    reference = speckle(*np.indices(SIZE))
    save("a", reference, on_map(*UTM))
    place, rows, cols = other_grid(*NEXT_ZONE)
    save("b", speckle(rows - SHIFT[0], cols - SHIFT[1]), place)
    assert rms(measure()[2] - SHIFT) < 0.01
    succeed("coregister", "a.vrt", "b.vrt", "-o", "c.tif", *GRID)
    assert rms(tifffile.imread("c.tif") - reference) < 0.03 * rms(reference)


def test_another_datum_draws_a_warning():
    save_pair("EPSG:26707", (15, 15), (220, 250))
    assert "different datums" in run("offsets", "a.vrt", "b.vrt", "-o", "f.tif", *GRID).stderr


def in_island(rows, cols):
    """A rectangle with a hole."""
    return (abs(rows - 78) < 48) & (abs(cols - 94) < 64) & ~((abs(rows - 78) < 16) & (abs(cols - 94) < 16))


def save_island(place):
    """Writes that shape as GeoJSON. `place` gives the longitude and latitude of the reference's positions."""
    corners = np.array([[-1, -1, 1, 1, -1], [-1, 1, 1, -1, -1]])
    rings = [place(78 + rows * corners[0], 94 + cols * corners[1]) for rows, cols in ((48, 64), (16, 16))]
    shape = {"type": "Polygon", "coordinates": [np.transpose(ring).tolist() for ring in rings]}
    Path("island.json").write_text(json.dumps({"type": "Feature", "properties": {}, "geometry": shape}))


@pytest.mark.parametrize("kind", ["raster", "crop", "json", "shp", "gpkg"])
def test_masks_on_any_grid_or_as_polygons(kind):
    for name, shift in (("a", (0, 0)), ("b", SHIFT)):
        save(name, scene(*(np.indices(SIZE) - np.reshape(shift, (2, 1, 1)))), on_map(*UTM))
    save_island(lambda rows, cols: converted(*centres(UTM[1], rows, cols), UTM[0], "EPSG:4326"))
    mask = "island.vrt" if kind in ("raster", "crop") else f"island.{kind}"
    if kind == "raster":
        place, rows, cols = other_grid("EPSG:3413", (40, 40), (90, 90))
        save("island", np.float32(in_island(rows, cols)), place)
    elif kind == "crop":
        place = on_map(UTM[0], (660000 + 15 * 30, 15, 0, 6680000 - 15 * 20, 0, -15))
        save("island", np.float32(in_island(*np.indices(SIZE)))[20:130, 30:160], place)
    elif kind != "json":
        subprocess.check_call(
            ["ogr2ogr", "-t_srs", UTM[0] if kind == "shp" else "EPSG:3413", mask, "island.json"]
        )
    summary, bands, _ = measure("--mask", mask)
    inside = in_island(*window_centres(bands))
    np.testing.assert_array_equal(bands["status"] != MASKED, inside)
    assert "mask" in summary["regridded"]
    assert measure("--stable", mask)[0]["stable"]["windows"] == inside.sum()


def test_polygons_around_a_pole():
    """The sector from 0 to 90 degrees east is the map's upper right quarter."""
    for name in "ab":
        save(name, scene(*np.indices(SIZE)), on_map("EPSG:3031", (-9400, 100, 0, 7800, 0, -100)))
    ring = [[0, -90], [90, -90], [90, -80], [0, -80], [0, -90]]
    Path("sector.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    bands = measure("--mask", "sector.json")[1]
    rows, cols = window_centres(bands)
    np.testing.assert_array_equal(bands["status"] != MASKED, (rows < 78) & (cols > 94))


def test_masks_that_cannot_be_placed_are_refused():
    save_pair(*NEXT_ZONE)
    save_island(lambda rows, cols: (cols / 100, rows / 100))
    Path("point.json").write_text('{"type": "Point", "coordinates": [-138, 60]}')
    save("far", np.ones((9, 9), "float32"), on_map("EPSG:32633", UTM[1]))
    for reference, mask, reason in [
        ("a.vrt", "island.json", "none of its polygons lies on a.vrt"),
        ("a.vrt", "point.json", "neither an image nor polygons"),
        ("a.vrt", "far.vrt", "shows no part of a.vrt"),
        ("a.tif", "island.json", "a.tif has no georeferencing"),
    ]:
        done = run("offsets", reference, "b.vrt", "-o", "f.tif", "--mask", mask)
        assert (done.returncode, reason in done.stderr) == (2, True), done.stderr


PER_ROW, PER_COL = (
    14 * np.exp(1j * np.radians(102)),
    4 * np.exp(1j * np.radians(12)),
)  # Metres, east + i north
ONE_DAY = ["--interval", "1d", "--velocity-unit", "m/d"]


def radar_place(rows, cols, height=0.0, longitude=-49.0):
    """Longitude and latitude, near the equator. The ground range grows ever slower, and with height."""
    metres = (rows - 80) * PER_ROW + (cols - 4e-4 * cols**2 + 0.3 * height - 90) * PER_COL
    east = np.degrees(metres.real / RADIUS)
    return (longitude + east + 180) % 360 - 180, 0.1 + np.degrees(metres.imag / (RADIUS * (1 - E2)))


def control_points(rows, cols, lon, lat, height=0.0):
    columns = map(np.ravel, np.broadcast_arrays(rows + 0.5, cols + 0.5, lon, lat, height))
    points = "".join(
        f'<GCP Line="{r}" Pixel="{c}" X="{x}" Y="{y}" Z="{z}"/>'
        for r, c, x, y, z in zip(*columns, strict=True)
    )
    return f'<GCPList Projection="EPSG:4326" dataAxisToSRSAxisMapping="2,1">{points}</GCPList>'


def lookup(lon, lat, name="lookup", **more):
    tifffile.imwrite(f"{name}-x.tif", lon)
    tifffile.imwrite(f"{name}-y.tif", lat)
    items = {"SRS": "EPSG:4326", "X_DATASET": f"{name}-x.tif", "Y_DATASET": f"{name}-y.tif"}
    items |= {"GEOREFERENCING_CONVENTION": "PIXEL_CENTER", **more}
    listed = "".join(f'<MDI key="{key}">{value}</MDI>' for key, value in items.items())
    return f'<Metadata domain="GEOLOCATION">{listed}</Metadata>'


def radar_placing(kind, top=0, left=0, longitude=-49.0):
    """The georeferencing of an image that begins at (top, left) of the scene."""
    if kind == "lookup":
        rows, cols = np.indices(SIZE)
        return lookup(*radar_place(rows + top, cols + left, 0, longitude), name=f"from{top}")
    rows, cols = np.mgrid[0:161:32, 0:193:32]
    height = np.random.default_rng(3).uniform(0, 100, rows.shape) * (kind == "mountains")
    return control_points(rows - top, cols - left, *radar_place(rows, cols, height, longitude), height)


def save_radar_pair(place, other=None):
    rows, cols = np.indices(SIZE)
    save("a", scene(rows, cols), place)
    save("b", scene(rows - SHIFT[0], cols - SHIFT[1]), place if other is None else other)


def velocity_errors(bands, per_row=PER_ROW):
    per_col = PER_COL * (1 - 8e-4 * window_centres(bands)[1])
    return abs(bands["east"] + 1j * bands["north"] - bands["down"] * per_row - bands["across"] * per_col)


@pytest.mark.parametrize("longitude", [-49, 180])
@pytest.mark.parametrize("kind", ["level", "mountains", "lookup"])
def test_velocities_in_radar_geometry(kind, longitude):
    save_radar_pair(radar_placing(kind, longitude=longitude), "" if longitude == 180 else None)
    summary, bands, offsets = measure(*ONE_DAY)
    assert rms(offsets - SHIFT) < 0.01
    assert velocity_errors(bands).max() < 0.002
    assert summary["velocity"]["north"] == "true"


def test_stacked_bursts_do_not_shorten_the_rows():
    """Each burst of 40 rows begins 35 rows of ground after the one before, as in a Sentinel-1 SLC."""
    rows, cols = np.meshgrid([0, 40, 80, 120, 159], np.arange(0, 193, 32), indexing="ij")
    save_radar_pair(control_points(rows, cols, *radar_place(rows - 5 * (rows // 40), cols)))
    assert velocity_errors(measure(*ONE_DAY)[1]).max() < 0.002


def test_lookup_rasters_with_a_step_layover_and_a_hole():
    rows, cols = 4 * np.indices((40, 48)) + 1.5
    lon, lat = radar_place(rows, np.where(cols > 150, 300 - cols, cols))
    lon[:3], lat[:3] = 0, 0
    save_radar_pair(lookup(lon, lat, PIXEL_STEP=4, LINE_STEP=4))
    bands = measure(*ONE_DAY)[1]
    rows, cols = window_centres(bands)
    assert velocity_errors(bands)[(rows > 30) & (cols < 130)].max() < 0.002
    assert np.isnan(bands["speed"][(rows < 30) | (cols > 160)]).all()


@pytest.mark.parametrize("kind", ["level", "mountains", "lookup"])
def test_two_crops_of_one_scene_show_no_motion(kind):
    rows, cols = np.indices(SIZE)
    save("a", scene(rows, cols), radar_placing(kind))
    save("b", scene(rows + 7, cols + 3), radar_placing(kind, 7, 3))
    summary, _, offsets = measure()
    assert summary["origin_shift"] == {"down": -7, "across": -3}
    assert np.nanmax(abs(offsets)) < 0.01
    succeed("resample", "b.vrt", "--offsets", "f.tif", "-o", "r.tif")
    assert rms((tifffile.imread("r.tif") - scene(rows, cols))[12:-4, 8:-4]) < 0.02


APART = np.array([24, -16])
IGNORE = "--ignore-georeferencing"


def save_crop(name, top, left, place=None):
    rows, cols = np.indices(SIZE)
    save(name, scene(rows + top, cols + left), radar_placing("level", top, left) if place is None else place)


def save_offsets(name, offset, place=""):
    """A raster of down and across."""
    tifffile.imwrite(f"{name}.tif", np.full((*SIZE, 2), offset, "float32"), planarconfig="contig")
    bands = "".join(
        f'<VRTRasterBand dataType="Float32" band="{band}"><SimpleSource><SourceFilename>{name}.tif'
        f"</SourceFilename><SourceBand>{band}</SourceBand></SimpleSource></VRTRasterBand>"
        for band in (1, 2)
    )
    size = f'rasterXSize="{SIZE[1]}" rasterYSize="{SIZE[0]}"'
    Path(f"{name}.vrt").write_text(f"<VRTDataset {size}>{place}{bands}</VRTDataset>")


def assert_matched(offset, *flags):
    _, bands, offsets = measure(*flags)
    assert np.mean(bands["status"] == 0) > 0.6
    assert np.nanmedian(abs(offsets - offset)) < 0.01


def assert_aligned(secondary, *flags):
    succeed("resample", secondary, *flags, "-o", "r.tif", "--overwrite")
    assert rms((tifffile.imread("r.tif") - scene(*np.indices(SIZE)))[40:-40, 40:-40]) < 0.05


def stretched_placing(top, left):
    """Control points that make the pixels 3% too large."""
    rows, cols = np.mgrid[0:161:32, 0:193:32]
    return control_points(rows, cols, *radar_place(1.03 * rows + top, 1.03 * cols + left))


@pytest.mark.parametrize("stretched", [False, True])
def test_offsets_from_pixel_to_pixel_count_the_control_points_once(stretched):
    save_crop("a", 0, 0)
    save_crop("b", *-APART, stretched_placing(*-APART) if stretched else None)
    save_offsets("given", APART)
    # Like a field of release 0.1.0, this one holds the whole shift and does not say what paired it.
    succeed("offsets", "a.vrt", "b.tif", "-o", "old.tif", *GRID, "--prior=24,-16")
    for prior in ("24,-16", "given.vrt", "old.tif"):
        _, bands, offsets = measure(f"--prior={prior}")
        assert np.mean(bands["status"] == 0) > 0.6
        motion = 0.03 * (np.moveaxis(window_centres(bands), 0, -1) + APART) * stretched
        assert np.nanmedian(abs(offsets - motion)) < 0.1
    for flags in ("--offsets=given.vrt", "--offsets=old.tif"):
        assert_aligned("b.vrt", "--like", "a.vrt", flags)


@pytest.mark.parametrize("kind", ["level", "lookup", "stretched"])
def test_a_shift_is_motion_between_images_that_are_placed_without_a_map(kind):
    rows, cols = np.indices(SIZE)
    scale = 1.03 if kind == "stretched" else 1
    save("a", scene(rows, cols), radar_placing("lookup" if kind == "lookup" else "level"))
    place = stretched_placing(*-APART) if kind == "stretched" else radar_placing(kind, *-APART)
    save("b", scene(scale * rows - APART[0] - SHIFT[0], scale * cols - APART[1] - SHIFT[1]), place)
    assert_aligned("b.vrt", "--like=a.vrt", "--shift=1.3,-2.4")


def test_a_shift_that_repeats_the_distance_between_two_crops_draws_a_warning():
    save_crop("a", 0, 0)
    save_crop("b", *-APART)
    for shift, warns in (("0,0", False), ("24,-16", True)):
        done = run("resample", "b.vrt", "--like=a.vrt", f"--shift={shift}", "-o", f"{warns}.tif")
        assert (done.returncode, IGNORE in done.stderr) == (0, warns)
    assert_aligned("b.vrt", "--like=a.vrt", "--shift=24,-16", IGNORE)


@pytest.mark.parametrize("top", [0, 7])
def test_the_shift_from_stable_ground_is_told_from_that_of_the_origins(top):
    rows, cols = np.indices(SIZE)
    save_crop("a", 0, 0)
    save("b", scene(rows + top - SHIFT[0], cols - SHIFT[1]), radar_placing("level", top, 0))
    tifffile.imwrite("rock.tif", np.ones(SIZE, "uint8"))
    measure("--stable=rock.tif")
    for words in (["report", "f.tif"], ["resample", "b.vrt", "--offsets=f.tif", "-o", "r.tif"]):
        shifts = dict(re.findall(r"(origins differ|stable shift) +(\S+) px down", run(*words).stdout))
        expected = {"stable shift": SHIFT[0]} | ({"origins differ": -top} if top else {})
        assert {label: float(down) for label, down in shifts.items()} == pytest.approx(expected, abs=0.01)


def test_a_field_that_control_points_paired_serves_another_crop():
    save_crop("a", 0, 0)
    save_crop("b", *-APART)
    measure()
    Path("f.tif").rename("first.tif")
    assert read_field("first.tif")[2]["PAIRED_BY"] == "control points"
    assert_matched(APART, "--prior=first.tif", IGNORE)
    assert_aligned("b.tif", "--offsets=first.tif")
    save_crop("b", 7, 0)
    assert_matched(0, "--prior=first.tif")
    assert_aligned("b.vrt", "--offsets=first.tif")


def test_rasters_of_the_references_size_may_carry_another_dates_control_points():
    save_radar_pair(radar_placing("level"))
    other = radar_placing("level", 30, 20)
    save_offsets("prior", (1, -2), other)
    save("reach", np.full(SIZE, 6, "float32"), other)
    save("island", np.float32(in_island(*np.indices(SIZE))), other)
    bands = measure("--mask=island.vrt", "--prior=prior.vrt")[1]
    np.testing.assert_array_equal(bands["status"] != MASKED, in_island(*window_centres(bands)))
    succeed("offsets", "a.vrt", "b.vrt", "-o", "g.tif", "--window=32", "--search=reach.vrt")
    save("slc", np.complex64(scene(*np.indices(SIZE))), radar_placing("level"))
    save("centroid", np.zeros(SIZE, "float32"), other)
    assert_aligned("slc.vrt", "--shift=0,0", "--doppler=centroid.vrt")


@pytest.mark.parametrize(("top", "warns"), [(0.4, True), (3, False)])
def test_a_fractional_shift_between_control_points_draws_a_warning(top, warns):
    save_radar_pair(radar_placing("level"), radar_placing("level", top))
    done = run("offsets", "a.vrt", "b.vrt", "-o", "f.tif", *GRID)
    assert (done.returncode, IGNORE in done.stderr) == (0, warns)


@pytest.mark.parametrize(
    "places",
    [
        (radar_placing("level"), radar_placing("level", 300.4)),
        (radar_placing("level"), stretched_placing(0, 0)),
        (on_map(*UTM), radar_placing("level")),
        (on_map(*UTM), on_map(UTM[0], (660300, 15, 0, 6680000, 0, -15))),
    ],
    ids=["stale", "stretched", "map and points", "maps"],
)
def test_georeferencing_can_be_ignored(places):
    save_radar_pair(*places)
    assert_matched(SHIFT, IGNORE)
    assert_aligned("b.vrt", "--offsets=f.tif")
    assert_aligned("b.vrt", "--like=a.vrt", "--shift=1.3,-2.4", IGNORE)
    succeed("coregister", "a.vrt", "b.vrt", "-o", "c.tif", *GRID, IGNORE, "--preview=c.png")
    assert rms((tifffile.imread("c.tif") - scene(*np.indices(SIZE)))[8:-8, 8:-8]) < 0.05


def test_lookup_rasters_over_rough_terrain_are_followed_exactly():
    """The terrain moves each pixel across by up to 0.4 px, and changes within a few pixels."""
    rows, cols = np.indices(SIZE)
    moved = cols + 0.4 * np.sin(0.9 * rows + 0.8 * cols)
    degrees = (-49, 1e-4, 0, 0.1, 0, -1e-4)
    save("a", scene(rows, cols), on_map("EPSG:4326", degrees))
    save("b", scene(rows, moved), lookup(*centres(degrees, rows, moved)))
    # A bilinear kernel gives back the column of the map at which each pixel was looked up.
    save("columns", moved, lookup(*centres(degrees, rows, moved)))
    succeed("coregister", "a.vrt", "b.vrt", "-o", "c.tif", *GRID, "--model=shift", "--save-model=m.tif")
    succeed("resample", "columns.vrt", "--offsets=m.tif", "--kernel=bilinear", "-o", "r.tif")
    assert np.ptp((tifffile.imread("r.tif") - cols)[4:-4, 4:-4]) < 0.001


def test_compare_adds_back_what_stable_ground_removed():
    rows, cols = np.indices(SIZE)
    save("a", scene(rows, cols))
    save("b", scene(rows - SHIFT[0] - 0.002 * cols, cols - SHIFT[1]))
    tifffile.imwrite("rock.tif", np.ones(SIZE, "uint8"))
    measure()
    Path("f.tif").rename("plain.tif")
    assert "surface_down" in measure("--stable=rock.tif")[1]
    assert max(succeed("compare", "f.tif", "plain.tif")["rms"].values()) < 1e-5


@pytest.mark.parametrize("kind", ["level", "lookup"])
def test_polygons_on_a_radar_image(kind):
    save_radar_pair(radar_placing(kind))
    save_island(radar_place)
    bands = measure("--mask", "island.json")[1]
    np.testing.assert_array_equal(bands["status"] != MASKED, in_island(*window_centres(bands)))


@pytest.mark.parametrize("kind", ["level", "mountains"])
def test_terrain_that_displaces_a_mask_draws_a_warning(kind):
    save_radar_pair(radar_placing(kind))
    save_island(radar_place)
    done = run("offsets", "a.vrt", "b.vrt", "-o", "f.tif", *GRID, "--mask", "island.json")
    assert (done.returncode, "terrain displaces" in done.stderr) == (0, kind == "mountains")


def test_a_secondary_that_only_control_points_place():
    save("a", scene(*np.indices(SIZE)), on_map(*UTM))
    down, across = np.indices((260, 300))
    rows, cols = 0.8 * down + 0.2 * across - 55, 0.8 * across - 0.2 * down
    nodes = np.s_[::37, ::37]
    place = converted(*centres(UTM[1], rows[nodes], cols[nodes]), UTM[0], "EPSG:4326")
    save("b", scene(rows - SHIFT[0], cols - SHIFT[1]), control_points(down[nodes], across[nodes], *place))
    summary, _, offsets = measure()
    assert rms(offsets - SHIFT) < 0.004
    assert summary["regridded"] == {"secondary": "its control points"}


def test_missing_lookup_rasters_matter_only_to_velocities():
    save_radar_pair(radar_placing("lookup"))
    Path("from0-x.tif").unlink()
    assert rms(measure()[2] - SHIFT) < 0.01
    assert (
        "its lookup rasters cannot be used"
        in run("offsets", "a.vrt", "b.vrt", "-o", "g.tif", *ONE_DAY).stderr
    )
