/* The compiler's own reader and passes, for the commands that look at real code. */
#pragma once
#include "ir/function.h"

/* Calls `visit` on each function as it is read, or with `combines` as the optimizing tier would select it. `target` may
 * be null. INPUT_PADDING zeros follow the input. */
void visit_functions(Arena *arena, Text input, const char *target, bool combines, void (*visit)(void *, Function *),
                     void *context);
/* How many instructions the target selects for the module's functions, copies and returns aside. */
unsigned count_selected(Arena *arena, Text input, const char *target);
