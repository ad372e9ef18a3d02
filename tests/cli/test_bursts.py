"""TOPS bursts: found in the data, or read from Sentinel-1's SAFE folders."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import read_field, run, succeed

# The bursts sweep as many cycles as Sentinel-1's do, in a third of the rows.
LINES, RATE, BLANK, COLS, SPACING = 550, 0.02, 20, 256, 450
ROW_SECONDS = 2e-3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def burst(rng, shift, coherence=1.0, *, lines=LINES, rate=RATE, blank=BLANK, hidden=0.0):
    """A pair of bursts. The carrier moves `hidden` rows further than the speckle, unseen by matching."""
    down, across = np.meshgrid(np.fft.fftfreq(lines), np.fft.fftfreq(COLS), indexing="ij")
    band = (abs(down) < 0.4) & (abs(across) < 0.4)
    first, other = band * (rng.normal(size=(2, lines, COLS)) + 1j * rng.normal(size=(2, lines, COLS)))
    second = coherence * first + np.sqrt(1 - coherence**2) * other
    second *= np.exp(-2j * np.pi * (down * shift[0] + across * shift[1]))
    rows = np.arange(lines)[:, None] - lines / 2
    pair = np.fft.ifft2([first, second]) * np.exp(
        1j * np.pi * rate * np.array([rows, rows - shift[0] - hidden]) ** 2
    )
    pair[:, :blank] = pair[:, lines - blank :] = 0
    return pair.astype("complex64")


def stack(downs, coherence=1.0, **layout):
    rng = np.random.default_rng(1)
    coherences = np.broadcast_to(coherence, len(downs))
    return np.hstack([burst(rng, (d, 1.4), c, **layout) for d, c in zip(downs, coherences, strict=True)])


def phase_error(reference, path="out.tif"):
    """The RMS phase of the interferogram, over blocks of rows. Few of them may be missing."""
    products = (reference * tifffile.imread(path).conj())[:, 8:-8]
    used = (reference != 0).all(axis=1)
    whole = used & np.isfinite(products).all(axis=1)
    assert whole.sum() > 0.95 * used.sum()
    rows = products[whole].sum(axis=1)
    return np.sqrt(np.mean([np.angle(block.sum()) ** 2 for block in np.array_split(rows, len(rows) // 32)]))


def annotation(starts, first_place=0, first_valid=0):
    """`starts` are the bursts' times, in rows. `first_place` counts bursts along the orbit."""

    def tag(name, *parts, **leaves):
        return f"<{name}>{''.join([*map(str, parts), *(tag(k, v) for k, v in leaves.items())])}</{name}>"

    def time(rows):
        return f"2024-03-01T06:00:{10 + rows * ROW_SECONDS:09.6f}"

    speed, frequency, steering = 7600, 5.405e9, 3.0
    steered, total = 2 * speed * frequency * np.radians(steering) / 299792458, RATE / ROW_SECONDS**2
    valid = np.pad(np.ones(LINES - 2 * BLANK, bool), BLANK)
    first, last = (" ".join(map(str, np.where(valid, col, -1))) for col in (first_valid, COLS - 1))
    bursts = [
        tag("burst", azimuthTime=time(start), azimuthAnxTime=900 + 2.758 * (first_place + k),
            firstValidSample=first, lastValidSample=last)
        for k, start in enumerate(starts)
    ]  # fmt: skip
    radar = {"rangeSamplingRate": 6e7, "radarFrequency": frequency, "azimuthSteeringRate": steering}
    record = {"azimuthTime": time(0), "t0": 5e-3}
    rate = tag("azimuthFmRate", azimuthFmRatePolynomial=total * steered / (total - steered), **record)
    orbit = tag("orbit", tag("velocity", x=0, y=0, z=speed), time=time(0))
    general = tag("productInformation", **radar), tag("orbitList", orbit), tag("azimuthFmRateList", rate)
    return tag(
        "product",
        tag("generalAnnotation", *general),
        tag("imageAnnotation", tag("imageInformation", slantRangeTime=5e-3, azimuthTimeInterval=ROW_SECONDS)),
        tag("dopplerCentroid", tag("dcEstimateList", tag("dcEstimate", dataDcPolynomial="0 0", **record))),
        tag("swathTiming", tag("burstList", *bursts), linesPerBurst=LINES, samplesPerBurst=COLS),
    )


def safe(name, image, xml=None, stem="s1a-iw1-slc-vv-20240301-004"):
    for part in ("annotation", "measurement"):
        Path(name, part).mkdir(parents=True, exist_ok=True)
    Path(name, "annotation", f"{stem}.xml").write_text(
        xml or annotation(SPACING * np.arange(len(image) // LINES))
    )
    tifffile.imwrite(Path(name, "measurement", f"{stem}.tiff"), image)
    return f"{name}/measurement/{stem}.tiff"


def resampled(image, *flags):
    if not isinstance(image, str):
        tifffile.imwrite("in.tif", image)
        image = "in.tif"
    return succeed("resample", image, "--shift=0.32,1.4", "-o", "out.tif", "--overwrite", *flags)


def warns_of_carrier(summary):
    return "--carrier" in str(summary["warnings"])


@pytest.mark.parametrize(
    ("lines", "rate", "blank"),
    [(550, 0.02, 20), (550, 0.0207, 24), (500, 0.02, 0), (450, 0.0198, 0), (480, -0.02, 0)],
)
def test_stacked_bursts_keep_their_phase_however_nearly_whole_the_fall(lines, rate, blank):
    reference, secondary = stack([0.32] * 3, lines=lines, rate=rate, blank=blank)
    summary = resampled(secondary)
    assert summary["swath"]["seams"] == [lines, 2 * lines]
    assert not warns_of_carrier(summary)
    assert phase_error(reference) < 0.01


@pytest.mark.parametrize("rows", [slice(None), slice(270, 1600)])
def test_uneven_bursts_of_a_narrow_image_are_found_though_the_fall_is_whole(rows):
    rng = np.random.default_rng(2)
    lengths = [500, 501, 499, 501]
    pair = np.hstack([burst(rng, (0.32, 1.4), blank=0)[:, 25 : 25 + length, :64] for length in lengths])
    reference, secondary = pair[:, rows]
    summary = resampled(secondary)
    assert summary["swath"]["seams"] == list(np.cumsum(lengths[:-1]) - (rows.start or 0))
    assert not warns_of_carrier(summary)
    assert phase_error(reference) < 0.01


@pytest.mark.parametrize("flaw", ["a bright line", "a row of noise"])
def test_a_flaw_across_a_burst_is_no_seam(flaw):
    image = stack([0.32] * 2, lines=500, blank=0)[0, :, :128]
    rows = np.arange(500)[:, None]
    line = np.exp(-((rows - 420) ** 2) / 2) if flaw == "a bright line" else rows == 420
    phases = np.pi * (RATE * (rows - 250) ** 2 + 2 * np.random.default_rng(3).random(128))
    image[:500] += 30 * image.std() * line * np.exp(1j * phases)
    assert resampled(image)["swath"]["seams"] == [500]
    assert resampled(image[:500])["swath"]["seams"] == []


def test_bursts_that_the_edges_cut_take_their_middles_from_a_whole_one():
    reference, secondary = stack([0.32] * 3)[:, 330:1250]
    assert not warns_of_carrier(resampled(secondary))
    assert phase_error(reference) < 0.01


@pytest.mark.parametrize("rows", [slice(300, 500), slice(0, 450), slice(400, 800)])
def test_a_crop_draws_a_warning_unless_the_carrier_is_given(rows):
    crop = stack([0.32] * 2)[1, rows]
    assert warns_of_carrier(resampled(crop))
    assert not warns_of_carrier(resampled(crop, "--carrier", "0;0;0.06"))


def test_a_dropout_within_a_burst_is_no_seam():
    reference, secondary = stack([0.32])
    secondary[200:240] = reference[196:244] = 0
    assert resampled(secondary)["swath"]["bursts"] == 1
    assert phase_error(reference) < 0.01


def test_the_annotation_gives_the_carrier_and_the_valid_samples():
    reference, secondary = stack([0.32] * 2)
    for image in (reference, secondary):
        image[:350] = image[500:900] = image[1050:] = 0
    secondary[:, :4] = 1000
    summary = resampled(safe("a.SAFE", secondary, annotation([0, SPACING], first_valid=4)))
    assert summary["swath"] == {"bursts": 2, "seams": [LINES], "annotated": True, "ambiguous": False}
    assert summary["warnings"] == []
    assert phase_error(reference) < 0.01
    out = tifffile.imread("out.tif")
    assert np.isnan(out[:, :6]).all()
    assert np.isnan(out[LINES - BLANK : LINES + BLANK]).all()


def test_a_product_is_opened_by_its_folder_its_manifest_or_its_zip():
    image = stack([0.32])[1]
    safe("a.SAFE", image)
    assert resampled("a.SAFE/")["swath"]["annotated"]
    safe("a.SAFE", 2 * image, stem="s1a-iw2-slc-vv-20240301-005")
    refusal = run("resample", "a.SAFE", "--shift=0,0", "-o", "no.tif").stderr
    assert "--swath IW1 --polarisation VV, --swath IW2" in refusal
    Path("a.SAFE/manifest.safe").touch()
    shutil.make_archive("a", "zip", ".", "a.SAFE")
    for name in ("a.SAFE", "a.SAFE/manifest.safe", "a.zip"):
        assert resampled(name, "--swath", "iw2")["swath"]["annotated"]
        assert np.nanstd(tifffile.imread("out.tif")) == pytest.approx(2 * image[BLANK:-BLANK].std(), rel=0.02)
    assert "no such choice" in run("resample", "out.tif", "--swath=IW1", "--shift=0,0", "-o", "no.tif").stderr


@pytest.mark.parametrize(
    ("old", "new"), [("</product>", ""), ("radarFrequency", "other"), ("-1 -1 ", ""), (">0.002<", ">0<")]
)
def test_a_damaged_annotation_is_refused_by_name(old, new):
    name = safe("a.SAFE", np.ones((LINES, COLS), "complex64"), annotation([0]).replace(old, new))
    done = run("resample", name, "--shift=0,0", "-o", "out.tif")
    assert done.returncode != 0
    assert "annotation/s1a-iw1-slc-vv-20240301-004.xml" in done.stderr


def test_an_annotation_for_another_size_is_passed_over():
    assert not resampled(safe("a.SAFE", stack([0.32])[1], annotation([0, SPACING])))["swath"]["annotated"]


def test_a_step_between_bursts_stays_sharp_in_the_field_the_model_and_the_image():
    reference, secondary = stack([-1.28, 0.72], 0.9)
    tifffile.imwrite("a.tif", reference)
    tifffile.imwrite("b.tif", secondary)
    summary = succeed(
        "coregister", "a.tif", "b.tif", "-o", "out.tif", "--save-field", "f.tif", "--save-model", "m.tif"
    )
    assert [one["offset"]["down"] for one in summary["bursts"]] == pytest.approx([-1.28, 0.72], abs=0.002)
    assert phase_error(reference) < 0.05
    bands, _, metadata = read_field("f.tif")
    assert metadata["CHOSEN_SEAMS"] == str(LINES)
    truth = np.where(31.5 + 32 * np.arange(len(bands["down"])) < LINES, -1.28, 0.72)[:, None]
    assert np.nanmax(abs(bands["down"] - truth)) < 0.06
    succeed("resample", "b.tif", "--offsets", "m.tif", "-o", "again.tif")
    np.testing.assert_array_equal(tifffile.imread("again.tif"), tifffile.imread("out.tif"))


def test_terrain_bends_the_offset_across_and_leaves_that_down_stiff():
    reference, secondary = stack([0.3], 0.9)
    relief = 0.6 * np.sin(np.arange(LINES) / 50)[:, None]
    secondary = np.fft.ifft(np.fft.fft(secondary) * np.exp(-2j * np.pi * np.fft.fftfreq(COLS) * relief))
    tifffile.imwrite("a.tif", reference)
    tifffile.imwrite("b.tif", secondary.astype("complex64"))
    summary = succeed("coregister", "a.tif", "b.tif", "-o", "out.tif", "--save-model", "m.tif")
    assert summary["model"]["type"] == "rubbersheet"
    model = read_field("m.tif")[0]
    assert np.ptp(model["across"]) > 1
    assert np.ptp(model["down"]) == 0
    assert model["down"].mean() == pytest.approx(0.3, abs=0.003)


def test_spectral_diversity_finds_what_matching_misses():
    reference, secondary = stack([0.3, 1.3], 0.9, hidden=0.008)
    safe("a.SAFE", reference)
    safe("b.SAFE", secondary, annotation([0, SPACING - 1]))
    summary = succeed("coregister", "a.SAFE", "b.SAFE", "-o", "out.tif", "--report", "out.html")
    assert summary["overlaps"][0]["rows"] == LINES - 2 * BLANK - SPACING
    assert [one["offset"]["down"] for one in summary["bursts"]] == pytest.approx([0.308, 1.308], abs=0.001)
    assert phase_error(reference) < 0.03
    assert "Error down in each overlap" in Path("out.html").read_text()


def test_bursts_are_paired_along_the_orbit_and_one_of_open_water_follows_its_neighbour():
    reference, secondary = stack([0, 0.3, 2.3], [0.9, 0.9, 0])
    safe("a.SAFE", reference)
    safe("b.SAFE", secondary[LINES:], annotation([0, SPACING - 2], first_place=1))
    summary = succeed(
        "coregister", "a.SAFE", "b.SAFE", "-o", "out.tif", "--search=4", "--window=48", "--step=48"
    )
    bursts = summary["bursts"]
    assert [(one["partner"], one["source"]) for one in bursts] == [
        (None, "none"),
        (0, "fitted"),
        (1, "inferred"),
    ]
    assert [one["offset"]["down"] for one in bursts[1:]] == pytest.approx(
        [0.3 - LINES, 2.3 - LINES], abs=0.003
    )
    assert "missing in burst 1" in str(summary["warnings"])
    assert np.isnan(tifffile.imread("out.tif")[:LINES]).all()
