# The tables and rules of this target. Its C files define a64_target.
generate(a64 FOLDER src/target/aarch64 FROM base.isa float.isa vector.isa later.isa
         integer.rules float.rules vector.rules later.rules WRITES isa.h isa.c rules.c)
string(APPEND KNOWN_TARGETS "TARGET(a64_target)\n")
