"""What the package raises, and its one kind of warning."""

import os
import re


class Error(RuntimeError):
    """A failure that is not the caller's doing, such as a full disk or a device fault."""


class InputError(Error, ValueError):
    """A bad argument or input file."""


class OptionError(InputError):
    """An option with a bad value. The message begins with its name."""


class NoAlignment(Error):
    """Too few windows matched to align a pair."""


class ResultWarning(UserWarning):
    """The job finished, but its result may not be what was wanted."""


def in_keywords(message: str) -> str:
    """Spell the flags that a message names as keywords."""
    message = re.sub(r"(?<![^ (])-o(?= )", "output", message)
    return re.sub(
        r"(?<![^ (])--([a-z]+(?:-[a-z]+)*)\b(?![./]\w)", lambda flag: flag[1].replace("-", "_"), message
    )


def from_library(kind: str, message: bytes) -> Error:
    """Make the exception for one that C++ threw."""
    classes = {one.__name__: one for one in (Error, InputError, OptionError, NoAlignment)}
    return classes[kind](in_keywords(("--" if kind == "OptionError" else "") + os.fsdecode(message)))
