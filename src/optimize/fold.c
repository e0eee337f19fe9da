/* Computes operations on constants. Integers are folded up to 64 bits, and wider ones where the result is as small as
 * the operands. Floats are folded in `float` and `double` by the host, where that is exact or correctly rounded and no
 * NaN is involved, since NaNs differ between machines. What would be poison or trap is left alone, or becomes zero. */
#include "optimize/optimizer.h"

#include <float.h>
#include <math.h>

static int64_t unsigned_value(const Inst *constant) {
    return (int64_t)((uint64_t)constant->imm & low_mask(type_bits(constant->type)));
}

static bool overflows(Op op, unsigned bits, int64_t x, int64_t y) {
    uint64_t mask = low_mask(bits), u = (uint64_t)x & mask, v = (uint64_t)y & mask, wide = 0;
    int64_t result = 0;
    switch (op) {
    case OP_UADD_OVERFLOW: return __builtin_add_overflow(u, v, &wide) || wide > mask;
    case OP_USUB_OVERFLOW: return u < v;
    case OP_UMUL_OVERFLOW: return __builtin_mul_overflow(u, v, &wide) || wide > mask;
    case OP_SADD_OVERFLOW: return __builtin_add_overflow(x, y, &result) || !fits_signed(result, bits);
    case OP_SSUB_OVERFLOW: return __builtin_sub_overflow(x, y, &result) || !fits_signed(result, bits);
    default: return __builtin_mul_overflow(x, y, &result) || !fits_signed(result, bits);
    }
}

static bool fold_binary(Op op, unsigned bits, int64_t x, int64_t y, int64_t *result) {
    switch (op) {
    case OP_SDIV:
    case OP_SREM:
        if (y == 0 || y == -1) return false;
        *result = op == OP_SDIV ? x / y : x % y;
        return true;
    case OP_SMIN: *result = MIN(x, y); return true;
    case OP_SMAX: *result = MAX(x, y); return true;
    case OP_UMIN: *result = (uint64_t)x < (uint64_t)y ? x : y; return true;
    case OP_UMAX: *result = (uint64_t)x < (uint64_t)y ? y : x; return true;
    case OP_USUB_SAT: *result = (uint64_t)x < (uint64_t)y ? 0 : (int64_t)((uint64_t)x - (uint64_t)y); return true;
    default: break;
    }
    if (op < OP_UADD_OVERFLOW || op > OP_SMUL_OVERFLOW) return fold_integers(op, bits, x, y, result);
    *result = overflows(op, bits, x, y);
    return true;
}

static bool fold_unary(Op op, const Inst *operand, int64_t *result) {
    unsigned bits = type_bits(operand->type);
    uint64_t x = (uint64_t)unsigned_value(operand);
    switch (op) {
    case OP_ABS: *result = operand->imm < 0 ? (int64_t)-x : operand->imm; return true;
    case OP_CTPOP: *result = count_bits(x); return true;
    case OP_CTTZ:
    case OP_CTTZ_NONZERO: *result = MIN(lowest_bit(x), bits); return true;
    case OP_CTLZ:
    case OP_CTLZ_NONZERO: *result = x ? bits - 1 - floor_log2(x) : bits; return true;
    case OP_BSWAP: *result = (int64_t)(__builtin_bswap64(x) >> (64 - bits)); return true;
    default: return false;
    }
}

static bool is_host_float(Type type) { return type == TYPE_F32 || type == TYPE_F64; }

static double to_double(const Inst *constant) {
    float single = 0;
    double wide = 0;
    memcpy(&single, &constant->imm, sizeof single);
    memcpy(&wide, &constant->imm, sizeof wide);
    return constant->type == TYPE_F32 ? single : wide;
}

/* A program may have told the CPU to flush such numbers to zero, so they are left to it. */
static bool is_subnormal(Type type, double x) {
    double least = type == TYPE_F32 ? FLT_MIN : DBL_MIN;
    return x != 0 && x > -least && x < least;
}

/* A double has more than twice a float's digits, so rounding a basic operation to it first changes nothing. */
static bool from_double(Type type, double wide, int64_t *bits) {
    float single = (float)wide;
    *bits = (int64_t)(type == TYPE_F32 ? load_little(&single, sizeof single) : load_little(&wide, sizeof wide));
    return is_host_float(type) && !isnan(wide) && !is_subnormal(type, wide);
}

static bool fold_floats(const Inst *inst, const Inst *const operands[3], int64_t *result) {
    enum { EQUAL = 1, GREATER = 2, LESS = 4 };
    static const double LARGEST_CONVERTED = 0x1p62;
    double x = to_double(operands[0]), y = op_info(inst->op)->operands > 1 ? to_double(operands[1]) : 0;
    if (isnan(x) || isnan(y) || is_subnormal(operands[0]->type, x) || is_subnormal(operands[0]->type, y)) return false;
    switch (inst->op) {
    case OP_FADD: return from_double(inst->type, x + y, result);
    case OP_FSUB: return from_double(inst->type, x - y, result);
    case OP_FMUL: return from_double(inst->type, x * y, result);
    case OP_FDIV: return y != 0 && from_double(inst->type, x / y, result);
    case OP_FNEG: return from_double(inst->type, -x, result);
    case OP_FABS: return from_double(inst->type, signbit(x) ? -x : x, result);
    case OP_FPEXT:
    case OP_FPTRUNC: return from_double(inst->type, x, result);
    case OP_FCMP:
        *result = (x == y && inst->attribute & EQUAL) || (x > y && inst->attribute & GREATER) ||
                  (x < y && inst->attribute & LESS);
        return true;
    case OP_FPTOSI:
    case OP_FPTOUI:
        if (x <= -LARGEST_CONVERTED || x >= LARGEST_CONVERTED) return false;
        *result = (int64_t)x;
        return true;
    default: return false;
    }
}

/* An OP_CONST holds its number sign-extended, however wide its type. */
static bool fold_conversion(const Inst *inst, const Inst *operand, int64_t *result) {
    enum { EXACT_IN_DOUBLE = 53 };
    bool is_narrow = type_bits(operand->type) <= 64;
    int64_t as_unsigned = is_narrow ? unsigned_value(operand) : operand->imm;
    *result = operand->imm;
    switch (inst->op) {
    case OP_TRUNC:
    case OP_SEXT:
    case OP_ANYEXT: return true;
    case OP_ZEXT: *result = as_unsigned; return as_unsigned >= 0;
    case OP_BITCAST: return !operand->imm || (is_narrow && !is_vector(operand->type) && !is_vector(inst->type));
    case OP_SITOFP:
        return fits_signed(operand->imm, EXACT_IN_DOUBLE) && from_double(inst->type, (double)operand->imm, result);
    case OP_UITOFP:
        return fits_unsigned(as_unsigned, EXACT_IN_DOUBLE) && from_double(inst->type, (double)as_unsigned, result);
    default: return false;
    }
}

static bool fold_numbers(const Inst *inst, const Inst *const operands[3], int64_t *result) {
    Type type = operands[0]->type;
    unsigned count = op_info(inst->op)->operands;
    if (op_is(inst->op, CONVERSION) && (is_int(type) || inst->op == OP_BITCAST))
        return fold_conversion(inst, operands[0], result);
    if (is_host_float(type)) return fold_floats(inst, operands, result);
    if (!is_int(type) || !op_is(inst->op, LANEWISE)) return false;
    if (inst->op == OP_ICMP) {
        *result = fold_icmp(inst->attribute, operands[0]->imm, operands[1]->imm);
        return true;
    }
    if (type_bits(type) > 64 || count > 2) return false;
    return count == 1 ? fold_unary(inst->op, operands[0], result)
                      : fold_binary(inst->op, type_bits(type), operands[0]->imm, operands[1]->imm, result);
}

/* The size of the slot or the global that an address lies in, if it surely does. Null lies in none. */
static uint64_t room_around(const Function *function, const Inst *address) {
    const Global *global = named_global(function, address);
    uint64_t size = 0;
    if (address->op == OP_FRAME)
        size = function->slots.items[address->ref.index].size;
    else if (global && !may_be_null(global) && global->kind == GLOBAL_FUNCTION)
        size = 1;
    else if (global && !may_be_null(global) && global->kind == GLOBAL_VARIABLE && global->type->sized)
        size = global->type->size;
    return (uint64_t)address->imm < size ? size : 0;
}

/* Places within one object compare as their offsets do. Two globals may be merged or be aliases, and two slots may
 * share memory, so only null is known to differ from all. */
static bool fold_address_comparison(const Optimizer *o, const Inst *inst, const Inst *x, const Inst *y,
                                    int64_t *result) {
    bool is_equality = inst->attribute == ICMP_EQ || inst->attribute == ICMP_NE;
    if (x->op != OP_FRAME && x->op != OP_SYMBOL) return false;
    if (x->op == y->op && same_ref(x->ref, y->ref) &&
        (is_equality || (x->imm >= 0 && y->imm >= 0 && !is_signed_predicate(inst->attribute)))) {
        *result = fold_icmp(inst->attribute, x->imm, y->imm);
        return true;
    }
    *result = inst->attribute == ICMP_NE;
    bool null_is_valid = o->function->global->attributes->function.hints & HINT_NULL_IS_VALID;
    return is_equality && y->op == OP_CONST && !y->imm && !null_is_valid && room_around(o->function, x);
}

bool fold_constants(const Optimizer *o, const Inst *inst, const Inst *const operands[3], Inst *result) {
    unsigned count = op_info(inst->op)->operands;
    bool are_numbers = count > 0;
    for (unsigned i = 0; i < count; i++) are_numbers &= operands[i]->op == OP_CONST;
    int64_t number = 0;
    if (are_numbers) {
        if (!fold_numbers(inst, operands, &number)) return false;
    } else if (inst->op == OP_SUB && (operands[0]->op == OP_FRAME || operands[0]->op == OP_SYMBOL) &&
               operands[0]->op == operands[1]->op && same_ref(operands[0]->ref, operands[1]->ref)) {
        number = operands[0]->imm - operands[1]->imm;
    } else if (inst->op != OP_ICMP || !fold_address_comparison(o, inst, operands[0], operands[1], &number)) {
        return false;
    }
    *result = (Inst){.op = OP_CONST, .type = inst->type, .imm = sign_extend((uint64_t)number, type_bits(inst->type))};
    return true;
}

BlockId successor_for(const Function *function, const Block *block, const Inst *constant) {
    const Inst *terminator = inst_of(function, block->end - 1);
    const BlockId *successors = successors_of(function, block);
    if (terminator->op == OP_BRANCH) return successors[constant->imm ? IF_TRUE : IF_FALSE];
    for (uint32_t i = 1; i < terminator->count; i++) {
        const Inst *label = inst_of(function, list_of(function, terminator)[i]);
        if (label->op == OP_CONST && label->imm == constant->imm) return successors[i];
    }
    return successors[0];
}
