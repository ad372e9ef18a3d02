"""Runs `subpix offsets` for velocities, stable ground and strain, as a user would.

Map scales are checked against the projections' formulas in Snyder, Map Projections: A Working Manual.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import read_field, run

SIZE = (200, 232)
SHIFT = (1.3, -2.4)
GRID = ["--window", 32, "--search", 6, "--step", 16]
RADIUS, E2 = 6378137.0, 0.00669437999014  # WGS 84
UTM = ("EPSG:32607", (498000, 15, 0, 6680000, 0, -15))
ONE_DAY = ["--interval", "1d", "--velocity-unit", "m/d"]
ROWS, COLS = np.mgrid[: SIZE[0], : SIZE[1]]


def scene(down=0.0, across=0.0):
    """A sum of waves, exact at any position. What lay at p - (down, across) is seen at p."""
    random = np.random.default_rng(1)
    waves = zip(*random.uniform(-1.3, 1.3, (2, 150)), random.uniform(0, 2 * np.pi, 150), strict=True)
    y, x = np.float32(ROWS - down), np.float32(COLS - across)
    return sum(np.cos(float(u) * y + float(v) * x + float(phase)) for u, v, phase in waves)


STILL = scene()
MOVED = scene(*SHIFT) + np.random.default_rng(2).normal(0, 1, SIZE)


def save(name, image, crs=None, transform=None, extra=""):
    """Writes name.vrt, which puts the image on a map."""
    tifffile.imwrite(f"{name}.tif", np.float32(image))
    place = f"<SRS>{crs}</SRS>" if crs else ""
    if transform:
        place += f"<GeoTransform>{','.join(map(str, transform))}</GeoTransform>"
    Path(f"{name}.vrt").write_text(
        f'<VRTDataset rasterXSize="{image.shape[1]}" rasterYSize="{image.shape[0]}">{place}{extra}'
        f'<VRTRasterBand dataType="Float32" band="1"><SimpleSource><SourceFilename>{name}.tif'
        "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )


def save_pair(*place, secondary=MOVED):
    save("a", STILL, *place)
    save("b", secondary, *place)


def offsets(*flags):
    return run("offsets", "a.vrt", "b.vrt", "-o", "f.tif", *GRID, *flags)


class Field:
    """f.tif, read without GDAL, and the summary of the run that wrote it."""

    def __init__(self, *flags):
        done = offsets(*flags, "--json", "--overwrite")
        assert done.returncode == 0, done.stderr
        self.summary = json.loads(done.stdout)
        self.bands, self.units, self.metadata = read_field("f.tif")
        self.row, self.col = 21.5 + 16 * np.indices(self["down"].shape)

    def __getitem__(self, name):
        return self.bands[name]

    def pair(self, name):
        return [float(number) for number in self.metadata[name].split(",")]

    def on_map(self, t):
        """The centres' x and y, and the offsets along x and y."""
        return (
            t[0] + (self.col + 0.5) * t[1] + (self.row + 0.5) * t[2],
            t[3] + (self.col + 0.5) * t[4] + (self.row + 0.5) * t[5],
            self["across"] * t[1] + self["down"] * t[2],
            self["across"] * t[4] + self["down"] * t[5],
        )

    def assert_velocity(self, east, north):
        speed = np.hypot(east, north)
        assert np.isfinite(speed).all()
        for name, truth in {"east": east, "north": north, "speed": speed}.items():
            assert np.all(abs(self[name] - truth) < 2e-5 * speed), name


def radii(latitude):
    """Metres for a radian of longitude, and of latitude."""
    w = 1 - E2 * np.sin(latitude) ** 2
    return RADIUS * np.cos(latitude) / w**0.5, RADIUS * (1 - E2) / w**1.5


def scatter(values):
    return 1.4826 * np.median(abs(values - np.median(values)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        (*UTM, 1 / 0.9996),
        ("EPSG:32607+5773", (498000, 15, 0, 6680000, 0, 15), 1 / 0.9996),
        ("+proj=utm +zone=7 +ellps=intl +towgs84=-87,-98,-121", (498000, 8, 12, 6680000, 6, -16), 1 / 0.9996),
        ("+proj=tmerc +datum=WGS84 +units=us-ft", (0, 10, 0, 9e6, 0, -10), 1200 / 3937),
        ('LOCAL_CS["site",UNIT["foot",0.3048]]', (50, 2, 0, 70, 0, -2), 0.3048),
    ],
    ids=["utm", "south up", "rotated and oblong", "feet", "local"],
)
def test_velocities_and_their_errors_are_ground_metres(crs, transform, metres):
    save_pair(crs, transform)
    field = Field(*ONE_DAY)
    _, _, dx, dy = field.on_map(transform)
    field.assert_velocity(dx * metres, dy * metres)
    for name, (across, down) in {"sigma_east": transform[1:3], "sigma_north": transform[4:6]}.items():
        variance = down**2 * field["var_down"] + across**2 * field["var_across"]
        variance += 2 * down * across * field["covariance"]
        np.testing.assert_allclose(field[name], metres * np.sqrt(variance), rtol=1e-4)


def test_degrees_across_the_date_line():
    transform = (179.9, 0.001, 0, 70, 0, -0.0005)
    save_pair("EPSG:4326", transform)
    field = Field(*ONE_DAY)
    _, latitude, dx, dy = np.radians(field.on_map(transform))
    parallel, meridian = radii(latitude)
    field.assert_velocity(dx * parallel, dy * meridian)


def test_web_mercator_is_scaled_on_each_axis():
    transform = (1e6, 500, 0, 8.4e6, 0, -500)
    save_pair("EPSG:3857", transform)
    field = Field(*ONE_DAY)
    _, y, dx, dy = field.on_map(transform)
    latitude = np.arctan(np.sinh(y / RADIUS))
    parallel, meridian = radii(latitude)
    field.assert_velocity(dx / RADIUS * parallel, dy / RADIUS * np.cos(latitude) * meridian)


@pytest.mark.parametrize("pole", [1, -1])
def test_polar_stereographic_scale_and_true_north(pole):
    transform = (4e5, 2000, 0, -9e5, 0, -2000)
    save_pair(f"+proj=stere +lat_0={90 * pole} +lat_ts={70 * pole} +lon_0=-45 +R={RADIUS}", transform)
    field = Field(*ONE_DAY)
    x, y, dx, dy = field.on_map(transform)
    rho, at_pole = np.hypot(x, y), (1 + np.sin(np.radians(70))) / 2
    scale = at_pole * (1 + (rho / (2 * RADIUS * at_pole)) ** 2)
    field.assert_velocity(dx / scale, dy / scale)
    Field(*ONE_DAY, "--true-north").assert_velocity(
        pole * (x * dy - y * dx) / rho / scale, -pole * (x * dx + y * dy) / rho / scale
    )


@pytest.mark.parametrize(
    ("flags", "unit", "interval"),
    [
        (["--dates", "2016-02-20,2016-03-07"], "m/yr", 16 / 365.25),
        (["--dates", "2016-07-18T12:00:30Z,2016-07-18T13:00+02:00", "--velocity-unit", "m/s"], "m/s", -3630),
        (["--interval", "90min", "--velocity-unit", "m/d"], "m/d", 1 / 16),
        (["--interval", "0.5yr"], "m/yr", 0.5),
    ],
)
def test_times_and_units(flags, unit, interval):
    save_pair(*UTM)
    field = Field(*flags)
    truth = 15 * SHIFT[1] / interval
    assert np.median(field["east"]) == pytest.approx(truth, rel=0.005)
    assert {field.units[name] for name in list(field.bands)[8:]} == {unit}
    assert field.summary["velocity"]["median_speed"] == pytest.approx(np.median(field["speed"]))


def test_stable_ground_is_brought_to_rest_and_its_excess_widens_the_errors():
    # Rock on the left, with bumps that no error bar sees and no surface fits; ice on the right.
    ice = COLS > 120
    save_pair(
        *UTM, secondary=scene(SHIFT[0] + 2 * ice + 0.3 * np.sin(ROWS / 20) * np.sin(COLS / 10), SHIFT[1])
    )
    save("rock", COLS < 100, *UTM)
    plain, field = Field(*ONE_DAY), Field(*ONE_DAY, "--stable", "rock.vrt")
    rock, report = field.col < 99, field.summary["stable"]
    assert report["measured"] == int(field.metadata["STABLE_COUNT"]) == rock.sum()
    for k, axis in enumerate(["down", "across"]):
        shift = report["shift"][axis]
        assert shift == pytest.approx(SHIFT[k], abs=0.02)
        np.testing.assert_allclose(field[axis], plain[axis] - shift, atol=1e-6)
        assert field.pair("ORIGIN_SHIFT")[k] == pytest.approx(shift)
        added = field[f"var_{axis}"] - plain[f"var_{axis}"]
        assert np.nanmean(added) == pytest.approx(report["surface"][axis]["error"] ** 2, rel=0.01)
        assert field.summary["median"][axis] == pytest.approx(np.nanmedian(field[axis]), abs=0.001)
        assert field.pair("STABLE_SCATTER")[k] == pytest.approx(scatter(field[axis][rock]), abs=1e-5)
    assert (field.metadata["FORMAT_VERSION"], field.summary["warnings"]) == ("1", [])
    assert "--stable" in plain.summary["warnings"][0]
    assert report["velocity_scatter"]["north"] == pytest.approx(scatter(field["north"][rock]), rel=1e-4)
    assert report["scatter"]["down"] > 3 * report["predicted"]["down"]
    # All of the rock shares the error of the shift, so that is in the error bars but not in the scatter.
    shared = report["surface"]["down"]["error"] / report["scatter"]["down"]
    assert shared < 0.6
    own = np.sqrt(field["sigma_north"][rock] ** 2 - (shared * report["velocity_scatter"]["north"]) ** 2)
    assert scatter(field["north"][rock] / own) == pytest.approx(1, abs=0.05)
    assert np.nanmedian(field["north"][field.col > 150]) == pytest.approx(-30, abs=1)
    text = offsets(*ONE_DAY, "--stable", "rock.vrt", "--overwrite").stdout
    assert f"{report['velocity_scatter']['north']:.4g} m/d north" in text


@pytest.mark.parametrize("origin", [None, 498000, 498030])
def test_a_corrected_field_still_aligns_the_images(origin):
    save_pair()
    if origin:
        save("a", STILL, *UTM)
        save("b", MOVED, UTM[0], (origin, *UTM[1][1:]))
    save("rock", np.ones(SIZE))
    assert abs(Field("--stable", "rock.vrt")["across"]).max() < 0.1
    assert run("resample", "b.vrt", "--offsets", "f.tif", "-o", "aligned.tif").returncode == 0
    assert np.std((tifffile.imread("aligned.tif") - STILL)[16:-16, 16:-16]) < 1.1


@pytest.mark.parametrize("place", [(), UTM])
def test_a_removed_surface_is_stored_and_added_back(place):
    down, across = SHIFT[0] + 0.004 * COLS, SHIFT[1] + 0.4 * np.sin(ROWS / 22)
    save_pair(*place, secondary=scene(down, across))
    save("rock", np.ones(SIZE), *place)
    plain = Field()
    Path("f.tif").rename("plain.tif")
    field = Field("--stable", "rock.vrt", "--report", "r.html")
    assert field.metadata["FORMAT_VERSION"] == "2"
    assert field.metadata["STABLE_SURFACE_DOWN"].startswith("a plane")
    assert field.summary["stable"]["surface"]["across"]["stripes"] == [0]
    assert "Removed on stable ground" in Path("r.html").read_text()
    for k, axis in enumerate(["down", "across"]):
        assert np.std(field[axis]) < 0.02
        whole = field[axis] + field[f"surface_{axis}"] + field.pair("ORIGIN_SHIFT")[k]
        np.testing.assert_allclose(whole, plain[axis], atol=1e-5)

    for name in ("f", "plain"):
        assert run("resample", "b.vrt", "--offsets", f"{name}.tif", "-o", f"by-{name}.tif").returncode == 0
    np.testing.assert_allclose(tifffile.imread("by-f.tif"), tifffile.imread("by-plain.tif"), atol=1e-3)
    # A truth is read as a prior is.
    assert json.loads(run("compare", "plain.tif", "f.tif", "--json").stdout)["largest"] < 1e-5

    Path("f.tif").write_bytes(Path("f.tif").read_bytes().replace(b">surface_down<", b">surface_lost<"))
    assert (
        "no band named 'surface_down'" in run("resample", "b.vrt", "--offsets", "f.tif", "-o", "x.tif").stderr
    )


@pytest.mark.parametrize(("side", "cause"), [(0, "zero at the centre"), (60, "9 of the 9")])
def test_too_little_stable_ground_loses_nothing(side, cause):
    save_pair(*UTM)
    save("rock", np.maximum(ROWS, COLS) < side)
    field = Field(*ONE_DAY, "--stable", "rock.vrt")
    assert cause in field.summary["warnings"][0]
    assert field.pair("ORIGIN_SHIFT") == [0, 0]
    assert np.median(field["down"]) == pytest.approx(SHIFT[0], abs=0.01)
    assert np.isfinite(field["sigma_speed"]).all()


def test_strain_of_a_stretched_and_turned_image_with_a_hole():
    stretch, angle = np.array([[1.012, 0.004], [0.004, 0.992]]), 0.01
    deformation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ stretch
    back = np.eye(2) - np.linalg.inv(deformation)
    save_pair(secondary=scene(*np.tensordot(back, [ROWS - 100, COLS - 116], 1)))
    save("use", np.hypot(ROWS - 100, COLS - 100) > 20)
    field = Field("--strain", "--mask", "use.vrt")
    green, gradient = (stretch @ stretch - np.eye(2)) / 2, deformation - np.eye(2)
    names = ["down_per_row", "down_per_col", "across_per_row", "across_per_col"]
    names += ["strain_down", "strain_across", "strain_shear", "rotation"]
    assert list(field.bands)[8:] == names + [f"sigma_{name}" for name in names]
    for name, truth in zip(
        names, [*gradient.flat, green[0, 0], green[1, 1], green[0, 1], angle], strict=True
    ):
        assert np.nanmean(field[name]) == pytest.approx(truth, abs=3e-4), name
        for band in (name, f"sigma_{name}"):
            assert np.array_equal(np.isnan(field[band]), field["status"] != 0)
    assert 0 < field.summary["strain"]["windows"] == field.summary["measured"] < field.summary["windows"]
    assert np.std(Field("--strain", "--strain-reach", 3)["rotation"]) < np.nanstd(field["rotation"]) / 2


@pytest.mark.parametrize("crs", ["EPSG:4326", None])
def test_a_rigid_turn_on_oblong_pixels_is_no_strain(crs):
    width, height = radii(np.radians(70))
    transform = (10, 1e-4, 0, 70.01, 0, -1e-4) if crs else (0, width / height, 0, 0, 0, -1)
    angle = 0.004
    turned = scene(-angle * (COLS - 116) * width / height, angle * (ROWS - 100) * height / width)
    save_pair(crs, transform, secondary=turned)
    field = Field("--strain", *(["--interval", "1yr"] if crs else []))
    assert np.median(field["rotation"]) == pytest.approx(angle, abs=1e-4)
    rates = ["rate_east", "rate_north", "rate_shear"] if crs else []
    for name in ["strain_down", "strain_across", "strain_shear", *rates]:
        assert np.median(field[name]) == pytest.approx(0, abs=1e-4), name
    for name in rates:
        assert field.units[name] == field.units[f"sigma_{name}"] == "1/yr"


def assert_refused(flags, cause):
    before = set(Path().iterdir())
    done = offsets(*flags)
    assert (done.returncode, set(Path().iterdir())) == (2, before)
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--interval 0d", "--interval: must be finite, and not zero"),
        ("--interval 16", "a number with a unit"),
        ("--interval 16ms", "a number with a unit"),
        ("--dates 2016-07-18,20160718", "--dates: the two are the same"),
        ("--dates 2015-02-29,2015-03-16", "dates that exist"),
        ("--dates 2015-03-16", "two ISO 8601 dates"),
        ("--dates 2016-07-18,2016-08-03 --interval 16d", "not both"),
        ("--velocity-unit m/d", "--velocity-unit: velocities need --dates or --interval"),
        ("--true-north", "--true-north: velocities need"),
        ("--strain-reach 2", "without --strain"),
        ("--strain --strain-reach 0", "--strain-reach: 0 is not from 1"),
        ("--unmerged", "needs several window sizes"),
        ("--stable small.vrt", "--stable: small.vrt: is for a grid of 9x9"),
        ("--stable rock.vrt -o rock.tif --overwrite", "also an input"),
        ("--strain -o absent/f.tif", "cannot be created"),
    ],
)
def test_refuses_bad_flags(flags, cause):
    save_pair(*UTM)
    save("small", np.ones((9, 9)))
    save("rock", np.ones(SIZE))
    assert_refused(flags.split(), cause)


GCPS = '<GCPList Projection="EPSG:4326"><GCP Id="1" Pixel="0" Line="0" X="10" Y="50"/></GCPList>'
UNITLESS = ('LOCAL_CS["site",UNIT["unknown",1]]', UTM[1])
LOCAL = ('LOCAL_CS["site",UNIT["metre",1]]', UTM[1])
OFF_THE_EARTH = ("+proj=ortho +datum=WGS84", (9e6, 15, 0, 0, 0, -15))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ((), (), "a.vrt: has no georeferencing"),
        (UTM, (), "b.vrt: has no georeferencing"),
        ((None, None, GCPS), (None, None, GCPS), "needs three control points"),
        ((None, UTM[1]), (None, UTM[1]), "a.vrt: has no coordinate system"),
        (UNITLESS, UNITLESS, "unit of its coordinate system is unknown"),
        (LOCAL, LOCAL, "no true north"),
        (OFF_THE_EARTH, OFF_THE_EARTH, "lie outside"),
    ],
)
def test_refuses_velocities_without_a_usable_map(first, second, cause):
    save("a", STILL, *first)
    save("b", MOVED, *second)
    assert_refused([*ONE_DAY, "--true-north"], cause)
