/* The compiler's own reader and passes, for the commands that look at real code. */
#pragma once
#include "ir/function.h"

/* Which of the compiler's passes a function goes through first: the optimizer; the legalizer and the combiner. */
typedef struct Passes {
    bool optimizes, combines;
} Passes;

/* Calls `visit` on each function after those passes. `target` may be null. INPUT_PADDING zeros follow the input. */
void visit_functions(Arena *arena, Text input, const char *target, Passes passes, void (*visit)(void *, Function *),
                     void *context);
/* How many instructions the target selects for the module's functions, copies and returns aside. */
unsigned count_selected(Arena *arena, Text input, const char *target);
