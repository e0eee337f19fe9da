# The tables and rules of this target. Its C files define rv_target.
generate(rv FOLDER src/target/riscv64 FROM base.isa float.isa integer.rules control.rules float.rules
         WRITES isa.h isa.c rules.c)
string(APPEND KNOWN_TARGETS "TARGET(rv_target)\n")
