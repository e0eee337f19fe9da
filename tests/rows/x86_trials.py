"""A trial is one sample of an x86-64 row, with values for its operands, in the terms of x86_machine.c's state."""

import re
import struct
from functools import cache
from random import Random

from meanings import Sample

# The state's address, and the offsets of its members.
STATE = 0x400000
VECTORS, MEMORY, GENERAL, MASKS, FLAGS, X87, STATE_BYTES = 0, 2048, 2240, 2368, 2432, 2440, 2560
# A memory operand has 64 bytes on each side, which must not change.
OPERAND = MEMORY + 64
# Within the x87 area. Its stack starts with one place free.
X87_STATUS, X87_STACK, X87_DEPTH = X87 + 4, X87 + 28, 7
FIRST_VECTOR, FIRST_MASK, NO_REGISTER = 16, 48, 255
# The bits of RFLAGS in the prover's order: overflow, carry, zero, sign and parity.
FLAG_BITS = 11, 0, 6, 7, 2
CODE_BYTES, NOP, END = 16, b"\x90", 0xFFFF
WORD = struct.Struct("<HQ")
FLOATS = [0.0, 1.0, 0.5, 1.5, 2.5, 3.75, 1e-7, 1e-40, 1e-310, 2.0**15, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e38]
FLOATS += [float("inf"), float("nan")]


def get(state: bytes | bytearray, offset: int, size: int) -> int:
    return int.from_bytes(state[offset : offset + size], "little")


def put(state: bytearray, offset: int, size: int, number: int) -> None:
    state[offset : offset + size] = (number % (1 << 8 * size)).to_bytes(size, "little")


def background() -> bytes:
    state = bytearray(Random(0).randbytes(X87).ljust(STATE_BYTES, b"\0"))
    # The control word masks every exception, the top of the stack is register 1, and register 0 is empty.
    struct.pack_into("<3I", state, X87, 0xFFFF037F, 0xFFFF0800, 0xFFFF0003)
    return bytes(state)


BACKGROUND = background()


def random_float(random: Random) -> float:
    return random.choice([1, -1]) * random.choice([random.choice(FLOATS), random.uniform(0, 100)])


def random_lane(random: Random, lane: str) -> bytes:
    """Often at an edge, or small enough to be the amount of a shift."""
    bits = int(lane[1:])
    if lane == "f80":
        top = random.choice([0x3FFF + random.randrange(-3, 66), 0x3FFF, random.randrange(1, 0x7FFF), 0x7FFF])
        fraction = random.choice([0, 1 << 62, random.getrandbits(63)])
        return struct.pack("<QH", 1 << 63 | fraction, random.getrandbits(1) << 15 | top)
    if lane in ("f32", "f64") and random.random() < 0.8:
        return struct.pack("<f" if bits == 32 else "<d", random_float(random))
    edge = random.choice([0, 1 << bits - 1]) + random.choice([-1, 0, 1])
    number = random.choice([edge, random.randrange(bits + 3), random.getrandbits(bits)])
    return (number % (1 << bits)).to_bytes(bits // 8, "little")


@cache
def pool(lane: str) -> list[bytes]:
    """Values of 64 bytes. Some are one lane many times, so that whole registers can be zero, or all ones."""
    random = Random(lane)
    values = [b"".join(random_lane(random, lane) for _ in range(64)) for _ in range(200)]
    return [value[:64] for value in values + [random_lane(random, lane) * 64 for _ in range(50)]]


def lane_types(sample: Sample) -> list[str]:
    """The types that the instruction is likely to see in its operands."""
    named = re.findall(r"[.:]([if](?:8|16|32|64))", sample.meaning)
    named += [{"s": "f32", "d": "f64"}[letter] for letter in re.findall(r"[.t][ps]([sd])(?:\b|2)", sample.meaning)]
    sizes = re.findall(r":[rmk](8|16|32|64|80)\b", " ".join(sample.operands))
    if is_x87(sample):
        return [f"{'i' if 'sitofp' in sample.meaning else 'f'}{size}" for size in sizes] or ["f80"]
    return named or [f"i{size}" for size in sizes if size != "80"] or ["i8", "i16", "i32", "i64"]


def is_x87(sample: Sample) -> bool:
    return bool(re.search(r"\((push|pop|st)\b", sample.meaning))


def register_place(number: int, vector_bytes: int) -> tuple[int, int]:
    if number < FIRST_VECTOR:
        return GENERAL + 8 * number, 8
    if number < FIRST_MASK:
        return VECTORS + 64 * (number - FIRST_VECTOR), vector_bytes
    return MASKS + 8 * (number - FIRST_MASK), 8


class Trial:
    def __init__(self, sample: Sample, random: Random) -> None:
        self.sample = sample
        self.kinds = [operand.partition(":")[2] for operand in sample.operands]
        self.needs_avx512 = sample.code[0] == 0x62 or any(kind.startswith("k") for kind in self.kinds)
        self.start = bytearray(BACKGROUND)
        self.address = 0
        # The offset and size of each operand that is in the state.
        self.places: dict[int, tuple[int, int]] = {}
        for position, (kind, value) in enumerate(zip(self.kinds, sample.values, strict=True)):
            if re.fullmatch(r"(r|k|maybe)\d+|[xyz]", kind):
                self.places[position] = register_place(int(value), 64 if self.needs_avx512 else 32)
            elif re.fullmatch(r"(m|aligned)\d+", kind):
                self.places[position] = OPERAND, 64
        self.choose_values(random)
        if re.match(r"I?DIV\d", sample.name):
            self.avoid_division_fault()
        if sample.name.startswith("TO_TPD2UQQ"):
            self.avoid_emulator_faults()
        for kind, value in zip(self.kinds, sample.values):
            if ":" in value:
                self.choose_address(kind, *map(int, value.split(":")))

    def choose_values(self, random: Random) -> None:
        """Operands often agree, in whole or in part, so that comparisons go both ways."""
        lanes = lane_types(self.sample)
        common = random.choice(pool(random.choice(lanes)))
        for offset, size in self.places.values():
            own = random.choice(pool(random.choice(lanes)))
            shared = random.choice([0, 0, 0, 8, 64])
            self.start[offset : offset + size] = (common[:shared] + own[shared:])[:size]
        put(self.start, FLAGS, 8, 2 | sum(random.getrandbits(1) << bit for bit in FLAG_BITS))
        if is_x87(self.sample):
            few = [random_lane(random, "f80") for _ in range(4)]
            self.start[X87_STACK : X87_STACK + 10 * X87_DEPTH] = b"".join(random.choices(few, k=X87_DEPTH))

    def avoid_division_fault(self) -> None:
        size = int(self.kinds[0][1:]) // 8
        low, high, divisor = (self.places[position][0] for position in (2, 3, 4))
        is_negative = self.sample.name.startswith("I") and get(self.start, low, size) >> 8 * size - 1
        put(self.start, high, size, -1 if is_negative else 0)
        if get(self.start, divisor, size) in (0, (1 << 8 * size) - 1):
            put(self.start, divisor, size, 7)

    def avoid_emulator_faults(self) -> None:
        """Bochs's vcvttpd2uqq wrongly takes numbers between -1 and 0, and from 2^63 up, to be out of range."""
        start, size = self.places[1]
        for offset in range(start, start + size, 8):
            (number,) = struct.unpack_from("<d", self.start, offset)
            if -1 < number < 0 or number >= 2**63:
                struct.pack_into("<d", self.start, offset, 0.5)

    def choose_address(self, kind: str, base: int, index: int, scale: int, displacement: int) -> None:
        """Aims an operand that is accessed at the state's memory."""
        offset = displacement
        if index != NO_REGISTER:
            offset += get(self.start, GENERAL + 8 * index, 8) << scale
        if kind != "m":
            put(self.start, GENERAL + 8 * base, 8, STATE + OPERAND - offset)
        self.address = (get(self.start, GENERAL + 8 * base, 8) + offset) % 2**64

    def encoded(self) -> bytes:
        """As x86_machine.c reads it."""
        changes = [
            WORD.pack(offset // 8, get(self.start, offset, 8))
            for block in range(0, STATE_BYTES, 64)
            if self.start[block : block + 64] != BACKGROUND[block : block + 64]
            for offset in range(block, block + 64, 8)
        ]
        return self.sample.code.ljust(CODE_BYTES, NOP) + b"".join(changes) + WORD.pack(END, 0)

    def snapshot(self, state: bytearray) -> str:
        """As judge_meanings.c reads it."""
        flags = get(state, FLAGS, 8)
        words = [f"8:{sum((flags >> bit & 1) << place for place, bit in enumerate(FLAG_BITS))}"]
        depth = 8 - (get(state, X87_STATUS, 2) >> 11 & 7) if is_x87(self.sample) else 0
        words += [f"8:{depth}", *(f"80:{get(state, X87_STACK + 10 * n, 10)}" for n in reversed(range(depth)))]
        for position, value in enumerate(self.sample.values):
            if position in self.places:
                offset, size = self.places[position]
                words.append(f"{8 * size}:{get(state, offset, size)}")
            else:
                words.append(f"64:{self.address if ':' in value else int(value) % 2**64}")
        return " ".join(words)

    def may_change(self, offset: int) -> bool:
        """Whether the judge looks at this word of the state. The instruction must leave all others alone."""
        written = [
            place
            for position, place in self.places.items()
            if place[0] == OPERAND or self.sample.operands[position].startswith("=")
        ]
        return offset >= FLAGS or any(start <= offset < start + size for start, size in written)
