/* Runs a job that would generate machine code, with lathe in place of LLVM's code generator. */
#pragma once
#include "../common/wrapper.h"

/* Returns the exit status, and writes the job's output only on success. `folder` takes the temporary files. */
int generate_code(Arena *arena, Words job, const char *folder);
