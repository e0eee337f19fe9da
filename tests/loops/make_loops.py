"""Writes random C loops over three arrays. No loop has undefined behaviour, whatever the arrays hold."""

import random
from dataclasses import dataclass

INTEGERS = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t"]
FLOATS = ["float", "double"]
FORMS = ["up"] * 6 + "down from_one inclusive pointers pointers to_end by_two meeting checked by_step".split()
FORMS += ["halves", "pointer_halves"]  # two loops, of which the second goes on with what the first leaves
# For each field of a group: X and Y are the same field of two arrays, Z is its place, and W is the same for all.
FIELD_VALUES = ["X + 3", "X ^ (uint8_t)k", "X >> 1", "X", "X - Y", "X * Y", "X * (Z + 2)", "X + W", "X > Y ? X : Z"]
PRAGMAS = ["vectorize(enable)", "vectorize_width(2)", "vectorize_width(8)", "interleave_count(2)", "unroll_count(3)",
           "unroll(enable)", "vectorize(disable)"]


def bits_of(name: str) -> int:
    return {"float": 32, "double": 64}.get(name) or int(name.strip("uint_"))


@dataclass(frozen=True)
class Number:
    """An integer expression, and bounds of its value. Its type is int if those allow it, unless `is_unsigned`."""

    text: str
    low: int
    high: int
    is_unsigned: bool = False

    def is_int(self) -> bool:
        return not self.is_unsigned and -(2**31) <= self.low and self.high < 2**31


def typed(text: str, name: str) -> Number:
    bits = bits_of(name)
    if name[0] == "u":
        return Number(text, 0, 2**bits - 1, bits >= 32)
    return Number(text, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


@dataclass
class Array:
    name: str
    element: str
    stride: int
    last_offset: int = 0


class Kernel:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        pick = chance.choice
        self.has_floats = chance.random() < 0.25
        self.main = pick(FLOATS if self.has_floats else INTEGERS)
        others = [self.main] if chance.random() < 0.55 else INTEGERS + (FLOATS if self.has_floats else [])
        self.form = pick(FORMS)
        self.arrays = [
            Array(name, self.main if name == "a" else pick(others), pick([1] * 9 + [2, 2, 3, 4, 5])) for name in "abc"
        ]
        if chance.random() < 0.6 and self.arrays[0].stride > 1:
            self.arrays[1].stride = self.arrays[2].stride = self.arrays[0].stride
        self.is_uniform = len({array.element for array in self.arrays}) == 1
        self.is_restricted = chance.random() < 0.3 or (self.has_floats and not self.is_uniform)
        self.rounds = pick([0] * 14 + [2, 3, 4, 4, 7, 8, 16, 33, 64])
        self.index = pick(["int", "int", "long", "unsigned", "unsigned long"])
        self.variables: list[tuple[str, str, str]] = []  # type, name and first value
        self.readable: list[Number] = []
        self.body = [self.statement(0) for _ in range(pick([1, 1, 1, 2, 2, 3]))]
        if chance.random() < 0.06:
            self.body.insert(chance.randrange(2), f"if ({self.condition(2)} && k > 200) break;")

    def element(self, array: Array, offset: int | None = None) -> str:
        if offset is None:
            offset = self.chance.randrange(array.stride) if self.chance.random() < 0.8 else self.chance.randrange(10)
        array.last_offset = max(array.last_offset, offset)
        if self.form in ("pointers", "to_end", "pointer_halves"):
            return f"{array.name}[{offset}]"
        round_number = {"from_one": "(i - 1)", "by_two": "(i / 2)"}.get(self.form, "i")
        if self.form == "by_two" and array.stride % 2 == 0:
            return f"{array.name}[i * {array.stride // 2} + {offset}]"
        if self.form in ("meeting", "checked"):
            round_number = self.chance.choice(["i", "j"])
        if self.form == "by_step":
            round_number = "i * step"
        if self.form == "up" and self.chance.random() < 0.05:
            round_number = "(n - 1 - i)"
        return f"{array.name}[{round_number} * {array.stride} + {offset}]"

    def leaf(self) -> Number:
        roll = self.chance.random()
        arrays = [array for array in self.arrays if array.element in INTEGERS]
        if roll < 0.62 and arrays:
            array = self.chance.choice(arrays)
            return typed(self.element(array) if roll > 0.04 else f"first_{array.name}[0]", array.element)
        if roll < 0.68 and self.readable:
            return self.chance.choice(self.readable)
        if roll < 0.74:
            return Number("(int)i", 0, 400)
        if roll < 0.85:
            name = self.chance.choice(INTEGERS)
            return typed(f"({name})k", name)
        value = self.chance.choice([0, 1, 2, 3, 7, 77, 127, 128, 255, 256, 32767, 65535, -1, -128])
        return Number(f"({value})", value, value)

    def wrapping(self, x: Number, operator: str, y: Number) -> Number:
        wide = "uint64_t" if max(x.high, y.high) >= 2**32 else "uint32_t"
        return typed(f"(({wide}){x.text} {operator} ({wide}){y.text})", wide)

    def arithmetic(self, x: Number, operator: str, y: Number) -> Number:
        corners = [{"+": p + q, "-": p - q, "*": p * q}[operator] for p in (x.low, x.high) for q in (y.low, y.high)]
        exact = Number(f"({x.text} {operator} {y.text})", min(corners), max(corners))
        return exact if x.is_int() and y.is_int() and exact.is_int() else self.wrapping(x, operator, y)

    def choice(self, condition: str, x: Number, y: Number) -> Number:
        text = f"({condition} ? {x.text} : {y.text})"
        if x.is_int() and y.is_int():
            return Number(text, min(x.low, y.low), max(x.high, y.high))
        name = "int64_t" if max(x.high, y.high) >= 2**32 else "int32_t"
        return typed(f"({name}){text}", name)

    def unary(self, x: Number) -> Number:
        pick = self.chance.choice
        kind = pick(["shift", "shift", "cast", "cast", "clamp", "divide", "absolute", "mask", "lookup", "left"])
        if kind == "shift":
            amount = pick([1, 2, 7, 8, 15, 16])
            return Number(f"({x.text} >> {amount})", x.low, x.high, x.is_unsigned) if not x.is_int() else Number(
                f"({x.text} >> {amount})", x.low >> amount, x.high >> amount)
        if kind == "clamp" and x.is_int():
            low, high = pick([(0, 255), (-128, 127), (0, 65535), (-32768, 32767), (10, 100)])
            return Number(f"({x.text} < {low} ? {low} : {x.text} > {high} ? {high} : {x.text})", low, high)
        if kind == "divide":
            text = f"({x.text} {pick('/%')} {pick([3, 4, 10, 255])})"
            return Number(text, min(x.low, 0), max(x.high, 0), x.is_unsigned)
        if kind == "absolute" and x.is_int() and x.low > -(2**31):
            return Number(f"({x.text} < 0 ? -{x.text} : {x.text})", 0, max(-x.low, x.high))
        if kind == "mask":
            mask = pick([1, 15, 255, 0xFF00])
            return Number(f"(int)({x.text} & {mask})", 0, mask)
        if kind == "lookup" and self.chance.random() < 0.3:
            return typed(f"table[{x.text} & 7]", "int16_t")
        if kind == "left":
            return self.arithmetic(x, "*", Number("16", 16, 16))
        name = pick(INTEGERS)
        return typed(f"({name}){x.text}", name)

    def number(self, depth: int) -> Number:
        roll = self.chance.random()
        if depth >= 3 or roll < 0.15 + 0.15 * depth:
            return self.leaf()
        x = self.number(depth + 1)
        kind = self.chance.choice("+ + - * bits shift unary unary unary extreme choice truth".split())
        if kind == "unary":
            return self.unary(x)
        if kind == "truth":
            return Number(self.condition(depth + 1), 0, 1)
        y = self.number(depth + 1)
        if kind == "shift":
            amount = self.chance.choice([f"({y.text} & 7)", f"((uint8_t){y.text} >> 4)", f"((uint16_t){y.text} >> 12)"])
            if self.chance.random() < 0.5:
                return Number(f"({x.text} >> {amount})", min(x.low, 0), max(x.high, 0), x.is_unsigned)
            return self.wrapping(x, "<<", Number(amount, 0, 15))
        if kind == "bits":
            return self.wrapping(x, self.chance.choice("&|^"), y)
        if kind == "extreme":
            return self.choice(f"{x.text} {self.chance.choice(['<', '>', '<=', '>='])} {y.text}", x, y)
        return self.choice(self.condition(depth + 1), x, y) if kind == "choice" else self.arithmetic(x, kind, y)

    def real(self, depth: int) -> str:
        pick = self.chance.choice
        if depth >= 3 or self.chance.random() < 0.2 + 0.2 * depth:
            loaded = self.element(pick([array for array in self.arrays if array.element in FLOATS]))
            loaded = loaded if self.chance.random() < 0.9 else f"first_{loaded[0]}[0]"
            return loaded if self.chance.random() < 0.7 else pick(["0.5f", "3.0f", f"({self.main}){self.leaf().text}"])
        x, y = self.real(depth + 1), self.real(depth + 1)
        return pick([f"({x} + {y})", f"({x} - {y})", f"({x} * {y})", f"({x} / {y})", f"(-{x})",
                     f"({x} < {y} ? {x} : {y})", f"(float){x}"])

    def condition(self, depth: int) -> str:
        relation = self.chance.choice(["<", ">", "<=", ">=", "==", "!="])
        if self.chance.random() < 0.12:
            return "(k > 100)"
        if depth < 2 and self.chance.random() < 0.15:
            return f"({self.condition(2)} {self.chance.choice(['&&', '||'])} {self.condition(2)})"
        if self.has_floats:
            return f"({self.real(2)} {relation} {self.real(3)})"
        return f"({self.number(depth + 1).text} {relation} {self.leaf().text})"

    def store(self, array: Array, offset: int | None) -> str:
        value = self.real(0) if array.element in FLOATS else self.number(0).text
        return f"{self.element(array, offset)} = {value};"

    def variable(self, first: str, name: str = "") -> str:
        self.variables.append((name or self.chance.choice(INTEGERS), f"v{len(self.variables)}", first))
        return self.variables[-1][1]

    def reduction(self) -> str:
        pick = self.chance.choice
        value, kind = self.number(1).text, pick(["sum", "sum", "bits", "extreme", "count", "flag", "last", "previous"])
        if kind in ("sum", "bits", "count"):
            name = self.variable(pick(["0", "k"]), pick(["uint8_t", "uint16_t", "uint32_t", "uint32_t", "uint64_t"]))
            step = f"{name} {pick('++-' if kind == 'sum' else '&|^*')}= (uint32_t){value};"
            return f"if {self.condition(1)} {name}++;" if kind == "count" else step
        name = self.variable("k" if kind == "extreme" else "0")
        element = self.variables[-1][0]
        if kind == "extreme":
            return f"{{ {element} t = {value}; if (t {pick('<>')} {name}) {name} = t; }}"
        if kind == "previous":
            self.readable.append(typed(name, element))
            return f"{self.store(self.arrays[0], 0)} {name} = {value};"
        return f"if {self.condition(1)} {name} = {'3' if kind == 'flag' else 'i'};"

    def statement(self, depth: int) -> str:
        roll = self.chance.random()
        array = self.arrays[0] if self.chance.random() < 0.8 else self.chance.choice(self.arrays)
        if roll < 0.06:
            source = self.chance.choice(self.arrays)
            copied = self.element(source) if source.element == array.element else "0"
            return f"{self.element(array)} = {self.chance.choice([copied, copied, '0', '(int8_t)k'])};"
        if roll < 0.2 and array.stride > 1 and array.element in INTEGERS:
            value = self.chance.choice(FIELD_VALUES)
            shared = self.number(2).text
            sources = [other for other in self.arrays if other.element in INTEGERS]
            x, y = self.chance.choice(sources), self.chance.choice(sources)
            wide = "(uint64_t)" if bits_of(array.element) == 64 else "(uint32_t)"
            return " ".join(
                f"{self.element(array, offset)} = "
                + value.replace("X", wide + self.element(x, offset)).replace("Y", self.element(y, offset))
                .replace("Z", str(offset)).replace("W", shared) + ";"
                for offset in range(array.stride))
        if roll < 0.35:
            return " ".join(self.store(array, offset) for offset in range(array.stride))
        if roll < 0.58:
            return self.store(array, None)
        if roll < 0.62 and array.element in INTEGERS:
            place = f"first_{array.name}[0]"
            return f"{place} = (uint64_t){place} + {self.number(1).text};"
        if roll < 0.64:
            name = self.variable("k", self.chance.choice(["uint8_t", "uint32_t", "uint64_t"]))
            return f"{name} += (uint64_t)i * {self.chance.choice([1, 3, -2])} + (uint8_t)k;"
        if roll < 0.67:
            cases = f"case 0: {self.store(array, 0)} break; case 2: {self.store(array, 0)} break;"
            return f"switch ({self.leaf().text} & 3) {{ {cases} default: {self.store(array, 0)} }}"
        if roll < 0.85 or depth:
            return self.reduction()
        if roll < 0.92:
            return f"if {self.condition(0)} {{ {self.store(array, 0)} }} else {{ {self.store(array, 0)} }}"
        return f"if {self.condition(0)} {{ {self.statement(1)} }}"

    def header(self) -> str:
        steps = ", ".join(f"{array.name} += {array.stride}" for array in self.arrays)
        return {
            "up": "for (i = 0; i < n; i++)",
            "down": "for (i = n; i-- > 0;)",
            "from_one": "for (i = 1; i <= n; i++)",
            "inclusive": "if (n) for (i = 0; i <= n - 1; i++)",
            "by_two": "for (i = 0; i < 2 * n; i += 2)",
            "meeting": f"if (n) for ({self.index} j = n - 1; i < j; i++, j--)",
            "checked": "for (unsigned long j = n - 1 - (k & 3); j < n && i < n; i++, j--)",
            "by_step": f"for ({self.index} step = k & 1; i < n; i++)",
            "pointers": f"for (; n--; {steps}, i++)",
            "to_end": f"for (void *end = a + n * {self.arrays[0].stride}; a != end; {steps}, i++)",
        }[self.form]

    def loops(self) -> list[str]:
        body = [f"        {statement}" for statement in self.body]
        if not self.form.endswith("halves"):
            return [f"    {self.header()} {{", *body, "    }"]
        steps = "".join(f"{array.name} += {array.stride}, " for array in self.arrays if self.form != "halves")
        body = [statement for statement in body if "k > 200) break" not in statement]
        first = ["    if (n > 1) { do {", *body, f"    }} while ({steps}++i < n / 2);"]
        return [*first, "    do {", *body, f"    }} while ({steps}++i < n); }}"]

    def source(self, number: int) -> str:
        qualifier = "restrict " if self.is_restricted else ""
        prefix = "" if self.is_uniform or self.is_restricted else "any_"
        parameters = ", ".join(f"{prefix}{array.element} *{qualifier}{array.name}" for array in self.arrays)
        starts_with_loop = self.form not in ("inclusive", "meeting", "halves", "pointer_halves")
        has_pragma = starts_with_loop and self.chance.random() < 0.12
        lines = [
            f"uint64_t NAME(loop{number})({parameters}, long count, long k) {{",
            f"    {self.index} i = 0, n = {self.rounds or 'count'};",
            *(f"    __typeof__(&*{array.name}) first_{array.name} = {array.name};" for array in self.arrays),
            *(f"    {name} {variable} = {first};" for name, variable, first in self.variables),
            *([f"#pragma clang loop {self.chance.choice(PRAGMAS)}"] if has_pragma else []),
            *self.loops(),
            f"    uint64_t result = {'i' if self.chance.random() < 0.2 else '0'};",
            *(f"    result = result * 31 + {variable};" for _, variable, _ in self.variables),
            "    return result;",
            "}",
        ]
        return "\n".join(lines) + "\n"

    def description(self, number: int) -> str:
        arrays = ", ".join(
            f"{{{bits_of(array.element) // 8}, {array.stride}, {array.last_offset}, {int(array.element in FLOATS)}}}"
            for array in self.arrays)
        loops = f"tested_loop{number}, reference_loop{number}"
        return f"{{{loops}, {{{arrays}}}, {self.rounds}, {int(not self.is_restricted)}}},"


def make_loops(seed: int, count: int) -> tuple[str, str]:
    """The loops, whose names the macro NAME gives a prefix, and the table of them for the driver."""
    chance = random.Random(seed)
    kernels = [Kernel(chance) for _ in range(count)]
    loops = [
        "#include <stdint.h>",
        *(f"typedef {name} __attribute__((may_alias)) any_{name};" for name in INTEGERS),
        "static const int16_t table[8] = {3, -1, 400, 1, -5, 9, 2, 32767};",
        *(kernel.source(number) for number, kernel in enumerate(kernels)),
    ]
    table = [
        '#include "kernel.h"',
        *(f"Loop tested_loop{number}, reference_loop{number};" for number in range(count)),
        "const Kernel kernels[] = {",
        *(kernel.description(number) for number, kernel in enumerate(kernels)),
        "};",
        f"const int kernel_count = {count};",
    ]
    return "\n".join(loops), "\n".join(table) + "\n"
