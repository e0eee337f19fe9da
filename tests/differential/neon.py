#!/usr/bin/env python3
"""neon.py LATHE [PATTERN]: each function of arm_neon.h and arm_fp16.h must give the results that it gives with llc."""

import os
import re
import shlex
import struct
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from differential import Failure, run

CLANG = [
    "clang-22",
    "--target=aarch64-linux-gnu",
    "-march=armv8.6-a+crypto+sha3+sm4+fp16+fp16fml",
    "-w",
]
# Extensions that came after those above. neon_later.py has them.
LATER = re.compile(r"mf8|_fpm|vluti|vam(in|ax)|vscale|vldap1|vstl1")
PLACE, ROUNDS, BATCH = 64, 8, 600
KINDS = ["int", "bfloat16", "float16", "float32", "float64"]
MAIN = f"""
int main(void) {{
    static unsigned char in[{ROUNDS}][{len(KINDS) * 4 * PLACE}], out[{PLACE}];
    if (fread(in, sizeof in, 1, fopen(OPERANDS, "rb")) != 1) return 1;
    for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++, putchar('\\n'))
        for (unsigned round = 0; round < {ROUNDS}; round++, putchar(' ')) {{
            memset(out, 0x55, sizeof out);
            cases[i](in[round], out);
            for (unsigned at = 0; at < sizeof out; at++) printf("%02x", out[at]);
        }}
}}
"""


def signatures() -> dict[str, tuple[str, list[str]]]:
    """A macro's parameter has no type where it is an address or an immediate."""
    folder = run(["clang-22", "-print-resource-dir"]).decode().strip()
    header = "".join(Path(folder, "include", name).read_text() for name in ("arm_neon.h", "arm_fp16.h"))
    found = {}
    for result, name, parameters in re.findall(
        r"^__ai \S+ (\w+) (v\w+)\((.*)\) {", header, re.M
    ):
        found[name] = result, [each.split()[0] for each in parameters.split(", ")]
    for name, parameters, body in re.findall(
        r"^#define (v\w+)\((.*)\) __extension__((?:.*\\\n)*)", header, re.M
    ):
        types = {
            parameter: of
            for of, parameter in re.findall(r"(\w+) __s\w+ = (__p\w+);", body)
        }
        result = re.search(r"(\w+) __ret\w*;", body)
        found.setdefault(
            name,
            (
                result[1] if result else "void",
                [types.get(each, "") for each in parameters.split(", ")],
            ),
        )
    return found


def immediate(name: str, result: str, before: list[str]) -> int:
    if re.search(r"_n_|vxar", name):
        return Random(name).choice([1, 3, 7])
    has_one_lane = "64x1" in [of for of in [result, *before] if of][-1]
    return 0 if has_one_lane or re.search(r"vcmla|vdup[bhsd]_lane_.64", name) else 1


def caller(name: str, result: str, parameters: list[str]) -> str:
    arguments = []
    for index, of in enumerate(parameters):
        kind = next((KINDS.index(kind) for kind in KINDS if of.startswith(kind)), 0)
        place = f"in + {(4 * kind + index % 4) * PLACE}"
        if of:
            arguments.append(f"*({of} *)({place})")
        elif name.startswith("vcreate"):
            arguments.append("*(uint64_t *)in")
        elif not index:
            arguments.append("(void *)out" if result == "void" else "(void *)in")
        else:
            arguments.append(str(immediate(name, result, parameters[:index])))
    kept = "" if result == "void" else f"*({result} *)out = "
    if re.fullmatch(r"vcvth_n_s(32|64)_f16", name):  # llc leaves a negative result without its sign's extension
        kept += "(short)"
    body = f"{kept}{name}({', '.join(arguments)});"
    return (
        f"static void try_{name}(unsigned char *in, unsigned char *out) {{ {body} }}\n"
    )


def operands() -> bytes:
    """No NaN: compilers may differ in which one they pass on."""
    random, data = Random(0), b""
    for _ in range(ROUNDS):
        data += bytes(
            random.choice(
                [
                    0,
                    1,
                    3,
                    0x7F,
                    0x80,
                    0xFF,
                    0xFD,
                    random.randrange(256),
                    random.randrange(64),
                ]
            )
            for _ in range(4 * PLACE)
        )
        for code, size in ("f", 2), ("e", 2), ("f", 4), ("d", 8):
            for _ in range(4 * PLACE // size):
                number = random.choice(
                    [0.5, -2.5, 3, random.uniform(-4, 4), random.uniform(-60000, 60000)]
                )
                data += struct.pack(code, number)[-size:]
    return data


def results(compiler: list[str], module: Path) -> list[bytes]:
    code, program = module.with_suffix(".o"), module.with_suffix("")
    run([*compiler, "-filetype=obj", module, "-o", code])
    run([*CLANG, "-fuse-ld=lld", "-static", code, "-lm", "-o", program])
    return run(["qemu-aarch64", "-cpu", "max", program]).splitlines()


def check(lathe: list[str], functions: dict[str, tuple[str, list[str]]]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        source, module, data = (
            Path(folder, name) for name in ("cases.c", "cases.bc", "operands")
        )
        data.write_bytes(operands())
        source.write_text(
            "".join(
                f"#include <{name}.h>\n" for name in ("arm_neon", "arm_fp16", "stdio", "string")
            )
            + "".join(caller(name, *signature) for name, signature in functions.items())
            + "void (*cases[])(unsigned char *, unsigned char *) = {"
            + ", ".join(f"try_{name}" for name in functions)
            + "};"
            + MAIN
        )
        run(
            [
                *CLANG,
                "-O1",
                "-fno-strict-aliasing",
                f'-DOPERANDS="{data}"',
                "-emit-llvm",
                "-c",
                source,
                "-o",
                module,
            ]
        )
        expected = results(["llc-22", "-O1"], module)
        try:
            found = results(lathe, module)
        except Failure as failure:
            culprit = re.search(r"'try_(\w+)': (.*)", str(failure))
            if not culprit:
                raise
            del functions[culprit[1]]
            return [f"FAIL {culprit[1]}: {culprit[2]}", *check(lathe, functions)]
    return [
        f"FAIL {name}: another result than llc's"
        for name, wanted, given in zip(functions, expected, found, strict=True)
        if wanted != given
    ]


def main(command: str, pattern: str = "") -> bool:
    lathe = [*shlex.split(command), "-verify-machineinstrs"]
    chosen = [each for each in signatures().items() if re.search(pattern, each[0]) and not LATER.search(each[0])]
    batches = [dict(chosen[start:][:BATCH]) for start in range(0, len(chosen), BATCH)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = [
            why
            for found in pool.map(lambda batch: check(lathe, batch), batches)
            for why in found
        ]
    print(
        *failures,
        f"{len(chosen) - len(failures)} passed, {len(failures)} failed",
        sep="\n",
    )
    return bool(chosen) and not failures


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
