/* The IR as text, for people, and its verifier. */
#pragma once
#include "ir/function.h"
#include "support/buffer.h"

void print_function(Buffer *out, const Function *function,
                    const char *(*op_name)(const struct Target *target, unsigned op));
void print_ref(Buffer *out, const Function *function, Ref ref);

/* Checks what the passes rely on, and fails with an internal error where it does not hold. */
void verify_function(const Function *function);
