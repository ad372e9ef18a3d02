"""Jobs on a real cluster of local processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import distributed
import numpy as np
import pytest
import subpix
from subpix import cluster


@pytest.fixture(scope="module")
def client():
    with cluster.local_client(2, threads=1) as started:
        yield started


@pytest.fixture
def files(client):
    client.wait_for_workers(2)
    pair = subpix.simulate(size=(900, 400), flow=3, coherence=0.7)
    pair.reference.save("a.tif")
    pair.secondary.save("b.tif")
    return "a.tif", "b.tif"


def assert_equal(field, expected):
    assert field.bands == expected.bands
    assert np.array_equal(field.status, expected.status)
    for name in ("down", "across"):
        np.testing.assert_allclose(field[name], expected[name], atol=1e-4)


class KillOnce(distributed.WorkerPlugin):
    """Kills the first worker to start its second task."""

    name = "kill"

    def __init__(self):
        self.mark, self.started = Path("killed").absolute(), 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 2 and not self.mark.exists():
            self.mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(params=["healthy", "killed"])
def fate(request, client):
    if request.param == "healthy":
        yield
        return
    client.register_plugin(KillOnce())
    yield
    client.unregister_worker_plugin(KillOnce.name)
    assert Path("killed").exists()


@pytest.mark.usefixtures("fate")
def test_one_pair_in_strips_equals_one_process(client, files):
    field = cluster.offsets(*files, "f.tif", client=client, step=16)
    assert field.summary["parts"] > 2
    assert_equal(field, subpix.offsets(*files, step=16))


@pytest.mark.parametrize(
    "options",
    [
        {"passes": 2, "search": "auto", "outlier_threshold": 3, "fill": True, "strain": True},
        {"window": "32,64", "method": "coherent", "prior": np.array([1, -1])},
        {"prior": np.ones((2, 900, 400), "f4"), "search": 6},
    ],
)
def test_modes_that_need_neighbours_are_equal_too(client, files, options):
    assert_equal(cluster.offsets(*files, client=client, **options), subpix.offsets(*files, **options))


@pytest.mark.usefixtures("fate")
def test_a_scan_equals_one_process(client):
    layout = subpix.simulate_scan("scan", (6, 5), size=160, overlap=25)
    scan = cluster.stitch(layout, client=client)
    assert scan.summary["parts"] > 2
    np.testing.assert_allclose(scan.positions, subpix.stitch(layout).positions, atol=1e-4)


@pytest.mark.usefixtures("fate")
def test_a_list_of_pairs_equals_one_process(client, files):
    pairs = [cluster.Pair(*files, f"out/{size}.tif", {"window": size}) for size in (32, 40, 48, 56, 64, 72)]
    outcomes = cluster.run_pairs(pairs, client=client, search=8)
    assert "failed" not in {outcome.status for outcome in outcomes}
    assert len(list(Path("out").iterdir())) == len(pairs)
    for pair in pairs:
        assert_equal(subpix.read_field(pair.output), subpix.offsets(*files, search=8, **pair.options))


def test_pixels_are_refused(client, speckle):
    with pytest.raises(subpix.InputError, match="reference: must be a file"):
        cluster.offsets(*speckle, client=client)


def test_a_workers_error_reaches_the_caller(client, files):
    with pytest.raises(subpix.Error, match=r"cuda|GPU|CUDA"):
        cluster.offsets(*files, client=client, device="cuda:99")


def test_stopping_a_run_frees_the_workers(client, files):
    def stop(_):
        if all(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cluster.offsets(
            *files, client=client, progress=stop, step=1, window=128, search=60, method="coherent"
        )
    assert cluster.offsets(*files, client=client).measured.any()
    assert not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values())


def batch(*words):
    program = Path(sys.executable).with_name("subpix-batch")
    return subprocess.run([program, *words], capture_output=True, text=True, check=False)


def test_a_batch_reports_a_bad_pair_and_skips_finished_ones(client, files):
    Path("pairs.csv").write_text(
        "reference,secondary,window\na.tif,b.tif,32\na.tif,late.tif,\nb.tif,a.tif,\n"
    )
    words = [
        "pairs.csv",
        "--output-dir",
        "out",
        "--scheduler",
        client.scheduler.address,
        "--json",
        "--search=8",
        "--prior",
        "-1,0",
    ]
    first = batch(*words)
    assert first.returncode == 1
    assert "late.tif" in first.stderr
    assert [one["status"] for one in json.loads(first.stdout)] == ["done", "failed", "done"]
    assert_equal(subpix.read_field("out/a_b.tif"), subpix.offsets(*files, window=32, search=8, prior=(-1, 0)))

    Path("late.tif").symlink_to("b.tif")
    second = batch(*words)
    assert second.returncode == 0
    assert [one["status"] for one in json.loads(second.stdout)] == ["skipped", "done", "skipped"]


def test_a_batch_refuses_bad_usage_before_it_starts():
    Path("pairs.csv").write_text("reference,secondary,output\na.tif,b.tif,f.tif\nb.tif,a.tif,f.tif\n")
    Path("reports.csv").write_text("reference,secondary,report\na.tif,b.tif,r.html\nb.tif,a.tif,r.html\n")
    for words, cause in (
        (["pairs.csv"], "two pairs"),
        (["reports.csv", "--output-dir", "out"], "r.html: is the output of two pairs"),
        (["pairs.csv", "--step", "x"], "step"),
        (["none.csv"], "none.csv"),
    ):
        done = batch(*words)
        assert done.returncode == 2
        assert cause in done.stderr
