/* Z3's bit vectors and truths (its Booleans), under short names. Each thread has one context at a time, which every
 * term lives in.
 *
 * Z3 numbers terms as they are made, and prints those numbers in a question's text, which is the key of a proof in the
 * cache. So a change in the order in which terms are made is harmless to proofs, but makes users prove them again. */
#pragma once
#include "support/buffer.h"

#include <z3.h>

typedef Z3_ast Term;
typedef VECTOR(Term) TermVector;

extern _Thread_local Z3_context z3;

/* Starts a new context, in place of the thread's last. Z3's errors spring the arena's trap. */
void open_terms(Arena *arena);
void close_terms(void);
/* Forgets the unknowns so far, so that the same formula gets the same names. */
void restart_unknowns(void);

#define WRAP_UNARY(name, function) \
    static inline Term name(Term a) { return function(z3, a); }
#define WRAP_BINARY(name, function) \
    static inline Term name(Term a, Term b) { return function(z3, a, b); }
WRAP_UNARY(t_not, Z3_mk_not)
WRAP_UNARY(t_invert, Z3_mk_bvnot)
WRAP_UNARY(t_negate, Z3_mk_bvneg)
WRAP_UNARY(t_simplify, Z3_simplify)
WRAP_BINARY(t_eq, Z3_mk_eq)
WRAP_BINARY(t_implies, Z3_mk_implies)
WRAP_BINARY(t_add, Z3_mk_bvadd)
WRAP_BINARY(t_sub, Z3_mk_bvsub)
WRAP_BINARY(t_mul, Z3_mk_bvmul)
WRAP_BINARY(t_and, Z3_mk_bvand)
WRAP_BINARY(t_or, Z3_mk_bvor)
WRAP_BINARY(t_xor, Z3_mk_bvxor)
WRAP_BINARY(t_shl, Z3_mk_bvshl)
WRAP_BINARY(t_lshr, Z3_mk_bvlshr)
WRAP_BINARY(t_ashr, Z3_mk_bvashr)
WRAP_BINARY(t_ult, Z3_mk_bvult)
WRAP_BINARY(t_slt, Z3_mk_bvslt)

static inline Term t_truth(bool holds) { return holds ? Z3_mk_true(z3) : Z3_mk_false(z3); }
static inline Term t_ne(Term a, Term b) { return t_not(t_eq(a, b)); }
static inline Term t_if(Term condition, Term a, Term b) { return a == b ? a : Z3_mk_ite(z3, condition, a, b); }
/* For these two, a null term is left out, and two nulls give null. */
static inline Term t_both(Term a, Term b) {
    if (a && b) return Z3_mk_and(z3, 2, (Term[]){a, b});
    return a ? a : b;
}
static inline Term t_either(Term a, Term b) {
    if (a && b) return Z3_mk_or(z3, 2, (Term[]){a, b});
    return a ? a : b;
}
static inline Term or_false(Term a) { return a ? a : t_truth(false); }

static inline unsigned width_of(Term a) { return Z3_get_bv_sort_size(z3, Z3_get_sort(z3, a)); }
/* The number is sign-extended, or cut. */
Term t_number(int64_t number, unsigned width);
static inline Term t_like(Term model, int64_t number) { return t_number(number, width_of(model)); }
static inline Term t_is(Term a, int64_t number) { return t_eq(a, t_like(a, number)); }
static inline Term t_nonzero(Term a) { return t_not(t_is(a, 0)); }
static inline Term t_field(Term a, unsigned low, unsigned width) {
    return width == width_of(a) ? a : Z3_mk_extract(z3, low + width - 1, low, a);
}
/* Concatenates. `low` may be null, so that a loop can gather a value from its lowest part up. */
static inline Term t_join(Term high, Term low) { return low ? Z3_mk_concat(z3, high, low) : high; }
static inline Term t_bit(Term a, unsigned position) { return t_is(t_field(a, position, 1), 1); }
static inline Term t_sign(Term a) { return t_bit(a, width_of(a) - 1); }
/* A truth as bits: 1 or 0, and for a mask all ones or 0. */
static inline Term t_flag(Term truth, unsigned width) { return t_if(truth, t_number(1, width), t_number(0, width)); }
static inline Term t_mask(Term truth, unsigned width) { return t_if(truth, t_number(-1, width), t_number(0, width)); }
/* These truncate where `width` is the smaller. */
Term t_zext(Term a, unsigned width);
Term t_sext(Term a, unsigned width);
static inline Term t_extend(bool is_signed, Term a, unsigned width) {
    return is_signed ? t_sext(a, width) : t_zext(a, width);
}
/* Ones from bit 0 up to `count`, which is a term of any size. */
Term t_low_ones(Term count, unsigned width);
/* Whether the term simplifies to a number. */
bool is_known(Term a, int64_t *number);

/* A new variable, for the solver to choose. */
Term t_unknown(unsigned width);
/* An unknown function. With `is_loose`, only arguments that are written alike are sure to give the same. */
Term t_function(Text name, const Term *arguments, unsigned count, unsigned width, bool is_loose);

typedef enum Answer { ANSWER_NEVER, ANSWER_SOMETIMES, ANSWER_UNKNOWN } Answer;
/* Whether the formula can hold. `effort` is in thousands of Z3's steps, so the answer does not depend on the machine.
 */
Answer solve(Term formula, unsigned effort);
/* All the values that a term has where the formula holds. Returns how many, or -1 where they are too many. */
int list_values(Term formula, Term of, Term *values, int most, unsigned effort);
/* After ANSWER_SOMETIMES: a term's value in the case that was found. */
Term witness(Term a);
/* Makes `witness` evaluate terms with the unknowns at those values. */
void set_witness(const Term *unknowns, const Term *values, unsigned count);
void put_witness(Buffer *out, Term a);
