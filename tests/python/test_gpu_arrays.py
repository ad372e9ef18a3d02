"""CuPy's and PyTorch's arrays. Skipped without them, or without a GPU."""

import numpy as np
import pytest
import subpix
from subpix import lapped

pytestmark = pytest.mark.skipif(not subpix.devices()["gpus"], reason="no GPU")


class CuPy:
    def __init__(self):
        self.library = pytest.importorskip("cupy")
        self.kind = self.library.ndarray

    def put(self, array):
        return self.library.asarray(array)

    def get(self, array):
        return array.get()

    def side_stream(self):
        return self.library.cuda.Stream(non_blocking=True)

    def allocated(self):
        return self.library.get_default_memory_pool().total_bytes()


class Torch:
    def __init__(self):
        self.library = pytest.importorskip("torch")
        self.kind = self.library.Tensor

    def put(self, array):
        return self.library.tensor(array, device="cuda")

    def get(self, array):
        return array.cpu().numpy()

    def side_stream(self):
        return self.library.cuda.stream(self.library.cuda.Stream())

    def allocated(self):
        return self.library.cuda.memory_stats()["allocated_bytes.all.allocated"]


@pytest.fixture(params=[CuPy, Torch])
def gpu(request):
    return request.param()


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[8:-8, 16:-5], lambda a: a.T, lambda a: a.conj()])
def test_offsets_agree_with_the_hosts(gpu, speckle, view):
    field = subpix.offsets(*(view(gpu.put(image)) for image in speckle))
    assert field.summary["device"].startswith("cuda")
    np.testing.assert_allclose(field.down, subpix.offsets(*map(view, speckle), device="cpu").down, atol=0.002)


def test_rows_with_a_pitch_are_not_copied(gpu, speckle):
    pair = [gpu.put(np.tile(image, (4, 4)))[:, 8:] for image in speckle]
    before = gpu.allocated()
    subpix.offsets(*pair)
    assert gpu.allocated() == before


def test_work_queued_on_another_stream_comes_first(gpu, speckle):
    reference, secondary = map(gpu.put, speckle)
    plan = subpix.OffsetsPlan()
    expected = subpix.offsets(reference, secondary, plan=plan).down
    with gpu.side_stream():
        late = secondary * 0
        busy = gpu.put(np.zeros((4096, 4096), "f4"))
        for _ in range(100):
            busy = busy @ busy
        late += secondary
        assert np.array_equal(subpix.offsets(reference, late, plan=plan).down, expected)


def test_results_stay_on_the_gpu(gpu, speckle):
    real = np.abs(speckle[0])
    points = np.random.default_rng(0).uniform(20, 200, (50, 2))
    calls = [
        (speckle[1], lambda image: subpix.resample(image, shift=(3.3, -2.6), doppler=0, bandwidth=0.8).data),
        (speckle[1], lambda image: subpix.sample(image, points)),
        (speckle[1], subpix.oversample),
        (real, lambda image: subpix.oversample(image, by_fft=True)),
        (real, lambda image: lapped.inverse(lapped.forward(image), real.shape)),
        (real, lambda image: lapped.correlate([image[1:], image[:-1]])),
        (real[:, :8], lambda image: lapped.transform(image, "dct2")),
    ]
    for image, call in calls:
        result, expected = call(gpu.put(image)), call(image)
        assert isinstance(result, gpu.kind)
        np.testing.assert_allclose(gpu.get(result), expected, atol=2e-3 * np.nanmax(np.abs(expected)))


def test_the_other_jobs_take_gpu_arrays(gpu, texture):
    image = gpu.put(texture[0].astype("f4"))
    assert subpix.stitch([[image[:, :200], image[:, 120:]]]).positions[1] == pytest.approx((0, 120), abs=0.02)
    assert np.nanmedian(
        subpix.disparity([image[:, :-8], image[:, 5:-3]], range=(0, 12)).disparity
    ) == pytest.approx(5, abs=0.02)
    assert subpix.phase_correlation(image[:200], image[30:]).best.shift == (30, 0)
    aligned = subpix.coregister(image, gpu.put(texture[1].astype("f4")), mask=image > -1e9)
    assert np.nanmedian(aligned.field.down) == pytest.approx(3.3, abs=0.02)
    aligned.save("aligned.tif")
    assert np.array_equal(subpix.read_image("aligned.tif").data, np.asarray(aligned), equal_nan=True)
