"""Files that take their names together, and only when all are complete and on the disk."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ._errors import InputError


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def staged(names: Iterable[str | Path]) -> Iterator[list[BinaryIO]]:
    """Open a file for each name at once, so that a bad name shows before the long work."""
    partials: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            files: list[BinaryIO] = []
            for name in names:
                path = Path(name).resolve()
                if path in partials:
                    raise InputError(f"{name}: named for two outputs")
                if not path.parent.is_dir():
                    raise InputError(f"{name}: its folder does not exist")
                # A device, such as /dev/null for an unwanted output, must not be replaced.
                if not path.exists() or path.is_file():
                    partials[path] = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
                files.append(stack.enter_context(partials.get(path, path).open("wb")))
            yield files
        for partial in partials.values():
            _flush(partial)
        for path, partial in partials.items():
            partial.replace(path)
        for folder in {path.parent for path in partials}:
            with suppress(
                OSError
            ):  # Some file systems cannot flush a folder, and the files are whole anyway.
                _flush(folder)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
