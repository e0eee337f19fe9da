/* Making an object with the system's assembler, for assembly text that lathe's own cannot take. */
#pragma once
#include "support/arena.h"

/* Returns the object. A failure names the assembler's first complaint. */
Text run_assembler(Arena *arena, const char *program, const TextVector *assembly);
