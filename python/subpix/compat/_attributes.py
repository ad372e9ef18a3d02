"""Attributes that check their type when set, as those of a C++ binding do."""

import os
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np

Value = TypeVar("Value")


class HasAttributes:
    """Subclasses declare empty slots, so that a misspelt attribute raises AttributeError."""

    __slots__ = ("__weakref__", "_values")

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}


class _Attribute(ABC, Generic[Value]):
    def __init__(self, default: Value) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: HasAttributes | None, owner: type) -> Value:
        return self.default if holder is None else holder._values.get(self.name, self.default)

    def __set__(self, holder: HasAttributes, value: object) -> None:
        holder._values[self.name] = self.convert(value)

    @abstractmethod
    def convert(self, value: object) -> Value: ...


class Integer(_Attribute[int]):
    def convert(self, value: object) -> int:
        if not isinstance(value, Integral | np.bool_):
            raise TypeError(f"{self.name} must be an integer, not {value!r}")
        return int(value)


class FileName(_Attribute[str]):
    def convert(self, value: object) -> str:
        if not isinstance(value, str | bytes | os.PathLike):
            raise TypeError(f"{self.name} must be a file's name, not {value!r}")
        return os.fsdecode(value)
