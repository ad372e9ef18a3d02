"""Jobs on a real cluster of local processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import dask
import distributed
import numpy as np
import pytest
import subpix
import tifffile
from subpix import cluster

QUICK = {"window": 32, "search": 6, "passes": 1}


@pytest.fixture(scope="module")
def client():
    with cluster.local_client(2, threads=1) as started:
        yield started


@pytest.fixture
def files(client):
    client.wait_for_workers(2, timeout=300)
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
    assert len(list(Path("out").glob("[!.]*"))) == len(pairs)
    for pair in pairs:
        assert_equal(subpix.read_field(pair.output), subpix.offsets(*files, search=8, **pair.options))


@pytest.fixture
def small(texture):
    for name, image in zip(("a.tif", "b.tif"), texture, strict=True):
        subpix.Image(image[:96, :128]).save(name)
    return "a.tif", "b.tif"


def test_a_reply_that_is_slower_than_a_poll_arrives_and_leaves_the_client_sound(client, small, monkeypatch):
    gather, delays = client._gather_remote, [0.3]

    async def late(*arguments):
        await asyncio.sleep(delays.pop() if delays else 0)
        return await gather(*arguments)

    monkeypatch.setattr(client, "_gather_remote", late)
    assert_equal(cluster.offsets(*small, client=client, **QUICK), subpix.offsets(*small, **QUICK))
    assert not delays
    assert client.submit(abs, -1).result() == 1


def test_a_local_worker_that_is_slow_to_restart_is_not_given_up(client):
    assert dask.utils.parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout")) > 3600


def test_every_kind_of_name_counts_from_the_callers_folder(client, small, texture):
    tifffile.imwrite("stack.tif", np.stack([image[:96, :128] for image in texture]))
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.write("b.tif")
    Path("burst.slc.vrt").write_text(
        '<VRTDataset rasterXSize="128" rasterYSize="96"><VRTRasterBand dataType="Float32" band="1">'
        '<SimpleSource><SourceFilename relativeToVRT="1">a.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    Path("6").touch()  # The search is still a number.
    options = {**QUICK, "search": "6", "mask": "GTIFF_DIR:1:stack.tif"}
    expected = subpix.offsets(*small, **options)
    for pair in (("GTIFF_DIR:1:stack.tif", "GTIFF_DIR:2:stack.tif"), ("burst.slc", "/vsizip/b.zip/b.tif")):
        assert_equal(cluster.offsets(*pair, client=client, **options), expected)
        (outcome,) = cluster.run_pairs([(*pair, "f.tif")], client=client, **options)
        assert (outcome.status, outcome.error) == ("done", "")
        assert_equal(subpix.read_field("f.tif"), expected)


@pytest.fixture
def run(client, small):
    """Runs one pair, and gives its status with any change or error."""

    def one(pair=(*small, "f.tif"), **options):
        (outcome,) = cluster.run_pairs([pair], client=client, **(QUICK | options))
        return f"{outcome.status} {outcome.change}{outcome.error}".strip()

    return one


def test_a_pair_is_skipped_only_while_it_is_up_to_date(run, small):
    assert run() == "done"
    assert run(window="32", step=32, threads=1, device="cpu", fill=False) == "skipped"
    assert run(step=16) == "done step was not given, and is now 16"
    assert subpix.read_field("f.tif").step == (16, 16)
    assert run() == "done step was 16, and is now not given"
    assert run(report="pages/f.html") == "done"
    assert run(report="pages/f.html") == run() == "skipped"

    # Another image of the same size, and an older one.
    Path("b.tif").write_bytes(Path("a.tif").read_bytes())
    os.utime("b.tif", (1e9, 1e9))
    assert run() == f"done {Path('b.tif').resolve()} has changed"
    assert abs(np.nanmedian(subpix.read_field("f.tif").down)) < 0.01
    assert run(("b.tif", "a.tif", "f.tif")) == "done reference was a.tif, and is now b.tif"

    Path("f.tif").write_bytes(b"")
    assert run(("b.tif", "a.tif", "f.tif")) == "done"
    assert run(job="coregister") == "done job was offsets, and is now coregister"
    assert subpix.read_image("f.tif").data.shape == (96, 128)


def test_a_header_and_a_mask_are_inputs_too_and_a_project_may_move(run, monkeypatch):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    subpix.read_image("../a.tif").save("a.img")
    subpix.read_image("../b.tif").save("b.tif")
    subpix.Image(np.ones((96, 128), "u1")).save("mask.tif")
    pair = ("a.img", "b.tif", "out/f.tif")
    assert run(pair, mask="mask.tif") == "done"
    for name in ("a.img.hdr", "mask.tif"):
        os.utime(name, (1e9, 1e9))
        assert run(pair, mask="mask.tif").endswith(f"{name} has changed")
    Path.cwd().rename("../new")
    assert run(pair, mask="mask.tif") == "skipped"


def test_a_file_that_the_batch_did_not_write_is_neither_skipped_nor_replaced(run):
    Path("f.tif").write_text("mine")
    assert run(overwrite=True, window=4).startswith("failed")
    assert run().endswith("already exists, and no batch has a record of it; --overwrite replaces it")
    assert Path("f.tif").read_text() == "mine"
    assert run(overwrite=True) == "done"
    assert run(window=4).startswith("failed")
    assert run() == "skipped"
    Path("f.tif").write_text("edited")
    assert "has changed since the batch wrote it" in run()
    assert Path("f.tif").read_text() == "edited"


def test_an_output_whose_worker_died_before_recording_it_is_done_again(run):
    assert run() == "done"
    record = Path(".f.tif.batch.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"outputs": None, "complete": False}))
    assert (run(), run()) == ("done", "skipped")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"output": "c.img"}, {"reference": "c.img"}),
        ({"output": "link"}, {"secondary": "c.img"}),
        ({"output": "c.img.hdr"}, {"reference": "c.img"}),
        ({"output": "c.tif"}, {"reference": "GTIFF_DIR:1:c.tif"}),
        ({"output": "c.zip"}, {"reference": "/vsizip/c.zip/c.tif"}),
        ({"output": "later.tif"}, {"reference": "later.tif"}),
        ({"save_field": "c.tif"}, {"mask": "c.tif"}),
        ({"output": "raw"}, {"prior": "raw.hdr"}),
        ({"report": "pairs.csv"}, {}),
    ],
)
def test_no_output_replaces_an_input_of_any_pair(client, small, first, second):
    for name in ("c.img", "c.tif"):
        subpix.read_image("a.tif").save(name)
    Path("link").symlink_to("c.img")
    for name in ("c.zip", "raw.hdr", "pairs.csv"):
        Path(name).write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    pairs = []
    for number, own in enumerate((first, second)):
        row = {"reference": "a.tif", "secondary": "b.tif", "output": f"{number}.tif"} | own
        pairs.append(cluster.Pair(row.pop("reference"), row.pop("secondary"), row.pop("output"), row))
    with pytest.raises(subpix.InputError, match=r"of pair 1 is also an input of (pair 2|the batch)"):
        cluster.run_pairs(pairs, job="coregister", client=client, protect=["pairs.csv"], overwrite=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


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
    Path("itself.csv").write_text("reference,secondary,output\na.tif,b.tif,itself.csv\n")
    for words, cause in (
        (["itself.csv", "--overwrite"], "itself.csv: the output of pair 1 is also an input of the batch"),
        (["pairs.csv"], "two pairs"),
        (["reports.csv", "--output-dir", "out"], "r.html: is the output of two pairs"),
        (["pairs.csv", "--step", "x"], "step"),
        (["none.csv"], "none.csv"),
    ):
        done = batch(*words)
        assert done.returncode == 2
        assert cause in done.stderr
