"""Generators for the llvm.x86.* intrinsics. LLVM's own library says which there are, and their types."""

import ctypes
import re
from functools import cache

from case import Case, Value
from operations import Generator
from values import Type

# For each kind of run: its families, and what to leave out: MMX, the machine's state, and the other kind.
KINDS = {
    "x86-intrinsics": (
        r"sse|sse2|sse3|ssse3|sse41|sse42|avx|avx2|aesni|pclmulqdq|sha1\w+|sha256\w+|bmi|fma|vcvtps2ph"
        r"|addcarry|subborrow",
        r"<1 x i64>|512|mxcsr|monitor|mwait|clflush|vzero|vpdp|maskmov",
    ),
    "avx512-intrinsics": (
        r"avx512|vgf2p8\w+|aesni\.\w+\.512|pclmulqdq\.512",
        r"vp2intersect",
    ),
}
CURRENT_ROUNDING, NO_EXCEPTIONS = 4, 8


@cache
def signatures() -> dict[str, tuple[str, list[str]]]:
    llvm = ctypes.CDLL("libLLVM-22.so")
    llvm.LLVMModuleCreateWithName.restype = (
        llvm.LLVMGetIntrinsicDeclaration.restype
    ) = ctypes.c_void_p
    llvm.LLVMPrintValueToString.restype = ctypes.c_char_p
    module, found = ctypes.c_void_p(llvm.LLVMModuleCreateWithName(b"")), {}
    first, last = (
        llvm.LLVMLookupIntrinsicID(name, len(name))
        for name in (b"llvm.x86.addcarry.32", b"llvm.x86.xtest")
    )
    for number in range(first, last):
        if llvm.LLVMIntrinsicIsOverloaded(number):
            continue
        declared = llvm.LLVMPrintValueToString(
            ctypes.c_void_p(llvm.LLVMGetIntrinsicDeclaration(module, number, None, 0))
        )
        parts = re.search(
            r"declare (.*) @llvm\.(x86\.[\w.]+)\((.*)\)", declared.decode()
        )
        if parts:
            found[parts[2]] = parts[1], parts[3].split(", ") if parts[3] else []
    return found


def parse_type(text: str) -> Type:
    lanes, element = re.findall(r"(?:<(\d+) x )?(\w+)", text)[0]
    return Type(element, int(lanes or 0))


def immediate(c: Case, name: str, is_last: bool) -> int:
    if "gather" in name or "scatter" in name:
        return c.random.choice([1, 2, 4, 8])
    if "avx512" in name and is_last and not re.search(r"pternlog|dbpsadbw|fpclass|ps2ph", name):
        rounds = re.search(r"add|sub|mul|div|\.sqrt|scalef|cvt(?!t|ps2pd|ph|ss2sd)", name)
        return c.random.choice([CURRENT_ROUNDING, NO_EXCEPTIONS + (c.random.randrange(4) if rounds else 0)])
    if re.search(r"\.cmp\.|vcomi", name):
        return c.random.randrange(32)
    return c.random.randrange(16 if re.search("round|getmant|range", name) else 4 if "sha1" in name else 128)


def argument(c: Case, name: str, parameter: str, position: int) -> Value:
    of = parse_type(parameter)
    if "immarg" in parameter:
        return Value(of, str(immediate(c, name, position == len(signatures()[name][1]) - 1)))
    if of.element == "ptr":
        return (c.output_address if re.search(r"store|scatter|\.mem\.", name) else c.input_address)(
            Type("i64", 32)
        )
    if (re.search("gather|scatter", name) and position == 2) or (
        re.search(r"\.ps[lr]", name) and position and c.random.random() < 0.8
    ):
        return c.binary("and", c.load(of), of.splat(15))
    return c.operand(of)


def intrinsic(c: Case, name: str) -> None:
    result, parameters = signatures()[name]
    arguments = [
        argument(c, name, parameter, position)
        for position, parameter in enumerate(parameters)
    ]
    if result == "void":
        c.lines.append(f"call void @llvm.{name}({', '.join(map(str, arguments))})")
    elif result.startswith("{"):
        pair = c.call(result, name, [], *arguments)
        for index, field in enumerate(result.strip("{ }").split(", ")):
            c.result(c.emit(parse_type(field), f"extractvalue {pair}, {index}"))
    else:
        c.result(c.call(parse_type(result), name, [], *arguments))


def intrinsic_generators(kind: str) -> dict[str, Generator]:
    families, others = KINDS[kind]
    return {
        name: intrinsic
        for name, types in signatures().items()
        if re.match(rf"x86\.({families})(\.|$)", name) and not re.search(others, f"{name} {types}")
    }
