/* Integer operations done in limbs. The width is a multiple of the word's. */
#include "legalize/legalizer.h"

enum { MOST_LIMBS_MULTIPLIED_INLINE = 8 };

typedef struct Limbs {
    Builder *b;
    Type type;
    unsigned bits, count;
    const Value *x, *y;
    Value *out;
} Limbs;

static Value limb_int(const Limbs *l, int64_t value) { return build_int(l->b, l->type, value); }
static Value sign_limb(Builder *b, Value top) {
    return build_with_int(b, OP_ASHR, top, type_bits(type_of(b, top)) - 1);
}

Value narrow_resize(Builder *b, const Inst *inst) {
    Type limb = int_type(legalizer_of(b)->word_bits);
    Value x = inst->arg[0];
    if (type_bits(type_of(b, x)) < type_bits(limb)) x = build_convert(b, inst->op, limb, x);
    Operands from = parts_of(b, x);
    unsigned count = type_bits(inst->type) / type_bits(limb);
    if (!count) return build_convert(b, OP_TRUNC, inst->type, from.items[0]);
    Value fill = inst->op == OP_SEXT ? sign_limb(b, from.items[from.count - 1]) : build_int(b, limb, 0);
    Value *limbs = new_values(b, count);
    for (unsigned i = 0; i < count; i++) limbs[i] = i < from.count ? from.items[i] : fill;
    return from_parts(b, inst->type, limbs, count);
}

static Value carry_of(Builder *b, Op op, Value x, Value y, Value result) {
    int64_t known = 1;
    if ((is_constant(b, y, &known) && !known) || (op == OP_ADD && is_constant(b, x, &known) && !known))
        return build_int(b, TYPE_I1, 0);
    return op == OP_ADD ? build_compare(b, ICMP_ULT, result, x) : build_compare(b, ICMP_ULT, x, y);
}

static void add_limbs(const Limbs *l, Op op) {
    Builder *b = l->b;
    Value carry = build_int(b, TYPE_I1, 0);
    for (unsigned i = 0; i < l->count; i++) {
        Value partial = build_binary(b, op, l->x[i], l->y[i]), carried = build_convert(b, OP_ZEXT, l->type, carry);
        l->out[i] = build_binary(b, op, partial, carried);
        if (i + 1 < l->count)
            carry = build_binary(b, OP_OR, carry_of(b, op, l->x[i], l->y[i], partial),
                                 carry_of(b, op, partial, carried, l->out[i]));
    }
}

/* Adds x times one limb to `sum`, which has `count` limbs. */
static void multiply_row(const Limbs *l, Value *sum, unsigned count, Value factor) {
    Builder *b = l->b;
    Value carry = limb_int(l, 0);
    for (unsigned i = 0; i < count; i++) {
        Value product = build_binary(b, OP_MUL, l->x[i], factor), partial = build_binary(b, OP_ADD, product, sum[i]);
        Value total = build_binary(b, OP_ADD, partial, carry);
        if (i + 1 < count) {
            Value high = build_binary(b, OP_UMULH, l->x[i], factor);
            high = build_binary(b, OP_ADD, high,
                                build_convert(b, OP_ZEXT, l->type, carry_of(b, OP_ADD, product, sum[i], partial)));
            carry = build_binary(b, OP_ADD, high,
                                 build_convert(b, OP_ZEXT, l->type, carry_of(b, OP_ADD, partial, carry, total)));
        }
        sum[i] = total;
    }
}

/* By Horner's rule, one limb of the second factor in each round, so that the code is linear in the width. */
static Value multiply_in_loop(const Limbs *l, const Inst *inst) {
    Builder *b = l->b;
    Variable sum = new_variable(b, inst->type, 0), rest = new_variable(b, inst->type, 0),
             rounds = new_variable(b, TYPE_I32, 0);
    assign_variable(b, &sum, build_int(b, inst->type, 0));
    assign_variable(b, &rest, inst->arg[1]);
    assign_variable(b, &rounds, build_int(b, TYPE_I32, l->count));
    BlockId head = start_loop(b);
    Value so_far = read_variable(b, &sum), factors = read_variable(b, &rest),
          left = build_with_int(b, OP_SUB, read_variable(b, &rounds), 1);
    memcpy(l->out, parts_of(b, build_with_int(b, OP_SHL, so_far, l->bits)).items, l->count * sizeof(Value));
    multiply_row(l, l->out, l->count, parts_of(b, factors).items[l->count - 1]);
    Value product = from_parts(b, inst->type, l->out, l->count);
    assign_variable(b, &sum, product);
    assign_variable(b, &rest, build_with_int(b, OP_SHL, factors, l->bits));
    assign_variable(b, &rounds, left);
    end_loop(b, head, build_compare_int(b, ICMP_NE, left, 0));
    return product;
}

/* The limb that results where `at` and its neighbour shift by `amount`, which is less than a limb. */
static Value shifted_limb(const Limbs *l, Op op, Value at, Value neighbour, Value amount) {
    int64_t known = 0, other = 0;
    if (is_constant(l->b, amount, &known) && !known) return at;
    if (is_constant(l->b, neighbour, &other) && !other)
        return build_binary(l->b, op == OP_SHL ? OP_SHL : OP_LSHR, at, amount);
    return op == OP_SHL ? build_op(l->b, OP_FSHL, l->type, at, neighbour, amount)
                        : build_op(l->b, OP_FSHR, l->type, neighbour, at, amount);
}

/* `moved` has the limbs after the shift by whole limbs, and `fill` is what lies beyond them. */
static void shift_bits(const Limbs *l, Op op, const Value *moved, Value fill, Value amount) {
    for (unsigned i = 0; i < l->count; i++) {
        unsigned next = op == OP_SHL ? i - 1 : i + 1;
        Value neighbour = next < l->count ? moved[next] : fill;
        if (moved[i] == fill && neighbour == fill)
            l->out[i] = fill;
        else
            l->out[i] = neighbour == fill ? build_binary(l->b, op, moved[i], amount)
                                          : shifted_limb(l, op, moved[i], neighbour, amount);
    }
}

/* Lays the limbs beside as many of fill, and loads them back from further along. */
static void move_limbs_in_memory(const Limbs *l, Op op, Value fill, Value *moved) {
    Builder *b = l->b;
    uint64_t size = l->bits / 8, half = l->count * size;
    Value slot = build_temporary(b, 2 * half);
    for (unsigned i = 0; i < l->count; i++) {
        build_store(b, l->x[i], slot, (op == OP_SHL ? half : 0) + i * size, TEMPORARY_ACCESS);
        build_store(b, fill, slot, (op == OP_SHL ? 0 : half) + i * size, TEMPORARY_ACCESS);
    }
    Value limbs = build_with_int(b, OP_UMIN, build_with_int(b, OP_LSHR, l->y[0], floor_log2(l->bits)), l->count);
    Value bytes = build_resize(b, OP_ZEXT, b->function->address_type, build_with_int(b, OP_MUL, limbs, (int64_t)size));
    Value start = op == OP_SHL ? build_binary(b, OP_SUB, build_offset(b, slot, (int64_t)half), bytes)
                               : build_binary(b, OP_ADD, slot, bytes);
    for (unsigned i = 0; i < l->count; i++) moved[i] = build_load(b, l->type, start, i * size, aligned_to(size));
}

static void shift_limbs(const Limbs *l, Op op) {
    Builder *b = l->b;
    Value fill = op == OP_ASHR ? sign_limb(b, l->x[l->count - 1]) : limb_int(l, 0);
    Value *moved = new_values(b, l->count);
    int64_t known = 0;
    bool is_known = is_constant(b, l->y[0], &known);
    if (is_known || l->count == 2) {
        Value by_a_limb = is_known ? build_int(b, TYPE_I1, 1)
                                   : build_compare_int(b, ICMP_NE, build_with_int(b, OP_AND, l->y[0], l->bits), 0);
        uint64_t distance = is_known ? MIN((uint64_t)known / l->bits, l->count) : 1;
        for (uint64_t i = 0; i < l->count; i++) {
            uint64_t from = op == OP_SHL ? i - distance : i + distance;
            moved[i] = build_select(b, by_a_limb, from < l->count ? l->x[from] : fill, l->x[i]);
        }
    } else {
        move_limbs_in_memory(l, op, fill, moved);
    }
    shift_bits(l, op, moved, fill, build_with_int(b, OP_AND, l->y[0], l->bits - 1));
}

static Value compare_limbs(const Limbs *l, Predicate predicate, Value right) {
    Builder *b = l->b;
    unsigned top = l->count - 1;
    int64_t known = 1;
    if (predicate <= ICMP_NE) {
        Value differences = limb_int(l, 0);
        for (unsigned i = 0; i <= top; i++)
            differences = build_binary(b, OP_OR, differences, build_binary(b, OP_XOR, l->x[i], l->y[i]));
        return build_compare_int(b, predicate, differences, 0);
    }
    if (is_constant(b, right, &known) &&
        (predicate == ICMP_SLT || predicate == ICMP_SGE ? !known : is_signed_predicate(predicate) && known == -1))
        return build_compare(b, predicate, l->x[top], l->y[top]);
    Predicate without_sign = is_signed_predicate(predicate) ? predicate - ICMP_SGT + ICMP_UGT : predicate;
    Value result = build_compare(b, without_sign, l->x[0], l->y[0]);
    for (unsigned i = 1; i <= top; i++)
        result = build_select(b, build_compare(b, ICMP_EQ, l->x[i], l->y[i]), result,
                              build_compare(b, i == top ? predicate : without_sign, l->x[i], l->y[i]));
    return result;
}

/* Starts from the limb that matters least, and lets each that is not zero overrule it. */
static Value count_zeros(const Limbs *l, bool leading) {
    Builder *b = l->b;
    Value count = limb_int(l, (int64_t)l->count * l->bits);
    for (unsigned skipped = l->count; skipped--;) {
        Value limb = l->x[leading ? l->count - 1 - skipped : skipped];
        Value within = build_unary(b, leading ? OP_CTLZ_NONZERO : OP_CTTZ_NONZERO, limb);
        count = build_select(b, build_compare_int(b, ICMP_NE, limb, 0),
                             build_with_int(b, OP_ADD, within, (int64_t)skipped * l->bits), count);
    }
    return count;
}

static Value count_ones(const Limbs *l) {
    Value count = limb_int(l, 0);
    for (unsigned i = 0; i < l->count; i++)
        count = build_binary(l->b, OP_ADD, count, build_unary(l->b, OP_CTPOP, l->x[i]));
    return count;
}

Value narrow(Builder *b, const Inst *inst) {
    Op op = inst->op;
    if (op >= OP_UDIV && op <= OP_SREM) return narrow_division(b, inst);
    unsigned bits = legalizer_of(b)->word_bits, skip = op == OP_SELECT;
    Operands x = parts_of(b, inst->arg[skip]);
    Limbs l = {b,
               int_type(bits),
               bits,
               x.count,
               x.items,
               op_info(op)->operands > 1 ? parts_of(b, inst->arg[skip + 1]).items : x.items,
               new_values(b, x.count)};
    switch (op) {
    case OP_ICMP: return compare_limbs(&l, inst->attribute, inst->arg[1]);
    case OP_CTPOP: return build_convert(b, OP_ZEXT, inst->type, count_ones(&l));
    case OP_CTLZ:
    case OP_CTLZ_NONZERO: return build_convert(b, OP_ZEXT, inst->type, count_zeros(&l, true));
    case OP_CTTZ:
    case OP_CTTZ_NONZERO: return build_convert(b, OP_ZEXT, inst->type, count_zeros(&l, false));
    case OP_ADD:
    case OP_SUB: add_limbs(&l, op); break;
    case OP_SHL:
    case OP_LSHR:
    case OP_ASHR: shift_limbs(&l, op); break;
    case OP_MUL:
        if (l.count > MOST_LIMBS_MULTIPLIED_INLINE) return multiply_in_loop(&l, inst);
        for (unsigned i = 0; i < l.count; i++) l.out[i] = limb_int(&l, 0);
        for (unsigned i = 0; i < l.count; i++) multiply_row(&l, l.out + i, l.count - i, l.y[i]);
        break;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        for (unsigned i = 0; i < l.count; i++) l.out[i] = build_binary(b, op, l.x[i], l.y[i]);
        break;
    case OP_SELECT:
        for (unsigned i = 0; i < l.count; i++) l.out[i] = build_select(b, inst->arg[0], l.x[i], l.y[i]);
        break;
    case OP_BSWAP:
    case OP_BITREVERSE:
        for (unsigned i = 0; i < l.count; i++) l.out[i] = build_unary(b, op, l.x[l.count - 1 - i]);
        break;
    default: return 0;
    }
    return from_parts(b, inst->type, l.out, l.count);
}
