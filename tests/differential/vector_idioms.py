"""Generators of what a vectorizer writes: narrow lanes that are extended, computed with, and truncated or summed.

The optimizing tier matches these as wholes. Each is often a near miss: with another extension, limit or shift."""

from collections.abc import Callable

from case import Case, Value
from operations import ICMP, Generator, broadcast, shift_amount
from values import LARGEST_BITS, Type

IDIOMS: dict[str, Generator] = {}
OPERATIONS = "add add sub sub mul and or xor shl lshr ashr smin smax umin umax abs select mask div".split()


class Lanes:
    """Makes vectors of one length, with narrow lanes and wide ones."""

    def __init__(self, c: Case, narrow: list[int]) -> None:
        self.c, self.random = c, c.random
        bits = self.random.choice(narrow)
        wide = self.random.choice([n for n in (2 * bits, 2 * bits, 32, 32, 64) if bits < n <= 64])
        count = self.random.choice([n for n in (2, 4, 8, 8, 16, 16, 32, 64) if n * wide <= LARGEST_BITS])
        self.narrow, self.wide = Type(f"i{bits}", count), Type(f"i{wide}", count)
        self.extension = self.random.choice(["zext", "sext"])
        self.is_signed = self.extension == "sext"

    def usually(self, usual: str, *others: str) -> str:
        return usual if self.random.random() < 0.85 else self.random.choice(others)

    def near(self, number: int) -> str:
        return self.wide.splat(number + int(self.usually("0", "-1", "1")))

    def extended(self) -> Value:
        extension, roll = self.usually(self.extension, "zext", "sext"), self.random.random()
        if roll < 0.15:
            scalar = self.c.cast(extension, self.c.load(self.narrow.scalar), self.wide.scalar)
            return broadcast(self.c, scalar, self.wide)
        source = self.narrow.with_bits(8) if roll < 0.25 else self.narrow
        return self.c.cast(extension, self.c.load(source), self.wide)

    def factor(self) -> Value:
        if self.random.random() < 0.7:
            return self.extended()
        return Value(self.wide, self.wide.splat(self.random.choice([3, 7, 10, 77, 255, -5, 32767, -32768, 40000])))

    def product(self) -> Value:
        return self.c.binary("mul", self.extended(), self.factor().name)

    def shift_right(self, x: Value, amount: int) -> Value:
        amount = min(amount + int(self.usually("0", "-1", "1")), self.wide.bits - 1)
        return self.c.binary(self.random.choice(["lshr", "ashr"]), x, self.wide.splat(amount))

    def extreme(self, op: str, x: Value, y: str) -> Value:
        return self.c.call(self.wide, op, [self.wide], x, f"{self.wide} {y}")

    def distance(self) -> Value:
        difference = self.c.binary("sub", self.extended(), self.extended().name)
        return self.c.call(self.wide, "abs", [self.wide], difference, "i1 0")

    def clamp(self, x: Value, is_signed: bool) -> Value:
        high = 2 ** (self.narrow.bits - is_signed) - 1
        low = -high - 1 if is_signed else 0
        steps = [(self.usually("smax", "umax"), low), (self.random.choice(["smin", "smin", "umin"]), high)]
        for op, limit in self.random.sample(steps, int(self.usually("2", "1"))):
            x = self.extreme(op, x, self.near(limit))
        return x

    def expression(self, depth: int) -> Value:
        c, bits = self.c, self.narrow.bits
        if not depth:
            return self.extended()
        x = self.expression(depth - 1)
        constant = Value(self.wide, self.near(self.random.choice([1, 100, -100, 2 ** bits, 2 ** (bits - 1)])))
        y = constant if self.random.random() < 0.35 else self.expression(self.random.randrange(depth))
        op = self.random.choice(OPERATIONS)
        if op in ("shl", "lshr", "ashr"):
            return c.binary(op, x, self.wide.splat(self.random.randrange(min(bits + 2, self.wide.bits))))
        if op == "div":
            divisor = self.wide.splat(self.random.choice([3, 8, 10, 255, -7]))
            return c.binary(self.random.choice(["udiv", "sdiv", "urem", "srem"]), x, divisor)
        if op == "abs":
            return c.call(self.wide, op, [self.wide], x, "i1 0")
        if op in ("select", "mask"):
            mask = c.compare(self.random.choice(ICMP), x, y.name)
            return c.select(mask, self.factor(), y.name) if op == "select" else c.cast(self.extension, mask, self.wide)
        return self.extreme(op, x, y.name) if op[1:] in ("min", "max") else c.binary(op, x, y.name)

    def result(self, x: Value) -> None:
        """Stores the value truncated, whole, or both."""
        roll = self.random.random()
        if roll < 0.8:
            self.c.store(self.c.cast("trunc", x, self.narrow.with_bits(int(self.usually(str(self.narrow.bits), "8")))))
        if roll > 0.7:
            self.c.store(x)


def idiom(*narrow: int) -> Callable[[Callable[[Case, Lanes], None]], None]:
    def register(body: Callable[[Case, Lanes], None]) -> None:
        IDIOMS[body.__name__] = lambda c, _: body(c, Lanes(c, list(narrow)))

    return register


def shuffle(c: Case, x: Value, y: Value, lanes: list[int]) -> Value:
    mask = ", ".join(f"i32 {lane}" for lane in lanes)
    return c.emit(Type(x.type.element, len(lanes)), f"shufflevector {x}, {y}, <{len(lanes)} x i32> <{mask}>")


@idiom(8, 8, 16, 32)
def expression(c: Case, v: Lanes) -> None:
    for depth in (1, 2, 3):
        v.result(v.expression(depth))


@idiom(8, 16, 32)
def average(c: Case, v: Lanes) -> None:
    terms = [v.extended(), v.extended(), Value(v.wide, v.near(1))][:c.random.choice([2, 3, 3])]
    c.random.shuffle(terms)
    total = c.binary("add", terms[0], terms[1].name)
    if len(terms) == 3:
        total = c.binary("add", total, terms[2].name)
    v.result(v.shift_right(total, 1))
    v.result(v.shift_right(c.binary("sub", v.extended(), c.binary("xor", v.extended(), v.near(-1)).name), 1))


@idiom(8, 16, 32)
def distance(c: Case, v: Lanes) -> None:
    v.result(v.distance())
    x, y = c.load(v.narrow), c.load(v.narrow)
    order = c.compare(c.random.choice(ICMP), x, y.name)
    c.store(c.select(order, c.binary("sub", x, y.name), c.binary("sub", y, x.name).name))


@idiom(8, 16, 16, 16, 32)
def product(c: Case, v: Lanes) -> None:
    bits = v.narrow.bits
    c.store(v.product())
    v.result(v.shift_right(v.product(), c.random.choice([bits, bits + 3, bits - 1, 5])))
    v.result(v.shift_right(c.binary("add", v.product(), v.near(2 ** (bits - 2))), bits - 1))
    v.result(c.binary("add", v.product(), v.product().name))


@idiom(8, 16, 32)
def saturation(c: Case, v: Lanes) -> None:
    v.result(v.clamp(c.binary(c.random.choice(["add", "sub"]), v.extended(), v.extended().name), v.is_signed))
    v.result(v.clamp(c.load(v.wide), v.is_signed))
    v.result(v.shift_right(c.load(v.wide), v.wide.bits - v.narrow.bits))
    x, amount, most = v.expression(1), c.random.randrange(1, 7), 2 ** v.narrow.bits - 1
    bound = v.near((most + c.random.randrange(2) << amount) - c.random.randrange(2))
    predicate = c.random.choice(ICMP[2:])
    shifted = c.binary(v.usually("ashr" if predicate[0] == "s" else "lshr", "lshr", "ashr"), x, v.wide.splat(amount))
    arms = [Value(v.narrow, v.narrow.splat(most)), c.cast("trunc", shifted, v.narrow)][::1 if "g" in predicate else -1]
    c.store(c.select(c.compare(predicate, x, bound), arms[0], arms[1].name))


@idiom(8, 8, 16)
def accumulator(c: Case, v: Lanes) -> None:
    """A loop whose lanes are summed after it. Some loops also show a lane, so that its place matters."""
    start = c.load(v.wide)
    c.lines += ["br label %before", "before:", "br label %loop", "loop:"]
    c.lines += [f"%sum = phi {v.wide} [{start.name}, %before], [%next, %loop]"]
    c.lines += ["%i = phi i32 [0, %before], [%j, %loop]"]
    total = Value(v.wide, "%sum")
    for _ in range(2):
        term = c.random.choice([v.product(), v.product(), v.distance(), v.extended(), v.expression(1)])
        total = c.binary(v.usually("add", "sub", "sub", "xor"), total, term.name)
    c.lines += [f"%next = add {total}, zeroinitializer", "%j = add i32 %i, 1", "%again = icmp ult i32 %j, 3"]
    c.lines += ["br i1 %again, label %loop, label %after", "after:"]
    c.store(c.call(v.wide.scalar, "vector.reduce.add", [v.wide], f"{v.wide} %next"))
    if c.random.random() < 0.2:
        c.store(c.random.choice([Value(v.wide, "%sum"), term]))


@idiom(8, 16, 32)
def fields(c: Case, v: Lanes) -> None:
    stride = c.random.choice([n for n in (2, 2, 3, 3, 4, 4, 5, 8) if n * v.narrow.total_bits <= LARGEST_BITS])
    count = v.narrow.lanes
    whole = c.load(Type(v.narrow.element, stride * count))
    parts = [shuffle(c, whole, whole, [offset + stride * i for i in range(count)]) for offset in range(stride)]
    c.store(c.random.choice(parts))
    c.store(c.cast(v.extension, c.random.choice(parts), v.wide))
    other = c.load(whole.type)
    products = []
    for offset in c.random.sample(range(stride), 2):
        partner = c.cast(v.extension, shuffle(c, other, other, [offset + stride * i for i in range(count)]), v.wide)
        factor = c.random.choice([partner, partner, v.factor()])
        products.append(c.binary("mul", c.cast(v.extension, parts[offset], v.wide), factor.name))
    c.store(c.binary("add", products[0], products[1].name))
    c.store(shuffle(c, whole, other, [1 + 2 * i for i in range(stride * count)]))
    c.store(shuffle(c, whole, whole, [i % stride * count + i // stride for i in range(stride * count)]))


@idiom(8, 16, 32)
def registers(c: Case, v: Lanes) -> None:
    """Shuffles of one or two whole registers, which read few of their parts, or zeros."""
    of = Type(v.narrow.element, c.random.choice([128, 256, 256]) // v.narrow.bits)
    x, y, count = c.load(of), c.load(of), of.lanes
    run = c.random.choice([1, 2, count // 4, count // 2])
    starts = c.random.choices(range(0, 2 * count, run), k=count // run)
    c.store(shuffle(c, x, y, [start + i for start in starts for i in range(run)]))
    c.store(shuffle(c, x, y, [i + count * c.random.randrange(2) for i in c.random.sample(range(count), count)]))
    c.store(shuffle(c, x, x, c.random.choices(range(count), k=count)))
    c.store(shuffle(c, x, Value(of, "zeroinitializer"), [min(i, count) if i < run else count for i in range(count)]))
    built = Value(of, "poison")
    for lane in range(count):
        element = c.emit(of.scalar, f"extractelement {y}, i32 {c.random.randrange(count)}")
        built = c.emit(of, f"insertelement {built}, {element}, i32 {lane}")
    c.store(built)


@idiom(8, 16, 32)
def bits(c: Case, v: Lanes) -> None:
    of = c.random.choice([v.narrow, v.wide])
    for op in ("shl", "lshr", "ashr"):
        c.store(c.binary(op, c.load(of), shift_amount(c, of)))
    x = c.load(of)
    c.store(c.binary("ashr", x, of.splat(of.bits - 1)))
    amounts = ", ".join(f"{of.scalar} {c.random.randrange(of.bits)}" for _ in range(of.lanes))
    c.store(c.binary("shl", x, f"<{amounts}>"))
    c.store(c.call(of, c.random.choice(["fshl", "fshr"]), [of], x, x, f"{of} {of.splat(8 * c.random.randrange(9))}"))
    c.store(c.call(of, c.random.choice(["ctlz", "cttz"]), [of], x, "i1 0"))
    c.store(c.call(of, c.random.choice(["ctpop", "bitreverse", "bswap"][:2 if of.bits == 8 else 3]), [of], x))
    c.store(c.binary(c.random.choice(["udiv", "sdiv"]), x, of.splat(c.random.choice([7, 10, 16, 100]))))


@idiom(8, 16, 32)
def masks(c: Case, v: Lanes) -> None:
    source, target = c.random.sample([v.narrow, v.wide], 2)
    mask = c.compare(c.random.choice(ICMP), c.load(source), c.load(source).name)
    c.store(c.cast(v.extension, mask, target))
    arms = [c.load(target), Value(target, target.splat(c.random.choice([0, -1])))][::c.random.choice([1, -1])]
    c.store(c.select(mask, arms[0], arms[1].name))
    real = Type(c.random.choice(["float", "double"]), source.lanes)
    if real.total_bits <= LARGEST_BITS:
        c.store(c.cast(c.random.choice(["sitofp", "uitofp"]), mask, real))
    rare = c.compare(c.random.choice(["eq", "ne"]), c.load(source), source.splat(c.random.choice([1, -2])))
    number = c.cast("bitcast", rare, Type(f"i{source.lanes}"))
    c.store(c.cast("zext", c.compare(c.random.choice(["eq", "ne"]), number, c.random.choice(["0", "-1"])), Type("i8")))


@idiom(32)
def gathers(c: Case, v: Lanes) -> None:
    """Indices of each width, which count back from an array's end, in its elements or in bytes."""
    of = Type(c.random.choice(["i32", "i64", "float", "double"]), min(v.wide.lanes, 16))
    index = of.with_bits(c.random.choice([16, 32, 32, 64]))
    unit, step = c.random.choice([(of.element, 1), ("i8", of.bits // 8), ("i16", of.bits // 16)])
    back = c.binary("mul", c.binary("or", c.load(index), index.splat(-of.lanes)), index.splat(step))
    suffix = f"{of.mangled}.v{of.lanes}p0"

    def addresses(array: Value) -> Value:
        end = c.emit("ptr", f"getelementptr {of.element}, {array}, i32 {of.lanes}")
        return c.emit(Type("ptr", of.lanes), f"getelementptr {unit}, {end}, {back}")

    truths = of.with_bits(1)
    all_lanes = Value(truths, truths.splat(-1)), Value(of, "poison")
    mask, other = c.random.choice([(c.load(truths), c.load(of)), all_lanes])
    loaded = c.call(of, f"masked.gather.{suffix}", [], addresses(c.input_address(of)), mask, other)
    c.store(loaded)
    c.lines.append(f"call void @llvm.masked.scatter.{suffix}({loaded}, {addresses(c.output_address(of))}, {mask})")


@idiom(8, 16, 32)
def floats(c: Case, v: Lanes) -> None:
    real = Type(c.random.choice(["float", "double"]), min(v.wide.lanes, 16))
    x, y = c.load(real), c.operand(real)
    arms = c.random.sample([x, y], 2)
    order = c.compare(c.random.choice(["olt", "ogt", "olt", "ogt", "ole", "ult"]), x, y.name)
    c.store(c.select(order, arms[0], arms[1].name))
    c.result(c.call(real, "round", [real], x))
    for integer in (real.with_bits(32), real.with_bits(64)):
        shifted = c.binary("lshr", c.load(integer), integer.splat(c.random.choice([0, 0, 1, integer.bits - 31])))
        c.store(c.cast(c.random.choice(["sitofp", "uitofp"]), c.random.choice([shifted, c.load(integer)]), real))
    c.store(c.cast("uitofp nneg", c.binary("lshr", c.load(integer), integer.splat(1)), real))
    number = c.cast("uitofp", c.binary("and", c.load(real.with_bits(32)), real.with_bits(32).splat(-256)), real)
    c.store(c.cast("fptoui", number, real.with_bits(32)))
    small = [c.cast("sitofp", c.load(real.with_bits(8)), real) for _ in range(3)]
    negated = c.random.randrange(3)
    small[negated] = c.emit(real, f"fneg {small[negated]}")
    c.store(c.call(real, "fmuladd", [real], *small))
