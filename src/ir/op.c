/* The table of operations, made from ops.def. */
#include "ir/op.h"

const OpInfo op_infos[OP_TARGET + 1] = {
#define OP(constant, name, operands, traits) {traits, operands, name},
#include "ir/ops.def"
#undef OP
    {VARIADIC, 0, "target"},
};
