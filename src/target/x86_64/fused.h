#pragma once
#include "ir/builder.h"

/* Lowers an OP_FMULADD that has a negated operand. Returns 0 for any other, and where the CPU has no such form. */
Value x86_fuse_negation(Builder *b, const Inst *inst);
