#!/usr/bin/env python3
"""limits.py LATHE: each stated limit compiles, and one step more is refused, both under caps on memory and time."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CAPS = ["prlimit", f"--as={1 << 30}", "--cpu=20"]
FLAGS = ["-j1", "-filetype=obj", "-system-assembler=none"]


def copy(of: str, work: str = "") -> str:
    changed = f"%y = {work} {of} %x, %x" if work else f"%y = freeze {of} %x"
    return f"define void @f(ptr %p, ptr %q) {{\n%x = load {of}, ptr %p\n{changed}\nstore {of} %y, ptr %q\nret void\n}}"


def nested_constant(depth: int) -> str:
    return "@g = global ptr " + "getelementptr (i8, ptr " * (depth - 1) + "@g" + ", i32 1)" * (depth - 1)


def frame(megabytes: int) -> str:
    slots = "".join(f"%a{i} = alloca [{1 << 20} x i8]\n" for i in range(megabytes))
    uses = "".join(f"call void @g(ptr %a{i})\n" for i in range(megabytes))
    return f"declare void @g(ptr)\ndefine void @f() {{\n{slots}{uses}ret void\n}}"


def by_value(size: int) -> str:
    return f"define ptr @f(ptr byval([{size} x i8]) %a) {{\nret ptr %a\n}}"


def megabytes_of_data(count: int) -> str:
    return "".join(f"@g{i} = constant [{1 << 20} x i8] zeroinitializer\n" for i in range(count))


def megabytes_of_padding(count: int) -> str:
    return "".join(f"@g{i} = global i8 1, align {1 << 20}\n" for i in range(count))


def assembled(directive: str) -> Callable[[int], str]:
    return lambda count: f'module asm "{directive}"\n' * count


def scopes(depth: int) -> str:
    spaces = "".join(f'!{10 + i} = !DINamespace(name: "n", scope: !{9 + i if i else 0})\n' for i in range(depth))
    return f"""define void @f() !dbg !9 {{
  ret void, !dbg !3
}}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = !DILocation(line: 1, scope: !9)
!9 = distinct !DISubprogram(name: "f", scope: !{9 + depth}, file: !1, unit: !0, spFlags: DISPFlagDefinition)
{spaces}"""


# The module of a given size, a size that must compile, one that must not, and what the refusal says.
LIMITS: dict[str, tuple[Callable[[int], str], int, int, str]] = {
    "integer": (lambda bits: copy(f"i{bits}", "add"), 131072, 131073, "131072"),
    "lanes": (lambda lanes: copy(f"<{lanes} x i32>", "mul"), 8192, 8193, "8192"),
    "lane width": (lambda bits: copy(f"<64 x i{bits}>", "add"), 1024, 1025, "1024"),
    "fields": (lambda count: copy(f"[{count} x i32]"), 65536, 65537, "65536"),
    "type depth": (lambda depth: f"@g = global {'[1 x ' * depth}i8{']' * depth} undef", 250, 257, "256"),
    "constant depth": (nested_constant, 250, 258, "256"),
    "scope depth": (scopes, 1020, 1026, "1024"),
    "frame": (frame, 1023, 1025, "2^30"),
    "arguments": (by_value, 2**29 - 4096, 2**29 + 1, "2^29"),
    # The caps leave no room for the largest of these.
    "data": (megabytes_of_data, 64, 2049, "2 GiB"),
    "padding": (megabytes_of_padding, 64, 2051, "2 GiB"),
    "assembled fills": (assembled(f".data; .zero {1 << 24}"), 2, 17, "assembler cannot"),
    "assembled alignments": (assembled(".data; .byte 1; .p2align 24"), 2, 17, "assembler cannot"),
    "assembled zeros": (assembled(f".bss; .zero {1 << 24}"), 127, 128, "assembler cannot"),
}


def fault(command: list[str], module: str, refusal: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.o"
        done = subprocess.run([*CAPS, *command, "-o", output], input=module, text=True, capture_output=True)
        if refusal:
            is_right = done.returncode == 1 and refusal in done.stderr and not output.exists()
        else:
            is_right = done.returncode == 0 and output.exists()
    return "" if is_right else f"exits {done.returncode}: {done.stderr[:200].strip()}"


def main(lathe: str) -> bool:
    passed = failed = 0
    for name, (make, within, beyond, refusal) in LIMITS.items():
        for size, wanted in (within, ""), (beyond, refusal), (100 * beyond, refusal[:2]):
            for target in "x86-64", "aarch64", "hexagon":
                for level in "-O0", "-O2":
                    why = fault([lathe, *FLAGS, f"-march={target}", level], make(size), wanted)
                    passed, failed = passed + (not why), failed + bool(why)
                    if why:
                        print(f"FAIL {name} of {size}, {target} {level}: {why}")
    print(f"{passed} passed, {failed} failed")
    return not failed


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
