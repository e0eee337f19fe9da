"""How meanings.py's translation differs for RISC-V."""

from meanings import I64, Tree, Translator, Type, Value

# Lathe's numbers of the registers, in the machine's order: the generals, and the floats from 32.
GENERALS = [*range(10, 18), 6, 7, *range(28, 32), 8, 9, *range(18, 28), 5, 1, 2, 3, 4, 0]
FLOATS = [*range(10, 18), *range(8), *range(28, 32), 8, 9, *range(18, 28)]
NUMBERS = GENERALS + [32 + number for number in FLOATS]


class RiscvTranslator(Translator):
    architecture = "riscv"

    def register(self, number: int) -> str:
        return super().register(NUMBERS[number])

    def operation(self, op: str, attribute: str, of: Type, given: list[Value], last: int) -> Value:
        if op in ("fptosi_sat", "fptoui_sat"):
            return self.call(of, op.replace("_", "."), given[0])
        return super().operation(op, attribute, of, given, last)

    def aim_at_memory(self) -> None:
        """Also gives each float the ones above it, without which it reads as a NaN."""
        super().aim_at_memory()
        for name, kind in self.kinds.items():
            if kind == "f32":
                self.write_float(self.values[name][0], self.load(Type("f32"), self.register(self.values[name][0])))

    def write_float(self, number: int, x: Value) -> None:
        bits = self.cast("zext", self.cast("bitcast", x, Type(f"i{x.type.bits}")), I64)
        self.writes.append(f"store {self.binary('or', bits, -1 << x.type.bits)}, {self.register(number)}")

    def statement(self, tree: Tree) -> None:
        if tree[0] == "store" or not self.results or self.kinds[self.results[0]] == "i64":
            super().statement(tree)
            return
        name = self.results.pop(0)
        self.write_float(self.values[name][0], self.value(tree, Type(self.kinds[name])))
