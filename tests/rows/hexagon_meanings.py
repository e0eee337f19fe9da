"""What Hexagon's meanings have that AArch64's lack: words, pairs, predicates and guards."""

import re
from dataclasses import replace

from meanings import I1, I32, I64, Sample, Translator, Tree, Type, Value, constant

PREDICATES, GLOBAL_POINTER, NO_REGISTER = 128, 132, 255
ADDRESS_IN_MACHINE, GUARD_IS_NEGATED = 0x20700, 0x80


class HexagonTranslator(Translator):
    architecture = "hexagon"

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.is_negated = bool(sample.flags & GUARD_IS_NEGATED)

    def register(self, number: int) -> str:
        if number == NO_REGISTER:
            return self.at(GLOBAL_POINTER)
        return self.at(4 * number if number < 32 else PREDICATES + number - 32)

    def offset_of(self, name: str) -> Value:
        _, index, scale, displacement = self.values[name]
        if index == NO_REGISTER:
            return constant(I32, displacement)
        return self.binary("shl", self.load(I32, self.register(index)), scale % 4)

    def atom(self, text: str, wanted: Type) -> Value:
        name = text.partition(":")[0]
        if len(self.values[name]) == 1:
            return super().atom(text, wanted)
        if self.kinds[name].startswith("mabsolute"):
            return self.offset_of(name)
        base = self.load(I32, self.register(self.values[name][0]))
        return self.binary("add", base, self.offset_of(name))

    def operation(self, op: str, attribute: str, of: Type, given: list[Value], last: int) -> Value:
        if op == "copy":
            return given[0]
        if op == "pair":
            low, high = (self.cast("zext", each, I64) for each in given)
            return self.binary("or", low, self.binary("shl", high, 32))
        if op.startswith("@"):
            given = [self.cast("zext", each, I32) if each.type.total < 32 else each for each in given]
        return super().operation(op, attribute, of, given, last)

    def value(self, tree: Tree, wanted: Type) -> Value:
        if isinstance(tree, list) and str(tree[0]).startswith("@"):
            tree[1:] = [each if self.number(each) is None else ["const.i32", each] for each in tree[1:]]
        if isinstance(tree, list) and str(tree[0]).startswith("const."):
            return constant(Type(str(tree[0])[6:]), self.number(tree[1]) or 0)
        return super().value(tree, wanted)

    def statement(self, tree: Tree) -> None:
        guard = constant(I1, 1)
        if tree[0] == "when":
            guard = self.binary("xor", self.cast("trunc", self.value(tree[1], I32), I1), self.is_negated)
            tree = tree[2]
        if tree == "nothing":
            return
        if tree[0] == "store":
            x, place = self.value(tree[1], I32), self.pointer(self.value(tree[2], I32))
        else:
            name = self.results.pop(0)
            x = self.value(tree, self.register_type(name) or I32)
            place = self.register(self.values[name][0])
        kept = self.emit(x.type, f"select {guard}, {x}, {self.load(x.type, place)}")
        self.writes.append(f"store {kept}, {place}, align 1")

    def aim_at_memory(self) -> None:
        if "p" in self.values:
            base = constant(I32, ADDRESS_IN_MACHINE)
            if len(self.values["p"]) > 1:
                base = self.binary("sub", base, self.offset_of("p"))
            self.writes.append(f"store {base}, {self.register(self.values['p'][0])}")


def reaches_memory(sample: Sample) -> bool:
    is_absolute = any("mabsolute" in operand for operand in sample.operands)
    return not is_absolute or f":{ADDRESS_IN_MACHINE}" in " ".join(sample.values)


def as_intrinsic(sample: Sample) -> Sample:
    """The sample, with a call of the row's intrinsic as its meaning."""
    (_, kind), *sources = (operand.split(":") for operand in sample.operands)
    floats = dict(re.findall(r"(\w):(f\d+)", sample.meaning))
    arguments = " ".join(f"{name}:{floats[name]}" if name in floats else name for name, _ in sources)
    stated = re.match(r"\(\S+\.(f\d+) ", sample.meaning)
    call = f"(@{sample.name}.{stated[1] if stated else kind.replace('pred', 'i32')} {arguments})"
    return replace(sample, meaning=f"(trunc.i8 {call})" if kind == "pred" else call)
