#include "wrapper.h"

#include <stdio.h>
#include <stdlib.h>

bool may_fall_back(void) { return is_word(variable_or("LATHE_FALLBACK", ""), "1"); }

bool wants_llvm_optimizer(void) { return is_word(variable_or("LATHE_OPTIMIZER", ""), "llvm"); }

void check_environment(void) {
    const char *optimizer = variable_or("LATHE_OPTIMIZER", NULL);
    if (!optimizer || wants_llvm_optimizer()) return;
    fprintf(stderr, "lathe: error: LATHE_OPTIMIZER is '%s'; set it to 'llvm', or unset it for lathe's optimizer\n",
            optimizer);
    _Exit(1);
}
