# The tables and rules of this target. Its C files define hex_target.
generate(hex FOLDER src/target/hexagon FROM scalar.isa vector.isa intrinsics.isa control.isa solitary.isa system.isa
         scalar.rules vector.rules control.rules WRITES isa.h isa.c rules.c)
string(APPEND KNOWN_TARGETS "TARGET(hex_target)\n")
