"""Reads the batch command's table of pairs."""

import csv
import difflib
import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import InputError, ResultWarning
from ._names import name_from, names_a_file
from ._options import Option, unknown

_IMAGES = ("reference", "secondary")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_BYTES = 64 << 20
_MAX_PAIRS = 100_000

_Rows = Iterator[tuple[int, list[str]]]


def _rows(text: str, delimiter: str, path: Path) -> _Rows:
    """Give each row that is not blank, with its first line's number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: {error}; is a quote left open?") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise InputError(f"{path}: has more than {_MAX_BYTES:,} bytes (64 MiB), which is the limit")
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except UnicodeDecodeError:
        pass
    raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8")


def _table(path: Path) -> tuple[int, list[str], _Rows, str]:
    """The header is the first row that names both images. It also settles the delimiter."""
    text = _text(path)
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter, path)
        for line, cells in rows:
            header = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
            if set(_IMAGES) <= set(header):
                return line, header, rows, delimiter
    raise InputError(f"{path}: has no header with the columns reference and secondary")


def _file(path: Path, option: Option | None, text: str) -> str:
    """Names count from the table's folder. An output's is a plain path, and an input's may be GDAL's."""
    name = os.fsdecode(text.encode())  # The file has the table's bytes for a name, whatever the locale.
    return (
        name_from(path.parent, name) if option is None or option.takes("raster") else str(path.parent / name)
    )


def _number(text: str, marks: str, where: str) -> str:
    """Spell numbers as an option takes them. `marks` are those that could be decimal or group thousands."""
    if grouped := re.fullmatch(r"[+-]?[1-9]\d{0,2}([,.\s])\d{3}", text):
        if grouped[1].isspace():
            return text.replace(grouped[1], "")
        if grouped[1] in marks:
            raise InputError(
                f"{where}: the {'comma' if ',' in text else 'point'} in '{text}' may mark decimals or "
                "thousands; write it with no mark, or with more decimals"
            )
    if "," in marks:
        text = text.replace(",", ".")
    return re.sub(r"^(\d+)\.0+$", r"\1", text)  # pandas writes whole numbers so in a column with blanks.


def _value(option: Option, text: str, path: Path, where: str, delimiter: str) -> Any:
    if option.takes("on_off"):
        if text.lower() not in _SWITCHES:
            raise InputError(f"{where}: {option.keyword} is '{text}', not true or false")
        return _SWITCHES[text.lower()]
    if names_a_file(option, text):
        return _file(path, option, text)
    # In a list, a comma separates the items.
    comma = "" if option.takes("sizes", "numbers", "number_rows", "names", "dates") else ","
    point = "" if delimiter == "," else "."  # Where decimals have commas, thousands have points.
    return _number(text, comma + point, where)


def read_pairs(path: Path, options: Mapping[str, Option]) -> list[dict[str, Any]]:
    """Give each row's images, any output and any options, by their keywords."""
    top, header, rows, delimiter = _table(path)
    known = [*_IMAGES, "output", *(name for name, option in options.items() if not option.positional)]
    for name, count in Counter(filter(None, header)).items():
        if name.startswith("#"):
            continue
        if name in known:
            if count > 1:
                raise InputError(f"{path}:{top}: the column '{name}' is there twice")
        elif difflib.get_close_matches(name, known):  # A mistyped option must not pass for a remark.
            raise InputError(
                f"{path}:{top}: {unknown(name, known)} (begin a column's name with # to have it ignored)"
            )
        else:
            message = f"{path}:{top}: the column '{name}' is no option, so it is ignored"
            warnings.warn(message, ResultWarning, stacklevel=2)
    pairs: list[dict[str, Any]] = []
    for line, cells in rows:
        if cells[0].startswith("#") and not header[0].startswith("#"):
            continue
        if len(pairs) == _MAX_PAIRS:
            raise InputError(f"{path}: has more than {_MAX_PAIRS:,} pairs, which is the limit")
        where = f"{path}:{line}"
        if any(cell for number, cell in enumerate(cells) if number >= len(header) or not header[number]):
            raise InputError(
                f"{where}: has a value under no heading; put quotes around values with a '{delimiter}'"
            )
        given = {name: cell for name, cell in zip(header, cells, strict=False) if cell and name in known}
        if any("\n" in cell or "\r" in cell for cell in given.values()):
            raise InputError(f"{where}: a value runs over several lines; is a quote left open?")
        if missing := [name for name in _IMAGES if name not in given]:
            raise InputError(f"{where}: has no {missing[0]}")
        pairs.append(
            {
                name: _file(path, None, cell)
                if name in _IMAGES
                else _value(options[name], cell, path, where, delimiter)
                for name, cell in given.items()
            }
        )
    if not pairs:
        raise InputError(f"{path}: lists no pairs")
    return pairs
