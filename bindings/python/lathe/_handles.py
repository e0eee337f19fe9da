"""What all objects share: their lives, and the way in which they call the library."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, TypeVar

from ._library import BOOL, DOUBLE, POINTER, SIGNATURES, TEXT, functions


class Error(Exception):
    """What the library says of a failure."""


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character")
    return text.encode(errors="surrogateescape")


class Handle:
    """One of the library's pointers. It keeps its owner alive, and can be used until either is closed."""

    def __init__(self, owner: Handle | None, pointer: int) -> None:
        self._owner = owner
        self._pointer = pointer

    def _is_open(self) -> bool:
        return bool(self._pointer) and (self._owner is None or self._owner._is_open())

    def _checked(self) -> int:
        if not self._is_open():
            raise Error(f"this {type(self).__name__}, or what it belongs to, has been closed")
        return self._pointer

    def _root(self) -> Handle:
        return self._owner._root() if self._owner else self

    @contextmanager
    def _locked(self) -> Iterator[int]:
        context = self._root()._checked()
        functions()["context_lock"](context)
        try:
            yield context
        finally:
            functions()["context_unlock"](context)

    def _convert(self, argument: object, wanted: Any) -> Any:
        """ctypes would cut a number to size in silence, and take one for a pointer."""
        if isinstance(argument, Handle):
            if argument._root() is not self._root():
                raise Error(f"this {type(argument).__name__} belongs to another context")
            return argument._checked()
        if isinstance(argument, str) and wanted is TEXT:
            return encode(argument)
        if isinstance(argument, list):
            return (POINTER * len(argument))(*(self._convert(each, POINTER) for each in argument))
        if isinstance(argument, int) and wanted not in (BOOL, DOUBLE) and wanted(argument).value != argument:
            raise OverflowError(f"{argument} does not fit a {wanted.__name__}")
        return argument

    def _call(self, name: str, *arguments: object, may_be_null: bool = False) -> Any:
        result_type, parameter_types = SIGNATURES[name]
        with self._locked() as context:
            result = functions()[name](*map(self._convert, arguments, parameter_types))
            if result_type is not None and result in (None, False) and not may_be_null:
                raise Error(decode(functions()["error"](context)))
            return result


Checked = TypeVar("Checked", bound=Handle)


def one(kind: type[Checked], handle: Checked) -> Checked:
    """The library cannot tell one kind of pointer from another."""
    if not isinstance(handle, kind):
        raise TypeError(f"expected a {kind.__name__}, not {type(handle).__name__}")
    return handle


def maybe(kind: type[Checked], handle: Checked | None) -> Checked | None:
    return None if handle is None else one(kind, handle)


def several(kind: type[Checked], handles: Sequence[Checked]) -> tuple[list[Checked], int]:
    """An array and its length."""
    checked = [one(kind, handle) for handle in handles]
    return checked, len(checked)


Closed = TypeVar("Closed", bound="Resource")


class Resource(Handle):
    """Something to be freed."""

    _free: str  # the name of the function that does it

    def close(self) -> None:
        """Frees it, with all that belongs to it. Doing so again does nothing."""
        if self._is_open():
            self._call(self._free, self)
        self._pointer = 0

    def __del__(self) -> None:
        self.close()

    def __enter__(self: Closed) -> Closed:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


def texts(strings: Sequence[str]) -> ctypes.Array[ctypes.c_char_p]:
    return (TEXT * len(strings))(*map(encode, strings))
