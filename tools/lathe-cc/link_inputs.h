/* Finds bitcode among a linker's inputs. The linker would have LLVM generate its code. */
#pragma once
#include "../common/wrapper.h"

/* The path of the first input that is bitcode, or that is an archive with such a member. Null where there is none. */
const char *find_bitcode_input(Arena *arena, Words job);
