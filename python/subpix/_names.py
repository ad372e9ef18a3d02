"""Names of inputs, which may wrap a file's path in GDAL's syntax, as GTIFF_DIR:2:a.tif does."""

import os
import re
from pathlib import Path

from ._call import is_path
from ._options import Option
from ._types import FilePath

# An archive, or a part of a file. Braces may enclose the archive's name.
_WITHIN_FILE = re.compile(r"(/vsi(?:zip|gzip|tar|7z|rar|sparse)/\{?|/vsisubfile/[\d_]+,|vrt://)(?!vsi)(.+)")
_URL = re.compile(r"\w+://")
_DRIVER = re.compile(r"[A-Z][A-Z0-9_]+:")
_NUMBERS = re.compile(r"auto|[-+.\d][-+.,\d\sxeE]*")


def names_a_file(option: Option, value: object) -> bool:
    """Whether this value of an option is a name. Some options take either a raster or numbers."""
    if not (is_path(value) and value and option.takes("raster", "path", "output")):
        return False
    return not (len(option.types) > 1 and isinstance(value, str) and _NUMBERS.fullmatch(value))


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path's own raises for a long name.)


def _file_among_fields(name: str, folder: Path) -> tuple[int, int] | None:
    """Find the file in DRIVER:...:..., where each driver has its own order of fields."""
    if quoted := re.search(r':"([^"]+)"', name):
        return quoted.span(1)
    colons = [colon.start() for colon in re.finditer(":", name)]
    spans = [
        (start + 1, end)
        for start in colons
        for end in reversed([*colons, len(name)])
        if (field := name[start + 1 : end])
        and not field.isdigit()
        and (_WITHIN_FILE.match(field) or _exists(folder / field))
    ]
    return spans[0] if spans else None


def split_name(name: str, folder: Path) -> tuple[str, str, str]:
    """Give what comes before the local path in a name, that path, and what follows. A URL holds no path."""
    if wrapped := _WITHIN_FILE.match(name):
        before, path, after = split_name(wrapped[2], folder)
        return wrapped[1] + before, path, after
    if _URL.match(name):
        return name, "", ""
    if _DRIVER.match(name.upper()) and not _exists(folder / name):
        if span := _file_among_fields(name, folder):
            before, path, after = split_name(name[slice(*span)], folder)
            return name[: span[0]] + before, path, after + name[span[1] :]
        if _DRIVER.match(name):
            return name, "", ""
    return "", name, ""


def name_from(folder: Path, name: FilePath) -> str:
    """Make the path in a name count from `folder`."""
    before, path, after = split_name(os.fsdecode(name), folder)
    if not path or path.startswith("/"):
        return before + path + after
    path = os.fspath(folder / path)
    if ":" in path and before.endswith(":") and after.startswith(":"):
        path = f'"{path}"'
    return before + path + after
