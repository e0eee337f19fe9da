/* Arithmetic on float and double for a CPU with the x87 but no SSE2. No register holds those types, so each operand is
 * widened through memory, and the result is rounded to its type at once:
 *
 *     fadd.f32 x y    =>    narrow (fadd.f80 (widen x) (widen y))
 *
 * A double is thus rounded twice, as in all code for the x87. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

static bool is_on_x87(Type type) { return type == TYPE_F32 || type == TYPE_F64; }

static const InlineAsm *keep_assembly(Builder *b, const char *text, const char *constraints) {
    InlineAsm assembly = {.text = text_of(text), .constraints = text_of(constraints)};
    return arena_copy(b->function->arena, &assembly, sizeof assembly);
}

static Value widen_to_x87(Builder *b, Value x) {
    Type type = type_of(b, x);
    if (!is_on_x87(type)) return x;
    Value bits = build_bitcast(b, as_int(type), x);
    return build_assembly(b, keep_assembly(b, type == TYPE_F64 ? "fldl $1" : "flds $1", "={st},m"), TYPE_F80, &bits, 1);
}

static Value narrow_from_x87(Builder *b, Type type, Value x) {
    if (!is_on_x87(type)) return x;
    const InlineAsm *store = keep_assembly(b, type == TYPE_F64 ? "fstpl $0" : "fstps $0", "=m,{st},~{st}");
    return build_bitcast(b, type, build_assembly(b, store, as_int(type), &x, 1));
}

static bool is_done_by_x87(Op op) {
    switch (op) {
    case OP_FADD:
    case OP_FSUB:
    case OP_FMUL:
    case OP_FDIV:
    case OP_SQRT:
    case OP_RINT:
    case OP_FCMP:
    case OP_FPEXT:
    case OP_FPTRUNC:
    case OP_SITOFP:
    case OP_UITOFP:
    case OP_FPTOSI:
    case OP_FPTOUI: return true;
    default: return false;
    }
}

/* Whether an x86_fp80 holds each value of the type exactly. */
static bool fits_x87(Type type) {
    return is_on_x87(type) || type == TYPE_F80 || (is_scalar_int(type) && type_bits(type) <= 64);
}

Value x86_lower_on_x87(Builder *b, const Inst *inst) {
    if (!is_done_by_x87(inst->op)) return 0;
    Type from = type_of(b, inst->arg[0]);
    if (!fits_x87(from) || !fits_x87(inst->type) || !(is_on_x87(from) || is_on_x87(inst->type))) return 0;
    Inst wide = *inst;
    for (unsigned i = 0; i < op_info(inst->op)->operands; i++) wide.arg[i] = widen_to_x87(b, inst->arg[i]);
    if (is_on_x87(wide.type)) wide.type = TYPE_F80;
    bool only_resizes = inst->op == OP_FPEXT || inst->op == OP_FPTRUNC;
    return narrow_from_x87(b, inst->type, only_resizes ? wide.arg[0] : build(b, wide));
}
