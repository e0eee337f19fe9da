/* What generated rules and a target's own lowerings may call. Each Builder here is the legalizer's. */
#pragma once
#include "machine/target.h"

static inline Type twice_as_wide(Type type) { return with_bits(type, 2 * type_bits(type)); }
static inline Type as_f32(Type type) { return with_element(type, TYPE_F32); }
static inline Type as_i32(Type type) { return with_bits(type, 32); }

/* Floating values are built afresh for each use, so equal ones need not be the same instruction. */
static inline bool same_value(const Function *function, Value a, Value b) {
    if (a == b) return true;
    const Inst *x = inst_of(function, a);
    const Inst *y = inst_of(function, b);
    return (x->op == OP_FRAME || x->op == OP_SYMBOL) && x->op == y->op && x->imm == y->imm && same_ref(x->ref, y->ref);
}

/* Builds one instruction of a rule's result. `op` has the attribute above the operation's 16 bits, so that all
 * arguments travel in registers. A comparison gets its type from its operands, and an extension may turn out to be a
 * truncation. */
Value build_for_rule(Builder *b, Value x, Value y, Value z, uint32_t op, Type type);
/* Generated from lower.rules. Returns false where no rule matches. */
bool generic_lower_by_rule(Builder *b, const Inst *root, Value *result);

/* Calls a C function. Integers narrower than int are not expected. */
Value build_call(Builder *b, Value callee, Type result, const Value *arguments, uint32_t count);

static inline Value build_runtime_call(Builder *b, const char *name, Type result, const Value *arguments,
                                       uint32_t count) {
    return build_call(b, build_runtime_symbol(b, name), result, arguments, count);
}

/* Inline assembly, with a result unless that is void. */
Value build_assembly(Builder *b, const InlineAsm *assembly, Type result, const Value *operands, uint32_t count);
/* Does an operation on a vector register as two on its halves. */
Value split_in_halves(Builder *b, const Inst *inst);
/* An atomic access to an i128, by the target's operation that takes the address, the halves of the expected and the new
 * value, and the place to store the old one. */
Value build_paired_atomic(Builder *b, const Inst *inst, unsigned compare_exchange);
/* An operation on vectors, done on each lane alone. */
Value scalarize(Builder *b, const Inst *inst);
/* The integer's limbs, lowest first, or the vector's registers. */
Operands parts_of(Builder *b, Value value);
/* The reverse. */
Value from_parts(Builder *b, Type type, const Value *parts, uint32_t count);

/* The address at which a variadic function has saved its argument registers. */
Value build_variadic_area(Builder *b);
/* va_arg, where the list is a pointer to arguments of one word each. */
Value next_word_argument(Builder *b, Type type, Value list);
