#!/usr/bin/env python3
"""emulate.py PROGRAM [FILE]: runs a static x86-64 program under Bochs, which has AVX-512 where qemu does not.

Whatever the program opens is FILE. It exits as the program does, or with 132 where that faults.
"""

import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# As in boot.s. Programs start at 2 MB.
KERNEL, LAUNCH, TABLES, STACK = 0x100000, 0x101000, 0x102000, 0x1FF000
SETTINGS = f"""
display_library: term
memory: guest=128, host=128
cpu: model=tigerlake, reset_on_triple_fault=0, ips=1000000000
romimage: file=boot
optramimage1: file=image, address={KERNEL:#x}
port_e9_hack: enabled=1
speaker: enabled=0
sound: driver=dummy
log: log
panic: action=fatal
"""


def build(folder: Path, source: str, *link: str) -> bytes:
    subprocess.run(
        ["clang-22", "-O1", "-nostdlib", "-static", "-fno-pic", "-mgeneral-regs-only", "-w", "-fuse-ld=lld"]
        + ["-fno-asynchronous-unwind-tables"]
        + ["-Wl,--oformat=binary,-N,--build-id=none,-e,0", *link, HERE / source, "-o", folder / "built"],
        check=True,
    )
    return (folder / "built").read_bytes()


def lay_out(folder: Path, program: bytes, file: bytes) -> None:
    (folder / "boot").write_bytes(build(folder, "boot.s"))
    (folder / "script").write_text(
        f"launch = {LAUNCH}; SECTIONS {{ .text {KERNEL} : {{ *(.text.start) *(.text* .rodata* .bss*) }} }}"
    )
    image = bytearray(build(folder, "kernel.c", "-T", str(folder / "script")))

    def place(address: int, contents: bytes) -> None:
        image.extend(bytes(max(0, address - KERNEL - len(image))))
        image[address - KERNEL : address - KERNEL + len(contents)] = contents

    entry, headers = struct.unpack_from("<QQ", program, 24)
    (count,) = struct.unpack_from("<H", program, 56)
    loaded_at = 0
    for index in range(count):
        kind, _, offset, address, _, size, room = struct.unpack_from("<IIQQQQQ", program, headers + 56 * index)
        if kind == 1:
            place(address, program[offset : offset + size].ljust(room, b"\0"))
            loaded_at = loaded_at or address
    end = KERNEL + len(image)
    place(end, file)
    place(LAUNCH, struct.pack("<4Q", entry, STACK, end, end + len(file)))
    # One page of a gigabyte, at its own address.
    place(TABLES, struct.pack("<Q4088xQ", TABLES + 0x1003, 0x83))
    # Two empty arguments and no environment. Then the program's headers, their number, the page size and random bytes.
    empty = STACK + 3 * 8
    words = [2, empty, empty, 0, 0, 3, loaded_at + headers, 5, count, 6, 4096, 25, STACK, 0, 0]
    place(STACK, struct.pack(f"<{len(words)}Q", *words))
    (folder / "image").write_bytes(image)


def main(program: str, file: str = "/dev/null") -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lay_out(folder, Path(program).read_bytes(), Path(file).read_bytes())
        (folder / "settings").write_text(SETTINGS)
        printed = subprocess.run(
            ["bochs-bin", "-q", "-f", "settings"],
            cwd=folder,
            env=os.environ | {"TERM": "dumb"},
            input=b"continue\nquit\n",
            capture_output=True,
        ).stdout
    output, has_ended, _ = printed.partition(b"<bochs:1> continue\n")[2].rpartition(b"EXIT")
    sys.stdout.buffer.write(output[:-1])
    return output[-1] if has_ended else 132


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
