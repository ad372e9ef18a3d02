"""Writes python/subpix/_keywords.py, which tells type checkers the keywords that the flags define.

Run it with the package installed, after changing a flag. A test fails until then.
"""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import subpix
from subpix._flags import Flag

TARGET = Path(__file__).parents[1] / "python/subpix/_keywords.py"
HEADER = '''"""Each function's keywords. Written by scripts/write_keywords.py; do not edit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._call import FilePath
    from ._types import Date, Duration, ImageLike, Numbers, Size
'''

#: By each alternative in a flag's form. Any other form in capitals is a number, or numbers if it has commas.
TYPES = {
    **dict.fromkeys(["RASTER", "FIELD", "PSFS", "MAP", "REF"], "ImageLike"),
    **dict.fromkeys(["FILE", "FOLDER"], "FilePath"),
    **dict.fromkeys(["SIZE", "ROWSxCOLS"], "Size"),
    **dict.fromkeys(["NAME", "UNIT", "cuda[:N]"], "str"),
    **dict.fromkeys(["NAME[,NAME...]", "NAME,..."], "str | Sequence[str]"),
    "": "bool",
    "N": "int",
    "BYTES": "int | str",
    "LIST": "int | str",
    "TYPE": "DTypeLike",
    "TIME": "Duration",
    "FIRST,SECOND": "tuple[Date, Date] | str",
    "SIZE[,SIZE...]": "Size | Sequence[Size]",
    "C00,C01;C10,...": "Sequence[Numbers]",
}


def type_of(flag: Flag) -> str:
    forms = flag.form.split("|")
    words = [form for form in forms if re.fullmatch("[a-z-]+|m/[a-z]+|[RGB]{4}", form)]
    types = [
        TYPES.get(form, "Numbers" if re.search("[,:]", form) else "float")
        for form in forms
        if form not in words
    ]
    if words and "str" not in types:
        types.append("Literal[" + ", ".join(f'"{word}"' for word in words) + "]")
    return " | ".join(dict.fromkeys([*types, *(["None"] if flag.default_value is None else [])]))


def text() -> str:
    functions: list[Callable[..., Any]] = [getattr(subpix, name) for name in subpix.__all__]
    functions += [getattr(subpix.lapped, name) for name in subpix.lapped.__all__]
    functions += [subpix.Stitched.mosaic, subpix.Stitched.save]
    classes = {}
    for function in filter(inspect.isfunction, functions):
        if flags := vars(function).get("flags"):
            name = re.findall(r"\w+Options", str(function.__annotations__["options"]))[0]
            classes[name] = "".join(f"    {flag.keyword}: {type_of(flag)}\n" for flag in flags)
    return HEADER + "".join(
        f"\n\nclass {name}(TypedDict, total=False):\n{body}" for name, body in classes.items()
    )


if __name__ == "__main__":
    TARGET.write_text(text())
