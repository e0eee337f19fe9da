/* For the optimizing tier: division by a constant, and short comparisons of memory, without the general way's cost. */
#include "legalize/legalizer.h"

enum { LONGEST_COMPARISON = 32, LONGEST_ORDERING = 8 };

__extension__ typedef unsigned __int128 Wide;

static Value high_product(Builder *b, Op op, Value x, uint64_t factor, unsigned shift) {
    Type type = type_of(b, x);
    Op right = op == OP_UMULH ? OP_LSHR : OP_ASHR;
    if (is_vector(type) || type_bits(type) == 64)
        return build_with_int(b, right, build_with_int(b, op, x, (int64_t)factor), shift);
    Value wide = build_convert(b, op == OP_UMULH ? OP_ZEXT : OP_SEXT, TYPE_I64, x);
    Value product =
        build_with_int(b, OP_MUL, wide, op == OP_UMULH ? (int64_t)factor : sign_extend(factor, type_bits(type)));
    return build_convert(b, OP_TRUNC, type, build_with_int(b, right, product, type_bits(type) + shift));
}

/* The least shift at which 2^(bits + shift) / divisor, rounded up, is exact for every dividend of `precision` bits. */
static Wide find_reciprocal(uint64_t divisor, unsigned bits, unsigned precision, unsigned *shift) {
    for (*shift = 0;; ++*shift) {
        Wide below = ((Wide)1 << (bits + *shift - 1)) * 2 - 1;
        if (divisor - 1 - below % divisor <= (Wide)1 << (bits + *shift - precision)) return below / divisor + 1;
    }
}

static Value divide_unsigned(Builder *b, Value x, uint64_t divisor) {
    unsigned bits = type_bits(type_of(b, x)), shift = 0, twos = lowest_bit(divisor);
    Wide factor = find_reciprocal(divisor, bits, bits, &shift);
    if (!(factor >> bits)) return high_product(b, OP_UMULH, x, (uint64_t)factor, shift);
    if (twos) {
        factor = find_reciprocal(divisor >> twos, bits, bits - twos, &shift);
        return high_product(b, OP_UMULH, build_with_int(b, OP_LSHR, x, twos), (uint64_t)factor, shift);
    }
    /* The factor has one bit too many, which adds the dividend once more. Halving keeps that sum in range. */
    Value rest = high_product(b, OP_UMULH, x, (uint64_t)factor & low_mask(bits), 0);
    return build_with_int(
        b, OP_LSHR, build_binary(b, OP_ADD, build_with_int(b, OP_LSHR, build_binary(b, OP_SUB, x, rest), 1), rest),
        shift - 1);
}

static Value divide_signed(Builder *b, Value x, uint64_t divisor) {
    unsigned bits = type_bits(type_of(b, x)), shift = lowest_bit(divisor);
    Value sign = build_with_int(b, OP_ASHR, x, bits - 1);
    if (is_power_of_two(divisor))
        return build_with_int(
            b, OP_ASHR, build_binary(b, OP_ADD, x, build_with_int(b, OP_LSHR, shift == 1 ? x : sign, bits - shift)),
            shift);
    uint64_t factor = (uint64_t)find_reciprocal(divisor, bits, bits - 1, &shift);
    bool reads_as_negative = factor >> (bits - 1);
    Value floor = high_product(b, OP_SMULH, x, factor, reads_as_negative ? 0 : shift);
    if (reads_as_negative) floor = build_with_int(b, OP_ASHR, build_binary(b, OP_ADD, floor, x), shift);
    return build_binary(b, OP_SUB, floor, sign);
}

/* Without a remainder, dividing by an odd number is multiplying by its inverse. Each step doubles the bits that are
 * right. */
static Value divide_exactly(Builder *b, Op shift, Value x, uint64_t divisor) {
    uint64_t odd = divisor >> lowest_bit(divisor), inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return build_with_int(b, OP_MUL, build_with_int(b, shift, x, lowest_bit(divisor)), (int64_t)inverse);
}

bool divides_by_constant(const Function *function, const Inst *inst) {
    if (inst->op < OP_UDIV || inst->op > OP_SREM || !function->optimizes || function_flags(function) & ATTR_MINSIZE)
        return false;
    const Inst *divisor = inst_of(function, inst->arg[1]);
    unsigned bits = type_bits(inst->type);
    bool is_top_bit_set = divisor->imm < 0 && (inst->op == OP_UDIV || inst->op == OP_UREM);
    return divisor->op == OP_CONST && (divisor->imm > 1 || divisor->imm < -1) && !is_top_bit_set &&
           is_power_of_two(bits) && bits >= 8 && bits <= (is_vector(inst->type) ? 32 : 64);
}

Value divide_by_constant(Builder *b, const Inst *inst) {
    Value x = inst->arg[0];
    int64_t divisor = def_of(b, inst->arg[1])->imm;
    bool is_signed = inst->op == OP_SDIV || inst->op == OP_SREM;
    uint64_t magnitude = divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
    Value quotient = inst->flags & INST_EXACT ? divide_exactly(b, is_signed ? OP_ASHR : OP_LSHR, x, magnitude)
                                              : (is_signed ? divide_signed : divide_unsigned)(b, x, magnitude);
    if (inst->op >= OP_UREM) return build_binary(b, OP_SUB, x, build_with_int(b, OP_MUL, quotient, (int64_t)magnitude));
    return divisor < 0 ? build_negate(b, quotient) : quotient;
}

static Text callee_name(const Function *function, const Inst *call) {
    const Inst *callee = inst_of(function, list_of(function, call)[0]);
    const Global *global = callee->op == OP_SYMBOL && callee->ref.kind == REF_GLOBAL && !callee->imm
                               ? module_global(function->module, callee->ref.owner)
                               : NULL;
    return global && !global->is_defined ? global->name : TEXT("");
}

bool compares_few_bytes(const Function *function, const Inst *call) {
    const Signature *signature = call->signature;
    if (call->op != OP_CALL || call->count != 4 || !function->optimizes ||
        target_of(function)->lowering->needs_alignment || function_flags(function) & ATTR_OPTSIZE)
        return false;
    const Inst *size = inst_of(function, list_of(function, call)[3]);
    if (size->op != OP_CONST || !signature->is_builtin || signature->tail_mark == TAIL_REQUIRED ||
        signature->landing_pad || function->global->options->no_builtins)
        return false;
    if (signature->results.count != 1 || signature->results.items[0].type != TYPE_I32 ||
        signature->arguments.items[0].type != function->address_type ||
        signature->arguments.items[1].type != function->address_type)
        return false;
    Text name = callee_name(function, call);
    return size->imm > 0 && size->imm <= (text_is(name, "bcmp")     ? LONGEST_COMPARISON
                                          : text_is(name, "memcmp") ? LONGEST_ORDERING
                                                                    : 0);
}

Value compare_bytes(Builder *b, const Value *operands) {
    uint64_t size = (uint64_t)def_of(b, operands[3])->imm, width = MIN((uint64_t)1 << floor_log2(size), 8);
    bool orders = !text_is(module_global(b->function->module, def_of(b, operands[0])->ref.owner)->name, "bcmp");
    Type type = int_type(8 * (unsigned)(orders ? size : width));
    Value differences = build_int(b, type, 0), x[2] = {0};
    for (uint64_t done = 0; done < size; done += width) {
        for (int side = 0; side < 2; side++)
            x[side] = build_load(b, type, operands[1 + side], orders ? 0 : MIN(done, size - width), aligned_to(1));
        if (orders) break;
        differences = build_binary(b, OP_OR, differences, build_binary(b, OP_XOR, x[0], x[1]));
    }
    if (!orders) return build_convert(b, OP_ZEXT, TYPE_I32, build_compare_int(b, ICMP_NE, differences, 0));
    for (int side = 0; side < 2; side++)
        x[side] = build_unary(b, OP_BSWAP, build_convert(b, OP_ZEXT, size > 4 ? TYPE_I64 : TYPE_I32, x[side]));
    Value is_above = build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, ICMP_UGT, x[0], x[1]));
    return build_binary(b, OP_SUB, is_above,
                        build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, ICMP_ULT, x[0], x[1])));
}
