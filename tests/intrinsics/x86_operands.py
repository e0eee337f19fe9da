#!/usr/bin/env python3
"""x86_operands.py LATHE: holds the intrinsics that neither this CPU nor Bochs can run to llc's code for the same call.

Each call is a function with its arguments in registers. Both compilers' code is disassembled and followed, so that each
register holds a *term*: the instructions that made it, applied to the arguments. Then:

- lathe must have each of llc's instructions, on the same terms and with the same numbers and rounding;
- the results must be made of the same arguments;
- where both come straight from that instruction, or through one mask, they must be equal.

Lathe masks a first lane, or the lanes of a narrowed vector, in more steps. Those are the steps that the differential
tester runs for floats and doubles.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "differential"))
from x86_intrinsics import KINDS, signatures  # noqa: E402

Term = str | tuple["Term", ...]

# What is refused, belongs to another mode or system, or is held to llc by the differential tester.
LEFT_OUT = re.compile(
    r"^x86\.(3dnow|xop|tbm|avx10|seh|mmx\.(?!emms)|[ls]?lwp|tcvtrow|tilemovrow|flags|vsm4\w+512)|x86_amx|internal"
)
# Lathe reaches these in other steps than llc, and tests run them.
OTHER_STEPS = re.compile(r"x86\.(sse4a\.\w+i|xbegin|rdtscp|int|rdrand|rdseed|vcvtps2ph)\b")
SYSTEM = """fxsr xsaves xsavec xsaveopt shstk fsgsbase rdpid rdpru pku rtm serialize cldemote clzero movdiri movdir64b
    enqcmd waitpkg mwaitx uintr ptwrite tsxldtrk wbnoinvd invpcid raoint cmpccxadd usermsr movrs widekl clwb clflushopt
    amx-int8 amx-bf16 amx-fp16 amx-complex amx-fp8 amx-tf32 amx-movrs mmx sse4a"""
VEX = "avxvnni avxvnniint8 avxvnniint16 avxifma avxneconvert sha512 sm3 sm4"
EVEX = "avx512fp16 avx512bf16 avx512vp2intersect avx512vl avx512dq avx512vbmi2 avx512bitalg"
# What has a form without EVEX too, and the features that give it that.
TWO_FORMS = [
    (r"vgf2p8\w+\.128", "gfni"),
    (r"vgf2p8\w+\.(128|256)", "gfni avx"),
    (r"avx512\.vp(dp|madd52).*(128|256)", "avxvnni avxifma"),
    (r"vcvtneps2bf16", EVEX),
]

MOVE = re.compile(r"mov[bwlq]|movz[bw]l|kmov.|v?mov([dqw]|sh|[au]p[sd]|dq[au]\d*)")
FRAME = re.compile(r"push|pop|ret|vzeroupper|nop|int3")
# What llc may put around the instruction that is asked for, and lathe need not.
GLUE = re.compile(r"(k?(and|or|shl|neg|sbb|shift[lr])[bwlqd]|vpmovm2.|vp?(and|s[lr]l).*|movsb.)")
READS_RESULT = re.compile(r"madd|^v?p?dp|^vsha512|^vsm3|^gf2p8|^extrq|^insertq|kl$|xadd|^rdssp|^(or|sh[lr]|and)[bwlq]")
ONLY_READS = re.compile(r"test[bwlq]|tpause|umwait|enqcmd|^t(dp|cmm|mmul|ile)")
ALIKE = [(r"v(compress|expand)ps", r"vp\1d"), (r"v(compress|expand)pd", r"vp\1q")]
EIGHT_BLOCKS = " ".join(f"xmm{n}" for n in range(8))
# The registers that an instruction reads and writes without naming them.
UNNAMED = [
    (r"x(save|rstor).*|tpause|umwait", "eax edx", ""),
    (r"xsetbv|monitorx|wrpkru", "eax ecx edx", ""),
    (r"mwaitx", "eax ecx ebx", ""),
    (r"rdpru|rdpmc|xgetbv|rdpkru", "ecx", "eax edx"),
    (r"rdtsc", "", "eax edx"),
    (r"clzero", "eax", ""),
    (r"loadiwkey", "xmm0 eax", ""),
    (r"encodekey128", "xmm0", EIGHT_BLOCKS),
    (r"encodekey256", "xmm0 xmm1", EIGHT_BLOCKS),
    (r"aes...wide.*", EIGHT_BLOCKS, EIGHT_BLOCKS),
]


def place_of(operand: str) -> str:
    """One name for all widths of a register."""
    name = re.sub(r"^[xyz]mm", "v", operand.lstrip("%"))
    name = re.sub(r"^[er]?([abcd])[xl]$", r"\1x", name)
    return re.sub(r"^[er]?([sd]i|[sb]p)l?$|^(r\d+)[dwb]$", lambda found: found[1] or found[2], name)


class Trace:
    """Follows one function."""

    def __init__(self, lines: list[str], is_void: bool) -> None:
        self.is_void = is_void
        self.places: dict[str, Term] = {}
        self.instructions: list[tuple[Term, ...]] = []
        self.stored: dict[Term, Term] = {}
        for line in lines:
            self.step(line)

    def read(self, operand: str) -> Term:
        if "(" in operand:
            return ("at", operand.partition("(")[0], *map(self.read, re.findall(r"%\w+", operand)))
        if operand[0] != "%":
            return operand
        return self.places.get(place_of(operand), "%" + place_of(operand))

    def write(self, operand: str, term: Term) -> None:
        if "(" in operand:
            self.stored[self.read(operand)] = term
        else:
            self.places[place_of(operand)] = term

    def step(self, line: str) -> None:
        mask = re.search(r" \{(%k\d)\}( \{z\})?", line)
        line = re.sub(r" \{(%k\d|z)\}| *#.*", "", line).replace("{vex}\t", "{vex}")
        for of_floats, of_integers in ALIKE:
            line = re.sub(of_floats, of_integers, line)
        mnemonic, _, rest = line.strip().partition("\t")
        operands = re.findall(r"(?:\(.*?\)|[^, ])+", rest)
        if FRAME.match(mnemonic) or operands[-1:] == ["%rsp"] or operands[:1] == ["%rsp"]:
            return
        term: Term
        if MOVE.fullmatch(mnemonic):
            term = self.read(operands[0])
            term = self.stored.get(term, term)
        elif "xor" in mnemonic and len(set(operands[:2])) == 1:
            term = "$0x0"
        elif mnemonic.startswith("set") and operands:
            term = (mnemonic, self.instructions[-1])
        elif mnemonic.startswith("cmov"):
            term = (mnemonic, self.instructions[-1], *map(self.read, operands))
        else:
            term = self.compute(mnemonic, operands)
        if mask:
            is_zeroed = mask[2] or operands[-1].startswith("%k")
            term = ("choose", self.read(mask[1]), term, "$0x0" if is_zeroed else self.read(operands[-1]))
        if operands and not ONLY_READS.match(mnemonic):
            self.write(operands[-1], term)

    def compute(self, mnemonic: str, operands: list[str]) -> tuple[Term, ...]:
        is_memory = operands and "(" in operands[-1]
        reads_last = self.is_void or is_memory or READS_RESULT.search(mnemonic) or ONLY_READS.match(mnemonic)
        sources = [self.read(each) for each in (operands if reads_last else operands[:-1])]
        if "madd213" in mnemonic:  # the last two are factors
            sources[-2:] = sorted(sources[-2:], key=str)
        written = ""
        for pattern, read, also_written in UNNAMED:
            if re.fullmatch(pattern, mnemonic):
                sources += [self.read("%" + name) for name in read.split()]
                written = also_written
        sizes = "".join(re.findall(r"%([xyz])mm", " ".join(operands)))
        term = (mnemonic, sizes, *sources)
        self.instructions.append(term)
        for name in written.split():
            self.write(name, (name, term))
        if mnemonic.startswith("vp2intersect"):
            self.write(f"k{int(operands[-1][-1]) + 1}", ("second", term))
        return term


def arguments_in(term: Term) -> set[str]:
    if isinstance(term, str):
        return {term} if re.fullmatch(r"%(v[0-7]|di|si|dx|cx|r8|r9)", term) else set()
    return set().union(*map(arguments_in, term))


@dataclass
class Call:
    name: str
    result: str
    parameters: list[str]
    features: str

    def immediate(self, position: int, chance: random.Random) -> int:
        if re.match(r"x86\.t(dp|cmm|mmul|ile)", self.name):
            return position + 1
        if "itofp" in self.name and not re.search("v32i16|v16i32|v8i64", self.name):
            return 4
        is_last = position == len(self.parameters) - 1
        if is_last and "avx512" in self.name and not re.search("fpclass|cmp.ph.(128|256)", self.name):
            is_quiet = re.search(r"cvtt|cmp|comi|get|m(in|ax)|reduce|rndscale|[ps]h2[ps][sd]", self.name)
            return chance.choice([4, 8 if is_quiet else 8 + chance.randrange(4)])
        return chance.randrange(16)

    def text(self, number: int) -> str:
        """The function. A mask comes and goes as an integer, and a struct is stored field by field."""
        chance = random.Random(f"{self.name} {number}")
        parameters, arguments, lines = [], [], []
        for position, each in enumerate(self.parameters):
            lanes = re.match(r"<(\d+) x i1>", each)
            if "immarg" in each:
                arguments.append(f"{each.split()[0]} {self.immediate(position, chance)}")
                continue
            arguments.append(f"{each} %a{position}")
            parameters.append(f"i{lanes[1]} %m{position}" if lanes else arguments[-1])
            if lanes:
                lines.append(f"%a{position} = bitcast {parameters[-1]} to {each}")
        call = f"call {self.result} @llvm.{self.name}({', '.join(arguments)})"
        lines.append(call if self.result == "void" else f"%r = {call}")
        for index, kind in enumerate([] if self.result == "void" else self.result.strip("{ }").split(", ")):
            value = "%r"
            if self.result.startswith("{"):
                value = f"%r{index}"
                lines.append(f"{value} = extractvalue {self.result} %r, {index}")
            lines.append(f"%p{index} = getelementptr i8, ptr %out, i64 {64 * index}")
            lines.append(f"store {kind} {value}, ptr %p{index}, align 1")
        features = ",".join("+" + each for each in self.features.split())
        head = f'define void @f{number}({", ".join([*parameters, "ptr %out"])}) "target-features"="{features}"'
        return "\n".join([head + " nounwind {", *lines, "ret void", "}", ""])

    def declaration(self) -> str:
        return f"declare {self.result} @llvm.{self.name}({', '.join(self.parameters)})\n"


def older_names() -> Iterator[tuple[str, str, list[str]]]:
    """The intrinsics that Rust's std::arch declares by a name that LLVM's list lacks, with their types."""
    lanes_of = [("b", "i8", 8), ("w", "i16", 16), ("d", "i32", 32), ("q", "i64", 64), ("ps", "float", 32)]
    for size in (128, 256, 512):
        for stem, lane, bits in [*lanes_of, ("pd", "double", 64)]:
            vector, mask = f"<{size // bits} x {lane}>", f"i{max(size // bits, 8)}"
            for name in ("compress", "expand"):
                yield f"mask.{name}.{stem}.{size}", vector, [vector, vector, mask]
            yield f"mask.compress.store.{stem}.{size}", "void", ["ptr", vector, mask]
            yield f"mask.expand.load.{stem}.{size}", vector, ["ptr", vector, mask]
            if stem[0] == "p":
                yield f"mask.fpclass.{stem}.{size}", mask, [vector, "i32 immarg", mask]
            if stem == "b":
                yield f"mask.vpshufbitqmb.{size}", mask, [vector, vector, mask]
            for to, to_bits in (("half", 16), ("float", 32), ("double", 64)):
                lanes = size // bits
                if lane[0] == "i" and to_bits <= bits and lanes * to_bits >= 128:
                    for sign in "su":
                        name = f"{sign}itofp.round.v{lanes}f{to_bits}.v{lanes}{lane}"
                        yield name, f"<{lanes} x {to}>", [vector, "i32 immarg"]


def list_calls() -> Iterator[Call]:
    for name, (result, parameters) in signatures().items():
        if LEFT_OUT.search(name) or LEFT_OUT.search(f"{result} {parameters}") or OTHER_STEPS.match(name):
            continue
        yield from (Call(name, result, parameters, features) for pattern, features in TWO_FORMS
                    if re.match(rf"x86\.{pattern}", name))
        is_run = any(re.match(rf"x86\.({families})(\.|$)", name) for families, _ in KINDS.values())
        if not is_run or re.search("avx2.vpdp|vp2intersect", name):
            yield Call(name, result, parameters, EVEX if "avx512" in name else f"{SYSTEM} {VEX}")
    for name, result, parameters in older_names():
        yield Call(f"x86.avx512.{name}", result, parameters, EVEX)


def compile_and_list(command: list[str], module: Path) -> list[list[str]]:
    code = module.with_suffix(".o")
    subprocess.run([*command, "-mtriple=x86_64-linux-gnu", "-filetype=obj", module, "-o", code], check=True)
    listing = subprocess.run(["llvm-objdump-22", "-d", "--no-show-raw-insn", "--no-leading-addr", code],
                             text=True, stdout=subprocess.PIPE, check=True).stdout
    return [[line for line in part.splitlines() if line.strip()] for part in re.split(r"<f\d+>:", listing)[1:]]


def is_one_step(term: Term, instructions: list[tuple[Term, ...]]) -> bool:
    """Whether it is what one of these gives: its result, one of its unnamed results, a flag, or a choice by a mask."""
    if term[0] == "choose":
        return term[2] in instructions and isinstance(term[1], str)
    return term in instructions or (len(term) == 2 and term[1] in instructions)


def difference(ours: Trace, theirs: Trace) -> str:
    wanted = [each for each in theirs.instructions if not GLUE.fullmatch(str(each[0]))]
    if not wanted:
        return "llc's code has no instruction to compare with"
    for each in wanted:
        if each not in ours.instructions:
            return f"llc has {each}, and lathe {ours.instructions}"
    for place, term in theirs.stored.items():
        own = ours.stored.get(place, "nothing")
        must_be_equal = is_one_step(term, wanted) and is_one_step(own, wanted)
        if arguments_in(own) != arguments_in(term) or (must_be_equal and own != term):
            return f"llc gives {term}, and lathe {own}"
    return ""


def main(folder: Path, lathe: str) -> bool:
    calls = [call for call in list_calls() for _ in range(3 if "i32 immarg" in call.parameters else 1)]
    module = folder / "calls.ll"
    declarations = sorted(set(map(Call.declaration, calls)))
    module.write_text("".join([*declarations, *(call.text(number) for number, call in enumerate(calls))]))
    ours = compile_and_list([lathe, "-O2", "-verify-machineinstrs"], module)
    theirs = compile_and_list(["llc-22", "-O2"], module)
    failures = {}
    for call, own, wanted in zip(calls, ours, theirs, strict=True):
        is_void = call.result == "void"
        why = difference(Trace(own, is_void), Trace(wanted, is_void))
        if why:
            failures[call.name] = why
    for name, why in failures.items():
        print(f"FAIL {name}: {why}")
    print(f"{len({call.name for call in calls}) - len(failures)} passed, {len(failures)} failed")
    return bool(calls) and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1]) else 1)
