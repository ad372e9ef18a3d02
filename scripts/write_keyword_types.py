"""Writes the module that tells type checkers each function's keywords, from the options' schema.

The build runs it: write_keyword_types.py COMPILED_MODULE OUTPUT
"""

import importlib
import runpy
import sys
from pathlib import Path

HEADER = '''"""Each function's keywords. The build writes this module from the options' schema."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._types import Date, Duration, FilePath, ImageLike, Numbers, Size
'''

#: The annotation for each of the schema's types.
ANNOTATIONS = {
    "on_off": "bool",
    "integer": "int",
    "number": "float",
    "text": "str",
    "size": "Size",
    "sizes": "Size | Sequence[Size]",
    "numbers": "Numbers",
    "number_rows": "Sequence[Numbers]",
    "names": "str | Sequence[str]",
    "sample_type": "DTypeLike",
    "dates": "tuple[Date, Date] | str",
    "duration": "Duration",
    "raster": "ImageLike",
    "path": "FilePath",
    "output": "FilePath",
}


def annotation(types: list[str], words: list[str], default: object) -> str:
    choices = [ANNOTATIONS[one] for one in types]
    if words and not {"text", "names", "sample_type"} & set(types):
        choices.append(f"Literal{words}")
    return " | ".join([*choices, *(["None"] if default is None else [])])


def main(compiled_module: str, output: str) -> None:
    sys.path.insert(0, str(Path(compiled_module).parent))
    core = importlib.import_module("_core")
    text = HEADER
    for title, keywords in runpy.run_path(str(Path(__file__).parents[1] / "python/subpix/_keywords.py"))[
        "KEYWORDS"
    ].items():
        text += f"\n\nclass {title}(TypedDict, total=False):\n"
        for name, types, words, default, *_ in keywords.select(keywords.make_job(core)):
            text += f"    {name.replace('-', '_')}: {annotation(types, words, default)}\n"
    Path(output).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
