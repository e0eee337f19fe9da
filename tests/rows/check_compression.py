#!/usr/bin/env python3
"""check_compression.py LATHE: holds RISC-V's compressed instructions against llvm-mc.

The disassembly of every halfword is a line of assembly that can be compressed. Lathe and llvm-mc each assemble all of
those, and lines just beyond their limits, and must give the same bytes. Branches are left to the tests that run code.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

MC = ["llvm-mc-22", "-triple=riscv64", "-mattr=+m,+a,+d,+c"]


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def compressible_lines() -> list[str]:
    """Without the hints, which do nothing and have no longer form."""
    halfwords = "".join(f"[{n & 255} {n >> 8}]\n" for n in range(1 << 16) if n & 3 != 3)
    listing = subprocess.run([*MC, "--disassemble"], input=halfwords, text=True, capture_output=True).stdout
    lines = {" ".join(line.split()) for line in listing.splitlines()}
    return sorted(line for line in lines if line and not re.match(r"\.|c\.|j |b|\w+ zero", line))


def neighbours(line: str) -> list[str]:
    """The line with its number changed a little, with its sources exchanged, and with another result."""
    exchanged = re.sub(r"^(\w+) (\w+), (\w+), ([a-z]\w+)$", r"\1 \2, \4, \3", line)
    found = [exchanged, re.sub(r"^(\w+) a\d,", r"\1 a6,", line)]
    if not line.startswith(("sll", "sr", "lui")):
        found += [re.sub(r" (-?\d+)", lambda number: f" {int(number[1]) + step}", line) for step in (-16, 1, 4, 8)]
    return found


def code_of(path: Path) -> bytes:
    output_of("llvm-objcopy-22", "-O", "binary", "--only-section=.text", path, path.with_suffix(".bin"))
    return path.with_suffix(".bin").read_bytes()


def main(folder: Path, lathe: str) -> bool:
    lines = compressible_lines()
    lines += sorted({other for line in lines if "a0" in line for other in neighbours(line)} - set(lines))
    output_of(*MC, "-filetype=obj", "-o", folder / "llvm.o", text="\n".join(lines))
    module = "\n".join(f'module asm "{line}"' for line in lines)
    output_of(lathe, "-march=riscv64", "-filetype=obj", "-system-assembler=none", "-o", folder / "own.o", text=module)
    wanted, found = code_of(folder / "llvm.o"), code_of(folder / "own.o")
    at = 0
    for line in lines:
        end = at + (4 if wanted[at] & 3 == 3 else 2)
        if wanted[at:end] != found[at:end]:
            print(f"FAIL '{line}' is {wanted[at:end].hex()}, but assembles as {found[at:end].hex()}")
            return False
        at = end
    print(f"{len(lines)} passed")
    return len(lines) > 1 << 15 and wanted == found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1]) else 1)
