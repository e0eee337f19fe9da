"""Contexts and options."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ._builder import Module
from ._handles import Error, Resource, decode
from ._jit import Jit, Resolver
from ._library import TEXT, functions


def version() -> str:
    """That of the library, as in "1.2.3"."""
    return decode(functions()["version"]())


class Option(NamedTuple):
    """`values` has the choices between spaces or a word for the value, and is None for a switch."""

    name: str
    values: str | None
    help: str


def options() -> list[Option]:
    """All that Context.set_option takes."""
    found: list[Option] = []
    values, summary = TEXT(), TEXT()
    while name := functions()["describe_option"](len(found), ctypes.byref(values), ctypes.byref(summary)):
        found.append(Option(decode(name), decode(values.value) if values.value else None, decode(summary.value or b"")))
    return found


class Context(Resource):
    """Holds the options, and owns the modules and JITs that are made from it."""

    def __init__(self) -> None:
        super().__init__(None, 0)
        self._callbacks: list[int] = []  # one entry for each callback that is running
        self._holds = 0  # how many times `locked` has been entered and not left
        self._pointer = functions()["context_create"]()
        if not self._pointer:
            raise MemoryError

    def close(self) -> None:
        """Frees it, with its modules and JITs. No other thread may be using it."""
        if self._callbacks:
            raise Error("a context cannot be closed by its own resolver or maker")
        if self._holds:
            raise Error("a context cannot be closed while it is locked")
        pointer, self._pointer = self._pointer, 0
        if pointer:
            functions()["context_free"](pointer)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other threads, and their first calls, out of the context, so that its options stay as they are set."""
        with self._locked():
            self._holds += 1
            try:
                yield
            finally:
                self._holds -= 1

    def set_option(self, name: str, value: str | int | bool = True) -> None:
        """Names and values are those of the lathe program's flags, as in set_option("O", 0)."""
        self._call("set_option", self, name, str(value).lower() if isinstance(value, bool) else str(value))

    @property
    def warnings(self) -> str:
        """Those of the last compilation, each a line."""
        return decode(self._call("warnings", self))

    @property
    def report(self) -> str:
        """What the options print-after and time-passes gathered in the last compilation."""
        return decode(self._call("report", self))

    def module(self, name: str) -> Module:
        """An empty module, to be built."""
        return Module(self, self._call("module_create", self, name))

    def parse(self, name: str, source: bytes | str, verify: bool = True) -> Module:
        """Reads LLVM's bitcode or text. Without `verify`, faults are found when it is compiled."""
        data = source.encode() if isinstance(source, str) else bytes(source)
        return Module(self, self._call("module_parse" if verify else "module_load", self, name, data, len(data)))

    def open(self, path: str | os.PathLike[str]) -> Module:
        """A file of bitcode or text, which must not change while the module lives."""
        return Module(self, self._call("module_open", self, os.fspath(path)))

    def jit(self, resolver: Resolver | None = None) -> Jit:
        """`resolver` gives the address of a symbol that no module defines, or None to leave it to the process."""
        return Jit(self, self._callbacks, resolver)
