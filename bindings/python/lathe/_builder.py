"""Modules, and all that they are built from."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence

from ._constants import Binary, Cast, Float, Predicate
from ._handles import Handle, Resource, decode, maybe, one, several, texts
from ._library import SIZE


class Module(Resource):
    """Functions and variables, either built by calls or read from LLVM's bitcode or text."""

    _free = "module_free"

    def _type(self, name: str, *arguments: object) -> Type:
        return Type(self, self._call(name, *arguments))

    def _value(self, name: str, *arguments: object) -> Value:
        return Value(self, self._call(name, *arguments))

    def verify(self) -> None:
        """Checks types, operands and dominance."""
        self._call("verify", self)

    def __str__(self) -> str:
        """A module that was built gives LLVM's text, even where it is unfinished."""
        return decode(self._call("print", self))

    def compile(self) -> bytes:
        """An object or assembly text, as the options say."""
        size = SIZE()
        with self._locked():
            return ctypes.string_at(self._call("compile", self, ctypes.byref(size)), size.value)

    def compile_to_file(self, path: str | os.PathLike[str]) -> None:
        self._call("compile_to_file", self, os.fspath(path))

    def void_type(self) -> Type:
        return self._type("void_type", self)

    def int_type(self, bits: int) -> Type:
        return self._type("int_type", self, bits)

    def c_int_type(self, bits: int, signed: bool) -> Type:
        """With a sign, for debuggers and for C's functions."""
        return self._type("c_int_type", self, bits, signed)

    def float_type(self, format: Float = Float.DOUBLE) -> Type:
        return self._type("float_type", self, format)

    def pointer_type(self) -> Type:
        return self._type("pointer_type", self)

    def struct_type(self, fields: Sequence[Type], packed: bool = False) -> Type:
        return self._type("struct_type", self, *several(Type, fields), packed)

    def string(self, text: str) -> Value:
        """The address of a private, constant copy, with a NUL."""
        return self._value("string", self, text)

    def assembly(self, text: str, constraints: str) -> Value:
        return self._value("assembly", self, text, constraints)

    def function(self, name: str, type: Type) -> Function:
        """A declaration, until it gets a block."""
        return Function(self, self._call("function", self, name, one(Type, type)))

    def global_variable(self, name: str, type: Type) -> Value:
        """A declaration, until it gets an initializer."""
        return self._value("global", self, name, one(Type, type))

    def alias(self, name: str, address: Value) -> Value:
        return self._value("alias", self, name, one(Value, address))

    def find_global(self, name: str) -> Function | None:
        """A Function's own methods raise Error where the global is none."""
        found = self._call("find_global", self, name, may_be_null=True)
        return Function(self, found) if found else None

    def import_from(self, helpers: Module, name: str) -> Value:
        """A function or a variable of a module that was read. Calls of a function can be inlined."""
        return self._value("import", self, one(Module, helpers), name)


class Part(Handle):
    """Lives as long as its module."""

    def __init__(self, module: Module, pointer: int) -> None:
        super().__init__(module, pointer)
        self.module = module

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and self.module is other.module and self._pointer == other._pointer

    def __hash__(self) -> int:
        return hash(self._pointer)


class Type(Part):
    """Makes other types, and constants."""

    def vector(self, lanes: int) -> Type:
        return self.module._type("vector_type", self, lanes)

    def array(self, count: int) -> Type:
        return self.module._type("array_type", self, count)

    def function(self, parameters: Sequence[Type] = (), variadic: bool = False) -> Type:
        """That of a function with this result, in LLVM's terms."""
        return self.module._type("function_type", self, *several(Type, parameters), variadic)

    def c_function(self, parameters: Sequence[Type] = (), variadic: bool = False) -> Type:
        """The same as the target's C has it, with structs by value."""
        return self.module._type("c_function_type", self, *several(Type, parameters), variadic)

    def pointer(self) -> Type:
        """The pointer type, which a debugger follows to this one."""
        return self.module._type("pointer_to", self)

    def named(self, name: str, fields: Sequence[str] = ()) -> Type:
        """The same type, with names for debuggers."""
        return self.module._type("named_type", self, name, texts(fields), len(fields))

    def integer(self, value: int) -> Value:
        """From a number of 64 bits, signed or not, which is truncated or sign-extended. For more, use from_bytes."""
        return self.module._value("int", self, value - (1 << 64) if 1 << 63 <= value < 1 << 64 else value)

    def real(self, value: float) -> Value:
        return self.module._value("float", self, value)

    def from_bytes(self, data: bytes) -> Value:
        """A number, or an array or a vector of them, in little-endian order."""
        return self.module._value("bytes", self, bytes(data), len(bytes(data)))

    def zero(self) -> Value:
        return self.module._value("zero", self)

    def undefined(self) -> Value:
        return self.module._value("undefined", self)

    def aggregate(self, members: Sequence[Value]) -> Value:
        return self.module._value("aggregate", self, *several(Value, members))

    def size(self) -> Value:
        """In bytes, as a constant of 64 bits."""
        return self.module._value("size_of", self)


class Value(Part):
    """A constant, a global's address, a parameter or an instruction."""

    @property
    def type(self) -> Type:
        return self.module._type("type_of", self)

    def named(self, name: str) -> Value:
        """Names it in the module's text and in errors, and returns it."""
        self._call("name", self, name)
        return self

    def set(self, property: str, setting: str | int | bool) -> Value:
        """Sets a property, as in set("flags", "nsw") or set("align", 8), and returns the value."""
        self._call("set", self, property, str(setting).lower() if isinstance(setting, bool) else str(setting))
        return self

    def add_attribute(self, position: int, attribute: str, type: Type | None = None) -> None:
        """To a function or a call: to a parameter, from 0, or to OF_RESULT or OF_FUNCTION."""
        self._call("add_attribute", self, position, attribute, maybe(Type, type))

    def offset(self, count: int) -> Value:
        """This constant address, plus so many bytes."""
        return self.module._value("offset", self, count)

    def set_initializer(self, value: Value) -> None:
        self._call("set_initializer", self, one(Value, value))

    def add_input(self, value: Value, source: Block) -> None:
        """To a phi."""
        self._call("add_input", self, one(Value, value), one(Block, source))

    def describe(self, name: str, parameter: int = 0) -> None:
        """Shows in debuggers what this alloca or global variable holds. Parameters count from 1."""
        self._call("describe_memory", self, name, parameter)


class Function(Value):
    def parameter(self, index: int) -> Value:
        return self.module._value("parameter", self, index)

    def block(self, name: str = "") -> Block:
        """The first is the entry."""
        block = Block(self.module, self._call("block", self))
        self._call("name_block", block, name)
        return block

    def variable(self, type: Type) -> Variable:
        """One that starts as zero, and becomes SSA values by itself."""
        return Variable(self.module, self._call("variable", self, one(Type, type)))

    def set_personality(self, personality: Value) -> None:
        self._call("set_personality", self, one(Value, personality))

    def add_constructor(self, priority: int = 65535, destructor: bool = False) -> None:
        self._call("add_constructor", self, priority, destructor)

    def locate(self, file: str, line: int, column: int = 0) -> None:
        """Its instructions from now on come from this place. The first call also gives the function's own."""
        self._call("locate", self, file, line, column)

    def begin_scope(self) -> None:
        self._call("begin_scope", self)

    def end_scope(self) -> None:
        self._call("end_scope", self)


class Variable(Part):
    def describe(self, name: str, parameter: int = 0) -> None:
        """Shows it in debuggers, from its next assignment on. Parameters count from 1."""
        self._call("describe_variable", self, name, parameter)


class Block(Part):
    """Each method adds the instruction of its name at the end."""

    def _add(self, name: str, *arguments: object) -> Value:
        return self.module._value(name, self, *arguments)

    def _of_values(self, name: str, *values: Value) -> Value:
        return self._add(name, *several(Value, values)[0])

    def address(self) -> Value:
        """A constant, for indirect_jump."""
        return self._add("block_address")

    def assign(self, variable: Variable, value: Value) -> None:
        self._call("assign", self, one(Variable, variable), one(Value, value))

    def read(self, variable: Variable) -> Value:
        return self._add("read", one(Variable, variable))

    def phi(self, type: Type) -> Value:
        return self._add("phi", one(Type, type))

    def binary(self, operation: Binary, left: Value, right: Value) -> Value:
        return self._add("binary", operation, one(Value, left), one(Value, right))

    def compare(self, predicate: Predicate, left: Value, right: Value) -> Value:
        return self._add("compare", predicate, one(Value, left), one(Value, right))

    def cast(self, cast: Cast, value: Value, type: Type) -> Value:
        return self._add("cast", cast, one(Value, value), one(Type, type))

    def negate(self, value: Value) -> Value:
        return self._of_values("negate", value)

    def freeze(self, value: Value) -> Value:
        return self._of_values("freeze", value)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        return self._of_values("select", condition, if_true, if_false)

    def extract_value(self, aggregate: Value, index: int) -> Value:
        return self._add("extract_value", one(Value, aggregate), index)

    def insert_value(self, aggregate: Value, member: Value, index: int) -> Value:
        return self._add("insert_value", one(Value, aggregate), one(Value, member), index)

    def extract_element(self, vector: Value, index: Value) -> Value:
        return self._of_values("extract_element", vector, index)

    def insert_element(self, vector: Value, element: Value, index: Value) -> Value:
        return self._of_values("insert_element", vector, element, index)

    def shuffle(self, first: Value, second: Value, mask: Value) -> Value:
        return self._of_values("shuffle", first, second, mask)

    def alloca(self, type: Type, count: Value | None = None) -> Value:
        return self._add("alloca", one(Type, type), maybe(Value, count))

    def element_address(self, type: Type, base: Value, indices: Sequence[Value]) -> Value:
        return self._add("element_address", one(Type, type), one(Value, base), *several(Value, indices))

    def load(self, type: Type, address: Value) -> Value:
        return self._add("load", one(Type, type), one(Value, address))

    def store(self, value: Value, address: Value) -> Value:
        return self._of_values("store", value, address)

    def compare_exchange(self, address: Value, expected: Value, wanted: Value) -> Value:
        return self._of_values("compare_exchange", address, expected, wanted)

    def atomic_update(self, operation: str, address: Value, value: Value) -> Value:
        return self._add("atomic_update", operation, one(Value, address), one(Value, value))

    def fence(self, ordering: str) -> None:
        self._call("fence", self, ordering)

    def va_arg(self, type: Type, arguments: Value) -> Value:
        return self._add("va_arg", one(Type, type), one(Value, arguments))

    def call(self, callee: Value, arguments: Sequence[Value] = (), type: Type | None = None) -> Value:
        """`type` is needed unless the callee is a function."""
        return self._add("call", maybe(Type, type), one(Value, callee), *several(Value, arguments))

    def landing_pad(self, cleanup: bool, clauses: Sequence[Value] = ()) -> Value:
        return self._add("landing_pad", cleanup, *several(Value, clauses))

    def invoke(
        self, callee: Value, arguments: Sequence[Value], next: Block, pad: Block, type: Type | None = None
    ) -> Value:
        blocks = several(Block, [next, pad])[0]
        return self._add("invoke", maybe(Type, type), one(Value, callee), *several(Value, arguments), *blocks)

    def assembly_goto(self, type: Type, assembly: Value, arguments: Sequence[Value], blocks: Sequence[Block]) -> Value:
        return self._add(
            "assembly_goto", one(Type, type), one(Value, assembly), *several(Value, arguments), *several(Block, blocks)
        )

    def jump(self, to: Block) -> None:
        self._call("jump", self, one(Block, to))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> None:
        self._call("branch", self, one(Value, condition), one(Block, if_true), one(Block, if_false))

    def switch(self, value: Value, otherwise: Block, cases: Sequence[tuple[Value, Block]]) -> None:
        values = several(Value, [case for case, _ in cases])[0]
        blocks = several(Block, [block for _, block in cases])
        self._call("switch", self, one(Value, value), one(Block, otherwise), values, *blocks)

    def indirect_jump(self, address: Value, blocks: Sequence[Block]) -> None:
        self._call("indirect_jump", self, one(Value, address), *several(Block, blocks))

    def ret(self, value: Value | None = None) -> None:
        self._call("return", self, maybe(Value, value))

    def resume(self, exception: Value) -> None:
        self._call("resume", self, one(Value, exception))

    def unreachable(self) -> None:
        self._call("unreachable", self)

    def set_weights(self, weights: Sequence[int]) -> None:
        """How often the branch or the switch that ends it takes each way. A switch's default is first."""
        checked = [self._convert(weight, ctypes.c_uint32) for weight in weights]
        self._call("set_weights", self, (ctypes.c_uint32 * len(checked))(*checked), len(checked))
