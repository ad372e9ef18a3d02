"""The three stand-ins for PyCuAmpcor's class."""

import os
from pathlib import Path

import numpy as np
import pytest
import subpix
from numpy.testing import assert_allclose, assert_array_equal
from subpix import compat
from subpix.compat import _ampcor, _failed, isce2, isce3, pycuampcor
from subpix.compat._sidecars import Raster

SHIFT = (3.3, -2.6)
VARIANTS = {
    "isce2": isce2.PyCuAmpcor,
    "isce3": isce3.PyCuAmpcor,
    "isce3-cpu": isce3.PyCPUAmpcor,
    "v2": pycuampcor.PyCuAmpcor,
}
every_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)


def configured(variant, pair, **attributes):
    """An object for a grid of 3x4 windows on the pair, which it saves as flat files with ENVI headers."""
    ampcor = variant()
    for name, image in zip(("reference", "secondary"), pair, strict=True):
        subpix.Image(image).save(f"{name}.slc", overwrite=True)
        setattr(ampcor, f"{name}ImageHeight", image.shape[0])
        setattr(ampcor, f"{name}ImageWidth", image.shape[1])
    grid = {
        "referenceStartPixelDownStatic": 30,
        "referenceStartPixelAcrossStatic": 40,
        "numberWindowDown": 3,
        "numberWindowAcross": 4,
        "skipSampleDown": 50,
        "skipSampleAcross": 45,
    }
    for name, value in (grid | attributes).items():
        setattr(ampcor, name, value)
    ampcor.setupParams()
    ampcor.setConstantGrossOffset(0, 0)
    return ampcor


def read(ampcor, attribute):
    values = np.fromfile(getattr(ampcor, attribute), np.float32)
    return values.reshape(ampcor.numberWindowDown, ampcor.numberWindowAcross, -1)


def assert_all_near(offsets, expected):
    assert offsets.size > 0
    assert_allclose(offsets, np.broadcast_to(expected, offsets.shape), atol=0.05)


def folder_contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_each_way_of_importing_reaches_the_class():
    assert compat.PyCuAmpcor is isce3.PyCuAmpcor is isce3.cuda.matchtemplate.PyCuAmpcor
    assert compat.PyCPUAmpcor is isce3.PyCPUAmpcor is isce3.matchtemplate.PyCPUAmpcor
    assert type(isce2.PyCuAmpcor.PyCuAmpcor()) is isce2.PyCuAmpcor


@pytest.mark.parametrize(
    ("variant", "written"),
    [
        (isce2.PyCuAmpcor, {"DenseOffset.off": 2, "GrossOffset.off": 2, "snr.snr": 1, "cov.cov": 3}),
        (isce3.PyCuAmpcor, {"DenseOffset.off": 2, "GrossOffset.off": 2, "snr.snr": 1, "cov.cov": 3}),
        (
            pycuampcor.PyCuAmpcor,
            {"DenseOffset.bip": 2, "GrossOffset.bip": 2, "snr.bip": 1, "cov.bip": 3, "peakValue.bip": 1},
        ),
    ],
)
def test_writes_the_variants_files_and_no_others(variant, written, speckle):
    ampcor = configured(variant, speckle)
    before = folder_contents()
    ampcor.checkPixelInImageRange()
    ampcor.runAmpcor()
    new = {name: len(data) / (3 * 4 * 4) for name, data in folder_contents().items() if name not in before}
    assert new == written
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)


def test_files_hold_the_field_of_the_same_grid(speckle):
    ampcor = configured(isce3.PyCPUAmpcor, speckle, windowSizeHeight=32, corrImageName="peak")
    ampcor.runAmpcor()
    grid = {"window": (32, 64), "step": (50, 45), "start": (30, 40), "count": (3, 4)}
    field = subpix.offsets(*speckle, **grid, search=20, passes=1, method="amplitude", device="cpu")
    for attribute, bands in {
        "offsetImageName": ["down", "across"],
        "snrImageName": ["snr"],
        "covImageName": ["var_down", "var_across", "covariance"],
        "corrImageName": ["peak"],
    }.items():
        assert_array_equal(read(ampcor, attribute), np.dstack([field[band] for band in bands]))


@pytest.mark.parametrize(
    ("variant", "has", "lacks"),
    [
        (isce2.PyCuAmpcor, {"derampMethod": 1, "grossOffsetDownStatic": 0}, ["corrImageName", "workflow"]),
        (isce3.PyCuAmpcor, {"derampAxis": 2, "corrImageName": ""}, ["peakValueImageName", "workflow"]),
        (pycuampcor.PyCuAmpcor, {"derampMethod": 0, "workflow": 0}, ["corrImageName", "derampAxis"]),
    ],
)
def test_has_only_the_variants_attributes(variant, has, lacks):
    ampcor = variant()
    assert {name: getattr(ampcor, name) for name in has} == has
    for name in [*lacks, "windowSizeWidht"]:
        with pytest.raises(AttributeError, match=name):
            setattr(ampcor, name, 1)


def test_attributes_check_their_types():
    ampcor = compat.PyCuAmpcor()
    ampcor.mergeGrossOffset, ampcor.skipSampleDown, ampcor.snrImageName = True, np.int64(7), Path("a")
    assert repr((ampcor.mergeGrossOffset, ampcor.skipSampleDown, ampcor.snrImageName)) == "(1, 7, 'a')"
    assert compat.PyCuAmpcor().skipSampleDown == 64
    for name, value in (("skipSampleDown", 7.5), ("skipSampleDown", "7"), ("snrImageName", None)):
        with pytest.raises(TypeError, match=name):
            setattr(ampcor, name, value)
    with pytest.raises(TypeError, match="whole"):
        ampcor.setConstantGrossOffset(0.5, 0)
    with pytest.raises(TypeError, match="whole"):
        ampcor.setVaryingGrossOffset(np.ma.masked_equal([7], 7), [0])


def test_tuning_has_no_effect(speckle):
    configured(compat.PyCuAmpcor, speckle).runAmpcor()
    plain = folder_contents()
    tuning = {
        "algorithm": 1,
        "nStreams": 4,
        "numberWindowAcrossInChunk": 64,
        "corrSurfaceOverSamplingFactor": 2,
    }
    configured(compat.PyCuAmpcor, speckle, **tuning).runAmpcor()
    assert folder_contents() == plain


def test_deramp_method_0_does_not_draw_tops_offsets_toward_whole_pixels():
    pair = subpix.simulate(size=(256, 320), shift=SHIFT, doppler_rate=0.0072)
    ampcor = configured(isce2.PyCuAmpcor, (pair.reference.data, pair.secondary.data), derampMethod=0)
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)


@every_variant
def test_real_images(variant, texture):
    types = {"referenceImageDataType": 1, "secondaryImageDataType": 1}
    ampcor = configured(variant, texture, **(types if variant is pycuampcor.PyCuAmpcor else {}))
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)


@pytest.mark.parametrize(("search", "roll"), [((20, 8), (12, 0)), ((8, 20), (0, 15))])
def test_unequal_searches(search, roll, speckle):
    pair = speckle[0], np.roll(speckle[1], roll, (0, 1))
    ampcor = configured(
        compat.PyCuAmpcor, pair, halfSearchRangeDown=search[0], halfSearchRangeAcross=search[1]
    )
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), np.add(SHIFT, roll))


@every_variant
@pytest.mark.parametrize("merge", [0, 1])
def test_constant_gross_offset(variant, merge, speckle):
    pair = speckle[0], np.roll(speckle[1], (25, -15), (0, 1))
    ampcor = configured(variant, pair, halfSearchRangeDown=6, halfSearchRangeAcross=6, mergeGrossOffset=merge)
    ampcor.setConstantGrossOffset(25, -15)
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), (28.3, -17.6) if merge else SHIFT)
    assert_all_near(read(ampcor, "grossOffsetImageName"), (25, -15))


def test_each_window_has_its_own_gross_offset_and_the_last_call_wins(speckle):
    gross = np.random.default_rng(1).integers(-10, 10, (3, 4, 2), dtype=np.int32)
    secondary = np.zeros_like(speckle[1])
    for i, j in np.ndindex(3, 4):
        cell = np.s_[80 * i : 80 * i + 80, 80 * j : 80 * j + 80]
        secondary[cell] = np.roll(speckle[1], gross[i, j], (0, 1))[cell]
    grid = {"referenceStartPixelDownStatic": 22, "referenceStartPixelAcrossStatic": 26}
    grid |= {"skipSampleDown": 80, "skipSampleAcross": 80, "windowSizeHeight": 32, "windowSizeWidth": 32}
    grid |= {"halfSearchRangeDown": 5, "halfSearchRangeAcross": 5}
    ampcor = configured(compat.PyCuAmpcor, (speckle[0], secondary), **grid)
    ampcor.setConstantGrossOffset(40, 40)
    ampcor.setVaryingGrossOffset(*gross.reshape(-1, 2).T)
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)
    assert_array_equal(read(ampcor, "grossOffsetImageName"), gross)

    with pytest.raises(subpix.InputError, match="11 gross offsets for 3x4 windows"):
        ampcor.setVaryingGrossOffset([0] * 11, [0] * 11)


@pytest.mark.parametrize("varying", [False, True])
def test_offsets_are_between_pixels_whatever_the_maps_say(varying, speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle, referenceImageName="0.tif", secondaryImageName="1.tif")
    for k, (east, north) in enumerate([(500_000, 7_000_000), (500_405, 7_000_300)]):
        place = subpix.Georeference((east, 10, 0, north, 0, -10), "EPSG:32607")
        subpix.Image(speckle[k], georeference=place).save(f"{k}.tif")
    ampcor.mergeGrossOffset = 1
    ampcor.setVaryingGrossOffset(np.arange(12) * varying, [0] * 12)
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)


@pytest.mark.parametrize("reference_on_map", [False, True])
def test_offsets_are_between_pixels_whatever_control_points_say(reference_on_map, speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle, referenceImageName="0.vrt", secondaryImageName="1.vrt")
    rows, cols = speckle[0].shape
    for k, pixel in enumerate([10, 12]):
        subpix.Image(speckle[k]).save(f"{k}.tif")
        points = "".join(
            f'<GCP Line="{row}" Pixel="{col}" X="{500_000 + pixel * col}" Y="{7_000_000 - pixel * row}"/>'
            for row in (0, rows)
            for col in (0, cols)
        )
        place = f'<GCPList Projection="EPSG:32607">{points}</GCPList>'
        if reference_on_map and k == 0:
            place = "<SRS>EPSG:32607</SRS><GeoTransform>500000,10,0,7000000,0,-10</GeoTransform>"
        Path(f"{k}.vrt").write_text(
            f'<VRTDataset rasterXSize="{cols}" rasterYSize="{rows}">{place}'
            f'<VRTRasterBand dataType="CFloat32" band="1"><SimpleSource><SourceFilename>{k}.tif'
            "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)


def assert_failed(ampcor, where):
    assert np.isfinite(read(ampcor, "offsetImageName")).all()
    marks = {"snrImageName": 0, "covImageName": (99, 99, 0), "peakValueImageName": 0}
    for attribute, mark in marks.items():
        values = read(ampcor, attribute)
        assert np.isfinite(values).all()
        assert_array_equal((values == mark).all(axis=-1), where, attribute)


@pytest.mark.parametrize("merge", [0, 1])
def test_windows_with_no_data_are_marked_and_hold_the_nearest_offset(merge, speckle):
    reference = speckle[0].copy()
    reference[:88, :98] = np.nan
    reference[136:, 181:] = 0
    ampcor = configured(pycuampcor.PyCuAmpcor, (reference, speckle[1]), mergeGrossOffset=merge)
    ampcor.setConstantGrossOffset(2, -1)
    ampcor.runAmpcor()
    assert_failed(ampcor, [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]])
    assert_all_near(read(ampcor, "grossOffsetImageName"), (2, -1))
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT if merge else np.subtract(SHIFT, (2, -1)))


def test_a_decorrelated_patch_holds_its_best_peaks_which_scatter(speckle):
    secondary = speckle[1].copy()
    secondary[:, 120:] = speckle[1][::-1, 120:]
    grid = {"windowSizeHeight": 32, "windowSizeWidth": 32, "skipSampleAcross": 40, "numberWindowAcross": 6}
    grid |= {"halfSearchRangeDown": 8, "halfSearchRangeAcross": 8}
    ampcor = configured(pycuampcor.PyCuAmpcor, (speckle[0], secondary), **grid)
    ampcor.runAmpcor()
    assert_failed(ampcor, [[0, 0, 1, 1, 1, 1]] * 3)
    offsets = read(ampcor, "offsetImageName")
    assert_all_near(offsets[:, :3], SHIFT)
    assert abs(offsets).max() <= 8.5
    assert (offsets[:, 3:].std(axis=(0, 1)) > 2).all()


def test_the_nearest_window_is_found_and_boxes_cover_each_wanted_one_once():
    known = np.random.default_rng(1).random((40, 50)) < 0.01
    places = np.indices(known.shape)
    sources, steps = _failed.nearest(places, known)
    assert known[*sources].all()
    assert_array_equal(abs(sources - places).sum(axis=0), steps)
    assert_array_equal(
        steps, abs(places[..., None] - places[:, known][:, None, None]).sum(axis=0).min(axis=-1)
    )

    wanted, covered = np.zeros((200, 300), bool), np.zeros((200, 300), int)
    wanted[5:30, 10:40] = wanted[150:, 220:] = wanted[100, 100] = True
    for box in _failed.boxes_around(wanted):
        covered[box] += 1
    assert (covered[wanted] == 1).all()
    assert covered.sum() < 2 * wanted.sum()


def test_a_grid_may_overhang_in_v2(speckle):
    grid = {"referenceStartPixelDownStatic": -20, "referenceStartPixelAcrossStatic": 140}
    ampcor = configured(pycuampcor.PyCuAmpcor, speckle, **grid)
    ampcor.checkPixelInImageRange()
    with pytest.warns(subpix.ResultWarning, match="6 of 12 windows leave reference.slc"):
        ampcor.runAmpcor()
    assert_failed(ampcor, [[1, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 1]])
    field = subpix.offsets(*speckle, step=(50, 45), start=(30, 140), count=(2, 3), method="amplitude")
    assert_allclose(read(ampcor, "offsetImageName")[1:, :3, 0], field.down, atol=0.002)

    ampcor.referenceStartPixelDownStatic = 1000
    with pytest.warns(subpix.ResultWarning, match="12 of 12"):
        ampcor.runAmpcor()
    assert_failed(ampcor, np.ones((3, 4)))
    assert not read(ampcor, "offsetImageName").any()


@pytest.mark.parametrize("variant", [isce2.PyCuAmpcor, isce3.PyCuAmpcor])
def test_the_range_check_raises_but_allows_the_last_pixel(variant, speckle):
    ampcor = configured(variant, speckle)
    ampcor.setConstantGrossOffset(256 - (130 + 64 + 20), -20)
    ampcor.checkPixelInImageRange()
    ampcor.setConstantGrossOffset(43, 0)
    with pytest.raises(
        subpix.InputError, match=r"\(2, 0\) needs pixels 153 to 256, but secondaryImageHeight"
    ):
        ampcor.checkPixelInImageRange()
    ampcor.setConstantGrossOffset(0, -21)
    with pytest.raises(subpix.InputError, match=r"\(0, 0\) needs pixels -1 to 102, but secondaryImageWidth"):
        ampcor.checkPixelInImageRange()


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("secondaryImageName", "absent.slc", "absent.slc"),
        ("secondaryImageHeight", 300, "secondary.slc"),
        ("referenceImageDataType", 3, "referenceImageDataType"),
        ("numberWindowDown", 0, "numberWindowDown"),
        ("windowSizeWidth", 4, "window"),
        ("covImageName", "absent/cov", "absent/cov"),
        ("covImageName", "snr.bip", "two outputs"),
        ("covImageName", "secondary.slc", "also an input"),
    ],
)
def test_a_failed_run_names_the_cause_and_leaves_the_files(attribute, value, cause, speckle):
    ampcor = configured(pycuampcor.PyCuAmpcor, speckle)
    ampcor.runAmpcor()
    before = folder_contents()
    ampcor.setConstantGrossOffset(1, 1)
    setattr(ampcor, attribute, value)
    with pytest.raises(subpix.InputError, match=cause):
        ampcor.runAmpcor()
    assert folder_contents() == before


def test_links_and_pipes_are_written_through(speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle, offsetImageName="link", snrImageName="pipe")
    Path("link").symlink_to("target")
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        ampcor.runAmpcor()
        assert len(pipe.read()) == 3 * 4 * 4
    assert Path("target").stat().st_size == 3 * 4 * 8


def test_an_inputs_header_is_no_output(speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle, snrImageName="reference.slc.hdr")
    with pytest.raises(subpix.InputError, match="also an input"):
        ampcor.runAmpcor()


def test_files_reach_the_disk_before_they_take_their_names(speckle, monkeypatch):
    ampcor = configured(compat.PyCuAmpcor, speckle)
    before, flushed = set(Path().iterdir()), {}

    def note(descriptor):
        status = os.fstat(descriptor)
        flushed[status.st_ino] = status.st_size, Path(ampcor.offsetImageName).exists()

    monkeypatch.setattr(os, "fsync", note)
    ampcor.runAmpcor()
    files = [path.stat() for path in set(Path().iterdir()) - before]
    assert len(files) == 4
    assert [flushed[one.st_ino] for one in files] == [(one.st_size, False) for one in files]
    assert flushed[Path().stat().st_ino][1]


@pytest.mark.parametrize(
    ("layout", "fits"), [((3, 4, 2), True), ((4, 3, 2), False), ((3, 4, 2, "FLOAT", "BIL"), False)]
)
def test_sidecars_stay_only_if_they_fit_the_new_file(layout, fits, speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle, offsetImageName="o.bip", snrImageName="other.snr")
    ampcor.covImageName = "other"
    old = Raster(Path("o.bip"), *layout)
    headers = old.sidecars() | {Path("o.bip.hdr"): old.envi_header(), Path("o.hdr"): old.envi_header()}
    derived = {Path(f"o.bip.{suffix}"): b"INTERNAL_MASK_FLAGS_1" for suffix in ("aux.xml", "ovr", "msk")}
    others = {
        Path("other.hdr"): old.envi_header(),
        Path("other.slc"): b"",
        Path("other.msk"): b"water",
        Path("other.snr.xml"): b"<notes/>",
    }
    for path, content in (headers | derived | others).items():
        path.write_bytes(content)
    ampcor.runAmpcor()
    assert {path for path in headers | derived | others if path.exists()} == {
        *others,
        *(headers if fits else ()),
    }


def test_an_output_named_after_an_image_spares_that_images_header(speckle):
    Path("scene.slc").write_bytes(bytes(4 * 9 * 9))
    Path("scene.slc.hdr").write_bytes(Raster(Path("scene.slc"), 9, 9, 1).envi_header())
    configured(compat.PyCuAmpcor, speckle, offsetImageName="scene.slc.bip").runAmpcor()
    assert Path("scene.slc.hdr").exists()


def test_the_cpu_stands_in_for_a_gpu_that_the_build_has_no_code_for(speckle, monkeypatch):
    monkeypatch.setattr(_ampcor, "devices", lambda: {"gpus": [{"name": "V100"}, {"name": "H100"}]})
    monkeypatch.setattr(subpix._core, "gpu_is_usable", lambda index: index == 1)
    ampcor = configured(compat.PyCuAmpcor, speckle)
    ampcor.runAmpcor()
    assert_all_near(read(ampcor, "offsetImageName"), SHIFT)
    assert ampcor._device() == "cpu"
    ampcor.deviceID = 1
    assert ampcor._device() == "cuda:1"


def test_one_object_serves_several_layers(speckle):
    ampcor = configured(compat.PyCuAmpcor, speckle)
    for window, count in ((32, 3), (96, 2), (48, 1)):
        ampcor.windowSizeHeight = ampcor.windowSizeWidth = window
        ampcor.numberWindowDown = count
        ampcor.setupParams()
        ampcor.setVaryingGrossOffset(range(4 * count), [0] * 4 * count)
        ampcor.runAmpcor()
        assert_all_near(read(ampcor, "offsetImageName") + read(ampcor, "grossOffsetImageName"), SHIFT)


def test_v2_describes_its_devices(capsys):
    ampcor = pycuampcor.PyCuAmpcor()
    assert ampcor.isDoublePrecision() is False
    assert pycuampcor.PyCuAmpcor.device_init(0) == 0
    assert pycuampcor.PyCuAmpcor.get_sm_count(0) >= 1
    ampcor.device_list()
    assert ("cuda:0" if subpix.devices()["gpus"] else "no GPU") in capsys.readouterr().out
