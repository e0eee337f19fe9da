#!/usr/bin/env python3
"""Holds the tables of settings against the installed LLVM 22: each name in one of LLVM's lists must have a row.

LLVM has no list of the string attributes, module flags and named metadata that it reads. On x86-64 those are found in
its library, as the string that is loaded just before each call of a function that looks one up.
"""

import platform
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SETTINGS = Path(__file__).resolve().parents[2] / "src/settings"
HEADERS = Path("/usr/include/llvm-22/llvm")
LIBRARY = Path("/usr/lib/llvm-22/lib/libLLVM.so").resolve()
# Parts of the mangled names of the functions that look a name up, for each table.
LOOKUPS = {
    "string_attributes.c:rows": r"_ZNK4llvm(8Function|8CallBase|13AttributeList|12AttributeSet)\d+\w*Attr",
    "module_flags.c:rows": r"_ZNK4llvm6Module13getModuleFlag",
    "metadata.c:list_rows": r"_ZNK4llvm6Module16getNamedMetadata",
    "metadata.c:kind_rows": r"_ZNK4llvm\w+getMetadata",
}
# Each of these targets has a whole family of names.
FOR_OTHER_TARGETS = ("amdgpu", "nvvm", "wasm", "hlsl", "dx.", "spirv")


def rows(table: str) -> set[str]:
    """The names in FILE:ARRAY."""
    file, array = table.split(":")
    body = (SETTINGS / file).read_text().split(f" {array}[] = ")[1].split("};")[0]
    lists = re.findall(r'\.names =\s*((?:"[^"]*"\s*)+)', body)
    return {name for pieces in lists for name in "".join(re.findall(r'"([^"]*)"', pieces)).split(", ")}


def in_header(header: str, pattern: str) -> set[str]:
    return set(re.findall(pattern, (HEADERS / header).read_text()))


def run(*command: str) -> str:
    done = subprocess.run(command, input="; nothing\n", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout


def looked_up() -> dict[str, set[str]]:
    """The constant names that LLVM's library looks up, for each table."""
    tables = {}
    for line in run("nm", "-D", "--defined-only", str(LIBRARY)).splitlines():
        if "9StringRefE" in line:
            address, _, symbol = line.split()
            tables.update({int(address, 16): table for table, start in LOOKUPS.items() if re.match(start, symbol)})
    code = LIBRARY.read_bytes()
    names = defaultdict(set)
    # lea name(%rip), %rsi or %rdx; a few short instructions; call
    for load in re.finditer(rb"\x48\x8d[\x35\x15](?=(....)(.{0,24}?)\xe8(....))", code, re.DOTALL):
        table = tables.get(load.end(3) + int.from_bytes(load[3], "little", signed=True))
        if table:
            start = load.end(1) + int.from_bytes(load[1], "little", signed=True)
            name = code[start:code.index(0, start)].decode("latin-1")
            if name and not name.startswith(FOR_OTHER_TARGETS):
                names[table].add(name)
    return names


def unknown_features(target: str) -> set[str]:
    """Asks lathe, since most features that it honours are declared in its instruction tables."""
    listed = run("llc-22", f"-mtriple={target}", "-mattr=help").split("Available features")[1]
    features = set(re.findall(r"^  (\S+) +- ", listed, re.MULTILINE))
    assert features, target
    return {name for name in features - rows(f"../target/{target}/cpu_features.c:added")
            if "error" in run("lathe", f"-march={target}", f"-mattr=+{name}", "-o", "/dev/null", "-")}


def main() -> int:
    keywords = re.findall(r'"(\w+)"', (SETTINGS / "keyword_attributes.c").read_text().split("keywords[] =")[1])
    lists = [
        ("keyword_attributes.c", in_header("IR/Attributes.td", r'def \w+\s*: \w+(?<!StrBool)(?<!Str)Attr<"(\w+)"')),
        ("string_attributes.c:rows", in_header("IR/Attributes.td", r': (?:StrBool|ComplexStr)Attr<"([^"]+)"')),
        ("metadata.c:kind_rows", in_header("IR/FixedMetadataKinds.def", r'KIND\(MD_\w+,\s*"([^"]+)"')),
        ("operand_bundles.c:rows", in_header("IR/LLVMContext.h", r'OB_\w+ = \d+, *// "([^"]+)"')),
    ]
    if platform.machine() == "x86_64":
        found = looked_up()
        lists += [(table, found[table]) for table in LOOKUPS]
    missing = []
    for table, names in lists:
        assert names, f"found no names for {table}"
        missing.append((table, names - (rows(table) if ":" in table else set(keywords))))
    targets = ("x86_64", "aarch64", "hexagon", "riscv64")
    missing += [(f"the features of {target}", unknown_features(target)) for target in targets]
    complaints = [f"{table}: no row for {', '.join(sorted(names))}" for table, names in missing if names]
    numbers = in_header("Bitcode/LLVMBitCodes.h", r"ATTR_KIND_\w+ = (\d+)")
    if len(keywords) != max(map(int, numbers)):
        complaints.append("keyword_attributes.c does not have one row for each number of bitcode")
    print(*complaints, sep="\n")
    return bool(complaints)


if __name__ == "__main__":
    sys.exit(main())
