# The tables and rules of this target. Its C files define x86_target, and the two for Windows.
generate(x86 FOLDER src/target/x86_64 FROM base.isa x87.isa vector.isa extensions.isa avx512.isa avx512_float.isa halves.isa
         older_names.isa amx.isa system.isa
         integer.rules float.rules vector.rules avx512.rules WRITES isa.h isa.c rules.c)
string(APPEND KNOWN_TARGETS "TARGET(x86_target)\nTARGET(x86_mingw_target)\nTARGET(x86_msvc_target)\n")
