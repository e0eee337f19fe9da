#!/usr/bin/env python3
"""arm_acle.py LATHE: lathe must compile every function and macro that clang's arm_acle.h has for AArch64."""

import re
import subprocess
import sys

EXTENSIONS = "crc+memtag+rng+ls64+mops+gcs+d128"
CLANG = ["clang-22", "--target=aarch64-linux-gnu", f"-march=armv9.4-a+{EXTENSIONS}", "-w", "-ffreestanding", "-xc"]
INCLUDE = "#include <arm_acle.h>\n"
# The argument for a macro's parameter, by its name. Any other gets the constant 0.
ARGUMENTS = {
    "addr|__ptr[ab]?|__tagged_address|__p": "(char *)*p",
    "sysreg": '"fpcr"',
    "__mask|__excluded|__value|__size|metadata|v": "*p",
    "count": "1",
}
WRITTEN = {"__arm_wsr": "(unsigned)*p", "__arm_wsrf": "(float)*p", "__arm_wsrp": "p", "__arm_wsr128": "(__int128)*p"}


def output_of(command: list[str], given: bytes) -> bytes:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def argument(macro: str, parameter: str) -> str:
    if macro.endswith("128") and parameter == "sysreg":
        return '"3:0:2:0:0"'
    if parameter == "v" and macro in WRITTEN:
        return WRITTEN[macro]
    return next((text for names, text in ARGUMENTS.items() if re.fullmatch(names, parameter)), "0")


def callers() -> dict[str, str]:
    """A function is compiled where its address is taken. A macro gets a function that keeps its value."""
    expanded = output_of([*CLANG, "-E", "-dD", "-"], INCLUDE.encode()).decode()
    own = "".join(re.findall(r'^# \d+ "[^"]*arm_acle.h".*\n((?:(?!# \d).*\n)*)', expanded, re.M))
    bare = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", "", own)
    found = {name: f"void *try{name} = {name};" for name in re.findall(r"^static [^(]*?(\w+)\(", bare, re.M)}
    for name, parameters in re.findall(r"^#define (\w+)\((.*?)\)", own, re.M):
        call = f"{name}({', '.join(argument(name, each.strip()) for each in parameters.split(',') if each)})"
        kept = f"__builtin_choose_expr(__builtin_types_compatible_p(__typeof__({call}), void), ({call}, 0), {call})"
        found[name] = f"void try{name}(unsigned long *p) {{ volatile __auto_type kept = {kept}; }}"
    return found


def main(lathe: str) -> bool:
    found = callers()
    source = "\n".join([INCLUDE, *found.values()])
    module = output_of([*CLANG, "-O1", "-emit-llvm", "-c", "-", "-o", "-"], source.encode())
    for level in "-O0", "-O2":
        output_of([lathe, level, "-verify-machineinstrs", "-system-assembler=none", "-filetype=obj", "-o", "-"], module)
    print(f"{len(found)} compiled")
    return {"__crc32b", "__arm_rsr64", "__rndr"} <= found.keys()


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
