/* The back end's diagnostics, under the control of clang's -W flags. */
#pragma once
#include "../common/wrapper.h"

/* Prints those of the context's last compilation that the job's flags leave on. False where one is an error. */
bool print_diagnostics(Arena *arena, const LatheContext *context, Words job);
