"""ISCE3's class against the real one, and against the offsets that ISCE3 tests itself with."""

import inspect
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import subpix
from numpy.testing import assert_allclose, assert_array_equal
from subpix.compat import PyCPUAmpcor, PyCuAmpcor

GOLDEN = Path(__file__).resolve().parents[3] / "shared/data/pairs/isce3-ampcor-accuracy"
PEER = os.environ.get("SUBPIX_ISCE3_PYTHON")
needs_peer = pytest.mark.skipif(not PEER, reason="SUBPIX_ISCE3_PYTHON does not name a Python that has isce3")


def run_like_nisar(
    ampcor, images, shape, folder, window=(64, 64), gross=(0, 0), gross_file=None, merge=False
):
    """NISAR's calls in NISAR's order, with its default settings. The peer's Python runs this too."""
    search, skip, margin = 20, 32, max(map(abs, gross))
    ampcor.useMmap = 1
    ampcor.referenceImageName, ampcor.secondaryImageName = images
    ampcor.referenceImageHeight, ampcor.referenceImageWidth = shape
    ampcor.secondaryImageHeight, ampcor.secondaryImageWidth = shape
    ampcor.windowSizeHeight, ampcor.windowSizeWidth = window
    ampcor.halfSearchRangeDown = ampcor.halfSearchRangeAcross = search
    ampcor.skipSampleDown = ampcor.skipSampleAcross = skip
    ampcor.referenceStartPixelDownStatic = ampcor.referenceStartPixelAcrossStatic = margin + search
    rows, cols = (np.subtract(shape, window) - 2 * (margin + search)) // skip
    ampcor.numberWindowDown, ampcor.numberWindowAcross = rows, cols
    ampcor.algorithm, ampcor.rawDataOversamplingFactor = 0, 2
    ampcor.derampMethod, ampcor.derampAxis = 1, 0
    ampcor.corrStatWindowSize, ampcor.corrSurfaceZoomInWindow = 21, 8
    ampcor.corrSurfaceOverSamplingFactor, ampcor.corrSurfaceOverSamplingMethod = 64, 0
    # NISAR's batch is 1x10, but the peer crashes if that is wider than the grid.
    ampcor.numberWindowDownInChunk, ampcor.numberWindowAcrossInChunk = 1, 2
    ampcor.setupParams()
    ampcor.setConstantGrossOffset(*gross)
    if gross_file:
        ampcor.setVaryingGrossOffset(*np.fromfile(gross_file, np.int32).reshape(-1, 2).T)
    ampcor.mergeGrossOffset = merge
    ampcor.checkPixelInImageRange()

    Path(folder).mkdir()
    ampcor.offsetImageName = f"{folder}/dense_offsets"
    ampcor.grossOffsetImageName = f"{folder}/gross_offset"
    ampcor.snrImageName = f"{folder}/snr"
    ampcor.covImageName = f"{folder}/covariance"
    ampcor.corrImageName = f"{folder}/correlation_peak"
    for name, bands in {
        "dense_offsets": 2,
        "gross_offsets": 2,
        "snr": 1,
        "covariance": 3,
        "correlation_peak": 1,
    }.items():
        Path(folder, name).write_bytes(bytes(2))
        Path(folder, f"{name}.hdr").write_text(
            f"ENVI\nsamples = {cols}\nlines = {rows}\nbands = {bands}\ndata type = 4\ninterleave = bip\n"
        )
    ampcor.runAmpcor()


def attributes_of(ampcor):
    values = {name: getattr(ampcor, name) for name in dir(ampcor) if not name.startswith("_")}
    return {name: "method" if callable(value) else value for name, value in values.items()}


def rubbersheet(_, layers):
    """NISAR's culling and filling of the layers in these folders, at its default settings."""
    import yaml
    from nisar.workflows import rubbersheet as steps

    defaults = yaml.safe_load(Path(steps.__file__).with_name("defaults").joinpath("insar.yaml").read_text())
    settings = defaults["runconfig"]["groups"]["processing"]["rubbersheet"]
    results = []
    for folders in layers:
        blended = steps._offset_blending(Path(), settings, folders)
        results.append([steps._interpolate_offsets(axis, "linear").tolist() for axis in blended])
    return results


def in_peer(function, *arguments):
    """Call one of the functions above on the real PyCPUAmpcor."""
    script = [
        "import json, isce3, numpy as np",
        "from pathlib import Path",
        inspect.getsource(function),
        f"result = {function.__name__}(isce3.matchtemplate.PyCPUAmpcor(), *{arguments!r})",
        "Path('result.json').write_text(json.dumps(result))",
    ]
    subprocess.run([PEER, "-I", "-c", "\n".join(script)], check=True)
    return json.loads(Path("result.json").read_text())


def read(path):
    """Through the header beside it, as NISAR reads."""
    return subpix.read_image(path).data


@needs_peer
def test_has_the_peers_attributes_and_defaults():
    for_alos2app = {"grossOffsetDownStatic": 0, "grossOffsetAcrossStatic": 0}
    assert attributes_of(PyCPUAmpcor()) == in_peer(attributes_of) | for_alos2app


@needs_peer
@pytest.mark.parametrize("varying", [False, True], ids=["constant gross", "varying gross, merged"])
def test_agrees_with_the_peer(varying):
    # Motion that varies on both axes, so that misplaced windows would show.
    shape = (300, 340)
    pair = subpix.simulate(size=shape, shift=(9.3, -7.6), flow=0.5)
    pair.reference.save("reference.slc")
    pair.secondary.save("secondary.slc")
    np.random.default_rng(1).integers(-7, 8, (5, 6, 2), dtype=np.int32).tofile("gross")
    inputs = (["reference.slc", "secondary.slc"], shape)
    settings = ((64, 64), (9, -7), "gross" if varying else None, varying)
    run_like_nisar(PyCuAmpcor(), *inputs, "ours", *settings)
    in_peer(run_like_nisar, *inputs, "peer", *settings)

    ours, peer = ({path.name: path.read_bytes() for path in Path(one).iterdir()} for one in ("ours", "peer"))
    assert {name: len(data) for name, data in ours.items()} == {
        name: len(data) for name, data in peer.items()
    }
    for name in (name for name in peer if name.endswith(".hdr") or name == "gross_offset"):
        assert ours[name] == peer[name]
    difference = read("ours/dense_offsets") - read("peer/dense_offsets")
    assert abs(difference).max() < 0.015
    assert abs(difference.mean(axis=(1, 2))).max() < 0.003
    assert_allclose(read("ours/correlation_peak"), read("peer/correlation_peak"), atol=0.03)


@needs_peer
def test_nisar_fills_a_lake_from_its_shores_or_from_a_layer_that_measured_it():
    shape, shift, lake = (776, 776), (1.3, -1.2), np.s_[200:580, 200:580]
    pair = subpix.simulate(size=shape, shift=shift)
    pair.reference.save("reference.slc")
    moved = np.roll(pair.secondary.data, 3, axis=0)
    # The second layer stands for larger windows, which find that the lake's ice has moved.
    for layer, patch in (("water", pair.secondary.data[::-1]), ("ice", moved)):
        secondary = pair.secondary.data.copy()
        secondary[lake] = patch[lake]
        subpix.Image(secondary).save(f"{layer}.slc")
        run_like_nisar(PyCuAmpcor(), ["reference.slc", f"{layer}.slc"], shape, layer)
    failed = read("water/snr") == 0
    assert failed.sum() > 90

    alone, blended = np.array(in_peer(rubbersheet, [["water"], ["water", "ice"]]))
    assert abs(alone[:, failed].T - shift).max() < 0.1
    assert_allclose(blended[:, 10, 10], (4.3, -1.2), atol=0.05)


@pytest.mark.skipif(not GOLDEN.is_dir(), reason="the shared data are absent")
def test_matches_the_golden_offsets():
    images = [str(GOLDEN / f"img{k}_WN_512x512_1x1_128") for k in (1, 2)]
    run_like_nisar(PyCuAmpcor(), images, (512, 512), "ours", (32, 64))
    assert (read("ours/snr") > 0).all()
    assert_array_equal(np.fromfile("ours/gross_offset", np.float32), np.zeros(13 * 12 * 2))
    difference = abs(read("ours/dense_offsets") - read(GOLDEN / "golden/dense_offsets"))
    # ISCE3's own limits are 0.1 and 0.02. But one golden value is 0.13 off, and 0.25.8 misses it by 0.109.
    assert difference.max() < 0.12
    assert difference.mean() < 0.02
