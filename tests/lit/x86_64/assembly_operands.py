"""Compares lathe with llvm-mc on generated operands: assembly_operands.py FOLDER COUNT [SEED].

What llvm-mc takes must give the same code through lathe's assembler, through GNU as, and as text through llvm-mc again.
What it refuses, lathe must refuse.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

SIGNS = ["+", "-", "*", "/", "%", "<<", ">>", "|", "&", "^"]
WORDS = {"%": "mod", "<<": "shl", ">>": "SHR", "|": "or", "&": "AND", "^": "xor"}
CONSTANTS = ".set ONE, 1\n.set LOW, -77\n"
MOST_REFUSALS = 25  # each takes a run of its own


def expression(rng: random.Random, depth: int, is_intel: bool, names: list[str]) -> str:
    """A shift's count and a divisor are small and positive, so that every expression has a value."""
    text = ""
    sign = ""
    for position in range(rng.randrange(1, 5)):
        if position:
            sign = rng.choice(["|", "&", "^"] if sign in ("<<", ">>") else SIGNS)
            text += f" {WORDS.get(sign, sign) if is_intel and rng.random() < 0.2 else sign} "
        if sign in ("<<", ">>", "/", "%"):
            text += str(rng.randrange(1, 9))
            continue
        text += rng.choice(["", "", "", "", "-", "~"])
        if depth and rng.random() < 0.25:
            text += f"({expression(rng, depth - 1, is_intel, names)})"
        else:
            text += rng.choice([str(rng.randrange(20)), hex(rng.randrange(99)), "017", "0b11", "';'", *names])
    return text


def intel_address(rng: random.Random) -> str:
    scale = rng.choice([1, 2, 4, 8, 1, 2, 4, 8, 0, 3, 16])
    index = rng.choice(["rcx", "R9", "rbp", "rsp"])
    terms = [rng.choice(["rbx", "rsp", "R13"]), rng.choice([index, f"{index}*{scale}", f"{scale} * {index}"])]
    terms += [f"({expression(rng, 0, True, [])})", rng.choice(["outside", "3*4", "8 - 2"])]
    terms = rng.sample(terms, rng.randrange(1, 5))
    inside = terms[0] + "".join(rng.choice([" + ", "+", "+", "]["]) + term for term in terms[1:])
    return rng.choice(["", "qword ptr ", "QWORD PTR fs:", "8"]) + f"[{inside}]"


def statement(rng: random.Random, is_intel: bool, names: list[str]) -> str:
    roll = rng.random()
    if roll < 0.15:
        return f".quad {expression(rng, 2, False, names)}"
    if is_intel:
        return f"mov rax, {expression(rng, 2, True, names) if roll < 0.6 else intel_address(rng)}"
    if roll < 0.8:
        return f"movq ${expression(rng, 2, False, names)}, %rax"
    return f"movq {rng.randrange(9)}({rng.choice(['%rbx', ''])},%{rng.choice(['rcx', 'rsp'])},{rng.randrange(5)}), %rax"


def needs_gnu_as(line: str, is_intel: bool) -> bool:
    """Lathe's own assembler takes no absolute address, and only Intel's operands get the rarer operators."""
    return "outside" in line if is_intel and line[0] != "." else bool(re.search(r"[/']| % ", line))


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def code_of(path: Path) -> list[str]:
    """The bytes and relocations of each statement, which has a section to itself."""
    dump = run("llvm-objdump", "-sr", path).stdout
    parts = re.split(r"(?=RELOCATION RECORDS|Contents of)", dump)
    return sorted(part.strip() for part in parts if ".case" in part[:40])


def with_llvm(source: Path) -> subprocess.CompletedProcess[str]:
    return run("llvm-mc", "-triple=x86_64", "-filetype=obj", source, "-o", source.with_suffix(".mc"))


def with_lathe(text: str, output: Path, *options: str) -> subprocess.CompletedProcess[str]:
    module = output.with_suffix(".ll")
    module.write_text("".join(f'module asm "{line}"\n' for line in text.splitlines()))
    return run("lathe", "-mtriple=x86_64-linux-gnu", *options, module, "-o", output)


def compare(folder: Path, head: str, statements: list[str], routes: list[list[str]]) -> None:
    source, output = folder / "source.s", folder / "output.s"
    source.write_text(head + "\n".join(statements) + "\n")
    errors = re.findall(r"source\.s:(\d+):\d+: error", with_llvm(source).stderr)
    refused = {statements[int(line) - 1 - head.count("\n")] for line in errors}
    for line in sorted(refused)[:MOST_REFUSALS]:
        assert with_lathe(head + line, output, "-filetype=obj").returncode == 1, f"not refused: {line}"
    taken = [line for line in statements if line not in refused]
    text = head + "".join(f".section .case{number}\n{line}\n" for number, line in enumerate(taken))
    source.write_text(text)
    with_llvm(source).check_returncode()
    expected = code_of(source.with_suffix(".mc"))
    assert len(expected) >= len(taken) > len(statements) / 2
    for options in routes:
        result = with_lathe(text, output, *options)
        assert not result.returncode, result.stderr
        is_text = "-filetype=asm" in options
        if is_text:
            with_llvm(output).check_returncode()
        for wanted, got in zip(expected, code_of(output.with_suffix(".mc") if is_text else output), strict=True):
            assert wanted == got, f"{options}: {source}:\n{wanted}\n{got}"


def main() -> None:
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    folder.mkdir(exist_ok=True)
    rng = random.Random(sys.argv[3] if len(sys.argv) > 3 else "")
    others = [["-filetype=obj", "-no-integrated-as"], ["-filetype=asm"]]
    for head in (".intel_syntax\n", ""):
        plain = [statement(rng, bool(head), []) for _ in range(count)]
        own = [line for line in plain if not needs_gnu_as(line, bool(head))]
        compare(folder, head, own, [["-filetype=obj", "-system-assembler=none"]])
        compare(folder, head + CONSTANTS, [statement(rng, bool(head), ["ONE", "LOW"]) for _ in range(count)], others)


main()
