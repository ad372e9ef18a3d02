"""What a batch notes beside each output, to tell on its next run whether that output is up to date."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from . import _core
from ._errors import InputError
from ._names import split_name
from ._pair_files import PairFiles
from ._staging import staged


class _Note(NamedTuple):
    """Names count from the output's folder, so that a project can be moved. A state is a size and a time."""

    settings: dict[str, str]
    inputs: dict[str, str]
    outputs: dict[str, str] | None  # None while a run is writing them, and after it was killed.
    complete: bool = False


class PairRecord:
    """Compares a pair, as it is asked for now, with the run that last wrote its outputs."""

    def __init__(self, name: str, job: _core.Job, files: PairFiles) -> None:
        """`job` has been given the pair's images and options."""
        self._outputs = files.outputs
        main = Path(files.outputs[0])
        self._folder, self._path = main.parent, main.with_name(f".{main.name}.batch.json")
        self._work_folder = Path(f"{main}.subpix-partial")
        settings = {"job": name}
        for option, text, is_file in job.given():
            value = os.fsdecode(text)
            settings[option.replace("-", "_")] = self._relative(value) if is_file else value
        self._now = _Note(settings, self._states(files.inputs), None)
        self._earlier: _Note | None = None
        with suppress(FileNotFoundError, ValueError, TypeError):  # A damaged record vouches for nothing.
            self._earlier = _Note(**json.loads(self._path.read_bytes()))

    def change(self) -> str:
        """Say how the pair differs from that of the last run; empty if it does not, or there was none."""
        if self._earlier is None:
            return ""
        for name in sorted({*self._earlier.settings, *self._now.settings}):
            old, new = (note.settings.get(name, "not given") for note in (self._earlier, self._now))
            if old != new:
                return f"{name} was {old}, and is now {new}"
        changed = self._earlier.inputs.items() ^ self._now.inputs.items()
        return f"{os.path.normpath(self._folder / min(changed)[0])} has changed" if changed else ""

    def is_up_to_date(self) -> bool:
        if self._earlier is None or not self._earlier.complete or self.change():
            return False
        return self._states(self._outputs).items() <= (self._earlier.outputs or {}).items()

    def require_replaceable(self) -> None:
        """Raise InputError if an output holds anything but what a batch wrote there."""
        written = self._earlier.outputs if self._earlier else {}
        for file in self._existing():
            name = self._relative(file)
            if written is None or written.get(name) == _state(file) or Path(file).stat().st_size == 0:
                continue
            cause = (
                "has changed since the batch wrote it" if name in written else "no batch has a record of it"
            )
            raise InputError(f"{file}: already exists, and {cause}; --overwrite replaces it")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Record the run in the block. It is noted first, so that a killed worker's outputs are known."""
        before = self._states(self._existing())
        self._write(self._now)
        try:
            yield
        except BaseException:
            written = dict(self._states(self._existing()).items() - before.items())
            if written or self._work_folder.exists():
                earlier = self._earlier.outputs if self._earlier else {}
                self._write(self._now._replace(outputs=(before if earlier is None else earlier) | written))
            elif self._earlier is not None:
                self._write(self._earlier)
            else:
                self._path.unlink(missing_ok=True)
            raise
        self._write(self._now._replace(outputs=self._states(self._outputs), complete=True))

    def _write(self, note: _Note) -> None:
        with staged([self._path]) as (file,):
            file.write(json.dumps(note._asdict(), indent=1).encode())

    def _existing(self) -> list[str]:
        return [file for file in self._outputs if Path(file).is_file()]

    def _states(self, files: Iterable[str]) -> dict[str, str]:
        return {self._relative(file): _state(file) for file in files}

    def _relative(self, name: str) -> str:
        before, path, after = split_name(name, self._folder)
        if not path or path.startswith("/vsi"):
            return name
        return before + os.path.relpath(os.path.realpath(path), self._folder) + after


def _state(file: str) -> str:
    return _core.state_of(os.fsencode(file))
