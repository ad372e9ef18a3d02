"""Reads the batch command's table of pairs."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._flags import Flag, unknown

_IMAGES = ("reference", "secondary")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Give each row that is not blank, with its first line's number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells):
            yield line, cells
        line = reader.line_num + 1


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]], str]:
    """The header is the first row that names both images. It also settles the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t|":
            rows = list(_rows(text, delimiter))
            for number, (_, cells) in enumerate(rows):
                header = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
                if set(_IMAGES) <= set(header):
                    return header, rows[number + 1 :], delimiter
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    raise InputError(f"{path}: has no header with the columns reference and secondary")


def _beside(path: Path, name: str) -> str:
    """Names count from the table's folder, but GDAL's own, such as HDF5:"a.h5"://HH, stay as they are."""
    return name if re.match(r"/|[A-Z][A-Z0-9_]+:", name) else str(path.parent / name)


def _value(flag: Flag, text: str, path: Path, where: str) -> Any:
    if flag.is_switch:
        if text.lower() not in _SWITCHES:
            raise InputError(f"{where}: {flag.keyword} is '{text}', not true or false")
        return _SWITCHES[text.lower()]
    if flag.form == "FILE" or (
        flag.takes_arrays and ("|" not in flag.form or (path.parent / text).is_file())
    ):
        return _beside(path, text)
    if "," not in flag.form:  # It takes one number, so this is a decimal comma.
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise InputError(
                f"{where}: the comma in '{text}' may mark decimals or thousands; write it without"
            )
        text = text.replace(",", ".")
    return re.sub(r"^(\d+)\.0+$", r"\1", text)  # pandas writes whole numbers so in a column with blanks.


def read_pairs(path: Path, flags: Mapping[str, Flag]) -> list[dict[str, Any]]:
    """Give each row's images, any output and any options, by their keywords."""
    header, rows, delimiter = _table(path)
    known = [*_IMAGES, "output", *(name for name, flag in flags.items() if not flag.is_positional)]
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"{path}: the column '{name}' is there twice")
        # A mistyped option must not pass for a remark.
        if name not in known and not name.startswith("#"):
            raise InputError(
                f"{path}: {unknown(name, known)} (begin a column's name with # to have it ignored)"
            )
    pairs = []
    for line, cells in rows:
        if cells[0].startswith("#") and not header[0].startswith("#"):
            continue
        where = f"{path}:{line}"
        if any(cell for number, cell in enumerate(cells) if number >= len(header) or not header[number]):
            raise InputError(
                f"{where}: has a value under no heading; put quotes around values with a '{delimiter}'"
            )
        given = {
            name: cell for name, cell in zip(header, cells, strict=False) if cell and not name.startswith("#")
        }
        if any("\n" in cell for cell in given.values()):
            raise InputError(f"{where}: a value runs over several lines; is a quote left open?")
        if missing := [name for name in _IMAGES if name not in given]:
            raise InputError(f"{where}: has no {missing[0]}")
        pairs.append(
            {
                name: _beside(path, cell) if name in _IMAGES else _value(flags[name], cell, path, where)
                for name, cell in given.items()
            }
        )
    if not pairs:
        raise InputError(f"{path}: lists no pairs")
    return pairs
