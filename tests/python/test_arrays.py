"""Arrays as users hold them give the result of a plain one."""

import gc
import tracemalloc

import dask.array
import numpy as np
import pytest
import subpix
import xarray

SHIFT = (3.3, -2.6)


def same(a, b):
    return a.bands == b.bands and all(np.array_equal(a[name], b[name], equal_nan=True) for name in a.bands)


def unaligned(image):
    copy = np.empty(image.nbytes + 1, "u1")[1:].view(image.dtype).reshape(image.shape)
    copy[...] = image
    return copy


def mapped(image):
    name = f"{id(image)}.npy"
    np.save(name, image)
    return np.load(name, mmap_mode="r")


LAYOUTS = {
    "fortran": np.asfortranarray,
    "flipped": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda image: np.repeat(np.repeat(image, 2, 0), 3, 1)[::2, ::3],
    "cropped": lambda image: np.pad(image, 5)[5:-5, 5:-5],
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
    "one band": lambda image: image[None],
    "unaligned": unaligned,
    "mapped": mapped,
    "xarray": xarray.DataArray,
    "Image": subpix.Image,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["speckle", "texture"])
def test_layout_changes_nothing(layout, kind, request):
    pair = request.getfixturevalue(kind)
    plain = subpix.offsets(*pair)
    assert plain.measured.all()
    assert (np.median(plain.down), np.median(plain.across)) == pytest.approx(SHIFT, abs=0.02)
    assert same(subpix.offsets(*map(LAYOUTS[layout], pair)), plain)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f8", ">i4"])
def test_every_real_type_gives_its_values(texture, dtype):
    low, high = texture[0].min(), texture[0].max()
    levels = [np.round((image.astype(float) - low) / (high - low) * 120).clip(0, 120) for image in texture]
    expected = subpix.offsets(*(image.astype("f4") for image in levels))
    field = subpix.offsets(*(image.astype(dtype) for image in levels))
    assert field.measured.all()
    np.testing.assert_allclose(field.down, expected.down, atol=1e-4)


@pytest.mark.parametrize("part", ["i2", ">i2", "f2"])
def test_complex_pairs_as_h5py_gives_them(speckle, part):
    whole = [np.round(image / np.abs(image).max() * 1000).astype("c8") for image in speckle]
    pairs = [np.rec.fromarrays([z.real, z.imag], [("r", part), ("i", part)]) for z in whole]
    np.testing.assert_allclose(subpix.offsets(*pairs).down, subpix.offsets(*whole).down, atol=1e-4)


def test_masked_samples_and_no_data_are_missing(texture):
    holed = texture[0].astype("f4")
    holed[100:200, 100:200] = -9
    expected = subpix.offsets(np.where(holed == -9, np.nan, holed), texture[1])
    assert (expected.status == subpix.Status.NO_DATA).any()
    for reference in (
        np.ma.masked_equal(holed, -9),
        subpix.Image(holed, no_data=-9),
        xarray.DataArray(holed, attrs={"_FillValue": -9}),
    ):
        field = subpix.offsets(reference, texture[1], constant_run=0)
        assert np.array_equal(field.status, expected.status)
        assert np.isnan(subpix.sample(reference, (99.5, 105)))


@pytest.mark.parametrize(
    "hold",
    [
        lambda image: [np.ma.masked_equal(image, -9)] * 2,
        lambda image: (np.ma.masked_equal(image, -9), np.where(image == -9, np.nan, image)),
        lambda image: [list(np.ma.masked_equal(image, -9))] * 2,
        lambda image: [subpix.Image(image, no_data=-9), xarray.DataArray(image, attrs={"_FillValue": -9})],
        lambda image: dask.array.ma.masked_equal(dask.array.from_array(np.stack([image] * 2)), -9),
    ],
    ids=["list", "mixed", "rows", "labelled", "dask"],
)
def test_bands_keep_their_masks_however_they_are_held(texture, hold):
    image = texture[0][:64, :80].astype("f4")
    image[20:40, 30:50] = -9
    expected = np.stack([np.where(image == -9, np.nan, image)] * 2)
    for job in (
        lambda bands: subpix.Image(bands).data,
        lambda bands: subpix.resample(bands, shift=(0.5, 0.5)).data,
        subpix.oversample,
    ):
        np.testing.assert_array_equal(job(hold(image)), job(expected))


def test_other_lists_keep_their_masks(texture):
    rows = list(np.ma.masked_equal([[1.0, 2.0], [3.0, 4.0]], 3))
    field = subpix.Field.from_offsets(rows, rows, reference_shape=(64, 64), start=0, step=16, window=32)
    assert field.measured.tolist() == [[True, True], [False, True]]
    points = list(np.ma.masked_equal([[20.0, 20.0], [30.0, 40.0]], 40))
    assert np.isnan(subpix.sample(texture[0], points)).tolist() == [False, True]
    lines = list(np.ma.masked_equal(np.arange(16.0).reshape(2, 8), 9))
    assert np.isnan(subpix.lapped.transform(lines, "dct2")).all(axis=1).tolist() == [False, True]


def test_an_array_on_a_gpu_that_the_build_cannot_use_goes_to_the_cpu(texture):
    class Stranded:
        shape = texture[0].shape

        def __dlpack_device__(self):
            return 2, 99  # CUDA, and a GPU that no machine has.

        def get(self):
            return texture[0]

    for job in (lambda image: subpix.resample(image, shift=SHIFT, device="cpu").data, subpix.oversample):
        np.testing.assert_array_equal(job(Stranded()), job(texture[0]))


def test_colour_becomes_grey_and_keeps_its_axes(texture):
    colour = [np.dstack([image, image, image]).astype("f4") for image in texture]
    np.testing.assert_allclose(subpix.offsets(*colour).down, subpix.offsets(*texture).down, atol=1e-3)
    assert subpix.resample(colour[1], shift=SHIFT).data.shape == colour[1].shape
    assert subpix.oversample(subpix.Image(colour[1])).shape == (512, 640, 3)
    assert subpix.resample(np.dstack([colour[1], texture[1]]), shift=SHIFT).data.shape == (256, 320, 4)


def test_masks_and_priors_may_be_arrays(speckle):
    mask = np.ones(speckle[0].shape, bool)
    mask[:, 160:] = False
    prior = np.broadcast_to(np.float32([3, -3])[:, None, None], (2, *mask.shape))
    field = subpix.offsets(*speckle, mask=mask, prior=prior, search=2, start=(8, 8))
    assert np.array_equal(
        field.status == subpix.Status.MASKED, np.tile(field.cols > 160, (field.shape[0], 1))
    )
    assert np.nanmedian(field.across) == pytest.approx(SHIFT[1], abs=0.02)


def test_inputs_are_not_copied(speckle):
    pair = [np.asfortranarray(image) for image in speckle]
    subpix.offsets(*pair)
    tracemalloc.start()
    subpix.offsets(*pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pair[0].nbytes / 2


def test_a_result_keeps_its_inputs_alive(texture):
    tiles = [[texture[0][:, :200].copy(), texture[0][:, 120:].copy()]]
    scan = subpix.stitch(tiles)
    expected = scan.mosaic().data
    del tiles
    gc.collect()
    _ = [np.zeros((256, 200), texture[0].dtype) for _ in range(20)]
    assert np.array_equal(scan.mosaic().data, expected)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.zeros(5), "2 or 3 axes"),
        (np.zeros((2, 2, 2, 2)), "2 or 3 axes"),
        (np.zeros((0, 5)), "reference"),
        (np.full((200, 200), "a"), "reference"),
        (np.full((200, 200), None), "reference"),
        (None, "reference"),
        ("absent.tif", "absent.tif"),
    ],
)
def test_bad_inputs_are_named(speckle, bad, cause):
    with pytest.raises(subpix.InputError, match=cause):
        subpix.offsets(bad, speckle[1])
