"""What the package raises, and its one kind of warning."""

import os
from collections.abc import Sequence


class Error(RuntimeError):
    """A failure that is not the caller's doing, such as a full disk or a device fault.

    Attributes
    ----------
    code
        The kind of failure, for a program to act on, such as "too_little_memory".
    options
        The keywords that the message mentions.
    """

    code: str = "failure"
    options: Sequence[str] = ()


class InputError(Error, ValueError):
    """A bad argument or input file."""

    code = "bad_input"


class OptionError(InputError):
    """An option with a bad value. The message begins with its name."""

    code = "bad_option"


class NoAlignment(Error):
    """Too few windows matched to align a pair."""


class ResultWarning(UserWarning):
    """The job finished, but its result may not be what was wanted."""


def from_library(kind: str, message: bytes, code: str, options: Sequence[str]) -> Error:
    """Make the exception for one that C++ threw."""
    classes = {one.__name__: one for one in (Error, InputError, OptionError, NoAlignment)}
    error = classes[kind](os.fsdecode(message))
    error.code, error.options = code, options
    return error
