/* Operations on integers that are wider than a word, done on their limbs: their words, from the lowest. The width is a
 * multiple of the word's, for any other was widened first. The IR has no flags, so a carry is a comparison:
 *
 *     z = add i128 x, y    =>    z0 = add x0, y0
 *                                z1 = add (add x1, y1), zext(icmp ult z0, x0)
 *
 * The code is linear in the number of limbs, but for the products of a few. */
#include "legalize/legalizer.h"

#include <assert.h>

enum { MOST_LIMBS_MULTIPLIED_INLINE = 8 };

/* One operation, with its operands in limbs. */
typedef struct Limbs {
    Builder *b;
    Type type;     /* of a limb */
    unsigned bits; /* of a limb */
    unsigned count;
    const Value *x, *y; /* the operands; for a select, the two choices */
    Value *out;         /* the result, to be filled in */
} Limbs;

static bool is_zero(const Builder *b, Value value) {
    return def_of(b, value)->op == OP_CONST && !def_of(b, value)->imm;
}

static Value limb_int(const Limbs *l, int64_t value) { return build_int(l->b, l->type, value); }
/* The limb that extends `top` with its sign. */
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

/* The carry of an add or the borrow of a sub, as an i1. `result` is that operation's on `x` and `y`. */
static Value carry_of(Builder *b, Op op, Value x, Value y, Value result) {
    if (is_zero(b, y) || (op == OP_ADD && is_zero(b, x))) return build_int(b, TYPE_I1, 0);
    return op == OP_ADD ? build_compare(b, ICMP_ULT, result, x) : build_compare(b, ICMP_ULT, x, y);
}

/* Adds or subtracts. */
static void add_limbs(const Limbs *l, Op op) {
    Builder *b = l->b;
    Value carry = build_int(b, TYPE_I1, 0);
    for (unsigned i = 0; i < l->count; i++) {
        Value partial = build_binary(b, op, l->x[i], l->y[i]);
        Value carried = build_convert(b, OP_ZEXT, l->type, carry);
        l->out[i] = build_binary(b, op, partial, carried);
        if (i + 1 == l->count) break;
        Value late_carry = carry_of(b, op, partial, carried, l->out[i]);
        carry = build_binary(b, OP_OR, carry_of(b, op, l->x[i], l->y[i], partial), late_carry);
    }
}

/* Adds x times one limb to `sum`, which has `count` limbs. */
static void multiply_row(const Limbs *l, Value *sum, unsigned count, Value factor) {
    Builder *b = l->b;
    Value carry = limb_int(l, 0);
    for (unsigned i = 0; i < count; i++) {
        Value product = build_binary(b, OP_MUL, l->x[i], factor);
        Value partial = build_binary(b, OP_ADD, product, sum[i]);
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
    Variable sum = new_variable(b, inst->type, 0);
    Variable rest = new_variable(b, inst->type, 0);
    Variable rounds = new_variable(b, TYPE_I32, 0);
    assign_variable(b, &sum, build_int(b, inst->type, 0));
    assign_variable(b, &rest, inst->arg[1]);
    assign_variable(b, &rounds, build_int(b, TYPE_I32, l->count));
    BlockId head = start_loop(b);
    Value so_far = read_variable(b, &sum);
    Value factors = read_variable(b, &rest);
    Value left = build_with_int(b, OP_SUB, read_variable(b, &rounds), 1);
    memcpy(l->out, parts_of(b, build_with_int(b, OP_SHL, so_far, l->bits)).items, l->count * sizeof(Value));
    multiply_row(l, l->out, l->count, parts_of(b, factors).items[l->count - 1]);
    Value product = from_parts(b, inst->type, l->out, l->count);
    assign_variable(b, &sum, product);
    assign_variable(b, &rest, build_with_int(b, OP_SHL, factors, l->bits));
    assign_variable(b, &rounds, left);
    end_loop(b, head, build_compare_int(b, ICMP_NE, left, 0));
    return product;
}

/* The limb that results where `at` shifts by `amount`, which is less than a limb, and takes in bits of `neighbour`. */
static Value shifted_limb(const Limbs *l, Op op, Value at, Value neighbour, Value amount) {
    Builder *b = l->b;
    if (is_zero(b, amount)) return at;
    if (is_zero(b, neighbour)) return build_binary(b, op == OP_SHL ? OP_SHL : OP_LSHR, at, amount);
    if (op == OP_SHL) return build_op(b, OP_FSHL, l->type, at, neighbour, amount);
    return build_op(b, OP_FSHR, l->type, neighbour, at, amount);
}

/* Shifts by less than a limb. `moved` has the limbs after the shift by whole limbs, and `fill` is what lies beyond. */
static void shift_bits(const Limbs *l, Op op, const Value *moved, Value fill, Value amount) {
    for (unsigned i = 0; i < l->count; i++) {
        unsigned next = op == OP_SHL ? i - 1 : i + 1; /* below 0, this wraps to beyond the count */
        Value neighbour = next < l->count ? moved[next] : fill;
        if (neighbour != fill)
            l->out[i] = shifted_limb(l, op, moved[i], neighbour, amount);
        else if (moved[i] != fill)
            l->out[i] = build_binary(l->b, op, moved[i], amount);
        else
            l->out[i] = fill;
    }
}

/* Shifts by `distance` whole limbs where the condition holds. */
static void move_limbs_if(const Limbs *l, Op op, Value condition, uint64_t distance, Value fill, Value *moved) {
    for (uint64_t i = 0; i < l->count; i++) {
        uint64_t from = op == OP_SHL ? i - distance : i + distance;
        moved[i] = build_select(l->b, condition, from < l->count ? l->x[from] : fill, l->x[i]);
    }
}

/* Shifts by a number of whole limbs that is known only at run time. It stores the limbs beside as many of `fill`, and
 * loads them back from further along. */
static void move_limbs_in_memory(const Limbs *l, Op op, Value fill, Value *moved) {
    Builder *b = l->b;
    uint64_t size = l->bits / 8;
    uint64_t half = l->count * size;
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

/* Shifts by whole limbs, and then by the bits that are left. Only the amount's lowest limb can matter. */
static void shift_limbs(const Limbs *l, Op op) {
    Builder *b = l->b;
    Value fill = op == OP_ASHR ? sign_limb(b, l->x[l->count - 1]) : limb_int(l, 0);
    Value *moved = new_values(b, l->count);
    int64_t known = 0;
    if (is_constant(b, l->y[0], &known)) {
        move_limbs_if(l, op, build_int(b, TYPE_I1, 1), MIN((uint64_t)known / l->bits, l->count), fill, moved);
    } else if (l->count == 2) {
        Value by_a_limb = build_compare_int(b, ICMP_NE, build_with_int(b, OP_AND, l->y[0], l->bits), 0);
        move_limbs_if(l, op, by_a_limb, 1, fill, moved);
    } else {
        move_limbs_in_memory(l, op, fill, moved);
    }
    shift_bits(l, op, moved, fill, build_with_int(b, OP_AND, l->y[0], l->bits - 1));
}

/* Whether comparing with `right` only asks for the sign, as `x < 0` and `x > -1` do. */
static bool tests_sign(const Builder *b, Predicate predicate, Value right) {
    int64_t known = 0;
    if (!is_constant(b, right, &known)) return false;
    if (predicate == ICMP_SLT || predicate == ICMP_SGE) return known == 0;
    return is_signed_predicate(predicate) && known == -1;
}

/* `right` is the second operand as a whole. In an ordering, the highest limbs that differ decide, and only the top one
 * has a sign. */
static Value compare_limbs(const Limbs *l, Predicate predicate, Value right) {
    Builder *b = l->b;
    unsigned top = l->count - 1;
    if (predicate == ICMP_EQ || predicate == ICMP_NE) {
        Value differences = limb_int(l, 0);
        for (unsigned i = 0; i <= top; i++)
            differences = build_binary(b, OP_OR, differences, build_binary(b, OP_XOR, l->x[i], l->y[i]));
        return build_compare_int(b, predicate, differences, 0);
    }
    if (tests_sign(b, predicate, right)) return build_compare(b, predicate, l->x[top], l->y[top]);
    Predicate without_sign = is_signed_predicate(predicate) ? predicate - ICMP_SGT + ICMP_UGT : predicate;
    Value result = build_compare(b, without_sign, l->x[0], l->y[0]);
    for (unsigned i = 1; i <= top; i++) {
        Value by_this_limb = build_compare(b, i == top ? predicate : without_sign, l->x[i], l->y[i]);
        result = build_select(b, build_compare(b, ICMP_EQ, l->x[i], l->y[i]), result, by_this_limb);
    }
    return result;
}

/* Starts from the limb that matters least, and lets each that is not zero overrule it. */
static Value count_zeros(const Limbs *l, bool leading) {
    Builder *b = l->b;
    Value count = limb_int(l, (int64_t)l->count * l->bits);
    for (unsigned skipped = l->count; skipped--;) {
        Value limb = l->x[leading ? l->count - 1 - skipped : skipped];
        Value within = build_unary(b, leading ? OP_CTLZ_NONZERO : OP_CTTZ_NONZERO, limb);
        Value total = build_with_int(b, OP_ADD, within, (int64_t)skipped * l->bits);
        count = build_select(b, build_compare_int(b, ICMP_NE, limb, 0), total, count);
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
    if (is_division(op)) return narrow_division(b, inst);
    unsigned bits = legalizer_of(b)->word_bits;
    const Value *operands = op == OP_SELECT ? inst->arg + 1 : inst->arg;
    Operands x = parts_of(b, operands[0]);
    Operands y = op_info(op)->operands > 1 ? parts_of(b, operands[1]) : x;
    assert(x.count > 1 && x.count == y.count);
    Limbs l = {.b = b,
               .type = int_type(bits),
               .bits = bits,
               .count = x.count,
               .x = x.items,
               .y = y.items,
               .out = new_values(b, x.count)};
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
