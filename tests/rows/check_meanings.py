#!/usr/bin/env python3
"""check_meanings.py BUILD TARGET: runs samples of each row under qemu, beside llc's code for the row's meaning.

Both start from the same random registers, flags and memory, and must leave the same. A row whose meaning is only
"intrinsic" has nothing to compare with; pseudo-instructions and branches have no samples; and qemu 7.2 lacks the
vector instructions of Armv9. Any other row must run.
A row that gives an intrinsic its name also runs beside lathe's code for that intrinsic.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from hexagon_meanings import HexagonTranslator, as_intrinsic, reaches_memory
from meanings import Sample, Translator, is_defined, translate
from riscv_meanings import RiscvTranslator

HERE = Path(__file__).resolve().parent
CODE_BYTES = 16
BEYOND_QEMU = re.compile(r"@neon\.(fp8|fmmla|famax|famin)")
ROWS_BEYOND_QEMU = ("CZERO.",)  # RISC-V's Zicond came with qemu 8.1


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout


class Machine:
    """How a target's samples are built and run."""

    def __init__(self, target: str, folder: Path) -> None:
        self.folder = folder
        self.translator: type[Translator]
        if target == "aarch64":
            self.prefix, self.translator, self.stack_pointer = "a64", Translator, 31
            self.nop = bytes.fromhex("1f2003d5")
            self.flags = ["-mtriple=aarch64-linux-gnu", "-mattr=+v8.6a,+aes,+sha3,+sm4,+fp16fml"]
            self.link = ["--target=aarch64-linux-gnu", "-lm"]
            self.runner = ["qemu-aarch64", "-cpu", "max"]
        elif target == "riscv64":
            self.prefix, self.translator, self.stack_pointer = "rv", RiscvTranslator, 28
            self.nop = bytes.fromhex("13000000")
            self.flags = ["-mtriple=riscv64-linux-gnu", "-mattr=+m,+a,+d,+c,+zbb"]
            self.link = ["--target=riscv64-linux-gnu", "-lm"]
            self.runner = ["qemu-riscv64"]
        else:
            self.prefix, self.translator, self.stack_pointer = "hex", HexagonTranslator, 29
            self.nop = bytes.fromhex("00c0007f")
            self.flags = ["-mtriple=hexagon-unknown-linux-musl", "-mcpu=hexagonv67"]
            self.link = [f"--config={folder}/clang.cfg", "-Wl,--section-start=.state=0x20000"]
            self.runner = ["qemu-hexagon", "-cpu", "v67"]
            output_of(HERE.parent / "freestanding/build", folder)

    def failures(self, samples: list[Sample], *compiler: str | Path) -> dict[str, str]:
        entries = []
        for index, sample in enumerate(samples):
            code = "".join(f"\\{byte:02x}" for byte in (sample.code + 4 * self.nop)[:CODE_BYTES])
            avoids_nan = int("fma" in sample.meaning or sample.name.startswith("F2.sfm"))
            entries.append(f'%sample {{ptr @prepare{index}, ptr @mean{index}, [16 x i8] c"{code}", i32 {avoids_nan}}}')
        rows = self.folder / "rows"
        rows.with_suffix(".ll").write_text(
            "%sample = type {ptr, ptr, [16 x i8], i32}\n"
            + f"@samples = constant [{len(samples) + 1} x %sample] [{', '.join(entries)}, %sample zeroinitializer]\n"
            + "".join(translate(sample, index, self.translator) for index, sample in enumerate(samples))
        )
        # llvm-as checks each intrinsic's types, and declares it.
        output_of("llvm-as-22", f"{rows}.ll")
        output_of(*compiler, *self.flags, "-relocation-model=pic", "-filetype=obj", f"{rows}.bc", "-o", f"{rows}.o")
        output_of("clang-22", "-O2", "-static", "-fuse-ld=lld", HERE / "machine.c", f"{rows}.o", *self.link, "-o", rows)
        found = {}
        for line in output_of(*self.runner, rows).splitlines():
            number, _, why = line.partition(" ")
            found[samples[int(number)].name] = f"{samples[int(number)].values}: {why}"
        return found


def main(folder: Path, build: Path, target: str) -> bool:
    machine = Machine(target, folder)
    table = (build / f"generated/{machine.prefix}_meanings.txt").read_text().splitlines()[1:]
    rows = {name: rest for name, *rest in (line.split("\t") for line in table)}
    samples, intrinsics, wanted = [], [], set()
    for line in output_of(build / "bin/list-rows", target).splitlines():
        name, code, _, values, flags = line.split("\t")
        operands, meaning, is_intrinsic = rows[name]
        sample = Sample(name, bytes.fromhex(code), operands.split(), values.split(), meaning, int(flags))
        is_beyond_qemu = BEYOND_QEMU.search(meaning) or name.startswith(ROWS_BEYOND_QEMU)
        if meaning not in ("intrinsic", "(goto a)") and not is_beyond_qemu:
            wanted.add(name)
        is_based_on_stack = f" {machine.stack_pointer}:" in f" {values}"
        if name in wanted and not is_based_on_stack and is_defined(sample) and reaches_memory(sample):
            samples.append(sample)
        if is_intrinsic:
            intrinsics.append(as_intrinsic(sample))
    failures = machine.failures(samples, "llc-22", "-O0", "-global-isel=0")
    failures |= dict.fromkeys(wanted - {sample.name for sample in samples}, "has no sample that can run")
    if intrinsics:
        failures |= {f"@{name}": why for name, why in machine.failures(intrinsics, build / "bin/lathe").items()}
    for name, why in failures.items():
        print(f"FAIL {name} {why}")
    count = len(wanted) + len({sample.name for sample in intrinsics})
    print(f"{count - len(failures)} passed, {len(failures)} failed")
    return bool(samples) and not failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), Path(sys.argv[1]), sys.argv[2]) else 1)
