"""The building blocks, against NumPy."""

import numpy as np
import pytest
import subpix
from subpix import lapped


def wave(rows, cols):
    return np.exp(2j * np.pi * (3 * rows / 32 - 5 * cols / 48))


@pytest.mark.parametrize(
    ("kernel", "error"), [("optimal", 0.02), ("bicubic", 0.02), ("spline", 0.002), ("bilinear", 0.1)]
)
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_sample_follows_a_wave(kernel, error, dtype):
    points = np.random.default_rng(1).uniform(10, 20, (4, 5, 2))
    values = subpix.sample(wave(*np.indices((32, 48))).astype(dtype), points, kernel=kernel, bandwidth=0.3)
    assert values.dtype == dtype
    np.testing.assert_allclose(values, wave(points[..., 0], points[..., 1]), atol=error)


def test_sample_is_nan_outside():
    values = subpix.sample(np.arange(36).reshape(6, 6), [(1, 2.5), (-3, 0), (np.nan, 1)], kernel="bilinear")
    np.testing.assert_array_equal(values, [8.5, np.nan, np.nan])
    assert subpix.sample(np.ones((6, 6)), np.empty((0, 2))).shape == (0,)


def test_oversample_by_fft_is_exact_for_a_periodic_wave():
    stack = np.stack([wave(*np.indices((32, 48)))] * 2)
    expected = wave(*np.indices((96, 144)) / 3)
    np.testing.assert_allclose(subpix.oversample(stack, 3, by_fft=True)[1], expected, atol=1e-9)
    np.testing.assert_allclose(
        subpix.oversample(stack[0], 3, bandwidth=0.3)[20:-20, 20:-20], expected[20:-20, 20:-20], atol=0.02
    )


def test_phase_correlation_finds_a_small_overlap(texture):
    found = subpix.phase_correlation(texture[0][:200, :180], texture[0][30:, 140:], peaks=3)
    assert found.best.shift == (30, 140)
    assert len(found.peaks) == 3


def test_the_lapped_transform_inverts(texture):
    image = texture[0][:50, :70]
    spectra = lapped.forward(image)
    assert spectra.shape == (*lapped.tile_centres(image.shape, 1).shape[:2], 1, 8, 16)
    np.testing.assert_allclose(lapped.inverse(spectra, image.shape), image, atol=1e-4 * image.max())


def test_tiles_correlate_at_their_displacement(texture):
    surfaces = lapped.correlate([texture[0][8:72, 8:72], texture[0][7:71, 10:74]], radius=4)
    assert surfaces.shape[2:] == (1, 9, 9)
    assert np.unravel_index(surfaces.mean((0, 1, 2)).argmax(), (9, 9)) == (4 + 1, 4 - 2)


def test_the_cosine_transform_matches_its_definition():
    values, k = np.random.default_rng(2).normal(size=(3, 8)), np.arange(8) + 0.5
    spectrum = lapped.transform(values, "dct4")
    np.testing.assert_allclose(spectrum, values @ np.cos(np.pi / 8 * np.outer(k, k)) / 2, atol=1e-5)
    np.testing.assert_allclose(lapped.transform(spectrum, "dct4", inverse=True), values, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: subpix.sample(np.ones((4, 4)), [1, 2, 3]), "points"),
        (lambda: subpix.sample(np.ones((0, 4)), [1, 2]), "image"),
        (lambda: subpix.oversample(np.ones((4, 4)), 0), "factor"),
        (lambda: lapped.inverse(np.ones((2, 2, 1, 8, 16)), (500, 500)), "spectra"),
        (lambda: lapped.correlate([np.ones((32, 32))] * 2, groups=[[(0, 5)]]), "group|pair"),
        (lambda: lapped.transform(np.ones(7), "dct2"), "values"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(subpix.InputError, match=cause):
        call()
