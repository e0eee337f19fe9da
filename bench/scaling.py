#!/usr/bin/env python3
"""Grows each shape of input tenfold, and prints by how much time and memory grow. Fails past 13-fold."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

Lines = Iterator[str]
START = "define i64 @f(ptr %p, i64 %v0) {"
MOST_GROWTH = 13
TIERS = {"O0": ["-O0"], "O2": ["-O2"], "optimize-ir": ["-O2", "-optimize-ir"]}


def functions(n: int) -> Lines:
    for i in range(n):
        yield f"define i64 @f{i}(i64 %x) {{ %y = call i64 @f{i // 2}(i64 %x)\n %z = add i64 %y, {i}\n ret i64 %z }}"


def helper(name: str, *callees: str) -> Lines:
    """A function that is small enough to inline. It makes its calls on a condition that no optimizer can know."""
    yield f"define internal i64 @{name}(ptr %p, i64 %v0) {{ %c = load volatile i1, ptr %p"
    yield "br i1 %c, label %calls, label %end\n end: ret i64 %v0\n calls:"
    yield from (f"%v{i + 1} = call i64 @{callee}(ptr %p, i64 %v{i})" for i, callee in enumerate(callees))
    yield f"%r = mul i64 %v{len(callees)}, 3\n ret i64 %r }}"


def root(*callees: str) -> Lines:
    yield START
    yield from (f"%v{i + 1} = call i64 @{callee}(ptr %p, i64 %v{i})" for i, callee in enumerate(callees))
    yield f"ret i64 %v{len(callees)} }}"


def call_chain(n: int) -> Lines:
    """Each function has one caller. To inline them all from the bottom up would copy n * n / 2 bodies."""
    yield from root("f0")
    for i in range(n):
        yield from helper(f"f{i}", f"f{i + 1}")
    yield from helper(f"f{n}")


def call_doubling(n: int) -> Lines:
    """Each function calls the next twice. To inline them all would make 2 ** n bodies."""
    yield from root("f0")
    for i in range(n):
        yield from helper(f"f{i}", f"f{i + 1}", f"f{i + 1}")
    yield from helper(f"f{n}")


def call_fan(n: int) -> Lines:
    """One function calls all the others, and they share one callee."""
    yield from root(*(f"f{i}" for i in range(n)))
    for i in range(n):
        yield from helper(f"f{i}", "leaf")
    yield from helper("leaf")


def recursion_ring(n: int) -> Lines:
    """The call graph is one strongly connected component."""
    yield from root("f0")
    for i in range(n):
        yield from helper(f"f{i}", f"f{(i + 1) % n}", f"f{i // 2}")


def recursion_chain(n: int) -> Lines:
    """Each function calls itself and the next."""
    yield from root("f0")
    for i in range(n):
        yield from helper(f"f{i}", f"f{i}", f"f{i + 1}")
    yield from helper(f"f{n}")


def one_block(n: int) -> Lines:
    yield START
    for i in range(n):
        yield f"%l{i} = load i64, ptr %p\n %v{i + 1} = mul i64 %v{i}, %l{i}\n store i64 %v{i + 1}, ptr %p"
    yield f"ret i64 %v{n} }}"


def blocks(n: int) -> Lines:
    yield START
    for i in range(n):
        yield f"%c{i} = icmp eq i64 %v0, {i}\n br i1 %c{i}, label %a{i}, label %b{i}"
        yield f"a{i}: store i64 {i}, ptr %p\n br label %b{i}\n b{i}:"
    yield "ret i64 %v0 }"


def live_values(n: int) -> Lines:
    yield START
    yield from (f"%l{i} = load volatile i64, ptr %p" for i in range(n))
    yield from (f"store volatile i64 %l{i}, ptr %p" for i in range(n))
    yield "ret i64 0 }"


def switch_cases(n: int) -> Lines:
    yield START + " switch i64 %v0, label %end ["
    yield from (f"i64 {i * i}, label %b{i}" for i in range(n))
    yield "]\n end: ret i64 0"
    yield from (f"b{i}: ret i64 {i}" for i in range(n))
    yield "}"


def phi_inputs(n: int) -> Lines:
    yield START + " br label %b0"
    yield from (f"b{i}: %c{i} = icmp eq i64 %v0, {i}\n br i1 %c{i}, label %end, label %b{i + 1}" for i in range(n))
    yield f"b{n}: br label %end\n end: %r = phi i64 " + ", ".join(f"[{i * 7}, %b{i}]" for i in range(n + 1))
    yield "ret i64 %r }"


def loop_depth(n: int) -> Lines:
    yield START + " br label %h0"
    yield from (f"h{i}: store volatile i64 %v0, ptr %p\n br label %h{i + 1}" for i in range(n))
    yield f"h{n}:"
    for i in reversed(range(n)):
        yield f"%c{i} = load volatile i1, ptr %p\n br i1 %c{i}, label %h{i}, label %e{i}\n e{i}:"
    yield "ret i64 0 }"


def loops_in_a_row(n: int) -> Lines:
    """A third each are vectorized, unrolled fully and unswitched, and each leaves a value for the next."""
    yield START + " %c = icmp eq i64 %v0, 7\n br label %e0\n e0: br label %h0"
    for i in range(n):
        yield f"h{i}: %i{i} = phi i64 [0, %e{i}], [%j{i}, %t{i}]\n %s{i} = phi i64 [%v{i}, %e{i}], [%v{i + 1}, %t{i}]"
        yield f"%a{i} = getelementptr i64, ptr %p, i64 %i{i}\n %l{i} = load i64, ptr %a{i}"
        yield f"br i1 {'%c' if i % 3 == 2 else 'true'}, label %w{i}, label %t{i}"
        yield f"w{i}: %x{i} = xor i64 %l{i}, {i}\n store i64 %x{i}, ptr %a{i}\n br label %t{i}"
        yield f"t{i}: %v{i + 1} = add i64 %s{i}, %l{i}\n %j{i} = add i64 %i{i}, 1"
        yield f"%k{i} = icmp ult i64 %j{i}, {'3' if i % 3 == 1 else '%v0'}\n br i1 %k{i}, label %h{i}, label %e{i + 1}"
        yield f"e{i + 1}: br label %h{i + 1}"
    yield f"h{n}: ret i64 %v{n} }}"


def neighbours(n: int) -> Lines:
    yield START
    for i in range(n):
        yield f"%a{i} = getelementptr i32, ptr %p, i64 {i}\n %l{i} = load i32, ptr %a{i}"
        yield f"%x{i} = add i32 %l{i}, {i + 1}\n store i32 %x{i}, ptr %a{i}"
    yield "ret i64 0 }"


def conditions(n: int) -> Lines:
    yield START + " %k0 = load i1, ptr %p"
    for i in range(n):
        yield f"%l{i} = load volatile i64, ptr %p\n %c{i} = icmp ne i64 %l{i}, {i}\n %k{i + 1} = and i1 %k{i}, %c{i}"
    yield f"br i1 %k{n}, label %yes, label %no\n yes: ret i64 1\n no: ret i64 0 }}"


def cleanups(n: int) -> Lines:
    yield "declare i64 @make()\n declare void @drop(i64)\n declare i32 @personality(...)"
    yield "define void @f() personality ptr @personality { br label %b0"
    for i in range(n):
        yield f"b{i}: %v{i} = invoke i64 @make() to label %b{i + 1} unwind label %pad{i}"
        yield f"pad{i}: landingpad {{ptr, i32}} cleanup\n br label %c{i}"
        yield f"c{i + 1}: call void @drop(i64 %v{i})\n br label %c{i}"
    yield f"b{n}: br label %c{n}\n c0: ret void }}"


def scopes(n: int) -> Lines:
    """Half of the slots are alive all at once, across the blocks in which the others live one at a time."""
    yield "declare void @llvm.lifetime.start.p0(i64, ptr)\n declare void @llvm.lifetime.end.p0(i64, ptr)"
    yield START
    yield from (f"%s{i} = alloca i64" for i in range(n))
    for i in range(n):
        yield f"call void @llvm.lifetime.start.p0(i64 8, ptr %s{i})\n store volatile i64 %v0, ptr %s{i}"
        if i % 2:
            yield f"br label %b{i}\n b{i}: call void @llvm.lifetime.end.p0(i64 8, ptr %s{i})"
    yield "ret i64 0 }"


def handlers(n: int) -> Lines:
    yield START + " br label %next"
    yield from (f"h{i}: %v{i + 1} = xor i64 %v, {i}\n br label %next" for i in range(n))
    yield "next: %v = phi i64 [%v0, %0], " + ", ".join(f"[%v{i + 1}, %h{i}]" for i in range(n))
    yield "%to = load volatile ptr, ptr %p"
    yield "indirectbr ptr %to, [label %end, " + ", ".join(f"label %h{i}" for i in range(n)) + "]"
    yield "end: ret i64 %v }"


def constant_array(n: int) -> Lines:
    elements = ", ".join(f"{{i32, ptr}} {{i32 {i}, ptr @a}}" for i in range(n))
    yield f"@a = constant [{n} x {{i32, ptr}}] [{elements}]"


def vector_width(n: int) -> Lines:
    t = f"<{n} x i32>"
    yield START + f" %x0 = load {t}, ptr %p"
    for i in range(100):
        yield f"%a{i} = mul {t} %x{i}, %x0\n %x{i + 1} = insertelement {t} %a{i}, i32 {i}, i32 {i}"
    yield f"store {t} %x100, ptr %p\n ret i64 0 }}"


def switch_calls(n: int) -> Lines:
    """Each case does some work, and they all meet again."""
    yield "declare i64 @g(i64, ptr)"
    yield START
    yield "switch i64 %v0, label %end [" + " ".join(f"i64 {3 * i}, label %b{i}" for i in range(n)) + "]"
    for i in range(n):
        yield f"b{i}: %l{i} = load i64, ptr %p"
        yield f"%m{i} = mul i64 %l{i}, {i + 3}"
        yield f"%r{i} = call i64 @g(i64 %m{i}, ptr %p)"
        yield "br label %end"
    yield "end: %v1 = phi i64 [0, %0], " + ", ".join(f"[%r{i}, %b{i}]" for i in range(n))
    yield "ret i64 %v1"
    yield "}"


def lexer(n: int) -> Lines:
    """Each state reads a character and goes to one of three others, so the loops have many entries."""
    choose = random.Random(0)
    targets = [[(i + 1) % n, choose.randrange(n), choose.randrange(n)] for i in range(n)]
    sources: list[list[int]] = [[] for _ in range(n)]
    for i in range(n):
        for target in targets[i]:
            sources[target].append(i)
    yield START
    yield "br label %s0"
    for i in range(n):
        for name, kind, first in (("at", "ptr", "%p"), ("hash", "i64", "%v0")):
            inputs = [f"[%{name}.next{j}, %s{j}]" for j in sources[i]] + ([] if i else [f"[{first}, %0]"])
            yield f"{f's{i}: ' if name == 'at' else ''}%{name}{i} = phi {kind} {', '.join(inputs)}"
        yield f"%c{i} = load i8, ptr %at{i}"
        yield f"%at.next{i} = getelementptr i8, ptr %at{i}, i64 1"
        yield f"%hash.next{i} = xor i64 %hash{i}, {i}"
        cases = " ".join(f"i8 {40 + 9 * k + i % 9}, label %s{target}" for k, target in enumerate(targets[i]))
        yield f"switch i8 %c{i}, label %end [{cases}]"
    yield "end: %v1 = phi i64 " + ", ".join(f"[%hash.next{i}, %s{i}]" for i in range(n))
    yield "ret i64 %v1"
    yield "}"


def string(n: int) -> Lines:
    yield f'@a = constant [{n} x i8] c"{"0123456789" * (n // 10)}{"0" * (n % 10)}"'


def zeros(n: int) -> Lines:
    """They take room in the file, since the variable is not all zeros."""
    yield f"@a = global {{i32, [{n} x i8], ptr}} {{i32 1, [{n} x i8] zeroinitializer, ptr @a}}"


def unit(*fields: str) -> Lines:
    """The debug information that all shapes share. !3 is the function @f, and !4 a type."""
    yield "!llvm.dbg.cu = !{!0}\n !llvm.module.flags = !{!2}"
    yield f"!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug{''.join(fields)})"
    yield '!1 = !DIFile(filename: "f.c", directory: "")\n !2 = !{i32 2, !"Debug Info Version", i32 3}'
    yield '!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition)'
    yield '!4 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)'


def debug_metadata(n: int) -> Lines:
    yield START.replace("{", "!dbg !3 {")
    for i in range(n):
        yield f"%v{i + 1} = load volatile i64, ptr %p, !dbg !{2 * i + 10}"
        yield f"#dbg_value(i64 %v{i + 1}, !{2 * i + 11}, !DIExpression(), !{2 * i + 10})"
    yield "ret i64 0 }"
    yield from unit()
    for i in range(n):
        yield f"!{2 * i + 10} = !DILocation(line: {i + 1}, scope: !3)"
        yield f'!{2 * i + 11} = !DILocalVariable(name: "v{i}", scope: !3, type: !4)'


def with_debug(shape: Callable[[int], Lines]) -> Callable[[int], Lines]:
    """For a shape that yields one instruction at a time. Each gets a line, and a variable follows the sums."""

    def lines(n: int) -> Lines:
        count = 0
        for line in shape(n):
            if line == START:
                yield START.replace("{", "!dbg !3 {")
            elif line.startswith("@"):
                yield f"{line}, !dbg !6"
            elif line.startswith(("declare", "}")):
                yield line
            else:
                yield f"{line}, !dbg !{count + 10}"
                if " = xor " in line or " = mul " in line:
                    yield f"#dbg_value(i64 {line.split()[0]}, !5, !DIExpression(), !{count + 10})"
                count += 1
        yield from unit(", globals: !{!6}")
        yield '!5 = !DILocalVariable(name: "v", scope: !3, type: !4)'
        yield "!6 = !DIGlobalVariableExpression(var: !7, expr: !DIExpression())"
        yield '!7 = distinct !DIGlobalVariable(name: "a", scope: !0, type: !4, isDefinition: true)'
        yield from (f"!{i + 10} = !DILocation(line: {i + 1}, scope: !3)" for i in range(count))

    lines.__name__ = f"{shape.__name__}_g"
    return lines


# The smaller size of each shape. Past some 10,000 handlers, coalescing grows faster until its budget is spent.
# The search for variables has such a budget too, which debug_metadata reaches only at some thousands.
SHAPES: dict[Callable[[int], Lines], int] = {
    **dict.fromkeys((functions, one_block, blocks, live_values, switch_cases, phi_inputs, loop_depth), 10000),
    **dict.fromkeys((conditions, cleanups, scopes, debug_metadata), 10000),
    **dict.fromkeys((call_chain, call_doubling, call_fan, recursion_ring, recursion_chain), 2000),
    loops_in_a_row: 500,
    neighbours: 5000,
    **dict.fromkeys((switch_calls, with_debug(switch_calls)), 2000),
    **dict.fromkeys((lexer, with_debug(lexer)), 3000),
    **dict.fromkeys((string, with_debug(string), zeros, with_debug(zeros)), 10_000_000),
    handlers: 1000,
    constant_array: 100000,
    vector_width: 800,
}


def measure(command: list[str], rounds: int) -> tuple[float, int]:
    """The least of the runs' seconds on the CPU, and the KiB of memory. time(1) does not count our own."""
    seconds = []
    for _ in range(rounds):
        with subprocess.Popen(["time", "-f%M", *command], stderr=subprocess.PIPE, text=True) as process:
            report = process.stderr.read() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(report)
        seconds.append(usage.ru_utime + usage.ru_stime)
    return min(seconds), int(report.split()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lathe", nargs="+", help="the program and its flags, after '--'")
    parser.add_argument("--only", nargs="+", choices=[shape.__name__ for shape in SHAPES])
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=list(TIERS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for shape, size in SHAPES.items():
            if options.only and shape.__name__ not in options.only:
                continue
            size = round(size * options.scale)
            paths = [Path(folder, f"{n}.ll") for n in (size, 10 * size)]
            for path in paths:
                path.write_text("\n".join(shape(int(path.stem))))
            for tier in options.tiers:
                command = [*options.lathe, *TIERS[tier], "-j1", "-filetype=obj"]
                small, large = (measure([*command, str(path)], options.rounds) for path in paths)
                time, memory = large[0] / small[0], large[1] / small[1]
                worst = max(worst, time, memory)
                print(f"{shape.__name__:15} {tier:11}  time {time:5.1f}x to {large[0]:6.2f} s", end="")
                print(f"  memory {memory:5.1f}x to {large[1] >> 10:4} MiB", flush=True)
    return worst > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
