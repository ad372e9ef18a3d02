"""Options, errors, progress, threads and Ctrl-C."""

import inspect
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import subpix
from command import run
from subpix._keyword_types import OffsetsOptions

ENDLESS = {
    "step": 1,
    "window": 128,
    "search": 60,
    "passes": 5,
    "threads": 1,
    "device": "cpu",
}  # Hours of work.


@pytest.fixture
def large(speckle):
    return [np.tile(image, (8, 6)) for image in speckle]


@pytest.mark.parametrize("job", ["offsets", "resample", "coregister", "stitch", "disparity", "correct"])
def test_every_flag_is_a_documented_keyword(job):
    flags = set(re.findall(r"^  (?:-\w,)?--([a-z-]+)", run(job, "--help").stdout, re.MULTILINE))
    function = getattr(subpix, job)
    keywords = {flag.replace("-", "_") for flag in flags - {"help", "json", "quiet", "unmerged"}}
    assert len(keywords) > 5
    assert keywords <= set(inspect.signature(function).parameters)
    assert all(keyword in function.__doc__ for keyword in keywords)


def test_giving_the_defaults_changes_nothing(speckle):
    parameters = list(inspect.signature(subpix.offsets).parameters.values())[2:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    assert (defaults["window"], defaults["search"], defaults["step"]) == ("auto", "auto", 32)
    assert subpix.offsets(*speckle, **defaults).settings == subpix.offsets(*speckle).settings


def test_an_empty_name_or_list_leaves_an_option_unset(speckle):
    assert subpix.offsets(*speckle, mask="", report="").settings == subpix.offsets(*speckle).settings
    assert subpix.resample(speckle[0], shift=(0, 1), carrier=[]).summary["carrier"]["estimated"]


def test_keywords_have_the_types_of_their_options():
    hints = {name: hint.__forward_arg__ for name, hint in OffsetsOptions.__annotations__.items()}
    assert hints["polarisation"] == hints["frequency"] == "str | None"
    assert (hints["prefilter_width"], hints["min_peak"], hints["fill"]) == ("int", "float", "bool")
    assert Path(subpix.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"windw": 32}, TypeError, "did you mean 'window'"),
        ({"window": 4}, subpix.OptionError, "^window"),
        ({"window": [32, 64]}, subpix.OptionError, "oblong"),
        ({"step": 1.5}, ValueError, "^step: '1.5'"),
        ({"prior": 1}, subpix.OptionError, "^prior: '1' is not DOWN,ACROSS"),
        ({"method": "best"}, ValueError, "amplitude"),
        ({"fill": "no"}, TypeError, "True or False"),
        ({"device": "cuda:99"}, subpix.Error, "cuda|GPU|CUDA"),
        ({"mask": np.ones((3, 3))}, subpix.OptionError, "^mask"),
        ({"interval": "16d"}, subpix.InputError, "map|georef"),
        ({"output": "absent/f.tif"}, subpix.Error, "absent"),
    ],
)
def test_mistakes_are_ordinary_exceptions(speckle, options, kind, message):
    with pytest.raises(kind, match=message):
        subpix.offsets(*speckle, **options)


def test_an_error_has_a_code_and_names_its_keywords(speckle):
    with pytest.raises(subpix.OptionError, match=r'^smoothing_width: .* prefilter="smooth"$') as raised:
        subpix.offsets(*speckle, smoothing_width=5)
    assert (raised.value.code, raised.value.options) == ("bad_option", ["smoothing_width", "prefilter"])
    with pytest.raises(subpix.InputError, match=r"^a --b `c`\.tif"):
        subpix.offsets("a --b `c`.tif", speckle[1])


def test_progress_rises_to_one(speckle, capsys):
    shares = []
    subpix.offsets(*speckle, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    subpix.offsets(*speckle, progress=True)
    assert "100%" in capsys.readouterr().err


def test_python_runs_beside_a_job_and_can_stop_it(large):
    def stop(_):
        raise TimeoutError  # This could never run while the job held the GIL.

    with pytest.raises(TimeoutError):
        subpix.offsets(*large, "f.tif", progress=stop, **ENDLESS)
    assert list(Path().iterdir()) == []


def test_ctrl_c_stops_a_job_and_not_the_interpreter():
    code = f"""
import signal, numpy as np, subpix
signal.signal(signal.SIGINT, signal.default_int_handler)  # A runner in the background ignores it.
image = np.random.default_rng(0).random((2000, 2000))
try:
    subpix.offsets(image, image, progress=lambda done: print("running", flush=True), **{ENDLESS})
except KeyboardInterrupt:
    print("stopped", subpix.offsets(image[:200, :200], image[:200, :200]).measured.all())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "running\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read().splitlines()[-1] == "stopped True"
    assert child.returncode == 0


def test_threads_may_share_a_plan(speckle):
    plan, sizes = subpix.OffsetsPlan(), [32, 48, 64, 32, 48, 64]
    with ThreadPoolExecutor(3) as pool:
        fields = list(pool.map(lambda size: subpix.offsets(*speckle, window=size, plan=plan), sizes))
    for size, field in zip(sizes, fields, strict=True):
        assert np.array_equal(field.down, subpix.offsets(*speckle, window=size).down)


def test_the_package_installs_the_command():
    program = Path(sys.executable).with_name("subpix")
    assert subprocess.check_output([program, "--version"], text=True) == f"subpix {subpix.__version__}\n"
    assert subprocess.run([program, "offsets"], capture_output=True, check=False).returncode == 2


def test_the_interpreter_exits_while_a_daemon_thread_computes():
    code = """
import threading, numpy, subpix
image, begun = numpy.ones((300, 300)), threading.Event()
def loop():
    while True:
        subpix.oversample(image)
        begun.set()
threading.Thread(target=loop, daemon=True).start()
begun.wait()
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
