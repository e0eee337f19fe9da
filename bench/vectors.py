#!/usr/bin/env python3
"""Ranks lathe's vector code against llc's, by the cycles that llvm-mca gives for one round of a loop.

Each idiom is a line of C, made into a loop for each element type. clang vectorizes the loops for a CPU, and both back
ends compile that IR. Fails where a loop takes more than twice llc's cycles."""

import argparse
import hashlib
import json
import re
import shlex
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolchain import CACHE, Failure, run

MOST_RATIO = 2
CALL_CYCLES = 25
SIMULATED_ROUNDS = 20


@dataclass(frozen=True)
class Cpu:
    triple: str
    flags: str  # clang's
    model: str  # llvm-mca's


CPUS = {
    "sse2": Cpu("x86_64-linux-gnu", "-march=x86-64", "skylake"),
    "v2": Cpu("x86_64-linux-gnu", "-march=x86-64-v2", "skylake"),
    "v3": Cpu("x86_64-linux-gnu", "-march=x86-64-v3", "skylake"),
    "v4": Cpu("x86_64-linux-gnu", "-march=x86-64-v4", "skylake-avx512"),
    "v4-512": Cpu("x86_64-linux-gnu", "-march=x86-64-v4 -mprefer-vector-width=512", "skylake-avx512"),
    "neon": Cpu("aarch64-linux-gnu", "-march=armv8-a", "neoverse-n1"),
}

PRELUDE = """
typedef signed char i8; typedef short i16; typedef int i32; typedef long i64; typedef __int128 i128;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef unsigned __int128 u128; typedef float f32; typedef double f64;
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define ABS(x) ((x) < 0 ? -(x) : (x))
#define MATH(name) _Generic(*a, f32: __builtin_##name##f, f64: __builtin_##name)
"""

SIGNED = "i8 i16 i32 i64"
UNSIGNED = "u8 u16 u32 u64"
INTEGERS = f"{SIGNED} {UNSIGNED}"
SHORT = "i8 u8 i16 u16"
HALVES = f"{SHORT} i32 u32"
FLOATS = "f32 f64"
SIZES = f"{UNSIGNED} {FLOATS}"
ALL = f"{INTEGERS} {FLOATS}"

# An idiom is its name, its types, and the loop's body. It reads the arrays a, b and c and the scalar k, of type T, and
# writes the array r or the scalar s, of type R. "T>R" names both, where they differ. x and y are a[i] and b[i]. W is a
# signed type that holds a sum of two T, P holds their product, and LOW and HIGH are the limits of R.
IDIOMS = [
    ("add", SIZES, "r[i] = x + y"),
    ("add_scalar", SIZES, "r[i] = x + k"),
    ("negate", SIZES, "r[i] = -x"),
    ("and_not", "u8 u32", "r[i] = x & ~y"),
    ("logic", "u8 u32", "r[i] = (x & y) | (~x & c[i])"),
    ("multiply", SIZES, "r[i] = x * y"),
    ("multiply_add", SIZES, "r[i] = x * k + y"),
    ("multiply_by_3", UNSIGNED, "r[i] = x * 3"),
    ("multiply_by_77", UNSIGNED, "r[i] = x * 77"),
    ("multiply_high", HALVES, "r[i] = (P)x * y >> BITS"),
    ("multiply_high_by_scalar", "i16 u16 i32 u32", "r[i] = (P)x * k >> BITS"),
    ("multiply_high_by_constant", "i16 u16 i32 u32", "r[i] = (P)x * 12345 >> BITS"),
    ("multiply_fixed", HALVES, "r[i] = (P)x * y >> (BITS - 1)"),
    ("multiply_rounded", "i16 i32", "r[i] = ((P)x * y + ((P)1 << (BITS - 2))) >> (BITS - 1)"),
    ("multiply_wide", "i8>i16 u8>u16 i8>i32 u8>u32 i16>i32 u16>u32 i32>i64 u32>u64", "r[i] = (R)x * y"),
    ("multiply_pairs", "i8>i16 u8>i32 i16>i32", "r[i] = a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]"),
    ("divide_by_7", INTEGERS, "r[i] = x / 7"),
    ("divide_by_10", INTEGERS, "r[i] = x / 10"),
    ("divide_by_8", SIGNED, "r[i] = x / 8"),
    ("remainder_by_10", HALVES, "r[i] = x % 10"),
    ("divide_by_255", "u8", "r[i] = x * y / 255"),
    ("divide", FLOATS, "r[i] = x / y"),
    ("shift_left_by_3", UNSIGNED, "r[i] = x << 3"),
    ("shift_right_by_3", INTEGERS, "r[i] = x >> 3"),
    ("shift_left_by_scalar", UNSIGNED, "r[i] = x << (k & (BITS - 1))"),
    ("shift_right_by_scalar", INTEGERS, "r[i] = x >> (k & (BITS - 1))"),
    ("shift_left", UNSIGNED, "r[i] = x << (y & (BITS - 1))"),
    ("shift_right", INTEGERS, "r[i] = x >> (y & (BITS - 1))"),
    ("rotate_by_5", UNSIGNED, "r[i] = x << 5 | x >> (BITS - 5)"),
    ("rotate_by_8", "u16 u32 u64", "r[i] = x << 8 | x >> (BITS - 8)"),
    ("rotate", "u32 u64", "r[i] = x << (y & (BITS - 1)) | x >> (-y & (BITS - 1))"),
    ("count_ones", UNSIGNED, "r[i] = __builtin_popcountg(x)"),
    ("count_leading", UNSIGNED, "r[i] = __builtin_clzg(x, BITS)"),
    ("count_trailing", UNSIGNED, "r[i] = __builtin_ctzg(x, BITS)"),
    ("swap_bytes", "u16 u32 u64", "r[i] = __builtin_bswap64(x) >> (64 - BITS)"),
    ("reverse_bits", UNSIGNED, "r[i] = __builtin_elementwise_bitreverse(x)"),
    ("minimum", ALL, "r[i] = MIN(x, y)"),
    ("maximum", ALL, "r[i] = MAX(x, y)"),
    ("clamp", ALL, "r[i] = CLAMP(x, 10, 100)"),
    ("absolute", f"{SIGNED} {FLOATS}", "r[i] = ABS(x)"),
    ("sign", f"{SIGNED} {FLOATS}", "r[i] = (x > 0) - (x < 0)"),
    ("difference", HALVES, "r[i] = ABS((W)x - y)"),
    ("difference_by_select", ALL, "r[i] = x > y ? x - y : y - x"),
    ("average", HALVES, "r[i] = ((W)x + y + 1) >> 1"),
    ("average_down", HALVES, "r[i] = ((W)x + y) >> 1"),
    ("average_of_three", "u8 u16", "r[i] = (x + 2 * y + c[i] + 2) >> 2"),
    ("add_saturated", HALVES, "r[i] = CLAMP((W)x + y, LOW, HIGH)"),
    ("subtract_saturated", HALVES, "r[i] = CLAMP((W)x - y, LOW, HIGH)"),
    ("narrow_saturated", "i16>i8 i16>u8 u16>u8 i32>i8 i32>u8 u32>u8 i32>i16 i32>u16 u32>u16 i64>i32",
     "r[i] = CLAMP((W)x, LOW, HIGH)"),
    ("narrow_shifted", "u16>u8 i32>i16 u32>u16 u32>u8 u64>u32", "r[i] = x >> (BITS / 2)"),
    ("narrow_rounded", "i16>u8 i32>i16 i32>u8", "r[i] = CLAMP((x + 32) >> 6, LOW, HIGH)"),
    ("add_wide", "i8>i16 u8>u16 u8>u32 i16>i32 u16>u32 i32>i64 u32>u64", "r[i] = (R)x + y"),
    ("mix", "u8 u16", "r[i] = ((P)x * k + (P)y * (HIGH - k)) >> BITS"),
    ("mix_saturated", "u8 i16", "r[i] = CLAMP((x * k + y * 77) >> 7, LOW, HIGH)"),
    ("filter", "u8 i16 f32", "r[i] = (a[i] * 3 + a[i + 1] * 10 + a[i + 2] * 3) / 16"),
    ("convert", " ".join(f"{t}>{r}" for t in ALL.split() for r in f"{SIGNED} {FLOATS}".split() if t != r), "r[i] = x"),
    ("convert", " ".join(f"{t}>{r}" for t in FLOATS.split() for r in UNSIGNED.split()), "r[i] = x"),
    ("quantize", "f32>u8 f32>i16", "r[i] = CLAMP(x * k, LOW, HIGH)"),
    ("scale", "u8 i16 i32", "r[i] = x * 0.7f"),
    *((name, FLOATS, f"r[i] = MATH({name})(x)") for name in "sqrt fabs floor ceil trunc rint nearbyint round".split()),
    *((name, FLOATS, f"r[i] = MATH({name})(x, y)") for name in "fmin fmax copysign".split()),
    ("lrint", "f32>i32 f64>i64", "r[i] = MATH(lrint)(x)"),
    ("reciprocal_root", FLOATS, "r[i] = 1 / MATH(sqrt)(x)"),
    ("polynomial", FLOATS, "r[i] = ((x * 3 + 5) * x + 7) * x + 9"),
    ("equal", SIZES, "r[i] = x == y"),
    ("unequal", SIZES, "r[i] = -(x != y)"),
    ("at_most", ALL, "r[i] = x <= y"),
    ("less_to_byte", "i16>u8 i32>u8 u32>u8 i64>u8 f32>u8 f64>u8", "r[i] = x < y"),
    ("select", ALL, "T z = c[i]; r[i] = x < y ? z : k"),
    ("select_or_zero", ALL, "r[i] = x > k ? y : 0"),
    ("select_in_range", "u8 i16 i32 f32", "r[i] = x >= 65 && x <= 90 ? x + 32 : x"),
    ("select_by_two", "u8 i32 f32 f64", "r[i] = (x < k) & (y != k) ? x : y"),
    ("select_wider", "u8>u16 u8>u32 u8>f32 i32>f64", "R old = r[i]; r[i] = x ? old + 1 : 7"),
    ("select_narrower", "i16>u8 i32>u8 f32>i16 f64>f32", "R old = r[i]; r[i] = x > y ? old + 1 : 7"),
    ("store_if", SIZES, "if (x > k) r[i] = x"),
    ("load_if", SIZES, "r[i] = x > k ? c[i] : 0"),
    ("gather", "u32 u32>f32 u64", "r[i] = ((R *)c)[x]"),
    ("index", SIZES, "r[i] = x + (T)(int)i"),
    ("reverse", SIZES, "r[i] = a[COUNT - 1 - i]"),
    ("swap_pairs", SIZES, "r[2 * i] = a[2 * i + 1], r[2 * i + 1] = a[2 * i]"),
    ("previous", SIZES, "r[i] = x - s, s = x"),
    ("load_even", SIZES, "r[i] = a[2 * i]"),
    ("load_2", SIZES, "r[i] = a[2 * i] + a[2 * i + 1]"),
    ("load_3", SIZES, "r[i] = a[3 * i] + a[3 * i + 1] - a[3 * i + 2]"),
    ("load_4", SIZES, "r[i] = a[4 * i] + a[4 * i + 1] - (a[4 * i + 2] + a[4 * i + 3])"),
    ("store_2", SIZES, "r[2 * i] = x, r[2 * i + 1] = y"),
    ("store_3", SIZES, "r[3 * i] = x, r[3 * i + 1] = y, r[3 * i + 2] = c[i]"),
    ("store_4", SIZES, "r[4 * i] = x, r[4 * i + 1] = y, r[4 * i + 2] = c[i], r[4 * i + 3] = k"),
    ("grey", "u8", "r[i] = (a[3 * i] * 77 + a[3 * i + 1] * 150 + a[3 * i + 2] * 29) >> 8"),
    ("complex", f"i16 {FLOATS}", "long j = 2 * i; r[j] = a[j] * b[j] - a[j + 1] * b[j + 1], "
     "r[j + 1] = a[j] * b[j + 1] + a[j + 1] * b[j]"),
]

# These are measured twice: the loop, and as NAME_end all the code for a few elements.
REDUCTIONS = [
    ("sum", f"{SIZES} i8>i32 u8>u32 u8>u64 i16>i32 u16>u32 i32>i64 u32>u64 f32>f64", "s += x"),
    ("product", "u16 u32 f32", "s *= x"),
    ("xor", UNSIGNED, "s ^= x"),
    ("least", ALL, "s = MIN(s, x)"),
    ("greatest", ALL, "s = MAX(s, x)"),
    ("dot", f"u16 u32 {FLOATS} i8>i32 u8>u32 i16>i32 u16>u32 i16>i64 i32>i64", "s += (R)x * y"),
    ("sum_of_differences", "i8>i32 u8>u32 i16>i32 u16>u32 i32", "s += ABS(x - y)"),
    ("sum_of_squares", "u8>u32 i16>i32 f32", "s += (x - y) * (x - y)"),
    ("sum_if", "i32 f32", "s += x > k ? x : 0"),
    ("count", "u8>u32 u8>u64 i16>u32 i32>u32 i32>u64 i64 f32>u32 f64>u64", "s += x > k"),
    ("any", "u8>u32 u16>u32 u32 u64>u32 f32>u32", "if (x == k) s = 1"),
    ("all", "u8 i32>u8 f32>u8", "s &= x < y"),
    ("last_index", "i32 f32>i32", "if (x > k) s = i"),
]


def loop(name: str, types: str, body: str, count: int) -> str:
    source, _, result = types.partition(">")
    result = result or source
    bits, result_bits = int(source[1:]), int(result[1:])
    wide = max(32, 2 * bits)
    high = 2 ** (result_bits - result.startswith("i")) - 1
    low = -high - 1 if result.startswith("i") else 0
    return f"""
{result} {name}_{types.replace(">", "_")}({result} *restrict r, {source} *a, {source} *b, {source} *c, {source} k) {{
    typedef {source} T; typedef {result} R; typedef i{wide} W; typedef {"u" if source[0] == "u" else "i"}{wide} P;
    enum {{ BITS = {bits}, COUNT = {count} }};
    const W LOW = {low if result_bits < 64 else 0}, HIGH = {high if result_bits < 64 else 0};
    R s = *r;
    for (long i = 0; i < COUNT; i++) {{ T x = a[i], y = b[i]; {body}; }}
    return {"s" if re.search(r"(?<![a-z])s(?![a-z])", body) else 0};
}}"""


def loops(is_fast: bool) -> Iterator[str]:
    """The count is known, so that no loop is left for a remainder. Fast math matters only to floats."""
    prefix = "fast_" if is_fast else ""
    for idiom in IDIOMS + REDUCTIONS:
        name, all_types, body = idiom
        for types in all_types.split():
            if is_fast and ("f" not in types or name == "convert"):
                continue
            yield loop(prefix + name, types, body, 4096)
            if idiom in REDUCTIONS:
                yield loop(f"{prefix}{name}_end", types, body, 32)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def vectorize(cpu: Cpu, folder: Path) -> Path:
    """The module of all loops, with llc's assembly beside it. Both are kept."""
    sources = {math: PRELUDE + "".join(loops(math == "-ffast-math")) for math in ("-fno-math-errno", "-ffast-math")}
    module = folder / f"{digest(repr((cpu, sources)))}.ll"
    if module.with_suffix(".s").exists():
        return module
    with tempfile.TemporaryDirectory() as scratch:
        for math, source in sources.items():
            path = Path(scratch, f"loops{math}.c")
            path.write_text(source)
            flags = [f"--target={cpu.triple}", *cpu.flags.split(), math, "-O2", "-w", "-emit-llvm", "-c"]
            run("clang", ["clang-22", *flags, path, "-o", path.with_suffix(".bc")])
        run("llvm-link", ["llvm-link-22", "-S", *sorted(Path(scratch).glob("*.bc")), "-o", module])
    module.with_suffix(".s").write_bytes(run("llc", ["llc-22", "-O2", "-relocation-model=pic", module, "-o", "-"]))
    return module


def vector_functions(module: Path) -> dict[str, str]:
    functions = re.finditer(r"^define [^@]*@(\w+).*?^}", module.read_text(), re.M | re.S)
    return {function[1]: function[0] for function in functions if re.search(r"<\d+ x ", function[0])}


def hot_code(body: str) -> str:
    """The instructions of a function's loop, or all of them where it has none."""
    lines = [re.sub(r"(\s# |//).*", "", line).strip() for line in body.splitlines()]
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    targets = [(labels.get(line.split()[-1], at), at) for at, line in enumerate(lines) if line]
    back_edges = [(target, at) for target, at in targets if target < at]
    if back_edges:
        lines = lines[min(back_edges)[0]:back_edges[-1][1] + 1]
    return "\n".join(line for line in lines if re.match(r"[a-z{]", line) and not line.endswith(":"))


def hot_code_by_function(assembly: str) -> dict[str, str]:
    functions = re.finditer(r"^([a-z]\w+):(.*?)^\s*\.size", assembly, re.M | re.S)
    return {function[1]: hot_code(function[2]) for function in functions}


def simulate(cpu: Cpu, codes: set[str], folder: Path) -> dict[str, float]:
    """The cycles of each piece of code. Only those that no earlier run has seen go to llvm-mca."""
    record = folder / f"{cpu.model}.json"
    known: dict[str, float] = json.loads(record.read_text()) if record.exists() else {}
    missing = [code for code in codes if digest(code) not in known]
    if missing:
        call = re.compile(r"^(callq?|bl)\s.*$", re.M)
        with tempfile.NamedTemporaryFile("w", suffix=".s") as regions:
            for code in missing:
                regions.write(f"# LLVM-MCA-BEGIN\n{call.sub('nop', code)}\n# LLVM-MCA-END\n")
            regions.flush()
            flags = [f"-mtriple={cpu.triple}", f"-mcpu={cpu.model}", f"-iterations={SIMULATED_ROUNDS}"]
            report = run("llvm-mca", ["llvm-mca-22", *flags, "-all-views=0", "-summary-view", regions.name]).decode()
        for code, cycles in zip(missing, re.findall(r"Total Cycles: +(\d+)", report), strict=True):
            known[digest(code)] = int(cycles) / SIMULATED_ROUNDS + CALL_CYCLES * len(call.findall(code))
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as partial:
            json.dump(known, partial)
        Path(partial.name).replace(record)
    return {code: known[digest(code)] for code in codes}


def survey(name: str, options: argparse.Namespace) -> float:
    """Prints the ranking for one CPU, and returns its worst ratio."""
    cpu, folder = CPUS[name], CACHE / "vectors"
    folder.mkdir(parents=True, exist_ok=True)
    module = vectorize(cpu, folder)
    functions = {function: ir for function, ir in vector_functions(module).items() if re.search(options.only, function)}
    if not functions:
        raise Failure(f"{name}: no vectorized loop matches '{options.only}'")
    command = [*shlex.split(options.lathe), "-O2", "-relocation-model=pic", "-filetype=asm", "-o", "-"]
    ours = hot_code_by_function(run("lathe", [*command, module]).decode())
    theirs = hot_code_by_function(module.with_suffix(".s").read_text())
    cycles = simulate(cpu, {side[function] for side in (ours, theirs) for function in functions}, folder)
    ratios = {function: cycles[ours[function]] / cycles[theirs[function]] for function in functions}
    for function in sorted(ratios, key=lambda function: -ratios[function]):
        if ratios[function] <= options.above and not options.show:
            break
        figures = f"{cycles[ours[function]]:7.1f} {cycles[theirs[function]]:7.1f}"
        print(f"{name:7}{function:36}{ratios[function]:6.2f} {figures}")
        for part in options.show:
            print(f"--- {part}\n{({'ir': functions, 'lathe': ours, 'llc': theirs})[part][function]}")
    slow = sum(ratio > MOST_RATIO for ratio in ratios.values())
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios.values())
    print(f"{name}: {len(ratios)} loops, geometric mean {mean:.2f}, worst {worst:.2f}, {slow} above {MOST_RATIO}")
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lathe", help="the program, with any flags")
    parser.add_argument("--cpus", nargs="+", choices=CPUS, default=["sse2", "v3", "v4", "neon"])
    parser.add_argument("--only", default="", metavar="REGEX", help="picks loops by name, such as '^dot_i16'")
    parser.add_argument("--above", type=float, default=MOST_RATIO, help="lists the loops whose ratio is higher")
    parser.add_argument("--show", nargs="+", choices=["ir", "lathe", "llc"], default=[], help="prints each loop")
    options = parser.parse_args()
    try:
        return max(survey(name, options) for name in options.cpus) > MOST_RATIO
    except Failure as failure:
        sys.exit(f"vectors.py: {failure}")


if __name__ == "__main__":
    sys.exit(main())
