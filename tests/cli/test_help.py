"""The help, suggestions, the man page and completion."""

import re
import subprocess

import pytest
from command import run

COMMANDS = re.findall(r"^  ([a-z]+) +[A-Z]", run("--help").stdout, re.MULTILINE)


def flags_in(command):
    return re.findall(r"^  (?:-o, )?(--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE)


def test_each_help_fits_a_terminal_and_ends_with_an_example():
    assert len(COMMANDS) == 10
    for command in COMMANDS:
        lines = run(command, "--help").stdout.splitlines()
        assert max(map(len, lines)) <= 100
        assert lines[-1].startswith(f"  subpix {command} ")


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("ofsets a b", "offsets"),
        ("--verison", "--version"),
        ("offsets a b -o f --windw 32", "--window"),
        ("offsets --windw=32 a b -o f", "--window"),
        ("offsets a b --ouptut f", "--output"),
        ("offsets a b -o f --min_snr 2", "--min-snr"),
        ("offsets a b -o f --polarization HH", "--polarisation"),
        ("offsets a b -o f --outlier 3", "--outlier-threshold"),
        ("offsets a b -o f --method coherant", "coherent"),
        ("offsets a b -o f --search atuo", "auto"),
        ("offsets a b -o f --device cdua:0", "cuda"),
        ("offsets a b -o f --prefilter log,walis", "wallis"),
        ("offsets a b -o f --dtype flaot32", "float32"),
        ("correct a -o f --bayer RGBG", "RGGB"),
        ("offsets a b -o f --device gpu", "cuda"),
        ("report f --report r.html", "--output"),
        ("offsets a b -o f --banana", None),
        ("offsets a b -o f --method fastest", None),
    ],
)
def test_a_slip_gets_a_suggestion(words, meant):
    done = run(*words.split())
    assert done.returncode == 2
    assert re.findall(r"did you mean (.*)\?", done.stderr) == ([meant] if meant else [])


def test_the_man_page_has_every_flag():
    words = ["groff", "-man", "-Tascii", "-ww", "-P-cbou"]
    done = subprocess.run(words, input=run("--man").stdout, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    for command in COMMANDS:
        assert f"\nsubpix {command}\n" in done.stdout
        assert set(flags_in(command)) <= set(re.findall(r"--[a-z-]+", done.stdout))


def completions(*words):
    script = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _subpix; echo "${COMPREPLY[*]}"'
    words = ["bash", "-c", run("--completion").stdout + script, "bash", "subpix", *words]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()


def test_completion_offers_commands_flags_and_values():
    assert completions("co") == ["coregister", "correct", "compare"]
    for command in COMMANDS:
        assert set(flags_in(command)) <= set(completions(command, "--"))
    assert completions("offsets", "a.tif", "--method", "") == ["auto", "amplitude", "coherent"]
    assert completions("stitch", "--blend", "=", "li") == ["linear"]
    assert completions("offsets", "--device", "c") == ["cpu", "cuda"]
    assert completions("offsets", "a") == []  # Bash then offers files.


@pytest.mark.parametrize(
    ("words", "flag", "value", "limits"),
    [
        (["offsets", "a.tif", "b.tif", "-o", "f.tif"], "--passes", 11, "from 1 to 10"),
        (["offsets", "a.tif", "b.tif", "-o", "f.tif"], "--min-snr", "nan", "from 0 up"),
        (["resample", "a.tif", "--shift=0,0", "-o", "c.tif"], "--bandwidth", 0, "above 0 and at most 1"),
    ],
)
def test_help_shows_the_range_that_a_job_enforces(words, flag, value, limits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("simulate", "a.tif", "b.tif", "--size=96")
    entry = run(words[0], "--help").stdout.split(f"\n  {flag} ")[1].split("\n  -")[0]
    assert f"({limits})" in " ".join(entry.split())
    assert f"{flag}: {value} is not {limits}\n" in run(*words, f"{flag}={value}").stderr
