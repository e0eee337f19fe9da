"""The package as its users see it. Run with: python3 -m unittest discover -s tests"""

import ctypes
import gc
import re
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import lathe
from lathe import Binary, Cast, Predicate
from lathe._library import SIGNATURES

HERE = Path(__file__).resolve().parent
UNARY = ctypes.c_int64, [ctypes.c_int64]


def adder(context: lathe.Context, name: str, addend: int) -> lathe.Module:
    module = context.module("adder")
    number = module.int_type(64)
    function = module.function(name, number.function([number]))
    block = function.block()
    block.ret(block.binary(Binary.ADD, function.parameter(0), number.integer(addend)))
    return module


class BindingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.context = lathe.Context()
        self.addCleanup(self.context.close)

    def test_the_first_example(self) -> None:
        output = subprocess.check_output([sys.executable, HERE.parent / "examples/first.py"], text=True)
        self.assertEqual(output, "12 squared is 144\n")

    def test_both_bindings_declare_all_of_the_header(self) -> None:
        header = re.sub(r"/\*.*?\*/", "", (HERE.parents[2] / "include/lathe/lathe.h").read_text(), flags=re.S)
        declared = re.findall(r"\blathe_(\w+)\(([^)]*)\);", header)
        counts = {name: 0 if parameters == "void" else parameters.count(",") + 1 for name, parameters in declared}
        self.assertEqual({name: len(signature[1]) for name, signature in SIGNATURES.items()}, counts)
        in_rust = re.findall(r"fn lathe_(\w+)\(([^)]*)\)", (HERE.parents[1] / "rust/src/sys.rs").read_text())
        self.assertEqual({name: parameters.count(":") for name, parameters in in_rust}, counts)

    def test_a_loop_calls_an_imported_helper(self) -> None:
        helpers = self.context.parse("helpers", "define i64 @square(i64 %x) { %y = mul i64 %x, %x\n ret i64 %y }")
        module = self.context.module("loop")
        number = module.int_type(64)
        function = module.function("f", number.function([number]))
        entry, body, done = function.block(), function.block("body"), function.block()
        left, total = function.variable(number), function.variable(number)
        entry.assign(left, function.parameter(0))
        entry.jump(body)
        square = body.call(module.import_from(helpers, "square"), [body.read(left)])
        helpers.close()
        body.assign(total, body.binary(Binary.ADD, body.read(total), square).set("flags", "nsw").named("sum"))
        body.assign(left, body.binary(Binary.SUB, body.read(left), number.integer(1)))
        body.switch(body.read(left), body, [(number.zero(), done)])
        body.set_weights([9, 1])
        done.ret(done.read(total))
        self.assertEqual(module.find_global("f"), function)
        self.assertIsNone(module.find_global("g"))
        self.assertIn("%sum = add nsw i64", str(module))
        self.assertTrue(module.compile().startswith(b"\x7fELF"))
        jit = self.context.jit()
        jit.add(module)
        self.assertEqual(jit.function("f", *UNARY)(4), 30)

    def test_a_struct_goes_by_value_and_the_resolver_gives_python(self) -> None:
        class Pair(ctypes.Structure):
            _fields_ = [("a", ctypes.c_float), ("b", ctypes.c_int32)]

        module = self.context.module("pairs")
        number, real = module.int_type(64), module.float_type(lathe.Float.FLOAT)
        function = module.function("f", number.c_function([module.struct_type([real, module.int_type(32)])]))
        block = function.block()
        a, b = (block.extract_value(function.parameter(0), i) for i in range(2))
        chosen = block.select(block.compare(Predicate.FOLT, a, real.real(0)), b, b.type.zero())
        twice = module.function("twice", number.function([number]))
        block.ret(block.call(twice, [block.cast(Cast.SEXT, chosen, number)]))
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
        jit = self.context.jit(lambda name: prototype(lambda x: 2 * x) if name == "twice" else None)
        jit.add(module)
        jit.start(["program"])
        gc.collect()
        self.assertEqual(jit.function("f", ctypes.c_int64, [Pair])(Pair(-1.5, -21)), -42)

    def test_a_function_is_made_once_and_then_replaced(self) -> None:
        jit, made, results = self.context.jit(), [], []

        def make(name: str) -> None:
            made.append(jit.add(adder(self.context, name, 1)))

        jit.declare("f", make)
        f = jit.function("f", *UNARY)
        threads = [threading.Thread(target=lambda: results.append(f(1))) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual((len(made), results), (1, [2] * 4))
        second = jit.add(adder(self.context, "f", 2))
        second.link()
        self.assertEqual(f(1), 3)
        second.remove()
        self.assertEqual(f(1), 2)
        self.assertRaisesRegex(lathe.Error, "closed", second.remove)

    def test_a_locked_context_keeps_other_threads_waiting(self) -> None:
        other = threading.Thread(target=self.context.set_option, args=("O", 0))
        with self.context.locked():
            other.start()
            self.context.set_option("O", 2)
            other.join(0.05)
            self.assertTrue(other.is_alive())
            self.assertRaisesRegex(lathe.Error, "locked", self.context.close)
        other.join()

    def test_a_function_keeps_all_that_it_needs(self) -> None:
        context = lathe.Context()
        jit = context.jit()
        jit.add(adder(context, "f", 5))
        f = jit.function("f", *UNARY)
        del context, jit
        gc.collect()
        self.assertEqual(f(1), 6)

    def test_misuse_raises(self) -> None:
        module = self.context.module("m")
        number = module.int_type(8)
        self.assertRaisesRegex(lathe.Error, "not a value", self.context.set_option, "O", 9)
        self.assertIn("mtriple", [option.name for option in lathe.options()])
        self.assertRaises(OverflowError, module.int_type, 1 << 32 | 8)
        self.assertRaises(ValueError, module.string, "a\0b")
        self.assertRaises(TypeError, module.function, "f", number.zero())
        self.assertRaisesRegex(lathe.Error, "another context", lathe.Context().module("n").function, "f", number)
        module.function("f", number.function()).block("empty")
        self.assertRaisesRegex(lathe.Error, "in block %empty", module.verify)
        self.assertRaisesRegex(lathe.Error, "an integer has", module.int_type, 0)
        self.assertIn("define i8 @f()", str(module))
        module.close()
        self.assertRaisesRegex(lathe.Error, "closed", number.zero)
