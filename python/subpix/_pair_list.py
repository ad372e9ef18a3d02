"""Reads the batch command's table of pairs."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._flags import Flag, unknown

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


def _beside(path: Path, name: str) -> str:
    """Names count from the table's folder, but GDAL's own, such as HDF5:"a.h5"://HH, stay as they are."""
    return name if re.match(r"/|[A-Z][A-Z0-9_]+:", name) else str(path.parent / name)


def _number(text: str, marks: str, where: str) -> str:
    """Spell numbers as a flag takes them. `marks` are those that could be decimal or group thousands."""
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


def _value(flag: Flag, text: str, path: Path, where: str, delimiter: str) -> Any:
    if flag.is_switch:
        if text.lower() not in _SWITCHES:
            raise InputError(f"{where}: {flag.keyword} is '{text}', not true or false")
        return _SWITCHES[text.lower()]
    is_file = os.path.isfile  # Unlike Path's, it does not raise for a long name.
    if flag.form == "FILE" or (flag.takes_arrays and ("|" not in flag.form or is_file(path.parent / text))):
        return _beside(path, text)
    comma = "" if "," in flag.form else ","  # Or else it separates the flag's numbers.
    point = "" if delimiter == "," else "."  # Where decimals have commas, thousands have points.
    return _number(text, comma + point, where)


def read_pairs(path: Path, flags: Mapping[str, Flag]) -> list[dict[str, Any]]:
    """Give each row's images, any output and any options, by their keywords."""
    top, header, rows, delimiter = _table(path)
    known = [*_IMAGES, "output", *(name for name, flag in flags.items() if not flag.is_positional)]
    for name, count in Counter(filter(None, header)).items():
        if count > 1 and not name.startswith("#"):
            raise InputError(f"{path}:{top}: the column '{name}' is there twice")
        # A mistyped option must not pass for a remark.
        if name not in known and not name.startswith("#"):
            raise InputError(
                f"{path}:{top}: {unknown(name, known)} (begin a column's name with # to have it ignored)"
            )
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
        given = {
            name: cell for name, cell in zip(header, cells, strict=False) if cell and not name.startswith("#")
        }
        if any("\n" in cell or "\r" in cell for cell in given.values()):
            raise InputError(f"{where}: a value runs over several lines; is a quote left open?")
        if missing := [name for name in _IMAGES if name not in given]:
            raise InputError(f"{where}: has no {missing[0]}")
        pairs.append(
            {
                name: _beside(path, cell)
                if name in _IMAGES
                else _value(flags[name], cell, path, where, delimiter)
                for name, cell in given.items()
            }
        )
    if not pairs:
        raise InputError(f"{path}: lists no pairs")
    return pairs
