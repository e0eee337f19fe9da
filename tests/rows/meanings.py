"""Translates a row's meaning, for one sample of its operands, to LLVM IR that works on machine.c's state."""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

FLAGS, VECTORS, MIDDLE_OF_MEMORY = 248, 256, 768 + 1024
FLOATS = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f128": "fp128",
}
REGISTER_TYPES = {
    "p32": "i32",
    "p64": "i64",
    "b8": "i8",
    "pred": "i8",
    "guard": "i8",
    "new": "i32",
    "v": "i8w128",
    "whole": "i128",
}
INSTRUCTIONS = (
    "add sub mul udiv sdiv urem srem and or xor shl lshr ashr fadd fsub fmul fdiv".split()
)
CASTS = "zext sext trunc bitcast sitofp uitofp fptosi fptoui fpext fptrunc".split()
INTRINSICS = {"ftrunc": "trunc"}
Tree = str | list["Tree"]


@dataclass
class Sample:
    name: str
    code: bytes
    operands: list[str]
    values: list[str]
    meaning: str
    flags: int = 0


class Type(NamedTuple):
    element: str
    lanes: int = 0

    @property
    def bits(self) -> int:
        return int(self.element.lstrip("bfi"))

    @property
    def total(self) -> int:
        return self.bits * max(self.lanes, 1)

    def with_bits(self, bits: int) -> "Type":
        return Type(f"i{bits}", self.lanes)

    def __str__(self) -> str:
        element = FLOATS.get(self.element, self.element)
        return f"<{self.lanes} x {element}>" if self.lanes else element


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


I1, I32, I64, NZCV = Type("i1"), Type("i32"), Type("i64"), Type("i4")


def parse_type(name: str) -> Type | None:
    parts = re.fullmatch(r"((?:i|b?f)(\d+))(?:w(\d+))?", name)
    return Type(parts[1], int(parts[3] or 0) // int(parts[2])) if parts else None


def parse(text: str) -> list[Tree]:
    stack: list[list[Tree]] = [[]]
    for token in re.findall(r"\{.*?\}|mask\(\w\)|[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            form = stack.pop()
            stack[-1].append(form)
        else:
            stack[-1].append(token)
    return stack[0]


def constant(of: Type, number: int) -> Value:
    text = "0.0" if "f" in of.element else str(number % (1 << of.bits))
    return Value(of, f"splat ({of.element} {text})" if of.lanes else text)


def picked_lane(op: str, lane: int, of: Type, distance: int) -> int:
    second, count = op.endswith("2"), of.lanes
    if op.startswith("rev"):
        return lane ^ (int(op[3:]) // of.bits - 1)
    return {
        "zip": lane // 2 + lane % 2 * count + second * count // 2,
        "uzp": 2 * lane + second,
        "trn": lane // 2 * 2 + lane % 2 * count + second,
        "ext": lane + distance,
    }[op[:3]]


class Translator:
    """For AArch64. Everything is read before anything is written."""

    architecture = "aarch64"

    def __init__(self, sample: Sample) -> None:
        self.lines: list[str] = []
        self.writes: list[str] = []
        self.kinds, self.values, self.results = {}, {}, []
        for operand, value in zip(sample.operands, sample.values, strict=True):
            name, self.kinds[operand.lstrip("=").split(":")[0]] = operand.lstrip(
                "="
            ).split(":")
            self.values[name] = [int(part) for part in value.split(":")]
            self.results += [name] * operand.startswith("=")

    def emit(self, of: Type, text: str) -> Value:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return Value(of, f"%v{len(self.lines) - 1}")

    def at(self, offset: int) -> str:
        return (
            "ptr " + self.emit(I64, f"getelementptr i8, ptr %state, i64 {offset}").name
        )

    def register(self, number: int) -> str:
        return self.at(8 * number if number < 32 else VECTORS + 16 * (number - 32))

    def load(self, of: Type, address: str) -> Value:
        return self.emit(of, f"load {of}, {address}, align 1")

    def cast(self, op: str, x: Value, to: Type) -> Value:
        return x if x.type == to else self.emit(to, f"{op} {x} to {to}")

    def binary(self, op: str, x: Value, y: Value | int) -> Value:
        of = x.type.with_bits(1) if "cmp" in op else x.type
        return self.emit(
            of, f"{op} {x}, {(constant(x.type, y) if isinstance(y, int) else y).name}"
        )

    def call(self, of: Type, name: str, *arguments: Value) -> Value:
        return self.emit(
            of, f"call {of} @llvm.{name}({', '.join(map(str, arguments))})"
        )

    def pointer(self, x: Value) -> str:
        return "ptr " + self.emit(I64, f"inttoptr {x} to ptr").name

    def shuffle(self, x: Value, y: Value, lanes: list[int]) -> Value:
        mask = ", ".join(f"i32 {lane}" for lane in lanes)
        return self.emit(
            Type(x.type.element, len(lanes)),
            f"shufflevector {x}, {y}, <{len(lanes)} x i32> <{mask}>",
        )

    def offset_of(self, name: str) -> Value:
        """Of a memory operand from its base."""
        _, index, scale, displacement = self.values[name]
        if index == 255:
            return constant(I64, displacement)
        wide = self.cast(
            "sext" if scale >= 16 else "zext",
            self.load(I32 if scale >= 8 else I64, self.register(index)),
            I64,
        )
        return self.binary("shl", wide, scale % 8)

    def register_type(self, name: str) -> Type | None:
        return parse_type(REGISTER_TYPES.get(self.kinds[name], self.kinds[name]))

    def number(self, tree: Tree) -> int | None:
        if isinstance(tree, list):
            return self.number(tree[1]) if tree[0] == "const" else None
        numbers = {
            name: value[0]
            for name, value in self.values.items()
            if len(value) == 1 and not self.register_type(name)
        }
        if tree == "carry" or (
            tree.split(":")[0] in self.values and tree not in numbers
        ):
            return None
        return int(
            eval(
                tree.strip("{}").replace("/", "//"),
                {"mask": lambda bits: (1 << bits) - 1},
                numbers,
            )
        )

    def flag(self, bit: int) -> Value:
        return self.cast(
            "trunc", self.binary("lshr", self.load(I64, self.at(FLAGS)), 28 + bit), I1
        )

    def holds(self, condition: int) -> Value:
        v, c, z, n = map(self.flag, range(4))
        not_z, ge = self.binary("xor", z, 1), self.binary("icmp eq", n, v)
        even = [
            z,
            c,
            n,
            v,
            self.binary("and", c, not_z),
            ge,
            self.binary("and", ge, not_z),
            constant(I1, 1),
        ][condition // 2]
        return self.binary("xor", even, condition % 2 * (condition < 14))

    def flags_of(self, op: str, x: Value, y: Value) -> Value:
        if op == "fsub":
            bits = [
                self.binary(f"fcmp {test}", x, y)
                for test in ("uno", "uge", "oeq", "olt")
            ]
        else:
            result = self.binary(op, x, y)
            overflow = carry = constant(I1, 0)
            if op != "and":
                exact = self.binary(
                    op,
                    self.cast("sext", x, Type("i128")),
                    self.cast("sext", y, Type("i128")),
                )
                overflow = self.binary(
                    "icmp ne", exact, self.cast("sext", result, Type("i128"))
                )
                carry = (
                    self.binary("icmp uge", x, y)
                    if op == "sub"
                    else self.binary("icmp ult", result, x)
                )
            bits = [
                overflow,
                carry,
                self.binary("icmp eq", result, 0),
                self.binary("icmp slt", result, 0),
            ]
        packed = constant(NZCV, 0)
        for place, bit in enumerate(bits):
            packed = self.binary(
                "or", packed, self.binary("shl", self.cast("zext", bit, NZCV), place)
            )
        return packed

    def atom(self, text: str, wanted: Type) -> Value:
        name, _, stated = text.partition(":")
        if name == "carry":
            return self.cast("zext", self.flag(1), wanted)
        if len(self.values[name]) > 1:
            return self.binary(
                "add",
                self.load(I64, self.register(self.values[name][0])),
                self.offset_of(name),
            )
        return self.load(
            parse_type(stated) or self.register_type(name) or wanted,
            self.register(self.values[name][0]),
        )

    def operands(self, trees: list[Tree], wanted: Type) -> list[Value]:
        """A number takes the type of the operand before it, or else of the one after it."""
        found: dict[int, Value] = {}
        for index, tree in sorted(
            enumerate(trees), key=lambda each: self.number(each[1]) is not None
        ):
            found[index] = self.value(
                tree, found.get(index - 1, found.get(index + 1, Value(wanted, ""))).type
            )
        return [found[index] for index in range(len(trees))]

    def value(self, tree: Tree, wanted: Type) -> Value:
        number = self.number(tree)
        if number is not None:
            return constant(wanted, number)
        if isinstance(tree, str):
            return self.atom(tree, wanted)
        op, _, suffix = str(tree[0]).rpartition(".")
        stated = parse_type(suffix)
        op, of = (op, stated) if stated else (str(tree[0]), wanted)
        attribute = (
            str(tree.pop(1))
            if op in ("icmp", "fcmp", "icmp_mask", "fcmp_mask", "reduce")
            else ""
        )
        known = self.number(tree[1]) or 0
        match op:
            case "const":
                return constant(of, known)
            case "holds":
                return self.holds(known)
            case "flags":
                return constant(NZCV, known)
            case "flags_of":
                return self.flags_of(
                    str(tree[1][0]), *self.operands(list(tree[1][1:]), of)
                )
            case "expanded":
                real = (
                    (-1) ** (known >> 7)
                    * (16 + known % 16)
                    * 2 ** ((known >> 4 & 7 ^ 4) - 7)
                )
                return (
                    Value(of, "0x" + struct.pack(">d", real).hex())
                    if of.bits > 16
                    else Value(of, "0xH" + struct.pack(">e", real).hex())
                )
            case "member":
                whole = self.load(
                    Type(of.element, of.lanes * known),
                    self.pointer(self.value(tree[3], I64)),
                )
                return self.shuffle(
                    whole,
                    whole,
                    list(range(self.number(tree[2]) or 0, whole.type.lanes, known)),
                )
            case "high" | "low":
                tree[1] = f"{tree[1]}:{of.element}w128"
        return self.operation(
            op, attribute, of, self.operands(tree[1:], of), self.number(tree[-1]) or 0
        )

    def operation(
        self, op: str, attribute: str, of: Type, given: list[Value], last: int
    ) -> Value:
        x, y = given[0], given[-1]
        if op in INSTRUCTIONS:
            return self.binary(op, x, y)
        if op in CASTS:
            return self.cast(op, x, of)
        if op.startswith("@"):
            return self.call(of, f"{self.architecture}.{op[1:]}", *given)
        if re.fullmatch(r"(zip|uzp|trn|rev)\d+|ext", op):
            return self.shuffle(
                x,
                given[len(given) > 1],
                [picked_lane(op, lane, of, last) for lane in range(of.lanes)],
            )
        match op:
            case "load":
                return self.load(of, self.pointer(x))
            case "select":
                return self.emit(y.type, f"select {x}, {given[1]}, {y}")
            case "icmp" | "fcmp":
                return self.binary(f"{op} {attribute}", x, y)
            case "icmp_mask" | "fcmp_mask":
                return self.cast("sext", self.binary(f"{op[:4]} {attribute}", x, y), of)
            case "reduce":
                return self.call(of, f"vector.reduce.{attribute}", x)
            case "extract":
                return self.emit(of, f"extractelement {x}, i32 {last}")
            case "insert":
                return self.emit(x.type, f"insertelement {x}, {given[1]}, i32 {last}")
            case "splat":
                first = self.emit(of, f"insertelement {of} poison, {x}, i32 0")
                return self.shuffle(first, first, [0] * of.lanes)
            case "high":
                return self.shuffle(x, x, list(range(of.lanes, 2 * of.lanes)))
            case "low":
                return self.shuffle(x, x, list(range(of.lanes)))
            case "pair":
                return self.shuffle(x, y, list(range(of.lanes)))
            case "fneg":
                return self.emit(x.type, f"fneg {x}")
            case "rotl" | "rotr":
                return self.call(x.type, "fsh" + op[3], x, x, y)
            case "umulh" | "smulh":
                x, y = (
                    self.cast("sext" if op[0] == "s" else "zext", each, Type("i128"))
                    for each in given
                )
                return self.cast(
                    "trunc", self.binary("lshr", self.binary("mul", x, y), of.bits), of
                )
            case "ctlz" | "cttz" | "abs":
                return self.call(x.type, op, x, constant(I1, 0))
        return self.call(x.type, INTRINSICS.get(op, op.replace("_", ".")), *given)

    def store_members(self, address: Value, vectors: list[Value]) -> None:
        of = vectors[0].type
        for index, vector in enumerate(vectors):
            for lane in range(of.lanes):
                place = self.binary(
                    "add", address, (lane * len(vectors) + index) * of.bits // 8
                )
                element = self.emit(
                    Type(of.element), f"extractelement {vector}, i32 {lane}"
                )
                self.writes.append(f"store {element}, {self.pointer(place)}, align 1")

    def statement(self, tree: Tree) -> None:
        if tree[0] in ("store", "members"):
            x, *rest = (self.value(each, I64) for each in tree[1:])
            if tree[0] == "members":
                self.store_members(x, rest)
            else:
                self.writes.append(f"store {x}, {self.pointer(rest[0])}, align 1")
        elif self.results:
            name = self.results.pop(0)
            x, number = (
                self.value(tree, self.register_type(name) or I64),
                self.values[name][0],
            )
            whole = self.cast(
                "zext",
                self.cast("bitcast", x, Type(f"i{x.type.total}")),
                Type("i64" if number < 32 else "i128"),
            )
            self.writes.append(f"store {whole}, {self.register(number)}")
        elif tree != "nothing":
            flags = self.binary(
                "shl", self.cast("zext", self.value(tree, I64), I64), 28
            )
            self.writes.append(f"store {flags}, {self.at(FLAGS)}")

    def aim_at_memory(self) -> None:
        """Makes the address that the operand p gives lie in the state's memory."""
        if "p" not in self.values:
            return
        middle = self.emit(I64, f"ptrtoint {self.at(MIDDLE_OF_MEMORY)} to i64")
        base = (
            self.binary("sub", middle, self.offset_of("p"))
            if len(self.values["p"]) > 1
            else middle
        )
        self.writes.append(f"store {base}, {self.register(self.values['p'][0])}")

    def function(self, name: str) -> str:
        return f"define void @{name}(ptr %state) nounwind {{\n" + "\n".join(
            [*self.lines, *self.writes, "ret void\n}\n"]
        )


def is_defined(sample: Sample) -> bool:
    """Whether the meaning's condition holds."""
    condition = sample.meaning.partition(" if ")[2].replace("&&", "and")
    return not condition or bool(Translator(sample).number(condition))


def translate(sample: Sample, index: int, kind: type[Translator]) -> str:
    preparing, meaning = kind(sample), kind(sample)
    preparing.aim_at_memory()
    for tree in parse(sample.meaning.partition(" if ")[0]):
        meaning.statement(tree)
    return preparing.function(f"prepare{index}") + meaning.function(f"mean{index}")
