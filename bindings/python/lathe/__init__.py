"""Builds LLVM IR, and compiles it to an object, to assembly, or into the running process.

Each method stands for one function of <lathe/lathe.h>, which gives its contract. One that fails raises Error.
Objects are freed when nothing refers to them, or by close(). Threads may share a context.
"""

from ._builder import Block, Function, Module, Type, Value, Variable
from ._constants import OF_FUNCTION, OF_RESULT, Binary, Cast, Float, Predicate
from ._context import Context, Option, options, version
from ._handles import Error
from ._jit import Code, Jit

__all__ = [
    "OF_FUNCTION",
    "OF_RESULT",
    "Binary",
    "Block",
    "Cast",
    "Code",
    "Context",
    "Error",
    "Float",
    "Function",
    "Jit",
    "Module",
    "Option",
    "Predicate",
    "Type",
    "Value",
    "Variable",
    "options",
    "version",
]
