"""Generators of calls, whose two sides go through different compilers."""

from case import PLACE_BYTES, Case, Value
from operations import Generator
from values import Type


def is_short_mask(of: Type) -> bool:
    """On Hexagon, llc cannot call itself with one of these on the stack."""
    return of.bits == 1 and 1 < of.lanes < 8


def passed_type(c: Case) -> Type:
    roll = c.random.random()
    if roll < 0.2:
        of = c.any_type()
        return of if of.total_bits <= 512 and not is_short_mask(of) else Type("i128")
    names = [
        "i1",
        "i8",
        "i16",
        "i32",
        "i64",
        "i64",
        "i64",
        "i128",
        "float",
        "double",
        "double",
        *c.floats,
    ]
    return (
        Type(c.random.choice(names))
        if roll < 0.85
        else c.random.choice([Type("float", 2), Type("i32", 4), Type("double", 4)])
    )


def extension(c: Case, of: Type) -> str:
    return (
        c.random.choice(["", "zeroext", "signext"])
        if not of.is_float and not of.lanes and of.bits <= 16
        else ""
    )


def aggregate_of(c: Case) -> tuple[str, list[Type]]:
    if c.random.random() < 0.4:
        fields = [
            Type(
                c.random.choice(["i64", "float", "double"]),
                c.random.choice([0, 0, 0, 2]),
            )
        ] * c.random.randrange(1, 5)
        return f"[{len(fields)} x {fields[0]}]", fields
    fields = [passed_type(c) for _ in range(c.random.randrange(1, 6))]
    return "{" + ", ".join(map(str, fields)) + "}", fields


def gather(c: Case, name: str, members: list[Value]) -> Value:
    whole = Value(Type(name), "poison")
    for index, member in enumerate(members):
        whole = c.emit(name, f"insertvalue {whole}, {member}, {index}")
    return whole


class Sides:
    """The caller is the case itself. The callee shares its inputs and outputs."""

    def __init__(self, caller: Case) -> None:
        self.caller, self.callee = caller, Case(caller.seed + "-callee", caller.floats)
        self.callee.inputs, self.callee.outputs = caller.inputs, caller.outputs
        self.arguments = ["ptr %in", "ptr %out"]
        self.parameters = list(self.arguments)

    def add(self, passed: Value, attributes: str = "") -> Value:
        name = f"%p{len(self.parameters)}"
        self.arguments.append(f"{passed.type} {attributes} {passed.name}")
        self.parameters.append(f"{passed.type} {attributes} {name}")
        return Value(passed.type, name)

    def add_simple(self) -> None:
        of = passed_type(self.caller)
        how = extension(self.caller, of)
        received = self.add(self.caller.operand(of), how)
        self.callee.store(
            self.callee.cast(how[0] + "ext", received, Type("i32")) if how else received
        )

    def add_any_aggregate(self) -> None:
        self.add_aggregate(*aggregate_of(self.caller))

    def add_aggregate(self, name: str, fields: list[Type]) -> None:
        received = self.add(
            gather(self.caller, name, [self.caller.load(field) for field in fields])
        )
        for index, field in enumerate(fields):
            self.callee.store(
                self.callee.emit(field, f"extractvalue {received}, {index}")
            )

    def add_copy(self) -> None:
        size, alignment = self.caller.random.randrange(
            1, PLACE_BYTES
        ), self.caller.random.choice([1, 8, 16, 32])
        of = Type("i8", size)
        received = self.add(
            self.caller.input_address(of), f"byval([{size} x i8]) align {alignment}"
        )
        self.callee.lines.append(
            f"call void @llvm.memcpy.p0.p0.i32({self.callee.output_address(of)}, {received}, i32 {size}, i1 0)"
        )

    def add_variadic(self) -> None:
        """The harness, which clang compiled, takes the values from the list."""
        kinds = "".join(
            self.caller.random.choice("ild")
            for _ in range(self.caller.random.randrange(12))
        )
        types = [Type({"i": "i32", "l": "i64", "d": "double"}[kind]) for kind in kinds]
        self.arguments += [str(self.caller.load(of)) for of in types]
        self.parameters.append("...")
        start, copy = (self.callee.emit("ptr", "alloca [4 x i64]") for _ in range(2))
        self.callee.lines += [
            f"call void @llvm.va_start.p0({start})",
            f"call void @llvm.va_copy.p0({copy}, {start})",
        ]
        for kind, of in zip(kinds, types):
            self.callee.lines.append(
                f"call void @take_argument({copy}, i32 {ord(kind)}, {self.callee.output_address(of)})"
            )

    def finish(self, convention: str, result_type: Type | None = None) -> None:
        caller, callee = self.caller, self.callee
        name, fields = (
            aggregate_of(caller)
            if caller.random.random() < 0.5
            else ("", [passed_type(caller)])
        )
        if (
            convention == "coldcc"
        ):  # llc restores the other result registers before it returns
            name, fields = "", [Type("i64")]
        if result_type:
            name, fields = "", [result_type]
        members = [callee.load(field) for field in fields]
        returned, how = (
            (gather(callee, name, members), "")
            if name
            else (members[0], extension(caller, fields[0]))
        )
        types = ", ".join(
            parameter.rpartition(" %")[0] or "..." for parameter in self.parameters
        )
        head = f"{convention} {how} {returned.type}"
        body = "\n  ".join(
            [*callee.lines, "call void @spoil_registers()", f"ret {returned}"]
        )
        caller.callee = f"define {head} @{callee.name}({', '.join(self.parameters)}) nounwind {{\n  {body}\n}}\n"
        caller.declarations = f"declare {head} @{callee.name}({types})\n"
        kept = [caller.load(Type(element)) for element in ("i64", "double")]
        signature = f"({', '.join(argument.rpartition(' %')[0] or '...' for argument in self.parameters)})"
        stated = signature if self.parameters[-1] == "..." else ""
        result = caller.emit(
            returned.type,
            f"call {head} {stated} @{callee.name}({', '.join(self.arguments)})",
        )
        for index, field in enumerate(fields):
            value = (
                caller.emit(field, f"extractvalue {result}, {index}")
                if name
                else result
            )
            caller.store(
                caller.cast(how[0] + "ext", value, Type("i32")) if how else value
            )
        for value in kept:
            caller.store(value)


def call(c: Case, convention: str) -> None:
    sides = Sides(c)
    for _ in range(c.random.randrange(40 if convention == "preserve_nonecc" else 16)):
        if convention == "variadic":
            of = Type(c.random.choice(["i32", "i64", "double"]))
            sides.callee.store(sides.add(c.load(of)))
        else:
            c.random.choices(
                [sides.add_simple, sides.add_any_aggregate, sides.add_copy], [12, 1, 1]
            )[0]()
    if convention == "variadic":
        sides.add_variadic()
    sides.finish("" if convention == "variadic" else convention)


def call_with_odd_types(c: Case, _: str) -> None:
    """Types that no C ABI covers and that LLVM has a rule for, first in registers and then on the stack."""
    others = [Type("i1", 8), Type("i1", 16), Type("i1", 64), Type("i2", 4), Type("i8", 2), Type("half", 1)]
    turn = int(c.seed.rpartition("-")[2])
    sides = Sides(c)
    # On Hexagon, llc lays out a short mask in memory in a way of its own, and changes a bfloat that is not a number.
    lanes = Type("i16", 2 + turn % 4)
    mask = sides.add(c.compare("slt", c.load(lanes), "zeroinitializer"))
    sides.callee.store(sides.callee.cast("zext", mask, lanes))
    sides.callee.store(sides.add(c.cast("bitcast", c.binary("and", c.load(Type("i16")), "16383"), Type("bfloat"))))
    for of in [*[Type("i64"), Type("double")] * 8, *others]:
        sides.callee.store(sides.add(c.load(of)))
    sides.finish("ccc", others[turn % len(others)])


def call_with_arrays(c: Case, _: str) -> None:
    """Arrays that start where the registers are nearly used up. Only some kinds stay together."""
    sides = Sides(c)
    for of in [Type("i64"), Type("double")] * c.random.randrange(8):
        sides.callee.store(sides.add(c.load(of)))
    for name in c.random.sample(["i8", "i32", "i64", "i128", "float", "double"], 4):
        length = c.random.randrange(1, 4)
        sides.add_aggregate(f"[{length} x {name}]", [Type(name)] * length)
    sides.finish("ccc", Type("i64"))


def call_as_ghc(c: Case, convention: str) -> None:
    """No more arguments than x86-64 has registers for."""
    sides = Sides(c)
    types = [Type("i64")] * 7 + [Type("i32"), Type("i32", 4)] + [Type("float")] * 2 + [Type("double")] * 3
    for of in c.random.sample(types, c.random.randrange(len(types) - 4, len(types) + 1)):
        sides.callee.store(sides.add(c.load(of)))
    sides.finish(convention, Type("i64"))


def call_generators(conventions: list[str]) -> dict[str, Generator]:
    names = ["ccc", "variadic", "fastcc", *conventions]
    special: dict[str, Generator] = {"odd": call_with_odd_types, "arrays": call_with_arrays}
    return {name: call_as_ghc if name == "ghccc" else call for name in names} | special
