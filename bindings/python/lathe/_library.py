"""Loads the shared library, and gives each of its functions its C signature."""

import ctypes
import functools
import os
from typing import Any

TEXT, POINTER, BOOL = ctypes.c_char_p, ctypes.c_void_p, ctypes.c_bool
INT, UNSIGNED, SIZE = ctypes.c_int, ctypes.c_uint, ctypes.c_size_t
I64, U64, DOUBLE = ctypes.c_int64, ctypes.c_uint64, ctypes.c_double

RESOLVER = ctypes.CFUNCTYPE(POINTER, POINTER, TEXT)

# The result and the parameters of each function in <lathe/lathe.h>, by its name without "lathe_".
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (TEXT, []),
    "context_create": (POINTER, []),
    "context_free": (None, [POINTER]),
    "context_lock": (None, [POINTER]),
    "context_unlock": (None, [POINTER]),
    "error": (TEXT, [POINTER]),
    "warnings": (TEXT, [POINTER]),
    "report": (TEXT, [POINTER]),
    "set_option": (BOOL, [POINTER, TEXT, TEXT]),
    "describe_option": (TEXT, [UNSIGNED, POINTER, POINTER]),
    "module_create": (POINTER, [POINTER, TEXT]),
    "module_parse": (POINTER, [POINTER, TEXT, POINTER, SIZE]),
    "module_load": (POINTER, [POINTER, TEXT, POINTER, SIZE]),
    "module_open": (POINTER, [POINTER, TEXT]),
    "module_free": (None, [POINTER]),
    "verify": (BOOL, [POINTER]),
    "print": (TEXT, [POINTER]),
    "compile": (POINTER, [POINTER, POINTER]),
    "compile_to_file": (BOOL, [POINTER, TEXT]),
    "void_type": (POINTER, [POINTER]),
    "int_type": (POINTER, [POINTER, UNSIGNED]),
    "float_type": (POINTER, [POINTER, INT]),
    "pointer_type": (POINTER, [POINTER]),
    "vector_type": (POINTER, [POINTER, UNSIGNED]),
    "array_type": (POINTER, [POINTER, U64]),
    "struct_type": (POINTER, [POINTER, POINTER, SIZE, BOOL]),
    "function_type": (POINTER, [POINTER, POINTER, SIZE, BOOL]),
    "c_function_type": (POINTER, [POINTER, POINTER, SIZE, BOOL]),
    "c_int_type": (POINTER, [POINTER, UNSIGNED, BOOL]),
    "pointer_to": (POINTER, [POINTER]),
    "named_type": (POINTER, [POINTER, TEXT, POINTER, SIZE]),
    "type_of": (POINTER, [POINTER]),
    "int": (POINTER, [POINTER, I64]),
    "float": (POINTER, [POINTER, DOUBLE]),
    "bytes": (POINTER, [POINTER, POINTER, SIZE]),
    "string": (POINTER, [POINTER, TEXT]),
    "zero": (POINTER, [POINTER]),
    "undefined": (POINTER, [POINTER]),
    "aggregate": (POINTER, [POINTER, POINTER, SIZE]),
    "offset": (POINTER, [POINTER, I64]),
    "size_of": (POINTER, [POINTER]),
    "block_address": (POINTER, [POINTER]),
    "assembly": (POINTER, [POINTER, TEXT, TEXT]),
    "function": (POINTER, [POINTER, TEXT, POINTER]),
    "global": (POINTER, [POINTER, TEXT, POINTER]),
    "alias": (POINTER, [POINTER, TEXT, POINTER]),
    "find_global": (POINTER, [POINTER, TEXT]),
    "import": (POINTER, [POINTER, POINTER, TEXT]),
    "set_initializer": (BOOL, [POINTER, POINTER]),
    "set_personality": (BOOL, [POINTER, POINTER]),
    "add_constructor": (BOOL, [POINTER, UNSIGNED, BOOL]),
    "set": (BOOL, [POINTER, TEXT, TEXT]),
    "add_attribute": (BOOL, [POINTER, INT, TEXT, POINTER]),
    "parameter": (POINTER, [POINTER, UNSIGNED]),
    "block": (POINTER, [POINTER]),
    "variable": (POINTER, [POINTER, POINTER]),
    "assign": (BOOL, [POINTER, POINTER, POINTER]),
    "read": (POINTER, [POINTER, POINTER]),
    "phi": (POINTER, [POINTER, POINTER]),
    "add_input": (BOOL, [POINTER, POINTER, POINTER]),
    "binary": (POINTER, [POINTER, INT, POINTER, POINTER]),
    "compare": (POINTER, [POINTER, INT, POINTER, POINTER]),
    "cast": (POINTER, [POINTER, INT, POINTER, POINTER]),
    "negate": (POINTER, [POINTER, POINTER]),
    "freeze": (POINTER, [POINTER, POINTER]),
    "select": (POINTER, [POINTER, POINTER, POINTER, POINTER]),
    "extract_value": (POINTER, [POINTER, POINTER, U64]),
    "insert_value": (POINTER, [POINTER, POINTER, POINTER, U64]),
    "extract_element": (POINTER, [POINTER, POINTER, POINTER]),
    "insert_element": (POINTER, [POINTER, POINTER, POINTER, POINTER]),
    "shuffle": (POINTER, [POINTER, POINTER, POINTER, POINTER]),
    "alloca": (POINTER, [POINTER, POINTER, POINTER]),
    "element_address": (POINTER, [POINTER, POINTER, POINTER, POINTER, SIZE]),
    "load": (POINTER, [POINTER, POINTER, POINTER]),
    "store": (POINTER, [POINTER, POINTER, POINTER]),
    "compare_exchange": (POINTER, [POINTER, POINTER, POINTER, POINTER]),
    "atomic_update": (POINTER, [POINTER, TEXT, POINTER, POINTER]),
    "fence": (BOOL, [POINTER, TEXT]),
    "va_arg": (POINTER, [POINTER, POINTER, POINTER]),
    "call": (POINTER, [POINTER, POINTER, POINTER, POINTER, SIZE]),
    "landing_pad": (POINTER, [POINTER, BOOL, POINTER, SIZE]),
    "invoke": (POINTER, [POINTER, POINTER, POINTER, POINTER, SIZE, POINTER, POINTER]),
    "assembly_goto": (POINTER, [POINTER, POINTER, POINTER, POINTER, SIZE, POINTER, SIZE]),
    "jump": (BOOL, [POINTER, POINTER]),
    "branch": (BOOL, [POINTER, POINTER, POINTER, POINTER]),
    "switch": (BOOL, [POINTER, POINTER, POINTER, POINTER, POINTER, SIZE]),
    "indirect_jump": (BOOL, [POINTER, POINTER, POINTER, SIZE]),
    "return": (BOOL, [POINTER, POINTER]),
    "resume": (BOOL, [POINTER, POINTER]),
    "unreachable": (BOOL, [POINTER]),
    "set_weights": (BOOL, [POINTER, POINTER, SIZE]),
    "name": (BOOL, [POINTER, TEXT]),
    "name_block": (BOOL, [POINTER, TEXT]),
    "locate": (BOOL, [POINTER, TEXT, UNSIGNED, UNSIGNED]),
    "begin_scope": (BOOL, [POINTER]),
    "end_scope": (BOOL, [POINTER]),
    "describe_variable": (BOOL, [POINTER, TEXT, UNSIGNED]),
    "describe_memory": (BOOL, [POINTER, TEXT, UNSIGNED]),
    "jit_create": (POINTER, [POINTER, POINTER, POINTER]),
    "jit_free": (None, [POINTER]),
    "jit_add": (POINTER, [POINTER, POINTER]),
    "jit_link": (BOOL, [POINTER]),
    "jit_start": (BOOL, [POINTER, INT, POINTER]),
    "jit_lookup": (POINTER, [POINTER, TEXT]),
    "jit_remove": (None, [POINTER]),
    "jit_declare": (POINTER, [POINTER, TEXT, POINTER, POINTER]),
}


@functools.cache
def functions() -> dict[str, Any]:
    """LATHE_LIBRARY names the file. Without it, the system's loader looks for the library."""
    path = os.environ.get("LATHE_LIBRARY", "liblathe.so.0")
    try:
        library = ctypes.CDLL(path)
        found = {name: getattr(library, "lathe_" + name) for name in SIGNATURES}
    except (OSError, AttributeError) as error:
        raise OSError(f"{error}; install lathe, or set LATHE_LIBRARY to the path of liblathe.so") from None
    for name, function in found.items():
        function.restype, function.argtypes = SIGNATURES[name]
    return found
