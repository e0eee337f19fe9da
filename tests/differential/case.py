"""One generated function. It reads operands from %in, and writes results to %out."""

import re
from dataclasses import dataclass
from functools import cached_property
from random import Random

from values import FLOATS, LARGEST_BITS, Type, edge_lanes, literal, pack

# As in harness.c.
PLACE_BYTES = LARGEST_BITS // 8
ROUNDS = 24


@dataclass(frozen=True)
class Value:
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Case:
    def __init__(self, seed: str, floats: list[str], is_wide: bool = False) -> None:
        self.register_sizes = (128, 256, 512, 512) if is_wide else (64, 128, 256)
        self.random = Random(seed)
        self.seed = seed
        self.name = re.sub(r"\W", "_", seed)
        self.floats = floats
        self.lines: list[str] = []
        self.inputs: list[Type] = []
        self.outputs: list[Type] = []
        self.declarations = ""
        self.attributes = ""
        self.callee = ""  # a definition for the other side of a call

    def lane_count(self, bits: int, vector: bool | None) -> int:
        if vector is False or (vector is None and self.random.random() < 0.45):
            return 0
        counts = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 32, 64] + [
            max(size // bits, 1) for size in self.register_sizes
        ] * 3
        return self.random.choice(
            [
                count
                for count in counts
                if count * bits <= LARGEST_BITS // 2 and count <= 64
            ]
        )

    def int_type(self, vector: bool | None = None, widest: int = 1000) -> Type:
        usual = self.random.choice([8, 16, 32, 64])
        odd = self.random.choice(
            [
                1,
                1,
                2,
                3,
                7,
                13,
                24,
                33,
                48,
                63,
                65,
                96,
                128,
                128,
                129,
                192,
                256,
                300,
                1000,
            ]
        )
        bits = usual if self.random.random() < 0.6 or odd > widest else odd
        return Type(
            f"i{bits}", self.lane_count(bits, vector) if bits <= 128 or vector else 0
        )

    def float_type(self, vector: bool | None = None) -> Type:
        name = self.random.choice([*self.floats, "float", "double", "float", "double"])
        if name == "x86_fp80" and vector:
            name = "float"
        return Type(
            name, 0 if name == "x86_fp80" else self.lane_count(FLOATS[name][0], vector)
        )

    def any_type(self, vector: bool | None = None) -> Type:
        return (
            self.float_type(vector)
            if self.random.random() < 0.35
            else self.int_type(vector, 128 if vector else 1000)
        )

    def emit(self, of: Type | str, text: str) -> Value:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Value(of if isinstance(of, Type) else Type(of), name)

    def place(self, base: str, index: int) -> Value:
        return self.emit(
            "ptr", f"getelementptr i8, ptr {base}, i32 {index * PLACE_BYTES}"
        )

    def input_address(self, of: Type) -> Value:
        self.inputs.append(of)
        return self.place("%in", len(self.inputs) - 1)

    def output_address(self, of: Type) -> Value:
        self.outputs.append(of)
        return self.place("%out", len(self.outputs) - 1)

    def load(self, of: Type) -> Value:
        return self.emit(
            of,
            f"load {of}, {self.input_address(of)}, align {self.random.choice([1, 32])}",
        )

    def operand(self, of: Type) -> Value:
        """A constant, a loaded value, or one whose register has noise above its bits."""
        lanes, roll = edge_lanes(self.random, of), self.random.random()
        if roll < 0.2:
            return Value(
                of, literal(of, lanes if roll < 0.08 else lanes[:1] * len(lanes))
            )
        if roll < 0.4 and not of.is_float and of.bits < 64 and of.lanes <= 16:
            return self.cast("trunc", self.load(of.with_bits(64)), of)
        return self.load(of)

    def cast(self, op: str, x: Value, to: Type) -> Value:
        return self.emit(to, f"{op} {x} to {to}")

    def binary(self, op: str, x: Value, y: str) -> Value:
        return self.emit(x.type, f"{op} {x}, {y}")

    def compare(self, predicate: str, x: Value, y: str) -> Value:
        return self.emit(
            x.type.with_bits(1),
            f"{'f' if x.type.is_float else 'i'}cmp {predicate} {x}, {y}",
        )

    def select(self, condition: Value, x: Value, y: str) -> Value:
        return self.emit(x.type, f"select {condition}, {x}, {x.type} {y}")

    def call(
        self,
        result: Type | str,
        name: str,
        overloads: list[Type],
        *arguments: Value | str,
    ) -> Value:
        full_name = ".".join([name, *(overload.mangled for overload in overloads)])
        return self.emit(
            result, f"call {result} @llvm.{full_name}({', '.join(map(str, arguments))})"
        )

    def store(self, x: Value) -> None:
        self.lines.append(
            f"store {x}, {self.output_address(x.type)}, align {self.random.choice([1, 32])}"
        )

    def result(self, x: Value) -> None:
        """Stores a result, with one pattern for every NaN. Some first pass through a phi, or are extended."""
        roll = self.random.random()
        if x.type.is_float:
            bits = x.type.with_bits(x.type.bits)
            x = self.select(
                self.compare("ord", x, x.name),
                self.cast("bitcast", x, bits),
                bits.splat(-1),
            )
        elif roll < 0.3 and x.type.bits < 64 and x.type.lanes <= 16:
            x = self.cast(self.random.choice(["zext", "sext"]), x, x.type.with_bits(64))
        if roll > 0.85:
            label = f"b{len(self.lines)}"
            self.lines += [
                f"br label %{label}",
                f"{label}:",
                f"br label %{label}.next",
                f"{label}.next:",
            ]
            x = self.emit(x.type, f"phi {x.type} [{x.name}, %{label}]")
        self.store(x)

    def text(self) -> str:
        body = "\n  ".join([*self.lines, "ret void"])
        head = f"define void @{self.name}(ptr %in, ptr %out) nounwind{self.attributes}"
        return f"{self.declarations}{head} {{\n  {body}\n}}\n"

    @cached_property
    def data(self) -> bytes:
        """The inputs of every round. Operands of one type are often equal."""
        random, rounds = Random(self.seed), []
        for _ in range(ROUNDS):
            last: dict[Type, list[int]] = {}
            places = b""
            for of in self.inputs:
                fresh = edge_lanes(random, of)
                last[of] = [
                    old if random.random() < 0.15 else new
                    for old, new in zip(last.get(of, fresh), fresh)
                ]
                places += pack(of, last[of]).to_bytes(PLACE_BYTES, "little")
            rounds.append(places)
        return bytes([len(self.inputs), len(self.outputs)]) + b"".join(rounds)

    def results(self, printed: bytes) -> list[int]:
        """Each result and the bytes after it. The spare bits of its last byte may be anything."""
        found = []
        for index in range(len(printed) // PLACE_BYTES):
            bits = self.outputs[index % len(self.outputs)].total_bits
            spare = (1 << -bits % 8) - 1 << bits
            found.append(
                int.from_bytes(
                    printed[index * PLACE_BYTES : (index + 1) * PLACE_BYTES], "little"
                )
                & ~spare
            )
        return found

    def describe_difference(self, expected: list[int], found: list[int]) -> str:
        index = next(
            index
            for index, pair in enumerate(zip(expected, found))
            if pair[0] != pair[1]
        )
        turn, place = divmod(index, len(self.outputs))
        of, start = self.outputs[place], 2 + turn * len(self.inputs) * PLACE_BYTES
        operands = [
            self.data[start + i * PLACE_BYTES :][:PLACE_BYTES]
            for i in range(len(self.inputs))
        ]
        shown = ", ".join(
            f"{kind} {int.from_bytes(raw, 'little'):#x}"
            for kind, raw in zip(self.inputs[:4], operands)
        )
        wanted, given = (
            value[index] % (1 << of.total_bits) for value in (expected, found)
        )
        wrong = (
            f"is {given:#x}, not {wanted:#x}"
            if wanted != given
            else "spills past its bytes"
        )
        return f"result {place}, of type {of}, {wrong}, from {shown}"
