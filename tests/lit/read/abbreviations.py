"""abbreviations.py COUNT: writes one function's bitcode to 0.bc, 1.bc and so on, each time with other abbreviations.

The first file has none. The numbers are those of LLVM's "Bitcode File Format"."""

import random
import sys
from pathlib import Path

LITERAL, FIXED, VBR, ARRAY, BLOB = 0, 1, 2, 3, 5
END, ENTER, DEFINE, UNABBREVIATED, FIRST_ABBREVIATION = range(5)
MODULE_BLOCK, FUNCTION_BLOCK, TYPE_BLOCK, STRING_BLOCK = 8, 12, 17, 23
GEP = 43

# Each record is a code and its operands. The types are void, i32, ptr, i1, i64, and void (ptr, i32).
TYPES = [(1, [6]), (2, []), (7, [32]), (25, [0]), (7, [1]), (7, [64]), (21, [0, 0, 2, 1])]
# load, add, sext, getelementptr, store, icmp, two branches and a return.
BODY = [(20, [2, 1, 3, 0]), (2, [1, 2, 0]), (3, [1, 4, 2]), (GEP, [1, 1, 5, 1]), (44, [1, 3, 3, 1]), (28, [3, 4, 32]),
        (11, [1, 2, 1]), (11, [2]), (10, [])]


class Writer:
    def __init__(self):
        self.bits = self.size = 0
        self.blocks = [(2, 0)]  # the width of each open block's ids, and where its contents start

    def fixed(self, number, width):
        self.bits |= number << self.size
        self.size += width

    def vbr(self, number, width, spare_chunks=0):
        chunks = max(1, -(-number.bit_length() // (width - 1))) + spare_chunks
        for left in reversed(range(chunks)):
            self.fixed(number % (1 << width - 1) | (left > 0) << width - 1, width)
            number >>= width - 1

    def entry(self, id):
        self.fixed(id, self.blocks[-1][0])

    def align(self):
        self.size += -self.size % 32

    def enter(self, block, id_width):
        self.entry(ENTER)
        self.vbr(block, 8)
        self.vbr(id_width, 4)
        self.align()
        self.size += 32
        self.blocks.append((id_width, self.size))

    def leave(self):
        self.entry(END)
        self.align()
        start = self.blocks.pop()[1]
        self.bits |= (self.size - start) // 32 << start - 32

    def record(self, code, operands):
        self.entry(UNABBREVIATED)
        for number in (code, len(operands), *operands):
            self.vbr(number, 6)

    def define(self, fields):
        self.entry(DEFINE)
        self.vbr(len(fields), 5)
        for kind, number in fields:
            self.fixed(kind == LITERAL, 1)
            if kind != LITERAL:
                self.fixed(kind, 3)
            if kind <= VBR:
                self.vbr(number, 8 if kind == LITERAL else 5)


def choose_field(choose, numbers):
    """Any field that can hold each of the numbers."""
    if len(set(numbers)) == 1 and choose.random() < 0.1:
        return LITERAL, numbers[0]
    width = max(numbers).bit_length()
    if choose.random() < 0.5:
        return FIXED, choose.choice([width, width, choose.randint(width, 32)])
    return VBR, choose.choice([2, 2, 3, 6, 8, choose.randint(2, 32)])


def write_abbreviated(out, choose, id, code, operands):
    def put(field, number):
        if field[0] == FIXED:
            out.fixed(number, field[1])
        elif field[0] == VBR:
            out.vbr(number, field[1], choose.choice([0, 0, 0, 0, 1, 48 // field[1]]))

    scalars, array = (operands[:2], operands[2:]) if code == GEP else (operands, [])
    fields = [choose_field(choose, [number]) for number in scalars]
    tail = [(ARRAY, 0), choose_field(choose, array)] if array else []
    out.define([(LITERAL, code), *fields, *tail])
    out.entry(id)
    for field, number in zip(fields, scalars):
        put(field, number)
    if array:
        out.vbr(len(array), 6, choose.choice([0, 0, 0, 1]))
    for number in array:
        put(tail[1], number)


def write_module(seed):
    choose = random.Random(seed)
    out = Writer()
    out.fixed(int.from_bytes(b"BC\xc0\xde", "little"), 32)
    out.enter(MODULE_BLOCK, 3)
    out.record(1, [2])  # the version
    out.enter(TYPE_BLOCK, 4)
    for record in TYPES:
        out.record(*record)
    out.leave()
    out.record(8, [0, 1, 5] + [0] * 15)  # the function: the place of its name, and its type
    out.enter(FUNCTION_BLOCK, choose.choice([5, 5, 6, 17, 32]))
    out.record(1, [3])  # its count of blocks
    for id, record in enumerate(BODY, FIRST_ABBREVIATION):
        if seed:
            write_abbreviated(out, choose, id, *record)
        else:
            out.record(*record)
    out.leave()
    out.leave()
    out.enter(STRING_BLOCK, 3)
    out.define([(LITERAL, 1), (BLOB, 0)])
    out.entry(FIRST_ABBREVIATION)
    out.vbr(1, 6)
    out.align()
    out.fixed(ord("f"), 32)
    out.leave()
    return out.bits.to_bytes(out.size // 8, "little")


for seed in range(int(sys.argv[1])):
    Path(f"{seed}.bc").write_bytes(write_module(seed))
