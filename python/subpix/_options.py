"""The library's options as keywords. Their names, types, defaults and help come from its schema."""

import datetime
import difflib
import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._errors import OptionError
from ._keywords import KEYWORDS

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(NamedTuple):
    name: str
    types: Sequence[str]
    words: Sequence[str]
    default: object
    positional: bool
    placeholder: str

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    def takes(self, *types: str) -> bool:
        return any(one in self.types for one in types)


def options_of(job: _core.Job) -> dict[str, Option]:
    options = (Option(*fields) for fields in job.options())
    return {option.keyword: option for option in options}


def unknown(keyword: str, known: Iterable[str]) -> TypeError:
    near = difflib.get_close_matches(keyword, list(known), 1)
    return TypeError(f"there is no option {keyword!r}" + (f"; did you mean {near[0]!r}?" if near else ""))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _built_in(value: Any) -> object:
    """Give the value as a bool, an int, a float, bytes, or a list of those."""
    if _is_list(value):
        return [_built_in(item) for item in value]
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return f"{np.timedelta64(value) / np.timedelta64(1, 's')}s".encode()
    if isinstance(value, datetime.date):
        return value.isoformat().encode()
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return str(np.dtype(value)).encode()
    if isinstance(value, np.floating):
        return float(str(value))  # A float32 of 0.1 then stays 0.1.
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    return value if isinstance(value, int | float) else str(value).encode()


def is_unset(option: Option, value: Any) -> bool:
    """Whether a keyword leaves its option alone. An empty name or list does, if the option has no default."""
    return value is None or (option.default is None and isinstance(value, str | list | tuple) and not value)


def value_for(option: Option, value: Any) -> object:
    """Give a keyword's value in the types that the library takes."""
    if option.takes("on_off"):
        if value not in (True, False):
            raise TypeError(f"{option.keyword} must be True or False, not {value!r}")
        return bool(value)
    if option.takes("sizes") and _is_list(value) and len(value) == 2 and not any(map(_is_list, value)):
        if isinstance(value, list):
            rows, cols = value
            raise OptionError(
                f"{option.keyword}: write ({rows}, {cols}) for one oblong window, "
                f"or '{rows},{cols}' for two sizes"
            )
        value = [value]
    return _built_in(value)


def documented(keyword_types: type) -> Callable[[Function], Function]:
    """Add keywords to the signature and the docstring of a function that takes them as ``**options``."""

    def decorate(function: Function) -> Function:
        keywords = KEYWORDS[keyword_types.__name__]
        job = keywords.make_job(_core)
        signature = inspect.signature(function)
        parameters = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        lines = ["", "", "Other Parameters", "----------------"]
        if "progress" in signature.parameters:
            lines += ["progress", "    True for a bar, or a function that is given the share done."]
        for option in (Option(*fields) for fields in keywords.select(job)):
            parameters.append(
                inspect.Parameter(option.keyword, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            )
            meaning, default, group = job.help(option.name)
            if group:
                form = option.placeholder or "bool"
                lines.append(f"{option.keyword} : {form}" + (f", default {default}" if default else ""))
                lines.append(textwrap.indent(textwrap.fill(meaning, 100), "    "))
        function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)
        function.__dict__.update(__signature__=signature.replace(parameters=parameters))
        return function

    return decorate
