"""Generators of cases: every operation, on any type, with operands that keep its result defined."""

from collections.abc import Callable

from case import Case, Value
from values import LARGEST_BITS, Type

ICMP = "eq ne ugt uge ult ule sgt sge slt sle".split()
FCMP = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
Generator = Callable[[Case, str], None]
GENERATORS: dict[str, Generator] = {}


def generates(names: str) -> Callable[[Generator], Generator]:
    def register(generator: Generator) -> Generator:
        GENERATORS.update(dict.fromkeys(names.split(), generator))
        return generator

    return register


def shift_amount(c: Case, of: Type) -> str:
    roll = c.random.random()
    if roll < 0.35 or of.bits <= 2:
        return of.splat(c.random.randrange(of.bits))
    amount = c.binary(
        "urem",
        c.load(of.scalar if roll < 0.5 else of),
        (of.scalar if roll < 0.5 else of).splat(of.bits),
    )
    return amount.name if amount.type == of else broadcast(c, amount, of).name


def broadcast(c: Case, x: Value, to: Type) -> Value:
    first = c.emit(to, f"insertelement {to} poison, {x}, i32 0")
    return c.emit(
        to, f"shufflevector {first}, {to} poison, <{to.lanes} x i32> zeroinitializer"
    )


@generates("add sub mul and or xor")
def arithmetic(c: Case, op: str) -> None:
    of = c.int_type()
    c.result(c.binary(op, c.operand(of), c.operand(of).name))


@generates("udiv sdiv urem srem")
def division(c: Case, op: str) -> None:
    of = c.int_type()
    x, y = c.operand(of), c.operand(of)
    if of.bits == 1:
        x, y = Value(of, of.splat(0)) if op[0] == "s" else x, Value(of, of.splat(1))
        op = "u" + op[1:]
    else:
        x = c.select(c.compare("ne", x, of.splat(1 << of.bits - 1)), x, of.splat(1))
        known = c.random.choice(
            [1 << c.random.randrange(of.bits), c.random.randrange(1, 1 << of.bits), -1]
        )
        safe = c.select(c.compare("ne", y, of.splat(0)), y, of.splat(1))
        y = Value(of, of.splat(known)) if c.random.random() < 0.4 else safe
    c.result(c.binary(op, x, y.name))


@generates("shl lshr ashr")
def shift(c: Case, op: str) -> None:
    of = c.int_type()
    c.result(c.binary(op, c.operand(of), shift_amount(c, of)))


@generates("ushl.sat sshl.sat")
def saturating_shift(c: Case, op: str) -> None:
    of = c.int_type()
    c.result(c.call(of, op, [of], c.operand(of), f"{of} {shift_amount(c, of)}"))


@generates("ctlz cttz ctpop bswap bitreverse abs")
def count(c: Case, op: str) -> None:
    of = c.int_type()
    if op == "bswap":
        of = of.with_bits(max(of.bits // 16, 1) * 16)
    x, flag = c.operand(of), ["i1 0"] if op in ("ctlz", "cttz", "abs") else []
    if op in ("ctlz", "cttz") and c.random.random() < 0.4:
        x, flag = c.select(c.compare("ne", x, of.splat(0)), x, of.splat(1)), ["i1 1"]
    c.result(c.call(of, op, [of], x, *flag))


@generates("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat")
def integer_intrinsic(c: Case, op: str) -> None:
    of = c.int_type()
    c.result(c.call(of, op, [of], c.operand(of), c.operand(of)))


@generates("fshl fshr")
def funnel_shift(c: Case, op: str) -> None:
    of = c.int_type()
    x = c.operand(of)
    c.result(
        c.call(of, op, [of], x, c.random.choice([x, c.operand(of)]), c.operand(of))
    )


@generates("ucmp scmp")
def three_way(c: Case, op: str) -> None:
    of = c.int_type()
    to = of.with_bits(c.random.choice([2, 8, 32]))
    c.result(c.call(to, op, [to, of], c.operand(of), c.operand(of)))


@generates(
    " ".join(
        f"{sign}{op}.with.overflow" for sign in "us" for op in ("add", "sub", "mul")
    )
)
def overflow(c: Case, op: str) -> None:
    of = c.int_type(widest=300)
    pair = c.call(
        f"{{{of}, {of.with_bits(1)}}}", op, [of], c.operand(of), c.operand(of)
    )
    c.result(c.emit(of, f"extractvalue {pair}, 0"))
    c.result(c.emit(of.with_bits(1), f"extractvalue {pair}, 1"))


@generates("umul.fix smul.fix umul.fix.sat smul.fix.sat udiv.fix.sat sdiv.fix.sat")
def fixed_point(c: Case, op: str) -> None:
    of = c.int_type(widest=0)
    x, y = c.operand(of), c.operand(of)
    if "div" in op:
        y = c.select(c.compare("ne", y, of.splat(0)), y, of.splat(1))
    c.result(c.call(of, op, [of], x, y, f"i32 {c.random.randrange(of.bits)}"))


@generates("icmp fcmp")
def comparison(c: Case, op: str) -> None:
    of = c.int_type() if op == "icmp" else c.float_type()
    x = c.operand(of)
    if op == "icmp" and c.random.random() < 0.25:
        x = c.binary("and", x, c.operand(of).name)
    y = "zeroinitializer" if c.random.random() < 0.2 else c.operand(of).name
    holds = c.compare(c.random.choice(ICMP if op == "icmp" else FCMP), x, y)
    roll, chosen = c.random.random(), Type(
        c.random.choice(["i8", "i32", "i64", "float", "double"]), of.lanes
    )
    if roll < 0.35 and chosen.total_bits <= LARGEST_BITS:
        c.store(c.select(holds, c.operand(chosen), c.operand(chosen).name))
    elif roll < 0.7 and not of.lanes:
        c.lines += [f"br {holds}, label %yes, label %no", "yes:"]
        c.store(Value(Type("i8"), "1"))
        c.lines += ["ret void", "no:"]
    else:
        c.result(holds)


@generates("select")
def selection(c: Case, _: str) -> None:
    of = c.any_type()
    c.store(
        c.select(
            c.operand(c.random.choice([Type("i1"), of.with_bits(1)])),
            c.operand(of),
            c.operand(of).name,
        )
    )


@generates("switch")
def switch(c: Case, _: str) -> None:
    of = c.int_type(vector=False)
    keys = {
        c.random.choice([c.random.randrange(-9, 70), 1 << c.random.randrange(of.bits)])
        % (1 << of.bits)
        for _ in range(c.random.choice([2, 6, 40]))
    }
    arms = " ".join(
        f"{of} {key}, label %arm{index % 5}" for index, key in enumerate(sorted(keys))
    )
    c.lines.append(f"switch {c.load(of)}, label %other [{arms}]")
    for arm in range(5):
        c.lines.append(f"arm{arm}:")
        c.store(Value(Type("i8"), str(arm)))
        c.lines.append("ret void")
    c.lines.append("other:")


@generates("zext sext trunc")
def resize(c: Case, op: str) -> None:
    wide = c.int_type()
    wide = wide.with_bits(max(wide.bits, 2))
    narrow = wide.with_bits(
        c.random.choice(
            [bits for bits in (1, 1, 5, 8, 16, 24, 32, 64, 70, 128) if bits < wide.bits]
        )
    )
    c.result(
        c.cast(op, c.operand(wide), narrow)
        if op == "trunc"
        else c.cast(op, c.operand(narrow), wide)
    )


@generates("bitcast")
def bitcast(c: Case, op: str) -> None:
    source = c.any_type()
    total = source.total_bits
    elements = [
        Type(name)
        for name in (
            "i1",
            "i2",
            "i3",
            "i8",
            "i16",
            "i24",
            "i32",
            "i64",
            "float",
            "double",
            "half",
        )
    ]
    choices = [
        Type(e.element, total // e.bits)
        for e in elements
        if total % e.bits == 0 and total // e.bits <= 128
    ]
    c.store(
        c.cast(op, c.operand(source), c.random.choice([Type(f"i{total}"), *choices]))
    )


@generates("fadd fsub fmul fdiv frem")
def float_arithmetic(c: Case, op: str) -> None:
    of = c.float_type()
    of = Type("double", of.lanes) if op == "frem" and of.element == "fp128" else of
    c.result(c.binary(op, c.operand(of), c.operand(of).name))


@generates("fneg")
def negation(c: Case, op: str) -> None:
    of = c.float_type()
    c.result(c.emit(of, f"{op} {c.operand(of)}"))


@generates(
    "fabs sqrt floor ceil ftrunc rint nearbyint round roundeven copysign minimum maximum minimumnum maximumnum "
    "minnum maxnum fma"
)
def float_intrinsic(c: Case, op: str) -> None:
    of = c.float_type()
    if op == "fma" and of.bits < 32:  # llc rounds these twice
        of = Type("float", of.lanes)
    operands = 3 if op == "fma" else 2 if op[:3] in ("cop", "min", "max") else 1
    x = c.call(
        of,
        op.replace("ftrunc", "trunc"),
        [of],
        *(c.operand(of) for _ in range(operands)),
    )
    c.result(
        c.binary("fadd", x, "zeroinitializer") if op in ("minnum", "maxnum") else x
    )


@generates("is.fpclass")
def float_class(c: Case, op: str) -> None:
    of = c.float_type()
    mask = c.random.choice([1 << c.random.randrange(10), c.random.getrandbits(10)])
    c.result(c.call(of.with_bits(1), op, [of], c.operand(of), f"i32 {mask}"))


@generates("ldexp frexp")
def exponents(c: Case, op: str) -> None:
    of = Type(c.random.choice(["half", "float", "double"]), c.random.choice([0, 0, 3]))
    exponent, x = of.with_bits(32), c.operand(of)
    if op == "ldexp":
        c.result(c.call(of, op, [of, exponent], x, c.operand(exponent)))
        return
    pair = c.call(f"{{{of}, {exponent}}}", op, [of, exponent], x)
    c.result(c.emit(of, f"extractvalue {pair}, 0"))
    is_finite = c.compare("ord", c.binary("fsub", x, x.name), "zeroinitializer")
    c.result(
        c.select(
            is_finite, c.emit(exponent, f"extractvalue {pair}, 1"), "zeroinitializer"
        )
    )


@generates("fpext fptrunc")
def resize_float(c: Case, op: str) -> None:
    wide = c.float_type()
    narrowest = Type(c.floats[0]).bits
    wide = wide if wide.bits > narrowest else Type(c.floats[c.floats.index("float") + (narrowest == 32)], wide.lanes)
    names = [
        name
        for name in c.floats
        if Type(name).bits < wide.bits and (name != "bfloat" or wide.bits <= 64)
    ]
    narrow = Type(
        c.random.choice(
            [name for name in names if name != "x86_fp80" or not wide.lanes]
        ),
        wide.lanes,
    )
    c.result(
        c.cast(op, c.operand(wide), narrow)
        if op == "fptrunc"
        else c.cast(op, c.operand(narrow), wide)
    )


@generates("sitofp uitofp fptosi fptoui fptosi.sat fptoui.sat")
def conversion(c: Case, op: str) -> None:
    real = c.float_type()
    widths = [1, 8, 13, 16, 32, 32, 32, 40, 64, 64, 64, 128] + (
        [] if real.lanes or "sat" in op or real.bits < 64 else [200]
    )
    widest = (
        16 if real.element == "bfloat" else LARGEST_BITS // max(real.lanes, 1)
    )  # llc rounds wider ones twice
    integer = real.with_bits(
        c.random.choice([bits for bits in widths if bits <= widest])
    )
    if op.endswith("fp"):
        c.result(c.cast(op, c.operand(integer), real))
        return
    x = c.operand(real)
    clamped = (
        c.call(integer, op[:6] + ".sat", [integer, real], x)
        if integer.bits <= 128
        else None
    )
    if clamped and op.endswith("sat"):
        c.result(clamped)
        return
    # Only what is in range has a result: what saturation leaves alone, or for a wide type, a small magnitude.
    probe = clamped or c.call(
        real.with_bits(128), op + ".sat", [real.with_bits(128), real], x
    )
    lowest = 1 << probe.type.bits - 1 if op == "fptosi" else 0
    inside = c.binary(
        "and",
        c.compare("ne", probe, probe.type.splat(lowest)),
        c.compare("ne", probe, probe.type.splat(lowest - 1)).name,
    )
    inside = c.binary("and", inside, c.compare("ord", x, x.name).name)
    c.result(c.cast(op, c.select(inside, x, "zeroinitializer"), integer))


@generates("extractelement insertelement")
def element(c: Case, op: str) -> None:
    of = c.any_type(vector=True)
    unknown = c.binary("urem", c.load(Type("i32")), str(of.lanes))
    index = c.random.choice(
        [
            str(unknown),
            f"i64 {c.random.randrange(of.lanes)}",
            f"i8 {c.random.randrange(of.lanes)}",
        ]
    )
    if op == "extractelement":
        c.store(c.emit(of.scalar, f"{op} {c.operand(of)}, {index}"))
    else:
        c.store(c.emit(of, f"{op} {c.operand(of)}, {c.operand(of.scalar)}, {index}"))


@generates("shuffle shuffle.same shuffle.regular")
def shuffle(c: Case, op: str) -> None:
    of = c.any_type(vector=True)
    n, start, step = (
        of.lanes,
        c.random.randrange(2 * of.lanes),
        c.random.choice([1, 2, 4]),
    )
    to = Type(
        of.element,
        c.lane_count(of.bits, True)
        if op == "shuffle" or c.random.random() < 0.2
        else n,
    )
    limit = n * c.random.choice([1, 2])
    patterns: list[Callable[[int], int]] = [
        lambda i: start,
        lambda i: start + i,
        lambda i: start % 2 + 2 * i,
        lambda i: n - 1 - i,
        lambda i: i ^ step,
        lambda i: i // (2 * step) * step
        + i % step
        + i // step % 2 * n
        + start % 2 * (n // 2),
        lambda i: i + n * c.random.randrange(2),
        lambda i: i - i % 2 + start % 2 + i % 2 * n,
        lambda i: i // 2,
    ]
    pattern = (
        c.random.choice(patterns)
        if op == "shuffle.regular"
        else lambda i: c.random.randrange(limit)
    )
    mask = ", ".join(f"i32 {pattern(i) % limit}" for i in range(to.lanes))
    c.store(
        c.emit(
            to,
            f"shufflevector {c.operand(of)}, {c.operand(of)}, <{to.lanes} x i32> <{mask}>",
        )
    )


@generates(
    " ".join(
        f"vector.reduce.{op}" for op in "add mul and or xor smin smax umin umax".split()
    )
)
def reduction(c: Case, op: str) -> None:
    of = c.int_type(vector=True, widest=128)
    c.result(c.call(of.scalar, op, [of], c.operand(of)))


@generates(
    " ".join(
        f"vector.reduce.{op}" for op in "fadd fmul fmin fmax fminimum fmaximum".split()
    )
)
def float_reduction(c: Case, op: str) -> None:
    of = c.float_type(vector=True)
    start = [c.operand(of.scalar)] if op[-3:] in ("add", "mul") else []
    x = c.call(of.scalar, op, [of], *start, c.operand(of))
    c.result(c.binary("fadd", x, "zeroinitializer") if op[-3:] in ("min", "max") else x)


@generates(
    "masked.load masked.store masked.expandload masked.compressstore masked.gather masked.scatter"
)
def masked(c: Case, op: str) -> None:
    of = Type(
        c.random.choice(["i8", "i16", "i32", "i64", "float", "double"]),
        c.random.choice([1, 2, 3, 4, 8, 16]),
    )
    mask, other = c.operand(of.with_bits(1)), c.operand(of)
    loads = op[7:] in ("load", "expandload", "gather")
    address = c.input_address(of) if loads else c.output_address(of)
    suffix = f"{of.mangled}.p0" if op[7:] in ("load", "store") else of.mangled
    if op[7:] in ("gather", "scatter"):
        indices = c.binary(
            "urem", c.load(of.with_bits(32)), of.with_bits(32).splat(of.lanes)
        )
        address = c.emit(
            Type("ptr", of.lanes), f"getelementptr {of.element}, {address}, {indices}"
        )
        suffix += f".v{of.lanes}p0"
    if loads:
        c.store(c.call(of, f"{op}.{suffix}", [], address, mask, other))
    else:
        c.lines.append(f"call void @llvm.{op}.{suffix}({other}, {address}, {mask})")


@generates("memcpy memmove memset")
def block(c: Case, op: str) -> None:
    size, whole = c.random.randrange(150), Type("i64", LARGEST_BITS // 64)
    to = c.output_address(whole)
    c.lines.append(
        f"call void @llvm.memcpy.p0.p0.i32({to}, {c.input_address(whole)}, i32 200, i1 0)"
    )
    inner = [
        c.emit("ptr", f"getelementptr i8, {to}, i32 {c.random.randrange(40)}")
        for _ in range(2)
    ]
    second = {
        "memcpy": c.input_address(whole),
        "memmove": inner[1],
        "memset": c.operand(Type("i8")),
    }[op]
    name = (
        op
        + (".inline" if op != "memmove" and c.random.random() < 0.3 else "")
        + (".p0" if op == "memset" else ".p0.p0")
    )
    c.lines.append(
        f"call void @llvm.{name}.i32({inner[0]}, {second}, i32 {size}, i1 {c.random.getrandbits(1)})"
    )


@generates("atomicrmw cmpxchg atomic")
def atomic(c: Case, op: str) -> None:
    kinds = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat fadd fsub"
    kind = c.random.choice(kinds.split()) if op == "atomicrmw" else op
    of = Type(
        c.random.choice(
            ["half", "float", "double"]
            if kind[0] == "f"
            else ["i8", "i16", "i32", "i64", "i128"]
        )
    )
    cell, order = c.emit("ptr", "alloca i128, align 16"), c.random.choice(
        ["monotonic", "seq_cst"]
    )
    c.lines.append(
        f"store atomic {c.load(of)}, {cell} {c.random.choice([order, 'release'])}, align 16"
    )
    if op == "atomicrmw":
        c.result(
            c.emit(
                of,
                f"atomicrmw {kind} {cell}, {c.operand(of)} {c.random.choice([order, 'acq_rel'])}",
            )
        )
    elif op == "cmpxchg":
        pair = c.emit(
            f"{{{of}, i1}}",
            f"cmpxchg {cell}, {c.operand(of)}, {c.operand(of)} {order} {order}",
        )
        c.result(c.emit(of, f"extractvalue {pair}, 0"))
        c.result(c.emit("i1", f"extractvalue {pair}, 1"))
    c.result(
        c.emit(
            of,
            f"load atomic {of}, {cell} {c.random.choice([order, 'acquire'])}, align 16",
        )
    )


@generates("pressure")
def pressure(c: Case, _: str) -> None:
    """More values live than there are registers, around a loop that permutes them and calls out."""
    of = c.random.choice(
        [
            Type("i64"),
            Type("i32"),
            Type("i16", 8),
            Type("i128"),
            Type("i8"),
            Type("i32", 8),
        ]
    )
    starts = [c.load(of) for _ in range(c.random.randrange(3, 23))]
    order = c.random.sample(range(len(starts)), len(starts))
    c.lines += ["br label %before", "before:", "br label %loop", "loop:"]
    live = [
        c.emit(of, f"phi {of} [{start.name}, %before], [%next{i}, %loop]")
        for start, i in zip(starts, order)
    ]
    rounds = c.emit("i32", "phi i32 [0, %before], [%count, %loop]")
    for _step in range(c.random.randrange(20)):
        x, y, at = (
            c.random.choice(live),
            c.random.choice(live),
            c.random.randrange(len(live)),
        )
        op = c.random.choice(["add", "sub", "mul", "xor", "udiv", "lshr", "call"])
        if op == "call":
            c.lines.append("call void @spoil_registers()")
            continue
        safe = {
            "udiv": c.binary("or", y, of.splat(1)),
            "lshr": c.binary("and", y, of.splat(7)),
        }.get(op, y)
        live[at] = c.binary(op, x, safe.name)
    c.lines += [f"%next{i} = bitcast {value} to {of}" for i, value in enumerate(live)]
    c.lines += [
        f"%count = add {rounds}, 1",
        "%again = icmp ult i32 %count, 3",
        "br i1 %again, label %loop, label %end",
        "end:",
    ]
    for value in live:
        c.store(value)
