#!/usr/bin/env python3
"""neon_later.py LATHE: compiles each function of arm_neon.h that neon.py leaves out, since qemu cannot run it.

Each must have the instruction of those extensions that llc gives it, on lanes of the same shape."""

import re
import sys
import tempfile
from pathlib import Path

from differential import run
from neon import LATER, caller, signatures

ARCHITECTURE = "armv9.6-a+fp16+fp8dot2+fp8dot4+fp8fma+f8f16mm+f8f32mm+lut+faminmax+rcpc3"
MNEMONICS = r"msr|fdot|fmlal\w+|fmmla|b?f[12]cvtl2?|fcvtn2?|fscale|fam\w+|luti\d"
TELLING = re.compile(rf"^\s({MNEMONICS})\s+(fpmr|v\d+\.\w+)", re.M)


def telling_instructions(assembly: bytes) -> dict[str, list[tuple[str, str]]]:
    functions = re.findall(r"^try_(\w+):(.*?)\.size", assembly.decode().lower(), re.M | re.S)
    return {
        name: [(mnemonic, result.partition(".")[2]) for mnemonic, result in TELLING.findall(body)]
        for name, body in functions
    }


def main(lathe: str) -> bool:
    later = {name: signature for name, signature in signatures().items() if LATER.search(name)}
    calls = "".join(caller(name, *signature) for name, signature in later.items())
    with tempfile.TemporaryDirectory() as folder:
        source, module = Path(folder, "calls.c"), Path(folder, "calls.bc")
        # The immediate 0 suits them all.
        source.write_text("#include <arm_neon.h>\n" + re.sub(r", \d\);", ", 0);", calls.replace("static ", "")))
        flags = ["--target=aarch64-linux-gnu", f"-march={ARCHITECTURE}", "-w", "-O1", "-emit-llvm", "-c"]
        run(["clang-22", *flags, source, "-o", module])
        expected = telling_instructions(run(["llc-22", "-O1", module, "-o", "-"]))
        found = telling_instructions(run([lathe, "-O2", "-verify-machineinstrs", module, "-o", "-"]))
    failures = [name for name in later if found[name] != expected[name]]
    for name in failures:
        print(f"FAIL {name}: {found[name]}, where llc has {expected[name]}")
    print(f"{len(later) - len(failures)} passed, {len(failures)} failed")
    return any(expected.values()) and not failures


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
