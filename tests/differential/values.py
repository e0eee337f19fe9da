"""Types of the IR, and operands for them that sit on the edges of their ranges."""

from dataclasses import dataclass
from random import Random

# The width, the stored bits of the significand, and the name in an intrinsic.
FLOATS = {
    "half": (16, 10, "f16"),
    "bfloat": (16, 7, "bf16"),
    "float": (32, 23, "f32"),
    "double": (64, 52, "f64"),
    "x86_fp80": (80, 64, "f80"),
    "fp128": (128, 112, "f128"),
}
LARGEST_BITS = 2048


@dataclass(frozen=True)
class Type:
    element: str
    lanes: int = 0  # 0 for a scalar

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def is_float(self) -> bool:
        return self.element in FLOATS

    @property
    def bits(self) -> int:
        return FLOATS[self.element][0] if self.is_float else int(self.element[1:])

    @property
    def total_bits(self) -> int:
        return self.bits * max(self.lanes, 1)

    @property
    def mangled(self) -> str:
        name = FLOATS[self.element][2] if self.is_float else self.element
        return f"v{self.lanes}{name}" if self.lanes else name

    @property
    def scalar(self) -> "Type":
        return Type(self.element)

    def with_bits(self, bits: int) -> "Type":
        return Type(f"i{bits}", self.lanes)

    def splat(self, value: int | str) -> str:
        return f"splat ({self.element} {value})" if self.lanes else str(value)


def edge_integer(random: Random, bits: int) -> int:
    power = 1 << random.randrange(bits)
    choices = [
        0,
        1,
        -1,
        random.randrange(-9, 70),
        power,
        power - 1,
        -power,
        1 << bits - 1,
        (1 << bits - 1) - 1,
    ]
    choices += [
        random.getrandbits(bits),
        random.getrandbits(bits),
        random.getrandbits(bits) % (2 * power),
    ]
    return random.choice(choices) % (1 << bits)


def edge_float(random: Random, name: str) -> int:
    """The bits of a float. A NaN is quiet, since operations may or may not quiet the other kind."""
    bits, stored, _ = FLOATS[name]
    digits = stored - (name == "x86_fp80")
    top = (1 << bits - 1 - stored) - 1
    near = [
        top // 2 + step
        for step in (
            random.randrange(-2, 9),
            random.randrange(-2, 9),
            random.randrange(-30, 140),
        )
    ]
    exponent = min(
        max(
            random.choice(
                [0, top, random.randrange(top), top // 2 + 31, top // 2 + 63, *near]
            ),
            0,
        ),
        top,
    )
    fraction = random.choice(
        [0, edge_integer(random, digits), random.getrandbits(3) << digits - 3]
    )
    if exponent == top and fraction:
        fraction |= 1 << digits - 1
    if digits != stored and exponent:
        fraction |= 1 << digits
    return random.getrandbits(1) << bits - 1 | exponent << stored | fraction


def edge_lanes(random: Random, of: Type) -> list[int]:
    count = max(of.lanes, 1)
    return [
        edge_float(random, of.element) if of.is_float else edge_integer(random, of.bits)
        for _ in range(count)
    ]


def pack(of: Type, lanes: list[int]) -> int:
    return sum(lane << index * of.bits for index, lane in enumerate(lanes))


def literal(of: Type, lanes: list[int]) -> str:
    texts = [
        f"bitcast (i{of.bits} {lane} to {of.element})" if of.is_float else str(lane)
        for lane in lanes
    ]
    return (
        "<" + ", ".join(f"{of.element} {text}" for text in texts) + ">"
        if of.lanes
        else texts[0]
    )
