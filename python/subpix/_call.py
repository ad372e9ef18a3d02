"""One call into the library: its arguments, and a run that Ctrl-C can stop."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from . import _arrays, _core
from ._contents import Contents, contents_of
from ._errors import ResultWarning
from ._labels import band_of, georeference_of, metadata_of
from ._options import Option, is_unset, options_of, unknown, value_for
from ._types import FilePath, Progress, Result

AnyJob = TypeVar("AnyJob", bound=_core.Job)
Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.1
_idle: list[ThreadPoolExecutor] = []
os.register_at_fork(after_in_child=_idle.clear)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def is_raster(value: Any) -> bool:
    """Whether this is pixels in memory, as opposed to a name or a few numbers."""
    if isinstance(value, list | tuple):
        return len(value) > 0 and np.ndim(value[0]) >= 2
    return hasattr(value, "_as_input") or len(getattr(value, "shape", ())) >= 2


def as_input(value: Any, name: str) -> _core.Array | _core.Field | Path:
    if hasattr(value, "_as_input"):
        result: Result = value
        return result._as_input()
    return _arrays.lend(*contents_of(value, name))


class Call(Generic[AnyJob]):
    _options: ClassVar[dict[object, Mapping[str, Option]]] = {}  # Each kind of job is described only once.

    def __init__(self, job: AnyJob, name: str = "") -> None:
        self.job = job
        self.timing_key: list[object] = []  # This lists all that decides how long the job takes.
        kind = name or type(job)
        self.options = self._options.get(kind) or self._options.setdefault(kind, options_of(job))

    def give(self, keyword: str, value: Any, name: str = "") -> None:
        """Set one option. `name` is what messages call an array."""
        option, name = self.options[keyword], name or keyword
        if option.takes("raster") and not is_path(value) and (option.positional or is_raster(value)):
            # A file may have any size next time, so it equals nothing.
            self.timing_key.append((keyword, getattr(value, "shape", object())))
            match as_input(value, name):
                case _core.Array() as array:
                    self.job.lend(option.name, f"<{name}>", array=array)
                case _core.Field() as field:
                    self.job.lend(option.name, f"<{name}>", field=field)
                case path:
                    self.job.set(option.name, os.fsencode(path))
        elif not is_unset(option, value):
            self.job.set(option.name, plain := value_for(option, value))
            self.timing_key.append((keyword, plain))

    def update(self, options: Mapping[str, object]) -> None:
        """Set the options that a caller gave as keywords."""
        for keyword, value in options.items():
            if keyword not in self.options or self.options[keyword].positional:
                raise unknown(
                    keyword, (name for name, option in self.options.items() if not option.positional)
                )
            self.give(keyword, value)


@contextmanager
def reporter(progress: Progress) -> Iterator[Callable[[float], object]]:
    if progress is not True:
        yield progress or (lambda done: None)
        return
    from tqdm.auto import tqdm

    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda done: bar.update(done - bar.n)


@contextmanager
def _spare_thread() -> Iterator[ThreadPoolExecutor]:
    """Threads are kept, since starting one and its part of CUDA would slow a short job."""
    try:
        thread = _idle.pop()
    except IndexError:
        thread = ThreadPoolExecutor(1, "subpix")
    try:
        yield thread
    except BaseException:
        thread.shutdown()  # It waits for the job to stop.
        raise
    _idle.append(thread)


def run_interruptibly(job: _core.Job, work: Callable[[], Outcome], progress: Progress) -> Outcome:
    """Do a job's work on another thread, since signals reach only the main one, between bytecodes."""
    with reporter(progress) as report, _spare_thread() as thread:
        try:
            running = thread.submit(work)
            while wait([running], _POLL_SECONDS).not_done:
                report(job.done)
        finally:
            job.cancel()
        outcome = running.result()
        report(1.0)
    return outcome


class Workflow(Call[_core.Workflow]):
    """One of the library's workflows. Images that it keeps in memory are made where `like` lies."""

    def __init__(self, name: str, like: Any = None) -> None:
        make = _arrays.maker(like)
        self.paths: dict[str, Path] = {}
        self.summary: dict[str, Any] = {}
        # The callback must not reach this through self, which would make a cycle that Python cannot see.
        images: dict[str, Contents] = {}
        self.images = images

        def allocate(
            output: str, shape: tuple[int, ...], dtype: str, bands: Any, no_data: Any, place: Any, items: Any
        ) -> _core.Array:
            array = make(shape, dtype)
            images[output] = Contents(
                array, list(map(band_of, bands)), no_data, georeference_of(place), metadata_of(items)
            )
            return _arrays.lend(array)

        super().__init__(_core.Workflow(name, allocate), name)

    def output(self, keyword: str, path: FilePath | None) -> None:
        """Send an output to a file, or keep it in memory."""
        if path is None:
            self.job.keep(self.options[keyword].name, f"<{keyword}>")
        else:
            self.paths[keyword] = Path(path).absolute()
            self.give(keyword, path)

    def set_up(self, output: FilePath | None, options: Mapping[str, object], **inputs: Any) -> Self:
        for keyword, value in inputs.items():
            self.give(keyword, value)
        self.output("output", output)
        self.update(options)
        return self

    def run(self, progress: Progress = False, warn: bool = True, brief: bool = False) -> dict[str, Any]:
        """A job that is known to be `brief` runs on this thread, and Ctrl-C waits for it."""
        self.summary.update(
            json.loads(
                self.job.run()
                if brief and not progress
                else run_interruptibly(self.job, self.job.run, progress)
            )
        )
        for message in self.summary["warnings"] if warn else ():
            warnings.warn(message, ResultWarning, stacklevel=3)
        return self.summary
