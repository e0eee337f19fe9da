#!/usr/bin/env python3
"""hexagon_protos.py LATHE: runs each scalar intrinsic of clang's Hexagon headers under qemu, beside llc's code for it.

A header's comment on an intrinsic gives its types and the range of each number. Each gets a C function that calls it
with several such numbers, and returns a hash of the results. One program prints those hashes over many operands.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = ["-mtriple=hexagon-unknown-linux-musl", "-filetype=obj", "-relocation-model=pic"]
CLANG = ["clang-22", "-w", "-mcpu=hexagonv68", "-Xclang", "-target-feature", "-Xclang", "+audio"]
# qemu has no DMA engine, so these are only compiled.
NOT_RUN = re.compile(r"Q6_(R_)?dm(link|pause|poll|resume|start|wait)")
CALLS = 4

START = """
#include <hexagon_protos.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
typedef union { uint64_t bits; int32_t Word32, Byte; int64_t Word64; float Float32; double Float64; } Operand;
static _Alignas(1 << 16) char buffer[1 << 16];
static uint64_t mix(uint64_t hash, uint64_t x) { return (hash << 7 | hash >> 57) + x * 0x9e3779b1; }
#define NOTE(x) ({ __auto_type y = x; uint64_t bits = 0; __builtin_memcpy(&bits, &y, sizeof y); h = mix(h, bits); })
"""
# An operand is random, small, or has a limit in each byte. Only the first part of the buffer is written.
MAIN = """
static uint64_t state = 1;
static uint32_t next(void) { return (state = state * 6364136223846793005 + 1442695040888963407) >> 32; }
static uint64_t pick(void) {
    uint64_t x = 0;
    switch (next() % 4) {
    case 0: return (int8_t)next() >> next() % 4;
    case 1: for (int i = 0; i < 8; i++) x = x << 8 | (uint8_t)"\\0\\0\\x7f\\x80\\xff\\xff"[next() % 6]; return x;
    default: x = next(); return x << 32 | next();
    }
}
int main(void) {
    for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t h = 0;
        for (int j = 0; j < 256; j++) buffer[j] = j * 37 + 11;
        for (int round = 0; round < 100; round++) {
            Operand x[5];
            for (int j = 0; j < 5; j++) x[j].bits = pick();
            h = mix(h, cases[i](x));
            h = mix(h, x[4].bits);
        }
        for (int j = 0; j < 256; j++) h = mix(h, buffer[j]);
        fprintf(stdout, "%x %x\\n", (unsigned)h, (unsigned)(h >> 32));
    }
    fflush(stdout);
}
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout


def number(parameter: str, call: int, chance: random.Random) -> int:
    """For a name such as Is8 or Iu6_2. The first two calls take the ends of the range."""
    sign, bits, shift = re.findall(r"I(\w)(\d+)(?:_(\d))?", parameter)[0]
    size = 1 << int(bits)
    low = {"u": 0, "s": -size // 2, "m": 1 - size // 2}[sign.lower()]
    high = size // 2 - 1 if low else size - 1
    return [low, high, chance.randint(low, high)][min(call, 2)] << int(shift or 0)


def circular_call(name: str, result: str, parameters: list[list[str]], call: int, chance: random.Random) -> str:
    """Steps through 96 bytes of the buffer. Odd calls give K, and even ones the start."""
    start = 128 if call % 2 else 24
    modifier = f"{(5 << 24 if call % 2 else 0) | 96} | (x[1].Word32 & 3) << 17 | (x[2].Word32 & 1) * 0xf0f80000"
    given = {"Rx": "(void **)&p", "Mu": modifier, "BaseAddress": f"buffer + {start}"}
    arguments = [
        str(number(each, call, chance)) if each[0] == "I" else given.get(each, f"x[3].{kind}")
        for kind, each in parameters
    ]
    text = f"{name}({', '.join(arguments)})"
    text = text if result == "void" else f"NOTE({text})"
    return f"{{ char *p = buffer + {start} + x[0].bits % 4 * 24; {text}; NOTE(p - buffer); }}"


def plain_call(name: str, result: str, parameters: list[list[str]], call: int, chance: random.Random) -> str:
    arguments = []
    for index, (kind, each) in enumerate(parameters):
        if each[0] == "I":
            arguments.append(str(number(each, call, chance)))
        else:
            arguments.append("buffer + 32" if kind == "Address" else f"x[{(index + call) % 5}].{kind.lstrip('U')}")
    text = f"{name}({', '.join(arguments)})"
    return f"{text};" if result == "void" else f"NOTE({text});"


def cases_of_header() -> Iterator[tuple[str, str]]:
    header = Path(output_of("clang-22", "-print-resource-dir").strip()) / "include/hexagon_protos.h"
    for result, name, listed in re.findall(r"C Intrinsic Prototype: (\w+) (\w+)\((.*)\)", header.read_text()):
        parameters = re.findall(r"(\w+)[ *]+(\w+)", listed)
        write = circular_call if name.endswith("_circ") else plain_call
        chance = random.Random(name)
        yield name, " ".join(write(name, result, parameters, call, chance) for call in range(CALLS))


def other_cases() -> Iterator[tuple[str, str]]:
    """The builtins behind hexagon_circ_brev_intrinsics.h. llc crashes if the function reads what one loaded."""
    for letters in "ldb ldub ldh lduh ldw ldd stb sth sthhi stw std".split():
        operand = "(void *)&x[4]" if letters[0] == "l" else "x[1].Word64"
        for family, address, rest in [
            ("circ", "buffer + 128 + x[0].bits % 4 * 24", "5 << 24 | 96, " + ("-2" if len(letters) % 2 else "2")),
            ("brev", "buffer + (x[0].bits & 0x1f00)", "x[2].Word32"),
        ]:
            size = {"b": 1, "h": 2, "i": 2, "w": 4, "d": 8}[letters[-1]]
            last = f"{rest} * {size}" if family == "circ" else rest
            call = f"__builtin_{family}_{letters}((void *)({address}), {operand}, {last})"
            yield f"{family}_{letters}", f"NOTE((char *){call} - buffer);"


def main(folder: Path, lathe: str) -> bool:
    cases = dict([*cases_of_header(), *other_cases()])
    names = [name for name in cases if not NOT_RUN.match(name)]
    functions = [
        f"uint64_t try_{name}(Operand *x) {{ uint64_t h = 0; {body} return h; }}" for name, body in cases.items()
    ]
    table = f"uint64_t (*const cases[])(Operand *) = {{{', '.join('try_' + name for name in names)}}};"
    (folder / "cases.c").write_text("\n".join([START, *functions, table, MAIN]))
    output_of(HERE.parent / "freestanding/build", folder)
    config = f"--config={folder}/clang.cfg"
    output_of(CLANG[0], config, *CLANG[1:], "-O1", "-c", "-emit-llvm", folder / "cases.c", "-o", folder / "cases.bc")

    def hashes(*compiler: str) -> list[str]:
        output_of(*compiler, *TARGET, folder / "cases.bc", "-o", folder / "cases.o")
        output_of("clang-22", config, "-static", "-fuse-ld=lld", folder / "cases.o", "-o", folder / "cases")
        return output_of("qemu-hexagon", "-cpu", "v67", folder / "cases").splitlines()

    expected = hashes("llc-22", "-O0")
    failures = set()
    for level in ("-O0", "-O2"):
        found = hashes(lathe, level, "-verify-machineinstrs")
        for name, own, wanted in zip(names, found, expected, strict=True):
            if own != wanted:
                failures.add(name)
                print(f"FAIL {name} at {level}")
    # qemu runs packets that break the CPU's rules, but llvm-mc refuses them.
    output_of(lathe, "-O2", *TARGET, "-filetype=asm", folder / "cases.bc", "-o", folder / "cases.s")
    output_of("llvm-mc-22", "-triple=hexagon", "-mcpu=hexagonv68", "-mattr=+audio", "-filetype=obj",
              folder / "cases.s", "-o", folder / "cases.o")
    print(f"{len(names) - len(failures)} passed, {len(failures)} failed, {len(cases) - len(names)} only compiled")
    return len(names) > 900 and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1]) else 1)
