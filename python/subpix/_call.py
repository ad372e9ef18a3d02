"""One call into the library: its arguments, and a run that Ctrl-C can stop."""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from . import _arrays, _core
from ._contents import Contents, contents_of
from ._errors import ResultWarning, in_keywords
from ._flags import Flag, flags_of, text_of, unknown
from ._labels import band_of, georeference_of, metadata_of

AnyJob = TypeVar("AnyJob", bound=_core.Job)
FilePath = str | os.PathLike[str]
Progress = bool | Callable[[float], object]

_POLL_SECONDS = 0.1
_idle: list[ThreadPoolExecutor] = []
os.register_at_fork(after_in_child=_idle.clear)


class Result(Protocol):
    def _as_input(self) -> "_core.Array | _core.Field | Path": ...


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
    _flags: ClassVar[dict[object, Mapping[str, Flag]]] = {}  # Of each kind of job.

    def __init__(self, job: AnyJob, name: str = "") -> None:
        self.job = job
        self.work: list[object] = []  # What decides how long it takes.
        kind = name or type(job)
        self.flags = self._flags.get(kind) or self._flags.setdefault(kind, flags_of(job))

    def give(self, keyword: str, value: Any, name: str = "") -> None:
        """Set one flag. `name` is what messages call an array."""
        if keyword not in self.flags:
            raise unknown(keyword, self.flags)
        flag, name = self.flags[keyword], name or keyword
        if flag.is_switch:
            if value not in (True, False, None):
                raise TypeError(f"{keyword} must be True or False, not {value!r}")
            if value:
                self.job.give(flag.number, b"")
                self.work.append(keyword)
        elif not is_path(value) and (flag.is_positional or (flag.takes_arrays and is_raster(value))):
            # A file may have any size next time, so it equals nothing.
            self.work.append((keyword, getattr(value, "shape", object())))
            match as_input(value, name):
                case _core.Array() as array:
                    self.job.give(flag.number, f"<{name}>".encode(), array=array)
                case _core.Field() as field:
                    self.job.give(flag.number, f"<{name}>".encode(), field=field)
                case path:
                    self.job.give(flag.number, os.fsencode(path))
        # The signature shows the default, so giving it must not count as using a flag that needs another.
        elif value is not None and (text := text_of(flag, value)) != flag.default.encode():
            self.job.give(flag.number, text)
            self.work.append((keyword, text))

    def update(self, options: Mapping[str, object]) -> None:
        for keyword, value in options.items():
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


class Command(Call[_core.Command]):
    """One of the program's commands. Images that it keeps in memory are made where `like` lies."""

    def __init__(self, name: str, like: Any = None) -> None:
        make = _arrays.maker(like)
        self.paths: dict[str, Path] = {}
        self.summary: dict[str, Any] = {}
        # Not through self, which would make a cycle that Python cannot see.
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

        super().__init__(_core.Command(name, allocate), name)

    def output(self, keyword: str, path: FilePath | None) -> None:
        """Send an output to a file, or keep it in memory."""
        if path is None:
            self.job.keep(self.flags[keyword].number, f"<{keyword}>")
        else:
            self.paths[keyword] = Path(path).absolute()
            self.give(keyword, path)

    def _run_beside(self, progress: Progress) -> str:
        # Signals reach only the main thread, and only between bytecodes. So the job has a thread of its own.
        with reporter(progress) as report, _spare_thread() as thread:
            try:
                running = thread.submit(self.job.run)
                while wait([running], _POLL_SECONDS).not_done:
                    report(self.job.done)
            finally:
                self.job.cancel()
            summary = running.result()
            report(1.0)
        return summary

    def run(self, progress: Progress = False, warn: bool = True, brief: bool = False) -> dict[str, Any]:
        """A job that is known to be `brief` runs on this thread, and Ctrl-C waits for it."""
        self.summary.update(
            json.loads(self.job.run() if brief and not progress else self._run_beside(progress))
        )
        for kind in ("hints", "warnings"):
            self.summary[kind] = [in_keywords(message) for message in self.summary[kind]]
        for message in self.summary["warnings"] if warn else ():
            warnings.warn(message, ResultWarning, stacklevel=3)
        return self.summary
