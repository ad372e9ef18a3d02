"""Kills, signals, full disks and failing inputs lose nothing, and --resume finishes the work."""

import fcntl
import functools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX, run

INJECTOR = SUBPIX.parents[1] / "lib/libsubpix_faults.so"
WRITES = ".subpix-partial"
NEVER = 10**9
# Little memory cuts the small images into many strips.
PAIR = ["../a.tif", "../b.tif", "--window", 32, "--search", 6, "--memory", "11M"]
BURSTS = ["../bursts-a.tif", "../bursts-b.tif"]
JOBS = {
    "offsets": ["offsets", *PAIR, "-o", "out.tif", "--outlier-threshold", 3, "--fill"],
    "hard": [
        "offsets",
        *PAIR,
        "-o",
        "out.tif",
        "--window",
        "16,32",
        "--unmerged",
        "--passes",
        2,
        "--strain",
        "--search",
        "auto",
        "--memory",
        "24M",
    ],
    "resample": ["resample", "../b.tif", "-o", "out.tif", "--shift", "0.3,0.4"],
    "bands": ["resample", "../truth.tif", "-o", "out.img", "--shift", "0.3,0.4", "--kernel", "bicubic"],
    "coregister": ["coregister", *PAIR, "-o", "out.tif", "--save-field", "field.tif"],
    "bursts": ["offsets", *BURSTS, "-o", "out.tif"],
    "burst models": ["coregister", *BURSTS, "-o", "out.tif", "--save-field", "field.tif"],
    "tiff": ["stitch", "../scan/tiles.csv", "-o", "out.ome.tif", "--positions", "p.csv"],
    "zarr": ["stitch", "../scan/tiles.csv", "-o", "out.ome.zarr"],
    "slices": ["stitch", "../series/t{t}_r{r}_c{c}.tif", "-o", "out.ome.tif"],
}


def files_in(folder="."):
    """The outputs, less any work folder."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and WRITES not in str(path))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def faulty(kind, turn, part, *words):
    env = {**os.environ, "LD_PRELOAD": str(INJECTOR), "FAULT": f"{kind} {turn} {part}"}
    # A runner in the background ignores SIGINT, and its children would too.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [SUBPIX, *map(str, words), "--device=cpu"]
    return subprocess.run(command, env=env, preexec_fn=heed, capture_output=True, text=True, check=False)


def turns_of(done):
    assert done.returncode == 0, done.stderr
    return int(done.stderr.rsplit("turns: ")[1])


def resume(*words):
    done = run(*words, "--device=cpu", "--resume", "--json")
    assert done.returncode == 0, done.stderr
    assert not list(Path().glob(f"*{WRITES}"))
    return json.loads(done.stdout)


def empty_here():
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def save_bursts(folder):
    """Three TOPS bursts, whose offsets down step by whole rows."""
    rng = np.random.default_rng(0)
    down, across = np.meshgrid(np.fft.fftfreq(400), np.fft.fftfreq(128), indexing="ij")
    rows = np.arange(400)[:, None] - 200
    spectra = rng.normal(size=(3, *down.shape, 2)).view(complex)[..., 0] * (
        np.fmax(abs(down), abs(across)) < 0.4
    )
    for name, steps in (("a", [0, 0, 0]), ("b", [0.3, 2.3, -0.7])):
        shifts = np.reshape(steps, (3, 1, 1))
        bursts = np.fft.ifft2(spectra * np.exp(-2j * np.pi * down * shifts))
        bursts *= np.exp(1j * np.pi * 0.027 * (rows - shifts) ** 2) * (abs(rows) < 180)
        tifffile.imwrite(folder / f"bursts-{name}.tif", np.vstack(bursts).astype("complex64"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    a, b, truth = (folder / name for name in ("a.tif", "b.tif", "truth.tif"))
    assert run("simulate", a, b, "--truth", truth, "--size", "640x256", "--flow", 2).returncode == 0
    assert run("simulate", folder / "scan", "--tiles", "3x4", "--size", 448).returncode == 0
    save_bursts(folder)
    (folder / "series").mkdir()
    tiles = sorted((folder / "scan").glob("*.tif"))
    for time in (1, 2, 3):
        for col in (0, 1):
            shutil.copy(tiles[4 * (time - 1) + col], folder / f"series/t{time}_r0_c{col}.tif")
    return folder


@pytest.fixture(autouse=True)
def beside_inputs(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def unbroken(job, kind="kill", part=WRITES):
    """The outputs, the summary, and how many turns a fault could take."""
    done = faulty(kind, NEVER, part, *JOBS[job], "--json")
    turns = turns_of(done)
    result = files_in(), json.loads(done.stdout), turns
    empty_here()
    return result


def facts(summary):
    """Less what describes the run and not its result."""
    if isinstance(summary, dict):
        own = ("second", "resumed", "threads", "reads", "slices")
        return {key: facts(value) for key, value in summary.items() if not any(word in key for word in own)}
    return [facts(part) for part in summary] if isinstance(summary, list) else summary


@pytest.mark.parametrize("job", JOBS)
def test_kills_at_random_points_change_nothing(job):
    expected, summary, turns = unbroken(job)
    rng = random.Random(job)
    resumed = 0
    for turn in rng.sample(range(2, turns), 4):
        assert faulty("kill", turn, WRITES, *JOBS[job]).returncode == -signal.SIGKILL
        assert all(expected[name] == content for name, content in files_in().items())
        # Again, in the run that resumes.
        if faulty("kill", rng.randint(1, 6), WRITES, *JOBS[job], "--resume", "--overwrite").returncode != 0:
            again = resume(*JOBS[job], "--overwrite")
            assert facts(again) == facts(summary)
            resumed += again["resumed"]
        assert files_in() == expected
        empty_here()
    assert resumed > 0


@pytest.mark.parametrize(("job", "part"), [("offsets", "b.tif"), ("bands", "truth.tif"), ("tiff", "scan/")])
def test_resuming_reads_less(job, part):
    turns, reads = unbroken(job)[2], unbroken(job, "unreadable", part)[2]
    faulty("kill", turns - 4, WRITES, *JOBS[job])
    assert turns_of(faulty("unreadable", NEVER, part, *JOBS[job], "--resume")) < 0.9 * reads


@pytest.mark.parametrize("job", ["offsets", "resample", "tiff"])
def test_threads_and_memory_may_change(job):
    expected, _, turns = unbroken(job)
    faulty("kill", turns // 2, WRITES, *JOBS[job])
    assert resume(*JOBS[job], "--threads", 1, "--memory", "1G")["resumed"]
    assert files_in() == expected


@pytest.mark.parametrize("job", ["offsets", "resample", "bands", "tiff", "zarr"])
@pytest.mark.parametrize("which", ["*output*", "*.journal"])
def test_work_that_never_reached_the_disk_is_done_again(job, which):
    expected, _, turns = unbroken(job)
    faulty("kill", turns - 4, WRITES, *JOBS[job])
    found = [
        path for top in Path().glob(f"*{WRITES}/{which}") for path in (top, *top.rglob("*")) if path.is_file()
    ]
    largest = max(found, key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(largest.stat().st_size // 2)
        file.write(bytes(64))
    resume(*JOBS[job])
    assert files_in() == expected


@pytest.mark.parametrize("job", ["offsets", "coregister", "tiff"])
@pytest.mark.parametrize(("kind", "number"), [("interrupt", signal.SIGINT), ("terminate", signal.SIGTERM)])
def test_signals_leave_the_work_resumable(job, kind, number):
    expected, _, turns = unbroken(job)
    done = faulty(kind, turns // 4, WRITES, *JOBS[job])
    assert (done.returncode, files_in()) == (-number, {})
    assert "--resume" in done.stderr
    assert resume(*JOBS[job])["resumed"]
    assert files_in() == expected


def test_a_signal_ends_a_run_whose_read_hangs():
    expected, _, reads = unbroken("offsets", "hang", "b.tif")
    assert faulty("hang", reads // 2, "b.tif", *JOBS["offsets"]).returncode == -signal.SIGTERM
    resume(*JOBS["offsets"])
    assert files_in() == expected


@pytest.mark.parametrize("job", [job for job in JOBS if job != "slices"])
def test_a_full_disk_keeps_the_earlier_output_and_the_work(job):
    expected, _, turns = unbroken(job)
    assert run(*JOBS[job], "--device=cpu").returncode == 0
    for turn in (1, turns // 2, turns):
        done = faulty("full", turn, WRITES, *JOBS[job], "--overwrite")
        assert done.returncode == 1
        assert "cannot be written: No space left on device" in done.stderr
        assert files_in() == expected
    assert resume(*JOBS[job], "--overwrite")["resumed"]
    assert files_in() == expected


@pytest.mark.parametrize("job", ["resample", "bands", "offsets"])
def test_a_file_that_cannot_grow_is_given_the_systems_reason(job):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (8000, 8000))
    done = subprocess.run(
        [SUBPIX, *map(str, JOBS[job])], preexec_fn=limit, capture_output=True, text=True, check=False
    )
    assert (done.returncode, files_in()) == (1, {})
    assert "cannot be written: File too large" in done.stderr


@pytest.mark.parametrize("job", ["offsets", "bands", "zarr"])
def test_every_file_of_an_output_is_flushed_before_any_is_named(job):
    expected, _, flushes = unbroken(job, "unflushed")
    assert flushes >= len(expected)
    done = faulty("unflushed", flushes, WRITES, *JOBS[job])
    assert (done.returncode, files_in()) == (1, {})
    assert "No space left on device" in done.stderr


@pytest.mark.parametrize(("job", "part"), [("offsets", "b.tif"), ("coregister", "b.tif"), ("tiff", "scan/")])
def test_a_read_error_is_named_and_loses_nothing(job, part):
    expected, _, reads = unbroken(job, "unreadable", part)
    done = faulty("unreadable", reads * 9 // 10, part, *JOBS[job])
    assert (done.returncode, files_in()) == (2, {})
    assert part in done.stderr
    assert resume(*JOBS[job])["resumed"]
    assert files_in() == expected


@pytest.mark.parametrize("options", [[], ["-co", "COMPRESS=DEFLATE", "-co", "TILED=YES"]])
@pytest.mark.parametrize("job", ["offsets", "resample"])
def test_an_input_that_shrinks_is_an_error(job, options):
    Path("../b.tif").rename("../plain.tif")
    subprocess.run(["gdal_translate", "-q", *options, "../plain.tif", "../b.tif"], check=True)
    reads = unbroken(job, "shrink", "b.tif")[2]
    done = faulty("shrink", reads // 3, "b.tif", *JOBS[job])
    assert (done.returncode, files_in()) == (2, {})
    assert "b.tif" in done.stderr


def test_resuming_compares_values_and_not_their_spelling():
    expected, _, turns = unbroken("offsets")
    faulty("kill", turns // 2, WRITES, *JOBS["offsets"])
    respelt = ["--window", "32x32", "--outlier-threshold", "3.0", "--step", "32X32"]
    assert resume(*JOBS["offsets"], *respelt)["resumed"]
    assert files_in() == expected


@pytest.mark.parametrize(
    ("job", "change", "cause"),
    [
        ("offsets", ["--step", 16], "--step was not given, and is now 16"),
        ("offsets", "../b.tif", "b.tif has changed"),
        ("resample", ["--shift", "1,1"], "--shift was 0.3,0.4"),
        ("coregister", ["--model", "shift"], "--model"),
        ("tiff", ["--blend", "overlay"], "--blend"),
        ("zarr", "../scan/tiles.csv", "tiles.csv has changed"),
    ],
)
def test_a_changed_run_is_refused_and_the_work_stays(job, change, cause):
    expected, _, turns = unbroken(job)
    faulty("kill", turns // 2, WRITES, *JOBS[job])
    if isinstance(change, str):
        before = Path(change).stat()
        Path(change).touch()
    done = run(*JOBS[job], "--device=cpu", "--resume", *([] if isinstance(change, str) else change))
    assert done.returncode == 2
    assert cause in done.stderr
    if isinstance(change, str):
        os.utime(change, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert resume(*JOBS[job])["resumed"]
    assert files_in() == expected


def test_a_changed_chunk_of_a_folder_is_refused():
    subprocess.run(
        ["gdal_translate", "-q", "-of", "Zarr", "-b", "1", "../truth.tif", "../t.zarr"], check=True
    )
    words = ["resample", "../t.zarr", "-o", "out.tif", "--shift", "1,1"]
    faulty("kill", 5, "image.journal", *words)
    next(Path("../t.zarr").rglob("0.0")).touch()
    assert "has changed" in run(*words, "--device=cpu", "--resume").stderr


def test_a_finished_slice_that_is_gone_is_made_again():
    expected = unbroken("slices")[0]
    faulty("kill", 1, "out-t2", *JOBS["slices"])
    Path("out-t1.ome.tif").unlink()
    resume(*JOBS["slices"])
    assert files_in() == expected


def test_a_file_behind_a_vrts_subdataset_is_protected():
    subprocess.run(["gdal_translate", "-q", "-b", "1", "../truth.tif", "t.nc"], check=True)
    subprocess.run(["gdal_translate", "-q", 'NETCDF:"t.nc":Band1', "t.vrt"], check=True)
    assert "also an input" in run("offsets", "t.vrt", "t.vrt", "-o", "t.nc", "--overwrite").stderr


def test_long_work_is_discarded_only_on_request():
    faulty("kill", 9, WRITES, *JOBS["offsets"])
    os.utime(f"out.tif{WRITES}/run.json", (0, 0))
    done = run(*JOBS["offsets"])
    assert done.returncode == 2
    assert "--resume goes on" in done.stderr
    assert not json.loads(run(*JOBS["offsets"], "--overwrite", "--json").stdout)["resumed"]
    assert [path.name for path in Path().iterdir()] == ["out.tif"]


def test_another_versions_work_is_refused():
    faulty("kill", 9, WRITES, *JOBS["offsets"])
    manifest = Path(f"out.tif{WRITES}/run.json")
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format": 99}))
    done = run(*JOBS["offsets"], "--resume")
    assert done.returncode == 2
    assert "in format 99" in done.stderr
    manifest.write_text("")
    assert "damaged" in run(*JOBS["offsets"], "--resume").stderr


def test_two_runs_do_not_write_one_output():
    Path(f"out.tif{WRITES}").mkdir()
    with Path(f"out.tif{WRITES}/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is writing it" in run(*JOBS["resample"]).stderr
    assert not resume(*JOBS["resample"])["resumed"]
