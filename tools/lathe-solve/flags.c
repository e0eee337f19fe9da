/* The flags of x86-64 and AArch64. Which conditions they meet is the table's to say, in a premise. */
#include "proof.h"

#include <assert.h>

/* The bits of Proof.flags. */
enum { OVERFLOW, CARRY, ZERO, NEGATIVE, PARITY, FLAG_COUNT };

/* The premise "flags borrow" or "flags carry" says when each condition code holds. */
static const Premise *flags_premise(Proof *p) {
    const Premise *premise = find_premise(p->theory, FLAGS, TEXT("borrow"));
    if (!premise) premise = find_premise(p->theory, FLAGS, TEXT("carry"));
    if (!premise) REJECT(p->g, "no premise describes this target's flags");
    return premise;
}

Term condition_holds(Proof *p, Term code) {
    Scope scope = {0};
    add_name(p, &scope, (Name){TEXT("k"), .number = code});
    for (unsigned i = 0; i < FLAG_COUNT; i++)
        add_name(p, &scope, (Name){word_at("v c z n p", i), .number = t_zext(t_field(p->flags, i, 1), 64)});
    return t_nonzero(number_from(p, &scope, flags_premise(p)->rest));
}

/* Whether it is one of the 16 condition codes, and flipping its lowest bit gives its opposite. Rules count on that. */
Term is_invertible(Proof *p, Term code) {
    return t_both(t_ult(code, t_number(16, 64)),
                  t_ne(condition_holds(p, code), condition_holds(p, t_xor(code, t_number(1, 64)))));
}

Term carry_flag(Proof *p) { return t_field(p->flags, CARRY, 1); }

static Term add_or_subtract(Op op, Term x, Term y) { return op == OP_ADD ? t_add(x, y) : t_sub(x, y); }

/* With `borrows`, a subtraction sets the carry flag where it borrows. Otherwise it clears it there. */
static void flags_of_arithmetic(Term *flags, Op op, Term x, Term y, Term carry, bool borrows) {
    assert(op == OP_ADD || op == OP_SUB);
    unsigned width = width_of(x);
    unsigned wide = width + 2;
    Term extra = carry ? t_zext(carry, wide) : t_number(0, wide);
    Term whole = add_or_subtract(op, add_or_subtract(op, t_zext(x, wide), t_zext(y, wide)), extra);
    Term exact = add_or_subtract(op, add_or_subtract(op, t_sext(x, wide), t_sext(y, wide)), extra);
    Term result = t_field(whole, 0, width);
    flags[OVERFLOW] = t_ne(exact, t_sext(result, wide));
    flags[CARRY] = op == OP_SUB && !borrows ? t_not(t_bit(whole, width)) : t_bit(whole, width);
    flags[ZERO] = t_is(result, 0);
    flags[NEGATIVE] = t_sign(result);
}

static void flags_of_floats(Term *flags, Val x, Val y, bool borrows) {
    /* The comparison that each flag holds. One that is left out is cleared. */
    static const uint8_t with_carry[FLAG_COUNT] = {
        [OVERFLOW] = FCMP_UNO, [CARRY] = FCMP_UGE, [ZERO] = FCMP_OEQ, [NEGATIVE] = FCMP_OLT};
    static const uint8_t with_borrow[FLAG_COUNT] = {[CARRY] = FCMP_ULT, [ZERO] = FCMP_UEQ, [PARITY] = FCMP_UNO};
    const uint8_t *predicates = borrows ? with_borrow : with_carry;
    for (unsigned i = 0; i < FLAG_COUNT; i++)
        flags[i] = compare_floats(t_number(predicates[i], 4), x.type, x.bits, y.bits);
}

/* A flag that the operation says nothing of may be anything. */
Term flags_after(Proof *p, Op op, Val x, Val y, Term carry) {
    bool borrows = flags_premise(p) == find_premise(p->theory, FLAGS, TEXT("borrow"));
    Term flags[FLAG_COUNT] = {0};
    Term bits = NULL;
    if (op == OP_ADD || op == OP_SUB) {
        flags_of_arithmetic(flags, op, x.bits, y.bits, carry, borrows);
    } else if (op == OP_AND || op == OP_OR || op == OP_XOR) {
        Term result = apply_operation(p->side, op, NULL, x.type, (Val[]){x, y}).bits;
        flags_of_arithmetic(flags, OP_ADD, result, t_like(result, 0), NULL, borrows);
    } else if (op == OP_FSUB || op == OP_FCMP) {
        flags_of_floats(flags, x, y, borrows);
    } else if (op == OP_ICMP) {
        flags[ZERO] = t_eq(x.bits, y.bits);
    } else {
        flags[CARRY] = overflows(op, x.bits, y.bits);
        if (op >= OP_UMUL_OVERFLOW) flags[OVERFLOW] = flags[CARRY];
    }
    for (unsigned i = 0; i < FLAG_COUNT; i++) bits = t_join(flags[i] ? t_flag(flags[i], 1) : t_unknown(1), bits);
    return t_zext(bits, FLAGS_BITS);
}
