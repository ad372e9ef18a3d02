"""The command line's flags as keywords. Their names, defaults and help are defined in C++ alone."""

import datetime
import difflib
import inspect
import os
import textwrap
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._errors import OptionError, in_keywords

Function = TypeVar("Function", bound=Callable[..., Any])


class Flag(NamedTuple):
    number: int
    spelling: str
    form: str
    help: str
    default: str
    group: str

    @property
    def keyword(self) -> str:
        return self.spelling.split(",")[-1].removeprefix("--").replace("-", "_")

    @property
    def is_positional(self) -> bool:
        return not self.spelling.startswith("-")

    @property
    def is_switch(self) -> bool:
        return not self.form and not self.is_positional

    @property
    def takes_arrays(self) -> bool:
        return self.is_positional or bool(
            {"RASTER", "FIELD", "PSFS", "MAP", "REF"} & set(self.form.split("|"))
        )

    @property
    def default_value(self) -> object:
        """The default as a keyword would give it; None where the library decides."""
        if self.is_switch:
            return False
        if not self.default or ";" in self.default or self.default == "all":
            return None
        try:
            numbers = [float(part) for part in self.default.replace("x", ",").split(",")]
        except ValueError:
            return self.default
        values = tuple(int(number) if number.is_integer() else number for number in numbers)
        return values if len(values) > 1 else values[0]


def flags_of(job: _core.Job) -> dict[str, Flag]:
    flags = (Flag(number, *fields) for number, fields in enumerate(job.flags()))
    return {flag.keyword: flag for flag in flags}


def unknown(keyword: str, known: Iterable[str]) -> TypeError:
    near = difflib.get_close_matches(keyword, list(known), 1)
    return TypeError(f"there is no option {keyword!r}" + (f"; did you mean {near[0]!r}?" if near else ""))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _spell(value: Any, separators: str) -> str:
    if _is_list(value):
        return separators[0].join(_spell(part, separators[-1]) for part in value)
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return f"{np.timedelta64(value) / np.timedelta64(1, 's')}s"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return str(np.dtype(value))
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # As tables with blanks hold whole numbers.
    return str(value)


def text_of(flag: Flag, value: Any) -> bytes:
    """Spell a value as the flag takes it."""
    separators = ","
    if flag.keyword == "window" and _is_list(value):
        one_size = len(value) == 2 and not any(map(_is_list, value))
        if one_size and isinstance(value, list):
            rows, cols = value
            raise OptionError(
                f"window: write ({rows}, {cols}) for one oblong window, or '{rows},{cols}' for two sizes"
            )
        separators = "x" if one_size else ",x"
    elif flag.keyword == "sub_grid" and _is_list(value):
        value, separators = [*value[:2], value[2:]], ",x"
    elif "SIZE" in flag.form or "ROWSxCOLS" in flag.form:
        separators = "x"
    elif flag.form == "MIN:MAX":
        separators = ":"
    elif ";" in flag.form:
        separators = ";,"
    return os.fsencode(_spell(value, separators))


def documented(
    make_job: Callable[[], _core.Job], without: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Add a job's flags to the signature and the docstring of a function that takes them as ``**options``."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        flags = [
            flag
            for keyword, flag in flags_of(make_job()).items()
            if not (flag.is_positional or keyword in signature.parameters or keyword in without)
        ]
        more = [
            inspect.Parameter(f.keyword, inspect.Parameter.KEYWORD_ONLY, default=f.default_value)
            for f in flags
        ]
        lines = ["", "", "Other Parameters", "----------------"]
        for flag in (flag for flag in flags if flag.group):
            lines.append(
                f"{flag.keyword} : {flag.form or 'bool'}"
                + (f", default {flag.default}" if flag.default else "")
            )
            lines.append(textwrap.indent(textwrap.fill(in_keywords(flag.help), 100), "    "))
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)
        function.__dict__.update(__signature__=signature.replace(parameters=own + more), flags=flags)
        return function

    return decorate
