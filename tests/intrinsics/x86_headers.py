#!/usr/bin/env python3
"""x86_headers.py LATHE: lathe must compile every function and macro of clang's x86intrin.h, at -O0 and at -O2.

Each has only the CPU features that it asks for. A function names them itself. A macro gets a function around it, whose
features are those that clang complains about. Its arguments have the types that it casts or passes them to, and the
rest are constants: the first that clang takes.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

CLANG = ["clang-22", "--target=x86_64-linux-gnu", "-w", "-ffreestanding", "-ferror-limit=0", "-fno-caret-diagnostics"]
# The headers of what docs/support.md says is refused. The last two need AVX10.
REFUSED = re.compile(r"mm3dnow|(xop|fma4|tbm|lwp|amxavx512|sm4evex)intrin|avx10")
MOST_ROUNDS = 20
# For the arguments that no cast explains, in the order of trial. The last often says how to round, and has its own.
GUESSES = [
    ("4", "4"), ("1", "4"), ("1", "1"), ("0", "0"), ("__COUNTER__ % 7", "7"),  # the last for tiles that differ
    ("*(__m128i *)p", "1"), ("p", "1"), ("p", "p"),
]


def loaded(kind: str, position: int) -> str:
    return f"((__typeof__({kind}) *)p)[{position}]"


@dataclass
class Macro:
    name: str
    arguments: list[str]  # empty where one is guessed
    has_value: bool = True
    guess: int = 0
    features: set[str] = field(default_factory=set)

    def function(self) -> str:
        usual, last = GUESSES[self.guess]
        given = [each or usual for each in self.arguments[:-1]] + [each or last for each in self.arguments[-1:]]
        call = f"{self.name}({', '.join(given)})"
        body = f"__auto_type x = {call}; *(__typeof__(x) *)p = x;" if self.has_value else f"{call};"
        target = ",".join(sorted(self.features | {"sse2"}))
        return f'__attribute__((target("{target}"))) static void use{self.name}(void *p) {{ {body} }}'

    def mend(self, errors: list[str]) -> None:
        needs = re.findall(r"(?:needs|requires) target feature '?\(?([\w.,-]+)", " ".join(errors))
        wanted = re.search(r"(\d+): error: passing .* incompatible type '(\w+)'", errors[0])
        if wanted:
            before = self.function()[: int(wanted[1])]
            position = before.partition("{")[2].count(",")
            self.arguments[position] = loaded(wanted[2], position)
        elif needs:
            self.features.update(*(each.strip(",").split(",") for each in needs))
        elif self.has_value and any(re.search("type 'void'|expected expression", each) for each in errors):
            self.has_value = False
        elif self.guess + 1 < len(GUESSES):
            self.guess += 1
        else:
            sys.exit(f"found no way to call {self.name}: {errors[0]}")


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def prelude() -> str:
    """Includes all headers but the refused ones, and makes clang keep each of their functions."""
    lines = ["#define __always_inline__ __always_inline__, __used__"]
    for header in (Path(output_of(*CLANG, "-print-resource-dir").strip()) / "include").glob("*.h"):
        if REFUSED.search(header.name):
            lines += [f"#define {guard}" for guard in re.findall(r"#ifndef (\w+)\n#define \1\n", header.read_text())]
    return "\n".join([*lines, "#include <x86intrin.h>", ""])


def argument(expansion: str, position: int) -> str:
    cast = re.search(rf"\(\s*(__m\w+|__v\w+|[\w ]+\*)\s*\)[\s(]*ARGUMENT{position}\b", expansion)
    return loaded(cast[1], position) if cast else ""


def find_macros(start: str) -> list[Macro]:
    defined = re.findall(r"#define (_+[a-z]\w*)\((.*?)\)", output_of(*CLANG, "-E", "-dM", "-", text=start))
    counts = {name: len(re.findall(r"\w+", parameters)) for name, parameters in defined}
    calls = [f"@{name}({', '.join(f'ARGUMENT{i}' for i in range(count))})" for name, count in counts.items()]
    expansions = output_of(*CLANG, "-E", "-P", "-", text=start + "\n".join(calls)).split("@")[1:]
    return [
        Macro(name, [argument(expansion, position) for position in range(count)])
        for (name, count), expansion in sorted(zip(counts.items(), expansions, strict=True))
        if re.search("__builtin|__asm", expansion)  # any other is a number, or another name for a function
    ]


def source_of(macros: list[Macro]) -> str:
    """A function on each line. Clang compiles static ones last, and only then goes on after a missing feature."""
    table = f"void *all[] = {{{', '.join(f'use{macro.name}' for macro in macros)}}};"
    return "\n".join([*map(Macro.function, macros), table])


def settle(macros: list[Macro], header: Path, *flags: str) -> None:
    """Mends the macros' functions until clang, with these flags, has no complaint."""
    for _ in range(MOST_ROUNDS):
        done = subprocess.run([*CLANG, *flags, "-include-pch", header, "-xc", "-", "-o", "/dev/null"],
                              input=source_of(macros), text=True, capture_output=True)
        errors: dict[int, list[str]] = {}
        for line, message in re.findall(r"<stdin>:(\d+):(\d+: error: .*)", done.stderr):
            errors.setdefault(int(line) - 1, []).append(message)
        if done.returncode and not errors:
            sys.exit(done.stderr)
        for index, messages in errors.items():
            macros[index].mend(messages)
        macros = [macros[index] for index in errors]
        if not macros:
            return
    sys.exit(done.stderr)


def main(folder: Path, lathe: str) -> None:
    start = prelude()
    macros = find_macros(start)
    header = folder / "header.pch"
    (folder / "header.h").write_text("#include <x86intrin.h>\n")
    output_of(*CLANG, folder / "header.h", "-o", header)
    settle(macros, header, "-fsyntax-only")
    settle(macros, header, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    source = start + source_of(macros)
    for level in ("-O0", "-O2"):
        module = folder / f"intrinsics{level}.bc"
        output_of(*CLANG, level, "-c", "-emit-llvm", "-xc", "-", "-o", module, text=source)
        output_of(lathe, level, "-verify-machineinstrs", "-filetype=obj", module, "-o", folder / "out.o")
        functions = len(re.findall(" [tT] ", output_of("llvm-nm-22", folder / "out.o")))
        assert functions > 2 * len(macros) > 2000, "most of the headers were left out"
        print(f"{level}: {functions} functions compile, {len(macros)} of them around a macro")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
