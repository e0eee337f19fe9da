#!/usr/bin/env python3
"""c_signatures.py TARGET [COUNT [SEED]]: functions with random C signatures agree with clang's, in both directions.

For each signature, clang's code calls `take`, which the library has built to store its arguments and return a given
value. It also calls `give`, which the library has built to load arguments and call clang's `other`.
The Python binding must be on the path.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import lathe

TESTS = Path(__file__).resolve().parent.parent
TRIPLES = {"hexagon": "hexagon-linux-musl", "windows": "x86_64-w64-mingw32"}
INTEGERS = {"_Bool": 1, "signed char": 8, "unsigned char": 8, "short": 16, "unsigned short": 16, "int": 32,
            "unsigned": 32, "long long": 64, "__int128": 128}
FLOATS = {"float": lathe.Float.FLOAT, "double": lathe.Float.DOUBLE}
USUAL = [*INTEGERS, "void *", "long double", "vector", *["float", "double"] * 4]


@dataclass
class Shape:
    """A scalar, or a struct whose fields each have a length, which is 0 but for an array."""

    name: str
    fields: list[tuple["Shape", int]] = field(default_factory=list)
    is_packed: bool = False

    def scalars(self, path: str) -> Iterator[tuple[str, str]]:
        if self.name == "vector":
            yield from ((f"{path}[{lane}]", "int") for lane in range(4))
        elif not self.name.startswith("struct"):
            yield path, self.name
        for number, (member, length) in enumerate(self.fields):
            for index in [f"[{i}]" for i in range(length)] or [""]:
                yield from member.scalars(f"{path}.f{number}{index}")


class Program:
    def __init__(self, target: str, seed: int, context: lathe.Context) -> None:
        self.target = target
        self.random = random.Random(seed)
        self.module = context.module("signatures")
        self.lines = ["typedef int vector __attribute__((vector_size(16)));"]
        self.checks: list[str] = []
        self.names = [name for name in USUAL if target != "hexagon" or name not in ("__int128", "vector")]

    def shape(self, struct_odds: float, names: list[str]) -> Shape:
        if self.random.random() >= struct_odds:
            return Shape(self.random.choice(names))
        # Few kinds of field make the structs that conventions treat apart.
        few = self.random.sample(self.names, self.random.choice([1, 2, 2, 5]))
        count = self.random.choice([0, 1, 1, 2, 2, 2, 2, 3, 4, 5])
        fields = [(self.shape(struct_odds / 5, few), self.random.choice([0] * 8 + [1, 2, 3])) for _ in range(count)]
        made = Shape(f"struct s{len(self.lines)}", fields, self.random.random() < 0.1)
        members = "".join(f"{member.name} f{i}{f'[{n}]' if n else ''}; " for i, (member, n) in enumerate(fields))
        self.lines.append(f"{made.name} {{ {members}}}{' __attribute__((packed))' * made.is_packed};")
        return made

    def type(self, shape: Shape) -> lathe.Type:
        module = self.module
        if shape.name in INTEGERS:
            return module.c_int_type(INTEGERS[shape.name], not shape.name.startswith("unsigned"))
        if shape.name == "long double":
            formats = {"x86_64": "X86_FP80", "windows": "X86_FP80", "hexagon": "DOUBLE"}
            return module.float_type(lathe.Float[formats.get(self.target, "FP128")])
        if shape.name in FLOATS:
            return module.float_type(FLOATS[shape.name])
        if shape.name in ("vector", "void *"):
            return module.int_type(32).vector(4) if shape.name == "vector" else module.pointer_type()
        fields = [self.type(member).array(length) if length else self.type(member) for member, length in shape.fields]
        return module.struct_type(fields, shape.is_packed)

    def value(self, name: str) -> str:
        if name == "_Bool":
            return str(self.random.randrange(2))
        if "double" in name or name == "float":
            return f"{self.random.randrange(-9999, 9999)}.25"
        bits = f"{self.random.getrandbits(64)}ULL"
        return f"(__int128){bits} << 60 ^ 5" if name == "__int128" else f"({name})(__UINTPTR_TYPE__){bits}"

    def add_c_side(self, n: int, shapes: list[Shape], named: int) -> None:
        """Number 0 is the result. Each has a variable that is `sent`, and one that it is `got` in."""
        fill, clear, compare = "", "", ""
        for i, shape in enumerate(shapes):
            self.lines.append(f"{shape.name} sent{n}_{i}; {shape.name} got{n}_{i};")
            for path, name in shape.scalars(f"{n}_{i}"):
                fill += f"sent{path} = {self.value(name)}; "
                clear += f"got{path} = 0; "
                compare += f" || !SAME(got{path}, sent{path})"
        dots = ", ..." * (named < len(shapes))
        parameters = ", ".join(f"{shapes[i].name} p{i}" for i in range(1, named)) + dots
        # Narrow integers are widened here, where a caller's extension is relied on.
        keep = "".join(
            f"got{n}_{i} = p{i}; "
            + (f"wrong |= (long long)p{i} != (long long)sent{n}_{i}; " if INTEGERS.get(shapes[i].name, 64) < 64 else "")
            for i in range(1, named)
        )
        if dots:
            keep += f"__builtin_va_list list; __builtin_va_start(list, p{named - 1}); "
            for i in range(named, len(shapes)):
                keep += f"got{n}_{i} = __builtin_va_arg(list, {shapes[i].name}); "
        self.lines += [
            f"{shapes[0].name} other{n}({parameters}) {{ {keep}return sent{n}_0; }}",
            f"{shapes[0].name} take{n}({parameters}); void give{n}(void);",
        ]
        self.checks.append(f"{fill}give{n}(); if (wrong{compare}) return {2 * n + 1};")
        if not dots:
            arguments = ", ".join(f"sent{n}_{i}" for i in range(1, named))
            self.checks.append(f"{clear}got{n}_0 = take{n}({arguments}); if (0{compare}) return {2 * n + 2};")

    def add_signature(self, n: int) -> None:
        shapes = [self.shape(0.65, self.names) for _ in range(self.random.choice([2, 3, 5, 9, 14]))]
        named = len(shapes)
        if self.random.random() < 0.25:
            shapes.append(Shape("int"))
            named += 1
            # On Hexagon, clang's va_arg aligns a small struct on the stack otherwise than its calls do.
            odds = 0 if self.target == "hexagon" else 0.7
            shapes += [self.shape(odds, ["int", "double", "long long"]) for _ in range(3)]
        self.add_c_side(n, shapes, named)

        module = self.module
        types = [self.type(shape) for shape in shapes]
        sent = [module.global_variable(f"sent{n}_{i}", each) for i, each in enumerate(types)]
        got = [module.global_variable(f"got{n}_{i}", each) for i, each in enumerate(types)]
        signature = types[0].c_function(types[1:named], named < len(shapes))
        take = module.function(f"take{n}", signature)
        block = take.block()
        for i in range(1, named):
            block.store(take.parameter(i - 1), got[i])
        block.ret(block.load(types[0], sent[0]))
        block = module.function(f"give{n}", module.void_type().c_function()).block()
        arguments = [block.load(types[i], sent[i]) for i in range(1, len(shapes))]
        block.store(block.call(module.function(f"other{n}", signature), arguments), got[0])
        block.ret()

    def source(self) -> str:
        """Comparing long doubles would call a runtime that not every target has here."""
        same = """__attribute__((noinline)) static int same(const void *a, const void *b, int size) {
            for (int i = 0; i < size; i++) if (((volatile char *)a)[i] != ((volatile char *)b)[i]) return 0;
            return 1;
        }
        #define SIZE(x) _Generic(x, long double: __LDBL_MANT_DIG__ == 64 ? 10 : sizeof(x), default: sizeof(x))
        #define SAME(a, b) ({ __typeof__(a) x = a, y = b; same(&x, &y, SIZE(x)); })
        int wrong;"""
        start = "__attribute__((optnone, noinline)) int main(void) {"
        return "\n".join([same, *self.lines, start, *self.checks, "return 0; }", ""])


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def main() -> int:
    target = sys.argv[1]
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 40
    seed = int(sys.argv[3]) if len(sys.argv) > 3 else 1
    triple = TRIPLES.get(target, f"{target}-linux-gnu")
    with tempfile.TemporaryDirectory() as name, lathe.Context() as context:
        folder = Path(name)
        context.set_option("mtriple", triple)
        context.set_option("verify-machineinstrs")
        program = Program(target, seed, context)
        for n in range(count):
            program.add_signature(n)
        (folder / "other.c").write_text(program.source())
        clang = ["clang-22", f"--target={triple}", "-w", "-fuse-ld=lld"]
        runner = [] if target == "x86_64" else [f"qemu-{target}", "-L", f"/usr/{triple}"]
        if target == "hexagon":
            run(TESTS / "freestanding/build", folder)
            clang = ["clang-22", f"--config={folder}/clang.cfg", "-w", "-static", "-fuse-ld=lld"]
            runner = ["qemu-hexagon", "-cpu", "v67"]
        if target == "windows":
            library = subprocess.check_output([f"{triple}-gcc-posix", "-print-libgcc-file-name"], text=True)
            clang += [f"-L{Path(library).parent}", "-Qunused-arguments"]
            runner = ["wine"]
        run(*clang, "-O1", "-c", folder / "other.c", "-o", folder / "other.o")
        for level in 0, 2:
            context.set_option("O", level)
            program.module.compile_to_file(folder / "own.o")
            run(*clang, folder / "other.o", folder / "own.o", "-o", folder / "program.exe")
            status = subprocess.run([*runner, folder / "program.exe"], timeout=100).returncode
            if status:
                wanted = f" other{(status - 1) // 2}("
                end = next((i for i, line in enumerate(program.lines) if wanted in line), 0)
                start = max(i for i, line in enumerate(program.lines[: end + 1]) if not i or "void give" in line)
                print(f"-O{level} exits {status}:", *program.lines[start + 1 : end + 1], sep="\n")
                return 1
    print(f"{count} signatures agree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
