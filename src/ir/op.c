/* The tables of operations, made from ops.def. */
#include "ir/op.h"

const OpInfo op_infos[OP_TARGET + 1] = {
#define OP(constant, name, operands, traits) {traits, operands},
#include "ir/ops.def"
#undef OP
    {VARIADIC, 0},
};

const char *op_name(unsigned op) {
    static const char names[OP_TARGET + 1][21] = {
#define OP(constant, name, operands, traits) name,
#include "ir/ops.def"
#undef OP
        "target",
    };
    return names[MIN(op, OP_TARGET)];
}
