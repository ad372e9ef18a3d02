"""The files that each pair of a batch reads and writes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._call import Call
from ._errors import Error, InputError
from ._names import names_a_file, split_name
from ._options import Option
from ._types import FilePath


class PairFiles(NamedTuple):
    inputs: list[str]
    outputs: list[str]  # The main one is first.


def files_behind(name: str, reading: Mapping[str, Any]) -> list[str]:
    """List an input's files, such as its header or a VRT's sources. `reading` has the options to open it."""
    before, path, _ = split_name(name, Path())
    if "/vsi" in before or before.startswith("vrt:"):
        # The path goes on inside an archive, or with a query.
        own = Path(path.split("}")[0].split("?")[0])
        path = next((str(one) for one in (own, *own.parents) if one.is_file()), "")
    files = [path] if path else []
    with suppress(Error):  # The job reports an input that cannot be opened.
        call = Call(_core.InputFiles())
        call.give("image", name)
        call.update(reading)
        files += map(os.fsdecode, call.job.run())
    return sorted(set(files))


class PairLister:
    """Lists the files of many pairs. It opens each input once, however many pairs share it."""

    def __init__(self, job: str, known: Mapping[str, Option]) -> None:
        self._job, self._options = job, known
        self._reading = [
            key for key, option in Call(_core.InputFiles()).options.items() if not option.positional
        ]
        self._known: dict[tuple[str, str], list[str]] = {}

    def files(self, reference: str, secondary: str, output: str, options: Mapping[str, Any]) -> PairFiles:
        given = {keyword: value for keyword, value in options.items() if value is not None}
        inputs: list[str] = []
        for role, name in (("reference", reference), ("secondary", secondary)):
            reading = {key: given.get(f"{role}_{key}", given.get(key)) for key in self._reading}
            inputs += self._behind(name, reading)
        more: list[str] = []
        for keyword, value in given.items():
            option = self._options.get(keyword)
            if option is None or not names_a_file(option, value):
                continue
            if option.takes("output"):
                more.append(value)
            else:
                inputs += self._behind(value, {"band": 1})
        # An image may have a header beside it, and a field never has.
        written = _core.image_files(os.fsencode(output)) if self._job == "coregister" else [output]
        return PairFiles(sorted(set(inputs)), [*map(os.fsdecode, written), *more])

    def _behind(self, name: str, reading: Mapping[str, Any]) -> list[str]:
        key = name, repr(reading)
        if key not in self._known:
            self._known[key] = files_behind(name, reading)
        return self._known[key]


def identity(file: FilePath) -> object:
    """Give a value that all the names of a file share, whether or not it exists yet."""
    try:
        status = Path(file).stat()
    except OSError:
        return os.path.realpath(file)
    return status.st_dev, status.st_ino


def refuse_clashes(pairs: Sequence[PairFiles], protected: Iterable[FilePath]) -> None:
    """Raise InputError if any pair would write a file that is read, or that another writes."""
    readers = {file: f"pair {number}" for number, pair in enumerate(pairs, 1) for file in pair.inputs}
    read = {identity(file): reader for file, reader in readers.items()}
    read |= {identity(file): "the batch" for file in protected}
    writers: dict[object, int] = {}
    for number, pair in enumerate(pairs, 1):
        for file in pair.outputs:
            key = identity(file)
            if key in read:
                raise InputError(f"{file}: the output of pair {number} is also an input of {read[key]}")
            if writers.get(key) == number:
                raise InputError(f"{file}: named for two outputs")
            if key in writers:
                raise InputError(f"{file}: is the output of two pairs, {writers[key]} and {number}")
            writers[key] = number
