"""The JIT."""

from __future__ import annotations

import ctypes
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from ._builder import Module
from ._handles import Error, Handle, Resource, decode, one, texts
from ._library import POINTER, RESOLVER

# Is given a name. Returns an address, a ctypes function, or None.
Resolver = Callable[[str], Any]


class Code(Handle):
    """A module in a JIT, or a replaceable function. It stays there until it is removed."""

    def link(self) -> None:
        """Finds the symbols that it needs, and runs its constructors."""
        self._call("jit_link", self)

    def remove(self) -> None:
        """Forgets its symbols, and frees it once no other module needs it. Its functions must not be called again."""
        self._call("jit_remove", self)
        self._pointer = 0


class Jit(Resource):
    """Compiles modules into this process."""

    _free = "jit_free"

    def __init__(self, context: Handle, running: list[int], resolver: Resolver | None) -> None:
        super().__init__(context, 0)
        self._running = running
        self._kept: list[object] = []  # what the library holds pointers to
        self._pointer = self._call("jit_create", context, self._wrap(resolver), None)

    def _wrap(self, resolver: Resolver | None) -> object:
        """An exception cannot pass through the library, so it is printed, and counts as None."""
        if resolver is None:
            return None
        running, kept, resolve = self._running, self._kept, resolver

        def callback(_: int, name: bytes) -> int | None:
            running.append(1)
            try:
                found = resolve(decode(name))
                if found is None or isinstance(found, int):
                    return found
                if not any(found is each for each in kept):
                    kept.append(found)
                return ctypes.cast(found, POINTER).value
            except Exception:
                traceback.print_exc()
                return None
            finally:
                running.pop()

        kept.append(RESOLVER(callback))
        return kept[-1]

    def close(self) -> None:
        """Frees all its code."""
        if self._running and self._is_open():
            raise Error("a JIT cannot be closed while a resolver or a maker runs")
        super().close()

    def __del__(self) -> None:
        super().close()

    def add(self, module: Module) -> Code:
        """Compiles the module at the context's present level."""
        return Code(self, self._call("jit_add", self, one(Module, module)))

    def declare(self, name: str, maker: Resolver | None = None) -> Code:
        """Makes a function replaceable. A call that finds no body calls `maker`, which adds a module that has one."""
        return Code(self, self._call("jit_declare", self, name, self._wrap(maker), None))

    def start(self, arguments: Sequence[str]) -> None:
        """Links all modules as one program, whose constructors are given these arguments."""
        array = (ctypes.c_char_p * (len(arguments) + 1))()
        strings = texts(arguments)
        for index in range(len(arguments)):
            array[index] = strings[index]
        self._kept.append(array)
        self._call("jit_start", self, len(arguments), array)

    def lookup(self, name: str) -> int:
        """The address of a function or a variable. Links its module first."""
        return int(self._call("jit_lookup", self, name))

    def function(self, name: str, result: Any, parameters: Sequence[Any] = ()) -> Callable[..., Any]:
        """A function to call, by its ctypes types. It keeps the JIT alive."""
        function = ctypes.CFUNCTYPE(result, *parameters)(self.lookup(name))

        def call(*arguments: object) -> Any:
            self._checked()
            return function(*arguments)

        return call
