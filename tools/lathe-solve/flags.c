/* The flags of x86-64 and AArch64. Which conditions they meet is the table's to say, in a premise. */
#include "proof.h"

enum { OVERFLOW, CARRY, ZERO, NEGATIVE, PARITY, FLAG_COUNT };

/* The premise "flags borrow" or "flags carry" says what a subtraction leaves in the carry flag. */
static const Premise *flags_premise(Proof *p, bool *borrows) {
    const Premise *borrowing = find_premise(p->theory, FLAGS, TEXT("borrow")),
                  *premise = borrowing ? borrowing : find_premise(p->theory, FLAGS, TEXT("carry"));
    if (!premise) REJECT(p->g, "no premise describes this target's flags");
    *borrows = borrowing;
    return premise;
}

Term condition_holds(Proof *p, Term code) {
    Scope scope = {0};
    add_name(p, &scope, (Name){TEXT("k"), .number = code});
    for (unsigned i = 0; i < FLAG_COUNT; i++)
        add_name(p, &scope, (Name){word_at("v c z n p", i), .number = t_zext(t_field(p->flags, i, 1), 64)});
    return t_not(t_is(number_from(p, &scope, flags_premise(p, &(bool){false})->rest), 0));
}

Term is_invertible(Proof *p, Term code) {
    return t_both(t_ult(code, t_number(16, 64)),
                  t_ne(condition_holds(p, code), condition_holds(p, t_xor(code, t_number(1, 64)))));
}

Term carry_flag(Proof *p) { return t_field(p->flags, CARRY, 1); }

static void flags_of_arithmetic(Term *flags, Op op, Term x, Term y, Term carry, bool borrows) {
    unsigned width = width_of(x), wide = width + 2;
    Term (*combine)(Term, Term) = op == OP_ADD ? t_add : t_sub;
    Term extra = carry ? t_zext(carry, wide) : t_number(0, wide);
    Term whole = combine(combine(t_zext(x, wide), t_zext(y, wide)), extra),
         exact = combine(combine(t_sext(x, wide), t_sext(y, wide)), extra);
    Term result = t_field(whole, 0, width);
    flags[OVERFLOW] = t_ne(exact, t_sext(result, wide));
    flags[CARRY] = op == OP_SUB && !borrows ? t_not(t_bit(whole, width)) : t_bit(whole, width);
    flags[ZERO] = t_is(result, 0);
    flags[NEGATIVE] = t_sign(result);
}

static void flags_of_floats(Term *flags, Val x, Val y, bool borrows) {
    static const uint8_t predicates[2][FLAG_COUNT] = {{FCMP_UNO, FCMP_UGE, FCMP_OEQ, FCMP_OLT},
                                                      {0, FCMP_ULT, FCMP_UEQ, 0, FCMP_UNO}};
    for (unsigned i = 0; i < FLAG_COUNT; i++)
        flags[i] = compare_floats(t_number(predicates[borrows][i], 4), x.type, x.bits, y.bits);
}

/* A flag that the operation says nothing of may be anything. */
Term flags_after(Proof *p, Op op, Val x, Val y, Term carry) {
    bool borrows = false;
    flags_premise(p, &borrows);
    Term flags[FLAG_COUNT] = {0}, bits = NULL;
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
    return t_zext(bits, 8);
}
