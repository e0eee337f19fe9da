#!/usr/bin/env python3
"""check_encodings.py BIN TARGET: holds each row's bytes, its assembly and lathe's assembler against llvm-mc.

One instruction may have several encodings, so what is compared is their disassembly. Pseudo-instructions and rows that
take a label have no samples, since they are encoded only within a function; the tests that run code cover them.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

FEATURES = {"x86_64": "", "aarch64": "+all", "hexagon": "+v68,+audio", "riscv64": "+m,+a,+d,+b,+zicond"}
# Where plain bytes would be marked as data, which does not disassemble.
WORD_DIRECTIVES = {"aarch64": ".inst", "riscv64": ".insn"}
# Prefixes disassemble only together with what follows them, so they are put before movsb.
PREFIX = re.compile(r"lock|rep|repne|data16|rex64|cs|ds|fs|gs")


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(
        command, input=text, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def normalize(text: str) -> str:
    """Drops comments, and the differences between encodings that llvm-mc may choose among."""
    text = " ".join(re.sub(r"(# |//).*|\{evex\}", "", text).split())
    text = re.sub(r"^add (.*), #0x0$", r"mov \1", text)
    text = re.sub(r"^((?:r[oc][lr]|s[ha][lr])[bwlq]) \$0x1,", r"\1", text).replace(
        "int $0x3", "int3"
    )
    return (
        " ".join(sorted(text.replace(",", "").split()))
        if text.startswith("xchg")
        else text
    )


def normalize_packet(text: str) -> str:
    """The order of its members does not count, nor whether a number is extended."""
    text = re.sub(r"#+(-?0x\w+)", lambda found: f"#{int(found[1], 16) % 2**32}", text)
    members = [member.strip() for member in re.split(r"[{};\n]", text)]
    return "; ".join(sorted(each for each in members if each and "immext" not in each))


def with_vector_prefix(text: str, code: str) -> str:
    """Names the VEX or EVEX prefix that the bytes start with, if any."""
    prefix = {"62": "{evex}", "c4": "{vex3}", "c5": "{vex3}"}.get(code[:2])
    return re.sub("(^|[:;] )v", rf"\1{prefix} v", text) if prefix else text


def disassemble(code: Path, target: str) -> list[str]:
    """The instructions under each label."""
    listing = output_of(
        "llvm-objdump-22",
        "-dz",
        "--no-show-raw-insn",
        "--no-leading-addr",
        f"--mattr={FEATURES[target]}",
        code,
    )
    parts = re.split(r"<row\d+>:", listing)[1:]
    return list(map(normalize_packet if target == "hexagon" else normalize, parts))


def main(folder: Path, programs: Path, target: str) -> bool:
    rows = [
        line.split("\t")
        for line in output_of(programs / "list-rows", target).splitlines()
    ]
    for row in rows:
        if PREFIX.fullmatch(row[2]):
            row[1:3] = row[1] + "a4", row[2] + "; movsb"
    if target in WORD_DIRECTIVES:
        raw = [f"{WORD_DIRECTIVES[target]} {int.from_bytes(bytes.fromhex(row[1]), 'little')}" for row in rows]
    else:
        raw = [".byte " + ",".join(map(str, bytes.fromhex(row[1]))) for row in rows]
    texts = [f"row{index}: {row[2]}" for index, row in enumerate(rows)]
    assemble = [
        "llvm-mc-22",
        f"-triple={target}-linux-gnu",
        f"-mattr={FEATURES[target]}",
        "-filetype=obj",
        "-o",
    ]
    # Unless it is told not to, llvm-mc exchanges operands to shorten a VEX prefix.
    exact = [with_vector_prefix(text, row[1]) for row, text in zip(rows, texts)]
    output_of(*assemble, folder / "text.o", text="\n".join(exact))
    output_of(
        *assemble,
        folder / "bytes.o",
        text="\n".join(f"row{index}: {line}" for index, line in enumerate(raw)),
    )
    output_of(
        programs / "lathe",
        f"-march={target}",
        *(["-mattr=-c,+b"] if target == "riscv64" else []),  # check_compression.py has the compressed forms
        "-filetype=obj",
        "-system-assembler=none",
        "-o",
        folder / "own.o",
        text="\n".join(f'module asm "{line}"' for line in texts),
    )
    listings = [
        disassemble(folder / f"{name}.o", target) for name in ("text", "bytes", "own")
    ]
    failures = {}
    for row, wanted, encoded, assembled in zip(rows, *listings, strict=True):
        if not wanted or "<unknown>" in wanted:
            failures[row[0]] = f"llvm-objdump cannot read '{row[2]}', so there is nothing to compare"
        elif not wanted == encoded == assembled:
            failures[
                row[0]
            ] = f"'{row[2]}' is '{wanted}', but encodes as '{encoded}' and assembles as '{assembled}'"
    if target == "x86_64":
        intel = [line.split("\t")[2] for line in output_of(programs / "list-rows", target, "intel").splitlines()]
        lines = [
            f"row{index}: "
            + with_vector_prefix(text, row[1])
            + ("movsb" if row[2].endswith("; movsb") else "")
            for index, (row, text) in enumerate(zip(rows, intel, strict=True))
        ]
        output_of(*assemble, folder / "intel.o", text="\n".join(lines))
        for row, text, wanted, found in zip(rows, intel, listings[0], disassemble(folder / "intel.o", target)):
            if wanted != found:
                failures[row[0]] = f"'{text}' is '{found}', and not '{wanted}'"
    for name, why in failures.items():
        print(f"FAIL {name}: {why}")
    print(f"{len({row[0] for row in rows} - failures.keys())} passed, {len(failures)} failed")
    return bool(rows) and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), Path(sys.argv[1]), sys.argv[2]) else 1)
