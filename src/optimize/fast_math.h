/* What fast-math flags allow. It runs in the optimizing tier, with or without the rest of the optimizer. */
#pragma once
#include "ir/function.h"

/* Takes a function that is ready to be legalized, and leaves it so. One without such flags is not touched. */
void relax_floats(Function *function);
/* Whether the call is of the C library's `sqrt` or `sqrtf`, and could be replaced. */
bool is_library_root(const Function *function, const Inst *call);
